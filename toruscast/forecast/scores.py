"""Scores of direction forecasts. Angles are radians, and the forecast always comes first."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from toruscast.circular.angles import (
    NO_RESULTANT,
    TURN,
    Floats,
    circular_mean,
    difference,
    to_degrees,
)


def absolute_error(forecast: ArrayLike, observed: ArrayLike) -> Floats:
    """The shorter way round between the two, row by row, in [0, π]."""
    return np.abs(difference(forecast, observed))


def bias(forecast: ArrayLike, observed: ArrayLike) -> float | None:
    """The mean direction of forecast − observed, in [-π, π]. None where the errors cancel out."""
    mean = circular_mean(difference(forecast, observed))
    return None if mean is None else float(difference(mean, 0.0))


def mae(forecast: ArrayLike, observed: ArrayLike) -> float:
    """The mean absolute error."""
    return float(absolute_error(forecast, observed).mean())


def rmse(forecast: ArrayLike, observed: ArrayLike) -> float:
    """The root mean square error."""
    return float(np.sqrt(np.square(difference(forecast, observed)).mean()))


def is_within(forecast: ArrayLike, observed: ArrayLike, half_width: ArrayLike) -> NDArray[np.bool_]:
    """Which errors are no larger than `half_width`."""
    # Directions come in whole degrees, so an error of exactly 30° must not hang on rounding.
    within: NDArray[np.bool_] = absolute_error(forecast, observed) <= np.add(half_width, 1e-9)
    return within


def share_within(forecast: ArrayLike, observed: ArrayLike, half_width: ArrayLike) -> float:
    """The share of errors no larger than `half_width`. With one width a row, arcs' coverage."""
    return float(is_within(forecast, observed, half_width).mean())


def crps(members: Floats, observed: ArrayLike) -> Floats:
    """The circular CRPS of each row's ensemble, given as (rows, members).

    With d the shorter way round and X, Y two members, it is E d(X, observed) − E d(X, Y)/2.
    For one member that is the absolute error.
    """
    miss: Floats = absolute_error(members, np.asarray(observed)[:, None]).mean(axis=1)
    return miss - _mean_distance(members) / 2


def _mean_distance(members: Floats) -> Floats:
    """E d(X, Y) for each row, by sorting, where all pairs would take members² steps."""
    rows, size = members.shape
    ordered = np.sort(np.mod(members, TURN), axis=1)
    twice_round = np.concatenate([ordered, ordered + TURN], axis=1)
    running = np.cumsum(twice_round, axis=1)
    # One search serves all rows once each row is lifted clear of the one before.
    row = np.arange(rows)[:, None]
    lift = 3 * TURN * row
    found = np.searchsorted((twice_round + lift).ravel(), ordered + np.pi + lift, side="right")
    last_near = found - 1 - 2 * size * row
    own = np.arange(size)
    near_count = last_near - own
    near_sum = np.take_along_axis(running, last_near, axis=1) - running[:, :size]
    far_sum = running[:, size - 1 : -1] - running[:, :size] - near_sum
    near = near_sum - near_count * ordered
    far = (size - 1 - near_count) * (ordered + TURN) - far_sum
    mean: Floats = (near + far).sum(axis=1) / size**2
    return mean


def skill(error: float, reference: float) -> float | None:
    """1 − error/reference: 0 is no better, 1 is perfect. None where the reference is perfect."""
    return 1 - error / reference if reference > 0 else None


class Totals(NamedTuple):
    """Sums over scored forecasts, in radians. They add up, and every score follows from them.

    The reference is the forecast to beat: persistence, or a weather model's raw run.
    """

    rows: float
    error: float
    reference_error: float
    climatology_error: float
    square: float
    cos: float
    sin: float
    within_30: float
    crps: float
    rows_with_arcs: float
    covered: float
    half_width: float

    @staticmethod
    def by_row(
        forecast: Floats,
        observed: Floats,
        reference: Floats,
        *,
        arcs: ArrayLike = np.nan,
        climatology: ArrayLike = np.nan,
        crps: ArrayLike = np.nan,
    ) -> Floats:
        """What each forecast adds, of shape (rows, fields). `arcs` is NaN where it has none."""
        error = difference(forecast, observed)
        columns = np.broadcast_arrays(
            1.0,
            np.abs(error),
            absolute_error(reference, observed),
            absolute_error(climatology, observed),
            error**2,
            np.cos(error),
            np.sin(error),
            is_within(error, 0, math.radians(30)),
            crps,
            ~np.isnan(arcs),
            is_within(error, 0, arcs),
            np.nan_to_num(arcs),
        )
        return np.column_stack(columns)

    @classmethod
    def of(
        cls, forecast: Floats, observed: Floats, reference: Floats, *, arcs: ArrayLike = np.nan
    ) -> Self | None:
        """The sums over the rows that have all three directions. None if there are none."""
        scored = ~np.isnan(forecast + observed + reference)
        return cls.summing(cls.by_row(forecast, observed, reference, arcs=arcs)[scored])

    @classmethod
    def summing(cls, rows: ArrayLike) -> Self | None:
        """From rows of `by_row`, or from other totals. None if there are none."""
        return cls(*np.sum(rows, axis=0).tolist()) if np.size(rows) else None

    def degrees(self, total: float) -> float:
        """One of these sums as a mean over the rows, in degrees."""
        return to_degrees(total / self.rows)

    @property
    def mae(self) -> float:
        """In degrees, like the other scores that have a unit."""
        return self.degrees(self.error)

    @property
    def reference_mae(self) -> float:
        return self.degrees(self.reference_error)

    @property
    def skill(self) -> float | None:
        return skill(self.error, self.reference_error)

    @property
    def rmse(self) -> float:
        return to_degrees(math.sqrt(self.square / self.rows))

    @property
    def bias(self) -> float | None:
        cancels = math.hypot(self.cos, self.sin) < NO_RESULTANT * self.rows
        return None if cancels else to_degrees(math.atan2(self.sin, self.cos))

    @property
    def coverage(self) -> float | None:
        return self.covered / self.rows_with_arcs if self.rows_with_arcs else None

    @property
    def mean_half_width(self) -> float | None:
        return to_degrees(self.half_width / self.rows_with_arcs) if self.rows_with_arcs else None
