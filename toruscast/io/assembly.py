"""Put checked columns together as a series or as pairs, and account for every row."""

import cmath
import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import ANGLE_NAMES, Angles, Floats
from toruscast.data.conventions import WAVE, WIND, Described, Direction, Labels
from toruscast.data.limits import limit_covariates
from toruscast.data.merging import TimeOrder
from toruscast.data.observations import Pairs, Series, Times, as_datetime
from toruscast.io.columns import REASONS, Column, ColumnUse, Mask, Reason
from toruscast.io.positions import Position, place_of
from toruscast.io.quality import Export, Loaded, Quality

PAIR_COLUMNS = ("x.phi", "x.theta", "y.phi", "y.theta")

# Waves mostly run with the wind. Opposite means over this many rows suggest mixed conventions.
_OPPOSED_DEGREES = 135
_OPPOSED_ROWS = 8
_OFFSET_SAMPLE = 20_000
_CLEAR_RESULTANT = 0.1
_RADIANS_ROWS = 30
_SAMPLE_ROWS = 20
_CONFLICT_SHARE = 0.1
_STILL: dict[str, tuple[str, Reason]] = {
    WIND: ("wind_speed", "calm"),
    WAVE: ("wave_height", "dead_sensor"),
}


@dataclass
class Account:
    """What a reader has to say about the input, beyond its columns."""

    dropped: Counter[Reason] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    local_times: bool = False
    station: str | None = None
    position: Position | None = None
    options: dict[str, str | float] = field(default_factory=dict)
    times: dict[str, ColumnUse] = field(default_factory=dict)
    """How each column of times was read."""
    assumed: set[str] = field(default_factory=set)
    export: Export | None = None
    """Its values have been checked before, and stand as they are."""


def assemble_pairs(columns: Iterable[Column], account: Account) -> Loaded:
    """From four columns in radians, in the order of `PAIR_COLUMNS`."""
    angles = dict(zip(PAIR_COLUMNS, columns, strict=True))
    values = [column.values for column in angles.values()]
    description = _described(ANGLE_NAMES, *(angles[n].use.direction for n in PAIR_COLUMNS[:2]))
    return Loaded(
        Pairs(Angles(*values[:2]), Angles(*values[2:]), description=description),
        quality_of(angles, account, needed=PAIR_COLUMNS),
        like_radians(angles.values()),
    )


def assemble_series(
    time: Times,
    columns: Mapping[str, Column],
    account: Account,
    labels: tuple[str, str] = (WAVE, WIND),
) -> Loaded:
    """From phi, theta or both in radians, and covariates, on rows in the order of sending."""
    columns = dict(columns) if account.export else without_still_rows(columns, labels)
    if height := columns.get("wave_height"):
        columns["wave_height"] = height.without(height.values == 0, "dead_sensor")
    time, columns, conflicts = in_time_order(time, columns, account)
    angles, covariates = split(columns)
    directions = (angles[name].use.direction if name in angles else None for name in ANGLE_NAMES)
    series = Series(
        time,
        *as_arrays(columns, len(time)),
        _described(labels, *directions),
        angle_units={name: unit for name, c in covariates.items() if (unit := c.angle_unit)},
        latitude=_latitude(account),
    )
    measured = series.measured
    account.notes += [
        f"{column.use.name} holds text and no numbers, so the data has no {name}."
        for name, column in covariates.items()
        if REASONS.index("unreadable") in column.reasons[:_SAMPLE_ROWS].tolist()
        and np.isnan(column.values).all()
    ]
    account.notes += [
        f"{column.use.name} is never valid, so the data has no {label}."
        for name, label in zip(ANGLE_NAMES, labels, strict=True)
        if measured and name not in measured and (column := angles.get(name))
    ]
    if not angles:
        account.dropped["missing"] = len(time)
    quality = quality_of(angles | covariates, account, needed=measured or angles)
    quality = _with_series_facts(quality, series, conflicts)
    return Loaded(series, quality, like_radians(angles.values()), account.local_times)


def _latitude(account: Account) -> float | None:
    stated = account.export.latitude if account.export else None
    if stated is None or "latitude" in account.options:
        return place_of(account.position, account.options, account.notes)[0]
    return stated


def split(columns: Mapping[str, Column]) -> tuple[dict[str, Column], dict[str, Column]]:
    """The directions, and the covariates."""
    covariates = {name: column for name, column in columns.items() if name not in ANGLE_NAMES}
    limit_covariates(len(covariates))
    return {name: columns[name] for name in ANGLE_NAMES if name in columns}, covariates


def as_arrays(columns: Mapping[str, Column], rows: int) -> tuple[Angles, dict[str, Floats]]:
    values = {name: column.values for name, column in columns.items()}
    angles = (values.pop(n) if n in values else np.full(rows, np.nan) for n in ANGLE_NAMES)
    return Angles(*angles), values


