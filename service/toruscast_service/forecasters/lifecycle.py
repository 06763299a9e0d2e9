"""Create, change and delete forecasters, and start their re-fits."""

from collections.abc import Mapping
from datetime import datetime

from toruscast.errors import InputError
from toruscast_service.datasets import neighbours
from toruscast_service.datasets import storage as datasets
from toruscast_service.datasets.storage import DATASETS, Dataset, record_key
from toruscast_service.forecasters.schedule import next_due, require_five_fields
from toruscast_service.forecasters.schemas import (
    ForecasterSettings,
)
from toruscast_service.forecasters.storage import (
    DUE,
    FORECASTERS,
    Forecaster,
    free_version,
    pruned,
)
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs import workload
from toruscast_service.jobs.storage import JOBS, Job
from toruscast_service.jobs.tasks import RefitTask
from toruscast_service.schemas.inputs import inside, neighbour_ids
from toruscast_service.storage.connection import Store
from toruscast_service.storage.snapshots import Snapshot
from toruscast_service.storage.transaction import Transaction

_WAIT_SECONDS = 1

SentDatasets = Mapping[str, tuple[Dataset, dict[str, bytes]]]
"""The neighbours that were sent as series: by id, a dataset for each and its chunks."""


async def put(
    transaction: Transaction, name: str, settings: ForecasterSettings, sent: SentDatasets
) -> bool:
    """Create or change a forecaster. True if it is new."""
    old = await FORECASTERS.find(transaction, name)
    if old is not None and old.settings == settings:
        return False
    if old is None or old.settings.schedule != settings.schedule:
        require_five_fields(settings.schedule)
    used = await _link(transaction, name, old.settings if old else None, settings, sent)
    for label, watch in settings.watches.items():
        with inside(f"watches.{label}"):
            watch.event.check("degrees", used[settings.dataset].data.measured)
    for each in (settings.dataset, *neighbour_ids(settings.neighbours).values()):
        used[each].require_kept_for(name, settings.window)
    new = (old or Forecaster(id=name, settings=settings)).changed(settings=settings)
    new = new.changed(datasets=tuple(dict.fromkeys((*new.datasets, settings.dataset))))

    if old is None or old.recipe != new.recipe:
        window, revision = await _window(transaction.store, settings, used)
        rows = window.rows_in_last(settings.window)
        workload.require_bearable(workload.of_fit(rows, settings, window, len(settings.leads)))
        await _cancel_refit(transaction, new)
        new = new.changed(fitted_revision=None, held_back=None)
        chunks = {each: rows for _, contents in sent.values() for each, rows in contents.items()}
        new = _start_refit(transaction, new, window, revision, chunks)
    elif settings.paused and not old.settings.paused and old.fitted_revision is not None:
        await _cancel_refit(transaction, new)
    if old is None or old.timing != new.timing:
        now = await transaction.store.now()
        new = _reschedule(transaction, new, last=now, now=now)
    FORECASTERS.put(transaction, await pruned(transaction, new), replacing=old)
    return old is None


async def delete(transaction: Transaction, name: str) -> None:
    forecaster = await FORECASTERS.get(transaction, name)
    FORECASTERS.remove(transaction, forecaster)
    await _cancel_refit(transaction, forecaster)
    await _link(transaction, name, forecaster.settings, None, {})
    for version in forecaster.versions:
        await free_version(transaction, forecaster, version)
    transaction.write("DEL", *(record_key(name, dataset) for dataset in forecaster.datasets))


async def refit_now(transaction: Transaction, name: str) -> str:
    """The id of a re-fit: the one under way if there is one, since they never overlap."""
    old = await FORECASTERS.get(transaction, name)
    if running := await _running_refit(transaction, old):
        jobs.hurry(transaction, running)
        return running.id
    new = _start_refit(transaction, old, *await _window(transaction.store, old.settings, {}))
    FORECASTERS.put(transaction, new, replacing=old)
    return str(new.refit_job)


async def refit_if_due(transaction: Transaction, name: str, now: datetime) -> None:
    """Advance the schedule and start the re-fit in one step, so that each due time gives one."""
    old = await FORECASTERS.find(transaction, name)
    if old is None or old.next_refit is None or old.next_refit > now:
        return
    if await _running_refit(transaction, old):
        # It steps back in line, so that those which wait cannot fill a scheduler's whole batch.
        transaction.write("ZADD", DUE, now.timestamp() + _WAIT_SECONDS, name)
        return
    new = _reschedule(transaction, old, last=old.next_refit, now=now)
    window, revision = await _window(transaction.store, old.settings, {})
    if revision != old.fitted_revision:
        new = _start_refit(transaction, new, window, revision, scheduled=True)
    FORECASTERS.put(transaction, new, replacing=old)


