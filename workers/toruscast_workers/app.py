"""The Celery worker of one lane."""

import asyncio
import contextvars
import gc
import os
import sys
import time
from functools import cache
from importlib import import_module
from typing import Any

from billiard.util import get_logger
from celery import Task, bootsteps, shared_task, signals
from celery.worker.consumer.consumer import Consumer
from celery.worker.state import maybe_shutdown
from kombu import Connection
from redis.exceptions import NoPermissionError

from toruscast_service.logs import configure_logging
from toruscast_service.priority import AWAITED, UNHURRIED, run_in_background
from toruscast_service.settings import Settings, read_settings
from toruscast_service.storage import presence
from toruscast_service.storage.broker import RUN_STEP, Lane, create_celery, queue_name
from toruscast_service.storage.connection import Store
from toruscast_workers.attempt import run_steps

_RECONNECT_SECONDS = 1
# Longer than an attempt's wait for Redis, before and after it computes.
_STUCK_SECONDS = 60


class _SteadyConsumer(Consumer):
    def ensure_connected(self, conn: Connection) -> Connection:
        """Celery's pause between tries grows to 30 s, and no setting shortens it."""
        return conn.ensure_connection(
            interval_start=_RECONNECT_SECONDS,
            interval_max=_RECONNECT_SECONDS,
            callback=maybe_shutdown,
        )

    def on_connection_error_after_connected(self, exc: Exception) -> None:
        super().on_connection_error_after_connected(exc)
        if isinstance(exc, NoPermissionError):
            # Connecting will succeed, so Celery would try again with no pause.
            time.sleep(_RECONNECT_SECONDS)


@cache
def _in_this_process(settings: Settings, lane: Lane) -> tuple[asyncio.Runner, Store]:
    run_in_background(UNHURRIED if lane == "bulk" else AWAITED)
    # Made on first use, since neither a loop nor a connection survives a fork.
    return asyncio.Runner(), Store(settings)


@shared_task(name=RUN_STEP, bind=True)
def run_step(task: "Task[[], None]") -> None:
    settings, lane = task.app.conf["toruscast_settings"], task.app.conf["toruscast_lane"]
    runner, store = _in_this_process(settings, lane)
    runner.run(run_steps(store, lane), context=contextvars.Context())


def run_worker(settings: Settings, lane: Lane) -> int:
    """Take the lane's steps until SIGTERM, then finish those in hand. Gives the exit status."""
    celery = create_celery(settings)
    # A child that is spawned, as on macOS, inherits only this, and imports the rest afresh.
    celery.conf.update(
        include=[__name__],
        toruscast_settings=settings,
        toruscast_lane=lane,
        worker_proc_alive_timeout=_STUCK_SECONDS,
    )

    class HeartbeatStep(bootsteps.StartStopStep):
        """Runs on the consumer's own timer, so a worker that cannot take work is not counted."""

        requires = ("celery.worker.consumer.tasks:Tasks",)
        heartbeat = presence.Heartbeat(settings, lane)
        timer_entry: Any = None

        def start(self, parent: Any) -> None:
            self.heartbeat.announce()
            self.timer_entry = parent.timer.call_repeatedly(
                presence.HEARTBEAT_SECONDS, self.heartbeat.announce
            )

        def stop(self, parent: Any) -> None:
            if self.timer_entry is not None:
                self.timer_entry.cancel()

    celery.steps["consumer"].add(HeartbeatStep)
    if lane == "bulk":
        # Imported before the fork, so that no child spends a study's time on it.
        import_module("scipy.stats")
    worker = celery.Worker(
        hostname=f"{lane}@{presence.process_name()}",
        queues=[queue_name(lane)],
        concurrency=settings.workers,
        pool_cls="prefork",
        consumer_cls=_SteadyConsumer,
        # An attempt keeps its own time. This frees the slot of a child too stuck to do so.
        time_limit=settings.job_seconds + _STUCK_SECONDS,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    # Or each child would copy the imported modules, by marking them as it collects garbage.
    gc.freeze()
    worker.start()
    HeartbeatStep.heartbeat.withdraw()
    return int(worker.exitcode or 0)


@signals.setup_logging.connect
def _keep_our_logging(**details: object) -> None:
    """Celery leaves logging alone when this signal has a receiver."""
    configure_logging("worker", read_settings().log_level)
    # Two things would still not be JSON: the pool's word of a child's death, and a farewell.
    get_logger().propagate = True
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
