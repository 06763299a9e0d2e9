"""The time of each row: from one column, a date and a clock, or a column for each part."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from toruscast.circular.angles import Floats
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.cells import mostly_numbers, numbers, texts
from toruscast.io.clocks import clock_column, holds_clocks
from toruscast.io.columns import Mask
from toruscast.io.dates import after, clock_seconds, from_parts, read_stamps
from toruscast.io.headings import Heading
from toruscast.io.options import DateOrder, ReadOptions
from toruscast.io.plan import CALENDAR, CLOCK
from toruscast.io.times import NO_TIME

_DAY = 86400
_UNIX_EPOCH = np.datetime64("1970-01-01", "s")
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "s")
_SINCE = re.compile(r"(second|minute|hour|day)s? since ([^,]+)")
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": _DAY}
_SAYS_UTC = re.compile(r"(^|, )(utc|gmt|z)(,|$)")
_STATED_ORDER: dict[DateOrder, str] = {"dmy": r"dd\Wmm\Wyy", "mdy": r"mm\Wdd\Wyy"}
_DAY_AND_MONTH = re.compile(r"\s*\d\d?[-/.]\d\d?[-/.]\d")


class RowTimes(NamedTuple):
    time: Times
    """NaT where a row has none."""
    local: Mask
    """Which are in the user's zone, since nothing in the file ties them to UTC."""
    used: list[Heading]

    @property
    def any_local(self) -> bool:
        return bool((self.local & ~np.isnat(self.time)).any())


def row_times(
    cells: pd.DataFrame,
    columns: Mapping[str, Heading],
    options: ReadOptions,
    *,
    ndbc: bool,
) -> RowTimes:
    times = _as_written(cells, columns, options, ndbc)
    if (half := columns.get("half")) and {"time", "hour"} & columns.keys():
        times = _in_half_of_day(times, cells[half.position], half)
    if any(
        _SAYS_UTC.search(column.remark.casefold()) or column.key in ("utc", "gmt")
        for column in times.used
    ):
        return times._replace(local=np.zeros_like(times.local))
    return times


def _as_written(
    cells: pd.DataFrame, columns: Mapping[str, Heading], options: ReadOptions, ndbc: bool
) -> RowTimes:
    stamp = columns.get("time")
    has_day = "date" in columns or "year" in columns
    if stamp and not (has_day and holds_clocks(cells[stamp.position])):
        return RowTimes(*_stamps(cells[stamp.position], stamp, options), [stamp])
    return _with_clock(_days(cells, columns, options, ndbc), cells, columns)


def _in_half_of_day(times: RowTimes, marks: "pd.Series[Any]", column: Heading) -> RowTimes:
    """By a column of a.m. and p.m. A time with an offset is no longer on that clock."""
    start = marks.astype(str).str.strip().str[:1].str.casefold().map({"a": 0, "p": _DAY / 2})
    midnight = times.time.astype("datetime64[D]").astype("datetime64[s]")
    since_twelve = times.time.view(np.int64) % (_DAY // 2)
    moved = after(midnight, since_twelve + start.to_numpy(float))
    return RowTimes(np.where(times.local, moved, times.time), times.local, [*times.used, column])


def _days(
    cells: pd.DataFrame, columns: Mapping[str, Heading], options: ReadOptions, ndbc: bool
) -> RowTimes:
    if day := columns.get("date"):
        return RowTimes(*_stamps(cells[day.position], day, options), [day])
    used = [columns[part] for part in CALENDAR]
    year, *rest = (numbers(cells[column.position], column.name).values for column in used)
    # NDBC went over to four digits in 1999.
    this_century = (year <= date.today().year - 2000) & (not ndbc)
    year = year + np.where((year >= 0) & (year < 100), 1900 + 100 * this_century, 0)
    return RowTimes(from_parts(year, *rest), np.ones(len(cells), dtype=bool), used)


def _with_clock(days: RowTimes, cells: pd.DataFrame, columns: Mapping[str, Heading]) -> RowTimes:
    if "time" in columns:
        used = [columns["time"]]
    elif "hour" in columns:
        used = [columns[part] for part in CLOCK if part in columns]
    else:
        return days
    if (days.time[~np.isnat(days.time)].view(np.int64) % _DAY).any():
        return days
    if len(used) == 1:
        seconds, local = clock_column(cells[used[0].position], used[0])
    else:
        parts = [numbers(cells[column.position], column.name).values for column in used]
        seconds, local = clock_seconds(*[*parts, 0][:3]), days.local
    return RowTimes(after(days.time, seconds), local, days.used + used)


def _stamps(cells: "pd.Series[Any]", column: Heading, options: ReadOptions) -> tuple[Times, Mask]:
    if cells.dtype.kind == "M":
        # Rounded, as times that were stored in floating point fall just short of the second.
        exact = cells.to_numpy("datetime64[ms]") + np.timedelta64(500, "ms")
        return exact.astype("datetime64[s]"), np.full(len(cells), cells.dt.tz is None)
    if (values := mostly_numbers(cells)) is not None:
        time, local = _counted(values, column)
        return time, np.full(len(cells), local)
    if cells.dtype == object:
        _refuse_half_converted(cells.tolist(), column)
    remark = column.remark.casefold()
    stated = (order for order, pattern in _STATED_ORDER.items() if re.search(pattern, remark))
    return read_stamps(texts(cells), options.date_order or next(stated, None))


def _refuse_half_converted(cells: list[Any], column: Heading) -> None:
    """A spreadsheet set to the other order misreads 01/02, and leaves 13/02 as text."""
    text = next((c for c in cells if isinstance(c, str) and _DAY_AND_MONTH.match(c)), None)
    if text and any(isinstance(cell, datetime) for cell in cells):
        raise InputError(
            f"time: {column.name} mixes date cells with text such as {text!r}, so the spreadsheet "
            "may have swapped days and months; import the dates again, or send the original text."
        )


def _counted(values: Floats, column: Heading) -> tuple[Times, bool]:
    """Times given as numbers, told apart by size, and whether they are on a local clock."""
    values = np.where(np.abs(values) < 1e20, values, np.nan)
    if since := _SINCE.search(column.remark.casefold()):
        origin, _ = read_stamps([since[2].upper()], None)
        return after(origin, values * _SECONDS_IN[since[1]]), False
    if np.isnan(values).all():
        return np.full(len(values), NO_TIME), False
    typical = float(np.nanmedian(values))
    for digits in (8, 10, 12, 14):
        # As epoch seconds, ten digits from 19 on would lie in the year 2030 or later.
        if 1900 <= typical / 10 ** (digits - 4) < 2100:
            day, clock = np.divmod(values * 10 ** (14 - digits), 10**6)
            midnight = from_parts(day // 10**4, day // 100 % 100, day % 100)
            return after(
                midnight, clock_seconds(clock // 10**4, clock // 100 % 100, clock % 100)
            ), True
    if 15_000 < typical < 80_000:
        return after(_SPREADSHEET_EPOCH, np.where(values > 10_000, values, np.nan) * _DAY), True
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= abs(typical) / per_second < 1e10:
            seconds = np.floor(values / per_second + 1e-6)
            return after(_UNIX_EPOCH, np.where(np.abs(seconds) > 1e5, seconds, np.nan)), False
    raise InputError(
        f"time: {column.name or 'the first column'} holds numbers such as {typical:g}, which are "
        "not dates; set time to a column of ISO 8601 times or epoch seconds."
    )
