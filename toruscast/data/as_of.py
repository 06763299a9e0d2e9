"""The one way to look an input up: as of a moment, so that nothing can look ahead.

Every input has the time at which it became known. For an observation, that is its own time.
"""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from toruscast.circular.angles import Indices

Values = TypeVar("Values", bound=NDArray[np.inexact[Any]])
Times = NDArray[np.datetime64]
Moments = Times | NDArray[np.int64]
"""Whole seconds: times, or counts since 1970."""


def known_by(known: Moments, moments: Moments) -> Indices:
    """For each moment, how many of the rising `known` times are not later."""
    return known.view(np.int64).searchsorted(moments.view(np.int64), side="right")


def latest(known: Moments, values: Values, moments: Moments, max_age: ArrayLike) -> Values:
    """The last value that was known at each moment. NaN if it was over `max_age` seconds old.

    `max_age` broadcasts against the moments.
    """
    has_value = ~np.isnan(values)
    seconds, values = known.view(np.int64)[has_value], cast(Values, values[has_value])
    if len(seconds) == 0:
        return cast(Values, np.full(np.broadcast(moments, max_age).shape, np.nan, values.dtype))
    last = known_by(seconds, moments) - 1
    age = moments.view(np.int64) - seconds[last]
    return cast(Values, np.where((age >= 0) & (age <= max_age), values[last], np.nan))
