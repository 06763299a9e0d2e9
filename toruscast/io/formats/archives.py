"""The bytes of each file among the sources, out of any gzip or zip archive."""

import gzip
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from toruscast.data.limits import HEAD_ROWS, limit_files, limit_rows, limit_unpacked
from toruscast.errors import InputError
from toruscast.io.formats.damage import blaming_the_file

Source = bytes | str | os.PathLike[str]

ZIP = b"PK\x03\x04"
_BLOCK_BYTES = 2**22
_NOT_DATA = re.compile(r"__MACOSX/.*|(.*/)?(\.[^/]*|(readme|licen[cs]e)[^/]*|)", re.IGNORECASE)


class File(NamedTuple):
    name: str
    """For messages."""
    content: bytes


def unpacked(sources: Sequence[Source]) -> list[File]:
    """The limits count all of them together."""
    files: list[File] = []
    size = 0
    for number, source in enumerate(sources, 1):
        content = source if isinstance(source, bytes) else _content(Path(source))
        limit_unpacked(len(content))
        for file in _members(File(f"file {number}", _gunzip(content))):
            files.append(file)
            size += len(file.content)
            limit_files(len(files))
            limit_unpacked(size)
    return files


def _content(path: Path) -> bytes:
    try:
        limit_unpacked(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}; check the path.") from None


def _gunzip(content: bytes) -> bytes:
    if not content.startswith(b"\x1f\x8b"):
        return content
    with blaming_the_file("gzip file"), gzip.open(io.BytesIO(content)) as stream:
        start = stream.read(_BLOCK_BYTES)
        if len(start) < _BLOCK_BYTES:
            return start
        size = _measure(stream, start)
        stream.seek(0)
        return stream.read(size)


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


def _members(file: File) -> Iterator[File]:
    """The files of a zip archive. Any other file, and a workbook, is its own one member."""
    if not file.content.startswith(ZIP) or _is_workbook(file.content):
        yield file
        return
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        for member in _checked_members(archive):
            with blaming_the_file("zip file"):
                content = _gunzip(archive.open(member).read(member.file_size))
            if content.startswith(ZIP) and not _is_workbook(content):
                raise InputError("The zip archive holds another; unpack it, and send its files.")
            yield File(member.filename[:200], content)


def _checked_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = archive.infolist()
    limit_unpacked(sum(member.file_size for member in members))
    # zipfile bounds its output for these two methods only.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError(
            "The zip archive is not packed with deflate; unpack it, and send its files."
        )
    data = [member for member in members if not _NOT_DATA.fullmatch(member.filename)]
    if not data:
        raise InputError("The zip archive holds no data; send one that does.")
    return data


def _is_workbook(content: bytes) -> bool:
    with blaming_the_file("zip or xlsx file"), zipfile.ZipFile(io.BytesIO(content)) as archive:
        return "xl/workbook.xml" in [member.filename for member in _checked_members(archive)]
