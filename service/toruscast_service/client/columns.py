"""Arrays and DataFrames as the columns that the service takes. NaN becomes `null`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from toruscast.circular.angles import Units
from toruscast.data.conventions import Direction
from toruscast_service.schemas.columns import AngleColumns, PairColumns, SeriesColumns

if TYPE_CHECKING:
    import pandas as pd


def direction_columns(phi: ArrayLike | None, theta: ArrayLike | None) -> dict[str, Any]:
    given = {"phi": phi, "theta": theta}
    return {name: _numbers(values) for name, values in given.items() if values is not None}


def pair_columns(
    x_phi: ArrayLike, x_theta: ArrayLike, y_phi: ArrayLike, y_theta: ArrayLike, *, units: Units
) -> PairColumns:
    x = AngleColumns(**direction_columns(x_phi, x_theta))
    y = AngleColumns(**direction_columns(y_phi, y_theta))
    return PairColumns(units=units, x=x, y=y)


def series_columns(
    time: ArrayLike | Sequence[Any],
    phi: ArrayLike | None = None,
    theta: ArrayLike | None = None,
    covariates: Mapping[str, ArrayLike] | None = None,
    *,
    units: Units,
    phi_direction: Direction | None = None,
    theta_direction: Direction | None = None,
    timezone: str | None = None,
) -> SeriesColumns:
    """Times are ISO strings, datetimes or `datetime64`; in `timezone` or UTC if they have none.

    Leave out the direction that the station does not measure.
    """
    stamps = np.atleast_1d(time)
    if stamps.dtype.kind == "M":
        stamps = stamps.astype("datetime64[s]")
    return SeriesColumns(
        units=units,
        time=stamps.astype(str).tolist(),
        **direction_columns(phi, theta),
        covariates={name: _numbers(values) for name, values in (covariates or {}).items()},
        phi_direction=phi_direction,
        theta_direction=theta_direction,
        timezone=timezone,
    )


def series_from_frame(
    frame: "pd.DataFrame",
    *,
    units: Units,
    time: str = "time",
    phi: str | None = "phi",
    theta: str | None = "theta",
    covariates: Sequence[str] = ("wind_speed", "wave_height", "pressure"),
    phi_direction: Direction | None = None,
    theta_direction: Direction | None = None,
    timezone: str | None = None,
) -> SeriesColumns:
    """Name the frame's columns. Without a `time` column its index is used.

    A direction is left out if it is named None, or if it keeps its default name and the frame
    has no such column.
    """
    phi_values, theta_values = (
        None if name is None or (name == default and name not in frame) else frame[name]
        for name, default in ((phi, "phi"), (theta, "theta"))
    )
    return series_columns(
        frame.get(time, frame.index),
        phi_values,
        theta_values,
        {name: frame[name] for name in covariates if name in frame},
        units=units,
        phi_direction=phi_direction,
        theta_direction=theta_direction,
        timezone=timezone,
    )


def _numbers(values: ArrayLike) -> list[float | None]:
    listed: list[float] = np.atleast_1d(np.ma.asarray(values, float).filled(np.nan)).tolist()
    return [number if number == number else None for number in listed]
