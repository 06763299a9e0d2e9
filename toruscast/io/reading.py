"""Read files and frames."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from toruscast.errors import InputError
from toruscast.io.exports import with_facts_of_columns
from toruscast.io.formats.archives import Source, unpacked
from toruscast.io.formats.detection import tables_in
from toruscast.io.options import GuidanceOptions, ReadOptions, TableOptions
from toruscast.io.quality import Loaded, LoadedGuidance, Quality
from toruscast.io.series.precedent import Precedent, Request, precedent_of
from toruscast.io.tables.headings import named
from toruscast.io.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from toruscast.io.series.interpret import Extract

_AS_THE_FILE_SAYS = ReadOptions()
_AS_THE_RUNS_SAY = GuidanceOptions()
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

    Example:
        >>> loaded = read_file(b"time,WDIR\\n2024-01-01T00:00Z,350\\n2024-01-01T01:00Z,999\\n")
        >>> loaded.quality.rows, loaded.quality.left_out
        (1, {'filler': 1})
    """
    request = Request(options, precedent_of(like) if like else _NO_PRECEDENT, predictors_only)
    return _read(_tables(source, request), request)


def read_frame(
    frame: "pd.DataFrame | xr.Dataset",
    options: ReadOptions = _AS_THE_FILE_SAYS,
    *,
    predictors_only: bool = False,
) -> Loaded:
    """Read a pandas DataFrame or an xarray Dataset as `read_file` reads a file.

    Args:
        frame: It is left as it is. A DatetimeIndex is the time. NaN is a gap, and -99 or -1 is a
            real angle.
        options: What the columns do not say themselves.
        predictors_only: Angles without times are enough, and come back as both sides of pairs.

    Returns:
        A series, sorted by time, or pairs where the columns are `x_phi`, `x_theta`, `y_phi` and
        `y_theta`. Angles are in radians and "coming from".

    Example:
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"MWD": [270, 280]}, pd.date_range("2024-01-01", periods=2))
        >>> read_frame(frame).data.measured
        ('phi',)
    """
    request = Request(options, _NO_PRECEDENT, predictors_only)
    return _read([_frame_part(frame, request)], request)


def read_guidance(
    source: "Source | Sequence[Source] | pd.DataFrame | xr.Dataset",
    options: GuidanceOptions = _AS_THE_RUNS_SAY,
    *,
    arrival: datetime | np.datetime64 | None = None,
) -> LoadedGuidance:
    """Read one source's runs from any format that `read_file` reads, from GRIB, or from a frame.

    Args:
        source: A file's bytes or path, a sequence of them, a DataFrame or an xarray Dataset.
        options: What the files do not say themselves, such as the issue time or the delay.
        arrival: When the files arrived. By default, now. See `load_guidance` for its use.

    Returns:
        The runs, in radians and "coming from", and the account of how they were read.

    Example:
        >>> table = b"issued,lead_hours,wind_direction\\n2024-01-01T00:00Z,6,350\\n"
        >>> runs, quality = read_guidance(table, GuidanceOptions(delay="PT5H"))
        >>> str(runs.valid[0]), str(runs.known[0])
        ('2024-01-01T06:00:00', '2024-01-01T05:00:00')
    """
    from toruscast.io.guidance.tables import extract_runs, join_runs

    shared = dict(options.narrowed(TableOptions), time=options.valid or options.time)
    request = Request(ReadOptions(**shared), _NO_PRECEDENT, runs=True)
    if isinstance(source, bytes | str | os.PathLike | Sequence):
        parts = _tables(source, request)
    else:
        parts = [_frame_part(source, request)]
    if all(part.table.export and part.table.export.hindcast for part in parts):
        options = options.model_copy(update={"hindcast": True, "delay": None})
    stamps, files = options.issue_times, parts[-1].number + 1
    if len(stamps) not in (0, 1, files):
        raise InputError(
            f"issued: there are {len(stamps)} issue times for {files} files; give one for each."
        )
    if options.valid and "," not in options.valid:
        named([c for part in parts for c in part.table.headings], options.valid, "valid")

    def extract(part: _Part, request: Request) -> "Extract":
        stated = stamps[part.number % len(stamps)] if stamps else None
        return extract_runs(part.table, request, options, stated)

    return join_runs(_extracts(parts, request, extract), request, options, arrival)


def column_names(
    source: Source | Sequence[Source], options: ReadOptions = _AS_THE_FILE_SAYS
) -> list[str]:
    """The names that an option can choose from, in files that `read_file` would take."""
    parts = _tables(source, Request(options, _NO_PRECEDENT))
    return list(dict.fromkeys(c.name for part in parts for c in part.table.headings if c.name))


class _Part(NamedTuple):
    file: str
    """For messages, where there are several."""
    number: int
    table: Table


def _tables(source: Source | Sequence[Source], request: Request) -> list[_Part]:
    if hasattr(source, "read") or hasattr(source, "columns") or hasattr(source, "data_vars"):
        raise InputError(
            f"source: this is a {type(source).__name__}; give a file's path or its bytes, or "
            "read a DataFrame or a Dataset with read_frame."
        )
    files = unpacked([source] if isinstance(source, bytes | str | os.PathLike) else source)
    if not files:
        raise InputError("There is no file to read; give at least one.")
    parts = []
    for number, file in enumerate(files):
        name = file.name if len(files) > 1 else ""
        with _naming(name):
            tables = tables_in(file.content, request.hints, runs=request.runs)
        parts += [_Part(name, number, table) for table in tables]
    return parts


def _frame_part(frame: "pd.DataFrame | xr.Dataset", request: Request) -> _Part:
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        from toruscast.io.formats.frames import frame_table

        table = with_facts_of_columns(frame_table(frame, {}))
    else:
        from toruscast.io.formats.netcdf import dataset_table

        table = dataset_table(frame, request.options, runs=request.runs)
    return _Part("", 0, replace(table, from_program=True))


def _read(parts: Sequence[_Part], request: Request) -> Loaded:
    from toruscast.io.series.interpret import interpret
    from toruscast.io.series.joining import join

    return join(
        _extracts(parts, request, lambda part, asked: interpret(part.table, asked)), request
    )


def _extracts(
    parts: Sequence[_Part], request: Request, extract: Callable[[_Part, Request], "Extract"]
) -> list["Extract"]:
    from toruscast.io.series.selection import require_named_columns

    require_named_columns([c for part in parts for c in part.table.headings], request.options)
    request, extracts = request if len(parts) == 1 else replace(request, alone=False), []
    for part in parts:
        with _naming(part.file):
            # An export says everything itself, whatever the earlier files were like.
            asked = replace(request, earlier=_NO_PRECEDENT) if part.table.export else request
            extracts.append(extract(part, asked))
    return extracts


@contextmanager
def _naming(file: str) -> Iterator[None]:
    """Say which of several files a message is about."""
    try:
        yield
    except InputError as error:
        if not file:
            raise
        error.args = (f"{error} This is in {file}.", *error.args[1:])
        raise
