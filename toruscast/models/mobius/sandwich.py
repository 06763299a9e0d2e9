"""How much each row moves the fitted parameters: the two halves of the sandwich estimate."""

from typing import Any, NamedTuple, Self

import numpy as np

from toruscast.circular.angles import Floats, Mask, difference
from toruscast.circular.link import Phasors, Reals, phasor, sensitivity, turn
from toruscast.data.observations import Pairs
from toruscast.models.losses import Loss
from toruscast.models.mobius.parameters import MobiusParameters, unwrap
from toruscast.progress import Progress

# For each angle, where its offset, its coefficient's two parts and η stand among the parameters.
_PLACES = np.eye(7)[[[0, 1, 2, 6], [5, 3, 4, 6]]]
_SIGNS = np.array([[1.0], [-1.0]])
_WINDOW, _WIDE_WINDOW = 0.15, 0.01
_SINGULAR = 1e-12
_PIECE = 8192


class Linearised(NamedTuple):
    """The curve and the loss round given parameters. Arrays are (angle, ..., rows)."""

    loss: Loss
    normal: Phasors
    """e^(i·observed theta)."""
    residual: Floats
    slope: Reals
    jacobian: Floats
    shape: tuple[Phasors, Phasors, Floats]
    """The coefficients, the curve's derivatives by them, and the signed x.phi."""

    @classmethod
    def at(cls, parameters: MobiusParameters, branch_cut: float, pairs: Pairs, loss: Loss) -> Self:
        phi = _SIGNS * unwrap(pairs.x.phi, branch_cut)
        sigma = parameters.eta * phi - _SIGNS * pairs.x.theta
        a, spin = np.array([[parameters.beta], [parameters.gamma]]), phasor(sigma)
        w = 1 + a * spin.conj()
        offset = np.array([[parameters.phi0], [parameters.theta0]])
        residual, normal = difference(offset + sigma + turn(w), pairs.y), phasor(pairs.y.theta)
        slope = loss.both_angles(residual, normal.real, normal.imag).slope
        by_a = spin * sensitivity(w)
        by_eta = (1 - (a.conj() * by_a).imag) * phi
        jacobian = np.stack([np.ones_like(phi), by_a.real, by_a.imag, by_eta], axis=1)
        return cls(loss, normal, residual, slope, jacobian, (a, by_a, phi))

    def under(self, loss: Loss) -> "Linearised":
        """The same curve, judged by another loss."""
        slope = loss.both_angles(self.residual, self.normal.real, self.normal.imag).slope
        return self._replace(loss=loss, slope=slope)

    def scores(self) -> Floats:
        """Each row's gradient, of shape (rows, 7)."""
        scores: Floats = np.tensordot(
            self.jacobian * self.slope[:, None], _PLACES, ((0, 1), (0, 1))
        )
        return scores

    def hessian(self, window: Floats) -> Floats:
        """The Hessian of the summed loss, with its slope differenced over ±`window` of each angle.

        The loss has ridges. They lower the curvature that the estimate meets from one sample to
        the next, yet a second derivative at a point never sees them.
        """
        total = (_PLACES.mT @ _bending(*self.shape, self.slope) @ _PLACES).sum(axis=0)
        # Single precision is several times faster, and fine enough for a wide window.
        kind: type[np.floating[Any]] = np.float32 if window.min() > _WIDE_WINDOW else np.float64
        residual, cos, sin = (
            a.astype(kind) for a in (self.residual, self.normal.real, self.normal.imag)
        )
        for moved, step in enumerate(np.diag(window)[..., None].astype(kind)):
            above, below = (
                self.loss.both_angles(difference(residual + shift, 0), cos, sin).slope
                for shift in (step, -step)
            )
            change = (above - below) / (2 * window[moved])
            products = (self.jacobian * change[:, None]) @ self.jacobian[moved].T
            total += (_PLACES.mT @ products @ _PLACES[moved]).sum(axis=0)
        hessian: Floats = (total + total.T) / 2
        return hessian


def linearise(
    parameters: MobiusParameters, branch_cut: float, pairs: Pairs, loss: Loss, progress: Progress
) -> list[Linearised]:
    """In pieces of consecutive rows, which keeps the temporary arrays small."""
    pieces = []
    for row in range(0, len(pairs), _PIECE):
        progress(row / len(pairs))
        piece = pairs.take(slice(row, row + _PIECE))
        pieces.append(Linearised.at(parameters, branch_cut, piece, loss))
    return pieces


def scores_of(pieces: list[Linearised]) -> Floats:
    return np.vstack([piece.scores() for piece in pieces])


def inverse_hessian(pieces: list[Linearised], free: Mask, progress: Progress) -> Floats | None:
    """Zero for parameters that are not `free`. None where the loss is flat in some direction."""
    varied = np.outer(free, free)
    typical = np.median(np.abs(np.hstack([piece.residual for piece in pieces])), axis=1)
    window = np.clip(typical / 2, 1e-6, _WINDOW)
    # In a small sample the ridges can outweigh the rest. A narrower window sees fewer of them.
    for narrowing in (1, 4, 1000):
        hessian = np.zeros((7, 7))
        for piece in pieces:
            progress(0)
            hessian += piece.hessian(window / narrowing)
        hessian = np.where(varied, hessian, np.eye(7))
        scale = np.sqrt(np.abs(np.outer(hessian.diagonal(), hessian.diagonal())))
        if scale.all() and np.linalg.eigvalsh(hessian / scale)[0] > _SINGULAR:
            inverse: Floats = np.linalg.inv(hessian / scale) / scale * varied
            return inverse
    return None


def _bending(a: Phasors, by_a: Phasors, phi: Floats, slope: Reals) -> Floats:
    """The slopes times the curve's second derivatives: the term that Gauss-Newton leaves out."""
    square = by_a * by_a / 2
    by_a_eta = (1j * by_a - a.conj() * square) * phi
    twice_a, mixed = (slope * square).sum(axis=1), (slope * by_a_eta).sum(axis=1)
    twice_eta = -(slope * phi * (a.conj() * by_a_eta).imag).sum(axis=1)
    bending = np.zeros((4, 4, 2))
    bending[1:, 1:] = [
        [-twice_a.imag, twice_a.real, mixed.real],
        [twice_a.real, twice_a.imag, mixed.imag],
        [mixed.real, mixed.imag, twice_eta],
    ]
    return bending.T
