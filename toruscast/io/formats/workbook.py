"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Sequence
from functools import partial
from typing import IO

import pandas as pd

from toruscast.data.limits import HEAD_ROWS
from toruscast.errors import InputError, TooLargeError
from toruscast.io.formats.damage import blaming_the_file
from toruscast.io.options import ChoiceError, ReadOptions
from toruscast.io.tables.header import Header, find_header, is_comment
from toruscast.io.tables.headings import Heading
from toruscast.io.tables.table import MAX_CELLS, MISSING_MARKS, Body, Table

_BLOCK_BYTES = 2**22
_COLUMN_LETTERS = re.compile(rb"""r=["']([A-Za-z]+)\d""")
_ROW_NUMBER = re.compile(rb"""r=["'][A-Za-z]*(\d{1,12})""")


def workbook_table(content: bytes, options: ReadOptions) -> Table:
    with blaming_the_file("workbook"):
        _check_size(content)
        with pd.ExcelFile(io.BytesIO(content), engine="calamine") as workbook:
            sheets = {
                name: pd.read_excel(
                    workbook, name, header=None, dtype=object, na_values=MISSING_MARKS
                )
                for name in _sheet_names(workbook, options)
            }
    name, header = _data_sheet(sheets, options)
    rows = sheets[name].iloc[header.first_data_row :]
    return Table(header.headings, partial(_read, rows), header.facts)


def _check_size(content: bytes) -> None:
    """A sheet is loaded as one rectangle, so a single far cell can cost more than the file."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        cells = 0
        for member in archive.infolist():
            with archive.open(member) as stream:
                cells += _extent(stream)
            if cells > MAX_CELLS:
                raise TooLargeError(
                    f"The workbook spans more than {MAX_CELLS:,} cells, counting empty ones; "
                    "delete stray cells and unused sheets, or save the sheet as CSV."
                )


def _extent(stream: IO[bytes]) -> int:
    rows = columns = 0
    block = b""
    while more := stream.read(_BLOCK_BYTES):
        block = block[-32:] + more
        rows = max(rows, *map(int, {b"0", *_ROW_NUMBER.findall(block)}))
        columns = max(columns, 0, *map(_column_number, set(_COLUMN_LETTERS.findall(block))))
    return rows * columns


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(letters[:8].upper()[::-1]))


def _sheet_names(workbook: pd.ExcelFile, options: ReadOptions) -> list[str]:
    names = [str(name) for name in workbook.sheet_names]
    if options.sheet is None:
        return names
    if options.sheet not in names:
        raise InputError(f"sheet: there is no {options.sheet!r}; choose from {', '.join(names)}.")
    return [options.sheet]


def _data_sheet(sheets: dict[str, pd.DataFrame], options: ReadOptions) -> tuple[str, Header]:
    headers = {
        name: header
        for name, sheet in sheets.items()
        if (header := find_header(sheet[:HEAD_ROWS].fillna("").map(str).values.tolist(), options))
    }
    if not headers:
        raise InputError("No sheet has a row of column names above rows of values; add a header.")
    enough = min(3, max(header.known for header in headers.values()))
    names = [name for name, header in headers.items() if header.known >= enough]
    if len(names) > 1:
        raise ChoiceError(
            f"sheet: several sheets hold data; set sheet to one of {', '.join(names)}.", names
        )
    return names[0], headers[names[0]]


def _read(rows: pd.DataFrame, wanted: Sequence[Heading]) -> Body:
    comments = rows[0].map(lambda cell: isinstance(cell, str) and is_comment(cell))
    cells = {column.position: rows[column.position].infer_objects() for column in wanted}
    return Body(cells, "row", rows.index.to_numpy() + 1, not_data=comments.to_numpy(dtype=bool))
