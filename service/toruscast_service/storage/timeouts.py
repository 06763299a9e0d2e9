"""Give up on Redis when it falls silent, however long a command takes to cross a slow link.

redis-py's own timeout covers a whole command, and on Python 3.11 it can swallow a cancellation.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.connection import Connection, parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from toruscast_service.storage.broker import SOCKET_SECONDS

_SLOWEST_BYTES_PER_SECOND = 12_500
_PING_SECONDS = 0.5
_LARGEST_COMMAND_BYTES = 2**30


def async_client(address: str, max_connections: int) -> Redis:
    """A client whose commands fail after `SOCKET_SECONDS` without a sign of life from Redis."""
    # The URL decides between TCP, TLS and a Unix socket.
    base: Any = parse_url(address).get("connection_class", Connection)

    class SilenceBounded(base):  # type: ignore[misc]
        _delivered_by = 0.0

        async def _connect(self) -> None:
            await super()._connect()
            # Sending never waits, so that all waiting is for the answer.
            self._writer.transport.set_write_buffer_limits(_LARGEST_COMMAND_BYTES)
            self._reader.read = partial(self._read, self._reader.read)

        async def _send_packed_command(self, command: Iterable[bytes]) -> None:
            pieces = list(command)
            seconds = sum(map(len, pieces)) / _SLOWEST_BYTES_PER_SECOND
            self._delivered_by = time.monotonic() + seconds
            await super()._send_packed_command(pieces)

        async def _read(self, read: Callable[[int], Awaitable[bytes]], size: int) -> bytes:
            # Redis says nothing until a command has all come, and buffers on the way hide how
            # far it has got. So while one may be under way, another connection asks for a sign.
            while time.monotonic() + _PING_SECONDS < self._delivered_by:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PING_SECONDS):
                        return await read(size)
                await client.ping()
            async with asyncio.timeout(SOCKET_SECONDS):
                return await read(size)

        async def disconnect(self, *args: Any, **kwargs: Any) -> None:
            # Closing alone would keep an unsent command for as long as Redis stays frozen.
            if self._writer is not None and self._writer.transport.get_write_buffer_size():
                self._writer.transport.abort()
            await super().disconnect(*args, **kwargs)

    pool = BlockingConnectionPool.from_url(
        address,
        connection_class=SilenceBounded,
        protocol=2,
        max_connections=max_connections,
        timeout=0.5,
        socket_timeout=None,
        socket_connect_timeout=SOCKET_SECONDS,
        # A write that timed out may have happened, so only its caller can repeat it.
        retry=Retry(NoBackoff(), 0),
    )
    client = Redis.from_pool(pool)
    return client
