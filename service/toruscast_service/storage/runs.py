"""One source's runs at one moment: chunks of whole runs, oldest first.

A hindcast has no runs to keep whole, so its chunks go by valid time.
"""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from toruscast.data.as_of import Times
from toruscast.data.guidance import Guidance
from toruscast.records import Record
from toruscast_service.storage import chunks, tables

CHUNK_ROWS = 4096


class RunChunkRef(NamedTuple):
    """What is known of a chunk without reading it. Times are Unix seconds."""

    id: str
    rows: int
    runs: int
    first: int
    """The issue time of its first run; in a hindcast, its first valid time."""
    last: int
    first_valid: int
    last_valid: int


class RunSnapshot(Record):
    chunks: tuple[RunChunkRef, ...] = ()

    @property
    def chunk_ids(self) -> set[str]:
        return {chunk.id for chunk in self.chunks}

    @property
    def rows(self) -> int:
        return sum(chunk.rows for chunk in self.chunks)

    def with_chunks(self, chosen: Sequence[RunChunkRef]) -> Self:
        return self.model_copy(update={"chunks": tuple(chosen)})

    def valid_between(self, start: datetime | None, end: datetime | None) -> Self:
        """Only the chunks whose runs reach into this period. None leaves that side open."""
        since, until = unix_period(start, end)
        return self.with_chunks(
            [c for c in self.chunks if c.first_valid <= until and since <= c.last_valid]
        )

    def issued_between(self, start: datetime | None, end: datetime | None) -> Self:
        since, until = unix_period(start, end)
        return self.with_chunks([c for c in self.chunks if c.first <= until and since <= c.last])

    def at_edges_of(self, start: datetime | None, end: datetime | None) -> Self:
        """Only the chunks whose runs may be issued partly inside this period and partly outside."""
        edges = unix_period(start, end)
        return self.with_chunks(
            [c for c in self.chunks if any(c.first <= t <= c.last for t in edges)]
        )

    def touched_by(self, sent: Guidance) -> Self:
        """The unbroken stretch of chunks that these runs belong in."""
        firsts = np.array([chunk.first for chunk in self.chunks[1:]], dtype=np.int64)
        first, last = firsts.searchsorted(_seconds(order_of(sent)[[0, -1]]), side="right")
        return self.with_chunks(self.chunks[first : last + 1])

    def replacing(self, old: "RunSnapshot", new: "RunSnapshot") -> Self:
        gone = old.chunk_ids
        kept = [chunk for chunk in self.chunks if chunk.id not in gone]
        return self.with_chunks(sorted([*kept, *new.chunks], key=lambda chunk: chunk.first))

    def unpack(self, contents: Mapping[str, bytes]) -> Guidance:
        return tables.to_guidance([tables.decode(contents[chunk.id]) for chunk in self.chunks])


def order_of(guidance: Guidance) -> Times:
    """The time by which each row is stored, selected and trimmed."""
    return guidance.valid if guidance.hindcast else guidance.issued


def pack_runs(guidance: Guidance) -> tuple[RunSnapshot, dict[str, bytes]]:
    """Cut into chunks of about equal size, between runs."""
    order, refs, encoded = _seconds(order_of(guidance)), [], {}
    even = np.linspace(0, len(order), math.ceil(len(order) / CHUNK_ROWS), False, dtype=int)
    starts = np.unique(order.searchsorted(order[even])).tolist()
    for start, stop in zip(starts, [*starts[1:], len(order)], strict=False):
        part = guidance.take(slice(start, stop))
        content, valid = tables.encode(tables.from_guidance(part)), _seconds(part.valid)
        runs = 0 if part.hindcast else len(np.unique(part.issued))
        times = order[start], order[stop - 1], valid.min(), valid.max()
        refs.append(RunChunkRef(chunks.id_of(content), len(part), runs, *map(int, times)))
        encoded[refs[-1].id] = content
    return RunSnapshot(chunks=tuple(refs)), encoded


def unix_period(start: datetime | None, end: datetime | None) -> tuple[float, float]:
    """Infinite on a side that is None."""
    return start.timestamp() if start else -math.inf, end.timestamp() if end else math.inf


def _seconds(times: Times) -> NDArray[np.int64]:
    return times.view(np.int64)
