"""Read a frame, a Dataset or arrays, and remember the form that they came in."""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from toruscast.api.arrays import array_frame, as_frame, beside_a_gap, pairs_frame, row_times, side
from toruscast.api.columns import (
    PREDICTORS,
    RESPONSES,
    as_predictors,
    column_keys,
    remembered,
    runs_signed,
    shared_units,
    states_units,
)
from toruscast.api.inputs import CONVENTION, Given, Purpose, angle_columns, checked, read_options
from toruscast.api.plain_series import load_plain_series
from toruscast.api.settings import Settings
from toruscast.circular.angles import ANGLE_NAMES, Indices
from toruscast.data.conventions import Labels, Layout
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Pairs, Times
from toruscast.errors import InputError
from toruscast.io import GuidanceOptions, Loaded, ReadOptions, read_frame, read_guidance
from toruscast.io.options import PAIR_FIELDS
from toruscast.io.tables.headings import heading
from toruscast.models.model import Model

_PLACE = ("station", "latitude", "longitude")
_NO_ANGLE = ("filler", "out_of_range", "unreadable")


def read_table(
    data: Any, y: Any, settings: Settings, purpose: Purpose, like: Model | None
) -> Given:
    """Anything with named columns is read as a file is; arrays go by position."""
    layout = like.layout if like else None
    if (
        y is None
        and isinstance(data, tuple)
        and len(data) == 2
        and getattr(data[0], "ndim", 0) == 2
    ):
        data, y = data
    if y is not None:
        return _read_sides(data, y, settings, purpose, like)
    if (frame := _with_named_columns(data)) is None:
        others = {name: value for name, value in settings.items() if name != "time"}
        if like and len(like.forecasts) == 1:
            data = beside_a_gap(data, ANGLE_NAMES.index(like.forecasts[0]))
        frame = array_frame(data, settings.get("time"), predictors_only=purpose == "predict")
        return _read_arrays(frame, {}, others, purpose, like)
    if isinstance(frame, pd.DataFrame) and pd.api.types.is_list_like(settings.get("time")):
        frame = frame.assign(time=row_times(settings["time"], len(frame)))
        settings = {**settings, "time": "time"}
    earlier = remembered(frame, layout) if layout else {}
    settings = earlier | {name: value for name, value in settings.items() if value is not None}
    if like and like.options.lead is None and purpose == "predict":
        settings = as_predictors(frame, settings, layout)
    return _read(frame, settings, purpose, like)


def read_neighbour(data: Any, station: Layout | None, purpose: Purpose) -> Given:
    """With the station's own columns, it is read as the station was."""
    if (frame := _with_named_columns(data)) is None:
        raise InputError("this has no times; give a frame, a file or a Series.")
    settings = shared_units(frame, station) | (remembered(frame, station) if station else {})
    return _read(frame, {k: v for k, v in settings.items() if k not in _PLACE}, purpose, None)


def read_runs(data: Any, station: Layout | None) -> Guidance:
    if (frame := _with_named_columns(data)) is None:
        raise InputError("these are no runs; give a frame, a file or what read_guidance returns.")
    runs, quality = read_guidance(frame, GuidanceOptions(**shared_units(frame, station)))
    _warn(quality.notes)
    return runs


def _with_named_columns(data: Any) -> Any:
    xr = sys.modules.get("xarray")
    if xr and isinstance(data, xr.DataArray) and data.name and data.ndim == 1:
        return data.to_dataset() if data[data.dims[0]].dtype.kind == "M" else None
    return data if xr and isinstance(data, xr.Dataset) else as_frame(data)


