"""Tell rows of data from the comments, repeated headers and damaged lines among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pandas as pd

from toruscast.circular.angles import Indices
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.assembly import Account
from toruscast.io.columns import Column, Mask
from toruscast.io.tables.cells import numbers
from toruscast.io.tables.headings import ANGLE_ROLES, Heading, meaning
from toruscast.io.tables.table import Body, Cells
from toruscast.io.tables.units import KNOWN_UNITS


@dataclass(frozen=True, eq=False)
class Rows:
    cells: dict[int, Cells]
    numbers: dict[Heading, Column]
    measured: Mask
    """Which rows have a number in some measured column."""
    row_word: str
    row_numbers: Indices
    times: dict[str, Times] = field(default_factory=dict)
    """In UTC, by the field that names their column."""

    def place(self, row: int) -> str:
        return f"{self.row_word.capitalize()} {self.row_numbers[row]}"

    def take(self, rows: Mask) -> "Rows":
        if rows.all():
            return self
        columns = {heading: column.take(rows) for heading, column in self.numbers.items()}
        cells = {position: column[rows] for position, column in self.cells.items()}
        times = {name: time[rows] for name, time in self.times.items()}
        measured, numbered = self.measured[rows], self.row_numbers[rows]
        return Rows(cells, columns, measured, self.row_word, numbered, times)


def data_rows(
    body: Body,
    wanted: Sequence[Heading],
    measured: Sequence[Heading],
    account: Account,
    *,
    timed: bool = True,
    in_place: bool = False,
) -> Rows:
    """The rows that may hold data, with their `measured` columns as numbers.

    With `in_place`, a damaged or empty row stays, with no values, so that the others keep their
    positions.
    """
    columns = {
        heading: numbers(
            body.cells[heading.position],
            heading.name,
            compass=heading.role in (None, *ANGLE_ROLES),
            unit=heading.remark,
        )
        for heading in measured
    }
    has_number = ~reduce(np.logical_and, (np.isnan(column.values) for column in columns.values()))
    rows = Rows(body.cells, columns, has_number, body.row_word, body.row_numbers)
    words = [column.reasons != 0 for column in columns.values() if np.count_nonzero(column.reasons)]
    if words and (wordy := reduce(np.logical_or, words) & ~has_number).any():
        _refuse_other_header(rows.take(wordy), wanted)

    # Without a time to vouch for it, a row without numbers is not a row of data.
    kept = np.ones_like(has_number) if timed or in_place else has_number
    if body.not_data is not None:
        kept = kept & ~body.not_data
    if body.malformed is not None and in_place:
        for heading, column in columns.items():
            columns[heading] = column.without(body.malformed, "malformed")
    elif body.malformed is not None and body.malformed.any():
        account.dropped["malformed"] = int(np.count_nonzero(body.malformed))
        kept = kept & ~body.malformed
    account.notes += body.notes
    return rows.take(kept)


def _refuse_other_header(wordy: Rows, wanted: Sequence[Heading]) -> None:
    """Files that were joined end to end repeat their header, and must agree on it."""
    cells = {position: column.array for position, column in wordy.cells.items()}
    distinct = pd.DataFrame(cells, index=wordy.row_numbers).drop_duplicates()
    for number, row in zip(distinct.index[:1000], distinct.to_dict("records"), strict=False):
        written = (heading for heading in wanted if pd.notna(row[heading.position]))
        names = {heading: meaning(str(row[heading.position])) for heading in written}
        is_header = sum(name.role is not None for name in names.values()) >= 2
        is_units = any(name.key in KNOWN_UNITS or not name.key for name in names.values())
        moved = [
            heading
            for heading, name in names.items()
            if (name.key != heading.key and name.role != heading.role)
            or name.remark not in heading.remark
        ]
        if is_header and not is_units and moved:
            raise InputError(
                f"{wordy.row_word.capitalize()} {number} is a second header, which has "
                f"{row[moved[0].position]!r} for {moved[0].name!r}; send each part alone."
            )
