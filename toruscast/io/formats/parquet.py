"""Parquet, through Polars: pandas would load pyarrow into every process that imports it."""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from toruscast.data.limits import limit_rows, limit_unpacked
from toruscast.errors import InputError
from toruscast.io.formats.damage import blaming_the_file
from toruscast.io.tables.headings import Heading, heading, in_context
from toruscast.io.tables.table import Body, Cells, Table, limit_columns

_PANDAS_INDEX = "__index_level_0__"
_BYTES_PER_CELL = 8
_DAMAGE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def parquet_table(content: bytes) -> Table:
    with blaming_the_file("Parquet file", _DAMAGE):
        scan = pl.scan_parquet(io.BytesIO(content))
        schema, rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
    limit_columns(len(schema))
    limit_rows(rows)
    headings = [
        replace(heading(i, name), role="time")
        if name == _PANDAS_INDEX and kind.is_temporal()
        else heading(i, name)
        for i, (name, kind) in enumerate(schema.items())
    ]
    return Table(in_context(headings), partial(_read, scan, rows))


def _read(scan: pl.LazyFrame, rows: int, wanted: Sequence[Heading]) -> Body:
    positions = sorted({column.position for column in wanted})
    limit_unpacked(rows * len(positions) * _BYTES_PER_CELL)
    schema = scan.collect_schema().dtypes()
    if nested := [column.name for column in wanted if schema[column.position].is_nested()]:
        raise InputError(f"{nested[0]} holds lists or records; give each row one value.")
    with blaming_the_file("Parquet file", _DAMAGE):
        frame = scan.select(pl.nth(positions)).collect()
        cells = dict(zip(positions, map(_as_cells, frame), strict=True))
    return Body(cells, "row", np.arange(1, len(frame) + 1))


def _as_cells(column: pl.Series) -> Cells:
    if isinstance(column.dtype, pl.Datetime):
        zone = "UTC" if column.dtype.time_zone else None
        return pd.Series(pd.DatetimeIndex(column.to_numpy(), tz=zone))
    if isinstance(column.dtype, pl.Duration):
        return pd.Series(column.to_numpy())
    if column.dtype.is_numeric():
        return pd.Series(column.cast(pl.Float64).to_numpy())
    text = column.cast(pl.String)
    # A repeated text is stored once, but would be unpacked for each row.
    limit_unpacked(int(text.str.len_bytes().cast(pl.Int64).sum()))
    return pd.Series(text.to_list(), dtype=str)
