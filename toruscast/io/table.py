"""What every format is reduced to, and how the header is found among title rows."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import pandas as pd

from toruscast.errors import TooLargeError
from toruscast.io.columns import Mask
from toruscast.io.headings import Heading, heading, meaning
from toruscast.io.options import PAIR_FIELDS, ReadOptions

MAX_COLUMNS = 1000
MISSING_MARKS = ["MM", "-", "--", "---", "?", "."]

_VALUE = re.compile(
    r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s?°?$|\d+[-/.:]\w+[-/.:]\d|\d+:\d\d"
    r"|\d\d? [A-Za-z]{3,9} \d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)


@dataclass(frozen=True, eq=False)
class Body:
    """The cells of some columns, keyed by position and indexed by the file's own row numbers."""

    cells: pd.DataFrame
    row_word: str
    malformed: Mask | None = None
    """Rows whose cells may have been cut or shifted."""
    not_data: Mask | None = None
    """Comments and blank lines."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Table:
    """A file's columns, of which only the ones that are needed get read."""

    headings: list[Heading]
    read: Callable[[Sequence[Heading]], Body]
    title: str = ""
    """The text above the header."""


class Header(NamedTuple):
    known: int
    """How many of its names are recognised, or were given by the user."""
    headings: list[Heading]
    first_data_row: int
    title: str


def is_comment(first_cell: str) -> bool:
    """Spreadsheets write errors as #N/A or #DIV/0!, which are cells and not comments."""
    return first_cell.startswith(("#", "```")) and not re.match("#(N/A|[A-Z/0]+[!?])", first_cell)


def find_header(head: Iterable[Sequence[str]], options: ReadOptions) -> Header | None:
    """Among a file's first rows, the row of names that says most, with the units below it."""
    given = options.given("time", "phi", "theta", "wind_u", "wind_v", *PAIR_FIELDS)
    wanted = {meaning(getattr(options, name)).key for name in given}
    rows, is_data = [], []
    candidates: dict[int, tuple[int, bool, int]] = {}
    for number, row in enumerate(map(_trimmed, head)):
        values = _is_values(row)
        rows.append(row)
        is_data.append(values and not is_comment(row[0]))
        if not values and sum(map(bool, row)) >= 2:
            candidates[number] = (_known(row, wanted), not is_comment(row[0]), len(row))
        elif is_data[-1] and len(row) > 2 and candidates:
            best = max(candidates, key=candidates.__getitem__)
            if candidates[best][0] > 1 and _names_angles(rows[best], wanted):
                break
    if not candidates:
        return None
    number = max(candidates, key=candidates.__getitem__)
    known = candidates[number][0]
    first = next((n for n in range(number + 1, len(rows)) if is_data[n]), len(rows))
    if first == len(rows) and not known:
        return None
    if len(rows[number]) > MAX_COLUMNS:
        raise TooLargeError(f"There are more than {MAX_COLUMNS} columns; send only those needed.")
    title = " ".join(cell for row in rows[:number] for cell in row)
    return Header(known, _headings(rows[number], rows[number + 1 : first]), first, title)


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = [cell.strip() for cell in row[: MAX_COLUMNS + 1]]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _names_angles(row: Sequence[str], wanted: set[str]) -> bool:
    """Whether this is surely the header, and not a table of facts about the station."""
    names = [meaning(cell) for cell in row]
    return any(name.role in ("phi", "x_phi") or name.key in wanted for name in names)


def _is_values(row: Sequence[str]) -> bool:
    """A header may have a number for a name, and data may have words, but not so many."""
    values = sum(_VALUE.match(cell) is not None for cell in row)
    if values == 0:
        return False
    return 2 * values >= len(row) or _known(row, set()) < 2


def _known(row: Sequence[str], wanted: set[str]) -> int:
    meanings = [meaning(cell) for cell in row if cell]
    return sum(name.role is not None or name.key in wanted for name in meanings)


def _headings(names: Sequence[str], below: Sequence[Sequence[str]]) -> list[Heading]:
    names = [names[0].lstrip("#% "), *names[1:]]
    unit_rows = [row for row in below if 0 < len(row) <= len(names) and _is_units(row, names)]
    headings = [
        heading(i, name, ", ".join(row[i] for row in unit_rows if i < len(row) and row[i]))
        for i, name in enumerate(names)
    ]
    return _with_calendar_roles(headings)


def _is_units(row: Sequence[str], names: Sequence[str]) -> bool:
    if is_comment(row[0]) and len(row) != len(names):
        return False
    return not any(cell.casefold() in ("na", "nan", "null") for cell in row) and row != names


def _with_calendar_roles(headings: list[Heading]) -> list[Heading]:
    """Beside a year, `DD` is the day and not the wind, and `MM` the month, but `mm` the minute."""
    roles = {column.role for column in headings}
    both = sorted((c for c in headings if c.key == "mm"), key=lambda column: column.name != "MM")
    follows = {"month": "year", "minute": "hour"}
    vacant = [role for role, after in follows.items() if role not in roles and after in roles]
    dated = "year" in roles and "day" not in roles and ("month" in roles or bool(both))
    days = [column for column in headings if column.key == "dd" and dated]
    changes = {**dict(zip(both, vacant, strict=False)), **dict.fromkeys(days[:1], "day")}
    return [replace(c, role=changes[c], rank=0) if c in changes else c for c in headings]


def is_ndbc(headings: Sequence[Heading]) -> bool:
    return [column.key for column in headings[:4]] in (
        ["yy", "mm", "dd", "hh"],
        ["yyyy", "mm", "dd", "hh"],
    )
