"""Arrays, and predictors given apart from their responses, laid out as one frame."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from toruscast.circular.angles import Angles, Floats
from toruscast.errors import InputError
from toruscast.io.options import PAIR_FIELDS

_PAIR_COLUMNS = pd.Index(PAIR_FIELDS)


class Side(NamedTuple):
    """The predictors or the responses."""

    values: Floats
    """Shape (rows, 2)."""
    names: list[str]
    """Of the two columns, where they had any."""
    labels: "pd.Index[Any] | None"
    """Of the rows, likewise."""


def as_frame(data: Any) -> pd.DataFrame | None:
    """None for data that has no named columns."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        is_row = pd.api.types.is_string_dtype(data.index)
        return data.to_frame().T.infer_objects() if is_row else data.to_frame()
    if hasattr(data, "columns"):
        data = {name: np.asarray(data[name]) for name in data.columns}
    if not isinstance(data, Mapping):
        return None
    try:
        is_row = all(np.ndim(column) == 0 for column in data.values())
        return pd.DataFrame([data] if is_row else dict(data))
    except ValueError:
        raise InputError("data: the columns differ in shape; give one value per row.") from None


def numbers(data: Any, field: str, widths: tuple[int, ...] = (2,)) -> Floats:
    """Rows of angles, from an array, one row, or a tuple of columns."""
    if isinstance(data, Angles):
        raise InputError(f"{field}: give both X and y as Angles, or give Pairs(x, y).")
    try:
        if np.iscomplexobj(data):
            raise TypeError
        values = data.to_numpy(float, na_value=np.nan) if isinstance(data, pd.DataFrame) else data
        values = np.ma.filled(np.ma.asarray(values, np.float64), np.nan)
    except (TypeError, ValueError):
        raise InputError(
            f"{field}: these are not rows of numbers; give a DataFrame, or an array of shape "
            "(rows, 2), with NaN for a missing angle."
        ) from None
    are_columns = isinstance(data, tuple) and not isinstance(next(iter(data), ()), tuple)
    rows: Floats = np.atleast_2d(values.T if are_columns else values)
    if rows.ndim != 2 or rows.shape[1] not in widths:
        remedy = "transpose it" if len(rows) in widths else "give phi and theta side by side"
        raise InputError(f"{field}: its shape is {values.shape}, and not (rows, 2); {remedy}.")
    return rows


def beside_a_gap(data: Any, angle: int) -> Any:
    """For a model of one direction, one column is that direction. A tuple is still both."""
    with suppress(TypeError, ValueError):
        if not isinstance(data, tuple) and np.shape(data)[1:] in ((), (1,)):
            column = np.ma.asarray(data).ravel()
            return (column, np.full(len(column), np.nan))[:: -1 if angle else 1]
    return data


def side(data: Any, field: str, wished: list[Any]) -> Side:
    """The `wished` columns, or else those named for their part, or else the only two."""
    if (frame := as_frame(data)) is None:
        if any(name is not None for name in wished):
            raise InputError(f"{field}: an array has no named columns; leave their names out.")
        return Side(numbers(data, field), [], None)
    prefix, found = field.lower(), {str(name): name for name in frame.columns}
    usual = ([f"{prefix}_phi", f"{prefix}_theta"], ["phi", "theta"], list(found))
    names = next(pair for pair in usual if found.keys() >= set(pair))
    if any(name is not None for name in wished):
        names = list(map(str, wished))
    if len(names) != 2 or not found.keys() >= set(names):
        raise InputError(
            f"{field}: give two columns, or set {prefix}_phi and {prefix}_theta to two of "
            f"{', '.join(list(found)[:20])}."
        )
    return Side(numbers(frame[[found[name] for name in names]], field), names, frame.index)


def pairs_frame(x: Side, y: Side) -> pd.DataFrame:
    """Rows are matched by position."""
    if len(x.values) != len(y.values):
        raise InputError(
            f"y: it has {len(y.values):,} rows, and X has {len(x.values):,}; "
            "give one response for each predictor."
        )
    ours, theirs = x.labels, y.labels
    if not (ours is None or theirs is None or ours.equals(theirs)) and ours.isin(theirs).all():
        raise InputError("y: it has the rows of X in another order; give y.loc[X.index].")
    return pd.DataFrame(np.hstack([x.values, y.values]), ours, _PAIR_COLUMNS)


def array_frame(data: Any, time: Any, *, predictors_only: bool) -> pd.DataFrame:
    """Four columns are pairs. Two are a series if they have times, or else predictors."""
    values = numbers(data, "data", (2, 4))
    if time is None and values.shape[1] == 2 and not predictors_only:
        raise InputError(
            "y: two columns are only predictors; give their responses too, as in fit(X, y), or "
            "their times as time=."
        )
    if time is None:
        return pd.DataFrame(values, columns=_PAIR_COLUMNS[: values.shape[1]])
    if values.shape[1] != 2:
        raise InputError("time: four columns are pairs, which have no times; leave it out.")
    return pd.DataFrame(values, row_times(time, len(values)), ["phi", "theta"])


def row_times(time: Any, rows: int) -> "pd.Index[Any]":
    is_column = pd.api.types.is_list_like(time) and getattr(time, "ndim", 1) == 1
    times: pd.Index[Any] = pd.Index(time if is_column else [], name="time")
    if not is_column or len(times) != rows:
        raise InputError(f"time: give one time for each of the {rows:,} rows.")
    return times
