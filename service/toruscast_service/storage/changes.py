"""Tell a process when a key changes, so that it can wait for jobs and cache what it reads."""

import asyncio
from contextlib import suppress
from weakref import WeakValueDictionary

from redis import RedisError
from redis.asyncio import Redis
from redis.asyncio.client import PubSub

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
        self._ping_wanted = asyncio.Event()
        self._pings = 0
        self._sent_ping, self._next_ping = asyncio.Event(), asyncio.Event()
        """Each is set once it is answered."""

    def flag(self, watched_key: str) -> asyncio.Event:
        """An event that is set once the key may have changed. Take it before you read the key."""
        return self._flags.setdefault(watched_key, asyncio.Event())

    def notice(self, changed_key: str) -> None:
        if flag := self._flags.pop(changed_key, None):
            flag.set()

    def notice_all(self) -> None:
        for watched_key in list(self._flags):
            self.notice(watched_key)

    async def catch_up(self) -> None:
        """Return once every change that was committed before this call has raised its flag.

        Redis answers a ping on the subscription after all that it has published until then.
        Those who call while one ping is under way share the next.
        """
        if self.listening:
            self._ping_wanted.set()
            await self._next_ping.wait()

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
            pinging = asyncio.create_task(self._ping_on_request(subscription))
            try:
                await self._hear(subscription)
            finally:
                pinging.cancel()

    async def _hear(self, subscription: PubSub) -> None:
        silences = 0
        while silences < _MISSED_PINGS and not _cancelled():
            message = await subscription.get_message(timeout=_QUIET_SECONDS)
            silences = 0 if message else silences + 1
            if message is None:
                self._ping_wanted.set()
            elif message["type"] == "message":
                self.notice(message["data"].decode())
            elif message["type"] == "pong" and int(message["data"]) == self._pings:
                self._sent_ping.set()
            elif message["type"] == "subscribe":
                self._set_listening(True)

    async def _ping_on_request(self, subscription: PubSub) -> None:
        while not _cancelled():
            await self._ping_wanted.wait()
            self._ping_wanted.clear()
            self._pings += 1
            self._sent_ping, self._next_ping = self._next_ping, asyncio.Event()
            # One that fails goes unanswered, and the silence ends the subscription.
            with suppress(RedisError, OSError):
                await subscription.ping(self._pings)
            await self._sent_ping.wait()

    def _set_listening(self, listening: bool) -> None:
        # Whatever was published around a break is lost, so any key may have changed.
        self.listening = listening
        self.notice_all()
        self._sent_ping.set()
        self._next_ping.set()
        self._next_ping = asyncio.Event()
