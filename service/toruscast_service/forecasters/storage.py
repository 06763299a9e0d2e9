"""Stored forecasters: creating, changing and deleting them, and starting their re-fits."""

from datetime import datetime

from toruscast.errors import InputError
from toruscast_service.datasets.storage import DATASETS, Dataset, record_key
from toruscast_service.forecasters.schedule import next_due
from toruscast_service.forecasters.schemas import (
    ForecasterSettings,
    ForecasterState,
    ForecasterView,
    Recipe,
    Version,
)
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs import workload
from toruscast_service.jobs.storage import JOBS, Job
from toruscast_service.jobs.tasks import RefitTask
from toruscast_service.models.storage import MODELS
from toruscast_service.storage.collection import Collection, Stored
from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.transaction import Transaction

DUE = key("due")


class Forecaster(Stored):
    settings: ForecasterSettings
    versions: tuple[Version, ...] = ()
    """Newest first."""
    live: int | None = None
    pinned: bool = False
    held_back: int | None = None
    """The newest version that only the pin has kept from going live."""
    choices: int = 0
    """How often a version has been pinned or rolled back to."""
    fitted_revision: int | None = None
    """The dataset's revision at the latest version made with the present recipe."""
    refit_job: str | None = None
    next_refit: datetime | None = None
    datasets: tuple[str, ...] = ()
    """Every dataset that it has had. Its forecasts are recorded apart for each."""

    @property
    def recipe(self) -> Recipe:
        return self.settings.narrowed(Recipe)

    @property
    def timing(self) -> tuple[str, bool]:
        return self.settings.schedule, self.settings.paused

    def version(self, number: int | None) -> Version | None:
        return next((version for version in self.versions if version.version == number), None)


FORECASTERS = Collection("forecaster", Forecaster, newest_first=False)


async def view(store: Store, name: str) -> ForecasterView:
    forecaster = await FORECASTERS.get(store, name)
    refit = await JOBS.find(store, forecaster.refit_job) if forecaster.refit_job else None
    return ForecasterView(
        **dict(forecaster.settings),
        name=name,
        version=forecaster.live,
        pinned=forecaster.pinned,
        state=_state(forecaster, refit),
        next_refit=forecaster.next_refit,
        refit_job=forecaster.refit_job,
        created_at=forecaster.created_at,
        versions=forecaster.versions,
    )


def _state(forecaster: Forecaster, refit: Job | None) -> ForecasterState:
    crashed = refit is not None and refit.ending == "failed"
    if crashed or (forecaster.versions and not forecaster.versions[0].passed):
        return "failing"
    if forecaster.live is None:
        return "fitting"
    if forecaster.settings.paused:
        return "paused"
    return "pinned" if forecaster.pinned else "live"


async def put(transaction: Transaction, name: str, settings: ForecasterSettings) -> bool:
    """Create or change a forecaster. True if it is new."""
    old = await FORECASTERS.find(transaction, name)
    if old is not None and old.settings == settings:
        return False
    dataset = await _attach(transaction, name, settings.dataset)
    new = (old or Forecaster(id=name, settings=settings)).changed(settings=settings)
    new = new.changed(datasets=tuple(dict.fromkeys((*new.datasets, dataset.id))))
    if old is not None and old.settings.dataset != dataset.id:
        await _detach(transaction, name, old.settings.dataset, moving=True)

    if old is None or old.recipe != new.recipe:
        rows = dataset.data.rows_in_last(settings.window)
        workload.require_bearable(rows, settings, fits=len(settings.leads))
        await _cancel_refit(transaction, new)
        new = _start_refit(transaction, new.changed(fitted_revision=None, held_back=None), dataset)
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
    await _detach(transaction, name, forecaster.settings.dataset, moving=False)
    for version in forecaster.versions:
        await _free(transaction, version)
    transaction.write("ZREM", DUE, name)
    transaction.write("DEL", *(record_key(name, dataset) for dataset in forecaster.datasets))


async def pruned(transaction: Transaction, forecaster: Forecaster) -> Forecaster:
    """Without the versions that it need not keep, whose models are freed."""
    kept: list[Version] = []
    for version in forecaster.versions:
        needed = version.version in (forecaster.live, forecaster.held_back)
        if needed or len(kept) < forecaster.settings.keep_versions:
            kept.append(version)
        else:
            await _free(transaction, version)
    return forecaster.changed(versions=tuple(kept))


async def _free(transaction: Transaction, version: Version) -> None:
    for fit in version.fits:
        if stored := await MODELS.find(transaction, fit.model_id):
            MODELS.remove(transaction, stored)


async def refit_now(transaction: Transaction, name: str) -> str:
    """The id of a re-fit: the one under way if there is one, since they never overlap."""
    old = await FORECASTERS.get(transaction, name)
    if running := await _running_refit(transaction, old):
        return running.id
    dataset = await DATASETS.get(transaction.store, old.settings.dataset)
    new = _start_refit(transaction, old, dataset)
    FORECASTERS.put(transaction, new, replacing=old)
    return str(new.refit_job)


async def refit_if_due(transaction: Transaction, name: str, now: datetime) -> None:
    """Advance the schedule and start the re-fit in one step, so that each due time gives one."""
    old = await FORECASTERS.find(transaction, name)
    if old is None or old.next_refit is None or old.next_refit > now:
        return
    if await _running_refit(transaction, old):
        return
    new = _reschedule(transaction, old, last=old.next_refit, now=now)
    dataset = await DATASETS.get(transaction.store, old.settings.dataset)
    if dataset.revision != old.fitted_revision:
        new = _start_refit(transaction, new, dataset)
    FORECASTERS.put(transaction, new, replacing=old)


def _start_refit(transaction: Transaction, forecaster: Forecaster, dataset: Dataset) -> Forecaster:
    recipe = forecaster.recipe
    task = RefitTask(
        forecaster=forecaster.id,
        recipe=recipe,
        dataset_revision=dataset.revision,
        choices=forecaster.choices,
    )
    window = dataset.data.reaching_back(recipe.window, dataset.data.newest)
    job = Job(task=task, lane="bulk", data=window)
    jobs.accept(transaction, job)
    return forecaster.changed(refit_job=job.id)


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


async def _attach(transaction: Transaction, name: str, dataset_id: str) -> Dataset:
    dataset = await DATASETS.get(transaction, dataset_id)
    dataset.data.require_series("a forecaster needs")
    if dataset.expires_at is not None:
        raise InputError("dataset: it has a ttl and will expire; create it without one.")
    if name not in dataset.forecasters:
        attached = dataset.changed(forecasters=(*dataset.forecasters, name))
        DATASETS.put(transaction, attached, replacing=dataset)
    return dataset


async def _detach(transaction: Transaction, name: str, dataset_id: str, *, moving: bool) -> None:
    dataset = await DATASETS.get(transaction, dataset_id)
    others = tuple(other for other in dataset.forecasters if other != name)
    former = dataset.former_forecasters
    if moving and name not in former:
        former = (*former, name)
    detached = dataset.changed(forecasters=others, former_forecasters=former)
    DATASETS.put(transaction, detached, replacing=dataset)
