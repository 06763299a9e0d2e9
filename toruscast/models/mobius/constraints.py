"""Descend with some of the paper's parameters held at given values."""

from dataclasses import dataclass

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.models.mobius.chart import Guesses
from toruscast.models.optimiser import Members, Quadratic

_STEP = 1e-7


@dataclass(frozen=True)
class Constraints:
    """These are no coordinates of the chart, so such a descent moves in the paper's own."""

    values: Floats
    """The seven parameters, with NaN for those that are free."""
    centres: Floats
    """What was taken off each sample's x.phi."""

    def parameters(self, guesses: Guesses) -> Floats:
        """The paper's parameters of these curves, with the fixed ones put in."""
        return np.where(np.isnan(self.values), guesses.to_paper(self.centres), self.values)

    def guesses(self, parameters: Floats, sample: Members) -> Guesses:
        return Guesses.from_paper(parameters, self.centres, sample)

    def restrict(self, there: Quadratic, parameters: Floats, guesses: Guesses) -> Quadratic:
        """From the chart to the paper's parameters, with no slope along the fixed ones."""
        steps = _STEP * np.maximum(1, np.abs(parameters))
        jacobian = np.zeros((len(parameters), 7, 7))
        for free in np.flatnonzero(np.isnan(self.values)):
            moved = parameters + steps * (np.arange(7) == free)
            points = Guesses.from_paper(moved, self.centres, guesses.sample, guesses.pivots).points
            jacobian[:, free] = (points - guesses.points) / steps[:, free, None]
        return Quadratic(
            there.value,
            np.matvec(jacobian, there.gradient),
            jacobian @ there.curvature @ jacobian.mT,
        )
