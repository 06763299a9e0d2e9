"""Refuse a file that says something of itself which the defaults would get wrong."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from toruscast.data.limits import MAX_RUN_LEAD
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.assembly import conflicts_abound
from toruscast.io.options import ReadOptions
from toruscast.io.series.precedent import Request
from toruscast.io.series.rows import Rows
from toruscast.io.tables.cells import mostly_numbers, texts
from toruscast.io.tables.headings import Heading
from toruscast.io.times.row_times import RowTimes
from toruscast.io.times.utc import never_repeats, parse_iso

_ZONE = (
    r"(?<!=)\b(local|lt|([abcehijklmp]|a[cekw]|nz)[sd]t|[cew]es?t)\b(?<!not local)"
    r"|\b(sast|wat|eat|msk|mes?z|gst|pkt|npt|ict|sgt|myt|hkt|pht|wib|brt|clt|[cep]t)\b"
    r"|\b(utc|gmt) ?[-+−] ?0?[1-9][\d:]*|(?<![\w:])[-+−](?!00:00)[01]\d:\d\d"
    r"|\b(africa|america|asia|atlantic|australia|canada|europe|indian|pacific|us)/\w*"
)
# A title may also give the hour of its export, or the address of a station.
_ZONE_OF_TIMES = (
    rf"\b(times?|timestamps|(time)?zone)\W+?((are|is|given|in)\W+?)*({_ZONE})|(?<!not )local time"
    r"|\b(utc|gmt) offset( \(?h[ours]*\)?)?[ :=]+[-+−]?0?[1-9][\d:.]*"
)
_UTC = re.compile(r"(etc/)?(utc|gmt|z)?[-+]?[0:.]*")
_GOING_TO = re.compile(
    r"(going|travell?ing|blowing|propagating) to|oceanographic convention"
    r"|convention\W+(is )?oceanographic"
    r"|\b(blows?|travels?|propagates?) to(wards?)?\b(?! (the )?(east|north))"
)
_TELLING_ROWS = 12
_SET_ZONE = 'set timezone to a zone such as "Europe/Oslo", or to an offset.'


def check_zone(times: RowTimes, rows: Rows, zones: Sequence[Heading], title: str) -> list[str]:
    """Before local times are given a zone: refuse one that the file names, and note any other."""
    marks = {
        repr(column.name): _found(_ZONE, f"{column.name} {column.remark}") for column in times.used
    }
    for column in zones:
        if _is_wave_period(rows, column):
            continue
        others = (zone for zone in _distinct(rows, column) if not _UTC.fullmatch(zone))
        marks[f"the column {column.name!r}"] = next(others, None)
    marks["the title"] = _found(_ZONE_OF_TIMES, title)
    for place, zone in marks.items():
        if zone:
            raise InputError(
                f"timezone: {place} says {zone!r}, and the times have no offsets; {_SET_ZONE}"
            )
    if zone := _found(_ZONE, title):
        return [f"The times were taken as UTC; the title says {zone!r}. If need be, {_SET_ZONE}"]
    return []


def _is_wave_period(rows: Rows, column: Heading) -> bool:
    """Tz is also the zero-crossing period. A zone's offset takes two values at most."""
    cells = rows.cells[column.position]
    periods = mostly_numbers(cells) if column.key == "tz" else None
    if periods is None:
        return False
    distinct = np.unique(periods[~np.isnan(periods)])
    if column.name.startswith("Tz") or len(distinct) > 2 or (distinct % 0.25).any():
        return True
    # A few rows cannot show whether it varies, but a period has decimals and a height beside it.
    has_height = any(heading.role == "wave_height" for heading in rows.numbers)
    return has_height and cells.dtype.kind == "f" and len(periods) < _TELLING_ROWS


def check_convention(angles: Sequence[Heading], title: str, options: ReadOptions) -> None:
    """A title does not say which of the columns it means."""
    stated = options.given("phi_direction", "theta_direction") or any(a.direction for a in angles)
    if not stated and (words := _found(_GOING_TO, title)):
        raise InputError(
            f"phi_direction: the file says {words!r}; "
            'set phi_direction and theta_direction to "to" or "from".'
        )


def refuse_runs(headings: Sequence[Heading], request: Request) -> None:
    """Unless the user names the time, a column that is surely of issue times tells of runs."""
    sure = [c for c in headings if c.role in ("issued", "lead") and c.rank == 0]
    if sure and not request.hints.time:
        raise _holds_runs(sure[0])


def _holds_runs(column: Heading) -> InputError:
    return InputError(
        f"The table has the column {column.name!r}, so it holds a model's runs, and not "
        "observations; send it as guidance. If it does hold observations, remove that column."
    )


def forecast_notes(time: Times, issued: str | None) -> list[str]:
    if not issued:
        return []
    leads = (time - parse_iso([issued])[0]).view(np.int64)
    if 2 * np.count_nonzero((leads > 0) & (leads < MAX_RUN_LEAD.total_seconds())) > len(time):
        return [f"The file was issued at {issued}, so it is a forecast; send it as guidance."]
    return []


def require_one_series(
    time: Times, rows: Rows, sites: Sequence[Heading], headings: Sequence[Heading]
) -> None:
    """Rows are merged by time, which must not blend two stations or runs, or the hours of a day."""
    if never_repeats(time):
        return
    repeated = pd.Index(time).duplicated()
    timing = [column for column in headings if column.role in ("issued", "lead")]
    if timing and conflicts_abound(repeated.sum(), len(time)):
        raise _holds_runs(timing[0])
    for site in sites:
        place = rows.cells[site.position].ffill().to_numpy()
        elsewhere = repeated & ~pd.DataFrame({"time": time, "site": place}).duplicated().to_numpy()
        if elsewhere.any():
            raise InputError(
                f"{rows.place(int(elsewhere.argmax()))} repeats a time with another {site.name}, "
                "so the file holds several places; send one place at a time."
            )
    if repeated.sum() > max(2, len(time) / 2) and not (time.view(np.int64) % 86400).any():
        raise InputError(
            "time: most rows share a date, and have no time of day; "
            'set time to both columns, such as "date,clock".'
        )


def _found(pattern: str | re.Pattern[str], text: str) -> str | None:
    match = text and re.search(pattern, text.casefold().replace("_", " "))
    return match[0] if match else None


def _distinct(rows: Rows, column: Heading) -> list[str]:
    written = texts(rows.cells[column.position][rows.measured].dropna().drop_duplicates())
    tidy = (" ".join(text[:64].casefold().split()).removesuffix(".0") for text in written)
    return [text for text in dict.fromkeys(tidy) if text]
