"""Keep what was read from the store until any process changes it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from datetime import datetime
from typing import Any, TypeVar, TypeVarTuple

from cachetools import LRUCache

from toruscast_service.http.offload import Offload
from toruscast_service.storage.collection import Collection, S
from toruscast_service.storage.connection import Store

T = TypeVar("T")
Args = TypeVarTuple("Args")


class TrackedReader:
    """Reads records, and keeps a flag for each that rises when the record changes."""

    def __init__(self, store: Store, offload: Offload) -> None:
        self.store, self.offload = store, offload
        self.flags: list[asyncio.Event] = []

    async def get(self, collection: Collection[S], record_id: str) -> S:
        self.flags.append(self.store.changes.flag(collection.key(record_id)))
        return await collection.get(self.store, record_id)

    def expire_at(self, moment: datetime) -> None:
        """Drop what is being read from the cache then, as if a record had changed."""
        self.flags.append(passed := asyncio.Event())
        asyncio.get_running_loop().call_later(moment.timestamp() - time.time(), passed.set)


class Cache:
    def __init__(self, store: Store, offload: Offload, entries: int) -> None:
        self._store, self._offload = store, offload
        self._entries: LRUCache[Hashable, tuple[Any, list[asyncio.Event]]] = LRUCache(entries)

    async def get(self, load: Callable[[TrackedReader, *Args], Awaitable[T]], *args: *Args) -> T:
        """What `load` gives for these arguments, run again only after a record it read changed.

        It reflects every write that any process has acknowledged.
        """
        if (load, args) in self._entries:
            await self._store.changes.catch_up()
        return await self.get_immutable(load, *args)

    async def get_immutable(
        self, load: Callable[[TrackedReader, *Args], Awaitable[T]], *args: *Args
    ) -> T:
        """The same with no round trip. Another process's deletion shows a few ms later."""
        entry: tuple[T, list[asyncio.Event]] | None = self._entries.get((load, args))
        if entry is not None and not any(map(asyncio.Event.is_set, entry[1])):
            return entry[0]
        self._entries.pop((load, args), None)
        entry = await self._read(load, args)
        if self._store.changes.listening:
            self._entries[load, args] = entry
        return entry[0]

    async def bypass(self, load: Callable[[TrackedReader, *Args], Awaitable[T]], *args: *Args) -> T:
        """The same, for what is too large to keep."""
        return (await self._read(load, args))[0]

    async def _read(
        self, load: Callable[[TrackedReader, *Args], Awaitable[T]], args: tuple[*Args]
    ) -> tuple[T, list[asyncio.Event]]:
        async def afresh() -> tuple[T, list[asyncio.Event]]:
            reader = TrackedReader(self._store, self._offload)
            return await load(reader, *args), reader.flags

        return await self._store.retrying(afresh)
