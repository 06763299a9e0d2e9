"""A pandas DataFrame."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from toruscast.data.limits import limit_rows
from toruscast.io.tables.headings import TIME_ROLES, Heading, heading, in_context, meaning
from toruscast.io.tables.table import Body, Cells, Table, limit_columns


def frame_table(frame: pd.DataFrame, units: Mapping[str, str]) -> Table:
    """The levels of its index are columns too, and one of datetimes is the time."""
    limit_rows(len(frame))
    limit_columns(frame.shape[1])
    names, levels = frame.columns.tolist(), _levels(frame.index)
    labels = [*map(str, names), *(str(level.name or "index") for level in levels)]
    timed = {len(names) + i for i, level in enumerate(levels) if level.dtype.kind == "M"}
    timed = {i for i in timed if meaning(labels[i]).role != "issued"}
    headings = list(
        _headings(tuple((name, units.get(name, "")) for name in labels), frozenset(timed))
    )
    if not any(column.role in TIME_ROLES for column in headings):
        timed = {
            i
            for i, kind in enumerate(frame.dtypes)
            if kind.kind == "M" and headings[i].role != "issued"
        }
        headings = [replace(c, role="time") if c.position in timed else c for c in headings]

    def cells(position: int) -> Cells:
        if position >= len(names):
            return pd.Series(levels[position - len(names)].array, copy=False)
        column: Cells = (
            frame[names[position]] if frame.columns.is_unique else frame.iloc[:, position]
        )
        return column

    def read(wanted: Sequence[Heading]) -> Body:
        return Body({c.position: cells(c.position) for c in wanted}, "row", np.arange(len(frame)))

    return Table(headings, read)


@lru_cache(maxsize=16)
def _headings(columns: tuple[tuple[str, str], ...], timed: frozenset[int]) -> Sequence[Heading]:
    """From each column's name and unit. Those at the `timed` positions are the only times."""
    headings = in_context([heading(i, *column) for i, column in enumerate(columns)])
    return [
        replace(column, role="time" if column.position in timed else None)
        if timed and (column.position in timed or column.role in TIME_ROLES)
        else column
        for column in headings
    ]


def _levels(index: "pd.Index[Any]") -> list["pd.Index[Any]"]:
    """Those that say more than a row's number."""
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    levels = [i.to_timestamp() if isinstance(i, pd.PeriodIndex) else i for i in levels]
    if index.nlevels > 1 and levels[0].name is None and levels[0].inferred_type == "string":
        # The keys of `pd.concat`. Two of them at one time are two places.
        levels[0] = levels[0].rename("location")
    return [level for level in levels if level.name is not None or level.dtype.kind == "M"]
