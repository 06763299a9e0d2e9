"""Data at one moment: a list of chunks in order of time, and how to read it back."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Mask, Units
from toruscast.data.conventions import Described, Directions, Labels
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Data, Series, Times
from toruscast.errors import InputError
from toruscast.features.past import HISTORY
from toruscast.records import Record
from toruscast_service.schemas.columns import Shape
from toruscast_service.storage import chunks, tables
from toruscast_service.storage.connection import Store
from toruscast_service.storage.runs import RunSnapshot, pack_runs, unix_period
from toruscast_service.storage.tables import Table

CHUNK_ROWS = 2048
_EARLIEST = datetime.min.replace(tzinfo=UTC) + HISTORY


class Extent(NamedTuple):
    """How many values of one direction a chunk has, and the Unix time of the last."""

    values: int
    last: int | None


class ChunkRef(NamedTuple):
    """What is known of a chunk without reading it. Times are Unix seconds, and None for pairs."""

    id: str
    rows: int
    complete_rows: int
    """Rows with both directions."""
    first: int | None = None
    last: int | None = None
    last_with_an_angle: int | None = None
    last_complete: int | None = None
    by_direction: tuple[Extent, Extent] | None = None
    """Of phi and of theta. Format 1 lacks it, and held only stations with both."""

    def extent(self, direction: AngleName) -> Extent:
        if self.by_direction is None:
            return Extent(self.complete_rows, self.last_complete)
        return self.by_direction[ANGLE_NAMES.index(direction)]

    def overlaps(self, since: float, until: float) -> bool:
        if self.first is None or self.last is None:
            return True
        return self.first <= until and since <= self.last

    def rows_since(self, since: float) -> int:
        if self.first is None or self.last is None or since <= self.first:
            return self.rows
        return math.ceil(self.rows * max(self.last - since, 0) / max(self.last - self.first, 1))


class Snapshot(Record):
    shape: Shape
    labels: Labels
    directions: Directions
    """The convention that the data was given in. It is stored as "coming from"."""
    chunks: tuple[ChunkRef, ...]
    angle_units: dict[str, Units] = Field(default_factory=dict)
    """The covariates that are directions."""
    latitude: float | None = None
    guidance: dict[str, RunSnapshot] = Field(default_factory=dict)
    """What a job, a model or a forecast reads besides the rows. A dataset keeps its runs apart."""
    neighbours: dict[str, "Snapshot"] = Field(default_factory=dict)

    @property
    def description(self) -> Described:
        return Described.of(self.labels, self.directions)

    @property
    def chunk_ids(self) -> set[str]:
        own = {chunk.id for chunk in self.chunks}
        own.update(*(runs.chunk_ids for runs in self.guidance.values()))
        own.update(*(neighbour.chunk_ids for neighbour in self.neighbours.values()))
        return own

    @property
    def all_rows(self) -> int:
        """With those of its runs and neighbours."""
        runs = sum(runs.rows for runs in self.guidance.values())
        return self.rows + runs + sum(neighbour.rows for neighbour in self.neighbours.values())

    @property
    def rows(self) -> int:
        return sum(chunk.rows for chunk in self.chunks)

    @property
    def start(self) -> datetime | None:
        return _moment(self.chunks[0].first) if self.chunks else None

    @property
    def end(self) -> datetime | None:
        return _last(chunk.last for chunk in reversed(self.chunks))

    @property
    def newest(self) -> datetime | None:
        """The time of the newest observation of either angle."""
        return _last(chunk.last_with_an_angle for chunk in reversed(self.chunks))

    @property
    def measured(self) -> tuple[AngleName, ...]:
        """The directions that have any value."""
        return tuple(
            name for name in ANGLE_NAMES if any(chunk.extent(name).values for chunk in self.chunks)
        )

    @property
    def complete_rows(self) -> int:
        """How many rows have every direction that the data has."""
        if len(measured := self.measured) == 1:
            return sum(chunk.extent(measured[0]).values for chunk in self.chunks)
        return sum(chunk.complete_rows for chunk in self.chunks)

    @property
    def newest_complete(self) -> datetime | None:
        """The time up to which every direction that the data has was observed."""
        return self.observed_until(ANGLE_NAMES)

    def observed_until(self, directions: Sequence[AngleName]) -> datetime | None:
        """The same for these directions alone."""
        lasts = (
            _last(chunk.extent(name).last for chunk in reversed(self.chunks)) for name in directions
        )
        return min(filter(None, lasts), default=None)

    def require_series(self, purpose: str) -> None:
        if self.shape != "series":
            raise InputError(f"dataset: it holds pairs, which have no times; {purpose} a series.")

    def with_chunks(self, chosen: Sequence[ChunkRef]) -> Self:
        return self.model_copy(update={"chunks": tuple(chosen)})

    def emptied(self) -> Self:
        """Its description alone, which keeps no chunk alive."""
        return self.model_copy(update={"chunks": (), "guidance": {}, "neighbours": {}})

    def with_inputs(
        self,
        guidance: Mapping[str, RunSnapshot],
        neighbours: Mapping[str, "Snapshot"],
        start: datetime | None,
        end: datetime | None,
    ) -> Self:
        """With as much of these runs and neighbours as can bear on forecasts for this period."""
        since = start and max(start, _EARLIEST) - HISTORY
        runs = {
            name: RunSnapshot(chunks=reaching)
            for name, source in guidance.items()
            if (reaching := source.valid_between(since, end).chunks)
        }
        periods = {name: rows.between(since, end) for name, rows in neighbours.items()}
        stations = {name: rows for name, rows in periods.items() if rows.chunks}
        return self.model_copy(
            update={"guidance": self.guidance | runs, "neighbours": self.neighbours | stations}
        )

    def between(self, start: datetime | None, end: datetime | None) -> Self:
        """Only the chunks that reach into this period. None leaves that side open."""
        since, until = unix_period(start, end)
        return self.with_chunks([chunk for chunk in self.chunks if chunk.overlaps(since, until)])

    def at_edges_of(self, start: datetime | None, end: datetime | None) -> Self:
        """Only the chunks that may lie partly inside this period and partly outside."""
        edges = unix_period(start, end)
        return self.with_chunks([c for c in self.chunks if any(c.overlaps(t, t) for t in edges)])

    def reaching_back(self, span: timedelta, end: datetime | None) -> Self:
        return self.with_chunks([]) if end is None else self.between(end - span, None)

    def rows_in_last(self, span: timedelta) -> int:
        """An estimate, which takes the rows of each chunk to be evenly spread."""
        since = (self.newest.timestamp() if self.newest else 0) - span.total_seconds()
        return sum(chunk.rows_since(since) for chunk in self.chunks)

    def homes(self, time: Times) -> NDArray[np.intp]:
        """For each time, the position of the chunk that holds it, or would."""
        firsts = np.array([chunk.first for chunk in self.chunks[1:]], dtype=np.int64)
        return np.searchsorted(firsts, time.astype(np.int64), side="right")

    def touched_by(self, time: Times) -> Self:
        return self.with_chunks([self.chunks[home] for home in np.unique(self.homes(time))])


@dataclass(frozen=True)
class Packed:
    """A snapshot with the bytes of its chunks."""

    snapshot: Snapshot
    chunks: dict[str, bytes]

    def unpack(self) -> Data:
        if self.snapshot.shape == "series":
            return self.series()
        return replace(tables.to_pairs(self._table()), description=self.snapshot.description)

    def series(self) -> Series:
        snapshot = self.snapshot
        if snapshot.chunks:
            rows = tables.to_series(self._table())
        else:
            rows = Series(np.empty(0, "datetime64[s]"), Angles(np.empty(0), np.empty(0)))
        rows = replace(
            rows,
            description=snapshot.description,
            angle_units=snapshot.angle_units,
            latitude=snapshot.latitude,
        )
        return self.added_to(rows)

    def added_to(self, series: Series) -> Series:
        """A series with this snapshot's runs and neighbours."""
        runs, stations = self.snapshot.guidance, self.snapshot.neighbours
        if not (runs or stations):
            return series
        return replace(
            series,
            guidance={name: each.unpack(self.chunks) for name, each in runs.items()},
            neighbours={
                name: Packed(each, self.chunks).series() for name, each in stations.items()
            },
        )

    def tables(self) -> list[Table]:
        return [tables.decode(self.chunks[chunk.id]) for chunk in self.snapshot.chunks]

    def _table(self) -> Table:
        return tables.concatenate(self.tables())


