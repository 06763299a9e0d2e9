"""The process that recovers lost work, starts re-fits, sends webhooks and removes what has expired.

Every action is a guarded transaction, so any number of schedulers may run at once.
"""

import asyncio
import logging
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from redis import RedisError

from toruscast_service.datasets.storage import DATASETS
from toruscast_service.errors import ServiceError
from toruscast_service.forecasters import chores as forecaster_chores
from toruscast_service.forecasters import lifecycle
from toruscast_service.forecasters import storage as forecasters
from toruscast_service.jobs import steps
from toruscast_service.jobs.storage import JOBS, LEASES
from toruscast_service.models.storage import MODELS
from toruscast_service.monitoring.memory_watch import MemoryWatch
from toruscast_service.settings import Settings
from toruscast_service.storage import presence
from toruscast_service.storage.broker import LANES
from toruscast_service.storage.chores import Chore
from toruscast_service.storage.connection import Store
from toruscast_service.storage.room import Room
from toruscast_service.webhooks.outbox import BATCH
from toruscast_service.webhooks.sending import Sender
from toruscast_service.webhooks.storage import MAX_WEBHOOKS

# After an outage, live workers get this long to renew their leases before they lose them.
_GRACE_SECONDS = 3
_PAUSE_AFTER_CRASH_SECONDS = 5

log = logging.getLogger(__name__)


async def run_scheduler(settings: Settings) -> None:
    stop = asyncio.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stop.set)
    # Host names are looked up in threads, and a slow look-up must keep no other waiting.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * BATCH * MAX_WEBHOOKS))
    scheduler = _Scheduler(settings)
    tasks = [asyncio.create_task(scheduler.repeat(chore)) for chore in scheduler.chores]
    await stop.wait()
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks, timeout=1)
    scheduler.heartbeat.withdraw()
    await scheduler.store.close()


class _Scheduler:
    def __init__(self, settings: Settings) -> None:
        self.store, self.heartbeat = Store(settings), presence.Heartbeat(settings, "scheduler")
        # Redis may have just come back, since a scheduler waits for it before it starts.
        self._last_outage = time.monotonic()
        self.chores = (
            Chore(self._announce, presence.HEARTBEAT_SECONDS),
            Chore(self._recover_steps),
            Chore(Sender(settings).start_what_is_due, 0.2),
            Chore(MemoryWatch().check, 1),
            Chore(_expire),
            Chore(_start_refits),
            *forecaster_chores.CHORES,
        )

    async def repeat(self, chore: Chore) -> None:
        while True:
            try:
                if await chore.run(self.store, await self.store.now()):
                    continue
            except RedisError as error:
                # The chores fail together, and one line says it for all.
                if time.monotonic() > self._last_outage + _GRACE_SECONDS:
                    log.warning("Skipping chores, since Redis failed: %s", error)
                self._last_outage = time.monotonic()
            except Exception:
                log.exception("A chore crashed")
                await asyncio.sleep(_PAUSE_AFTER_CRASH_SECONDS)
            await asyncio.sleep(chore.pause_seconds)

    async def _announce(self, store: Store, now: datetime) -> None:
        await asyncio.to_thread(self.heartbeat.announce)

    async def _recover_steps(self, store: Store, now: datetime) -> None:
        if time.monotonic() > self._last_outage + _GRACE_SECONDS:
            now_ms = 1000 * now.timestamp()
            for step_id in await store.due(LEASES, now_ms):
                if await store.transact(steps.take_back, step_id, now_ms):
                    log.warning("A lease ran out", extra={"job_id": step_id.partition("/")[0]})
        for lane in LANES:
            await steps.replace_lost_wake_ups(store, lane)


async def _expire(store: Store, now: datetime) -> None:
    for collection in (JOBS, MODELS, DATASETS):
        await collection.expire(store, now)


async def _start_refits(store: Store, now: datetime) -> None:
    # They stay due, and the watch on memory has said why.
    if not await store.has_room(Room.UPKEEP):
        return
    for name in await store.due(forecasters.DUE, now.timestamp()):
        try:
            await store.transact(lifecycle.refit_if_due, name, now)
        except ServiceError as error:
            log.warning("A re-fit stays due: %s", error, extra={"forecaster": name})
