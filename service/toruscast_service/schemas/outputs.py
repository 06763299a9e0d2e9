"""On the way out: radians to the caller's units and directions, and arrays to JSON.

Large answers are built as plain fields with arrays in them, since a `Record` would check and
copy every number.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import orjson

from toruscast.circular.angles import (
    ANGLE_NAMES,
    AngleName,
    Angles,
    Floats,
    Units,
    from_radians,
    to_degrees,
)
from toruscast.data.conventions import COMING_FROM, Directions
from toruscast.models.model import Forecast
from toruscast.records import PerAngle

Fields = dict[str, Any]

_JSON = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z


def to_json(content: Any) -> bytes:
    """Arrays become lists, NaN `null`, and times ISO 8601 in UTC."""
    return orjson.dumps(content, default=np.ascontiguousarray, option=_JSON)


def described(labels: PerAngle[str], directions: Directions = COMING_FROM) -> Fields:
    """The fields of `Described`."""
    return {
        "labels": {"phi": labels.phi, "theta": labels.theta},
        "phi_direction": directions.phi,
        "theta_direction": directions.theta,
    }


def directions_out(
    angles: Angles, units: Units, directions: Directions = COMING_FROM
) -> dict[str, Floats]:
    phi = angles.phi + np.pi if directions.phi == "to" else angles.phi
    theta = angles.theta + np.pi if directions.theta == "to" else angles.theta
    converted = from_radians((phi, theta), units)
    return {"phi": converted[0], "theta": converted[1]}


def widths_out(widths: Angles, units: Units) -> dict[str, Floats]:
    phi, theta = map(to_degrees, widths) if units == "degrees" else widths
    return {"phi": phi, "theta": theta}


def only(kept: Collection[AngleName], columns: Mapping[str, Any]) -> Fields:
    """A column for each direction, with `null` in place of those that are not kept."""
    return {name: columns[name] if name in kept else None for name in ANGLE_NAMES}


def prediction(
    forecast: Forecast,
    units: Units,
    labels: PerAngle[str],
    directions: Directions,
    kept: Collection[AngleName] = ANGLE_NAMES,
) -> Fields:
    """The fields of `Prediction`."""
    arcs = forecast.arcs and {
        "level": forecast.level,
        **only(kept, widths_out(forecast.arcs, units)),
    }
    return {
        "units": units,
        **only(kept, directions_out(forecast.angles, units, directions)),
        "arcs": arcs,
        "time": forecast.time,
        "valid_time": forecast.valid_time,
        "missing": forecast.missing,
        **described(labels, directions),
    }
