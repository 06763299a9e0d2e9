"""The seven parameters of the paper's model, and its curve (equation 4.1)."""

import cmath
from collections.abc import Iterable
from typing import Annotated, Generic, Self, TypeVar

import numpy as np
from pydantic import Field

from toruscast.circular.angles import TURN, Angles, Floats, wrap
from toruscast.circular.link import phasor, turn
from toruscast.records import Number, Record

T = TypeVar("T")

MAX_PARAMETER = 1e12
"""A fit whose β₁ is infinite (the pure mirror image) stops short of this."""

Parameter = Annotated[Number, Field(ge=-MAX_PARAMETER, le=MAX_PARAMETER)]


class PerParameter(Record, Generic[T]):
    """One value for each parameter, in the paper's order."""

    phi0: T
    """The rotation of the predicted phi, in radians."""
    b1: T
    """The real part of β₁, which shapes the predicted phi."""
    b2: T
    """The imaginary part of β₁."""
    b3: T
    """The real part of γ₁, which shapes the predicted theta."""
    b4: T
    """The imaginary part of γ₁."""
    theta0: T
    """The rotation of the predicted theta, in radians."""
    eta: T
    """The weight of x.phi in τ = η·x.phi − x.theta."""

    @classmethod
    def of(cls, values: Iterable[T]) -> Self:
        """Name seven values.

        Args:
            values: In the order of `PARAMETER_NAMES`.

        Returns:
            The record.
        """
        return cls(**dict(zip(PARAMETER_NAMES, values, strict=True)))


PARAMETER_NAMES = tuple(PerParameter.model_fields)
"""The seven parameters, in the paper's order."""
CIRCULAR = np.isin(PARAMETER_NAMES, ["phi0", "theta0"])
"""Which parameters are angles."""


class MobiusParameters(PerParameter[Parameter]):
    """The parameters of the paper's model. `phi0` and `theta0` are radians."""

    @classmethod
    def from_array(cls, values: Floats) -> Self:
        """Name the values of an array.

        Args:
            values: Shape (7,), in the order of `PARAMETER_NAMES`.

        Returns:
            The parameters.
        """
        return cls.of(np.asarray(values, dtype=np.float64).tolist())

    def to_array(self) -> Floats:
        """The values without their names.

        Returns:
            Shape (7,), in the order of `PARAMETER_NAMES`.
        """
        return np.array([getattr(self, name) for name in PARAMETER_NAMES])

    @property
    def beta(self) -> complex:
        """β₁ = b1 + i·b2."""
        return complex(self.b1, self.b2)

    @property
    def gamma(self) -> complex:
        """γ₁ = b3 + i·b4."""
        return complex(self.b3, self.b4)

    def rotated(self, phi: float, theta: float) -> Self:
        """Follow a rotation of the predictors.

        Args:
            phi: What is added to x.phi, in radians. The branch cut must be rotated by it too.
            theta: What is added to x.theta, in radians.

        Returns:
            The parameters that predict the same from the rotated predictors.
        """
        shift = self.eta * phi - theta
        beta, gamma = self.beta * cmath.rect(1, shift), self.gamma * cmath.rect(1, -shift)
        phi0, theta0 = wrap([self.phi0 - shift, self.theta0 + shift])
        return self.from_array(
            np.array([phi0, beta.real, beta.imag, gamma.real, gamma.imag, theta0, self.eta])
        )


def unwrap(phi: Floats, branch_cut: float) -> Floats:
    """The same directions in [branch_cut, branch_cut + 2π)."""
    return phi - TURN * np.floor((phi - branch_cut) / TURN)


def curve(parameters: MobiusParameters, x: Angles, branch_cut: float = 0.0) -> Angles:
    """The paper's curve.

    Args:
        parameters: The seven parameters.
        x: The predictors in radians, each of shape (rows,).
        branch_cut: Where x.phi wraps, in radians.

    Returns:
        The predicted angles in [0, 2π), of the same shape. NaN where a predictor is.
    """
    tau = parameters.eta * unwrap(x.phi, branch_cut) - x.theta
    # τ + 2·arg(1 + β·e^(−iτ)) is 2·arg(β + e^(iτ)) − τ, in which form both angles share one pass.
    poles = np.array([parameters.beta, parameters.gamma.conjugate()])
    bent = turn(np.add.outer(poles, np.exp(1j * tau))) - tau
    both = wrap((parameters.phi0 + bent[0], parameters.theta0 - bent[1]))
    return Angles(both[0], both[1])


def curves(parameters: Floats, x: Angles, branch_cut: float) -> Angles:
    """`curve` for each row of `parameters`, of shape (curves, rows). Not wrapped into [0, 2π)."""
    phi0, b1, b2, b3, b4, theta0, eta = parameters.T[..., None]
    tau = eta * unwrap(x.phi, branch_cut) - x.theta
    bent = turn(np.array([b1 + 1j * b2, b3 - 1j * b4]) + phasor(tau)) - tau
    return Angles(phi0 + bent[0], theta0 - bent[1])
