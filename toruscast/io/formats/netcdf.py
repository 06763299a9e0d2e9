"""NetCDF 3 and 4: a series at one place, or a grid to take one from."""

import io
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from toruscast.circular.angles import Floats
from toruscast.data.limits import limit_rows, limit_unpacked
from toruscast.errors import InputError
from toruscast.io.exports import exported, is_export
from toruscast.io.formats.damage import blaming_the_file
from toruscast.io.formats.grids import fixed_position, nearest_point
from toruscast.io.options import ReadOptions
from toruscast.io.positions import Position
from toruscast.io.tables.facts import stated_facts
from toruscast.io.tables.flags import flags_of
from toruscast.io.tables.headings import (
    BARE_T_RANK,
    CLOCK,
    STANDARD_WIND_HEIGHT,
    FlagMeaning,
    Heading,
    heading,
    in_context,
    is_flag,
    meaning,
)
from toruscast.io.tables.stations import choose_station
from toruscast.io.tables.table import Body, Cells, Table, limit_columns
from toruscast.io.times.dates import spelled_out

_RUN_ROLES = ("issued", "lead")
_REMARKS = ("comment", "description", "convention", "direction_convention")
_QARTOD_NAMES = ("aggregate_quality_flag", "_test_quality_flag")
_QARTOD = (FlagMeaning("suspect", 3), FlagMeaning("fail", 4), FlagMeaning("missing", 9))


def netcdf_table(content: bytes, options: ReadOptions, *, runs: bool = False) -> Table:
    with blaming_the_file("NetCDF file"):
        return dataset_table(_open(content), options, runs=runs)


def dataset_table(dataset: xr.Dataset, options: ReadOptions, *, runs: bool = False) -> Table:
    """Each variable is a column, once a station or a grid point is chosen.

    With `runs`, there is a row for each run and step.
    """
    if is_export(dataset.attrs) and len(dataset.sizes) == 1:
        return _exported_table(dataset)
    headings = in_context(
        [
            _heading(i, str(name), variable, runs)
            for i, (name, variable) in enumerate(dataset.variables.items())
        ]
    )
    names = list(dataset.variables)
    dims = {column: set(dataset.variables[names[column.position]].dims) for column in headings}
    given = (options.phi, options.theta)
    angles = [c for c in headings if c.name in given or c.role in ("phi", "theta", "wind_u")]
    axes = set().union(*(dims[column] for column in angles))
    # Buoy archives keep a time axis for each sensor.
    times = [column for column in headings if column.role == "time"]
    times = [column for column in times if dims[column] & axes] or times
    along = set().union(*(dims[column] for column in times))
    if runs:
        along |= {dim for dim in axes if meaning(str(dim)).role in ("time", *_RUN_ROLES)}
        along = along.union(*(dims[c] & axes for c in headings if c.role in _RUN_ROLES))

    directions = [dataset.variables[names[c.position]] for c in angles if c.role != "wind_u"]
    facts = stated_facts(dataset.attrs, " ".join(map(_remarks_on_going_to, directions)))
    stations = [c for c in headings if c.role == "station" and not dims[c] & along]
    if stations:
        identifier = names[min(stations, key=lambda column: column.rank).position]
        dataset, station = _at_station(dataset, identifier, options)
        facts = facts._replace(station=station or facts.station)

    def is_column(column: Heading) -> bool:
        if column.role in ("station", "latitude", "longitude"):
            return bool(dims[column]) and dims[column] <= along
        if column.role in _RUN_ROLES:  # A hindcast may keep the times at which it was started.
            return runs or any(dataset.sizes[dim] > 1 for dim in dims[column] - along)
        return column.role not in ("zone", "location", "model") and (
            column.role != "time" or column in times
        )

    headings = [column if is_column(column) else replace(column, role=None) for column in headings]
    # A flag along other dimensions, such as those of a spectrum, is about something else.
    headings = [
        replace(column, key="", flag_meanings=())
        if is_flag(column) and axes and not set(dataset[names[column.position]].dims) <= axes
        else column
        for column in headings
    ]
    steps = {dim: n for dim, n in dataset.sizes.items() if dim in along} if runs else None
    return Table(headings, partial(_read, dataset, names, options, steps), facts)


def _exported_table(dataset: xr.Dataset) -> Table:
    columns = [(name, each) for name, each in dataset.variables.items() if each.ndim]
    scalars = {
        str(name): each.values.item() for name, each in dataset.variables.items() if not each.ndim
    }
    limit_columns(len(columns))
    limit_rows(rows := math.prod(dataset.sizes.values()))

    def read(wanted: Sequence[Heading]) -> Body:
        limit_unpacked(sum(_unpacked_bytes(dataset[columns[c.position][0]]) for c in wanted))
        with blaming_the_file("NetCDF file"):
            cells = {c.position: _as_cells(columns[c.position][1], c.name) for c in wanted}
        return Body(cells, "index", np.arange(rows))

    names = (str(each.attrs.get("column_name", name)) for name, each in columns)
    headings = [heading(position, name) for position, name in enumerate(names)]
    return exported(Table(headings, read), dataset.attrs | scalars)


