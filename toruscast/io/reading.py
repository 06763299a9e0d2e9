"""Read files and frames."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from toruscast.errors import InputError
from toruscast.io.formats.archives import Source, unpacked
from toruscast.io.formats.detection import tables_in
from toruscast.io.options import ReadOptions
from toruscast.io.quality import Loaded, Quality
from toruscast.io.series.precedent import Precedent, Request, precedent_of
from toruscast.io.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_AS_THE_FILE_SAYS = ReadOptions()
_NO_PRECEDENT = Precedent()


def read_file(
    source: Source | Sequence[Source],
    options: ReadOptions = _AS_THE_FILE_SAYS,
    *,
    predictors_only: bool = False,
    like: Quality | None = None,
) -> Loaded:
    """Read NDBC text, CSV, TSV, JSON, Parquet, xlsx or NetCDF, plain, gzipped or zipped.

    Args:
        source: A file's bytes or path, or a sequence of them. Several files of one station are
            merged by time, and a later file's value wins.
        options: What the file does not say itself.
        predictors_only: Angles without times are enough, and come back as both sides of pairs.
        like: The quality of an earlier file. Its columns, units, zone, date order, station, grid
            point and good flags hold here too, unless an option or this file states otherwise.

    Returns:
        A series or pairs, in radians and "coming from", with the account of how it was read.
    """
    files = unpacked([source] if isinstance(source, bytes | str | os.PathLike) else source)
    if not files:
        raise InputError("There is no file to read; give at least one.")
    request = Request(options, precedent_of(like) if like else _NO_PRECEDENT, predictors_only)
    tables: list[tuple[str, Table]] = []
    for file in files:
        name = file.name if len(files) > 1 else ""
        with _naming(name):
            tables += [(name, table) for table in tables_in(file.content, request.hints)]
    return _read(tables, request if len(tables) == 1 else replace(request, alone=False))


def read_frame(
    frame: "pd.DataFrame | xr.Dataset",
    options: ReadOptions = _AS_THE_FILE_SAYS,
    *,
    predictors_only: bool = False,
) -> Loaded:
    """Read a pandas DataFrame or an xarray Dataset as `read_file` reads a file.

    A DatetimeIndex is the time. NaN is a gap, and -99 or -1 is a real angle. The result is a
    series, sorted by time, or pairs where the columns are `x_phi`, `x_theta`, `y_phi` and
    `y_theta`. The frame is left as it is.
    """
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        from toruscast.io.formats.frames import frame_table

        table = frame_table(frame, {})
    else:
        from toruscast.io.formats.netcdf import dataset_table

        table = dataset_table(frame, options)
    request = Request(options, _NO_PRECEDENT, predictors_only)
    return _read([("", replace(table, from_program=True))], request)


def _read(tables: Sequence[tuple[str, Table]], request: Request) -> Loaded:
    from toruscast.io.series.interpret import interpret
    from toruscast.io.series.joining import join
    from toruscast.io.series.selection import require_named_columns

    require_named_columns([c for _, table in tables for c in table.headings], request.options)
    extracts = []
    for name, table in tables:
        with _naming(name):
            extracts.append(interpret(table, request))
    return join(extracts, request)


@contextmanager
def _naming(file: str) -> Iterator[None]:
    """Say which of several files a message is about."""
    try:
        yield
    except InputError as error:
        if not file:
            raise
        raise type(error)(f"{error} This is in {file}.") from None
