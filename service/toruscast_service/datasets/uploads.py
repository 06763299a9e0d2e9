"""The multipart forms that carry files."""

import hashlib
import os
from pathlib import Path
from typing import Annotated, Any

from fastapi import Form, UploadFile
from pydantic import Field, model_validator

from toruscast.io import GuidanceOptions, ReadOptions
from toruscast.records import Record
from toruscast_service.datasets.schemas import AppendOptions, Named
from toruscast_service.schemas.common import Expiring

_BLOCK_BYTES = 2**19
MAX_FILES = 100


class Upload(Record):
    file: Annotated[list[UploadFile], Field(min_length=1, max_length=MAX_FILES)]
    """One file, or several to merge by time."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: Any) -> Any:
        """A browser's form sends the fields that were left empty, too."""
        return {name: value for name, value in dict(fields).items() if value != ""}

    async def sources(self) -> list[Path | bytes]:
        """The files, for a helper process to read until the request ends.

        They are spooled under no name, so not even a kill leaves one behind. Where /proc lets a
        helper open them, their bytes need not pass through the event loop.
        """
        descriptors = Path(f"/proc/{os.getpid()}/fd")
        if not descriptors.exists() or descriptors.stat().st_uid != os.getuid():
            return [await part.read() for part in self.file]
        paths: list[Path | bytes] = [descriptors / str(part.file.fileno()) for part in self.file]
        for part in self.file:
            part.file.flush()
        return paths

    async def fingerprint(self) -> str:
        """The same for the same fields and bytes, whatever the files are called."""
        digest = hashlib.sha256(self.model_dump_json(exclude={"file"}).encode())
        for part in self.file:
            await part.seek(0)
            while block := await part.read(_BLOCK_BYTES):
                digest.update(block)
        return digest.hexdigest()


class DatasetUpload(Upload, Named, ReadOptions, Expiring):
    pass


class AppendUpload(Upload, ReadOptions, AppendOptions):
    pass


class GuidanceUpload(Upload, GuidanceOptions):
    pass


DatasetUploadForm = Annotated[DatasetUpload, Form(media_type="multipart/form-data")]
AppendUploadForm = Annotated[AppendUpload, Form(media_type="multipart/form-data")]
GuidanceUploadForm = Annotated[GuidanceUpload, Form(media_type="multipart/form-data")]
