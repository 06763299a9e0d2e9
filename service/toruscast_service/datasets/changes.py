"""Read an append or a correction, and refuse one that leaves its meaning open."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.data.conventions import Directions
from toruscast.data.observations import Series
from toruscast.errors import InputError
from toruscast.io import Loaded, Quality, ReadOptions, load_series, read_file, require_right_units
from toruscast_service.datasets import edits
from toruscast_service.datasets.schemas import Corrections
from toruscast_service.schemas.columns import SeriesColumns, require_stated_directions
from toruscast_service.schemas.messages import parse
from toruscast_service.storage import tables
from toruscast_service.storage.tables import Table


class Origin(NamedTuple):
    """How a dataset was first given. Later rows that might be meant so must say."""

    directions: Directions
    quality: Quality


class Change(NamedTuple):
    rows: Table
    rewrite: edits.Rewrite
    quality: Quality | None = None


def read_series(body: bytes, origin: Origin) -> Change:
    series = parse(SeriesColumns, body)
    return _append(series.load(origin.directions), origin, series.timezone)


def read_upload(file: Path, options: ReadOptions, origin: Origin) -> Change:
    loaded = read_file(file, options)
    require_stated_directions(loaded, options, origin.directions)
    was_radians = origin.quality.columns["phi"].units == "radians"
    if was_radians and loaded.like_radians and options.units is None:
        raise InputError(
            "units: the dataset was given in radians, so state the units of this file."
        )
    return _append(loaded, origin, options.timezone)


def _append(loaded: Loaded, origin: Origin, timezone: str | None) -> Change:
    if not isinstance(loaded.data, Series):
        raise InputError("file: it holds pairs, which have no times; append a series.")
    _require_stated_zone(loaded, origin, timezone)
    require_right_units(loaded)
    return Change(tables.from_data(loaded.data), edits.append, loaded.quality)


def _require_stated_zone(loaded: Loaded, origin: Origin, timezone: str | None) -> None:
    first_zone = origin.quality.columns["time"].units
    if loaded.local_times and timezone is None and first_zone != "UTC":
        raise InputError(
            f"timezone: the dataset was given in {first_zone}, and these times have no offset; "
            "set timezone to that, or to UTC."
        )


def read_corrections(body: bytes, origin: Origin) -> Change:
    sent = parse(Corrections, body)
    directions = sent.resolve(origin.directions)
    blank: list[float | None] = [None] * len(sent.time)
    load = partial(load_series, sent.time, units=sent.units, timezone=sent.timezone)
    # Loaded apart, so that a speed of 0 does not blank a direction that was set by hand.
    angles = load(
        blank if sent.phi is None else sent.phi,
        blank if sent.theta is None else sent.theta,
        phi_direction=directions.phi,
        theta_direction=directions.theta,
    )
    _require_stated_zone(angles, origin, sent.timezone)
    if len(angles.data) < len(sent.time):
        raise InputError("time: a time is given twice; give each row once.")
    covariates = load(blank, blank, sent.covariates)
    rows = tables.from_data(covariates.data) | tables.from_data(angles.data)
    untouched = [name for name in ANGLE_NAMES if getattr(sent, name) is None]
    return Change({name: rows[name] for name in rows if name not in untouched}, edits.correct)
