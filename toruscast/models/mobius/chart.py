"""The coordinates in which the search moves.

The paper's suit it badly: the pure mirror image lies at β₁ = ∞, and near |β₁| = 1 the loss has
narrow valleys that bend round the unit circle. So each response is written as

    offset + 2·arg(tan((τ − pivot) / 2) + b)

with a complex b and a pivot that stays fixed during a descent. The unit circle becomes the straight
line Im b = 0, and b = ∓i gives ±τ. With b = i·width, a small width is a constant prediction that
swings through a whole turn as τ passes the pivot.
"""

from typing import NamedTuple, Self

import numpy as np

from toruscast.circular.angles import Floats, wrap
from toruscast.models.mobius.parameters import MAX_PARAMETER
from toruscast.models.optimiser import Mask, Members

OFFSET, SHIFT, WIDTH, ETA = slice(0, 2), slice(2, 4), slice(4, 6), 6
"""The columns of a point: offset, Re b and Im b, each for phi and theta, then η."""

# The paper maps τ to phi, and −τ to theta.
_SIGNS = np.array([1.0, -1.0])


class Guesses(NamedTuple):
    """A batch of candidate curves."""

    points: Floats
    """Shape (batch, 7)."""
    pivots: Floats
    """Shape (batch, 2)."""
    sample: Members
    """Which sample each one is to fit."""

    @classmethod
    def from_shapes(cls, shapes: Floats, eta: Floats, sample: int) -> Self:
        """From an (offset, pivot, width) for each angle, of shape (3, batch, 2)."""
        points = np.zeros((len(eta), 7))
        points[:, OFFSET], points[:, WIDTH], points[:, ETA] = shapes[0], shapes[2], eta
        return cls(points, shapes[1], np.full(len(eta), sample))

    @classmethod
    def from_paper(
        cls, parameters: Floats, centres: Floats, sample: Members, pivots: Floats | None = None
    ) -> Self:
        """The inverse of `to_paper`. By default each pivot lies where its curve swings fastest."""
        coefficient = parameters[:, [1, 3]] + 1j * parameters[:, [2, 4]]
        shift = (parameters[:, ETA] * centres[sample])[:, None]
        if pivots is None:
            pivots = np.angle(-coefficient) * _SIGNS - shift
        pole = (pivots + shift) * _SIGNS
        turned = coefficient * np.exp(-1j * pole)
        b = 1j * (turned + 1) / (turned - 1) * _SIGNS
        offset = parameters[:, [0, 5]] + pole + np.pi + 2 * np.angle(1 - turned)
        return cls(np.column_stack([offset, b.real, b.imag, parameters[:, ETA]]), pivots, sample)

    @classmethod
    def join(cls, batches: "list[Guesses]") -> Self:
        return cls(*map(np.concatenate, zip(*batches, strict=True)))

    def take(self, rows: Members | Mask) -> "Guesses":
        return Guesses(self.points[rows], self.pivots[rows], self.sample[rows])

    def to_paper(self, centres: Floats) -> Floats:
        """Rows of the paper's parameters, given what was taken off each sample's x.phi."""
        eta = self.points[:, ETA]
        pole = (self.pivots + (eta * centres[self.sample])[:, None]) * _SIGNS
        b = (self.points[:, SHIFT] + 1j * self.points[:, WIDTH]) * _SIGNS
        below = np.where(np.abs(b - 1j) < 4 / MAX_PARAMETER, 4 / MAX_PARAMETER, b - 1j)
        beta, gamma = (np.exp(1j * pole) * (b + 1j) / below).T
        phi0, theta0 = wrap(self.points[:, OFFSET] - pole + 2 * np.angle(below)).T
        return np.array([phi0, beta.real, beta.imag, gamma.real, gamma.imag, theta0, eta]).T