def without_still_rows(
    columns: Mapping[str, Column], labels: tuple[str, str] = (WAVE, WIND)
) -> dict[str, Column]:
    """No wind has no direction, and a sea that is exactly flat is a sensor that has died."""
    moving = dict(columns)
    for name, label in zip(ANGLE_NAMES, labels, strict=True):
        strength, reason = _STILL[label]
        if name in columns and strength in columns:
            moving[name] = columns[name].without(columns[strength].values == 0, reason)
    return moving


def in_time_order(
    time: Times, columns: dict[str, Column], account: Account
) -> tuple[Times, dict[str, Column], int]:
    """One row for each time, and at how many times there was a conflict."""
    seconds = time.view(np.int64)
    if (seconds[1:] > seconds[:-1]).all():
        return time, columns, 0
    order = TimeOrder(time)
    account.dropped["repeated"] += len(time) - len(order.time)
    merged = {name: column.take(order.winners(column.values)) for name, column in columns.items()}
    return order.time, merged, order.conflicts([column.values for column in columns.values()])


def conflicts_abound(conflicts: int, rows: int) -> bool:
    """Whether they are more than a few corrections."""
    return conflicts > max(2, _CONFLICT_SHARE * rows)


@cache
def _described(
    labels: tuple[str, str], phi: Direction | None, theta: Direction | None
) -> Described:
    named = Labels(phi=labels[0], theta=labels[1])
    return Described(labels=named, phi_direction=phi or "from", theta_direction=theta or "from")


def like_radians(angles: Iterable[Column]) -> bool:
    return {column.like_radians for column in angles} - {None} == {True}


def quality_of(columns: Mapping[str, Column], account: Account, needed: Collection[str]) -> Quality:
    """A row is complete where it has the `needed` angles."""
    gaps = {role: np.isnan(column.values) for role, column in columns.items()}
    missing = {
        r: _count(columns[r].reasons[gap]) for r, gap in gaps.items() if np.count_nonzero(gap)
    }
    left_out = account.dropped.copy()
    complete: Mask = np.full(len(next(iter(gaps.values()), ())), bool(needed))
    for role in needed:
        if role in missing:
            left_out.update(_count(columns[role].reasons[gaps[role] & complete]))
            complete &= ~gaps[role]
    rows = int(np.count_nonzero(complete))
    notes = [
        f"{column.use.name} was taken as degrees, but lies within ±2π; it may be in radians."
        for role, column in columns.items()
        if column.like_radians and np.count_nonzero(~gaps[role]) >= _RADIANS_ROWS
    ]
    return Quality(
        rows_read=rows + left_out.total(),
        rows=rows,
        left_out={reason: left_out[reason] for reason in REASONS if left_out.get(reason)},
        missing=missing,
        conflicts=0,
        columns=account.times | {role: column.use for role, column in columns.items()},
        station=account.station,
        position=account.position,
        options=account.options,
        assumed=tuple(sorted(account.assumed)),
        export=account.export,
        notes=account.notes + notes,
    )


def _count(reasons: NDArray[np.int8]) -> dict[Reason, int]:
    return {REASONS[code]: n for code, n in enumerate(np.bincount(reasons).tolist()) if n}


def _with_series_facts(quality: Quality, series: Series, conflicts: int) -> Quality:
    offsets = series.angles.phi - series.angles.theta
    both = ~np.isnan(offsets)
    offsets = offsets[both]
    stepped = both if len(offsets) else ~np.isnan(np.fmax(*series.angles))
    seconds = series.time.view(np.int64)[stepped]
    steps = seconds[1:] - seconds[:-1]
    # An odd stride, so that the sample does not keep to a few hours of the day.
    offset = _mean_offset(offsets[:: len(offsets) // _OFFSET_SAMPLE | 1])
    notes = list(quality.notes)
    if offset is not None and abs(offset) > _OPPOSED_DEGREES and quality.rows >= _OPPOSED_ROWS:
        notes.append(
            f"The two directions are {abs(offset):.0f}° apart on average, close to 180°. If one is "
            'given as "going to", set phi_direction or theta_direction to "to".'
        )
    if conflicts_abound(conflicts, len(series)):
        notes.append(
            f"{conflicts:,} times came more than once with different values, and the later values "
            "were kept. If they are different hours or stations, set time or send each alone."
        )
    facts = {
        "conflicts": conflicts,
        "start": as_datetime(series.time[0]) if len(series) else None,
        "end": as_datetime(series.time[-1]) if len(series) else None,
        "step_seconds": int(np.sort(steps)[(len(steps) - 1) // 2]) if len(steps) else None,
        "mean_offset_degrees": offset,
        "notes": notes,
    }
    return quality.model_copy(update=facts)


def _mean_offset(offsets: Floats) -> float | None:
    """In degrees, or None where the offsets are too scattered to have a mean worth quoting."""
    # Single precision is ten times quicker, and the result is rounded to a tenth of a degree.
    single = offsets.astype(np.float32)
    resultant = complex(np.cos(single).sum(), np.sin(single).sum())
    if abs(resultant) <= _CLEAR_RESULTANT * len(offsets):
        return None
    return round(math.degrees(cmath.phase(resultant)), 1)
