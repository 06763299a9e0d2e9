"""The loss of many candidate curves on many samples, with its gradient and curvature."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from toruscast.circular.angles import TURN, Floats
from toruscast.circular.link import Reals, sensitivity, turn
from toruscast.data.observations import Pairs
from toruscast.models.losses import Loss
from toruscast.models.mobius.chart import ETA, OFFSET, SHIFT, WIDTH, Guesses
from toruscast.models.mobius.parameters import unwrap
from toruscast.models.optimiser import Quadratic

X_PHI, X_THETA, Y, COS_THETA, SIN_THETA, SHARE = 0, 1, slice(2, 4), 4, 5, 6
"""The columns of a sample. A row's share of the mean is 0 where it only pads a short sample."""

# Guesses times rows in one pass: enough to hide call overhead, few enough to stay in cache.
_BLOCK = 6144


class Samples(NamedTuple):
    """Sets of pairs, padded to one length."""

    columns: Reals
    """Shape (7, samples, rows)."""
    centres: Floats
    """The mean taken off each x.phi, so that a change of η hardly shifts τ as a whole."""

    @classmethod
    def stack(cls, samples: Sequence[tuple[Pairs, float]], eta: float | None = None) -> Self:
        """From pairs, each with its branch cut.

        A fixed `eta` is folded into x.theta, which leaves the search's own η without effect.
        """
        columns = np.zeros((7, len(samples), max(len(pairs) for pairs, _ in samples)))
        centres = np.zeros(len(samples))
        for index, (pairs, branch_cut) in enumerate(samples):
            phi = unwrap(pairs.x.phi, branch_cut)
            filled = columns[:, index, : len(pairs)]
            if eta is None:
                centres[index] = phi.mean()
                filled[X_PHI], filled[X_THETA] = phi - centres[index], pairs.x.theta
            else:
                filled[X_THETA] = pairs.x.theta - eta * phi
            filled[Y], filled[SHARE] = pairs.y, 1 / len(pairs)
        np.cos(columns[Y][1], out=columns[COS_THETA])
        np.sin(columns[Y][1], out=columns[SIN_THETA])
        return cls(columns, centres)

    @property
    def rows(self) -> int:
        return int(self.columns.shape[-1])

    def rough(self, rows: int) -> Reals:
        """The columns of the first rows, in single precision."""
        columns = self.columns[..., :rows].astype(np.float32)
        columns[SHARE] /= columns[SHARE].sum(axis=-1, keepdims=True)
        return columns


def _placement() -> Floats:
    """The matrix that adds each angle's sums into the gradient and curvature of all 7 columns."""
    columns = np.eye(7)[[[0, 2, 4, ETA], [1, 3, 5, ETA]]]
    placement = np.zeros((2, 5, 4, 8, 7))
    placement[:, 0, :, 0] = columns
    placement[:, 1:, :, 1:] = np.einsum("aip,ajq->aijpq", columns, columns)
    return placement.reshape(40, 56)


_PLACEMENT = _placement()


def evaluate(
    loss: Loss, columns: Reals, guesses: Guesses, heartbeat: Callable[[], None]
) -> Quadratic:
    """Work through blocks of guesses and rows, so that memory is bounded however many there are."""
    count, rows = len(guesses.points), columns.shape[-1]
    points, pivots = (part.T.astype(columns.dtype, order="C")[..., None] for part in guesses[:2])
    value, sums = np.zeros(count), np.zeros((count, 2, 5, 4))
    height = max(1, _BLOCK // rows)
    for first in range(0, count, height):
        some = slice(first, first + height)
        for row in range(0, rows, _BLOCK):
            heartbeat()
            block = columns[:, guesses.sample[some], row : row + _BLOCK]
            block_value, block_sums = _block(loss, block, points[:, some], pivots[:, some])
            value[some] += block_value
            sums[some] += block_sums
    placed = sums.reshape(count, 40) @ _PLACEMENT
    return Quadratic(value, placed[:, :7], placed[:, 7:].reshape(count, 7, 7))


def _block(loss: Loss, columns: Reals, points: Reals, pivots: Reals) -> tuple[Reals, Reals]:
    """The loss, and for each angle its gradient stacked on its curvature."""
    half = (points[ETA] * columns[X_PHI] - columns[X_THETA] - pivots) * 0.5
    # NumPy vectorises sine and cosine in single precision, but not the tangent.
    tangent = np.sin(half) / np.cos(half) if half.dtype == np.float32 else np.tan(half)
    w = tangent + (points[SHIFT] + 1j * points[WIDTH])
    residual = turn(w) + (points[OFFSET] - columns[Y])
    residual -= TURN * np.rint(residual * (1 / TURN))
    value, slope, weight = loss.both_angles(residual, columns[COS_THETA], columns[SIN_THETA])

    by_b = sensitivity(w)
    jacobian = np.empty((4, *residual.shape), columns.dtype)
    jacobian[0], jacobian[1], jacobian[2] = 1, by_b.real, by_b.imag
    np.multiply(jacobian[1] * (tangent * tangent + 1), columns[X_PHI] * 0.5, out=jacobian[3])
    weighted = np.empty((5, *residual.shape), columns.dtype)
    np.multiply(slope, columns[SHARE], out=weighted[0])
    np.multiply(jacobian, weight * columns[SHARE], out=weighted[1:])
    sums = weighted.transpose(2, 1, 0, 3) @ jacobian.transpose(2, 1, 3, 0)
    return np.vecdot(value, columns[SHARE]), sums
