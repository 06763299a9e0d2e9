"""Dates and clocks as people write them. An order of day and month is shown, or asked for."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from toruscast.circular.angles import Floats
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.columns import Mask
from toruscast.io.options import DateOrder
from toruscast.io.times.utc import NO_TIME, parse_iso

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?P<utc>z|utc|gmt)?"
    r"\s*(?:(?P<sign>[-+])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?",
    re.ASCII,
)
_CLOCK_START = re.compile(r"(?:^|[ t_])(?=\d\d?:\d\d)| (?=\d\d?[.h]\d\d(?:\.\d\d)?$)")
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]+)(?:st|nd|rd|th)?[-/., ]+"
    r"(\d\d?|[a-z]+)(?:st|nd|rd|th)?[-/., ]+(\d{1,4})[., ]*",
    re.ASCII,
)
_SPACED = re.compile(r"(\d{4} \d\d? \d\d?)((?: \d\d){1,3})", re.ASCII)
_SINCE = re.compile(
    r"\b(?:(?P<milliseconds>ms|msecs?|milliseconds?)|(?P<seconds>s|secs?|seconds?)"
    r"|(?P<minutes>mins?|minutes?)|(?P<hours>h|hrs?|hours?)|(?P<days>d|days?)) +since",
    re.IGNORECASE,
)
_LONGEST_STAMP = 64


def from_parts(year: Floats, month: Floats, day: Floats) -> Times:
    """Midnight of each date, or NaT where there is no such date."""
    real = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    real &= (year == np.floor(year)) & (month == np.floor(month)) & (day == np.floor(day))
    months = np.where(real, (year - 1970) * 12 + month - 1, 0).astype(np.int64)
    # Through a table of months, since NumPy's calendar is slow on a long column.
    first = months.min(initial=0)
    starts = np.arange(first, months.max(initial=0) + 2).astype("datetime64[M]").astype("M8[D]")
    days = starts[months - first] + np.where(real, day - 1, 0).astype(np.int64)
    return np.where(real & (days < starts[months - first + 1]), days, NO_TIME)


def after(midnight: Times | np.datetime64, seconds: Floats) -> Times:
    """NaT where the seconds are NaN."""
    known = np.abs(seconds) < 1e13
    return np.where(
        known, midnight + np.rint(np.where(known, seconds, 0)).astype(np.int64), NO_TIME
    )


def read_stamps(
    texts: list[str], order: DateOrder | None, usual: DateOrder | None = None
) -> tuple[Times, Mask, DateOrder | None]:
    """Dates with or without a clock as times (NaT where unreadable).

    Also which had no offset, and the order of day and month if it mattered. The `usual` order
    counts where the dates show none.
    """
    if any(text[:4].isdigit() for text in texts[:: len(texts) // 50 + 1]):
        time, local = parse_iso(texts)
    else:
        time, local = np.full(len(texts), NO_TIME), np.ones(len(texts), dtype=bool)
    rest = np.flatnonzero(np.isnat(time))
    if len(rest):
        days, clocks = zip(*map(_halves, np.array(texts, dtype=object)[rest]), strict=True)
        codes, dates = pd.factorize(np.array(days, dtype=object))
        seconds, local[rest] = read_clocks(clocks)
        midnights, order = _read_dates(dates.tolist(), order, usual)
        time[rest] = after(midnights[codes], seconds)
    return time, local, order


def read_formatted(texts: list[str], time_format: str) -> tuple[Times, Mask]:
    """Times in the codes of `strptime` (NaT where they do not fit), and which had no offset."""
    try:
        if "%y" not in time_format.casefold():
            raise ValueError("it has no year")
        time = pd.to_datetime(
            [text.strip() for text in texts], format=time_format, errors="coerce", utc=True
        )
    except (ValueError, re.error) as error:
        raise InputError(
            f'time_format: {time_format!r} cannot be used ({error}); write it as "%d%m%Y %H%M".'
        ) from None
    local = np.full(len(texts), "%z" not in time_format.casefold())
    return time.tz_convert(None).to_numpy("datetime64[s]"), local


def spelled_out(units: str) -> str:
    """CF's `s since` and `hr since` as `seconds since` and `hours since`."""
    return _SINCE.sub(lambda found: f"{found.lastgroup} since", units)


