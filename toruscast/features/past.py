"""What was known of a series at each forecast's time: its latest values, and their means.

Windows are measured in elapsed time, so that ten-minute rows, hourly rows and gaps all give
comparable means.
"""

import weakref
from collections.abc import Callable
from datetime import timedelta
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from toruscast.circular.angles import TURN, Angles, Floats, Indices, Mask
from toruscast.circular.link import Phasors, phasor
from toruscast.data.as_of import known_by, latest
from toruscast.data.observations import Leads, Series, Times
from toruscast.features.input_settings import InputSettings

HISTORY = timedelta(days=10)
"""Rows older than this before a forecast do not change it."""
WINDOWS = (2, 3, 6, 12, 24, 216)
"""In hours. The longest must lie within `HISTORY`."""
HOUR = 3600

_DAY = 24 * HOUR
# Edges lie between whole hours, so that a report a few minutes late changes nothing.
_MARGIN = 1500
_WINDOW_EDGES = np.append(np.array(WINDOWS) * HOUR - _MARGIN, 0)
_PAST_DAYS = np.arange(1, 10)
_LONG_AGO = 72.5 * HOUR

T = TypeVar("T")
Numbers = NDArray[np.inexact[Any]]


class Past:
    """A series as of some issue times, each with a lead. Arrays have one value for each time.

    The times may repeat, but not fall.
    """

    def __init__(
        self, series: Series, times: Times, lead: timedelta | Leads, settings: InputSettings
    ) -> None:
        if len(times):
            series = series.between(times[0] - np.timedelta64(HISTORY, "s"), times[-1] + 1)
        self.series, self.times, self.settings = series, times, settings
        self.leads: Leads = np.full(len(times), lead, "m8[s]")
        self._worked_out: dict[object, object] = {}
        ages = np.array([[1], [2]]) * settings.max_age_seconds
        phi, theta = (latest(series.time, angle, times, ages) for angle in series.angles)
        self.present = Angles(phi[0], theta[0])
        """The directions that count as the present ones."""
        self.recent = Angles(phi[1], theta[1])
        """The directions that can still inform a forecast of the other."""

    def direction(self, angle: int) -> "Trace":
        """Of unit phasors."""
        return self.trace(angle, lambda series: phasor(series.angles[angle]))

    def trace(self, key: object, quantity: Callable[[Series], Numbers]) -> "Trace":
        """Of any quantity of the series."""
        return self.once(key, lambda: Trace(self, quantity(self.series)))

    def trace_of(self, values: Numbers) -> "Trace":
        """Of a value for each row of `series`."""
        return Trace(self, values)

    def neighbour(self, name: str) -> "Past":
        """Another station, as of the same times."""
        series = self.series.neighbours[name]
        return self.once(
            ("neighbour", name), lambda: Past(series, self.times, self.leads, self.settings)
        )

    def once(self, key: object, work: Callable[[], T]) -> T:
        """Share what several features need. It may refer back to this past only weakly."""
        if key not in self._worked_out:
            self._worked_out[key] = work()
        return cast(T, self._worked_out[key])

    @cached_property
    def clock(self) -> Phasors:
        """The time of day."""
        return time_of_day(self.times)

    @cached_property
    def valid_clock(self) -> Phasors:
        """The time of day that each forecast is for."""
        return time_of_day(self.times + self.leads)

    @cached_property
    def position(self) -> Floats:
        """Of each lead among those that share the fit: see `toruscast.features.leads`."""
        leads = self.settings.leads
        return leads.position(self.leads.view(np.int64)) if leads else np.zeros(len(self.times))

    @cached_property
    def ramp(self) -> Floats:
        """Each lead as a share of the longest that shares the fit."""
        leads = self.settings.leads
        return leads.ramp(self.position) if leads else np.ones(len(self.times))

    def rows_by(self, ages: ArrayLike) -> Indices:
        """For each age in seconds and each time, how many rows are at least that old."""
        return self._rows_by(np.asarray(ages)[..., None])

    def _rows_by(self, ages: NDArray[Any]) -> Indices:
        return known_by(self.series.time, self.times.view(np.int64) - ages.astype(np.int64))

    @cached_property
    def windows(self) -> tuple[Indices, Indices]:
        edges = self.rows_by(_WINDOW_EDGES)
        return edges[:-1], edges[-1]

    @cached_property
    def has_row(self) -> Mask:
        """Whether the series has a row at the very time."""
        return np.asarray(self.windows[1] > self.history_windows[1, 1])

    @cached_property
    def history_windows(self) -> Indices:
        """From 72 to 6 hours ago, and lately. Shape (first or stop, window, times)."""
        lately = min(max(1.5 * self.settings.step_seconds, 3.5 * HOUR), _LONG_AGO)
        return self.rows_by([[_LONG_AGO, lately], [5.5 * HOUR, 1]])

    @cached_property
    def same_hours_on_past_days(self) -> Indices:
        """Three-hour windows. Shape (first or stop, issue or valid hour, days, times)."""
        later = self.leads.view(np.int64) % _DAY
        middles = _PAST_DAYS[:, None] * _DAY - np.array([0 * later, later])[:, None]
        return self._rows_by(np.maximum([middles + 1.5 * HOUR, middles - 1.5 * HOUR], 0))


