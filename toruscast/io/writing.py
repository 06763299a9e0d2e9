"""Write a table as CSV, Parquet or CF NetCDF."""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from toruscast.circular.angles import Units
from toruscast.data.conventions import MARINE_LABELS, WAVE, WIND
from toruscast.records import PerAngle

if TYPE_CHECKING:
    import polars as pl

TableFormat = Literal["csv", "parquet", "netcdf"]
Attributes = dict[str, str]

# A spreadsheet takes a cell that starts so for a formula. An apostrophe is escaped too, so that
# the escape can be undone.
_FORMULA_START = r"^(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|['\t\r])"
_ANGLE = re.compile(
    r"(?:[xy]_)?(phi|theta)(?:_(observed|error|arc|persistence|raw)(?:(?<=raw)_(.+))?)?"
)
_ANGLE_MEANINGS = {
    None: "{}",
    "observed": "observed {}",
    "error": "forecast minus observed {}",
    "arc": "half-width of the arc about the {}",
    "persistence": "{} at the time of issue",
    "raw": "{} in the runs of {}",
}
_STANDARD_DIRECTIONS = {WAVE: "sea_surface_wave_from_direction", WIND: "wind_from_direction"}
CF_UNITS: dict[Units, str] = {"degrees": "degree", "radians": "radian"}
_CF_ATTRIBUTES: dict[str, Attributes] = {
    "time": {"standard_name": "time"},
    "valid": {"standard_name": "time"},
    "valid_time": {"standard_name": "time"},
    "issued": {"standard_name": "forecast_reference_time"},
    "lead_hours": {"standard_name": "forecast_period", "units": "hours"},
    "wind_speed": {"standard_name": "wind_speed", "units": "m s-1"},
    "wave_height": {"standard_name": "sea_surface_wave_significant_height", "units": "m"},
    "pressure": {"standard_name": "air_pressure_at_mean_sea_level", "units": "hPa"},
    "station": {"long_name": "station", "cf_role": "timeseries_id"},
    "latitude": {"standard_name": "latitude", "units": "degrees_north"},
    "longitude": {"standard_name": "longitude", "units": "degrees_east"},
}
_PLACE = ("station", "latitude", "longitude")
_COORDINATES = ("time", "valid", "valid_time", "issued", "lead_hours", *_PLACE)
_CF_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)


@dataclass(frozen=True, eq=False)
class OutputTable:
    """Columns to write, with what a reader needs to know of them."""

    columns: Mapping[str, ArrayLike]
    """Of one length: numbers with NaN for a gap, booleans, text with None for a gap, `datetime64`
    in UTC, or `timedelta64`, which is written in hours as `NAME_hours`. Directions are named `phi`
    and `theta`, alone or with `_observed`, `_error` or `_arc`, and are "coming from"."""
    units: Units = "degrees"
    """The unit that the directions are in."""
    labels: PerAngle[str] = MARINE_LABELS
    """What the two directions are called."""
    facts: Mapping[str, str | float | None] = field(default_factory=dict)
    """What holds for every row, such as `station` and `latitude`. None is left out."""
    attributes: Mapping[str, Attributes] = field(default_factory=dict)
    """Further NetCDF attributes, such as `long_name`, by column."""


