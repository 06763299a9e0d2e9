"""On the way out: radians to the caller's units and directions, and arrays to JSON.

Large answers are built as plain fields with arrays in them, since a `Record` would check and
copy every number.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from toruscast.circular.angles import (
    ANGLE_NAMES,
    FULL_TURN,
    AngleName,
    Angles,
    Floats,
    Units,
    from_radians,
    to_degrees,
)
from toruscast.data.conventions import COMING_FROM, Directions
from toruscast.data.guidance import ALWAYS
from toruscast.data.observations import Series, Times
from toruscast.forecast.events import ProbabilityOptions
from toruscast.forecast.forecast import Forecast
from toruscast.records import PerAngle

Fields = dict[str, Any]

LIGHT_WORK = 50_000
"""Up to this `ProbabilityOptions.work`, an answer takes a few milliseconds."""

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
    angles: Angles, units: Units, directions: Directions = COMING_FROM, decimals: int = 12
) -> dict[str, Floats]:
    phi = angles.phi + np.pi if directions.phi == "to" else angles.phi
    theta = angles.theta + np.pi if directions.theta == "to" else angles.theta
    converted = from_radians((phi, theta), units, decimals=decimals)
    return {"phi": converted[0], "theta": converted[1]}


def with_angle_units(series: Series, units: Mapping[str, Units]) -> Series:
    """With the covariates that are directions in these units, where one is named for them."""
    if not series.angle_units:
        return series
    wanted = {name: units.get(name, given) for name, given in series.angle_units.items()}
    converted = {
        name: series.covariate(name) * (FULL_TURN[wanted[name]] / FULL_TURN[given])
        for name, given in series.angle_units.items()
    }
    return replace(series, covariates={**series.covariates, **converted}, angle_units=wanted)


def widths_out(widths: Angles, units: Units) -> dict[str, Floats]:
    phi, theta = map(to_degrees, widths) if units == "degrees" else widths
    return {"phi": phi, "theta": theta}


def only(kept: Collection[AngleName], columns: Mapping[str, Any]) -> Fields:
    """A column for each direction, with `null` in place of those that are not kept."""
    return {name: columns[name] if name in kept else None for name in ANGLE_NAMES}


def runs_used(runs: Mapping[str, Times]) -> Fields:
    """The fields of `RunsUsed`."""
    if not runs:
        return {"runs": {}, "hindcasts": ()}
    hindcasts = [name for name, issued in runs.items() if (issued == ALWAYS).any()]
    # As Python's own times, of which NaT becomes None.
    listed = {name: issued.tolist() for name, issued in runs.items() if name not in hindcasts}
    return {"runs": listed, "hindcasts": hindcasts}


def probabilities(
    forecast: Forecast,
    asked: ProbabilityOptions,
    units: Units,
    directions: Directions,
    kept: Collection[AngleName],
) -> Fields:
    """The fields of `Probabilities` that are asked for."""
    asked.check(units, kept)
    asked.limit(len(forecast.angles.phi))
    fields: Fields = {}
    if asked.bins:
        fields["probabilities"] = _by_row(kept, forecast.bins(asked.bins, directions)._asdict())
    if asked.events is not None:
        fields["events"] = forecast.events(asked.events, units, directions)
    if asked.members:
        members = directions_out(forecast.members(asked.members), units, directions, decimals=6)
        fields["members"] = _by_row(kept, members)
    return fields


def _by_row(kept: Collection[AngleName], tables: Mapping[str, Floats]) -> Fields:
    """With `null` in place of a row that has no forecast."""
    rows: Fields = dict(tables)
    for name in kept:
        if (void := np.isnan(tables[name][:, 0])).any():
            rows[name] = [None if gap else row for gap, row in zip(void, tables[name], strict=True)]
    return only(kept, rows)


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
        **runs_used(forecast.runs),
        "unverified": forecast.unverified,
        **described(labels, directions),
    }
