"""Standard errors and intervals for any model: serial dependence, resampling and summaries."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Floats, difference, mean_direction
from toruscast.records import Integer, Number, Record

LEVEL = 0.95
MIN_RESAMPLES = 2
_MIN_BLOCKS = 8
_LEAST_FREEDOM = 4
_TINY = 1e-300
_ROWS_FOR_AUTOCORRELATION = 200_000


class Interval(Record):
    """A confidence interval. An angle's ends may lie outside [0, 2π), so that lower ≤ upper."""

    lower: Number
    """In the estimate's own unit."""
    upper: Number
    """In the estimate's own unit."""


class Uncertainty(Record):
    """How the standard errors and intervals were had, or why there are none."""

    method: Literal["sandwich", "bootstrap"]
    """`sandwich` refits nothing. It is widened where rival optima fit about as well."""
    level: Annotated[Number, Field(gt=0, lt=1)] = LEVEL
    """The confidence level of the intervals."""
    block_length: Annotated[Integer, Field(ge=1, lt=2**53)]
    """Rows up to this far apart were treated as dependent. 1 for pairs without times."""
    resamples: Annotated[Integer, Field(ge=0, lt=2**53)] = 0
    """How many times the bootstrap refitted the model."""
    note: Annotated[str, Field(max_length=500)] | None = None
    """Why there are no standard errors, or why to doubt them."""


class Spread(NamedTuple):
    """The covariance matrix of the estimates, and an interval for each."""

    covariance: Floats
    lower: Floats
    upper: Floats

    @property
    def errors(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    def less(self, bias: Floats, estimate: Floats) -> "Spread":
        """With the intervals moved back by this bias, though still holding `estimate`."""
        lower, upper = self.lower - bias, self.upper - bias
        return Spread(self.covariance, np.minimum(lower, estimate), np.maximum(upper, estimate))

    def at_least(self, other: "Spread") -> "Spread":
        """With no error below the other's, and intervals that hold the other's."""
        shortfall = np.maximum((other.covariance - self.covariance).diagonal(), 0)
        ends = np.minimum(self.lower, other.lower), np.maximum(self.upper, other.upper)
        return Spread(self.covariance + np.diag(shortfall), *ends)

    @property
    def intervals(self) -> list[Interval]:
        ends = zip(self.lower.tolist(), self.upper.tolist(), strict=True)
        return [Interval(lower=lower, upper=upper) for lower, upper in ends]


def block_length(series: Floats) -> int:
    """How many consecutive rows to keep together, for columns of shape (rows, k) in time order.

    This is the length with the least squared error for the variance of a mean, (1.5·n·m²)^⅓, where
    m is the mean lag of the autocorrelations. The most persistent column decides.
    """
    rows = len(series)
    mean_lag = max(_mean_lag(column) for column in series[:_ROWS_FOR_AUTOCORRELATION].T)
    return max(1, min(round((1.5 * rows * mean_lag**2) ** (1 / 3)), rows // _MIN_BLOCKS))


def _mean_lag(column: Floats) -> float:
    longest = len(column) // _MIN_BLOCKS
    size = 1 << (len(column) + longest).bit_length()
    power = np.abs(np.fft.rfft(column - column.mean(), size)) ** 2
    covariance = np.fft.irfft(power, size)[: longest + 1]
    # From the first lag that is not positive on, the estimates are mostly noise.
    kept = covariance[np.logical_and.accumulate(covariance > 0)]
    return float(2 * np.arange(len(kept)) @ kept / (2 * kept.sum() - kept[0])) if len(kept) else 0.0


def resample_rows(rows: int, block: int, count: int, seed: int) -> Iterator[NDArray[np.intp]]:
    """The row numbers of `count` resamples. Blocks wrap round, so every row is equally likely."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        firsts = rng.integers(rows, size=(-(-rows // block), 1), dtype=np.intp)
        yield (firsts + np.arange(block)).ravel()[:rows] % rows


def covariance_of_sum(series: Floats, block: int) -> Floats:
    """The covariance matrix of the columns' sums, for columns with mean zero.

    This is Newey and West's estimate with Bartlett weights, computed from sums over moving blocks.
    """
    sums = series
    if block > 1:
        totals = np.cumsum(np.pad(series, ((block, block - 1), (0, 0))), axis=0)
        sums = totals[block:] - totals[:-block]
    covariance: Floats = sums.T @ sums / block
    return covariance


def degrees_of_freedom(series: Floats, block: int) -> Floats:
    """Satterthwaite's, for the variance of each column's sum. Few if a few rows carry it."""
    squares = np.square(series)
    second, fourth = np.einsum("ij->j", squares), np.einsum("ij,ij->j", squares, squares)
    freedom: Floats = 2 * second**2 / (fourth + _TINY) / block
    return np.maximum(freedom, _LEAST_FREEDOM)


def student_spread(
    estimate: Floats, covariance: Floats, freedom: Floats, circular: NDArray[np.bool_]
) -> Spread:
    """Symmetric intervals from Student's t. An angle's covers the circle once at most."""
    z = NormalDist().inv_cdf((1 + LEVEL) / 2)
    # Fisher's expansion of the quantile, which is within 2% from four degrees of freedom.
    t = z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
    half_width = t * np.sqrt(covariance.diagonal())
    half_width = np.where(circular, np.minimum(half_width, np.pi), half_width)
    return Spread(covariance, estimate - half_width, estimate + half_width)


def bootstrap_spread(estimate: Floats, refits: Floats, circular: NDArray[np.bool_]) -> Spread:
    """The covariance and percentile intervals of refits of shape (resamples, parameters).

    An angle is measured along the circle from the refits' mean direction.
    """
    centre = estimate + difference(mean_direction(refits, axis=0), estimate)
    unrolled = np.where(circular, centre + difference(refits, centre), refits)
    lower, upper = np.quantile(unrolled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
    # Measured from one refit, a fixed parameter varies by exactly 0.
    return Spread(np.cov(unrolled - unrolled[0], rowvar=False), lower, upper)
