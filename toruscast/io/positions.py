"""Places on the Earth."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_EARTH_RADIUS_KM = 6371
_GRID_NOTE = re.compile(r"grid point, latitude ([-\d.]+), longitude ([-\d.]+)")
# Further than this to either side of the equator, the weather turns both ways.
_VOYAGE_KM = 100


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
    return Position(round(float(latitude), 5), degrees_east(longitude))


def degrees_east(longitude: float) -> float:
    """From −180 to 180, to about a metre."""
    return round((float(longitude) + 180) % 360 - 180, 5)


def grid_point(notes: Sequence[str]) -> Position | None:
    """The point of a grid that was read. Storage format 1 has it only in a quality's notes."""
    noted = next(filter(None, map(_GRID_NOTE.search, notes)), None)
    return position_at(*map(float, noted.groups())) if noted else None


def place_of(
    stated: Position | None, options: Mapping[str, str | float], notes: Sequence[str]
) -> tuple[float | None, float | None]:
    """The latitude and longitude of data: its grid point, or as the user says, or else the file."""
    if "latitude" not in options or (stated and grid_point(notes)):
        return stated or (None, None)
    latitude, longitude = float(options["latitude"]), options.get("longitude")
    if longitude is None:
        return latitude, stated.longitude if stated else None
    return position_at(latitude, float(longitude)) or (None, None)


def typical_position(latitude: NDArray[Any], longitude: NDArray[Any]) -> Position | None:
    """The median of a column of each, without their fillers. None for a voyage over the equator."""
    north, east = latitude[np.abs(latitude) <= 90], longitude[np.abs(longitude) <= 360]
    if not (len(north) and len(east)):
        return None
    if np.radians(min(np.quantile(north, [0.05, 0.95]) * [-1, 1])) * _EARTH_RADIUS_KM > _VOYAGE_KM:
        return None
    # A value that is there, since the mean of 179.9 and −179.9 is on the far side of the Earth.
    return position_at(*(np.sort(axis)[len(axis) // 2] for axis in (north, east)))
