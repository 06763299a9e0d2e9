"""Find the lines that were cut short or shifted, which pandas would pad or trim in silence."""

import csv
import io
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toruscast.errors import InputError, TooLargeError
from toruscast.io.columns import Mask
from toruscast.io.tables.header import is_comment

Counts = NDArray[np.intp]

SPACES = " "
_LONGEST_LINE = 2**16 - 1
_BLOCK_LINES = 1024
# A number of fields on this share of the lines is the writer's habit, and not damage.
_HABIT_SHARE = 0.02


class Shapes(NamedTuple):
    line_numbers: Counts
    malformed: Mask
    short: Mask
    not_data: Mask
    notes: list[str]


class _Lines(NamedTuple):
    numbers: Counts
    fields: Counts
    """Zero for a blank line."""
    filled: Counts
    """The fields up to the last one with something in it, where there are too many."""
    comments: Mask


def check_shapes(body: bytes, separator: str, width: int, first_line: int, ndbc: bool) -> Shapes:
    """Compare each line's number of fields with the header's `width`."""
    quoted = separator != SPACES and b'"' in body
    lines = _quoted_lines(body, separator) if quoted else _plain_lines(body, separator, width)
    data = (lines.filled > 0) & ~lines.comments
    if separator == SPACES:
        # A blank leaves no trace, so a short line is shifted. But NDBC may omit its last column.
        sound = (lines.fields == width) | (ndbc & (lines.fields == width - 1))
    else:
        alike = np.bincount(lines.fields, weights=data)[lines.fields]
        habit = alike >= min(data.sum(), max(2, _HABIT_SHARE * data.sum()))
        sound = (lines.fields == width) | (habit & (lines.filled <= width))
    malformed = data & ~sound
    numbers = lines.numbers + first_line

    notes = []
    if malformed.any():
        row = int(malformed.argmax())
        found = f"Line {numbers[row]} has {lines.fields[row]} fields, but the header has {width}"
        if 2 * malformed.sum() > data.sum():
            raise InputError(
                f"{found}, and most lines are like it; give each line one value per name, "
                "and quote values that hold the separator, such as decimal commas."
            )
        notes.append(f"{found}. Such lines were left out, since their values may have shifted.")
    if len(data) > 1 and data[-1] and not malformed[-1] and _ends_early(body, separator, lines):
        malformed[-1] = True
        notes.append(f"Line {numbers[-1]}, the last, looks cut short and was left out.")
    blank = (lines.filled == 0) & (lines.fields <= 1)
    return Shapes(numbers, malformed, data & (lines.fields < width), lines.comments | blank, notes)


def _ends_early(body: bytes, separator: str, lines: _Lines) -> bool:
    """Whether an unended last line lacks fields, or decimals that all those before it have."""
    if body.endswith(b"\n"):
        return False
    if lines.fields[-1] < lines.fields[-20:-1].min():
        return True
    mark = None if separator == SPACES else separator.encode()
    recent = [line for line in body[-_LONGEST_LINE:].split(b"\n")[-100:] if line.strip()]
    ends = [line.rsplit(mark, 1)[-1].strip().replace(b",", b".").partition(b".") for line in recent]
    *before, last = (len(decimals) for whole, _, decimals in ends)
    return len(before) > 2 and len(set(before)) == 1 and last < before[0] and ends[-1][0].isdigit()


def _plain_lines(body: bytes, separator: str, width: int) -> _Lines:
    text = np.frombuffer(body if body.endswith(b"\n") else body + b"\n", dtype=np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    if (ends - starts).max() > _LONGEST_LINE:
        raise TooLargeError(f"A line is over {_LONGEST_LINE:,} bytes long; send one row per line.")
    fields = np.empty(len(ends), dtype=np.intp)
    for first in range(0, len(ends), _BLOCK_LINES):
        rows = slice(first, first + _BLOCK_LINES)
        block = text[starts[first] : ends[rows][-1] + 1]
        marks = _field_ends(block, separator).view(np.uint8)
        fields[rows] = np.add.reduceat(marks, starts[rows] - starts[first], dtype=np.uint16)

    filled = fields.copy()
    if separator != SPACES:
        fields += 1
        filled = np.where(ends > starts, fields, 0)
        padding = f"{separator} ".encode()
        for row in np.flatnonzero((fields != width) & (filled > 0)).tolist():
            line = body[starts[row] : ends[row]].rstrip(padding)
            filled[row] = line.count(padding[:1]) + bool(line)
    comments = np.isin(text[starts], list(b"#`"))
    comments[comments] = [is_comment(body[i : i + 9].decode("latin-1")) for i in starts[comments]]
    return _Lines(np.arange(len(ends)), fields, filled, comments)


def _field_ends(block: NDArray[np.uint8], separator: str) -> Mask:
    if separator != SPACES:
        return np.equal(block, ord(separator))
    ink = block > ord(" ")
    ink[:-1] &= ~ink[1:]
    return ink


def _quoted_lines(body: bytes, separator: str) -> _Lines:
    stream = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8", errors="replace")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    shapes = (
        (reader.line_num - 1, len(row), _filled(row), bool(row) and is_comment(row[0]))
        for row in reader
    )
    numbers, fields, filled, comments = np.fromiter(shapes, dtype=(np.intp, 4)).T
    return _Lines(numbers, fields, filled, comments.astype(bool))


def _filled(row: list[str]) -> int:
    count = len(row)
    while count and not row[count - 1]:
        count -= 1
    return count
