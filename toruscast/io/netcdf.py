"""NetCDF 3 and 4: a series at one place, or a grid to take one from."""

import io
import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from warnings import catch_warnings

import numpy as np
import pandas as pd
import xarray as xr

from toruscast.data.limits import limit_rows, limit_unpacked
from toruscast.errors import InputError
from toruscast.io.grids import nearest_point
from toruscast.io.headings import Heading, heading
from toruscast.io.options import ReadOptions
from toruscast.io.plan import CLOCK
from toruscast.io.table import Body, Table

_STANDARD_WIND_HEIGHT = 10


class _Source(NamedTuple):
    dataset: xr.Dataset
    name: Hashable


def netcdf_table(parts: Sequence[bytes], options: ReadOptions) -> Table:
    """From one file, or from several that hold different quantities at the same times."""
    with _blaming_the_file():
        datasets = [_open(part) for part in parts]
    # Coordinates are in every part, and count once.
    sources = [
        _Source(dataset, name)
        for dataset in datasets
        for name in dataset.variables
        if dataset is datasets[0] or name in dataset.data_vars
    ]
    headings = [
        _heading(position, str(name), dataset.variables[name])
        for position, (dataset, name) in enumerate(sources)
    ]
    return Table(headings, partial(_read, sources, options))


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    try:
        with catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # The libraries have no one error for a damaged file.
        raise InputError(
            f"The NetCDF file is damaged or cut short ({error}); send it again."
        ) from None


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


def _heading(position: int, name: str, variable: xr.Variable) -> Heading:
    units, standard_name = (str(variable.attrs.get(key, "")) for key in ("units", "standard_name"))
    column = heading(position, name, units, standard_name)
    if column.role in (None, *CLOCK) and " since " in units and variable.dims == (name,):
        return replace(column, role="time", rank=9)
    return replace(column, role=None) if column.role in ("site", "zone") else column


def _read(sources: Sequence[_Source], options: ReadOptions, wanted: Sequence[Heading]) -> Body:
    """The first of `wanted` is the time, or for pairs an angle, and runs along the rows."""
    chosen = {column: sources[column.position] for column in wanted}
    limit_unpacked(sum(_unpacked_bytes(dataset[name]) for dataset, name in chosen.values()))
    main = chosen[wanted[0]]
    first = main.dataset[main.name]
    along = [dim for dim in first.dims if first.sizes[dim] != 1] or list(first.dims[:1])
    if len(along) > 1:
        raise InputError(f"{first.name} has several dimensions; send a file with one time axis.")
    limit_rows(first.size)

    notes: list[str] = []
    cells = {}
    with _blaming_the_file():
        for column, (dataset, name) in chosen.items():
            if dataset is not main.dataset and not _agrees(first, dataset):
                raise InputError(f"The zipped files differ in {main.name}; join them into one.")
            values = _at_point(dataset, dataset[name], column, along, options, notes)
            cells[column.position] = np.broadcast_to(values, first.size)
    frame = pd.DataFrame(cells, index=pd.RangeIndex(first.size))
    for position in frame.select_dtypes("datetime"):
        frame[position] = frame[position].dt.tz_localize("UTC")
    return Body(frame, "index", notes=list(dict.fromkeys(notes)))


def _agrees(times: xr.DataArray, dataset: xr.Dataset) -> bool:
    other = dataset.variables.get(times.name)
    if other is None or other.shape != times.shape:
        return False
    return other.attrs.get("units") == times.attrs.get("units") and np.array_equal(other, times)


def _at_point(
    dataset: xr.Dataset,
    variable: xr.DataArray,
    column: Heading,
    along: list[Hashable],
    options: ReadOptions,
    notes: list[str],
) -> Any:
    point = nearest_point(dataset, variable, along, options)
    if point is None:
        return _along_rows(variable, along, notes)
    values = _along_rows(variable.isel(point.indices, missing_dims="ignore"), along, notes)
    if column.role == "phi" and pd.isna(values).all():
        raise InputError(
            f"latitude, longitude: the nearest grid point, {point.place}, is land or ice: "
            f"{column.name} has no values there. Choose a place further out to sea."
        )
    notes.append(f"Read at the nearest grid point, {point.place}.")
    return values


def _unpacked_bytes(variable: xr.DataArray) -> int:
    """A compressed chunk is unpacked whole, even where it is larger than its variable."""
    chunk = math.prod(variable.encoding.get("chunksizes") or ())
    return int(max(variable.size, chunk) * variable.dtype.itemsize)


def _along_rows(variable: xr.DataArray, along: list[Hashable], notes: list[str]) -> Any:
    for dim in [dim for dim in variable.dims if dim not in along]:
        if variable.sizes[dim] == 1:
            variable = variable.isel({dim: 0})
        elif dim == "expver":  # ERA5 keeps final and preliminary data apart; a time has only one.
            variable = variable.max(dim, keep_attrs=True)
        elif str(dim).startswith("height") and dim in variable.coords:
            heights = variable[dim].to_numpy()
            level = int(np.abs(heights - _STANDARD_WIND_HEIGHT).argmin())
            notes.append(f"Of several heights, {heights[level]:g} was read.")
            variable = variable.isel({dim: level})
        elif (filled := variable.notnull().any(set(variable.dims) - {dim}).to_numpy()).sum() <= 1:
            # Buoy archives give wind at one depth and waves at another, and leave the rest empty.
            variable = variable.isel({dim: int(filled.argmax())})
        else:
            raise InputError(
                f"{variable.name} also varies along {dim}; send a file with one value of {dim}."
            )
    if " since " in str(variable.attrs.get("units")):
        return _decoded_times(variable)
    values = variable.to_numpy()
    return values.astype(str) if values.dtype.kind == "S" else values


def _decoded_times(variable: xr.DataArray) -> Any:
    try:
        return xr.coders.CFDatetimeCoder(use_cftime=False).decode(variable.variable).to_numpy()
    except (ValueError, OverflowError):
        units, calendar = variable.attrs["units"], variable.attrs.get("calendar", "standard")
        raise InputError(
            f"time: {variable.name}, in {units!r} on the {calendar} calendar, does not give real "
            "dates; convert it to the standard calendar."
        ) from None
