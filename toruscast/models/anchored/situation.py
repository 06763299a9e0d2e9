"""What is known at the time of a forecast: the present, and means over the recent past.

Every window ends at or before its row, and is measured in elapsed time, so that ten-minute rows,
hourly rows and gaps all give comparable means.
"""

from datetime import timedelta
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import TURN, Floats
from toruscast.circular.link import Phasors, phasor
from toruscast.data.observations import Series
from toruscast.records import Number, Record

WIND_SPEED = "wind_speed"
MAX_USED_COVARIATES = 4
WINDOWS = (2, 3, 6, 12, 24, 216)
"""In hours. The longest must lie within `HISTORY`."""

_HOUR = 3600
_DAY = 24 * _HOUR
_PAST_DAYS = np.arange(1, 10)
_LONG_AGO = 72.5 * _HOUR
_HUGE = 1e100

Mask = NDArray[np.bool_]
Numbers = NDArray[np.inexact[Any]]
Indices = NDArray[np.intp]


class Scale(Record):
    """How a covariate is standardised, from the training rows."""

    centre: Annotated[Number, Field(ge=-_HUGE, le=_HUGE)]
    """Its median."""
    spread: Annotated[Number, Field(ge=1 / _HUGE, le=_HUGE)]
    """Half the range of its middle 90%."""

    @classmethod
    def of(cls, values: Floats) -> Self | None:
        """None for a covariate that is mostly missing, or nearly constant."""
        known = values[np.abs(values) < _HUGE]
        if 2 * len(known) < len(values):
            return None
        low, centre, high = np.quantile(known, [0.05, 0.5, 0.95]).tolist()
        return cls(centre=centre, spread=(high - low) / 2) if high - low > 2 / _HUGE else None

    def standardise(self, values: Floats) -> Floats:
        reach = 5 * self.spread
        clipped: Floats = values.clip(self.centre - reach, self.centre + reach)
        return (clipped - self.centre) / self.spread


class Reading(Record):
    """What the training rows settled about how a series is read."""

    step_seconds: Annotated[Number, Field(ge=0, le=1e15)] = 0
    """The usual time between rows."""
    scales: dict[str, Scale] = Field(default_factory=dict, max_length=MAX_USED_COVARIATES + 1)
    """The covariates that are used."""

    @property
    def has_speed(self) -> bool:
        """Whether there is a `wind_speed` that can be the length of theta's vector."""
        return WIND_SPEED in self.scales and self.scales[WIND_SPEED].centre > 0


class Trace(NamedTuple):
    """One quantity at each forecast's time, and before. Where the past is empty it is as now."""

    now: Numbers
    means: dict[int, Numbers]
    """By window."""


class Situation(NamedTuple):
    """Arrays with one value for each forecast. NaN marks what is not known."""

    directions: tuple[Trace, Trace]
    """Unit phasors of phi and theta."""
    cubes: tuple[Numbers, Numbers]
    """The 6-hour means of the phasors' cubes."""
    daily_changes: tuple[Numbers, Numbers]
    """How the phasors changed on past days, from this time of day to the valid one."""
    has_history: tuple[Mask, Mask]
    clock: Phasors
    """The time of day as a phasor."""
    wind: Trace | None
    """The wind as a vector, in units of its median speed."""
    daily_wind_change: Numbers | None
    covariates: dict[str, Trace]
    """Standardised."""


class _Integral:
    """The running integral of a quantity over time, from which any window's mean is one step."""

    def __init__(self, seconds: NDArray[np.int64], values: Numbers) -> None:
        self.values = values
        known = ~np.isnan(values)
        # An observation stands for the time since the one before, up to an hour.
        times = seconds[known]
        hours = np.zeros(len(values) + 1)
        hours[1:][known] = np.minimum(times - np.append(times[:1] - _HOUR, times[:-1]), _HOUR)
        total = np.zeros(len(values) + 1, values.dtype)
        np.multiply(hours[1:], values, out=total[1:], where=known)
        self._weight, self._total = hours.cumsum(), total.cumsum()

    def weight(self, first: Indices, stop: Indices) -> Floats:
        weight: Floats = self._weight[stop] - self._weight[first]
        return weight

    def mean(self, first: Indices, stop: Indices) -> Numbers:
        """The mean of the rows in [first, stop), or NaN."""
        weight = self.weight(first, stop)
        mean: Numbers = (self._total[stop] - self._total[first]) * (
            1 / np.where(weight > 0, weight, np.nan)
        )
        return mean