def _halves(stamp: str) -> tuple[str, str]:
    day, _, clock = stamp.partition(" ")
    if ":" in clock[1:3]:
        return day, clock
    stamp = " ".join(stamp[:_LONGEST_STAMP].lower().split())
    if spaced := _SPACED.fullmatch(stamp):
        return spaced[1], ":".join([*spaced[2].split(), "00"][:3])
    start = _CLOCK_START.search(stamp)
    return (stamp[: start.start()], stamp[start.end() :]) if start else (stamp, "0:00")


def is_clock(text: str) -> bool:
    return _CLOCK.fullmatch(text.strip().lower()) is not None


def read_clocks(texts: Sequence[str]) -> tuple[Floats, Mask]:
    """Seconds after midnight, less any offset (NaN where unreadable), and which had none."""
    codes, clocks = pd.factorize(np.array(texts, dtype=object))
    seconds, local = np.array([_clock(text) for text in clocks]).reshape(-1, 2).T
    return seconds[codes], local[codes].astype(bool)


def _clock(text: str) -> tuple[float, bool]:
    clock = _CLOCK.fullmatch(text[:_LONGEST_STAMP].strip().lower())
    if clock is None:
        return np.nan, True
    hour, minute, second, hours, minutes = (
        int(clock[part] or 0) for part in ("hour", "minute", "second", "hours", "minutes")
    )
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p") if hour <= 12 else 99
    offset = (3600 * hours + 60 * minutes) * (-1 if clock["sign"] == "-" else 1)
    seconds = float(clock_seconds(hour, minute, second))
    return seconds - offset, not (clock["utc"] or clock["sign"])


def clock_seconds(hour: Any, minute: Any, second: Any) -> Floats:
    """NaN for a time that no clock shows. Some loggers end the day at 24:00."""
    with np.errstate(over="ignore", invalid="ignore"):
        seconds = 3600 * hour + 60 * minute + second
    real = (hour >= 0) & (minute >= 0) & (minute < 60) & (second >= 0) & (second <= 60)
    return np.where(real & (seconds <= 86400), seconds, np.nan)


def _read_dates(
    texts: list[str], order: DateOrder | None, usual: DateOrder | None
) -> tuple[Times, DateOrder | None]:
    texts = [text[:_LONGEST_STAMP].lower() for text in texts]
    found = [match.groups() if (match := _DATE.fullmatch(text)) else None for text in texts]
    if order is None:
        order = _shown_order({text: p for text, p in zip(texts, found, strict=True) if p}, usual)
    parts = [_year_month_day(fields, order or "dmy") if fields else (0, 0, 0) for fields in found]
    return from_parts(*np.array(parts, dtype=float).T), order


def _shown_order(dates: dict[str, tuple[str, ...]], usual: DateOrder | None) -> DateOrder | None:
    open_dates = {
        text: [int(field) for field in fields]
        for text, fields in dates.items()
        if all(field.isdigit() for field in fields) and len(fields[0]) <= 2
    }
    ask = 'set date_order to "dmy" or "mdy"'
    if short := [text for text in open_dates if len(dates[text][2]) <= 2]:
        if usual:
            return usual
        raise InputError(f'date_order: the year in {short[0]!r} is unclear; {ask}, or to "ymd".')
    day_first = [text for text, (one, two, _) in open_dates.items() if 31 >= one > 12 >= two]
    month_first = [text for text, (one, two, _) in open_dates.items() if 31 >= two > 12 >= one]
    if day_first and month_first:
        raise InputError(
            f"date_order: {day_first[0]!r} has the day first, but {month_first[0]!r} the month; "
            "write all dates in one order."
        )
    if day_first or month_first:
        return "mdy" if month_first else "dmy"
    unclear = [text for text, (one, two, _) in open_dates.items() if one != two]
    if unclear and usual in (None, "ymd"):
        raise InputError(
            f"date_order: day and month cannot be told apart in {unclear[0]!r}; {ask}."
        )
    return usual if unclear else None


def _year_month_day(fields: tuple[str, ...], order: DateOrder) -> tuple[int, int, int]:
    if not fields[0].isdigit():
        order = "mdy"
    elif len(fields[0]) == 4:
        order = "ymd"
    elif not fields[1].isdigit() and (order == "mdy" or len(fields[2]) == 4):
        order = "dmy"
    parts = dict(zip(order, fields, strict=True))
    if not parts["d"].isdigit():
        return 0, 0, 0
    year = int(parts["y"])
    if len(parts["y"]) <= 2:
        year += 2000 if 2000 + year <= date.today().year else 1900
    month = int(parts["m"]) if parts["m"].isdigit() else _MONTH_NUMBERS.get(parts["m"], 0)
    return year, month, int(parts["d"])
