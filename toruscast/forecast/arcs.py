"""Arcs: how far the outcome may lie from a forecast, learned from held-out errors."""

from bisect import bisect_left
from functools import cached_property
from itertools import pairwise
from math import pi, radians
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from toruscast.circular.angles import Floats
from toruscast.records import Integer, Number, Record

LEVELS = (0.1, 0.25, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.975, 0.99, 0.997, 1.0)

Degrees = TypeAliasType("Degrees", Annotated[Number, Field(ge=0, le=180)])


class ErrorTable(Record):
    """The distribution of absolute errors."""

    rows: Annotated[Integer, Field(ge=1, lt=2**40)]
    """How many errors there were."""
    quantiles: Annotated[tuple[Degrees, ...], Field(min_length=len(LEVELS), max_length=len(LEVELS))]
    """Their quantiles at fixed levels from 0.1 to 1, in degrees."""

    @model_validator(mode="after")
    def _quantiles_rise(self) -> Self:
        if any(low > high for low, high in pairwise(self.quantiles)):
            raise ValueError("the quantiles must not fall")
        return self

    @classmethod
    def of(cls, errors: Floats) -> Self:
        # A new error falls below the k-th of n with probability k/(n + 1): Weibull's positions.
        quantiles = np.degrees(np.quantile(errors, LEVELS, method="weibull")).tolist()
        return cls(rows=len(errors), quantiles=tuple(float(f"{q:.4g}") for q in quantiles))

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


def widen(half_width: Floats | float, log_factor: Floats) -> Floats:
    """Multiply tan(half_width/2) by a factor. Small arcs scale with it, and none passes π."""
    widened: Floats = 2 * np.arctan(np.tan(half_width / 2) * np.exp(np.minimum(log_factor, 30)))
    return widened
