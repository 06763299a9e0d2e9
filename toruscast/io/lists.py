"""Load columns that a program sent. It can say `null`, so any bad value is an error."""

import math
import reprlib
import struct
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import ANGLE_NAMES, FULL_TURN, TURN, Angles, Floats, Units
from toruscast.data.conventions import COMING_FROM, Direction, Directions
from toruscast.data.guidance import Guidance
from toruscast.data.limits import limit_covariates, limit_guidance, limit_rows
from toruscast.data.names import is_direction_name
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
from toruscast.io.guidance.assembly import assemble_guidance
from toruscast.io.quality import Loaded
from toruscast.io.times.utc import parse_iso, refuse_subsecond_steps, to_utc

Values = Sequence[float | None] | NDArray[Any]
"""A list with None for a missing value, or an array with NaN."""
Stamps = Sequence[str | datetime] | Times
"""ISO 8601 text, datetimes, or an array of `datetime64`."""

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
    """Check and convert predictors to forecast from.

    Args:
        phi: n directions in `units`, or None for a station without them. None or NaN marks a gap.
        theta: Likewise.
        units: "degrees" or "radians".
        field: Their name in messages.
        directions: Whether each is given as "from" or "to".

    Returns:
        Two arrays of shape (n,), in radians and "coming from". One that was None is NaN.

    Example:
        >>> load_angles([-180], [None], units="degrees").phi.round(4).tolist()
        [3.1416]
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
    """Check and convert predictors and responses, row by row.

    Args:
        x_phi: The predictor's phi: n directions in `units`. None or NaN marks a gap.
        x_theta: The predictor's theta, likewise.
        y_phi: The response's phi, likewise.
        y_theta: The response's theta, likewise.
        units: "degrees" or "radians".

    Returns:
        Pairs in radians, with the account of which rows are complete.

    Example:
        >>> load_pairs([10, 20], [30, 40], [15, None], [35, 45], units="degrees").quality.rows
        1
    """
    sent = dict(zip(PAIR_COLUMNS, (x_phi, x_theta, y_phi, y_theta), strict=True))
    _require_one_length(sent)
    columns = [_angle_column(values, name, units, "from") for name, values in sent.items()]
    return assemble_pairs(columns, Account())


def load_series(
    time: Stamps,
    phi: Values | None = None,
    theta: Values | None = None,
    covariates: Mapping[str, Values] | None = None,
    *,
    units: Units,
    phi_direction: Direction = "from",
    theta_direction: Direction = "from",
    timezone: str | None = None,
    latitude: float | None = None,
) -> Loaded:
    """Check and convert a station's observations, of both directions or of one.

    Args:
        time: The time of each of n rows, in any order. Of two rows for one time, the later wins.
        phi: Wave directions, n of them, in `units`. None or NaN marks a gap.
        theta: Wind directions, likewise.
        covariates: Further columns of n values: `wind_speed` in m/s, `wave_height` in m,
            `pressure` in hPa, and any other. One that is named as a direction is in `units`.
        units: "degrees" or "radians".
        phi_direction: Whether phi is where the waves come "from" or go "to".
        theta_direction: The same for the wind.
        timezone: The zone of times without an offset. By default UTC.
        latitude: Where the station lies, in degrees north.

    Returns:
        A series in radians and "coming from", with the account of how it was read. A direction
        that was left out is NaN throughout.

    Example:
        >>> time = ["2024-01-01T00:00Z", "2024-01-01T01:00Z"]
        >>> load_series(time, theta=[350, None], units="degrees").quality.left_out
        {'missing': 1}
    """
    directions = (phi_direction, theta_direction)
    columns = _columns({"time": time}, (phi, theta), covariates or {}, units, directions)
    utc, local_times = _times(time, "time", timezone)
    times = {"time": ColumnUse(name="time", units=timezone or "UTC")}
    account = Account(local_times=local_times, times=times)
    if latitude is not None:
        if not abs(latitude) <= 90:
            raise InputError(f"latitude: {latitude:g} is not on the Earth; give −90 to 90.")
        account.options["latitude"] = latitude
    return assemble_series(utc, columns, account)


def load_guidance(
    valid: Stamps,
    phi: Values | None = None,
    theta: Values | None = None,
    covariates: Mapping[str, Values] | None = None,
    *,
    units: Units,
    issued: Stamps | str | datetime | np.datetime64 | None = None,
    delay: timedelta | None = None,
    hindcast: bool = False,
    arrival: datetime | np.datetime64 | None = None,
    phi_direction: Direction = "from",
    theta_direction: Direction = "from",
    timezone: str | None = None,
) -> Guidance:
    """Check and convert a weather model's runs at one place.

    Args:
        valid: The time that each of n rows is a forecast for. Rows may come in any order.
        phi: Wave directions, n of them, in `units`. None or NaN marks a gap.
        theta: Wind directions, likewise. A calm has none.
        covariates: n values each of `wind_speed` in m/s and `wave_height` in m.
        units: "degrees" or "radians".
        issued: The start of each row's run, or one time for all. Without it, the rows are one
            fresh run, which is issued and known at its arrival.
        delay: How long after its issue time a run is known. Without it, that is 12 hours, or the
            run's arrival if that is sooner.
        hindcast: The rows are a hindcast or a reanalysis, and count as always known.
        arrival: When these rows arrived. By default, now.
        phi_direction: Whether phi is where the waves come "from" or go "to".
        theta_direction: The same for the wind.
        timezone: The zone of times without an offset. By default UTC.

    Returns:
        The runs in radians and "coming from", in order of issue time and then of valid time.

    Example:
        >>> valid = ["2024-01-01T06:00Z", "2024-01-01T12:00Z"]
        >>> issued = "2024-01-01T00:00Z"
        >>> runs = load_guidance(valid, theta=[350, 10], units="degrees", issued=issued)
        >>> str(runs.known[0])
        '2024-01-01T12:00:00'
    """
    limit_guidance(len(valid))
    if isinstance(issued, np.datetime64):
        issued = np.full(len(valid), issued)
    elif isinstance(issued, str | datetime):
        issued = [issued] * len(valid)
    times = {"valid": valid} if issued is None else {"valid": valid, "issued": issued}
    directions = (phi_direction, theta_direction)
    columns = _columns(times, (phi, theta), covariates or {}, units, directions)
    utc = {field: _times(stamps, field, timezone)[0] for field, stamps in times.items()}
    return assemble_guidance(
        utc.get("issued"),
        utc["valid"],
        columns,
        Account(),
        delay=delay,
        hindcast=hindcast,
        arrival=arrival,
    ).guidance


def _columns(
    times: Mapping[str, Stamps],
    angles: tuple[Values | None, Values | None],
    covariates: Mapping[str, Values],
    units: Units,
    directions: tuple[Direction, Direction],
) -> dict[str, Column]:
    """The directions that were sent, and the covariates."""
    limit_covariates(len(covariates))
    conventions: dict[str, Direction] = dict(zip(ANGLE_NAMES, directions, strict=True))
    sent = {name: a for name, a in zip(conventions, angles, strict=True) if a is not None}
    fields = {f"covariates.{name}": values for name, values in covariates.items()}
    _require_one_length({**times, **sent, **fields})
    columns = {n: _angle_column(values, n, units, conventions[n]) for n, values in sent.items()}
    return columns | {n: _covariate(values, n, units) for n, values in covariates.items()}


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


def _covariate(values: Values, name: str, units: Units) -> Column:
    field = f"covariates.{name}"
    if name in ("time", "phi", "theta"):
        raise InputError(f"{field}: the series has a column of that name; choose another.")
    if is_direction_name(name):
        return Column.of(_angles(values, field, units), ColumnUse(name=name, units=units))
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


def _times(stamps: Stamps, field: str, timezone: str | None) -> tuple[Times, bool]:
    """In UTC, and whether any came without an offset."""
    sent: Any = stamps if isinstance(stamps, list) else np.asarray(stamps)
    if isinstance(sent, np.ndarray) and sent.dtype.kind == "M":
        time, local = sent.astype("datetime64[s]"), np.ones(len(sent), dtype=bool)
    else:
        time, local = parse_iso(sent)
    if (unread := np.isnat(time)).any():
        row = int(unread.argmax())
        raise InputError(
            f"{field}[{row}]: {reprlib.repr(sent[row])} is not a time; "
            'write it in ISO 8601, such as "2005-08-29T06:00:00Z".'
        )
    place, observed = f"{field}[{{}}]".format, field == "time"
    if observed:
        refuse_subsecond_steps(time, sent, place)
    utc = to_utc(time, local, timezone, place, observed=observed)
    if (twofold := np.isnat(utc)).any():
        row = int(twofold.argmax())
        raise InputError(
            f"{field}[{row}]: {time[row]} came twice in {timezone}, as the clocks went back; "
            "add its offset from UTC."
        )
    return utc, bool(local.any())
