"""β₁ and γ₁ in polar form, as in section 7.1 of the paper."""

import cmath

from toruscast.circular.angles import difference, from_radians, to_degrees
from toruscast.models.mobius import MobiusParameters
from toruscast.records import Record


class Polar(Record):
    """A complex coefficient."""

    modulus: float
    """Near 1, the prediction is nearly constant; far from 1, it follows τ evenly."""
    argument: float | None
    """In degrees, in [0, 360). None at modulus 0."""


class MobiusCoefficients(Record):
    """The two complex coefficients of the paper's model."""

    beta: Polar
    """β₁ = b1 + i·b2, which shapes the predicted phi."""
    gamma: Polar
    """γ₁ = b3 + i·b4, which shapes the predicted theta."""
    separation: float | None
    """arg β₁ − arg γ₁, in degrees from −180 to 180. None where either is 0."""


def polar_coefficients(parameters: MobiusParameters) -> MobiusCoefficients:
    beta, gamma = parameters.beta, parameters.gamma
    separation = to_degrees(float(difference(cmath.phase(beta), cmath.phase(gamma))))
    return MobiusCoefficients(
        beta=_polar(beta), gamma=_polar(gamma), separation=separation if beta and gamma else None
    )


def _polar(coefficient: complex) -> Polar:
    argument = float(from_radians(cmath.phase(coefficient), "degrees"))
    return Polar(modulus=abs(coefficient), argument=argument if coefficient else None)
