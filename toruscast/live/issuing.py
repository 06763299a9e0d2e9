"""The forecast to issue now: every lead, from the newest observation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toruscast.circular.angles import Angles
from toruscast.data.observations import Series, Times
from toruscast.models.model import HISTORY, Model

_USUAL_STEPS = 48
_USUAL_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Issue:
    """The forecasts made from one observation, one entry a lead. NaN for an angle it lacked."""

    time: np.datetime64
    observed: Angles
    """The observation itself, as one row."""
    valid_time: Times
    angles: Angles
    arcs: Angles
    missing: frozenset[str]
    """What the models wanted and did not get."""


@dataclass(frozen=True, eq=False)
class LatestForecast:
    complete: Issue | None
    """From the newest observation that has both angles."""
    survivor: Issue | None
    """From the newest value of one angle, where the other has stopped."""


def latest_forecast(
    models: Sequence[Model], series: Series, *, level: float = 0.9
) -> LatestForecast:
    """Forecast with one model a lead. Each model must have arcs."""
    complete = np.flatnonzero(series.angles.complete)
    known = np.flatnonzero(~np.isnan(series.angles).all(axis=0))
    if len(known) == 0:
        return LatestForecast(None, None)
    stopped = len(complete) == 0 or _overdue(series.time[complete], series.time[known[-1]])
    return LatestForecast(
        _issue(models, series, complete[-1], level) if len(complete) else None,
        _issue(models, series, known[-1], level) if stopped else None,
    )


def _overdue(complete: Times, now: np.datetime64) -> bool:
    """Many buoys report wind more often than waves, so a lone angle is not yet a failure."""
    steps = np.diff(complete[-_USUAL_STEPS:]).astype(np.int64)
    usual = np.quantile(steps, _USUAL_SHARE, method="lower") if len(steps) else 0
    return bool(now - complete[-1] > np.timedelta64(int(usual), "s"))


def _issue(models: Sequence[Model], series: Series, row: int, level: float) -> Issue:
    time = series.time[row]
    history = series.take(slice(row + 1)).between(time - np.timedelta64(HISTORY, "s"), None)
    forecasts = [model.predict_newest(history, level=level) for model in models]
    return Issue(
        time,
        series.angles.take(slice(row, row + 1)),
        np.hstack([forecast.valid_time for forecast in forecasts]),  # type: ignore[misc]
        Angles(*np.hstack([np.array(forecast.angles) for forecast in forecasts])),
        Angles(*np.hstack([np.array(forecast.arcs) for forecast in forecasts])),
        frozenset(name for forecast in forecasts for name in forecast.missing),
    )
