"""Which workers and schedulers are alive."""

import os
import socket
from contextlib import suppress
from typing import Any, Literal

from redis import RedisError

from toruscast_service.settings import Settings
from toruscast_service.storage.broker import Lane
from toruscast_service.storage.connection import Store
from toruscast_service.storage.durability import blocking_client
from toruscast_service.storage.keys import key

Role = Lane | Literal["scheduler"]

HEARTBEAT_SECONDS = 2
_SILENT_SECONDS = 4 * HEARTBEAT_SECONDS
# A full Redis refuses a plain ZADD, but not one in a script that has already written.
_BEAT = """
redis.call("ZREMRANGEBYSCORE", KEYS[1], 0, ARGV[1])
redis.call("ZADD", KEYS[1], ARGV[2], ARGV[3])
"""


def process_name() -> str:
    return f"{socket.gethostname()}/{os.getpid()}"


class Heartbeat:
    """One process's sign of life. It blocks, since Celery's loop is not asyncio."""

    def __init__(self, settings: Settings, role: Role) -> None:
        self._redis = blocking_client(settings.redis_address)
        self._key = key("alive", role)
        self._beat = self._redis.register_script(_BEAT)

    def announce(self) -> None:
        with suppress(RedisError):
            now, _ = self._redis.time()
            self._beat([self._key], [now - _SILENT_SECONDS, now, process_name()])

    def withdraw(self) -> None:
        with suppress(RedisError):
            self._redis.zrem(self._key, process_name())

    def seen_from_this_host(self) -> bool:
        with suppress(RedisError):
            since = self._redis.time()[0] - _SILENT_SECONDS
            names: list[Any] = self._redis.zrange(self._key, since, "+inf", byscore=True)
            return any(name.decode().startswith(f"{socket.gethostname()}/") for name in names)
        return False


async def alive(store: Store, role: Role) -> list[str]:
    since = (await store.now()).timestamp() - _SILENT_SECONDS
    names = await store.command("ZRANGE", key("alive", role), since, "+inf", "BYSCORE")
    return [name.decode() for name in names]
