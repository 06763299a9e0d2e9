"""The usual ways to turn a weather model's runs into a station's forecast."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import RidgeCV

from toruscast.circular.angles import Floats, difference
from toruscast.data.observations import Pairs, Series
from toruscast.evaluation.backtest.plan import Split
from toruscast.features import build_features
from toruscast.features.feature_set import View
from toruscast.features.guidance import runs_and_station
from toruscast.features.past import Past
from toruscast.features.runs import NO_CORRECTION, Source
from toruscast.features.vectors import observed_vectors
from toruscast.models.anchored.selection import input_settings
from toruscast.models.fitting import fit
from toruscast.models.training import prepare

SOURCE = "model"

Method = Callable[["Fold"], Floats]
"""Learns from a fold's training rows, and forecasts its test rows."""


class Fold:
    """One origin of a station with one direction, on the rows that have a run."""

    def __init__(self, series: Series, split: Split) -> None:
        self.series, self.split = series, split
        training = prepare(split.training, split.options)
        (self.angle,) = training.angles
        self._settings = input_settings(training, split.options)
        self.learned, self.test = (
            pairs.take(~np.isnan(self.raw(pairs))) for pairs in (training.pairs, split.test)
        )
        self.outcome = self.learned.y[self.angle]

    def raw(self, pairs: Pairs) -> Floats:
        return self.series.guidance[SOURCE].raw(self.angle, pairs.time, self.split.lead)

    def inputs(self, pairs: Pairs, *, every: bool) -> tuple[dict[str, Any], dict[str, Any]]:
        """The blend's own vectors, and with `every` its conditions and the station's terms."""
        past = Past(self.series, pairs.time, self.split.lead, self._settings)
        source = Source(past, SOURCE, self.angle, NO_CORRECTION)
        found = runs_and_station([source], pairs.x[self.angle], 0.5)
        vectors = {n: v.values for n, v in found.vectors.items() if not n.startswith("turned")}
        return vectors, found.conditions | build_features(
            View(self.angle, past)
        ).columns() if every else {}


def _real(columns: list[Any]) -> Floats:
    imaginary = [column.imag for column in columns if np.iscomplexobj(column)]
    return np.nan_to_num(np.column_stack([column.real for column in columns] + imaginary))


def toruscast(fold: Fold, guidance: bool = True) -> tuple[Floats, Floats]:
    """The default fit's forecasts and 90% arcs."""
    training, series = (
        each if guidance else replace(each, guidance={})
        for each in (fold.split.training, fold.series)
    )
    forecast = fit(training, fold.split.options).predict(series, at=fold.test.time)
    return forecast.angles[fold.angle], forecast.arcs[fold.angle]


def mobius_correction(fold: Fold) -> Floats:
    """The run turned by one Möbius map, fitted by the mean circular distance."""

    def mapped(parameters: Floats, run: Floats) -> Floats:
        pole = complex(*parameters[1:])
        return run + parameters[0] + 2 * np.angle(1 + pole * np.exp(-1j * run))

    run = fold.raw(fold.learned)
    fits = (
        minimize(lambda p: np.abs(difference(mapped(p, run), fold.outcome)).mean(), start)
        for start in ([0, 0, 0], [0, 0.5, 0], [0, -0.25, 0.4], [0, -0.25, -0.4])
    )
    return mapped(min(fits, key=lambda each: each.fun).x, fold.raw(fold.test))


def linear(names: tuple[str, ...] | None = None) -> Method:
    """Ridge regression of the observed vector on some of the blend's vectors, or on all."""

    def method(fold: Fold) -> Floats:
        def table(pairs: Pairs) -> Floats:
            vectors, _ = fold.inputs(pairs, every=False)
            return _real([v for n, v in vectors.items() if not names or n.startswith(names)])

        rows = fold.series.time.searchsorted(fold.learned.time + np.timedelta64(fold.split.lead))
        target = observed_vectors(fold.series, fold.angle)[rows]
        model = RidgeCV(alphas=(1, 10, 100, 1000), cv=5)
        along, across = model.fit(table(fold.learned), _real([target])).predict(table(fold.test)).T
        return np.arctan2(across, along)

    return method


def boosting(frame: str, **settings: float) -> Method:
    """Boosting of the outcome's cosine and sine, seen from north, the run or the present."""

    def method(fold: Fold) -> Floats:
        def anchor(pairs: Pairs) -> Floats:
            present = pairs.x[fold.angle]
            return {"north": 0 * present, "run": fold.raw(pairs), "present": present}[frame]

        def table(pairs: Pairs) -> Floats:
            vectors, others = fold.inputs(pairs, every=True)
            turn = np.exp(-1j * anchor(pairs))
            return _real([*(vector * turn for vector in vectors.values()), *others.values()])

        learned, tested = table(fold.learned), table(fold.test)
        along, across = (
            HistGradientBoostingRegressor(
                loss="absolute_error", max_features=0.3, max_bins=63, random_state=0, **settings
            )
            .fit(learned, part(fold.outcome - anchor(fold.learned)))
            .predict(tested)
            for part in (np.cos, np.sin)
        )
        return anchor(fold.test) + np.arctan2(across, along)

    return method
