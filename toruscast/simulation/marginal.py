"""Integrate, and draw exactly from, a smooth density on the circle that is known up to a factor."""

from collections.abc import Callable

import numpy as np

from toruscast.circular.angles import TURN, Floats

# Cells per standard deviation of the sharpest peak. The trapezoid rule is exact to rounding from
# about 2 on; the rest brings the envelope so close that over 90% of proposals are accepted.
_CELLS_PER_DEVIATION = 8


class Marginal:
    """The density proportional to exp(log_shape), whose second derivative is ≥ −sharpness."""

    def __init__(self, log_shape: Callable[[Floats], Floats], sharpness: float) -> None:
        cells = int(TURN * _CELLS_PER_DEVIATION * np.sqrt(1 + sharpness))
        self._log_shape = log_shape
        self._width = TURN / cells
        heights = log_shape(np.linspace(0, TURN, cells, endpoint=False))
        self.log_integral = float(np.logaddexp.reduce(heights) + np.log(self._width))
        # The curvature limits how far the function can rise above the chord of a cell.
        bulge = sharpness * self._width**2 / 8
        self._ceilings = np.maximum(heights, np.roll(heights, -1)) + bulge
        mass = np.cumsum(np.exp(self._ceilings - self._ceilings.max()))
        self._cumulative = mass / mass[-1]

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """Draw by rejection under a staircase, which suits one peak and two alike."""
        angles = np.empty(n)
        wanted = np.arange(n)
        while len(wanted):
            pick, place = rng.random((2, len(wanted)))
            cell = np.searchsorted(self._cumulative, pick, side="right")
            angles[wanted] = proposed = (cell + place) * self._width
            gap = self._ceilings[cell] - self._log_shape(proposed)
            wanted = wanted[rng.standard_exponential(len(wanted)) < gap]
        return angles
