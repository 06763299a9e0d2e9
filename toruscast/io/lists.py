"""Load columns that a program sent. It can say `null`, so any bad value is an error."""

import math
import reprlib
import struct
from collections.abc import Mapping, Sequence
from datetime import datetime
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import FULL_TURN, TURN, Angles, Floats, Units
from toruscast.data.conventions import COMING_FROM, Direction, Directions
from toruscast.data.limits import limit_covariates, limit_rows
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.assembly import PAIR_COLUMNS, Account, assemble_pairs, assemble_series
from toruscast.io.columns import (
    ANY_COVARIATE_RANGE,
    COVARIATE_RANGES,
    COVARIATE_UNITS,
    LARGEST_ANGLE,
    Column,
    ColumnUse,
    is_nines,
    radians_from,
)
from toruscast.io.quality import Loaded
from toruscast.io.times.utc import parse_iso, refuse_subsecond_steps, to_utc

Values = Sequence[float | None] | NDArray[Any]
"""A list with None for a missing value, or an array with NaN."""

_SEND_NULL = "send null for a missing value"
# Below this many rows, plain Python is quicker than NumPy's cost per call.
_FEW_ROWS = 48


def load_angles(
    phi: Values | None,
    theta: Values | None,
    *,
    units: Units,
    field: str = "x",
    directions: Directions = COMING_FROM,
) -> Angles:
    """Predictors to forecast from, in radians. `field` is their name in messages.

    An angle that is None is NaN throughout.
    """
    if phi is None or theta is None:
        if (given := theta if phi is None else phi) is None:
            raise InputError(f"{field}: there is neither phi nor theta; give at least one.")
        absent = np.full(len(given), np.nan)
        phi, theta = (absent, given) if phi is None else (given, absent)
    if len(phi) != len(theta) or len(phi) > _FEW_ROWS:
        _require_one_length({f"{field}.phi": phi, f"{field}.theta": theta})
    return Angles(
        _radians(phi, f"{field}.phi", units, directions.phi),
        _radians(theta, f"{field}.theta", units, directions.theta),
    )


def load_pairs(
    x_phi: Values, x_theta: Values, y_phi: Values, y_theta: Values, *, units: Units
) -> Loaded:
    """Predictors and responses, row by row."""
    sent = dict(zip(PAIR_COLUMNS, (x_phi, x_theta, y_phi, y_theta), strict=True))
    _require_one_length(sent)
    columns = [_angle_column(values, name, units, "from") for name, values in sent.items()]
    return assemble_pairs(columns, Account())


def load_series(
    time: Sequence[str | datetime] | Times,
    phi: Values | None = None,
    theta: Values | None = None,
    covariates: Mapping[str, Values] | None = None,
    *,
    units: Units,
    phi_direction: Direction = "from",
    theta_direction: Direction = "from",
    timezone: str | None = None,
) -> Loaded:
    """Observations in any order, of both directions or of one.

    Times without an offset are in `timezone`, or else UTC. A direction that is None is NaN
    throughout the series.
    """
    covariates = covariates or {}
    limit_covariates(len(covariates))
    sent = {name: values for name, values in (("phi", phi), ("theta", theta)) if values is not None}
    fields = {f"covariates.{name}": values for name, values in covariates.items()}
    _require_one_length({"time": time, **sent, **fields})
    utc, local_times = _times(time, timezone)
    directions = {"phi": phi_direction, "theta": theta_direction}
    return assemble_series(
        utc,
        ColumnUse(name="time", units=timezone or "UTC"),
        {
            name: _angle_column(values, name, units, directions[name])
            for name, values in sent.items()
        },
        {name: _covariate(values, name) for name, values in covariates.items()},
        Account(local_times=local_times),
    )


def _require_one_length(columns: Mapping[str, Sequence[Any] | NDArray[Any]]) -> None:
    (first, rows), *others = ((name, len(values)) for name, values in columns.items())
    limit_rows(rows)
    for name, length in others:
        if length != rows:
            raise InputError(
                f"{name}: its length is {length}, but that of {first} is {rows}; "
                f"give each column one value per row, and {_SEND_NULL}."
            )


def _radians(values: Values, field: str, units: Units, direction: Direction) -> Floats:
    if len(values) <= _FEW_ROWS and direction == "from" and units in FULL_TURN:
        turn = FULL_TURN[units]
        plain = [
            angle % turn % turn * (TURN / turn) % TURN
            for angle in values
            if (type(angle) is float or type(angle) is int) and -turn <= angle <= turn
        ]
        if len(plain) == len(values):
            return np.array(plain)
    return radians_from(_angles(values, field, units), units, direction)


