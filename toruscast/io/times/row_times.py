"""The time of each row: from one column, a date and a clock, or a column for each part."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.columns import Mask
from toruscast.io.options import DateOrder
from toruscast.io.tables.cells import as_array, mostly_numbers, numbers, texts
from toruscast.io.tables.headings import CALENDAR, CLOCK, Heading
from toruscast.io.tables.table import Cells
from toruscast.io.times.clocks import clock_column, holds_clocks
from toruscast.io.times.dates import (
    after,
    clock_seconds,
    from_parts,
    read_formatted,
    read_stamps,
    spelled_out,
)
from toruscast.io.times.utc import NO_TIME

_DAY = 86400
_UNIX_EPOCH = np.datetime64("1970-01-01", "s")
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "s")
_SINCE = re.compile(r"(milliseconds|seconds|minutes|hours|days) since ([^,]+)")
_SECONDS_IN = {"milliseconds": 1e-3, "seconds": 1, "minutes": 60, "hours": 3600, "days": _DAY}
_OFFSET = re.compile(r":\d\d(?:[.,]\d+)? ?([-+](?!00:?00)[01]\d):?([0-5]\d)?$")
_SAMPLE_ROWS = 200
_SAYS_UTC = re.compile(r"(^|, )(utc|gmt|z)(,|$)")
_STATED_ORDER: dict[DateOrder, str] = {"dmy": r"dd\Wmm\Wyy", "mdy": r"mm\Wdd\Wyy"}
_DAY_AND_MONTH = re.compile(r"\s*\d\d?[-/.]\d\d?[-/.]\d")


class TimeStyle(NamedTuple):
    """What is known of how the times are written."""

    time_format: str | None = None
    format_is_sure: bool = False
    """If not, times that the format does not fit are read as if there were none."""
    order: DateOrder | None = None
    usual_order: DateOrder | None = None
    """For dates that show no order themselves."""
    ndbc: bool = False


class RowTimes(NamedTuple):
    time: Times
    """NaT where a row has none."""
    local: Mask
    """Which are in the user's zone, since nothing in the file ties them to UTC."""
    used: list[Heading]
    order: DateOrder | None = None

    @property
    def any_local(self) -> bool:
        return bool((self.local & ~np.isnat(self.time)).any())


def row_times(
    cells: Mapping[int, Cells], columns: Mapping[str, Heading], style: TimeStyle
) -> RowTimes:
    times = _as_formatted(cells, columns, style) or _as_written(cells, columns, style)
    if (half := columns.get("half")) and {"time", "hour"} & columns.keys():
        times = _in_half_of_day(times, cells[half.position], half)
    if any(map(says_utc, times.used)):
        return times._replace(local=np.zeros_like(times.local))
    return times


def says_utc(column: Heading) -> bool:
    return column.key in ("utc", "gmt") or _SAYS_UTC.search(column.remark.casefold()) is not None


