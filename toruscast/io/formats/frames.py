"""A pandas DataFrame."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from toruscast.data.limits import limit_rows
from toruscast.io.tables.headings import TIME_ROLES, Heading, heading, in_context
from toruscast.io.tables.table import Body, Cells, Table, limit_columns


def frame_table(frame: pd.DataFrame) -> Table:
    """The levels of its index are columns too, and one of datetimes is the time."""
    limit_rows(len(frame))
    limit_columns(frame.shape[1])
    index, names = frame.index, frame.columns.tolist()
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    levels = [
        level.to_timestamp() if isinstance(level, pd.PeriodIndex) else level for level in levels
    ]
    levels = [level for level in levels if level.name is not None or level.dtype.kind == "M"]
    headings = in_context(
        [
            heading(i, str(name))
            for i, name in enumerate([*names, *(i.name or "index" for i in levels)])
        ]
    )
    timed = {len(names) + i for i, level in enumerate(levels) if level.dtype.kind == "M"}
    if timed:
        headings = [
            replace(c, role="time" if c.position in timed else None)
            if c.position in timed or c.role in TIME_ROLES
            else c
            for c in headings
        ]

    def cells(position: int) -> Cells:
        if position >= len(names):
            return pd.Series(levels[position - len(names)], copy=False)
        column: Cells = (
            frame[names[position]] if frame.columns.is_unique else frame.iloc[:, position]
        )
        return column

    def read(wanted: Sequence[Heading]) -> Body:
        return Body({c.position: cells(c.position) for c in wanted}, "row", np.arange(len(frame)))

    return Table(headings, read)
