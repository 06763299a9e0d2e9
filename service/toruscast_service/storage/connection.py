"""The connection to Redis, and the way to run a transaction on it."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from importlib.resources import files
from typing import Any, Concatenate, ParamSpec, TypeVar

from toruscast_service.errors import UnavailableError
from toruscast_service.settings import Settings, open_file_limit
from toruscast_service.storage.broker import Broker
from toruscast_service.storage.changes import Changes
from toruscast_service.storage.room import Room
from toruscast_service.storage.timeouts import async_client
from toruscast_service.storage.transaction import ContendedError, Transaction, Word

P = ParamSpec("P")
T = TypeVar("T")

_CONTENTION_SECONDS = 10
_MEMORY_CACHE_SECONDS = 0.2


def _lua(*names: str) -> str:
    return "".join((files(__package__) / f"{name}.lua").read_text() for name in names)


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.broker = Broker(settings)
        self.changes = Changes()
        self.redis = async_client(settings.redis_address, min(1024, open_file_limit() // 4))
        self._memory, self._memory_read_at = (0, 0), float("-inf")
        self._scripts = {
            parts[-1]: self.redis.register_script(_lua("rights", *parts))
            for parts in (["outbox", "commit"], ["claim"], ["renew"])
        }

    async def command(self, *words: Word) -> Any:
        return await self.redis.execute_command(*words)  # type: ignore[no-untyped-call]

    async def script(self, name: str, *, keys: Sequence[str] = (), args: Sequence[Word]) -> Any:
        return await self._scripts[name](keys=keys, args=args)

    async def now(self) -> datetime:
        """The time on Redis's clock, which all hosts share."""
        seconds, microseconds = await self.redis.time()
        return datetime.fromtimestamp(seconds + microseconds / 1e6, UTC)

    async def memory(self) -> tuple[int, int]:
        """The bytes that Redis uses, and its limit, which is 0 if it has none."""
        info = await self.redis.info("memory")
        return info["used_memory"], info["maxmemory"]

    async def has_room(self, room: Room) -> bool:
        """For a write that is left out, rather than refused, when memory is short."""
        if time.monotonic() > self._memory_read_at + _MEMORY_CACHE_SECONDS:
            self._memory, self._memory_read_at = await self.memory(), time.monotonic()
        used, limit = self._memory
        return limit == 0 or used <= room.value * limit

    async def due(self, timetable: str, until: float, limit: int = 500) -> list[str]:
        """The first members of a sorted set whose time has come: few, so that a tick is short."""
        members = await self.command("ZRANGE", timetable, 0, until, "BYSCORE", "LIMIT", 0, limit)
        return [member.decode() for member in members]

    async def transact(
        self,
        change: Callable[Concatenate[Transaction, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run `change` and commit it, starting again whenever another writer got in first."""
        deadline = time.monotonic() + _CONTENTION_SECONDS
        pause = 0.001
        while True:
            transaction = Transaction(self)
            try:
                result = await change(transaction, *args, **kwargs)
                await transaction.commit()
            except ContendedError:
                if time.monotonic() > deadline:
                    raise UnavailableError(
                        "Other requests kept changing the same data; try again."
                    ) from None
                await asyncio.sleep(random.uniform(0, pause))
                pause = min(2 * pause, 0.1)
            else:
                for changed_key in transaction.changed_keys:
                    self.changes.notice(changed_key)
                self.broker.wake(transaction.ready_steps)
                return result

    async def retrying(self, read: Callable[[], Awaitable[T]]) -> T:
        """Run `read`, starting again if a chunk or model that it needs is replaced meanwhile."""
        return await self.transact(lambda transaction: read())

    async def close(self) -> None:
        self.broker.close()
        await self.redis.aclose()