def _angle_column(values: Values, field: str, units: Units, direction: Direction) -> Column:
    if direction not in ("from", "to"):
        raise InputError(f'{field}_direction: {direction!r} is unknown; give "from" or "to".')
    column = Column.of(_angles(values, field, units), ColumnUse(name=field))
    return column.in_radians(units, direction)


def _angles(values: Values, field: str, units: Units) -> Floats:
    if units not in FULL_TURN:
        raise InputError(f'units: {units!r} is unknown; give "degrees" or "radians".')
    angles = _numbers(values, field)
    beyond = np.abs(angles) > LARGEST_ANGLE[units]
    if not beyond.any():
        return angles
    row = int(beyond.argmax())
    found = f"{field}[{row}]: {angles[row]:g}"
    if abs(angles[row]) <= LARGEST_ANGLE["degrees"]:
        raise InputError(
            f'{found} is beyond ±2π, so these look like degrees; set units to "degrees", '
            f"or, if it is a filler, {_SEND_NULL}."
        )
    raise InputError(f"{found} is not an angle, as it is beyond a full turn; {_SEND_NULL}.")


def _covariate(values: Values, name: str) -> Column:
    field = f"covariates.{name}"
    if name in ("time", "phi", "theta"):
        raise InputError(f"{field}: the series has a column of that name; choose another.")
    numbers = _numbers(values, field)
    low, high = COVARIATE_RANGES.get(name, ANY_COVARIATE_RANGE)
    bad = (numbers < low) | (numbers >= high)
    if name not in COVARIATE_RANGES:
        bad |= is_nines(numbers) & ((numbers <= -999) | (numbers == 9999))
    unit = COVARIATE_UNITS.get(name)
    if bad.any():
        row = int(bad.argmax())
        expected = f" ({low} to under {high} {unit})" if unit else ""
        raise InputError(
            f"{field}[{row}]: {numbers[row]:g} is a filler or out of range{expected}; {_SEND_NULL}."
        )
    return Column.of(numbers, ColumnUse(name=name, units=unit))


def _numbers(values: Values, field: str) -> Floats:
    if not isinstance(values, list | tuple):
        array = np.asanyarray(values)
        if array.ndim != 1:
            raise InputError(f"{field}: this is not one column; give a flat list of numbers.")
        if array.dtype.kind not in "fiu":
            return _numbers(array.tolist(), field)
        numbers: Floats = np.ma.filled(array.astype(np.float64), np.nan)
        _require_numbers(numbers, np.flatnonzero(np.isinf(numbers)).tolist(), field)
        return numbers
    try:
        numbers = _packed(values)
    except (struct.error, OverflowError):
        _require_numbers(values, range(len(values)), field)
        raise
    # Only these can have been a bool, a NaN or an infinity.
    suspects = ~np.isfinite(numbers) | (numbers == 0) | (numbers == 1)
    _require_numbers(values, np.flatnonzero(suspects).tolist(), field)
    return numbers


def _packed(values: Sequence[float | None]) -> Floats:
    """Several times quicker than `np.array`, which would also take "5" for a number."""
    pack = struct.Struct(f"{len(values)}d").pack
    try:
        packed = pack(*values)
    except struct.error:
        packed = pack(*[math.nan if value is None else value for value in values])
    return np.frombuffer(packed).copy()


def _require_numbers(values: Values, rows: Sequence[int], field: str) -> None:
    for row in rows:
        value = values[row]
        if value is None:
            continue
        real = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
        if not (real and abs(value) < 1e308):
            raise InputError(
                f"{field}[{row}]: {reprlib.repr(value)} is not a finite number; {_SEND_NULL}."
            )


def _times(stamps: Sequence[str | datetime] | Times, timezone: str | None) -> tuple[Times, bool]:
    """In UTC, and whether any came without an offset."""
    sent: Any = stamps if isinstance(stamps, list) else np.asarray(stamps)
    if isinstance(sent, np.ndarray) and sent.dtype.kind == "M":
        time, local = sent.astype("datetime64[s]"), np.ones(len(sent), dtype=bool)
    else:
        time, local = parse_iso(sent)
    if (unread := np.isnat(time)).any():
        row = int(unread.argmax())
        raise InputError(
            f"time[{row}]: {reprlib.repr(sent[row])} is not a time; "
            'write it in ISO 8601, such as "2005-08-29T06:00:00Z".'
        )
    place = "time[{}]".format
    refuse_subsecond_steps(time, sent, place)
    utc = to_utc(time, local, timezone, place)
    if (twofold := np.isnat(utc)).any():
        row = int(twofold.argmax())
        raise InputError(
            f"time[{row}]: {time[row]} came twice in {timezone}, as the clocks went back; "
            "add its offset from UTC."
        )
    return utc, bool(local.any())