def time_of_day(times: Times) -> Phasors:
    return phasor(times.view(np.int64) % _DAY * (TURN / _DAY))


def by_window(rows: Numbers) -> dict[int, Numbers]:
    """From shape (windows, times), by the window's hours."""
    return dict(zip(WINDOWS, rows, strict=True))


class Trace:
    """One quantity up to each issue time. NaN marks what is not known.

    Values of shape (quantities, rows) are all taken as known where the first is.
    """

    def __init__(self, past: Past, values: Numbers) -> None:
        # A cycle would keep all the past's arrays in memory until it is collected.
        self._past: Past = weakref.proxy(past)
        self.values = values
        known = ~np.isnan(values if values.ndim == 1 else values[0])
        # An observation stands for the time since the one before, up to an hour.
        times = past.series.time.view(np.int64)[known]
        spans = np.zeros(len(known) + 1)
        spans[1:][known] = np.minimum(times - np.concatenate([times[:1] - HOUR, times[:-1]]), HOUR)
        total = np.zeros((*values.shape[:-1], len(spans)), values.dtype)
        np.multiply(spans[1:], values, out=total[..., 1:], where=known)
        # With running integrals, any window's mean is one step.
        self._span, self._total = spans.cumsum(), total.cumsum(axis=-1)

    @cached_property
    def now(self) -> Numbers:
        """Sensors report on different rows, so the mean of the last two hours can stand in."""
        past, lately = self._past, self.all_means[0]
        last = self.values[past.windows[1] - 1] if len(self.values) else lately
        return np.where(past.has_row & ~np.isnan(last), last, lately)

    @cached_property
    def all_means(self) -> Numbers:
        """Shape (windows, times)."""
        return self.between(*self._past.windows)

    @property
    def means(self) -> dict[int, Numbers]:
        return by_window(self.all_means)

    def mean(self, hours: int) -> Numbers:
        """Over one of the `WINDOWS` alone."""
        firsts, stop = self._past.windows
        return self.between(firsts[WINDOWS.index(hours)], stop)

    def shrunk_mean(self, hours: int) -> Numbers:
        """Over any window, and pulled toward 0 where little of the window was observed."""
        first, stop = self._past.rows_by([hours * HOUR - _MARGIN, 0])
        return self.between(first, stop, prior=hours * HOUR / 8)

    @cached_property
    def at_valid_hour(self) -> Numbers:
        """Its mean at the valid time of day, over past days. A missing day counts as 0."""
        days = self.between(*self._past.same_hours_on_past_days[:, 1])
        return np.asarray(np.nan_to_num(days).mean(axis=0))

    @cached_property
    def has_history(self) -> Mask:
        """Whether it reaches back six hours, and has not just broken off."""
        long_ago, lately = self._covered(*self._past.history_windows) > 0
        return np.asarray(long_ago & lately)

    @cached_property
    def daily_change(self) -> Numbers:
        """How it changed on past days, from this time of day to the valid one."""
        at_issue, at_valid = self.between(*self._past.same_hours_on_past_days)
        change = at_valid - at_issue
        change[np.isnan(change)] = 0
        # Yesterday counts most. A missing day counts as no change, which shrinks a short history.
        weighted: Numbers = (0.5 / (1 + _PAST_DAYS)) @ change
        return weighted

    def between(self, first: Indices, stop: Indices, prior: float = 0) -> Numbers:
        """Its mean over these rows, as if it had also been 0 for `prior` seconds."""
        seconds = self._covered(first, stop) + prior
        stop = stop.reshape((1,) * (first.ndim - stop.ndim) + stop.shape)
        total: Numbers = self._total.take(stop, axis=-1) - self._total.take(first, axis=-1)
        return total * (1 / np.where(seconds > 0, seconds, np.nan))

    def _covered(self, first: Indices, stop: Indices) -> Floats:
        seconds: Floats = self._span[stop] - self._span[first]
        return seconds
