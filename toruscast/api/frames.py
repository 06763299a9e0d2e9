"""Read a frame, a Dataset or arrays, and remember the form that they came in."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from toruscast.api.arrays import array_frame, as_frame, pairs_frame, side
from toruscast.api.inputs import Given, Purpose, angle_columns, checked, read_options
from toruscast.api.settings import Settings
from toruscast.circular.angles import ANGLE_NAMES, FULL_TURN, Indices, Units
from toruscast.data.conventions import Labels, Layout
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Pairs, Series, Times
from toruscast.errors import InputError
from toruscast.io import GuidanceOptions, Loaded, ReadOptions, read_frame, read_guidance
from toruscast.io.formats.frames import frame_table
from toruscast.io.options import PAIR_FIELDS
from toruscast.io.series.interpret import interpret
from toruscast.io.series.precedent import Precedent, Request
from toruscast.io.tables.headings import heading
from toruscast.io.tables.units import stated_unit
from toruscast.models.model import Model

_PREDICTORS, _RESPONSES = PAIR_FIELDS[:2], PAIR_FIELDS[2:]
_COLUMN_OPTIONS = (
    *ANGLE_NAMES,
    "time",
    "wind_u",
    "wind_v",
    "wind_speed",
    "wave_height",
    "pressure",
)
_CONVENTION = ("units", "phi_direction", "theta_direction")
_PLACE = ("station", "latitude", "longitude")
_NO_ANGLE = ("filler", "out_of_range", "unreadable")
_ROW = "toruscast row"


def read_table(
    data: Any, y: Any, settings: Settings, purpose: Purpose, like: Model | None
) -> Given:
    """Anything with named columns is read as a file is; arrays go by position."""
    layout = like.layout if like else None
    if y is None and isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) == 2:
        data, y = data
    if y is not None:
        return _read_sides(data, y, settings, purpose, like)
    if (frame := _with_named_columns(data)) is None:
        others = {name: value for name, value in settings.items() if name != "time"}
        frame = array_frame(data, settings.get("time"), predictors_only=purpose == "predict")
        return _read_arrays(frame, {}, others, purpose, like)
    remembered = _remembered(frame, layout) if layout else {}
    settings = remembered | {name: value for name, value in settings.items() if value is not None}
    if like and like.options.lead is None and purpose == "predict":
        settings = _as_predictors(frame, settings, layout)
    return _read(frame, settings, purpose, like)


def read_neighbour(data: Any, station: Layout | None, purpose: Purpose) -> Given:
    """With the station's own columns, it is read as the station was."""
    if (frame := _with_named_columns(data)) is None:
        raise InputError("this has no times; give a frame, a file or a Series.")
    settings = _shared_units(frame, station) | (_remembered(frame, station) if station else {})
    return _read(frame, {k: v for k, v in settings.items() if k not in _PLACE}, purpose, None)


def read_runs(data: Any, station: Layout | None) -> Guidance:
    if (frame := _with_named_columns(data)) is None:
        raise InputError("these are no runs; give a frame, a file or what read_guidance returns.")
    runs, quality = read_guidance(frame, GuidanceOptions(**_shared_units(frame, station)))
    _warn(quality.notes)
    return runs


def _shared_units(frame: Any, station: Layout | None) -> dict[str, Any]:
    """Angles beside a station's are in its units, unless they state their own."""
    stated = any(_states_units(frame, column) for column in _names(frame).values())
    return {"units": station.units} if station and not stated else {}


def _with_named_columns(data: Any) -> Any:
    is_dataset = "xarray" in sys.modules and isinstance(data, sys.modules["xarray"].Dataset)
    return data if is_dataset else as_frame(data)


def _read_sides(x: Any, y: Any, settings: Settings, purpose: Purpose, like: Model | None) -> Given:
    known = like.layout.columns if like and like.layout else {}

    def wished(data: Any, roles: Iterable[str]) -> list[Any]:
        names = _names(data) if isinstance(data, pd.DataFrame) else {}
        return [settings.get(r, known[r] if known.get(r) in names else None) for r in roles]

    predictors, responses = (
        side(x, "X", wished(x, _PREDICTORS)),
        side(y, "y", wished(y, _RESPONSES)),
    )
    columns = dict(zip(_PREDICTORS, predictors.names, strict=False))
    columns |= zip(_RESPONSES, responses.names, strict=False)
    others = {name: value for name, value in settings.items() if name not in PAIR_FIELDS}
    return _read_arrays(pairs_frame(predictors, responses), columns, others, purpose, like)


