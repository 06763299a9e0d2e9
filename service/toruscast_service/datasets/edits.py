"""Appends and corrections, as pure functions from the chunks they touch to their successors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from toruscast.data.merging import MergeCounts, merge
from toruscast.errors import InputError
from toruscast_service.storage import tables
from toruscast_service.storage.snapshots import ChunkRef, Packed, split
from toruscast_service.storage.tables import CORRECTED, Table

Rewrite = Callable[[Table, Table], tuple[Table, MergeCounts]]
"""From one chunk's rows and the rows sent for it, to its new rows."""


@dataclass(frozen=True)
class Edit:
    successors: dict[str, list[ChunkRef]]
    """For the id of each chunk that changed, the chunks that take its place."""
    chunks: dict[str, bytes]
    counts: MergeCounts


def edit(touched: Packed, sent: Table, rewrite: Rewrite) -> Edit:
    """Apply rows, in order of time, to the chunks where they belong."""
    homes = touched.snapshot.homes(sent["time"])
    bounds = np.searchsorted(homes, np.arange(len(touched.snapshot.chunks) + 1))
    successors: dict[str, list[ChunkRef]] = {}
    encoded: dict[str, bytes] = {}
    totals = dict.fromkeys(MergeCounts.model_fields, 0)
    for chunk, first, end in zip(touched.snapshot.chunks, bounds, bounds[1:], strict=False):
        old = tables.decode(touched.chunks[chunk.id])
        new, counts = rewrite(old, tables.take(sent, slice(first, end)))
        totals = {name: totals[name] + count for name, count in counts}
        if new is not old:
            successors[chunk.id], contents = split(new)
            encoded |= contents
    return Edit(successors, encoded, MergeCounts(**totals))


def append(old: Table, sent: Table) -> tuple[Table, MergeCounts]:
    """Merge a feed into the rows, leaving alone whatever an operator has set by hand."""
    marks = {name: values for name, values in old.items() if name.startswith(CORRECTED)}
    sent = dict(sent)
    for name, marked in marks.items():
        if (target := name.removeprefix(CORRECTED)) in sent:
            protected = np.isin(sent["time"], old["time"][marked == 1])
            sent[target] = np.where(protected, np.nan, sent[target])
    merged, counts = merge(tables.to_series(old), tables.to_series(sent))
    if not (counts.added or counts.changed):
        return old, counts
    new = tables.from_data(merged)
    for name, marked in marks.items():
        new[name] = np.where(np.isin(merged.time, old["time"][marked == 1]), 1.0, np.nan)
    return new, counts


def correct(old: Table, sent: Table) -> tuple[Table, MergeCounts]:
    """Set values by hand, NaN included, and mark them so that no append undoes it."""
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
