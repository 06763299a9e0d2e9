"""Places on the Earth."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_EARTH_RADIUS_KM = 6371


class Position(NamedTuple):
    """A place on the Earth."""

    latitude: float
    """In degrees north."""
    longitude: float
    """In degrees east, from −180 to 180."""

    def kilometres_to(self, latitude: Any, longitude: Any) -> Any:
        """The great-circle distance in km to a place, or to arrays of places, in degrees."""
        here, there = np.radians(self.latitude), np.radians(latitude)
        apart = np.radians(longitude - self.longitude)
        half_chord = (
            np.sin((here - there) / 2) ** 2 + np.cos(here) * np.cos(there) * np.sin(apart / 2) ** 2
        )
        return 2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.clip(half_chord, 0, 1)))


def position_at(latitude: float, longitude: float) -> Position | None:
    """With a longitude from −180 to 180, or None where these are fillers."""
    if not (abs(latitude) <= 90 and abs(longitude) <= 360):
        return None
    return Position(round(float(latitude), 5), round((float(longitude) + 180) % 360 - 180, 5))


def typical_position(latitude: NDArray[Any], longitude: NDArray[Any]) -> Position | None:
    """The median of a column of each, without their fillers."""
    north, east = latitude[np.abs(latitude) <= 90], longitude[np.abs(longitude) <= 360]
    if not (len(north) and len(east)):
        return None
    # A value that is there, since the mean of 179.9 and −179.9 is on the far side of the Earth.
    return position_at(*(np.sort(axis)[len(axis) // 2] for axis in (north, east)))