def _read_arrays(
    frame: pd.DataFrame,
    columns: dict[str, str],
    settings: Settings,
    purpose: Purpose,
    like: Model | None,
) -> Given:
    """`columns` are the names that the user had for them, if any."""
    if like and like.layout and purpose == "check":
        own = like.layout.options
        settings = {name: own[name] for name in _CONVENTION if name in own} | dict(settings)
    given = _read(frame, settings, purpose, like, strict=True)
    layout = given.layout and given.layout.model_copy(update={"columns": columns})
    return replace(_labelled(given, columns), layout=layout)


def _read(
    frame: Any, settings: Settings, purpose: Purpose, like: Model | None, *, strict: bool = False
) -> Given:
    options, names = read_options(settings), _names(frame)
    loaded = read_frame(frame, options, predictors_only=purpose == "predict")
    columns = {role: names[name] for role, name in angle_columns(loaded).items() if name in names}
    if options.units is None and not all(_states_units(frame, c) for c in columns.values()):
        raise InputError('units: these angles state no unit; set units to "degrees" or "radians".')
    # Results take the range of the responses, which a model already knows.
    signed = like.layout.signed if like and like.layout else None
    if signed is None:
        responses = [column for role, column in columns.items() if role not in _PREDICTORS]
        signed = _is_signed(frame, responses, options.units or "degrees")
    given = checked(loaded, purpose, like, signed=signed)
    _report(loaded, strict)
    if isinstance(loaded.data, Pairs):
        index = frame.index if isinstance(frame, pd.DataFrame) else None
        return replace(_labelled(given, angle_columns(loaded)), index=index)
    index, rows = _given_rows(frame, names, loaded, loaded.data, options)
    return Given(given.data, given.layout, index, rows)


def _names(frame: Any) -> dict[str, Any]:
    """Each column's key, by the name that the reader gives it."""
    keys = frame.columns.tolist() if isinstance(frame, pd.DataFrame) else frame.variables
    return {" ".join(str(key).split()): key for key in keys}


def _states_units(frame: Any, column: Any) -> bool:
    unit = "" if isinstance(frame, pd.DataFrame) else str(frame[column].attrs.get("units", ""))
    return stated_unit(heading(0, str(column), unit).remark, "angle") is not None


def _remembered(frame: Any, layout: Layout) -> dict[str, Any]:
    """The earlier options that hold here. Units and conventions belong to their columns."""
    names, earlier = _names(frame), layout.options
    options = {k: v for k, v in earlier.items() if k not in (*_COLUMN_OPTIONS, *PAIR_FIELDS)}
    named = {role: layout.columns.get(role, earlier[role]) for role in earlier.keys() - options}
    named |= {role: name for role, name in layout.columns.items() if role in PAIR_FIELDS}
    options |= {
        role: name
        for role, name in named.items()
        if name in names or (role == "time" and names.keys() >= set(str(name).split(",")))
    }
    further = [name.strip() for name in str(earlier.get("covariates", "")).split(",")]
    options["covariates"] = ",".join(name for name in further if name in names)
    same = [names[name] for name in layout.columns.values() if name in names]
    if not same or any(_states_units(frame, column) for column in same):
        options.pop("units", None)
    dropped = () if same else _CONVENTION
    return {name: value for name, value in options.items() if value != "" and name not in dropped}


