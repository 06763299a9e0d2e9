"""Read runs as JSON or from files, with what their source remembers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName
from toruscast.data.conventions import Direction
from toruscast.errors import InputError
from toruscast.io import GuidanceOptions, LoadedGuidance, Quality, read_guidance
from toruscast_service.datasets.sources import SentRuns, Source
from toruscast_service.schemas.common import StatedDirections
from toruscast_service.schemas.inputs import GuidanceColumns, inside
from toruscast_service.schemas.messages import parse

# An option of one of these groups takes the place of all that is remembered of the group.
_ALTERNATIVES = (
    {"theta", "wind_u", "wind_v"},
    {"time", "valid", "lead"},
    {"latitude", "longitude", "station"},
)
_FOR_ANY_LAYOUT = ("latitude", "longitude")


def read_json(body: bytes, source: Source) -> SentRuns:
    return of_columns(parse(GuidanceColumns, body), source)


def of_sources(
    guidance: Mapping[str, GuidanceColumns], stored: Mapping[str, Source]
) -> dict[str, SentRuns]:
    """The runs that came beside a series."""
    sent = {}
    for name, columns in guidance.items():
        with inside(f"guidance.{name}"):
            sent[name] = of_columns(columns, stored.get(name, Source()))
    return sent


def of_columns(columns: GuidanceColumns, source: Source) -> SentRuns:
    stated = columns.resolve(source.directions, columns.given)
    directions = {name: getattr(stated, name) for name in columns.given}
    return SentRuns(columns.load(None, source.delay, source.directions), columns.delay, directions)


def read_files(files: list[Path | bytes], given: GuidanceOptions, source: Source) -> SentRuns:
    """With the options of the source's earlier files, if these have the same columns."""
    (guidance, quality), options = _read_alike(files, given, source)
    directions: dict[AngleName, Direction] = {
        name: quality.columns[name].direction or "from" for name in _layout(quality)
    }
    if quality.export:
        # It is "coming from" whatever the source's feed is, so it teaches nothing of that.
        delay = quality.export.delay if source.delay is None else None
        return SentRuns(guidance, delay if given.delay is None else given.delay, {}, quality)
    stated = {
        f"{name}_direction": "to" if applied == "to" else getattr(options, f"{name}_direction")
        for name, applied in directions.items()
    }
    StatedDirections(**stated).resolve(source.directions, directions)
    for_these_files = {"delay", "hindcast"} | ({"issued"} if options.issue_times else set())
    lasting = options.model_dump(exclude=for_these_files, exclude_none=True)
    shown = {name: value for name, value in quality.options.items() if name == "date_order"}
    feed = quality.model_copy(update={"options": shown | lasting})
    return SentRuns(guidance, given.delay, directions, feed)


def _read_alike(
    files: list[Path | bytes], given: GuidanceOptions, source: Source
) -> tuple[LoadedGuidance, GuidanceOptions]:
    def read(remembered: dict[str, Any]) -> tuple[LoadedGuidance, GuidanceOptions]:
        stated = given.model_dump(exclude_none=True)
        replaced = {name for group in _ALTERNATIVES if group & stated.keys() for name in group}
        kept = {name: value for name, value in remembered.items() if name not in replaced}
        delay = {} if given.hindcast else {"delay": source.delay}
        options = GuidanceOptions(**kept | delay | stated)
        loaded = read_guidance(files, options)
        if loaded.quality.export and options != given:
            return read_guidance(files, given), given
        return loaded, options

    earlier = source.feed.options if source.feed else {}
    place = {name: earlier[name] for name in _FOR_ANY_LAYOUT if name in earlier}
    if source.feed is None or earlier == place:
        return read(place)
    try:
        alike = read(earlier)
        if (
            alike[0].quality.export
            or _layout(alike[0].quality).items() & _layout(source.feed).items()
        ):
            return alike
        afresh = read(place)
    except InputError as refusal:
        try:
            afresh = read(place)
        except InputError:
            raise refusal from None
        if afresh[0].quality.export:
            return afresh
        if _layout(afresh[0].quality) == _layout(source.feed):
            raise
    if zone := earlier.get("timezone"):
        in_zone = read(place | {"timezone": zone})[0].guidance
        if not np.array_equal(in_zone.valid, afresh[0].guidance.valid):
            raise InputError(
                f"timezone: this source's earlier files were in {zone}, and these have other "
                "columns; set timezone to that, or to UTC."
            )
    return afresh


def _layout(feed: Quality) -> dict[AngleName, str]:
    return {name: feed.columns[name].name for name in ANGLE_NAMES if name in feed.columns}
