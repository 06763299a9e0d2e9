"""Tell a process when a key changes, so that it can wait for jobs and cache what it reads."""

import asyncio
from contextlib import suppress
from weakref import WeakValueDictionary

from redis import RedisError
from redis.asyncio import Redis

from toruscast_service.storage.keys import key

CHANNEL = key("changes")
_QUIET_SECONDS = 0.5
_MISSED_PINGS = 3


def _cancelled() -> bool:
    """Whether this task was told to stop, even if redis-py swallowed the exception."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


class Changes:
    def __init__(self) -> None:
        self.listening = False
        """While False, changes by other processes go unseen, and nothing may be cached."""
        self._flags: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    def flag(self, watched_key: str) -> asyncio.Event:
        """An event that is set once the key may have changed. Take it before you read the key."""
        return self._flags.setdefault(watched_key, asyncio.Event())

    def notice(self, changed_key: str) -> None:
        if flag := self._flags.pop(changed_key, None):
            flag.set()

    def notice_all(self) -> None:
        for watched_key in list(self._flags):
            self.notice(watched_key)

    async def listen(self, redis: Redis) -> None:
        """Follow every process's changes until cancelled."""
        while not _cancelled():
            with suppress(RedisError, OSError):
                await self._follow(redis)
            self._set_listening(False)
            await asyncio.sleep(_QUIET_SECONDS)

    async def _follow(self, redis: Redis) -> None:
        async with redis.pubsub() as subscription:
            await subscription.subscribe(CHANNEL)
            silences = 0
            while silences < _MISSED_PINGS and not _cancelled():
                message = await subscription.get_message(timeout=_QUIET_SECONDS)
                silences = 0 if message else silences + 1
                if message is None:
                    await subscription.ping()
                elif message["type"] == "subscribe":
                    self._set_listening(True)
                elif message["type"] == "message":
                    self.notice(message["data"].decode())

    def _set_listening(self, listening: bool) -> None:
        # Whatever was published around a break is lost, so any key may have changed.
        self.listening = listening
        self.notice_all()
