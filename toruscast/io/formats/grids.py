"""Choose one place from a NetCDF grid, or from a list of stations."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from toruscast.data.limits import limit_unpacked
from toruscast.errors import InputError
from toruscast.io.options import ReadOptions
from toruscast.io.positions import Position, position_at, typical_position

_WORKING_BYTES_PER_POINT = 64


class Point(NamedTuple):
    indices: dict[Hashable, int]
    place: str
    position: Position | None


def nearest_point(
    dataset: xr.Dataset, variable: xr.DataArray, along: Sequence[Hashable], options: ReadOptions
) -> Point | None:
    """Where to read this variable, or None if it is given at one place only."""
    north, east = (_coordinate(dataset, name) for name in ("latitude", "longitude"))
    if north is None or east is None:
        return None
    sizes = {dim: n for dim, n in {**north.sizes, **east.sizes}.items() if dim not in along}
    if not any(sizes.get(dim, 1) > 1 for dim in variable.dims):
        return None
    limit_unpacked(math.prod(sizes.values()) * _WORKING_BYTES_PER_POINT)
    start = dict.fromkeys(along, 0)
    axes = xr.broadcast(
        *(xr.DataArray(a.isel(start, missing_dims="ignore")) for a in (north, east))
    )
    latitude, longitude = (axis.transpose(*sizes).values.astype(float).ravel() for axis in axes)
    span = (
        f"latitude {np.nanmin(latitude):g} to {np.nanmax(latitude):g} and "
        f"longitude {np.nanmin(longitude):g} to {np.nanmax(longitude):g}"
    )
    if options.latitude is None or options.longitude is None:
        raise InputError(f"The file is a grid over {span}; set latitude and longitude.")

    distance = Position(options.latitude, options.longitude).kilometres_to(latitude, longitude)
    best = int(np.nanargmin(distance))
    around = Position(latitude[best], longitude[best]).kilometres_to(latitude, longitude)
    # Of a point's four nearest neighbours, the farthest gives the size of its cell.
    if distance[best] > np.sort(around[~np.isnan(around)])[:5].max():
        raise InputError(
            f"latitude, longitude: {options.latitude:g}, {options.longitude:g} is outside the "
            f"file's grid; choose a place within {span}."
        )
    indices = map(int, np.unravel_index(best, list(sizes.values())))
    place = f"latitude {latitude[best]:g}, longitude {longitude[best]:g}"
    return Point(
        dict(zip(sizes, indices, strict=True)),
        f"{place} ({distance[best]:.0f} km away)",
        position_at(latitude[best], longitude[best]),
    )


def fixed_position(dataset: xr.Dataset) -> Position | None:
    """Of a file that holds one place, or a mooring that swings about it."""
    north, east = (_coordinate(dataset, name) for name in ("latitude", "longitude"))
    if north is None or east is None or not (north.size and east.size):
        return None
    limit_unpacked(north.nbytes + east.nbytes)
    return typical_position(north.values.ravel(), east.values.ravel())


def _coordinate(dataset: xr.Dataset, name: str) -> xr.Variable | None:
    for key, variable in dataset.variables.items():
        if str(key).lower() in (name, name[:3]) or str(variable.attrs.get("standard_name")) == name:
            return variable
    return None