def _remarks_on_going_to(variable: xr.Variable) -> str:
    """Free text counts as a title does: it calls for an option, but turns nothing by itself."""
    text = " ".join(f"{key}: {variable.attrs[key]}" for key in _REMARKS if key in variable.attrs)
    return "" if "from" in text.casefold() else text


def _at_station(
    dataset: xr.Dataset, identifier: Hashable, options: ReadOptions
) -> tuple[xr.Dataset, str | None]:
    """Where the stations lie along a dimension of their own, the one that was asked for."""
    variable = dataset.variables[identifier]
    limit_rows(variable.size)
    stations = [name.strip() for name in _as_text(variable.to_numpy()).astype(str).ravel().tolist()]
    if len(stations) == 1:
        return dataset, stations[0]
    if variable.ndim != 1 or (options.latitude is not None and options.station is None):
        return dataset, None
    station = choose_station(stations, options.station, str(identifier))
    return dataset.isel({variable.dims[0]: stations.index(station)}), station


def _open(content: bytes) -> xr.Dataset:
    if content.startswith(b"CDF\x05"):
        raise InputError("CDF-5 files cannot be read; convert this one with `nccopy -k nc4`.")
    classic = content.startswith(b"CDF")
    if not classic:
        _require_self_contained(content)
    # Nothing is loaded yet: sizes are checked first.
    return xr.open_dataset(
        io.BytesIO(content),
        engine="scipy" if classic else "h5netcdf",
        decode_times=False,
        decode_timedelta=False,
        create_default_indexes=False,
    )


def _require_self_contained(content: bytes) -> None:
    """HDF5 can point into other files, which would be the reader's and not the sender's."""
    import h5py  # type: ignore[import-untyped]

    def points_outside(name: str, link: Any) -> bool | None:
        if not isinstance(link, h5py.HardLink):
            return True
        node = file[name]
        return (isinstance(node, h5py.Dataset) and bool(node.external or node.is_virtual)) or None

    with h5py.File(io.BytesIO(content)) as file:
        if file.visititems_links(points_outside):
            raise InputError(
                "The NetCDF file links to data elsewhere; send one that holds its data."
            )


def _heading(position: int, name: str, variable: xr.Variable, runs: bool) -> Heading:
    attributes = variable.attrs
    units, *names = (
        str(attributes.get(key, "")) for key in ("units", "standard_name", "long_name")
    )
    column = heading(position, name, units, *names)
    if runs and names[0] == "forecast_reference_time":
        return replace(column, role="issued", rank=-1)
    counts_time = " since " in units or variable.dtype.kind == "M"
    is_axis = column.role in (None, *CLOCK) and variable.dims == (name,)
    if counts_time and (is_axis or (column.role == "time" and column.rank >= BARE_T_RANK)):
        # It is surely a time, though one with a usual name has the better claim.
        return replace(column, role="time", rank=BARE_T_RANK - 0.5)
    if attributes.get("cf_role") == "timeseries_id":
        return replace(column, role="station", rank=-1)
    return replace(
        column,
        valid_range=_valid_range(variable),
        flagged_by=tuple(str(attributes.get("ancillary_variables", "")).split()),
        flag_meanings=_flag_meanings(attributes),
    )


def _valid_range(variable: xr.Variable) -> tuple[float, float] | None:
    attributes, packing = variable.attrs, variable.encoding
    ends = [attributes.get("valid_min", -np.inf), attributes.get("valid_max", np.inf)]
    stated = [
        attributes[key] for key in ("valid_range", "valid_min", "valid_max") if key in attributes
    ]
    bounds = _attribute_numbers(attributes.get("valid_range", ends))
    if not stated or len(bounds) != 2:
        return None
    # CF gives the range of packed values in the packed type. In another, it is already unpacked.
    if np.asarray(stated[0]).dtype.kind in "iu" and np.dtype(packing.get("dtype")).kind in "iu":
        bounds = bounds * packing.get("scale_factor", 1) + packing.get("add_offset", 0)
    return float(bounds.min()), float(bounds.max())


def _flag_meanings(attributes: Mapping[Any, Any]) -> tuple[FlagMeaning, ...]:
    meanings = str(attributes.get("flag_meanings", "")).replace(",", " ").split()
    if not meanings and str(attributes.get("standard_name")).endswith(_QARTOD_NAMES):
        return _QARTOD
    masks = _attribute_numbers(attributes.get("flag_masks", [-1] * len(meanings)))
    values = _attribute_numbers(attributes.get("flag_values", attributes.get("flag_masks", [])))
    if not len(meanings) == len(values) == len(masks):
        return ()
    return tuple(map(FlagMeaning, meanings, map(int, values), map(int, masks)))


def _attribute_numbers(attribute: Any) -> Floats:
    """Some writers give them as text. Empty where they are not numbers."""
    try:
        numbers = attribute.replace(",", " ").split() if isinstance(attribute, str) else attribute
        return np.asarray(numbers, dtype=float).ravel()
    except ValueError:
        return np.empty(0)


