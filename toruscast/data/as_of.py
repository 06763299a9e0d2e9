"""The one way to look an input up: as of a moment, so that nothing can look ahead.

Every input has the time at which it became known. For an observation, that is its own time.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Indices

Values = TypeVar("Values", bound=NDArray[np.inexact[Any]])
Times = NDArray[np.datetime64]
Moments = Times | NDArray[np.int64]
"""Whole seconds: times, or counts since 1970."""


def known_by(known: Moments, moments: Moments) -> Indices:
    """For each moment, how many of the rising `known` times are not later."""
    return known.view(np.int64).searchsorted(moments.view(np.int64), side="right")


def latest(known: Moments, values: Values, moments: Moments, max_age: float) -> Values:
    """The last value that was known at each moment. NaN if it was over `max_age` seconds old."""
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) == 0:
        return np.full(moments.shape, np.nan, values.dtype)  # type: ignore[return-value]
    seconds = known.view(np.int64)[rows]
    last = known_by(seconds, moments) - 1
    fresh = (last >= 0) & (moments.view(np.int64) - seconds[last] <= max_age)
    return np.where(fresh, values[rows[last]], np.nan)  # type: ignore[return-value]
