"""Tell a file's format from its first bytes, since an upload can have any name."""

import gzip
import io
import os
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING

from toruscast.data.limits import HEAD_ROWS, limit_rows, limit_unpacked
from toruscast.errors import InputError
from toruscast.io.options import ReadOptions
from toruscast.io.quality import Loaded

if TYPE_CHECKING:
    from toruscast.io.table import Table

_AS_THE_FILE_SAYS = ReadOptions()
_BLOCK_BYTES = 2**22
_NETCDF = (b"\x89HDF", b"CDF\x01", b"CDF\x02", b"CDF\x05")
_MOST_NETCDF_PARTS = 4


def read_file(
    source: bytes | str | os.PathLike[str],
    options: ReadOptions = _AS_THE_FILE_SAYS,
    *,
    predictors_only: bool = False,
) -> Loaded:
    """Read NDBC text, CSV, TSV, xlsx or NetCDF, gzipped or not, from its bytes or its path.

    With `predictors_only`, two angles without times are enough. They come back as both sides of
    pairs.
    """
    from toruscast.io.interpret import interpret

    return interpret(_table(_unpacked(source), options), options, predictors_only)


def _unpacked(source: bytes | str | os.PathLike[str]) -> bytes:
    content = source if isinstance(source, bytes) else _content(Path(source))
    limit_unpacked(len(content))
    return _gunzip(content) if content.startswith(b"\x1f\x8b") else content


def _content(path: Path) -> bytes:
    try:
        limit_unpacked(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}; check the path.") from None


def _gunzip(content: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as stream:
            start = stream.read(_BLOCK_BYTES)
            if len(start) < _BLOCK_BYTES:
                return start
            size = _measure(stream, start)
            stream.seek(0)
            return stream.read(size)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"The gzip file is damaged or cut short ({error}); send it again."
        ) from None


def _measure(stream: gzip.GzipFile, block: bytes) -> int:
    """Unpack without keeping, so that a file past a limit takes no memory."""
    text = b"\0" not in block
    size = lines = 0
    while block:
        size += len(block)
        lines += block.count(b"\n") if text else 0
        limit_unpacked(size)
        limit_rows(lines - HEAD_ROWS)
        block = stream.read(_BLOCK_BYTES)
    return size


def _table(content: bytes, options: ReadOptions) -> "Table":
    zipped = content.startswith(b"PK\x03\x04")
    parts = _netcdf_parts(content) if zipped else [content]
    if parts and parts[0].startswith(_NETCDF):
        from toruscast.io.netcdf import netcdf_table

        return netcdf_table(parts, options)
    if zipped:
        from toruscast.io.workbook import workbook_table

        return workbook_table(content, options)
    from toruscast.io.text import text_table

    return text_table(content, options)


def _netcdf_parts(content: bytes) -> list[bytes]:
    """The files of a zip archive, in which ERA5's wind and waves come apart; none for xlsx."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            limit_unpacked(sum(member.file_size for member in members))
            # zipfile bounds its output for these two methods only.
            usual = all(
                m.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members
            )
            if usual and "xl/workbook.xml" in archive.namelist():
                return []
            if usual and len(members) <= _MOST_NETCDF_PARTS:
                parts = [archive.open(member).read(member.file_size) for member in members]
                if parts and all(part.startswith(_NETCDF) for part in parts):
                    return parts
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"The zip or xlsx file is damaged ({error}); send it again.") from None
    raise InputError(
        "This zip archive is neither an xlsx workbook nor one download of NetCDF files; "
        "unpack it, and send one file."
    )
