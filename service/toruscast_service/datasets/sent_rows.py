"""Read an append or a correction, and refuse one that leaves its meaning open."""

from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from pydantic import BaseModel

from toruscast.circular.angles import ANGLE_NAMES, Units
from toruscast.data.merging import merge
from toruscast.data.observations import Series
from toruscast.errors import InputError
from toruscast.io import Loaded, ReadOptions, load_series, read_file, require_right_units
from toruscast_service.datasets import feeds, sent_runs
from toruscast_service.datasets.schemas import Append, AppendOptions, AppendRequest, Corrections
from toruscast_service.datasets.sources import SentRuns
from toruscast_service.datasets.storage import Dataset, details_of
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
    details: dict[str, Any]
    """The fields of `DatasetDetails` that were stated."""
    guidance: dict[str, SentRuns]

    @classmethod
    def of(cls, parts: list[Loaded], dataset: Dataset, *, is_file: bool) -> Self:
        series = reduce(lambda old, new: merge(old, new)[0], (cast(Series, p.data) for p in parts))
        series = with_angle_units(series, dataset.data.angle_units)
        details = details_of(parts[-1].quality, series.latitude)
        return cls(tables.from_data(series), parts, is_file, dict(series.angle_units), details, {})

    def taught_to(self, dataset: Dataset, *, forced: bool) -> Dataset:
        """The dataset with what these rows tell of it, unless they are of another station."""
        for part in self.parts:
            if not forced:
                feeds.require_same_station(dataset, part.quality)
            dataset = feeds.fed_by(dataset, part, is_file=self.is_file, forced=forced)
        if self.angle_units.keys() - dataset.data.angle_units.keys():
            units = {"angle_units": self.angle_units | dataset.data.angle_units}
            dataset = dataset.changed(data=dataset.data.model_copy(update=units))
        if not (forced or self.is_file):
            feeds.require_same_place(dataset, self.details)
        lacking = {name: self.details[name] for name in self.details.keys() - dataset.details}
        return dataset.with_details(lacking) if lacking else dataset


class _AnyFields(BaseModel, extra="allow"):
    """Tells which fields a body has."""


def read_series(body: bytes, dataset: Dataset) -> tuple[SentRows, AppendOptions]:
    """From the body that creates a dataset, or from its series alone."""
    request: AppendRequest | Append
    if b'"series"' in body and "series" in parse(_AnyFields, body).model_fields_set:
        series = (request := parse(AppendRequest, body)).series
    else:
        request = series = parse(Append, body)
    loaded = series.load(dataset.data.directions)
    _require_stated_zone(loaded, dataset, series.timezone)
    require_right_units(loaded)
    sent = SentRows.of([loaded], dataset, is_file=False)
    if isinstance(request, AppendRequest):
        sent.details.update(request.details)
        sent.guidance.update(sent_runs.of_sources(request.guidance or {}, dataset.guidance))
    return sent, request.narrowed(AppendOptions)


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