def pack(data: Data) -> Packed:
    refs, encoded = split(tables.from_data(data))
    snapshot = Snapshot(
        shape="series" if isinstance(data, Series) else "pairs",
        labels=data.description.labels,
        directions=data.description.directions,
        chunks=tuple(refs),
        angle_units=dict(data.angle_units) if isinstance(data, Series) else {},
        latitude=data.latitude if isinstance(data, Series) else None,
    )
    return Packed(snapshot, encoded)


class PackedInputs(NamedTuple):
    """Runs and neighbours that came with a request."""

    guidance: dict[str, RunSnapshot]
    neighbours: dict[str, Snapshot]
    chunks: dict[str, bytes]


def pack_inputs(guidance: Mapping[str, Guidance], neighbours: Mapping[str, Series]) -> PackedInputs:
    packed = PackedInputs({}, {}, {})
    for name, runs in guidance.items():
        packed.guidance[name], contents = pack_runs(runs)
        packed.chunks.update(contents)
    for name, series in neighbours.items():
        station = pack(series)
        packed.neighbours[name] = station.snapshot
        packed.chunks.update(station.chunks)
    return packed


def split(table: Table) -> tuple[list[ChunkRef], dict[str, bytes]]:
    """Cut a table into equal chunks, so that no run of appends can leave tiny ones."""
    rows = tables.length(table)
    refs, encoded = [], {}
    for block in np.array_split(np.arange(rows), math.ceil(rows / CHUNK_ROWS)) if rows else ():
        part = tables.take(table, block)
        content = tables.encode(part)
        refs.append(_describe(chunks.id_of(content), part))
        encoded[refs[-1].id] = content
    return refs, encoded


