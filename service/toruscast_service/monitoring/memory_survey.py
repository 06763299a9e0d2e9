"""Estimate what fills Redis, a few records at a time, so that nothing waits for it."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any, NamedTuple

from toruscast_service.datasets.storage import DATASETS, Dataset, record_key
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.jobs.storage import JOBS
from toruscast_service.models.storage import MODELS
from toruscast_service.schemas.memory import MemoryUser, Survey, UserKind
from toruscast_service.storage import chunks
from toruscast_service.storage.collection import Collection, S, utc_now
from toruscast_service.storage.connection import Store
from toruscast_service.storage.memory import SURVEY
from toruscast_service.storage.runs import RunChunkRef
from toruscast_service.storage.snapshots import ChunkRef
from toruscast_service.storage.transaction import Transaction
from toruscast_service.webhooks.outbox import Outbox
from toruscast_service.webhooks.storage import WEBHOOKS

_AT_ONCE = 100
_LARGEST = 10
_KEEP_SECONDS = 600


class _Probe(NamedTuple):
    """A key to measure, which stands for `times` as many bytes of one user's."""

    kind: UserKind
    name: str
    key: str
    times: float = 1


async def take(store: Store) -> Survey:
    """Survey the store, and keep the result for those who cannot wait for one."""
    probes = [probe async for probe in _probes(store)]
    sizes: Counter[tuple[UserKind, str]] = Counter()
    for some in _batches(probes):
        pipeline = store.redis.pipeline(transaction=False)
        for probe in some:
            pipeline.memory_usage(probe.key, samples=0)
        # A hosted Redis may hide this command, and the warning must still go out.
        for probe, size in zip(some, await pipeline.execute(raise_on_error=False), strict=True):
            if isinstance(size, int):
                sizes[probe.kind, probe.name] += round(size * probe.times)
    by_kind: Counter[UserKind] = Counter()
    for (kind, _), size in sizes.items():
        by_kind[kind] += size
    survey = Survey(
        by_kind=dict(by_kind.most_common()),
        largest=tuple(
            MemoryUser(kind=kind, name=name, bytes=size)
            for (kind, name), size in sizes.most_common(_LARGEST)
        ),
        surveyed_at=utc_now(),
    )
    await store.transact(_keep, survey)
    return survey


async def _keep(transaction: Transaction, survey: Survey) -> None:
    transaction.write("SET", SURVEY, survey.model_dump_json(), "EX", _KEEP_SECONDS)


async def _probes(store: Store) -> AsyncIterator[_Probe]:
    loose_models = set(await MODELS.ids(store))
    async for dataset in _records(store, DATASETS):
        for probe in _of_dataset(dataset):
            yield probe
    async for forecaster in _records(store, FORECASTERS):
        name = forecaster.id
        for dataset_id in forecaster.datasets:
            yield _Probe("forecasts", name, record_key(name, dataset_id))
        yield _Probe("versions", name, FORECASTERS.key(name))
        if models := [each for version in forecaster.versions for each in version.model_ids]:
            yield _Probe("versions", name, MODELS.key(models[0]), len(models))
            loose_models.difference_update(models)
    for model_id in loose_models:
        yield _Probe("models", model_id, MODELS.key(model_id))
    for job_id in await JOBS.ids(store):
        yield _Probe("jobs", job_id, JOBS.key(job_id))
    for name in await WEBHOOKS.ids(store):
        for each in Outbox(name).keys:
            yield _Probe("webhooks", name, each)


def _of_dataset(dataset: Dataset) -> Iterator[_Probe]:
    yield _Probe("observations", dataset.id, DATASETS.key(dataset.id))
    yield from _of_rows("observations", dataset.id, dataset.data.chunks)
    for source in dataset.guidance.values():
        yield from _of_rows("runs", dataset.id, source.chunks)


def _of_rows(kind: UserKind, name: str, held: Sequence[ChunkRef | RunChunkRef]) -> Iterator[_Probe]:
    """The chunk with the most rows stands for all."""
    if held:
        fullest, rows = max(held, key=lambda chunk: chunk.rows), sum(chunk.rows for chunk in held)
        yield _Probe(kind, name, chunks.chunk_key(fullest.id), rows / max(fullest.rows, 1))


async def _records(store: Store, collection: Collection[S]) -> AsyncIterator[S]:
    for ids in _batches(await collection.ids(store)):
        pipeline = store.redis.pipeline(transaction=False)
        for record_id in ids:
            pipeline.hget(collection.key(record_id), "record")
        for record in filter(None, await pipeline.execute()):
            yield collection.record_type.model_validate_json(record)


def _batches(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[start : start + _AT_ONCE] for start in range(0, len(items), _AT_ONCE))
