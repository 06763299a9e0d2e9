"""The real series and the rolling-origin folds that the forecast benchmarks share."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from toruscast.circular.angles import Angles, Floats
from toruscast.data.observations import Series
from toruscast.data.pairing import pair
from toruscast.errors import InputError
from toruscast.evaluation.backtest import BacktestOptions
from toruscast.evaluation.backtest.plan import Plan, Split
from toruscast.forecast.scores import absolute_error
from toruscast.io import ReadOptions, read_file
from toruscast.models.pretrained import weights

BUOY_YEARS = {
    "42040": (2002, 2004, 2005, 2017),
    "44014": (1993, 1996, 2011, 2016),
    "46029": (1997, 2018),
    "51004": (2020,),
}
TWELVE = (
    *(f"ndbc/{buoy}h{year}.txt" for buoy, years in BUOY_YEARS.items() for year in years),
    "nora3/north-sea-2000.csv",
)


def read(path: Path) -> Series:
    is_csv = path.suffix == ".csv"
    options = (
        ReadOptions(theta="wind_direction_10m", phi_direction="to") if is_csv else ReadOptions()
    )
    series = read_file(path, options).data
    assert isinstance(series, Series)
    return series


def network_from(path: Path) -> AbstractContextManager[object]:
    """Fit with these weights in place of those shipped, which have seen the stations."""
    return patch.multiple(weights, FOLDER=path.parent, NEWEST=path.stem)


def keeping(series: Series, names: Collection[str]) -> Series:
    kept = {name: values for name, values in series.covariates.items() if name in names}
    return replace(series, covariates=kept)


def hourly(hours: int) -> BacktestOptions:
    leads = (timedelta(hours=hours),)
    return BacktestOptions(leads=leads, min_training_pairs=1400, min_test_pairs=200)


DAILY = BacktestOptions(
    leads=(timedelta(hours=6),), issue_hour=6, min_training_pairs=60, min_test_pairs=10
)


def splits(series: Series, options: BacktestOptions) -> Iterator[Split]:
    """Folds are judged and scored by their pairs of both directions, which every peer can use."""
    plan = Plan.of(series, options)
    for index in range(len(plan)):
        with suppress(InputError):
            split = plan.split(index)
            learned = pair(split.training, split.lead, issue_hour=options.issue_hour)
            test = split.test.take(split.test.complete)
            if len(learned) >= options.min_training_pairs and len(test) >= options.min_test_pairs:
                yield split._replace(test=test)


Method = Callable[[Series, Split], tuple[Angles, Angles | None]]
"""Learns from a split's training rows, and gives forecasts and arcs for its test pairs."""


class Rows(NamedTuple):
    """A method's forecasts of one series. Errors and arcs have shape (2, rows), in degrees."""

    origin: Floats
    time: Floats
    error: Floats
    persistence: Floats
    arcs: Floats

    def mean(self, values: Floats) -> Floats:
        """The mean over folds of each fold's mean."""
        return np.mean(
            [values[:, self.origin == k].mean(axis=1) for k in np.unique(self.origin)], 0
        )

    @property
    def skill(self) -> Floats:
        return 1 - self.mean(self.error) / self.mean(self.persistence)


def run(method: Method, series: Series, options: BacktestOptions, every: int = 1) -> Rows:
    """Forecast every fold, or every few."""
    folds = []
    for split in list(splits(series, options))[::every]:
        forecast, arcs = method(series, split)
        test = split.test
        errors = (absolute_error(guess, test.y) for guess in (forecast, test.x))
        widths = np.full((2, len(test)), np.nan) if arcs is None else arcs
        folds.append(
            (np.full(len(test), split.origin), test.time, *map(np.degrees, (*errors, widths)))
        )
    return Rows(*(np.concatenate(column, axis=-1) for column in zip(*folds, strict=True)))
