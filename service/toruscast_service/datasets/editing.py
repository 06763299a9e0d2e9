"""Change a dataset's rows, and record the forecasts that new rows call for, in one step."""

from toruscast_service.datasets import edits
from toruscast_service.datasets import storage as datasets
from toruscast_service.datasets.changes import Change, Origin
from toruscast_service.datasets.schemas import EditedDataset
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.forecasters import forecasts
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.http.services import Services
from toruscast_service.storage import snapshots, tables
from toruscast_service.storage.transaction import Transaction


async def origin_of(services: Services, dataset_id: str) -> Origin:
    dataset = await DATASETS.get(services.store, dataset_id)
    dataset.data.require_series("appends and corrections need")
    return Origin(dataset.data.directions, dataset.quality)


async def apply(services: Services, dataset_id: str, change: Change) -> EditedDataset:
    async with services.turn(dataset_id):
        return await services.store.transact(_apply, services, dataset_id, change)


async def _apply(
    transaction: Transaction, services: Services, dataset_id: str, change: Change
) -> EditedDataset:
    before = await DATASETS.get(transaction, dataset_id)
    touched = await snapshots.fetch(services.store, before.data.touched_by(change.rows["time"]))
    light = touched.snapshot.rows + tables.length(change.rows) <= LIGHT_ROWS
    edit = await services.offload.run(edits.edit, touched, change.rows, change.rewrite, light=light)
    after = datasets.apply(transaction, before, edit)
    if change.rewrite is edits.append and forecasts.brings_news(before, after):
        await _record_forecasts(transaction, services, before, after, touched.chunks | edit.chunks)
    view = dict(after.view()) | {"quality": change.quality or after.quality}
    return EditedDataset(**view, **dict(edit.counts))


async def _record_forecasts(
    transaction: Transaction,
    services: Services,
    before: Dataset,
    after: Dataset,
    at_hand: dict[str, bytes],
) -> None:
    store, versions = services.store, []
    for name in after.forecasters:
        forecaster = await FORECASTERS.find(transaction, name)
        if forecaster and (live := await forecasts.live_version(store, forecaster)):
            versions.append(live)
    if not versions:
        return
    recent = await forecasts.recent_rows(store, after.data, at_hand)
    light = forecasts.is_light(versions, recent)
    issued = await services.offload.run(
        forecasts.issue_all, versions, recent, before.data, light=light
    )
    forecasts.record(transaction, after.id, issued)
