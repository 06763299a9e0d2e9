"""Arithmetic on the circle. Angles are radians unless a name says otherwise."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Size = TypeVar("Size", float, Floats)
Units = Literal["degrees", "radians"]
AngleName = Literal["phi", "theta"]

ANGLE_NAMES: tuple[AngleName, AngleName] = ("phi", "theta")
TURN = 2 * np.pi
FULL_TURN: dict[Units, float] = {"degrees": 360.0, "radians": TURN}

# A mean resultant length below this is rounding noise, and has no direction.
NO_RESULTANT = 1e-9
_SECTORS = 72
_CENTRES = np.arange(_SECTORS) * (TURN / _SECTORS)
_DISTANCES = np.pi - np.abs(np.abs(_CENTRES - _CENTRES[:, None]) - np.pi)


def wrap(angle: ArrayLike, turn: float = TURN) -> Floats:
    """Bring angles into one turn. `np.mod` alone rounds -1e-15 up to a whole turn.

    Args:
        angle: Of any shape, in the unit of `turn`.
        turn: The size of a full turn: 2π for radians, or 360 for degrees.

    Returns:
        The same directions in [0, turn), of the same shape.
    """
    wrapped: Floats = np.fmod(np.mod(angle, turn), turn)
    return wrapped


def difference(angle: ArrayLike, reference: ArrayLike) -> Floats:
    """The signed shortest rotation from one angle to another.

    Args:
        angle: Where the rotation ends, in radians.
        reference: Where it starts, in radians. The two broadcast.

    Returns:
        Radians in [-π, π].

    Examples:
        >>> round(float(np.degrees(toruscast.difference(np.radians(5), np.radians(355)))))
        10
    """
    rotation: Floats = np.subtract(angle, reference)
    return rotation - TURN * np.rint(rotation / TURN)


def mean_direction(angles: ArrayLike, axis: int | None = None) -> Floats:
    """The direction of the summed unit vectors, in [-π, π]. Arbitrary where they cancel out."""
    direction: Floats = np.angle(_resultant(angles, axis))
    return direction


def circular_mean(angle: ArrayLike) -> float | None:
    """The mean direction of some angles.

    Args:
        angle: Radians, of any shape.

    Returns:
        Radians in [0, 2π), or None where the angles cancel out.
    """
    resultant = _resultant(angle, None)
    return float(wrap(np.angle(resultant))) if abs(resultant) > NO_RESULTANT else None


def _resultant(angles: ArrayLike, axis: int | None) -> Any:
    return np.cos(angles).mean(axis) + 1j * np.sin(angles).mean(axis)


def circular_median(angles: Floats) -> float:
    """The direction with the least mean distance to these angles, in [0, 2π)."""
    counts = np.bincount(np.rint(angles * (_SECTORS / TURN)).astype(np.intp) % _SECTORS)
    roughly = _CENTRES[(_DISTANCES[:, : len(counts)] @ counts).argmin()]
    return float(wrap(roughly + np.median(difference(angles, roughly))))


def to_radians(angle: ArrayLike, units: Units) -> Floats:
    """Convert directions to the library's own unit. -10° and 350° give the same number.

    Args:
        angle: Of any shape. NaN stays NaN.
        units: "degrees" or "radians": the unit of `angle`.

    Returns:
        Radians in [0, 2π), of the same shape.
    """
    turn = FULL_TURN[units]
    return wrap(wrap(np.asarray(angle, dtype=np.float64), turn) * (TURN / turn))


def from_radians(angle: ArrayLike, units: Units, *, decimals: int = 12) -> Floats:
    """Convert directions from the library's own unit.

    Args:
        angle: Radians, of any shape. NaN stays NaN.
        units: "degrees" or "radians": the unit of the result.
        decimals: What to round to, so that 88° comes back as 88, and 359.99…° as 0.

    Returns:
        From 0 up to, but not including, a full turn, of the same shape.

    Examples:
        >>> toruscast.from_radians([-np.pi / 2, -1e-15], "degrees").tolist()
        [270.0, 0.0]
    """
    turn = FULL_TURN[units]
    steps = 10.0**decimals
    counted: Floats = np.rint(np.multiply(angle, steps * turn / TURN))
    return counted % round(steps * turn) / steps


def to_degrees(size: Size) -> Size:
    """An error, a width or a turn in degrees. Unlike a direction, it is not wrapped."""
    return size * (180 / np.pi)


class Angles(NamedTuple):
    """Points on the torus: two arrays of one shape, in radians. NaN marks a missing value."""

    phi: Floats
    """The first angle: for a station, the waves' direction."""
    theta: Floats
    """The second angle: for a station, the wind's direction."""

    @classmethod
    def from_degrees(cls, phi: ArrayLike, theta: ArrayLike) -> Self:
        """From two arrays of one shape, in degrees."""
        return cls(to_radians(phi, "degrees"), to_radians(theta, "degrees"))

    @property
    def complete(self) -> Mask:
        """Which rows have both angles."""
        return ~(np.isnan(self.phi) | np.isnan(self.theta))

    def having(self, names: Sequence[AngleName]) -> Mask:
        """Which rows have this angle, or these two."""
        return self.complete if len(names) == 2 else ~np.isnan(getattr(self, names[0]))

    def take(self, rows: "Rows") -> "Angles":
        """These rows, given as a slice, a mask or positions."""
        return Angles(self.phi[rows], self.theta[rows])


Rows = slice | Mask | Indices
