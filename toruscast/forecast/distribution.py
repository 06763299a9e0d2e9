"""A forecast as a distribution, whose spread is learned from held-out errors."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from math import nan
from typing import Any, NamedTuple

import numpy as np

from toruscast.circular.angles import Floats, Indices, Mask, Rows
from toruscast.forecast.error_table import UNIFORM, ErrorTable
from toruscast.forecast.rings import (
    EVEN_RINGS,
    RING_EDGES,
    clockwise_shares,
    interpolate,
    interval,
    pick,
    warped_edges,
)


def widen(error: Floats | float, log_factor: Floats) -> Floats:
    """Multiply tan(error/2) by a factor. Small errors scale with it, and none passes ±π."""
    widened: Floats = 2 * np.arctan(np.tan(error / 2) * np.exp(np.minimum(log_factor, 30)))
    return widened


class Distribution(NamedTuple):
    """Where directions may turn out to lie, in radians. Every other form of a forecast follows.

    The distance from the centre follows an error table, widened for the conditions at hand and then
    warped by the row's rings. The table and the rings also say which side is the likelier at each
    distance. All arrays broadcast to the shape of `centre`.
    """

    centre: Floats
    """The point forecast, in [0, 2π). NaN where there is none."""
    tables: Sequence[ErrorTable | None]
    """None for a rule that has no held-out errors."""
    table: Indices
    """Which table each forecast follows."""
    log_factor: Floats | None = None
    rings: Floats | None = None
    """With two more axes: see `toruscast.forecast.rings`."""

    def half_width(self, level: float) -> Floats:
        """Of the arcs round the centre that hold the outcome with probability `level`."""
        typical = [table.half_width(level) if table else nan for table in self.tables]
        widths: Floats = np.array(typical).take(self.table)
        if self.log_factor is not None:
            widths = widen(widths, self.log_factor)
        if self.rings is not None:
            widths = interpolate(widths[..., None], warped_edges(self.rings), RING_EDGES)[..., 0]
        # Where there is no centre there is no arc.
        return widths + (self.centre - self.centre)

    def take(self, rows: Rows) -> "Distribution":
        """These places along the last axis."""
        (table,), log_factor, rings = _spread([self])
        return Distribution(
            self.centre[..., rows],
            self.tables,
            table[..., rows],
            log_factor[0][..., rows] if log_factor else None,
            rings[0][..., rows, :, :] if rings else None,
        )

    def where(self, rows: Mask, other: "Distribution") -> "Distribution":
        """With the other one's forecasts on these rows."""

        def choose(pair: Sequence[Any], axes: int) -> Any:
            return np.where(rows[(..., *[None] * axes)], pair[1], pair[0])

        return _joined([self, other], choose)

    @classmethod
    def stack(cls, parts: Sequence["Distribution"]) -> "Distribution":
        """One for each direction, along a new first axis."""
        return _joined(parts, lambda arrays, _: np.array(arrays))

    @classmethod
    def concatenate(cls, parts: Sequence["Distribution"]) -> "Distribution":
        """Runs of rows, one after another."""
        return _joined(parts, lambda arrays, axes: np.concatenate(arrays, axis=-1 - axes))


def _joined(parts: Sequence[Distribution], join: Callable[[list[Any], int], Any]) -> Distribution:
    """`join` is given one field of every part, and how many axes it has beyond the centre's."""
    table, log_factor, rings = _spread(parts)
    starts = accumulate((len(part.tables) for part in parts), initial=0)
    return Distribution(
        join([part.centre for part in parts], 0),
        [each for part in parts for each in part.tables],
        join([own + start for own, start in zip(table, starts, strict=False)], 0),
        join(log_factor, 0) if log_factor else None,
        join(rings, 2) if rings else None,
    )


def _spread(parts: Sequence[Distribution]) -> tuple[list[Any], list[Any], list[Any]]:
    """Each part's table, factor and rings for every row. Empty for a field that none has."""

    def field(values: list[Any], neutral: Any) -> list[Any]:
        if all(value is None for value in values):
            return []
        shapes = (part.centre.shape + np.shape(neutral) for part in parts)
        given = (neutral if value is None else value for value in values)
        return [
            value if np.shape(value) == shape else np.broadcast_to(value, shape)
            for value, shape in zip(given, shapes, strict=True)
        ]

    return (
        field([part.table for part in parts], 0),
        field([part.log_factor for part in parts], 0.0),
        field([part.rings for part in parts], EVEN_RINGS),
    )


class ErrorCurve:
    """The exact distribution function of each forecast's signed error, from −π to π.

    Arguments and results have one more axis than the centre. They are NaN where it has no arcs.
    """

    def __init__(self, distribution: Distribution) -> None:
        centre, tables = distribution.centre, distribution.tables
        (table,), log_factor, rings = _spread([distribution])
        known = np.array([each is not None for each in tables])[table] & ~np.isnan(centre)
        self._void = np.where(known, 0.0, nan)[..., None]
        curves = np.array([(each or UNIFORM).curve for each in tables])
        self._levels, self._widths, shares = curves.swapaxes(0, 1)[:, table]
        self._log_factor = (
            np.nan_to_num(log_factor[0]).clip(-30, 30)[..., None] if log_factor else None
        )
        self._edges = warped_edges(rings[0]) if rings else None

        # Between these levels, the chance that an error is clockwise is constant.
        steps, shares = self._levels, shares[..., :-1]
        if rings:
            ring_levels = self._level_of_warped(np.asarray(self._edges))
            ring_levels[..., 0], ring_levels[..., -1] = 0, 1
            steps = np.sort(np.concatenate([steps, ring_levels[..., 1:-1]], axis=-1))
            middles = (steps[..., 1:] + steps[..., :-1]) / 2
            own = pick(shares, interval(middles, self._levels))
            ring = pick(clockwise_shares(rings[0]), interval(middles, ring_levels))
            shares = own * ring / (own * ring + (1 - own) * (1 - ring))
        masses = np.diff(steps)
        masses = np.concatenate(
            [np.zeros_like(self._void), (masses * (1 - shares))[..., ::-1], masses * shares], -1
        )
        # A place is 1 − level for an anticlockwise error, and 1 + level for a clockwise one.
        self._places = np.concatenate([1 - steps[..., :0:-1], 1 + steps], axis=-1)
        self._below = masses.cumsum(axis=-1)

    def below(self, errors: Floats) -> Floats:
        """The probability of an error from −π up to each of these, which lie in [−π, π]."""
        sizes = np.abs(np.nan_to_num(errors))
        if self._edges is not None:
            sizes = interpolate(sizes, RING_EDGES, self._edges)
        place = 1 + np.copysign(self._level_of_warped(sizes), errors)
        return np.asarray(interpolate(place, self._places, self._below) + self._void)

    def quantile(self, probabilities: Floats) -> Floats:
        """The errors that have these probabilities below them."""
        place = interpolate(probabilities, self._below, self._places) - 1
        sizes = interpolate(np.abs(place), self._levels, self._widths)
        if self._log_factor is not None:
            sizes = widen(sizes, self._log_factor)
        if self._edges is not None:
            sizes = interpolate(sizes, self._edges, RING_EDGES)
        return np.asarray(np.copysign(sizes, place) + self._void)

    def _level_of_warped(self, sizes: Floats) -> Floats:
        if self._log_factor is not None:
            sizes = widen(np.minimum(sizes, np.pi), -self._log_factor)
        return interpolate(sizes, self._widths, self._levels)
