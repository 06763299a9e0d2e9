"""Arrays and DataFrames as the columns that the service takes. NaN becomes `null`."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from toruscast.circular.angles import Units
from toruscast.data.conventions import Direction
from toruscast_service.schemas.columns import AngleColumns, PairColumns, SeriesColumns
from toruscast_service.schemas.inputs import GuidanceColumns

if TYPE_CHECKING:
    import pandas as pd


def direction_columns(phi: ArrayLike | None, theta: ArrayLike | None) -> dict[str, Any]:
    given = {"phi": phi, "theta": theta}
    return {name: _numbers(values) for name, values in given.items() if values is not None}


def pair_columns(
    x_phi: ArrayLike, x_theta: ArrayLike, y_phi: ArrayLike, y_theta: ArrayLike, *, units: Units
) -> PairColumns:
    """Put arrays of predictors and responses in the form that the service takes.

    Args:
        x_phi: The predictor's phi in `units`, with NaN for a gap.
        x_theta: The predictor's theta.
        y_phi: The response's phi.
        y_theta: The response's theta.
        units: "degrees" or "radians".

    Returns:
        Pairs to store or fit.
    """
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
    latitude: float | None = None,
) -> SeriesColumns:
    """Put arrays of observations in the form that the service takes.

    Args:
        time: ISO 8601 text, datetimes or `datetime64`, in any order.
        phi: Wave directions in `units`, with NaN for a gap. None if there are none.
        theta: Wind directions, likewise.
        covariates: Further columns: `wind_speed` in m/s, `wave_height` in m, `pressure` in hPa.
        units: "degrees" or "radians".
        phi_direction: Whether phi is where it comes "from" (the default) or goes "to".
        theta_direction: The same for theta.
        timezone: The zone of times without an offset, such as `Europe/Oslo`. By default UTC.
        latitude: Where the station lies, in degrees north.

    Returns:
        A series to store, append, fit or predict from.
    """
    return SeriesColumns(
        units=units,
        time=_stamps(time),
        **direction_columns(phi, theta),
        covariates={name: _numbers(values) for name, values in (covariates or {}).items()},
        phi_direction=phi_direction,
        theta_direction=theta_direction,
        timezone=timezone,
        latitude=latitude,
    )


def guidance_columns(
    valid: ArrayLike | Sequence[Any],
    phi: ArrayLike | None = None,
    theta: ArrayLike | None = None,
    covariates: Mapping[str, ArrayLike] | None = None,
    *,
    units: Units,
    issued: ArrayLike | Sequence[Any] | datetime | None = None,
    delay: timedelta | None = None,
    hindcast: bool = False,
    phi_direction: Direction | None = None,
    theta_direction: Direction | None = None,
    timezone: str | None = None,
) -> GuidanceColumns:
    """Put a weather model's runs in the form that the service takes.

    Args:
        valid: The time that each row is a forecast for: ISO 8601, datetimes or `datetime64`.
        phi: Wave directions in `units`, with NaN for a gap. None if there are none.
        theta: Wind directions, likewise.
        covariates: `wind_speed` in m/s, and `wave_height` in m.
        units: "degrees" or "radians".
        issued: The start of each row's run, or one time for all. Without it, the rows are one fresh
            run, known from its arrival.
        delay: How long after its issue a run is known. By default the source's own, or else 12
            hours or the run's arrival, whichever is sooner.
        hindcast: The rows are a hindcast or a reanalysis, whose scores are upper bounds.
        phi_direction: Whether phi is where it comes "from" (the default) or goes "to".
        theta_direction: The same for theta.
        timezone: The zone of times without an offset, such as `Europe/Oslo`. By default UTC.

    Returns:
        Runs to store with a dataset, or to send beside a series.
    """
    starts = None if issued is None else _stamps(issued)
    return GuidanceColumns(
        units=units,
        issued=starts[0] if starts and len(starts) == 1 else starts,
        valid=_stamps(valid),
        **direction_columns(phi, theta),
        covariates={name: _numbers(values) for name, values in (covariates or {}).items()},
        delay=delay,
        hindcast=hindcast,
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
    latitude: float | None = None,
) -> SeriesColumns:
    """Put a DataFrame of observations in the form that the service takes.

    Args:
        frame: A row for each time.
        units: "degrees" or "radians".
        time: The column of times. Without one of this name, the index is used.
        phi: The column of wave directions. It is left out if this is None, or if it is the default
            and the frame has no such column.
        theta: The column of wind directions, likewise.
        covariates: The further columns to send, where the frame has them.
        phi_direction: Whether phi is where it comes "from" (the default) or goes "to".
        theta_direction: The same for theta.
        timezone: The zone of times without an offset, such as `Europe/Oslo`. By default UTC.
        latitude: Where the station lies, in degrees north.

    Returns:
        A series to store, append, fit or predict from.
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
        latitude=latitude,
    )


def _stamps(time: Any) -> list[str]:
    stamps = np.atleast_1d(time)
    if stamps.dtype.kind == "M":
        stamps = stamps.astype("datetime64[s]")
    listed: list[str] = stamps.astype(str).tolist()
    return listed


def _numbers(values: ArrayLike) -> list[float | None]:
    listed: list[float] = np.atleast_1d(np.ma.asarray(values, float).filled(np.nan)).tolist()
    return [number if number == number else None for number in listed]
