"""The three losses, with the derivatives that the optimiser needs.

A residual is predicted minus observed, wrapped to [-π, π]. Arrays keep their precision.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import Angles, difference
from toruscast.circular.link import Reals
from toruscast.models.options import LossName

SMOOTHING = math.radians(3)
"""Below about this residual the `absolute` loss is quadratic."""

_TORUS_AREA = 4 * math.pi**2
_SPHERE_AREA = 4 * math.pi


class LossTerms(NamedTuple):
    """A loss row by row."""

    value: Reals
    slope: Reals
    """The derivative by the predicted angle."""
    weight: Reals
    """A positive stand-in for the second derivative: the weight of a Gauss-Newton step."""


def torus_square(angle: Reals, radius_ratio: float) -> Reals:
    """The square of an angle on the torus (the paper's Definition 1): d·(d + ρ·sin d) / 4π²."""
    return Loss("torus", radius_ratio).per_angle(difference(angle, 0)).value


def sphere_square(angle: Reals) -> Reals:
    """The square of an angle on the sphere: d·(1 − |cos d|) / 4π."""
    square: Reals = np.abs(difference(angle, 0)) * (1 - np.abs(np.cos(angle))) / _SPHERE_AREA
    return square


@dataclass(frozen=True)
class Loss:
    """`torus` sums the two angles' squares on the torus. `geometric` (the paper's equation 5.6)
    adds the square of the angle between the normals. `absolute` sums √(d² + s²) − s.
    """

    name: LossName
    radius_ratio: float = 0.5

    @property
    def separable(self) -> bool:
        """Whether the loss is just the sum of `per_angle` over the two angles."""
        return self.name != "geometric"

    def mean(self, predicted: Angles, observed: Angles) -> float:
        """The loss of these predictions."""
        return float(self.by_row(predicted, observed).mean())

    def by_row(self, predicted: Angles, observed: Angles) -> Reals:
        """The loss of each prediction. Both are in radians, and of one length."""
        residual = difference(predicted, observed)
        terms = self.both_angles(residual, np.cos(observed.theta), np.sin(observed.theta))
        return terms.value

    def per_angle(self, residual: Reals) -> LossTerms:
        """The part of the loss that each angle has to itself, for residuals of any shape."""
        if self.name == "absolute":
            return _absolute(residual)
        return _torus(residual, np.cos(residual), np.sin(residual), self.radius_ratio)

    def both_angles(self, residual: Reals, cos_theta: Reals, sin_theta: Reals) -> LossTerms:
        """The whole loss, given the cosine and sine of the observed theta.

        `residual`, `slope` and `weight` have shape (2, ...), phi first; `value` has shape (...).
        """
        if self.separable:
            value, slope, weight = self.per_angle(residual)
            return LossTerms(value[0] + value[1], slope, weight)
        cos, sin = np.cos(residual), np.sin(residual)
        value, slope, weight = _torus(residual, cos, sin, self.radius_ratio)
        sphere = _sphere(cos, sin, cos_theta, sin_theta)
        slope += sphere.slope
        weight += sphere.weight
        return LossTerms(value[0] + value[1] + sphere.value, slope, weight)


def _absolute(residual: Reals) -> LossTerms:
    size = np.sqrt(residual * residual + SMOOTHING**2)
    weight = 1 / size
    return LossTerms(size - SMOOTHING, residual * weight, weight)


def _torus(residual: Reals, cos: Reals, sin: Reals, radius_ratio: float) -> LossTerms:
    stretch = cos * (radius_ratio / _TORUS_AREA) + 1 / _TORUS_AREA
    side = residual * (1 / _TORUS_AREA) + sin * (radius_ratio / _TORUS_AREA)
    return LossTerms(residual * side, side + residual * stretch, 2 * stretch)


def _sphere(cos: Reals, sin: Reals, cos_theta: Reals, sin_theta: Reals) -> LossTerms:
    """The square of the angle between the observed and predicted normals (equation 5.4)."""
    cos_predicted = cos_theta * cos[1] - sin_theta * sin[1]
    sin_predicted = sin_theta * cos[1] + cos_theta * sin[1]
    swing = cos_theta * (1 - cos[0])
    cosine = np.minimum(np.maximum(cos[1] - swing * cos_predicted, -1), 1)
    angle, gap = np.arccos(cosine), 1 - np.abs(cosine)
    pull = (np.sqrt(gap / (2 - gap)) + angle * np.sign(cosine)) * (1 / _SPHERE_AREA)
    slope = np.empty_like(sin)
    np.multiply(cos_theta * cos_predicted, sin[0], out=slope[0])
    np.subtract(sin[1], swing * sin_predicted, out=slope[1])
    weight = np.empty_like(sin)
    np.maximum(pull, 0, out=weight[1])
    np.multiply(weight[1], cos_theta * cos_theta, out=weight[0])
    slope *= pull
    return LossTerms(angle * gap * (1 / _SPHERE_AREA), slope, weight)
