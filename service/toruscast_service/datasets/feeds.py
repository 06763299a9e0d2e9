"""The kinds of file that feed a dataset. Each is known by the `Quality` of its first reading."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.data.conventions import MARINE_LABELS
from toruscast.errors import InputError
from toruscast.io import Loaded, Quality
from toruscast.io.positions import Position, grid_point, position_at
from toruscast.io.tables.stations import same_station
from toruscast_service.datasets.contradictions import OtherDataError
from toruscast_service.datasets.storage import Dataset

MAX_FEEDS = 8

# A grid point stays put, and a mooring swings. Waves and wind may be measured some way apart.
_GRID_KM, _MOORING_KM, _NAMED_MOORING_KM, _STATION_KM = 0.1, 2, 10, 50


def _directions(feed: Quality) -> set[str]:
    return feed.columns.keys() & ANGLE_NAMES


def _layout(feed: Quality) -> dict[str, str]:
    return {role: feed.columns[role].name for role in ("time", *_directions(feed))}


def related(feeds: Sequence[Quality], sent: Quality) -> Sequence[Quality]:
    """The feeds of the directions that were sent; for a new direction, all."""
    return [feed for feed in feeds if _directions(feed) & _directions(sent)] or feeds


def read_alike(feeds: Sequence[Quality], read: Callable[[Quality], Loaded]) -> Loaded:
    """Read a file like the feed that has its columns, or else like the first related one."""
    readings, refusals = [], []
    for feed in feeds:
        try:
            loaded = read(feed)
        except InputError as refusal:
            refusals.append(refusal)
            continue
        if len(feeds) == 1 or loaded.quality.export or "time" not in loaded.quality.columns:
            return loaded
        if _layout(loaded.quality) == _layout(feed):
            return loaded
        readings.append(loaded)
    if not readings:
        raise refusals[0]
    return read(related(feeds, readings[0].quality)[0])


def require_same_station(dataset: Dataset, sent: Quality) -> None:
    """Refuse rows whose station or position is not that of a feed, where both state one."""
    feeds, latitude, longitude = dataset.feeds, dataset.data.latitude, dataset.longitude
    # An export has the position that the dataset was given, which may not be that of its files.
    if (
        sent.export
        and sent.position
        and sent.position == position_at(latitude or 0, longitude or 0)
    ):
        sent = sent.model_copy(update={"position": None})
    differences = [
        _difference(feed, sent)
        for feed in related(feeds, sent)
        if (feed.station and sent.station) or (sent.position and _position(feed))
    ]
    if differences and all(differences):
        raise OtherDataError(differences[0])


def require_same_place(dataset: Dataset, stated: Mapping[str, Any]) -> None:
    """For JSON, which may state a latitude alone."""
    own = dataset.details
    axes = [axis for axis in Position._fields if axis in own and axis in stated]
    here, there = (
        {"latitude": 0, "longitude": 0} | {a: of[a] for a in axes} for of in (own, stated)
    )
    if (apart := Position(**here).kilometres_to(**there)) > _STATION_KM:
        raise OtherDataError(f"its position is {apart:.0f} km from the dataset's.")


def _position(feed: Quality) -> Position | None:
    return feed.position or grid_point(feed.notes)


def _difference(feed: Quality, sent: Quality) -> str | None:
    reach: float = _MOORING_KM
    if feed.station and sent.station:
        if not same_station(feed.station, sent.station):
            return f"its station is {sent.station!r}, and the dataset's is {feed.station!r}."
        reach = _NAMED_MOORING_KM
    elif grid_point(feed.notes):
        reach = _GRID_KM
    if not _directions(feed) & _directions(sent):
        reach = _STATION_KM
    here, there = _position(feed), sent.position
    if here and there and (apart := here.kilometres_to(*there)) > reach:
        return (
            f"its position, {there.latitude:g}, {there.longitude:g}, is {apart:.1f} km from the "
            f"dataset's, {here.latitude:g}, {here.longitude:g}."
        )
    return None


def fed_by(dataset: Dataset, sent: Loaded, *, is_file: bool, forced: bool) -> Dataset:
    """The dataset, having learnt how this direction, or this kind of file, is read.

    A forced file takes the place of its kind, so that the next one like it passes.
    """
    is_file = is_file and not sent.quality.export
    gained = _directions(sent.quality) - {*dataset.data.measured}
    others = [feed for feed in dataset.feeds if _layout(feed) != _layout(sent.quality)]
    if is_file and forced:
        dataset = dataset.changed(known_feeds=(sent.quality, *others[: MAX_FEEDS - 1]))
    elif gained or (is_file and len(others) == len(dataset.feeds)):
        dataset = dataset.changed(known_feeds=(*others[: MAX_FEEDS - 1], sent.quality))
    if not gained:
        return dataset
    data = dataset.data
    unnamed = gained & {name for name, label in data.labels if (name, label) in MARINE_LABELS}
    description = {
        "labels": data.labels.model_copy(update=sent.labels.model_dump(include=unnamed)),
        "directions": data.directions.model_copy(update=sent.directions.model_dump(include=gained)),
    }
    return dataset.changed(data=data.model_copy(update=description))
