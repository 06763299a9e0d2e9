"""The Möbius link that both models share: `base + offset + 2·arg(w)`, with w = 1 + Σ β·h.

Every function keeps the precision it is given. Searches pass single precision, in which NumPy's
sine and cosine are five times faster.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]
Phasors = NDArray[np.complexfloating[Any, Any]]

# Keeps w = 0, where the link has no direction, finite in single precision too.
_TINY = 1e-12


def phasor(angle: Reals) -> Phasors:
    """e^(i·angle), several times faster than `np.exp`."""
    result = np.empty(angle.shape, np.promote_types(angle.dtype, np.complex64))
    np.cos(angle, out=result.real)
    np.sin(angle, out=result.imag)
    return result


def turn(w: Phasors) -> Reals:
    """2·arg(w), in [-π, π]. Doubling makes the quadrant irrelevant, which spares `arctan2`."""
    angle: Reals = 2 * np.arctan(w.imag / (w.real + _TINY**2))
    return angle


def swing(offset: Reals, pull: Phasors) -> Reals:
    """How far a forecast turns from its anchor: offset + 2·arg(1 + pull), where pull = Σ β·h."""
    return offset + turn(pull + 1)


def sensitivity(w: Phasors) -> Phasors:
    """The derivative of `turn` by w, as ∂/∂Re w + i·∂/∂Im w.

    The Jacobian by a coefficient is `conj(h) * sensitivity(w)`: its real part belongs to Re β and
    its imaginary part to Im β.
    """
    slope: Phasors = w * (2 / (np.square(np.abs(w)) + _TINY))
    slope *= 1j
    return slope
