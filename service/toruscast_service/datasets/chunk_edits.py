"""Each change to a dataset's rows, as a pure function from chunks to their successors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from toruscast.data.merging import MergeCounts, merge
from toruscast.errors import InputError
from toruscast_service.datasets.contradictions import OtherDataError, contradiction
from toruscast_service.schemas.common import Period
from toruscast_service.storage import tables
from toruscast_service.storage.snapshots import ChunkRef, Packed, Snapshot, split
from toruscast_service.storage.tables import CORRECTED, Table


@dataclass(frozen=True)
class ChunkEdit:
    successors: dict[str, list[ChunkRef]]
    """For the id of each chunk that changed, the chunks that take its place."""
    chunks: dict[str, bytes]
    counts: MergeCounts


def append(touched: Packed, sent: Table, overwrite: bool) -> ChunkEdit:
    """Merge a feed into the rows, leaving alone whatever an operator has set by hand."""
    blocks = touched.tables()
    stored = tables.concatenate(blocks)
    sent = dict(sent)
    for name, marked in _marks(stored).items():
        if (target := name.removeprefix(CORRECTED)) in sent:
            sent[target] = np.where(np.isin(sent["time"], marked), np.nan, sent[target])
    if not overwrite and (why := contradiction(tables.to_series(stored), tables.to_series(sent))):
        raise OtherDataError(why)
    return _edit(touched, blocks, sent, _merge)


def correct(touched: Packed, sent: Table) -> ChunkEdit:
    """Set values by hand, NaN included, and mark them so that no append undoes it."""
    return _edit(touched, touched.tables(), sent, _set)


def remove(data: Snapshot, edges: Packed, period: Period) -> ChunkEdit:
    """Without a period's rows. Only the chunks at its `edges` need to be read."""
    reached = data.between(period.start, period.end).chunks
    successors: dict[str, list[ChunkRef]] = {chunk.id: [] for chunk in reached}
    encoded: dict[str, bytes] = {}
    for chunk, table in zip(edges.snapshot.chunks, edges.tables(), strict=True):
        gone = period.holds(table["time"])
        if gone.any():
            successors[chunk.id], contents = split(tables.take(table, ~gone))
            encoded |= contents
        else:
            successors.pop(chunk.id, None)
    return ChunkEdit(
        successors, encoded, MergeCounts(added=0, changed=len(successors), unchanged=0)
    )


def _edit(
    touched: Packed,
    blocks: list[Table],
    sent: Table,
    rewrite: Callable[[Table, Table], tuple[Table, MergeCounts]],
) -> ChunkEdit:
    """Rewrite each chunk with the rows, in order of time, that belong in it."""
    homes = touched.snapshot.homes(sent["time"])
    bounds = np.searchsorted(homes, np.arange(len(touched.snapshot.chunks) + 1))
    successors: dict[str, list[ChunkRef]] = {}
    encoded: dict[str, bytes] = {}
    totals = dict.fromkeys(MergeCounts.model_fields, 0)
    for chunk, old, first, end in zip(
        touched.snapshot.chunks, blocks, bounds, bounds[1:], strict=False
    ):
        new, counts = rewrite(old, tables.take(sent, slice(first, end)))
        totals = {name: totals[name] + count for name, count in counts}
        if new is not old:
            successors[chunk.id], contents = split(new)
            encoded |= contents
    return ChunkEdit(successors, encoded, MergeCounts(**totals))


def _marks(table: Table) -> Table:
    """For each column of marks, the times at which it is set."""
    return {name: table["time"][table[name] == 1] for name in table if name.startswith(CORRECTED)}


def _merge(old: Table, sent: Table) -> tuple[Table, MergeCounts]:
    merged, counts = merge(tables.to_series(old), tables.to_series(sent))
    if not (counts.added or counts.changed):
        return old, counts
    new = tables.from_data(merged)
    for name, marked in _marks(old).items():
        new[name] = np.where(np.isin(merged.time, marked), 1.0, np.nan)
    return new, counts


def _set(old: Table, sent: Table) -> tuple[Table, MergeCounts]:
    unknown = ~np.isin(sent["time"], old["time"])
    if unknown.any():
        raise InputError(
            f"time: the dataset has no row at {sent['time'][unknown][0]}Z; "
            "give the exact time of a row, or append a new one."
        )
    rows = np.searchsorted(old["time"], sent["time"])
    new, differs = dict(old), np.zeros(len(rows), dtype=bool)
    for name in [name for name in sent if name != "time"]:
        new[name], new[CORRECTED + name] = (
            tables.column(old, column).copy() for column in (name, CORRECTED + name)
        )
        differs |= ~np.isclose(new[name][rows], sent[name], rtol=0, atol=0, equal_nan=True)
        new[name][rows], new[CORRECTED + name][rows] = sent[name], 1
    changed = int(differs.sum())
    return new, MergeCounts(added=0, changed=changed, unchanged=len(rows) - changed)
