"""GRIB, through cfgrib, which is an optional extra."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import xarray as xr

from toruscast.errors import InputError
from toruscast.io.formats.damage import blaming_the_file
from toruscast.io.formats.netcdf import dataset_table
from toruscast.io.options import ReadOptions
from toruscast.io.tables.headings import STANDARD_WIND_HEIGHT, meaning
from toruscast.io.tables.table import Table

_ROLES = ("phi", "theta", "wind_u", "wind_v", "wind_speed", "wave_height")
_NORTH_UP_GRIDS = ("regular_ll", "reduced_ll", "regular_gg", "reduced_gg", "mercator")


def grib_tables(content: bytes, options: ReadOptions) -> list[Table]:
    """A table for each group of the fields at the surface that share a grid and their steps."""
    try:
        import cfgrib  # type: ignore[import-untyped]
    except (ImportError, RuntimeError):  # The latter is for an ecCodes without its library.
        raise InputError(
            "Reading GRIB needs the optional extra `grib`; install toruscast[grib] where the file "
            "is read, or convert the file to NetCDF."
        ) from None
    named = {getattr(options, role) for role in _ROLES}
    with TemporaryDirectory() as folder, blaming_the_file("GRIB file"):
        path = Path(folder, "run.grib")
        path.write_bytes(content)
        groups = [
            dataset[[name for name, field in dataset.items() if name in named or _is_usual(field)]]
            for dataset in cfgrib.open_datasets(str(path), {"indexpath": "", "errors": "raise"})
        ]
        tables = [_at_the_point(group, options) for group in groups if group.data_vars]
    if not tables:
        raise InputError(
            "The GRIB file has no wave direction and no wind at 10 m; send one that has, or set "
            "phi or theta to a field's name."
        )
    return tables


def _at_the_point(fields: xr.Dataset, options: ReadOptions) -> Table:
    """Read at once, so that neither the file nor its grids are kept."""
    _require_true_north(fields)
    table = dataset_table(fields, options, runs=True)
    body = table.read([c for c in table.headings if c.role or c.name in fields.data_vars])
    return replace(table, read=lambda _: body, facts=table.facts._replace(zone="UTC"))


def _is_usual(field: xr.DataArray) -> bool:
    level = field.attrs.get("GRIB_typeOfLevel")
    heights: Any = field.coords.get("heightAboveGround", ())
    at_surface = level in ("surface", "meanSea") or STANDARD_WIND_HEIGHT in heights
    return at_surface and meaning(str(field.name)).role in _ROLES


def _require_true_north(dataset: xr.Dataset) -> None:
    for name, field in dataset.items():
        grid = field.attrs.get("GRIB_gridType")
        is_wind = meaning(str(name)).role in ("wind_u", "wind_v")
        if is_wind and field.attrs.get("GRIB_uvRelativeToGrid") and grid not in _NORTH_UP_GRIDS:
            raise InputError(
                f"{name} runs along the model's {grid} grid, and not east or north; turn the wind "
                "to true north first, as `wgrib2 -new_grid_winds earth` does."
            )