def _read(
    dataset: xr.Dataset,
    names: Sequence[Hashable],
    options: ReadOptions,
    steps: Mapping[Hashable, int] | None,
    wanted: Sequence[Heading],
) -> Body:
    """The rows run along the dimensions in `steps`, or else along the first of `wanted`."""
    chosen = {column: dataset[names[column.position]] for column in wanted}
    limit_unpacked(sum(map(_unpacked_bytes, chosen.values())))
    sizes = _one_axis(chosen[wanted[0]]) if steps is None else steps
    along, rows = list(sizes), math.prod(sizes.values())
    limit_rows(rows)

    notes: list[str] = []
    cells = {}
    position: Position | None = None
    levels: dict[str, dict[Hashable, int]] = {}
    with blaming_the_file("NetCDF file"):
        for column, variable in chosen.items():
            if point := nearest_point(dataset, variable, along, options):
                variable = variable.isel(point.indices, missing_dims="ignore")
                position = point.position
            # A flag is read at the level of the variable that it is about.
            owners = (c.name for c in chosen if column in flags_of(c, wanted))
            variable = variable.isel(levels.get(next(owners, ""), {}), missing_dims="ignore")
            variable, levels[column.name] = _at_one_level(variable, along, notes)
            spread = variable.variable.set_dims(sizes)  # type: ignore[no-untyped-call]
            cells[column.position] = _as_cells(spread, column.name)
            if point:
                _require_sea(cells[column.position], column, point.place)
                notes.append(f"Read at the nearest grid point, {point.place}.")
        position = position or fixed_position(dataset)
    notes = list(dict.fromkeys(notes))
    return Body(cells, "index", np.arange(rows), notes=notes, position=position)


def _one_axis(variable: xr.DataArray) -> dict[Hashable, int]:
    along = [dim for dim, n in variable.sizes.items() if n != 1] or list(variable.dims[:1])
    if len(along) > 1:
        raise InputError(
            f"{variable.name} has several dimensions; send a file with one time axis, or, if it "
            "holds a model's runs, send it as guidance."
        )
    return {dim: variable.sizes[dim] for dim in along}


def _require_sea(cells: Cells, column: Heading, place: str) -> None:
    if column.role == "phi" and cells.isna().all():
        raise InputError(
            f"latitude, longitude: the nearest grid point, {place}, is land or ice: "
            f"{column.name} has no values there. Choose a place further out to sea."
        )


def _unpacked_bytes(variable: xr.DataArray) -> int:
    """A compressed chunk is unpacked whole, even where it is larger than its variable."""
    chunk = math.prod(variable.encoding.get("chunksizes") or ())
    return int(max(variable.size, chunk) * variable.dtype.itemsize)


def _at_one_level(
    variable: xr.DataArray, along: list[Hashable], notes: list[str]
) -> tuple[xr.DataArray, dict[Hashable, int]]:
    """Without its other dimensions, and where along each it was read."""
    levels = {}
    for dim in [dim for dim in variable.dims if dim not in along]:
        if variable.sizes[dim] == 1:
            levels[dim] = 0
        elif dim == "expver":  # ERA5 keeps final and preliminary data apart; a time has only one.
            variable = variable.max(dim, keep_attrs=True)
            continue
        elif str(dim).startswith("height") and dim in variable.coords:
            heights = variable[dim].to_numpy()
            levels[dim] = int(np.abs(heights - STANDARD_WIND_HEIGHT).argmin())
            notes.append(f"Of several heights, {heights[levels[dim]]:g} was read.")
        elif (filled := variable.notnull().any(set(variable.dims) - {dim}).to_numpy()).sum() <= 1:
            # Buoy archives give wind at one depth and waves at another, and leave the rest empty.
            levels[dim] = int(filled.argmax())
        else:
            raise InputError(
                f"{variable.name} also varies along {dim}; send a file with one value of {dim}."
            )
        variable = variable.isel({dim: levels[dim]})
    return variable, levels


def _as_cells(variable: xr.Variable, name: str) -> Cells:
    if " since " in str(variable.attrs.get("units")):
        return pd.Series(pd.DatetimeIndex(_decoded_times(variable, name).ravel(), tz="UTC"))
    return pd.Series(_as_text(variable.to_numpy()).ravel())


def _as_text(values: NDArray[Any]) -> NDArray[Any]:
    """NetCDF 3 keeps names as bytes."""
    if values.dtype.kind == "O" and values.size and isinstance(values.flat[0], bytes):
        values = values.astype(bytes)
    return np.strings.decode(values, errors="replace") if values.dtype.kind == "S" else values


def _decoded_times(variable: xr.Variable, name: str) -> Any:
    counts = variable.copy(deep=False)
    counts.attrs["units"] = spelled_out(variable.attrs["units"])
    try:
        return xr.coders.CFDatetimeCoder(use_cftime=False).decode(counts).to_numpy()
    except (ValueError, OverflowError):
        units, calendar = variable.attrs["units"], variable.attrs.get("calendar", "standard")
        raise InputError(
            f"time: {name}, in {units!r} on the {calendar} calendar, does not give real "
            "dates; convert it to the standard calendar."
        ) from None
