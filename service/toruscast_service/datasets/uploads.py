"""The multipart forms that carry a file."""

import asyncio
import hashlib
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated

from fastapi import Form, UploadFile

from toruscast.io import ReadOptions
from toruscast_service.schemas.common import Expiring

_BLOCK_BYTES = 2**19


class Upload(ReadOptions):
    file: UploadFile

    @asynccontextmanager
    async def saved(self) -> AsyncIterator[Path]:
        """The file where a helper can read it. Sending its bytes would stall the event loop."""
        with NamedTemporaryFile(prefix="toruscast-") as copy:
            await asyncio.to_thread(shutil.copyfileobj, self.file.file, copy, _BLOCK_BYTES)
            copy.flush()
            yield Path(copy.name)

    async def fingerprint(self) -> str:
        """The same for the same fields and bytes, whatever the file is called."""
        digest = hashlib.sha256(self.model_dump_json(exclude={"file"}).encode())
        await self.file.seek(0)
        while block := await self.file.read(_BLOCK_BYTES):
            digest.update(block)
        return digest.hexdigest()


class DatasetUpload(Upload, Expiring):
    pass


UploadForm = Annotated[Upload, Form(media_type="multipart/form-data")]
DatasetUploadForm = Annotated[DatasetUpload, Form(media_type="multipart/form-data")]
