"""Put checked columns together as a series or as pairs, and account for every row."""

import cmath
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import ANGLE_NAMES, Angles
from toruscast.data.conventions import MARINE_LABELS, UNDESCRIBED, WAVE, WIND, Described, Direction
from toruscast.data.merging import TimeOrder
from toruscast.data.observations import Pairs, Series, Times, as_datetime
from toruscast.io.columns import REASONS, Column, ColumnUse, Mask, Reason
from toruscast.io.positions import Position
from toruscast.io.quality import Loaded, Quality
from toruscast.records import PerAngle

PAIR_COLUMNS = ("x.phi", "x.theta", "y.phi", "y.theta")

# Waves mostly run with the wind. Opposite means over this many rows suggest mixed conventions.
_OPPOSED_DEGREES = 135
_OPPOSED_ROWS = 8
_OFFSET_SAMPLE = 20_000
_CLEAR_RESULTANT = 0.1
_RADIANS_ROWS = 30
_SAMPLE_ROWS = 20
_CONFLICT_SHARE = 0.1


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


def assemble_pairs(columns: Iterable[Column], account: Account) -> Loaded:
    """From four columns in radians, in the order of `PAIR_COLUMNS`."""
    angles = dict(zip(PAIR_COLUMNS, columns, strict=True))
    values = [column.values for column in angles.values()]
    directions = _directions(angles["x.phi"], angles["x.theta"])
    description = Described.of(UNDESCRIBED.labels, directions)
    return Loaded(
        Pairs(Angles(*values[:2]), Angles(*values[2:]), description=description),
        quality_of(angles, {}, account, needed=PAIR_COLUMNS),
        like_radians(angles.values()),
    )


def assemble_series(
    time: Times,
    angles: Mapping[str, Column],
    covariates: Mapping[str, Column],
    account: Account,
    labels: PerAngle[str] = MARINE_LABELS,
) -> Loaded:
    """From phi, theta or both in radians, on rows in the order in which they were sent."""
    covariates = dict(covariates)
    angles = without_still_rows(angles, labels, covariates)
    if height := covariates.get("wave_height"):
        covariates["wave_height"] = height.without(height.values == 0, "dead_sensor")

    conflicts = 0
    if not (time[1:] > time[:-1]).all():
        order = TimeOrder(time)
        conflicts = order.conflicts([c.values for c in (*angles.values(), *covariates.values())])
        account.dropped["repeated"] += len(time) - len(order.time)
        time = order.time
        angles, covariates = in_order(angles, order), in_order(covariates, order)

    series = Series(
        time,
        Angles(
            *(angles[n].values if n in angles else np.full(len(time), np.nan) for n in ANGLE_NAMES)
        ),
        {name: column.values for name, column in covariates.items()},
        Described.of(labels, _directions(*map(angles.get, ANGLE_NAMES))),
        angle_units={name: c.angle_unit for name, c in covariates.items() if c.angle_unit},
    )
    measured = series.measured
    account.notes += [
        f"{column.use.name} holds text and no numbers, so the data has no {name}."
        for name, column in covariates.items()
        if REASONS.index("unreadable") in column.reasons[:_SAMPLE_ROWS].tolist()
        and np.isnan(column.values).all()
    ]
    account.notes += [
        f"{column.use.name} is never valid, so the data has no {getattr(labels, name)}."
        for name, column in angles.items()
        if measured and name not in measured
    ]
    if not angles:
        account.dropped["missing"] = len(time)
    quality = quality_of(angles, covariates, account, needed=measured or angles)
    quality = _with_series_facts(quality, series, conflicts)
    return Loaded(series, quality, like_radians(angles.values()), account.local_times)


def without_still_rows(
    angles: Mapping[str, Column], labels: PerAngle[str], covariates: Mapping[str, Column]
) -> dict[str, Column]:
    """No wind has no direction, and a sea that is exactly flat is a sensor that has died."""
    return {
        name: _moving(angle, getattr(labels, name), covariates) for name, angle in angles.items()
    }


def _moving(angle: Column, label: str, covariates: Mapping[str, Column]) -> Column:
    if label == WIND and (speed := covariates.get("wind_speed")):
        return angle.without(speed.values == 0, "calm")
    if label == WAVE and (height := covariates.get("wave_height")):
        return angle.without(height.values == 0, "dead_sensor")
    return angle


def in_order(columns: Mapping[str, Column], order: TimeOrder) -> dict[str, Column]:
    return {name: column.take(order.winners(column.values)) for name, column in columns.items()}


def conflicts_abound(conflicts: int, rows: int) -> bool:
    """Whether they are more than a few corrections."""
    return conflicts > max(2, _CONFLICT_SHARE * rows)


def _directions(*angles: Column | None) -> PerAngle[Direction]:
    phi, theta = ((angle and angle.use.direction) or "from" for angle in angles)
    return PerAngle[Direction](phi=phi, theta=theta)


def like_radians(angles: Iterable[Column]) -> bool:
    return {column.like_radians for column in angles} - {None} == {True}


def quality_of(
    angles: Mapping[str, Column],
    covariates: Mapping[str, Column],
    account: Account,
    needed: Iterable[str],
) -> Quality:
    """A row is complete where it has the `needed` angles."""
    columns = {**angles, **covariates}
    gaps = {role: np.isnan(column.values) for role, column in columns.items()}
    left_out = account.dropped.copy()
    complete: Mask | None = None
    for role in needed:
        lost = gaps[role] if complete is None else gaps[role] & complete
        if lost.any():
            left_out.update(_count(angles[role].reasons[lost]))
        complete = ~lost if complete is None else complete & ~lost
    rows = 0 if complete is None else int(np.count_nonzero(complete))
    notes = [
        f"{column.use.name} was taken as degrees, but lies within ±2π; it may be in radians."
        for role, column in angles.items()
        if column.like_radians and np.count_nonzero(~gaps[role]) >= _RADIANS_ROWS
    ]
    return Quality(
        rows_read=rows + left_out.total(),
        rows=rows,
        left_out={reason: left_out[reason] for reason in REASONS if left_out[reason]},
        missing={
            role: _count(columns[role].reasons[gap]) for role, gap in gaps.items() if gap.any()
        },
        conflicts=0,
        columns=account.times | {role: column.use for role, column in columns.items()},
        station=account.station,
        position=account.position,
        options=account.options,
        notes=account.notes + notes,
    )


def _count(reasons: NDArray[np.int8]) -> dict[Reason, int]:
    return {REASONS[code]: n for code, n in enumerate(np.bincount(reasons).tolist()) if n}


def _with_series_facts(quality: Quality, series: Series, conflicts: int) -> Quality:
    both = np.flatnonzero(series.angles.complete)
    stepped = both if len(both) else np.flatnonzero(~np.isnan(np.fmax(*series.angles)))
    steps = np.diff(series.time.view(np.int64)[stepped])
    # An odd stride, so that the sample does not keep to a few hours of the day.
    offset = _mean_offset(series.angles.take(both[:: len(both) // _OFFSET_SAMPLE | 1]))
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


def _mean_offset(angles: Angles) -> float | None:
    """In degrees, or None where the offsets are too scattered to have a mean worth quoting."""
    # Single precision is ten times quicker, and the result is rounded to a tenth of a degree.
    offsets = (angles.phi - angles.theta).astype(np.float32)
    resultant = complex(np.cos(offsets).sum(), np.sin(offsets).sum())
    if abs(resultant) <= _CLEAR_RESULTANT * len(angles.phi):
        return None
    return round(math.degrees(cmath.phase(resultant)), 1)
