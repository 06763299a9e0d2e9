"""Prometheus metrics. Those about requests are this process's; the rest are the whole store's."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString
from redis import RedisError

from toruscast_service.forecasters import status
from toruscast_service.forecasters.storage import DUE
from toruscast_service.http.services import Using
from toruscast_service.jobs import job_metrics
from toruscast_service.jobs.schemas import Ending, JobKind
from toruscast_service.jobs.storage import seconds_waited, waiting_key
from toruscast_service.monitoring import station_metrics
from toruscast_service.storage import memory, presence
from toruscast_service.storage.broker import LANES
from toruscast_service.storage.connection import Store
from toruscast_service.storage.room import REMEDY
from toruscast_service.webhooks import outbox
from toruscast_service.webhooks.storage import WEBHOOKS

router = APIRouter(tags=["health"])


@dataclass(frozen=True)
class _Collected:
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics(services: Using) -> Response:
    """For Prometheus. With Redis down it still answers, and `toruscast_redis_up` is 0."""
    store, families, stations = services.store, [], ""
    with suppress(RedisError):
        now = (await store.now()).timestamp()
        stations = station_metrics.as_text(await status.read(store, offload=services.offload), now)
        families = [
            *await _queues(store, now),
            *await _memory(store),
            *await _jobs(store),
            *await _webhooks(store),
        ]
    up = GaugeMetricFamily("toruscast_redis_up", "1 if Redis answered.", value=bool(families))
    text = generate_latest(services.metrics) + generate_latest(_Collected([up, *families]))
    return Response(text + stations.encode(), media_type=CONTENT_TYPE_LATEST)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"toruscast_{name}", meaning, labels=labels)


async def _seconds_overdue(store: Store, timetable: str, now: float) -> float:
    first = await store.redis.zrange(timetable, 0, 0, withscores=True)
    return max(now - float(first[0][1]), 0) if first else 0


async def _queues(store: Store, now: float) -> list[Metric]:
    depth = _gauge("queue_depth", "Steps that wait for a worker.", "lane")
    age = _gauge("queue_age_seconds", "How long the first step in line has waited.", "lane")
    workers = _gauge("workers_alive", "Workers that have been heard from lately.", "lane")
    for lane in LANES:
        depth.add_metric([lane], await store.command("ZCARD", waiting_key(lane)))
        age.add_metric([lane], await seconds_waited(store, lane, now))
        workers.add_metric([lane], len(await presence.alive(store, lane)))
    schedulers = _gauge("schedulers_alive", "Schedulers that have been heard from lately.")
    schedulers.add_metric([], len(await presence.alive(store, "scheduler")))
    lag = _gauge("schedule_lag_seconds", "How long the most overdue re-fit has been due.")
    lag.add_metric([], await _seconds_overdue(store, DUE, now))
    return [depth, age, workers, schedulers, lag]


async def _memory(store: Store) -> list[Metric]:
    state = await memory.report(store)
    size = _gauge("redis_memory_bytes", "Redis's memory; a limit of 0 is none.", "measure")
    size.add_metric(["used"], state.used)
    size.add_metric(["limit"], state.limit)
    level = _gauge("memory_level", f"0 is ok, 1 is short, and from 2 writes are refused. {REMEDY}")
    level.add_metric([], list(memory.LEVELS).index(state.level))
    users = _gauge("memory_user_bytes", "The largest users, while memory is short.", "kind", "name")
    for user in state.largest if state.warning else ():
        users.add_metric([user.kind, user.name], user.bytes)
    return [size, level, users]


async def _webhooks(store: Store) -> list[Metric]:
    pending = _gauge("webhook_pending", "Events that are still to be delivered.", "webhook")
    ended = CounterMetricFamily(
        "toruscast_webhook_events", "Events, by how they ended.", labels=("webhook", "status")
    )
    for name, state in (await outbox.states(store, await WEBHOOKS.ids(store))).items():
        pending.add_metric([name], state.pending)
        for ending in ("delivered", "failed", "missed"):
            ended.add_metric([name, ending], getattr(state, ending))
    return [pending, ended]


async def _jobs(store: Store) -> list[Metric]:
    counts = await job_metrics.read(store)
    ended = CounterMetricFamily(
        "toruscast_jobs", "Jobs that have ended.", labels=("kind", "status")
    )
    took = HistogramMetricFamily(
        "toruscast_job_seconds", "From a job's acceptance to its end.", labels=("kind",)
    )
    for kind in get_args(JobKind):
        for ending in get_args(Ending):
            ended.add_metric([kind, ending], counts[f"{kind} {ending}"])
        within = accumulate(counts[f"{kind} {bound}"] for bound in job_metrics.BUCKET_SECONDS)
        buckets = list(zip(map(floatToGoString, job_metrics.BUCKET_SECONDS), within, strict=True))
        took.add_metric([kind], buckets, counts[f"{kind} milliseconds"] / 1000)
    return [ended, took]
