"""Limit the size of each request's body, and the memory that all of them take together.

A large body waits in a nameless temporary file until it is whole, so one that is slow or stalled
holds no memory and keeps nobody waiting. Small bodies pass straight through.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from tempfile import SpooledTemporaryFile

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toruscast_service.errors import BusyError, ServiceError, StorageFullError
from toruscast_service.http.offload import LIGHT_BYTES
from toruscast_service.http.problems import problem_for

# The room for all large bodies together, in multiples of the largest that is allowed.
_BODIES_IN_MEMORY = 2
_BODIES_ON_DISK = 16
_MEMORY_WAIT_SECONDS = 30
_BLOCK_BYTES = 2**20
_BUSY = "Too many large bodies are on their way or being worked on; try again shortly."


class _Body:
    """A body that is written whole, and then given to the app as if it were arriving."""

    def __init__(self, receive: Receive) -> None:
        self.size = 0
        self._receive = receive
        self._replayed: int | None = None
        # Starlette's wrapper moves to a thread once the file is on disk.
        self._file = UploadFile(SpooledTemporaryFile(LIGHT_BYTES))  # type: ignore[arg-type]  # noqa: SIM115

    async def write(self, block: bytes) -> None:
        self.size += len(block)
        try:
            await self._file.write(block)
            self._file.file.flush()
        except OSError as error:
            raise StorageFullError(
                f"The body could not be kept ({error.strerror}); make room in the API's TMPDIR."
            ) from None

    async def replay(self) -> Message:
        if self._replayed == self.size:
            return await self._receive()
        if self._replayed is None:
            self._file.file.seek(0)
        block = await self._file.read(_BLOCK_BYTES)
        self._replayed = (self._replayed or 0) + len(block)
        return {"type": "http.request", "body": block, "more_body": self._replayed < self.size}

    async def close(self) -> None:
        # A full disk fails the last flush too.
        with suppress(OSError):
            await self._file.close()


class BodyBuffer:
    def __init__(self, app: ASGIApp, max_body_size: int) -> None:
        self._app = app
        self._max_body_size = max_body_size
        self._free_disk = _BODIES_ON_DISK * max_body_size
        self._free_memory = _BODIES_IN_MEMORY * max_body_size
        self._memory_freed = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", ()))
        declared = int(headers.get(b"content-length", 0))
        if declared > self._max_body_size:
            return await problem_for(HTTPException(413))(scope, receive, send)
        if declared <= LIGHT_BYTES and b"transfer-encoding" not in headers:
            return await self._app(scope, receive, send)
        async with AsyncExitStack() as held:
            try:
                body = await held.enter_async_context(self._whole_body(Request(scope, receive)))
                if body.size > LIGHT_BYTES:
                    await held.enter_async_context(self._memory_for(body.size))
            except (ServiceError, HTTPException, ClientDisconnect) as refusal:
                return await problem_for(refusal)(scope, receive, send)
            return await self._app(scope, body.replay, send)

    @asynccontextmanager
    async def _whole_body(self, request: Request) -> AsyncIterator[_Body]:
        body = _Body(request.receive)
        try:
            async for block in request.stream():
                if body.size + len(block) > self._max_body_size:
                    raise HTTPException(413)
                if body.size + len(block) > LIGHT_BYTES and len(block) > max(self._free_disk, 0):
                    raise BusyError(_BUSY)
                self._free_disk -= len(block)
                await body.write(block)
            yield body
        finally:
            self._free_disk += body.size
            await body.close()

    @asynccontextmanager
    async def _memory_for(self, size: int) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_MEMORY_WAIT_SECONDS):
                while size > self._free_memory:
                    self._memory_freed.clear()
                    await self._memory_freed.wait()
        except TimeoutError:
            raise BusyError(_BUSY) from None
        self._free_memory -= size
        try:
            yield
        finally:
            self._free_memory += size
            self._memory_freed.set()
