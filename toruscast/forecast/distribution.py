"""A forecast as a distribution, whose spread is learned from held-out errors."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from math import nan, pi, radians
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypeAliasType

from toruscast.circular.angles import Floats, Indices, Mask, to_degrees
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
        quantiles = to_degrees(np.quantile(errors, LEVELS, method="weibull")).tolist()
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


class Distribution(NamedTuple):
    """Where directions may turn out to lie, in radians. Every other form of a forecast follows.

    Each is symmetric about its centre, and its distance from there follows an error table that
    is widened for the conditions at hand. All arrays broadcast to the shape of `centre`.
    """

    centre: Floats
    """The point forecast, in [0, 2π). NaN where there is none."""
    tables: Sequence[ErrorTable | None]
    """None for a rule that has no held-out errors."""
    table: Indices
    """Which table each forecast follows."""
    log_factor: Floats | None = None

    def half_width(self, level: float) -> Floats:
        """Of the arcs round the centre that hold the outcome with probability `level`."""
        typical = [table.half_width(level) if table else nan for table in self.tables]
        widths: Floats = np.array(typical).take(self.table)
        if self.log_factor is not None:
            widths = widen(widths, self.log_factor)
        # Where there is no centre there is no arc.
        return widths + (self.centre - self.centre)

    def members(self, count: int) -> Floats:
        """An even number of equally likely outcomes, along a new last axis."""
        levels = (np.arange(1, count, 2) / count).tolist()
        widths = np.stack([self.half_width(level) for level in levels], axis=-1)
        return np.asarray(self.centre[..., None] + np.concatenate([-widths, widths], axis=-1))

    def with_table(self, table: ErrorTable) -> "Distribution":
        """The same centres, all with this table."""
        return self._replace(tables=[table], table=np.zeros_like(self.table))

    def where(self, rows: Mask, other: "Distribution") -> "Distribution":
        """With the other one's forecasts on these rows."""
        return Distribution(
            np.where(rows, other.centre, self.centre),
            [*self.tables, *other.tables],
            np.where(rows, other.table + len(self.tables), self.table),
            np.where(rows, other.log_factor, self.log_factor),  # type: ignore[arg-type]
        )

    @classmethod
    def stack(cls, parts: Sequence["Distribution"]) -> "Distribution":
        """One for each direction, along a new first axis."""
        starts = accumulate((len(part.tables) for part in parts), initial=0)
        return Distribution(
            np.array([part.centre for part in parts]),
            [table for part in parts for table in part.tables],
            np.array([part.table + start for part, start in zip(parts, starts, strict=False)]),
            np.array([part.log_factor for part in parts]),
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Distribution"]) -> "Distribution":
        """Runs of rows that share their tables."""
        centre, _, table, log_factor = zip(*parts, strict=True)
        return cls(np.hstack(centre), parts[0].tables, np.hstack(table), np.hstack(log_factor))
