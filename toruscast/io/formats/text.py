"""Text tables: NDBC's columns of spaces, CSV and TSV."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from toruscast.data.limits import HEAD_ROWS, limit_rows, limit_unpacked
from toruscast.errors import InputError
from toruscast.io.exports import is_export
from toruscast.io.formats import ndbc
from toruscast.io.formats.ragged_lines import SPACES, check_shapes
from toruscast.io.options import ReadOptions
from toruscast.io.tables.facts import Facts
from toruscast.io.tables.header import Header, find_header, lone_header
from toruscast.io.tables.headings import Heading, called, heading
from toruscast.io.tables.table import MISSING_MARKS, Body, Cells, Table
from toruscast.io.times.clocks import DIGIT_CLOCK
from toruscast.io.times.utc import PLAIN_ISO, cast_plain_iso

_SEPARATORS = ("\t", ";", ",", "|", SPACES)
_HEAD_BYTES = 2**17
_SAMPLE_BYTES = 2000
_STAMP = "S48"
_FORMATS = "send NDBC text, CSV or TSV in UTF-8, JSON, Parquet, xlsx or NetCDF"


def text_table(content: bytes, options: ReadOptions) -> Table:
    if b"\0" in content:
        raise InputError(
            f"The file has zero bytes in it, so it is binary, UTF-16 or damaged; {_FORMATS}."
        )
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head = content[:_HEAD_BYTES].split(b"\n", HEAD_ROWS)[:HEAD_ROWS]
    lines = b"\n".join(head).decode("utf-8-sig", errors="replace").split("\n")
    separator, header = _layout(lines, options)
    start = sum(len(line) + 1 for line in head[: header.first_data_row])
    first_row = next(_split(lines[header.first_data_row :], separator), [])
    stamped = {i for i, cell in enumerate(first_row) if PLAIN_ISO.fullmatch(cell)}
    # Kept as text, since only its zeros tell the clock 0010 from the hour 10.
    clocks = {i for i, cell in enumerate(first_row) if DIGIT_CLOCK.fullmatch(cell)}
    clocks &= {column.position for column in header.headings if column.role in ("time", "hour")}
    types = dict.fromkeys(stamped, _STAMP) | dict.fromkeys(clocks, "str")
    if options.time_format:
        types |= dict.fromkeys(_time_positions(header.headings, options), "str")
    table = Table(
        header.headings, partial(_read, content[start:], separator, header, types), header.facts
    )
    return ndbc.with_conventions(table) if separator == SPACES else table


def _time_positions(headings: Sequence[Heading], options: ReadOptions) -> list[int]:
    given = [
        column for name in (options.time or "").split(",") for column in called(headings, name)
    ]
    return [c.position for c in headings if c in given or c.role in ("time", "date")]


def _layout(lines: list[str], options: ReadOptions) -> tuple[str, Header]:
    """The separator under which a header is found, and most of its names are known."""
    layouts: list[tuple[str, Header]] = []
    text = "".join(lines)
    # An export's own text, such as a label, could pass for a header.
    is_ours = is_export(lines[0]) and "".join(lines[1:2]).endswith(",coming from")
    if is_ours and is_export(names := next(csv.reader(lines[:1]))):
        first = next(csv.reader(lines[1:2]), [])
        examples = zip(names, [*first, *[""] * len(names)], strict=False)
        headings = [
            replace(heading(i, name), example=cell) for i, (name, cell) in enumerate(examples)
        ]
        return ",", Header(len(names), headings, 1, Facts())
    if (header := lone_header(lines[0], options)) and not any(
        separator in line.strip() for line in lines[1:] for separator in _SEPARATORS
    ):
        return ";", header
    for separator in _SEPARATORS:
        # Spaces also split names and dates, so they count only where nothing else will do.
        settled = separator == SPACES and any(header.known > 1 for _, header in layouts)
        if settled or (separator != SPACES and separator not in text):
            continue
        if header := find_header(_split(lines, separator), options):
            layouts.append((separator, header))
    if not layouts:
        cause = "has no row of column names above rows of values" if text.strip() else "is empty"
        raise InputError(f"The file {cause}; {_FORMATS}, with a header row.")
    return max(layouts, key=lambda layout: layout[1].known)


def _split(lines: list[str], separator: str) -> Iterator[list[str]]:
    """Each line on its own, so that a stray quote in a title cannot swallow the header."""
    for line in lines:
        if separator == SPACES:
            yield re.sub(r"^\s*#\s+", "#", line).split()
        else:
            yield next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _read(
    body: bytes, separator: str, header: Header, types: dict[int, str], wanted: Sequence[Heading]
) -> Body:
    """`types` are those of the columns that pandas should not guess."""
    width = len(header.headings)
    lines = body.count(b"\n")
    limit_rows(lines)
    limit_unpacked(lines * width)
    positions = sorted({column.position for column in wanted})
    first_line = header.first_data_row + 1
    try:
        shapes = check_shapes(
            body, separator, width, first_line, ndbc.has_calendar(header.headings)
        )
        cells = _cells(body, separator, width, positions, types)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(
            f"The rows cannot be split ({str(error).strip()}); look for a quote that is not closed."
        ) from None
    cells = cells.reindex(pd.RangeIndex(len(shapes.line_numbers)))
    columns = {position: cells[position] for position in positions}
    malformed = shapes.malformed | ndbc.lost_a_field(columns, shapes.short, wanted)
    return Body(columns, "line", shapes.line_numbers, malformed, shapes.not_data, shapes.notes)


def _cells(
    body: bytes, separator: str, width: int, positions: list[int], types: dict[int, str]
) -> pd.DataFrame:
    spaced = separator == SPACES
    # A full first row, or pandas would take the width from a row that may be short.
    names = separator.join(map(str, range(width))).encode() + b"\n"
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        cells = pd.read_csv(
            io.BytesIO(names + body),
            sep=r"\s+" if spaced else separator,
            usecols=positions,
            index_col=False,
            quoting=csv.QUOTE_NONE if spaced else csv.QUOTE_MINIMAL,
            # This option, and making a string of each time, both halve pandas' speed.
            skipinitialspace=b'"' in body or f"{separator} ".encode() in body[:_SAMPLE_BYTES],
            dtype={str(position): types[position] for position in positions if position in types},
            skip_blank_lines=False,
            na_values=MISSING_MARKS,
            decimal="," if _has_decimal_commas(body, separator) else ".",
            encoding_errors="replace",
        )
    cells.columns = pd.Index(positions)
    for position in positions:
        if types.get(position) == _STAMP:
            cells[position] = _times_or_text(cells[position].to_numpy())
    return cells


def _times_or_text(cells: NDArray[np.bytes_]) -> Cells:
    if cast := cast_plain_iso(cells):
        time, local = cast
        return pd.Series(pd.DatetimeIndex(time, tz=None if local[0] else "UTC"))
    return pd.Series([cell.decode(errors="replace") or None for cell in cells.tolist()], dtype=str)


def _has_decimal_commas(body: bytes, separator: str) -> bool:
    """Only a shortcut: cells that pandas leaves as text are read with either mark."""
    return separator != "," and re.search(rb"\d,\d\d?(?!\d)", body[:_SAMPLE_BYTES]) is not None
