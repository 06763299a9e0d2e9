"""Times on the way in: ISO 8601 text, local clocks, and the bounds of what is believable."""

import re
import time as clock
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.columns import Mask

Place = Callable[[int], str]
"""Names a row for a message, as its sender would count it."""

NO_TIME = np.datetime64("NaT", "s")
_EARLIEST = np.datetime64("1700-01-01", "s")
_LATEST = np.datetime64("2200-01-01", "s")
CLOCK_SKEW = np.timedelta64(3600, "s")
PLAIN_ISO = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?)(?:\.0+)?(Z|\+00:00)?", re.ASCII)
_FRACTION = re.compile(r"(?:\d[:.]\d\d[:.]\d\d|T\d{6})[.,](\d*[1-9])")
_EPOCH = datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_SECOND = timedelta(seconds=1)


def zone_named(name: str) -> tzinfo:
    """An IANA zone such as `Europe/Oslo`, or a fixed offset such as `+01:00`."""
    try:
        if name.startswith(("+", "-")):
            return datetime.strptime(name, "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise InputError(
            f'timezone: {name!r} is not a known zone; give one such as "Europe/Oslo" or "+01:00".'
        ) from None


def parse_iso(stamps: Sequence[Any]) -> tuple[Times, Mask]:
    """ISO 8601 strings or datetimes as times (NaT for anything else), and which had no offset."""
    if plain := _joined_iso(stamps):
        return plain
    moments = [_moment(stamp) for stamp in stamps]
    local = [moment is not None and moment.tzinfo is None for moment in moments]
    nothing = int(NO_TIME.view(np.int64))
    seconds = [
        nothing if moment is None else (moment - (_EPOCH if naive else _UTC_EPOCH)) // _SECOND
        for moment, naive in zip(moments, local, strict=True)
    ]
    return np.array(seconds, dtype=np.int64).view("datetime64[s]"), np.array(local, dtype=bool)


def _moment(stamp: Any) -> datetime | None:
    if isinstance(stamp, datetime):
        return stamp if stamp == stamp else None  # pandas' NaT is a datetime, unequal to itself.
    try:
        return datetime.fromisoformat(stamp)
    except (TypeError, ValueError):
        return None


def _joined_iso(stamps: Sequence[Any]) -> tuple[Times, Mask] | None:
    try:
        text = "\0".join(stamps) + "\0"
        cells = np.frombuffer(text.encode("ascii"), dtype=f"S{len(stamps[0]) + 1}")
    except (TypeError, ValueError, IndexError):
        return None
    return cast_plain_iso(cells) if len(cells) == len(stamps) else None


def cast_plain_iso(cells: NDArray[np.bytes_]) -> tuple[Times, Mask] | None:
    """As `parse_iso` in one NumPy cast, if all are laid out like the first and none is offset."""
    layout = PLAIN_ISO.fullmatch(cells[0].decode("latin-1"))
    if layout is None or layout.end() >= cells.itemsize:
        return None
    rows = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1)
    width = layout.end(1)
    fixed = [i for i, mark in enumerate(layout[0] + "\0") if i >= width or not mark.isdigit()]
    if (rows[:, fixed] != rows[0, fixed]).any() or (rows[:, 0] < ord("0")).any():
        return None
    try:
        time = rows[:, :width].view(f"S{width}")[:, 0].astype("datetime64[s]")
    except ValueError:
        return None
    return time, np.full(len(time), layout[2] is None)


def never_repeats(time: Times) -> bool:
    """A quick look: whether the times rise or fall all the way."""
    seconds = time.view(np.int64)
    earlier, later = seconds[:-1], seconds[1:]
    return len(time) < 2 or bool((earlier < later).all() or (earlier > later).all())


def refuse_subsecond_steps(time: Times, stamps: Any, place: Place) -> None:
    """A series counts in seconds, and would merge different `stamps` that share one."""
    if never_repeats(time):
        return
    order = np.argsort(time.view(np.int64), kind="stable")
    shared = np.flatnonzero(time[order[1:]] == time[order[:-1]])
    if not len(shared):
        return
    rows = np.stack([order[shared], order[shared + 1]])
    written = np.asarray(stamps, dtype=object if isinstance(stamps, list) else None)[rows]
    if written.dtype.kind not in "Mfiu":
        fractions = [_FRACTION.search(str(stamp)) for stamp in written.ravel().tolist()]
        written = np.array([found[1] if found else "" for found in fractions]).reshape(2, -1)
    if (differ := written[0] != written[1]).any():
        one, other = rows[:, differ.argmax()].tolist()
        raise InputError(
            f"{place(other)}: its time is under a second from that of {place(one).lower()}; "
            "average the rows to one a second or fewer."
        )


def to_utc(
    time: Times, local: Mask, zone: str | None, place: Place, *, observed: bool = True
) -> Times:
    """Convert the `local` times from `zone`. Times that were `observed` cannot lie in the future.

    A time in the hour that the clocks repeat becomes NaT, unless both its turns are there.
    """
    named = None if zone is None else zone_named(zone)
    _refuse(time < _EARLIEST, time, place, "is before the year 1700; correct the date")
    if observed:
        latest = np.datetime64(int(clock.time()), "s") + CLOCK_SKEW
        fault = (
            "is more than an hour in the future; "
            "check the date and the timezone, and send only observations"
        )
    else:
        latest, fault = _LATEST, "is after the year 2200; correct the date"
    if named is not None and local.any():
        _refuse(time > latest + np.timedelta64(1, "D"), time, place, fault)
        time = np.where(local, _from_local(np.where(local, time, NO_TIME), named, place), time)
    _refuse(time > latest, time, place, fault)
    return time


def _refuse(rows: Mask, time: Times, place: Place, fault: str) -> None:
    if np.count_nonzero(rows):
        row = int(rows.argmax())
        raise InputError(f"{place(row)}: {time[row]} {fault}.")


def _from_local(time: Times, zone: tzinfo, place: Place) -> Times:
    import pandas as pd

    index = pd.DatetimeIndex(time)
    one, other = (
        index.tz_localize(zone, ambiguous=np.full(len(time), summer), nonexistent="NaT")
        .tz_convert(None)
        .to_numpy("datetime64[s]")
        for summer in (True, False)
    )
    _refuse(
        np.isnat(one) & ~np.isnat(time),
        time,
        place,
        f"does not exist in {zone}, where the clocks skipped it; "
        'if the logger keeps standard time, give timezone as an offset such as "+01:00"',
    )
    utc: Times = np.minimum(one, other)
    later = np.maximum(one, other)
    twofold = np.flatnonzero(utc < later)
    known = time[~np.isnat(time)]
    if len(twofold) and known[0] > known[-1]:
        twofold = twofold[::-1]
    _, first, turn_of, turns = np.unique(
        time[twofold], return_index=True, return_inverse=True, return_counts=True
    )
    second = np.delete(twofold, first)
    utc[second] = later[second]
    utc[twofold[turns[turn_of] != 2]] = NO_TIME
    return utc
