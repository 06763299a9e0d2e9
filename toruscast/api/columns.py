"""What a frame's columns say of themselves, and what carries over from an earlier frame."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from toruscast.api.inputs import CONVENTION
from toruscast.api.settings import Settings
from toruscast.circular.angles import ANGLE_NAMES, FULL_TURN, Units
from toruscast.data.conventions import Layout
from toruscast.errors import InputError
from toruscast.io.options import PAIR_FIELDS
from toruscast.io.tables.headings import heading
from toruscast.io.tables.units import stated_unit

PREDICTORS, RESPONSES = PAIR_FIELDS[:2], PAIR_FIELDS[2:]
_COLUMN_OPTIONS = (
    *ANGLE_NAMES,
    "time",
    "wind_u",
    "wind_v",
    "wind_speed",
    "wave_height",
    "pressure",
)


def column_keys(frame: Any) -> dict[str, Any]:
    """Each column's key, by the name that the reader gives it."""
    keys = frame.columns.tolist() if isinstance(frame, pd.DataFrame) else frame.variables
    return {" ".join(str(key).split()): key for key in keys}


def states_units(frame: Any, column: Any) -> bool:
    unit = "" if isinstance(frame, pd.DataFrame) else str(frame[column].attrs.get("units", ""))
    return stated_unit(heading(0, str(column), unit).remark, "angle") is not None


def runs_signed(frame: Any, columns: Iterable[Any], units: Units) -> bool | None:
    """False if some angle is past half a turn, or else true if some is negative, or else None."""
    turn, negative = FULL_TURN[units], False
    for column in columns:
        # A grid is not loaded whole for this.
        values = cells.to_numpy() if (cells := frame[column]).ndim == 1 else np.zeros(0)
        if values.dtype.kind not in "fiu":
            values = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(float, na_value=0)
        if ((values > 0.501 * turn) & (values <= turn)).any():
            return False
        negative = negative or bool(((values < 0) & (values >= -turn)).any())
    return negative or None


def shared_units(frame: Any, station: Layout | None) -> dict[str, Any]:
    """Angles beside a station's are in its units, unless they state their own."""
    stated = any(states_units(frame, column) for column in column_keys(frame).values())
    return {"units": station.units} if station and not stated else {}


def remembered(frame: Any, layout: Layout) -> dict[str, Any]:
    """The earlier options that hold here. Units and conventions belong to their columns."""
    names, earlier = column_keys(frame), layout.options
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
    # A wind from components is named for both, as "u10, v10".
    parts = (part for name in layout.columns.values() for part in {name, *name.split(", ")})
    same = [names[part] for part in parts if part in names]
    if not same or any(states_units(frame, column) for column in same):
        options.pop("units", None)
    dropped = () if same else CONVENTION
    return {name: value for name, value in options.items() if value != "" and name not in dropped}


def as_predictors(frame: Any, settings: Settings, layout: Layout | None) -> Settings:
    """For a model of plain pairs, whose predictions take no account of time."""
    others = {name: value for name, value in settings.items() if name not in ANGLE_NAMES}
    named = {f"x_{angle}": settings[angle] for angle in ANGLE_NAMES if angle in settings}
    names = list(column_keys(frame))
    if named or settings.keys() & set(PREDICTORS) or set(names) >= set(PREDICTORS):
        return others | named
    if set(names) >= set(ANGLE_NAMES):
        return others | dict(zip(PREDICTORS, ANGLE_NAMES, strict=True))
    if layout and layout.columns.keys() >= set(PREDICTORS):
        wanted = " and ".join(repr(layout.columns[role]) for role in PREDICTORS)
        raise InputError(
            f"x_phi, x_theta: the model was fitted to the columns {wanted}; give those, or set "
            "x_phi and x_theta to the columns that stand for them."
        )
    by_position = layout is not None and len(names) == 2
    return others | dict(zip(PREDICTORS, names, strict=True)) if by_position else others
