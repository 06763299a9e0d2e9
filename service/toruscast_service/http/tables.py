"""Answer a table as CSV, Parquet or NetCDF, where a request asks for one in place of JSON."""

import re
from collections.abc import Callable, Iterator
from tempfile import TemporaryFile
from typing import IO, Any, TypeVarTuple

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from toruscast.errors import TooLargeError
from toruscast.io.writing import OutputTable, TableFormat, write_table
from toruscast_service.http.services import Services

Args = TypeVarTuple("Args")

MAX_EXPORTED_ROWS = 2_100_000
MAX_EXPORTED_BYTES = 256 * 2**20
_BLOCK_BYTES = 2**20

_MEDIA_TYPES: dict[TableFormat, str] = {
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
    "netcdf": "application/x-netcdf",
}
_ACCEPTED: dict[str, TableFormat | None] = {
    **{media_type: format for format, media_type in _MEDIA_TYPES.items()},
    "application/x-parquet": "parquet",
    "application/parquet": "parquet",
    "application/netcdf": "netcdf",
    "application/json": None,
}
_ENDINGS: dict[TableFormat, str] = {"csv": "csv", "parquet": "parquet", "netcdf": "nc"}
_RANGE = re.compile(r"([\w.+*-]+/[\w.+*-]+)(?:[^,]*?;\s*q=([01](?:\.\d*)?))?")

# The `responses` of a route that calls `table_response`.
TABLES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "JSON, or the file that `format` or the Accept header asks for.",
        "content": {
            media_type: {"schema": {"type": "string", "format": "binary"}}
            for media_type in _MEDIA_TYPES.values()
        },
    }
}


def table_format(request: Request) -> TableFormat | None:
    """What the query's `format` asks for, or else the Accept header. None stands for JSON."""
    if named := request.query_params.get("format"):
        return next((format for format in _MEDIA_TYPES if format == named), None)
    weights = {
        media_type: float(weight or 1)
        for media_type, weight in _RANGE.findall(request.headers.get("accept", "").lower())
    }
    offered = [media_type for media_type in weights if media_type in _ACCEPTED]
    best = max(offered, key=weights.__getitem__, default=None)
    return _ACCEPTED[best] if best and weights[best] > 0 else None


def limit_export(rows: int) -> None:
    """Call it before the rows are fetched."""
    if rows > MAX_EXPORTED_ROWS:
        raise TooLargeError(
            f"This is about {rows:,} rows, and one answer holds at most {MAX_EXPORTED_ROWS:,}; "
            "ask for a shorter period with `start` and `end`."
        )


async def table_response(
    services: Services,
    format: TableFormat,
    file_name: str,
    tabulate: Callable[[*Args], OutputTable],
    *args: *Args,
) -> Response:
    """A download of `tabulate(*args)`, which runs in a helper process, and so must pickle."""
    content = await services.drawing.run(_written, format, tabulate, args)
    stem = re.sub(r"[^\w.-]+", "_", file_name, flags=re.ASCII)
    headers = {
        "Content-Disposition": f'attachment; filename="{stem}.{_ENDINGS[format]}"',
        "Vary": "Accept",
    }
    if len(content) <= _BLOCK_BYTES:
        return Response(content, headers=headers, media_type=_MEDIA_TYPES[format])
    # A slow download waits on disk, in a file that has no name and goes when it is dropped.
    file = TemporaryFile()  # noqa: SIM115
    await run_in_threadpool(file.write, content)
    file.seek(0)
    headers["Content-Length"] = str(len(content))
    return StreamingResponse(_blocks(file), headers=headers, media_type=_MEDIA_TYPES[format])


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(_BLOCK_BYTES), b"")


def _written(
    format: TableFormat, tabulate: Callable[[*Args], OutputTable], args: tuple[*Args]
) -> bytes:
    content = write_table(tabulate(*args), format)
    if len(content) > MAX_EXPORTED_BYTES:
        raise TooLargeError(
            f"This file would be over {MAX_EXPORTED_BYTES >> 20} MB; ask for Parquet, which is "
            "smaller, or for a shorter period with `start` and `end`."
        )
    return content