class Past:
    """A series, prepared so that the situation at any of its rows is quick to look up."""

    def __init__(self, series: Series, reading: Reading, lead: timedelta) -> None:
        self._seconds = seconds = series.time.astype(np.int64)
        self._lead = int(lead.total_seconds())
        self._lately = min(max(1.5 * reading.step_seconds, 3.5 * _HOUR), _LONG_AGO)
        scales = reading.scales
        phasors = [phasor(angle) for angle in series.angles]
        self._directions = [_Integral(seconds, values) for values in phasors]
        self._cubes = [_Integral(seconds, values * values * values) for values in phasors]
        absent = np.full(len(series), np.nan)
        columns = {name: series.covariates.get(name, absent) for name in scales}
        self._wind = None
        if reading.has_speed:
            typical = scales[WIND_SPEED].centre
            speed = columns.pop(WIND_SPEED).clip(0, 10 * typical) / typical
            self._wind = _Integral(seconds, speed * phasors[1])
        self._covariates = {
            name: _Integral(seconds, scales[name].standardise(values))
            for name, values in columns.items()
        }

    def at(self, rows: Indices) -> Situation:
        stop = rows + 1
        # Edges lie between whole hours, so that a report a few minutes late changes nothing.
        firsts = self._after(rows, np.array(WINDOWS) * _HOUR - 1500)
        # A history reaches back six hours, and has not just broken off.
        long_ago, hours_ago, lately = self._after(
            rows, np.array([_LONG_AGO, 5.5 * _HOUR, self._lately])
        )
        has_phi, has_theta = (
            (angle.weight(long_ago, hours_ago) > 0) & (angle.weight(lately, rows) > 0)
            for angle in self._directions
        )
        past_days = self._same_hours_on_past_days(rows)
        phi, theta = self._directions
        six_hours = firsts[WINDOWS.index(6)]
        return Situation(
            directions=(_trace(phi, firsts, rows), _trace(theta, firsts, rows)),
            cubes=(self._cubes[0].mean(six_hours, stop), self._cubes[1].mean(six_hours, stop)),
            daily_changes=(_daily_change(phi, past_days), _daily_change(theta, past_days)),
            has_history=(has_phi, has_theta),
            clock=phasor(self._seconds[rows] % _DAY * (TURN / _DAY)),
            wind=_trace(self._wind, firsts, rows) if self._wind else None,
            daily_wind_change=_daily_change(self._wind, past_days) if self._wind else None,
            covariates={
                name: _trace(values, firsts, rows) for name, values in self._covariates.items()
            },
        )

    def _after(self, rows: Indices, ages: NDArray[Any]) -> Indices:
        """For each age in seconds and each row, the first row that is younger."""
        moments = self._seconds[rows] - ages[..., None].astype(np.int64)
        return self._seconds.searchsorted(moments, side="right")

    def _same_hours_on_past_days(self, rows: Indices) -> Indices:
        """Three-hour windows. Shape (first or stop, issue or valid hour, days, rows)."""
        middles = _PAST_DAYS * _DAY - np.array([[0], [self._lead % _DAY]])
        return self._after(rows, np.maximum([middles + 1.5 * _HOUR, middles - 1.5 * _HOUR], 0))


def _trace(quantity: _Integral, firsts: Indices, rows: Indices) -> Trace:
    means = quantity.mean(firsts, rows + 1)
    # Sensors report on different rows, so a value from the last two hours counts as present.
    now = quantity.values[rows]
    return Trace(np.where(np.isnan(now), means[0], now), dict(zip(WINDOWS, means, strict=True)))


def _daily_change(quantity: _Integral, windows: Indices) -> Numbers:
    at_issue, at_valid = quantity.mean(*windows)
    change = at_valid - at_issue
    change[np.isnan(change)] = 0
    # Yesterday counts most. A missing day counts as no change, which shrinks a short history.
    weighted: Numbers = (0.5 / (1 + _PAST_DAYS)) @ change
    return weighted
