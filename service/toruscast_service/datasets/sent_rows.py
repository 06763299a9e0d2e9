"""Read an append or a correction, and refuse one that leaves its meaning open."""

from functools import partial, reduce
from pathlib import Path
from typing import NamedTuple, Self, cast

from toruscast.circular.angles import ANGLE_NAMES, Units
from toruscast.data.merging import merge
from toruscast.data.observations import Series
from toruscast.errors import InputError
from toruscast.io import Loaded, ReadOptions, load_series, read_file, require_right_units
from toruscast_service.datasets import feeds
from toruscast_service.datasets.schemas import Append, AppendOptions, Corrections
from toruscast_service.datasets.storage import Dataset
from toruscast_service.schemas.columns import require_stated_directions
from toruscast_service.schemas.messages import parse
from toruscast_service.schemas.outputs import with_angle_units
from toruscast_service.storage import tables
from toruscast_service.storage.tables import Table


class SentRows(NamedTuple):
    rows: Table
    parts: list[Loaded]
    """As they were read: one part, or one for each file where those follow different feeds."""
    is_file: bool
    angle_units: dict[str, Units]
    """Of the covariates that are directions."""

    @classmethod
    def of(cls, parts: list[Loaded], dataset: Dataset, *, is_file: bool) -> Self:
        series = reduce(lambda old, new: merge(old, new)[0], (cast(Series, p.data) for p in parts))
        series = with_angle_units(series, dataset.data.angle_units)
        return cls(tables.from_data(series), parts, is_file, dict(series.angle_units))


def read_series(body: bytes, dataset: Dataset) -> tuple[SentRows, AppendOptions]:
    series = parse(Append, body)
    loaded = series.load(dataset.data.directions)
    _require_stated_zone(loaded, dataset, series.timezone)
    require_right_units(loaded)
    return SentRows.of([loaded], dataset, is_file=False), series.narrowed(AppendOptions)


def read_files(sources: list[Path | bytes], options: ReadOptions, dataset: Dataset) -> SentRows:
    def read(files: list[Path | bytes]) -> Loaded:
        loaded = feeds.read_alike(dataset.feeds, lambda feed: read_file(files, options, like=feed))
        if not isinstance(loaded.data, Series):
            raise InputError("file: it holds pairs, which have no times; append a series.")
        require_stated_directions(loaded, options, dataset.data.directions)
        require_right_units(loaded)
        return loaded

    # Options speak of the files together. Without any, each file follows a feed of its own.
    apart = len(dataset.feeds) > 1 and options == ReadOptions()
    groups = [[source] for source in sources] if apart else [sources]
    return SentRows.of([read(group) for group in groups], dataset, is_file=True)


def _require_stated_zone(loaded: Loaded, dataset: Dataset, timezone: str | None) -> None:
    first_zone = feeds.related(dataset.feeds, loaded.quality)[0].columns["time"].units
    if loaded.local_times and timezone is None and first_zone != "UTC":
        raise InputError(
            f"timezone: the dataset was given in {first_zone}, and these times have no offset; "
            "set timezone to that, or to UTC."
        )


def read_corrections(body: bytes, dataset: Dataset) -> Table:
    sent = parse(Corrections, body)
    given = [name for name in ANGLE_NAMES if getattr(sent, name) is not None]
    directions = sent.resolve(dataset.data.directions, given)
    blank: list[float | None] = [None] * len(sent.time)
    load = partial(load_series, sent.time, units=sent.units, timezone=sent.timezone)
    # Loaded apart, so that a speed of 0 does not blank a direction that was set by hand.
    angles = load(
        blank if sent.phi is None else sent.phi,
        blank if sent.theta is None else sent.theta,
        phi_direction=directions.phi,
        theta_direction=directions.theta,
    )
    _require_stated_zone(angles, dataset, sent.timezone)
    if len(angles.data) < len(sent.time):
        raise InputError("time: a time is given twice; give each row once.")
    covariates = cast(Series, load(blank, blank, sent.covariates).data)
    covariates = with_angle_units(covariates, dataset.data.angle_units)
    rows = tables.from_data(covariates) | tables.from_data(angles.data)
    return {name: rows[name] for name in rows if name in given or name not in ANGLE_NAMES}
