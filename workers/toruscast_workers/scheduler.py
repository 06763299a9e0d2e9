"""The tick that recovers lost work, starts due re-fits and removes what has expired.

Every action is a guarded transaction, so any number of schedulers may run at once.
"""

import asyncio
import logging
import signal
import time
from contextlib import suppress
from datetime import datetime

from redis import RedisError

from toruscast_service.datasets.storage import DATASETS
from toruscast_service.errors import ServiceError
from toruscast_service.forecasters import storage as forecasters
from toruscast_service.jobs import steps
from toruscast_service.jobs.storage import JOBS, LEASES
from toruscast_service.models.storage import MODELS
from toruscast_service.settings import Settings
from toruscast_service.storage import presence
from toruscast_service.storage.broker import LANES
from toruscast_service.storage.connection import Store

_TICK_SECONDS = 0.5
# After an outage, live workers get this long to renew their leases before they lose them.
_GRACE_SECONDS = 3

log = logging.getLogger(__name__)


async def run_scheduler(settings: Settings) -> None:
    stop = asyncio.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, stop.set)
    store, heartbeat = Store(settings), presence.Heartbeat(settings, "scheduler")
    # Redis may have just come back, since a scheduler waits for it before it starts.
    last_outage, last_beat = time.monotonic(), float("-inf")
    while not stop.is_set():
        try:
            await tick(store, take_back_steps=time.monotonic() > last_outage + _GRACE_SECONDS)
        except RedisError as error:
            log.warning("Skipped a tick, since Redis failed: %s", error)
            last_outage = time.monotonic()
        else:
            if time.monotonic() > last_beat + presence.HEARTBEAT_SECONDS:
                heartbeat.announce()
                last_beat = time.monotonic()
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), _TICK_SECONDS)
    heartbeat.withdraw()
    await store.close()


async def tick(store: Store, *, take_back_steps: bool = True) -> None:
    now = await store.now()
    if take_back_steps:
        await _take_back_steps(store, now)
    for lane in LANES:
        await steps.replace_lost_wake_ups(store, lane)
    for collection in (JOBS, MODELS, DATASETS):
        await collection.expire(store, now)
    await _start_refits(store, now)


async def _take_back_steps(store: Store, now: datetime) -> None:
    now_ms = 1000 * now.timestamp()
    for step_id in await store.due(LEASES, now_ms):
        if await store.transact(steps.take_back, step_id, now_ms):
            log.warning("A lease ran out", extra={"job_id": step_id.partition("/")[0]})


async def _start_refits(store: Store, now: datetime) -> None:
    for name in await store.due(forecasters.DUE, now.timestamp()):
        try:
            await store.transact(forecasters.refit_if_due, name, now)
        except ServiceError as error:
            log.warning("A re-fit stays due: %s", error, extra={"forecaster": name})
