"""The forecast to issue now: every lead, from the newest usable observation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles
from toruscast.data.observations import Series, Times
from toruscast.live.basis import Basis, IssueTime, choose_basis
from toruscast.models.model import Forecast, Model


@dataclass(frozen=True, eq=False)
class IssuedForecast:
    """The forecasts made at one time, one entry a lead. NaN but for its `directions`."""

    time: np.datetime64
    directions: tuple[AngleName, ...]
    observed: Angles
    """The values that it started from, as one row."""
    valid_time: Times
    angles: Angles
    arcs: Angles
    missing: frozenset[str]
    """What the models wanted and did not get."""


@dataclass(frozen=True, eq=False)
class LatestForecast:
    complete: IssuedForecast | None
    """From the newest observation that has every direction. None if there is no usable value."""
    survivor: IssuedForecast | None
    """From the newest value of one direction, where the other has stopped."""

    @classmethod
    def of(cls, models: Sequence[Model], basis: Basis, level: float) -> "LatestForecast":
        complete, survivor = (
            issue(models, basis.series, when, level) if when else None
            for when in (basis.complete, basis.survivor)
        )
        return cls(complete, survivor)


def latest_forecast(
    models: Sequence[Model], series: Series, *, level: float = 0.9
) -> LatestForecast:
    """Forecast from the end of a series, as a forecaster does.

    Args:
        models: One for each lead. Each must have arcs.
        series: The station's observations.
        level: The probability that an arc holds the outcome.

    Returns:
        Directions and half-widths in radians.
    """
    directions = tuple(name for name in ANGLE_NAMES if all(name in m.forecasts for m in models))
    return LatestForecast.of(models, choose_basis(series, directions), level)


def issue(models: Sequence[Model], series: Series, when: IssueTime, level: float) -> IssuedForecast:
    """Forecast with one model a lead, from the rows up to this time."""
    history = series.take(slice(series.time.searchsorted(when.time, "right")))
    observed = np.full((2, 1), np.nan)
    for row, name in enumerate(ANGLE_NAMES):
        if name in when.directions:
            observed[row] = history.angles[row][history.angles.having([name])][-1]

    def predict(model: Model) -> Forecast:
        forecast = model.predict_newest(history, level=level)
        if not (np.isnan(forecast.angles) > np.isnan(observed)).any():
            return forecast
        # This model, as `mobius` does, wants both directions on one row.
        filled = np.hstack([np.array(history.angles)[:, :-1], observed])
        return model.predict_newest(replace(history, angles=Angles(*filled)), level=level)

    forecasts = [predict(model) for model in models]

    def by_lead(columns: list[Angles]) -> Angles:
        return Angles(*np.where(np.isnan(observed), np.nan, np.concatenate(columns, axis=1)))

    return IssuedForecast(
        when.time,
        when.directions,
        Angles(*observed),
        np.hstack([forecast.valid_time for forecast in forecasts]),  # type: ignore[misc]
        by_lead([forecast.angles for forecast in forecasts]),
        by_lead([forecast.arcs for forecast in forecasts]),  # type: ignore[misc]
        frozenset(name for forecast in forecasts for name in forecast.missing),
    )
