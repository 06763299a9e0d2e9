"""Toruscast and its peers, each as a function from a fold to forecasts."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
from pycircstat2.regression import CCRegression
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.forecast_folds import Method
from toruscast.circular.angles import Angles, Floats, circular_mean, difference
from toruscast.data.observations import Pairs, Series
from toruscast.evaluation.backtest.plan import Split
from toruscast.features import build_features
from toruscast.features.feature_set import View
from toruscast.features.past import Past
from toruscast.models.anchored.selection import input_settings
from toruscast.models.fitting import AnyModel, fit, fit_leads
from toruscast.models.options import FitOptions
from toruscast.models.track import predict_leads
from toruscast.models.training import prepare


def training_pairs(split: Split) -> Pairs:
    return prepare(split.training, split.options).paired.pairs


def toruscast(
    *, days: int | None = None, leads: Sequence[timedelta] = (), **options: Any
) -> Method:
    """As a forecaster does it: at a station `days` old, or with a fit shared by `leads`."""
    fitted: dict[object, list[AnyModel]] = {}

    def method(series: Series, split: Split) -> tuple[Angles, Angles | None]:
        key, test = (series, split.origin, None if leads else split.lead), split.test
        series = series.between(split.origin - np.timedelta64(days, "D"), None) if days else series
        if key not in fitted:
            training = series.between(split.training.time[0], split.origin)
            if not training.angles.complete.any():
                return test.x, None
            fitted[key] = fit_leads(training, FitOptions(**options), leads or [split.lead])
        forecast = predict_leads(fitted[key], series, test.time, test.lead)
        # A direction that it leaves out counts as persistence.
        angles = np.where(np.isnan(forecast.angles), test.x, forecast.angles)
        return Angles(*angles), forecast.arcs

    return method


def toruscast_on_pairs(model: str = "auto") -> Method:
    def method(series: Series, split: Split) -> tuple[Angles, Angles | None]:
        pairs = training_pairs(split)
        forecast = fit(Pairs(pairs.x, pairs.y), FitOptions(model=model)).predict(split.test.x)
        return forecast.angles, forecast.arcs

    return method


def persistence(series: Series, split: Split) -> tuple[Angles, None]:
    return split.test.x, None


def climatology(series: Series, split: Split) -> tuple[Angles, None]:
    means = (circular_mean(angle) for angle in training_pairs(split).y)
    return Angles(*(np.full(len(split.test), mean) for mean in means)), None


def harmonic(series: Series, split: Split) -> tuple[Angles, None]:
    """First-order harmonic regression on both angles. pycircstat2 fits it but has no `predict`."""
    pairs, x = training_pairs(split), split.test.x
    design = np.vstack([np.ones(len(split.test)), np.cos(x), np.sin(x)])
    fits = (CCRegression(theta=y, x=np.column_stack(pairs.x)).result for y in pairs.y)
    parts = (fitted["coefficients"] for fitted in fits)
    return Angles(*(np.arctan2(part["sin"] @ design, part["cos"] @ design) for part in parts)), None


def features(series: Series | None, split: Split, pairs: Pairs) -> list[Floats]:
    """For each angle, every term and condition that `anchored` could use, as real columns."""
    given = pairs.x
    if series is not None:
        settings = input_settings(prepare(split.training, split.options), split.options)
        given = Past(series, pairs.time, split.lead, settings)
    tables = []
    for angle in range(2):
        named = build_features(View(angle, given)).columns()
        imaginary = [column.imag for column in named.values() if np.iscomplexobj(column)]
        tables.append(np.column_stack([column.real for column in named.values()] + imaginary))
    return tables


def boosting(settings: dict[str, Any], *, history: bool = True) -> Method:
    """Histogram gradient boosting on the turn."""

    def method(series: Series, split: Split) -> tuple[Angles, None]:
        pairs = training_pairs(split)
        learned = features(split.training if history else None, split, pairs)
        tested = features(series if history else None, split, split.test)
        turns = [
            HistGradientBoostingRegressor(loss="absolute_error", random_state=0, **settings)
            .fit(learned[angle], turn)
            .predict(tested[angle])
            for angle, turn in enumerate(difference(pairs.y, pairs.x))
        ]
        return Angles(*np.add(split.test.x, turns)), None

    return method