def written_offsets(cells: Cells) -> list[str]:
    """The offsets from UTC, other than zero, in a sample of these times."""
    if cells.dtype.kind in "Mfiu":
        return []
    found = map(_OFFSET.search, texts(cells.iloc[:: len(cells) // _SAMPLE_ROWS + 1]))
    return sorted({f"{offset[1]}:{offset[2] or '00'}" for offset in found if offset})


def _as_formatted(
    cells: Mapping[int, Cells], columns: Mapping[str, Heading], style: TimeStyle
) -> RowTimes | None:
    """The format covers the date and the clock with a space between them, or the date alone."""
    stamps = [columns[role] for role in ("date", "time") if role in columns]
    if not (style.time_format and stamps) or cells[stamps[0].position].dtype.kind == "M":
        return None
    has_clock = re.search("%[HI]", style.time_format)
    if not has_clock:
        del stamps[1:]
    elif "time" not in columns:
        stamps += [columns[part] for part in CLOCK if part in columns]
    parts = (texts(cells[column.position]) for column in stamps)
    written = [" ".join(row).removesuffix(".0") for row in zip(*parts, strict=True)]
    times = RowTimes(*read_formatted(written, style.time_format), stamps)
    if not style.format_is_sure and np.isnat(times.time).all():
        return None
    return times if has_clock or "date" not in columns else _with_clock(times, cells, columns)


def _as_written(
    cells: Mapping[int, Cells], columns: Mapping[str, Heading], style: TimeStyle
) -> RowTimes:
    stamp = columns.get("time")
    has_day = "date" in columns or "year" in columns
    if stamp and not (has_day and holds_clocks(cells[stamp.position])):
        return _stamps(cells[stamp.position], stamp, style)
    return _with_clock(_days(cells, columns, style), cells, columns)


def _in_half_of_day(times: RowTimes, marks: Cells, column: Heading) -> RowTimes:
    """By a column of a.m. and p.m. A time with an offset is no longer on that clock."""
    start = marks.astype(str).str.strip().str[:1].str.casefold().map({"a": 0, "p": _DAY / 2})
    midnight = times.time.astype("datetime64[D]").astype("datetime64[s]")
    since_twelve = times.time.view(np.int64) % (_DAY // 2)
    moved = after(midnight, since_twelve + start.to_numpy(float))
    return times._replace(time=np.where(times.local, moved, times.time), used=[*times.used, column])


def _days(cells: Mapping[int, Cells], columns: Mapping[str, Heading], style: TimeStyle) -> RowTimes:
    if day := columns.get("date"):
        return _stamps(cells[day.position], day, style)
    used = [columns[part] for part in CALENDAR]
    year, *rest = (numbers(cells[column.position], column.name).values for column in used)
    # NDBC went over to four digits in 1999.
    this_century = (year <= date.today().year - 2000) & (not style.ndbc)
    year = year + np.where((year >= 0) & (year < 100), 1900 + 100 * this_century, 0)
    return RowTimes(from_parts(year, *rest), np.ones(len(year), dtype=bool), used)


def _with_clock(
    days: RowTimes, cells: Mapping[int, Cells], columns: Mapping[str, Heading]
) -> RowTimes:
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
    return RowTimes(after(days.time, seconds), local, days.used + used, days.order)


def _stamps(cells: Cells, column: Heading, style: TimeStyle) -> RowTimes:
    if cells.dtype.kind == "M":
        local = np.full(len(cells), getattr(cells.dtype, "tz", None) is None)
        # Rounded, as times that were stored in floating point fall just short of the second.
        time = as_array(cells).copy()
        if np.datetime_data(time.dtype)[0] != "s":
            time = (time + np.timedelta64(500, "ms")).astype("datetime64[s]")
        return RowTimes(time, local, [column])
    if (values := mostly_numbers(cells)) is not None:
        time, is_local = _counted(values, column)
        return RowTimes(time, np.full(len(cells), is_local), [column])
    if cells.dtype == object:
        _refuse_half_converted(cells.tolist(), column)
    remark = column.remark.casefold()
    stated = (order for order, pattern in _STATED_ORDER.items() if re.search(pattern, remark))
    time, local, order = read_stamps(
        texts(cells), style.order or next(stated, None), style.usual_order
    )
    return RowTimes(time, local, [column], order)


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
    if since := _SINCE.search(spelled_out(column.remark).casefold()):
        origin, *_ = read_stamps([since[2].upper()], None)
        return after(origin, values * _SECONDS_IN[since[1]]), False
    if np.isnan(values).all():
        return np.full(len(values), NO_TIME), False
    typical = float(np.nanmedian(values))
    if (time := _from_digits(values, typical, column)) is not None:
        return time, True
    if 15_000 < typical < 80_000:
        return after(_SPREADSHEET_EPOCH, np.where(values > 10_000, values, np.nan) * _DAY), True
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= abs(typical) / per_second < 1e10:
            seconds = np.floor(values / per_second + 1e-6)
            return after(_UNIX_EPOCH, np.where(np.abs(seconds) > 1e5, seconds, np.nan)), False
    raise InputError(
        f"time: {column.name or 'the first column'} holds numbers such as {typical:g}, which are "
        "not dates; set time to a column of ISO 8601 times or epoch seconds, or set time_format."
    )


def _from_digits(values: Floats, typical: float, column: Heading) -> Times | None:
    """Dates such as 2020031415, if that is what these are."""
    digits = next((n for n in (8, 10, 12, 14) if 1900 <= typical / 10 ** (n - 4) < 2100), None)
    if digits is None:
        return None
    day, clock = np.divmod(values * 10 ** (14 - digits), 10**6)
    midnight = from_parts(day // 10**4, day // 100 % 100, day % 100)
    time = after(midnight, clock_seconds(clock // 10**4, clock // 100 % 100, clock % 100))
    # From March 2030, epoch seconds start with 19 too, and one in a hundred is a valid date.
    mostly_dates = 2 * np.count_nonzero(~np.isnat(time)) > np.count_nonzero(~np.isnan(values))
    is_recent = abs(typical - datetime.now().timestamp()) < 30 * _DAY
    is_epoch = is_recent or column.key.startswith(("epoch", "unix")) or not mostly_dates
    return None if digits == 10 and is_epoch else time