async def _window(
    store: Store, settings: ForecasterSettings, at_hand: Mapping[str, Dataset]
) -> tuple[Snapshot, int]:
    """What a re-fit reads, and the dataset's revision. Datasets that are not at hand are read."""

    async def read(dataset_id: str) -> Dataset:
        return at_hand.get(dataset_id) or await DATASETS.get(store, dataset_id)

    dataset = await read(settings.dataset)
    stations = {
        name: (await read(each)).data for name, each in neighbour_ids(settings.neighbours).items()
    }
    rows = dataset.data.reaching_back(settings.window, dataset.data.newest)
    return rows.with_inputs(dataset.guidance, stations, rows.start, rows.end), dataset.revision


def _start_refit(
    transaction: Transaction,
    forecaster: Forecaster,
    window: Snapshot,
    revision: int,
    new_chunks: Mapping[str, bytes] | None = None,
    *,
    scheduled: bool = False,
) -> Forecaster:
    recipe = forecaster.recipe
    task = RefitTask(
        forecaster=forecaster.id,
        recipe=recipe,
        dataset_revision=revision,
        choices=forecaster.choices,
    )
    job = Job(task=task, lane="bulk", data=window, scheduled=scheduled)
    jobs.accept(transaction, job, new_chunks)
    # One that has had a version stays `failing` until a re-fit has mended it.
    failure = forecaster.refit_failure if forecaster.versions else None
    return forecaster.changed(refit_job=job.id, refit_failure=failure)


def _reschedule(
    transaction: Transaction, forecaster: Forecaster, *, last: datetime, now: datetime
) -> Forecaster:
    if forecaster.settings.paused:
        transaction.write("ZREM", DUE, forecaster.id)
        return forecaster.changed(next_refit=None)
    due = next_due(forecaster.settings.schedule, last=last, now=now)
    transaction.write("ZADD", DUE, due.timestamp(), forecaster.id)
    return forecaster.changed(next_refit=due)


async def _running_refit(transaction: Transaction, forecaster: Forecaster) -> Job | None:
    job = await JOBS.find(transaction, forecaster.refit_job) if forecaster.refit_job else None
    return job if job is not None and job.ending is None else None


async def _cancel_refit(transaction: Transaction, forecaster: Forecaster) -> None:
    if running := await _running_refit(transaction, forecaster):
        jobs.end(transaction, running, "cancelled")


async def _link(
    transaction: Transaction,
    name: str,
    old: ForecasterSettings | None,
    new: ForecasterSettings | None,
    sent: SentDatasets,
) -> dict[str, Dataset]:
    """Tell each dataset whether it is the forecaster's own or its neighbour. Gives them by id."""
    stations = neighbour_ids(new.neighbours) if new else {}
    used: dict[str, Dataset] = {}
    if new:
        used[new.dataset] = await DATASETS.get(transaction, new.dataset)
        used[new.dataset].data.require_series("a forecaster needs")
        _require_lasting("dataset", used[new.dataset])
    unstored = {each for each in sent if not await DATASETS.find(transaction, each)}
    for station, each in stations.items():
        found = (
            sent[each][0] if each in unstored else await neighbours.find(transaction, station, each)
        )
        _require_lasting(f"neighbours.{station}", used.setdefault(each, found))
    for each in {old.dataset, *neighbour_ids(old.neighbours).values()} - used.keys() if old else ():
        used[each] = await DATASETS.get(transaction, each)

    def listed(names: tuple[str, ...], belongs: bool) -> tuple[str, ...]:
        return tuple(dict.fromkeys(other for other in (*names, name) if belongs or other != name))

    for each, before in used.items():
        moved = bool(old and new and old.dataset == each != new.dataset)
        former = before.former_forecasters
        after = before.changed(
            forecasters=listed(before.forecasters, new is not None and new.dataset == each),
            neighbour_of=listed(before.neighbour_of, each in stations.values()),
            former_forecasters=listed(former, moved or name in former),
        )
        if each in unstored:
            datasets.create(transaction, after, sent[each][1])
        elif after != before:
            DATASETS.put(transaction, after, replacing=before)
    return used


def _require_lasting(field: str, dataset: Dataset) -> None:
    if dataset.expires_at is not None:
        raise InputError(f"{field}: it has a ttl and will expire; create it without one.")
