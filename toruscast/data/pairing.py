"""Turn a series into pairs, by time and never by position."""

from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from toruscast.data.observations import Pairs, Series, Times

_HOUR = np.timedelta64(3600, "s")
_HALF_HOUR = timedelta(minutes=30)


def tolerance(lead: timedelta) -> timedelta:
    """How far a response may lie from time + lead: a twelfth of the lead, 30 minutes at most."""
    return min(lead / 12, _HALF_HOUR)


def nearest(time: Times, targets: Times, within: timedelta) -> NDArray[np.intp]:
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
    """Pair each complete row with the complete row nearest to `lead` later.

    With `issue_hour`, only the row nearest to that UTC hour of each day is a predictor.
    """
    complete = series.angles.complete
    time, angles = series.time[complete], series.angles.take(complete)
    issued = np.arange(len(time)) if issue_hour is None else _daily_rows(time, issue_hour)
    verifying = nearest(time, time[issued] + np.timedelta64(lead, "s"), tolerance(lead))
    issued, verifying = issued[verifying >= 0], verifying[verifying >= 0]
    return Pairs(angles.take(issued), angles.take(verifying), time[issued], series.description)


def _daily_rows(time: Times, hour: int) -> NDArray[np.intp]:
    offset = hour * _HOUR
    days = np.unique((time - offset + 12 * _HOUR).astype("datetime64[D]"))
    rows = nearest(time, days + offset, _HALF_HOUR)
    return rows[rows >= 0]
