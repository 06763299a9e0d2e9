"""What NDBC's text files leave unsaid."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from toruscast.io.columns import Mask
from toruscast.io.tables.cells import numbers
from toruscast.io.tables.headings import Heading
from toruscast.io.tables.table import Cells, Table

# The files before 2007 have no row of units.
_UNITS = {"WD": "degT", "WDIR": "degT", "MWD": "degT", "WSPD": "m/s", "WVHT": "m"}
_LOWEST_PRESSURE = 850


def has_calendar(headings: Sequence[Heading]) -> bool:
    keys = [column.key for column in headings[:4]]
    return keys in (["yy", "mm", "dd", "hh"], ["yyyy", "mm", "dd", "hh"])


def with_conventions(table: Table) -> Table:
    """A table of spaces with NDBC's names is in UTC, degrees "coming from", m/s and m.

    Its `SwH` is the swell's height, and not the `swh` of others.
    """
    if not (has_calendar(table.headings) and any(c.name in _UNITS for c in table.headings)):
        return table
    headings = [
        replace(c, remark=c.remark or _UNITS[c.name], direction=c.direction or "from")
        if c.name in _UNITS
        else replace(c, role=None)
        if c.name == "SwH"
        else c
        for c in table.headings
    ]
    return replace(table, headings=headings, facts=table.facts._replace(zone="UTC"))


def lost_a_field(cells: Mapping[int, Cells], short: Mask, wanted: Sequence[Heading]) -> Mask:
    """A line that is short at the front, and not at the end, has its pressure under MWD."""
    waves = next((column for column in wanted if column.key == "mwd"), None)
    if waves is None or not short.any():
        return np.zeros_like(short)
    values = numbers(cells[waves.position], waves.name).values
    shifted: Mask = short & (values > _LOWEST_PRESSURE) & (values != 999)
    return shifted