def _read_sides(x: Any, y: Any, settings: Settings, purpose: Purpose, like: Model | None) -> Given:
    known = like.layout.columns if like and like.layout else {}

    def wished(data: Any, roles: Iterable[str]) -> list[Any]:
        names = column_keys(data) if isinstance(data, pd.DataFrame) else {}
        return [settings.get(r, known[r] if known.get(r) in names else None) for r in roles]

    predictors, responses = (
        side(x, "X", wished(x, PREDICTORS)),
        side(y, "y", wished(y, RESPONSES)),
    )
    columns = dict(zip(PREDICTORS, predictors.names, strict=False))
    columns |= zip(RESPONSES, responses.names, strict=False)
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
        settings = {name: own[name] for name in CONVENTION if name in own} | dict(settings)
    given = _read(frame, settings, purpose, like, strict=True)
    layout = given.layout and given.layout.model_copy(update={"columns": columns})
    return replace(_labelled(given, [columns.get(role) for role in RESPONSES]), layout=layout)


def _read(
    frame: Any, settings: Settings, purpose: Purpose, like: Model | None, *, strict: bool = False
) -> Given:
    options, names = read_options(settings), column_keys(frame)
    loaded = _load(frame, options, purpose)
    columns = {role: names[name] for role, name in angle_columns(loaded).items() if name in names}
    is_export = loaded.quality.export is not None
    if not (options.units or is_export) and not all(
        states_units(frame, c) for c in columns.values()
    ):
        raise InputError('units: these angles state no unit; set units to "degrees" or "radians".')
    # Results take the range of the responses, which a model already knows.
    signed = like.layout.signed if like and like.layout else None
    if signed is None:
        responses = [column for role, column in columns.items() if role not in PREDICTORS]
        signed = runs_signed(frame, responses, options.units or "degrees")
    if signed is None:
        signed = bool(runs_signed(frame, columns.values(), options.units or "degrees"))
    given = checked(loaded, purpose, like, signed=signed)
    _report(loaded, strict)
    if isinstance(loaded.data, Pairs):
        index = frame.index if isinstance(frame, pd.DataFrame) else None
        return replace(_labelled(given, [columns.get(role) for role in RESPONSES]), index=index)
    if not is_export and not all(heading(0, str(column)).role for column in columns.values()):
        given = _labelled(given, [columns.get(angle, angle) for angle in ANGLE_NAMES])
    if (index := _row_index(frame, names.get(loaded.quality.columns["time"].name))) is None:
        return given
    return Given(given.data, given.layout, index, _places(loaded, loaded.data.time, len(index)))


def _row_index(frame: Any, time: Any) -> "pd.Index[Any] | None":
    """A Dataset has one only where its `time` is a plain axis of datetimes."""
    if isinstance(frame, pd.DataFrame):
        return frame.index
    is_axis = time is not None and frame[time].ndim == 1 and frame[time].dtype.kind == "M"
    return pd.Index(frame[time].data, name=time) if is_axis else None


def _places(loaded: Loaded, times: Times, rows: int) -> Indices | None:
    """Where the reader's sorting put each of the `rows`, or −1. None if it moved none."""
    if loaded.sent is None:
        return None
    numbers, sent = loaded.sent
    if len(sent) == rows and np.array_equal(sent.view(np.int64), times.view(np.int64)):
        return None
    places = np.full(rows, -1)
    places[numbers] = times.searchsorted(sent)
    return places


def _load(frame: Any, options: ReadOptions, purpose: Purpose) -> Loaded:
    try:
        plain = load_plain_series(frame, options)
        return plain or read_frame(frame, options, predictors_only=purpose == "predict")
    except InputError as error:
        if options.time or not str(error).startswith(("time: no column", "phi: no column")):
            raise
        raise InputError(
            f"{error} For pairs without times, give the predictors and the responses apart, as "
            "in fit(X, y), or set x_phi, x_theta, y_phi and y_theta."
        ) from None


def _labelled(given: Given, columns: Iterable[Any]) -> Given:
    """With the angles called what the user calls these two columns."""
    names = [str(column) for column in columns if column not in (None, *RESPONSES)]
    if len(names) < 2 or any(name.isdigit() or not name.isprintable() for name in names):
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
