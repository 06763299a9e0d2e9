"""Find the header among a file's first rows, and what the rows around it state."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.io.options import PAIR_FIELDS, ReadOptions
from toruscast.io.tables.facts import Facts, described_columns, title_facts
from toruscast.io.tables.headings import Heading, heading, in_context, meaning
from toruscast.io.tables.table import MAX_COLUMNS, limit_columns
from toruscast.io.tables.units import KNOWN_UNITS

_VALUE = re.compile(
    r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s?°?$|\d+[-/.:]\w+[-/.:]\d|\d+:\d\d"
    r"|\d\d? [A-Za-z]{3,9} \d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)


class Header(NamedTuple):
    known: int
    """How many of its names are recognised, or were given by the user."""
    headings: list[Heading]
    first_data_row: int
    facts: Facts


def is_comment(first_cell: str) -> bool:
    """Spreadsheets write errors as #N/A or #DIV/0!, which are cells and not comments."""
    return first_cell.startswith(("#", "```")) and not re.match("#(N/A|[A-Z/0]+[!?])", first_cell)


def find_header(head: Iterable[Sequence[str]], options: ReadOptions) -> Header | None:
    """Among a file's first rows, the row of names that says most, with the units below it."""
    given = options.given("time", "phi", "theta", "wind_u", "wind_v", *PAIR_FIELDS)
    wanted = {meaning(getattr(options, name)).key for name in given}
    rows, is_data = [], []
    candidates: dict[int, tuple[bool, int, bool, int]] = {}
    for number, row in enumerate(map(_trimmed, head)):
        values = _is_values(row)
        rows.append(row)
        is_data.append(values and not is_comment(row[0]))
        if number - 1 in candidates and _is_units_of(row, rows[number - 1], wanted):
            continue
        if not values and sum(map(bool, row)) >= 2:
            known = _known(row, wanted)
            surely = known > 1 and _names_angles(row, wanted)
            candidates[number] = (surely, known, not is_comment(row[0]), len(row))
        elif is_data[-1] and len(row) > 2 and candidates and max(candidates.values())[0]:
            break
    if not candidates:
        return None
    number = max(candidates, key=candidates.__getitem__)
    known = candidates[number][1]
    first = next((n for n in range(number + 1, len(rows)) if is_data[n]), len(rows))
    if first == len(rows) and not known:
        return None
    limit_columns(len(rows[number]))
    title, example = rows[:number], rows[first] if first < len(rows) else []
    headings = _headings(title, rows[number], rows[number + 1 : first], example)
    return Header(known, headings, first, title_facts(title))


def lone_header(line: str, options: ReadOptions) -> Header | None:
    """Of a file that is one column of directions to predict from."""
    name = line.strip('" ')
    if re.search(r"[\t;,|]", name):
        return None
    is_angle = meaning(name).role in ANGLE_NAMES or name in (options.phi, options.theta)
    return Header(1, [heading(0, name)], 1, Facts()) if is_angle else None


def _is_units_of(row: Sequence[str], above: Sequence[str], wanted: set[str]) -> bool:
    """NDBC's units row, with its `yr mo dy hr mn sec`, may have pass for a header."""
    units = sum(cell.casefold() in KNOWN_UNITS for cell in row)
    return len(row) == len(above) and units >= 2 and _known(above, wanted) >= 2


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = [cell.strip() for cell in row[: MAX_COLUMNS + 1]]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _names_angles(row: Sequence[str], wanted: set[str]) -> bool:
    """Whether this is surely the header, and not a table of facts about the station."""
    names = [meaning(cell) for cell in row]
    return any(name.role in ("phi", "theta", "x_phi") or name.key in wanted for name in names)


def _is_values(row: Sequence[str]) -> bool:
    """A header may have a number for a name, and data may have words, but not so many."""
    values = sum(_VALUE.match(cell) is not None for cell in row)
    if values == 0:
        return False
    return 2 * values >= len(row) or _known(row, set()) < 2


def _known(row: Sequence[str], wanted: set[str]) -> int:
    meanings = [meaning(cell) for cell in row if cell]
    return sum(name.role is not None or name.key in wanted for name in meanings)


def _headings(
    title: Sequence[Sequence[str]],
    names: Sequence[str],
    below: Sequence[Sequence[str]],
    example: Sequence[str],
) -> list[Heading]:
    names = [names[0].lstrip("#% "), *names[1:]]
    unit_rows = [row for row in below if 0 < len(row) <= len(names) and _is_units(row, names)]
    described = described_columns(title, names)
    headings = []
    for i, name in enumerate(names):
        remark, standard_name = described.get(name, ("", ""))
        units = [*(row[i] for row in unit_rows if i < len(row)), remark]
        column = heading(i, name, ", ".join(filter(None, units)), standard_name)
        headings.append(replace(column, example=example[i]) if i < len(example) else column)
    return in_context(headings)


def _is_units(row: Sequence[str], names: Sequence[str]) -> bool:
    if is_comment(row[0]) and len(row) != len(names):
        return False
    return not any(cell.casefold() in ("na", "nan", "null") for cell in row) and row != names
