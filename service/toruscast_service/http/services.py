"""What the routes work with."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated
from weakref import WeakValueDictionary

from fastapi import Depends, Request
from prometheus_client import CollectorRegistry

from toruscast_service.http.cache import Cache
from toruscast_service.http.offload import Offload
from toruscast_service.settings import Settings
from toruscast_service.storage.connection import Store


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.offload = Offload(processes=max(2, settings.workers))
        # Apart, so that no append or large prediction waits for a report.
        self.drawing = Offload(processes=max(2, settings.workers))
        self.cache = Cache(self.store, self.offload, entries=8192)
        self.metrics = CollectorRegistry()
        self.waiting_clients = 0
        self.stopping = False
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def turn(self, dataset_id: str) -> asyncio.Lock:
        """Writers to one dataset take turns here. They would be right without, but slower."""
        return self._turns.setdefault(dataset_id, asyncio.Lock())

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        background = [
            asyncio.create_task(self.store.changes.listen(self.store.redis)),
            asyncio.create_task(self.offload.warm_up()),
            asyncio.create_task(self.drawing.warm_up()),
        ]
        try:
            yield
        finally:
            for task in background:
                task.cancel()
            await asyncio.gather(*background, return_exceptions=True)
            await self.store.close()


async def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Using = Annotated[Services, Depends(services_of)]
