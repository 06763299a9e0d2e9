"""A row's own shape of errors: the probability of each ring round the centre, on either side.

Rings have shape (…, 2, rings): anticlockwise, then clockwise. Errors are uniform within a ring.
They warp [0, π] onto itself, from π times the probability of a smaller error to that error's size.
"""

import numpy as np

from toruscast.circular.angles import Floats, Indices

RING_EDGES = np.radians([0, 1, 2.5, 5, 8, 12, 17, 23, 30, 38, 48, 60, 75, 92, 112, 134, 157, 180])
EVEN_RINGS = np.tile(np.diff(RING_EDGES) / (2 * np.pi), (2, 1))
"""In proportion to their widths, so that they warp nothing."""

# No ring is impossible, so that the warp can be undone.
_FLOOR = 1e-9


def warped_edges(rings: Floats) -> Floats:
    """Where the edges lie in the warped space, from 0 to π along the last axis."""
    edges = np.zeros((*rings.shape[:-2], len(RING_EDGES)))
    np.cumsum(np.fmax(rings[..., 0, :] + rings[..., 1, :], _FLOOR), -1, float, edges[..., 1:])
    return np.asarray(edges / edges[..., -1:] * np.pi)


def clockwise_shares(rings: Floats) -> Floats:
    """Of each ring, the part that is clockwise."""
    sides = np.fmax(rings, _FLOOR, dtype=float)
    return np.asarray(sides[..., 1, :] / (sides[..., 0, :] + sides[..., 1, :]))


def unwarp(errors: Floats, rings: Floats) -> Floats:
    """Signed errors, one for each row of rings, in the warped space that a table describes."""
    sizes = interpolate(np.abs(errors)[..., None], RING_EDGES, warped_edges(rings))
    return np.asarray(np.copysign(sizes[..., 0], errors))


def clockwise_chance(errors: Floats, rings: Floats) -> Floats:
    """The chance that each row's rings gave an error of this size of being clockwise."""
    ring = interval(np.abs(errors)[..., None], RING_EDGES)
    return pick(clockwise_shares(rings), ring)[..., 0]


def interpolate(x: Floats, knots: Floats, values: Floats) -> Floats:
    """`np.interp` along the last axis, where each row may have its own knots and values."""
    if x.shape[-1] > 1 and knots.size:
        knots, values = np.broadcast_arrays(knots, values)
        lift = _lift(knots)
        return np.asarray(np.interp(x + lift, (knots + lift).ravel(), values.ravel()))
    # Without the lift's rounding, a row's arcs are the same whatever rows come with it.
    below = interval(x, knots)
    start, low = pick(knots, below), pick(values, below)
    span = pick(knots, below + 1) - start
    share = np.divide(x - start, span, out=np.ones(span.shape), where=span > 0).clip(0, 1)
    return np.asarray(low + share * (pick(values, below + 1) - low))


def interval(x: Floats, knots: Floats) -> Indices:
    """Which interval between its row's knots holds each value. Both must lie in [0, π]."""
    inner = knots[..., 1:-1]
    if knots.ndim == 1:
        return inner.searchsorted(x, "right")
    if x.shape[-1] == 1:
        return np.asarray((inner <= x).sum(axis=-1, keepdims=True))
    lift = _lift(knots)
    found = (inner + lift).ravel().searchsorted(x + lift, "right")
    return np.asarray(found - inner.shape[-1] * _row_numbers(knots))


def pick(values: Floats, index: Indices) -> Floats:
    """Each row's own values at these places along the last axis."""
    if values.ndim == 1:
        return values.take(index)
    return np.asarray(values.take(index + values.shape[-1] * _row_numbers(values)))


def _lift(knots: Floats) -> Floats:
    """One search serves all rows once each is lifted clear of the one before."""
    return np.asarray(4.0 * _row_numbers(knots))


def _row_numbers(values: Floats) -> Indices:
    return np.arange(values.size // values.shape[-1]).reshape(*values.shape[:-1], 1)
