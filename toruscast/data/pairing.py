"""Turn a series into pairs, by time and never by position."""

from datetime import timedelta

import numpy as np

from toruscast.circular.angles import Angles, Floats, Indices, Mask
from toruscast.data.observations import Pairs, Series, Times

_HOUR = np.timedelta64(3600, "s")
SAME_MOMENT = timedelta(minutes=30)
"""Observations this close in time can stand for one another."""


def tolerance(lead: timedelta) -> timedelta:
    """How far a response may lie from time + lead: a twelfth of the lead, 30 minutes at most."""
    return min(lead / 12, SAME_MOMENT)


def nearest(time: Times, targets: Times, within: timedelta) -> Indices:
    """For each target, the index of the nearest of the sorted times, or -1 if none is close.

    Of two times equally near, the earlier wins.
    """
    if len(time) == 0:
        return np.full(len(targets), -1, dtype=np.intp)
    after = np.minimum(np.searchsorted(time, targets), len(time) - 1)
    before = np.maximum(after - 1, 0)
    best = np.where(abs(time[before] - targets) <= abs(time[after] - targets), before, after)
    return np.where(abs(time[best] - targets) <= np.timedelta64(within, "s"), best, -1)


def pair(series: Series, lead: timedelta, *, issue_hour: int | None = None) -> Pairs:
    """Pair each row that has both directions with the one nearest to `lead` later.

    Args:
        series: The observations.
        lead: How far apart in time a predictor and its response lie.
        issue_hour: Take only the row nearest to this UTC hour of each day as a predictor.

    Returns:
        The pairs, in radians, with the time of each predictor.
    """
    issued, verifying = _match(series.time, series.angles.complete, lead, issue_hour)
    x, y = series.angles.take(issued), series.angles.take(verifying)
    return Pairs(x, y, series.time[issued], series.description).at_lead(lead)


def pair_each(series: Series, lead: timedelta, *, issue_hour: int | None = None) -> Pairs:
    """As `pair`, but a direction is also paired alone where no pair of both is near.

    A direction is NaN on the rows where it has no pair. A buoy that reports wind more often than
    waves gains no rows by this, and one whose wave sensor has died keeps those of its wind.
    """
    issued, verifying = _match(series.time, series.angles.complete, lead, issue_hour)
    responses = np.full((2, len(series)), np.nan)
    responses[:, issued] = series.angles.take(verifying)
    for response, angle in zip(responses, series.angles, strict=True):
        alone, later = _match(series.time, ~np.isnan(angle), lead, issue_hour)
        if len(alone) > len(issued):
            apart = nearest(series.time[issued], series.time[alone], SAME_MOMENT) < 0
            response[alone[apart]] = angle[later[apart]]
    rows = np.flatnonzero(~np.isnan(responses).all(axis=0))
    y = responses[:, rows]
    x = np.where(np.isnan(y), np.nan, series.angles.take(rows))
    return Pairs(Angles(*x), Angles(*y), series.time[rows], series.description).at_lead(lead)


def outcomes(time: Times, values: Floats, valid_time: Times, lead: timedelta) -> Floats:
    """The known value nearest to each valid time, within the lead's tolerance, or else NaN."""
    known = ~np.isnan(values)
    return np.append(values[known], np.nan)[nearest(time[known], valid_time, tolerance(lead))]


def _match(
    time: Times, usable: Mask, lead: timedelta, issue_hour: int | None
) -> tuple[Indices, Indices]:
    """The rows of the predictors and of their responses."""
    rows = np.flatnonzero(usable)
    issued = rows if issue_hour is None else rows[_daily_rows(time[rows], issue_hour)]
    verifying = nearest(time[rows], time[issued] + np.timedelta64(lead, "s"), tolerance(lead))
    return issued[verifying >= 0], rows[verifying[verifying >= 0]]


def _daily_rows(time: Times, hour: int) -> Indices:
    offset = hour * _HOUR
    days = np.unique((time - offset + 12 * _HOUR).astype("datetime64[D]"))
    rows = nearest(time, days + offset, SAME_MOMENT)
    return rows[rows >= 0]