def _as_predictors(frame: Any, settings: Settings, layout: Layout | None) -> Settings:
    """For a model of plain pairs, whose predictions take no account of time."""
    others = {name: value for name, value in settings.items() if name not in ANGLE_NAMES}
    named = {f"x_{angle}": settings[angle] for angle in ANGLE_NAMES if angle in settings}
    names = list(_names(frame))
    if named or settings.keys() & set(_PREDICTORS) or set(names) >= set(_PREDICTORS):
        return others | named
    if set(names) >= set(ANGLE_NAMES):
        return others | dict(zip(_PREDICTORS, ANGLE_NAMES, strict=True))
    if layout and layout.columns.keys() >= set(_PREDICTORS):
        wanted = " and ".join(repr(layout.columns[role]) for role in _PREDICTORS)
        raise InputError(
            f"x_phi, x_theta: the model was fitted to the columns {wanted}; give those, or set "
            "x_phi and x_theta to the columns that stand for them."
        )
    by_position = layout is not None and len(names) == 2
    return others | dict(zip(_PREDICTORS, names, strict=True)) if by_position else others


def _is_signed(frame: Any, columns: Iterable[Any], units: Units) -> bool:
    """Whether some angle is negative, and none is past half a turn. Fillers say nothing."""
    turn, negative = FULL_TURN[units], False
    for column in columns:
        values = frame[column].to_numpy().ravel()
        if values.dtype.kind not in "fiu":
            values = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(float, na_value=0)
        if ((values > 0.501 * turn) & (values <= turn)).any():
            return False
        negative = negative or bool(((values < 0) & (values >= -turn)).any())
    return negative


def _labelled(given: Given, columns: Mapping[str, str]) -> Given:
    """Pairs are called what the user calls their responses."""
    names = [columns.get(role, role) for role in _RESPONSES]
    if any(name in _RESPONSES or name.isdigit() or not name.isprintable() for name in names):
        return given
    labels = Labels(phi=names[0][:80] or "phi", theta=names[1][:80] or "theta")
    description = given.data.description.model_copy(update={"labels": labels})
    return replace(given, data=replace(given.data, description=description))


def _report(loaded: Loaded, strict: bool) -> None:
    """A file's account is there to be read; a frame's would be lost, so it warns."""
    quality, notes = loaded.quality, list(loaded.quality.notes)
    for role, reasons in quality.missing.items():
        count, use = sum(n for why, n in reasons.items() if why in _NO_ANGLE), quality.columns[role]
        if count and use.direction:
            found = f"{use.name}: {count:,} of its values are no angles in {use.units}"
            if strict:
                raise InputError(f"{found}; keep within a full turn, and use NaN for a gap.")
            notes.append(f"{found}, and were taken as missing.")
    if quality.conflicts:
        notes.append(f"{quality.conflicts:,} times have rows that differ; the later row counts.")
    _warn(notes)


def _warn(notes: Iterable[str]) -> None:
    """At the line of the first caller outside the library."""
    level, caller = 2, sys._getframe(1)
    while caller.f_back and caller.f_globals.get("__name__", "").startswith("toruscast."):
        level, caller = level + 1, caller.f_back
    for note in dict.fromkeys(notes):
        warnings.warn(note, stacklevel=level)


def _given_rows(
    frame: Any, names: Mapping[str, Any], loaded: Loaded, series: Series, options: ReadOptions
) -> tuple["pd.Index[Any] | None", Indices | None]:
    """The index of the rows as they came, and where the reader's sorting put each."""
    column = names.get(loaded.quality.columns["time"].name)
    if not isinstance(frame, pd.DataFrame):
        if column is None or frame[column].ndim != 1 or frame[column].dtype.kind != "M":
            return None, None
        frame, column = (
            pd.DataFrame({"phi": 0.0}, pd.Index(frame[column].values, name=column)),
            None,
        )
        options = ReadOptions(timezone=options.timezone)
    times = frame.index if column is None else frame[column]
    if len(frame) == len(series) and times.dtype.kind == "M" and times.is_monotonic_increasing:
        return frame.index, None
    return frame.index, _positions(frame, options, series.time)


def _positions(frame: pd.DataFrame, options: ReadOptions, time: Times) -> Indices:
    # Row numbers ride through the reader as a covariate. The quarter keeps 999 from being a filler.
    numbered = frame.assign(**{_ROW: np.arange(len(frame)) + 0.25})
    table = replace(frame_table(numbered, {}), from_program=True)
    sent = interpret(table, Request(options.model_copy(update={"covariates": _ROW}), Precedent()))
    rows = np.full(len(frame), -1)
    rows[sent.columns[_ROW].values.astype(np.intp)] = time.searchsorted(np.asarray(sent.time))
    return rows
