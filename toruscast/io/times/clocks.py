"""A column that gives the time of day, beside one that gives the date."""

import re

import numpy as np
import pandas as pd

from toruscast.circular.angles import Floats
from toruscast.errors import InputError
from toruscast.io.columns import Mask
from toruscast.io.tables.cells import mostly_numbers, texts
from toruscast.io.tables.headings import Heading
from toruscast.io.tables.table import Cells
from toruscast.io.times.dates import clock_seconds, is_clock, read_clocks

DIGIT_CLOCK = re.compile(r"\d{4}|\d{6}|\d\d[.,]\d\d")
_SAMPLE_ROWS = 200


def holds_clocks(cells: Cells) -> bool:
    if cells.dtype.kind == "M":
        return False
    sample = cells.dropna()[:_SAMPLE_ROWS]
    if sample.dtype.kind in "fiu":
        return bool((sample <= 2400).all())
    return any(is_clock(text) or re.fullmatch(r"\d{1,4}|\d{6}", text) for text in texts(sample))


def clock_column(cells: Cells, column: Heading) -> tuple[Floats, Mask]:
    """Seconds after midnight (NaN where unreadable), and which had no offset."""
    values = mostly_numbers(cells)
    if values is None:
        return read_clocks(texts(cells))
    written = texts(cells.dropna()[:_SAMPLE_ROWS])
    digits = np.median([len(re.split("[.,]", text.strip())[0]) for text in written])
    past_24 = np.count_nonzero(values > 24) > np.count_nonzero((values > 0) & (values <= 24))
    if digits > 4:
        seconds = clock_seconds(values // 10_000, values // 100 % 100, values % 100)
    elif digits > 2 or past_24 or "hhmm" in (column.key, column.remark.casefold()):
        seconds = clock_seconds(values // 100, values % 100, 0)
    else:
        seconds = _from_hours(values, column.name, padded=bool(digits == 2))
    return seconds, np.ones(len(cells), dtype=bool)


def _from_hours(values: Floats, name: str, *, padded: bool) -> Floats:
    """10.30 is half past ten, and so are 10.5 and, as a share of the day, 0.4375."""
    hundredths = np.round(values % 1 * 100, 6)
    endings = set(pd.unique(hundredths[~np.isnan(values)]).tolist())
    may_be_minutes = endings <= set(range(60))
    if may_be_minutes and endings <= set(range(0, 60, 5)) and not endings <= {0, 25, 50}:
        return clock_seconds(values // 1, hundredths, 0)
    if 0 < np.fmax.reduce(values, initial=0.0) < 1 and not padded:
        return values * 86400
    if may_be_minutes and endings not in ({0}, {0, 50}):
        raise InputError(
            f"time: {name} has values such as {values[hundredths > 0][0]:.2f}, which may be "
            "decimal hours or hours and minutes; write them as 10:30."
        )
    return clock_seconds(values, 0, 0)