def write_table(table: OutputTable, format: TableFormat) -> bytes:
    """The bytes of a file that holds the table.

    CSV and Parquet repeat the unit, the convention and each fact in a column of its own. NetCDF
    has them as attributes. In CSV, text that a spreadsheet would run gets a leading apostrophe.

    Example:
        >>> print(write_table(OutputTable({"note": ["=1+1"], "phi_error": [-2.5]}), "csv").decode())
        note,phi_error,angle_units,convention
        '=1+1,-2.5,degrees,coming from
        <BLANKLINE>
    """
    columns = dict(_plain(name, values) for name, values in table.columns.items())
    facts = {name: fact for name, fact in table.facts.items() if fact is not None}
    if table.labels.both != MARINE_LABELS.both:
        facts |= {f"{name}_label": label for name, label in table.labels}
    facts |= {"angle_units": table.units, "convention": "coming from"}
    if format == "netcdf":
        return _netcdf(columns, facts, table)
    frame, file = _frame(columns, facts), io.BytesIO()
    if format == "parquet":
        frame.write_parquet(file)
    else:
        _as_spreadsheet_text(frame).write_csv(file, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return file.getvalue()


def without_escape(text: str) -> str:
    """A CSV file's text as it was before it was made safe for a spreadsheet."""
    return text[1:] if text[:1] == "'" and re.match(_FORMULA_START, text[1:]) else text


def has_meaning(name: str) -> bool:
    """Whether a column of this name is described as some particular quantity."""
    return name in _CF_ATTRIBUTES or bool(_ANGLE.fullmatch(name))


def _plain(name: str, values: ArrayLike) -> tuple[str, NDArray[Any]]:
    column = np.asarray(values)
    if column.dtype.kind == "m":
        return f"{name}_hours", column / np.timedelta64(1, "h")
    return name, column.astype("datetime64[s]") if column.dtype.kind == "M" else column


def _frame(columns: Mapping[str, NDArray[Any]], facts: Mapping[str, str | float]) -> "pl.DataFrame":
    import polars as pl

    def series(values: NDArray[Any]) -> pl.Series:
        if values.dtype.kind == "M":
            return pl.Series(values.astype("datetime64[us]")).dt.replace_time_zone("UTC")
        if values.dtype.kind in "OU":
            return pl.Series(values.tolist(), dtype=pl.String)
        return pl.Series(values, nan_to_null=True)

    frame = pl.DataFrame({name: series(values) for name, values in columns.items()})
    return frame.with_columns(**{name: pl.lit(fact) for name, fact in facts.items()})


def _as_spreadsheet_text(frame: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    safe = frame.with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'$1"))
    safe.columns = [re.sub(_FORMULA_START, r"'\1", name) for name in frame.columns]
    return safe


def _netcdf(
    columns: Mapping[str, NDArray[Any]], facts: Mapping[str, str | float], table: OutputTable
) -> bytes:
    """A station's series lies along `time`, and any other table along `row`."""
    import xarray as xr

    time = columns.get("time")
    is_series = time is not None and bool((time[1:] > time[:-1]).all())
    along = "time" if is_series and "valid_time" not in columns else "row"
    variables: dict[str, xr.Variable] = {}
    for number, (name, values) in enumerate(columns.items()):
        attributes = _cf_attributes(name, table) | table.attributes.get(name, {})
        if name == "time" and "valid_time" in columns:
            attributes |= _CF_ATTRIBUTES["issued"]
        if not _CF_NAME.fullmatch(name) or name == "row" or name.startswith("column_"):
            attributes["column_name"] = name
            name = f"column_{number}_{re.sub('[^A-Za-z0-9]+', '_', name)}"
        variables[name] = xr.Variable(along, *_cf_encoded(values, attributes))
    for name in (name for name in _PLACE if name in facts):
        variables[name] = xr.Variable((), facts[name], _CF_ATTRIBUTES[name])
    about = {"Conventions": "CF-1.10", "source": "Toruscast"}
    if along == "time" and variables.keys() >= set(_PLACE):
        about["featureType"] = "timeSeries"
    dataset = xr.Dataset(
        variables, attrs=about | {name: facts[name] for name in facts if name not in _PLACE}
    ).set_coords([name for name in _COORDINATES if name in variables])
    encoding: dict[str, dict[str, Any]] = {
        name: ({"zlib": True, "complevel": 1} if variable.ndim and variable.size else {})
        | ({} if variable.isnull().any() or name not in _COORDINATES else {"_FillValue": None})
        for name, variable in variables.items()
        if variable.dtype.kind not in "OU"
    }
    return bytes(dataset.to_netcdf(engine="h5netcdf", encoding=encoding))


def _cf_attributes(name: str, table: OutputTable) -> Attributes:
    if not (angle := _ANGLE.fullmatch(name)):
        return {"long_name": name} | _CF_ATTRIBUTES.get(name, {})
    label = getattr(table.labels, angle[1])
    attributes = {
        "long_name": _ANGLE_MEANINGS[angle[2]].format(label, angle[3]),
        "units": CF_UNITS[table.units],
    }
    if angle[2] in (None, "observed") and label in _STANDARD_DIRECTIONS:
        attributes["standard_name"] = _STANDARD_DIRECTIONS[label]
    return attributes


def _cf_encoded(values: NDArray[Any], attributes: Attributes) -> tuple[NDArray[Any], Attributes]:
    if values.dtype.kind == "M":
        seconds = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        counted = {"units": "seconds since 1970-01-01 00:00:00", "calendar": "proleptic_gregorian"}
        return seconds, attributes | counted
    if values.dtype.kind == "O":
        return np.array([text or "" for text in values], dtype=str), attributes
    return values, attributes
