"""How held-out errors are distributed: their sizes, and which way they fell."""

from bisect import bisect_left
from functools import cached_property
from itertools import pairwise
from math import pi, radians
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from toruscast.circular.angles import Floats, to_degrees
from toruscast.records import Integer, Number, Record

LEVELS = (0.1, 0.25, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.975, 0.99, 0.997, 1.0)

Degrees = TypeAliasType("Degrees", Annotated[Number, Field(ge=0, le=180)])
Share = TypeAliasType("Share", Annotated[Number, Field(gt=0, lt=1)])

# Neighbouring hours err alike, and a season's skew does not last, so it takes many rows to show.
_EVEN_ROWS = 150


class ErrorTable(Record):
    """The distribution of errors: outcome − forecast, clockwise positive."""

    rows: Annotated[Integer, Field(ge=1, lt=2**40)]
    """How many errors there were."""
    quantiles: Annotated[tuple[Degrees, ...], Field(min_length=len(LEVELS), max_length=len(LEVELS))]
    """The quantiles of their sizes at fixed levels from 0.1 to 1, in degrees."""
    clockwise: (
        Annotated[tuple[Share, ...], Field(min_length=len(LEVELS), max_length=len(LEVELS))] | None
    ) = None
    """Of the errors between each quantile and the one before, the share that was clockwise.

    None is a half throughout.
    """

    @model_validator(mode="after")
    def _quantiles_rise(self) -> Self:
        if any(low > high for low, high in pairwise(self.quantiles)):
            raise ValueError("the quantiles must not fall")
        return self

    @classmethod
    def of(cls, errors: Floats, expected: Floats | float = 0.5) -> Self:
        """From signed errors in radians.

        `expected` is the chance that each had of being clockwise, where rings already give one.
        The shares then hold only the skew that the rings missed.
        """
        sizes = np.abs(errors)
        even = cls.symmetric(sizes)
        interval = np.searchsorted(even.quantiles[:-1], to_degrees(sizes))
        surplus = np.sign(errors) / 2 + (0.5 - expected) * (sizes > 0)
        counts, sums = (np.bincount(interval, each, len(LEVELS)) for each in (None, surplus))
        shares = (0.5 + sums / (counts + _EVEN_ROWS)).clip(0.001, 0.999).round(3)
        return cls(rows=even.rows, quantiles=even.quantiles, clockwise=tuple(shares.tolist()))

    @classmethod
    def symmetric(cls, sizes: Floats) -> Self:
        """From absolute errors in radians, each as likely to have been either way."""
        # A new error falls below the k-th of n with probability k/(n + 1): Weibull's positions.
        quantiles = to_degrees(np.quantile(sizes, LEVELS, method="weibull")).tolist()
        return cls(rows=len(sizes), quantiles=tuple(float(f"{q:.4g}") for q in quantiles))

    def half_width(self, level: float) -> float:
        """The error, in radians, that is not exceeded with probability `level`."""
        levels, widths = self._knots
        above = bisect_left(levels, level)
        share = (level - levels[above - 1]) / (levels[above] - levels[above - 1])
        return widths[above - 1] + share * (widths[above] - widths[above - 1])

    @cached_property
    def _knots(self) -> tuple[list[float], list[float]]:
        # The errors say nothing of levels beyond the largest of them, so there the arc opens
        # toward the whole circle.
        reach = self.rows / (self.rows + 1)
        levels = [level for level in LEVELS if level < reach]
        widths = map(radians, (*self.quantiles[: len(levels)], self.quantiles[-1]))
        return [0.0, *levels, reach, 1.0], [0.0, *widths, pi]

    @cached_property
    def curve(self) -> tuple[list[float], list[float], list[float]]:
        """Levels, their half-widths, and the clockwise share above each, padded to one length."""
        levels, widths = self._knots
        shares = [*(self.clockwise or [0.5] * len(LEVELS))[: len(levels) - 2], 0.5, 0.5]
        spare = len(LEVELS) + 2 - len(levels)
        return levels + [1.0] * spare, widths + [pi] * spare, shares + [0.5] * spare


UNIFORM = ErrorTable(rows=2**39, quantiles=tuple(round(180 * level, 2) for level in LEVELS))
"""Every error is as likely as any other. Beside rings, it means that they are believed."""