async def fetch(
    store: Store, snapshot: Snapshot, at_hand: dict[str, bytes] | None = None
) -> Packed:
    """Read a snapshot's chunks, but for those that are at hand already."""
    at_hand, wanted = at_hand or {}, snapshot.chunk_ids
    found = await chunks.fetch(store, wanted - at_hand.keys()) | at_hand
    return Packed(snapshot, {chunk_id: found[chunk_id] for chunk_id in wanted})


def _describe(chunk_id: str, table: Table) -> ChunkRef:
    rows = tables.length(table)
    if "time" not in table:
        return ChunkRef(chunk_id, rows, int(tables.to_pairs(table).complete.sum()))
    seconds = table["time"].astype(np.int64)
    phi, theta = np.isfinite([table["phi"], table["theta"]])

    def extent(known: Mask) -> Extent:
        times = seconds[known]
        return Extent(len(times), int(times[-1]) if len(times) else None)

    both = extent(phi & theta)
    return ChunkRef(
        chunk_id,
        rows,
        complete_rows=both.values,
        first=int(seconds[0]),
        last=int(seconds[-1]),
        last_with_an_angle=extent(phi | theta).last,
        last_complete=both.last,
        by_direction=(extent(phi), extent(theta)),
    )


def _last(newest_first: Iterable[int | None]) -> datetime | None:
    return _moment(next((time for time in newest_first if time is not None), None))


def _moment(seconds: int | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
