"""Make a dataset's next revision, and record the forecasts that it calls for, in one step."""

from collections.abc import Callable
from functools import partial

from toruscast_service.datasets import chunk_edits, feeds
from toruscast_service.datasets import storage as datasets
from toruscast_service.datasets.chunk_edits import ChunkEdit
from toruscast_service.datasets.schemas import AppendOptions, EditedDataset
from toruscast_service.datasets.sent_rows import SentRows
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.forecasters import forecasts
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.http.services import Services
from toruscast_service.storage import snapshots, tables
from toruscast_service.storage.collection import utc_now
from toruscast_service.storage.snapshots import Packed
from toruscast_service.storage.tables import Table
from toruscast_service.storage.transaction import Transaction


async def editable(services: Services, dataset_id: str) -> Dataset:
    dataset = await DATASETS.get(services.store, dataset_id)
    dataset.data.require_series("appends and corrections need")
    return dataset


async def append(
    services: Services, dataset_id: str, sent: SentRows, options: AppendOptions
) -> EditedDataset:
    async def revise(transaction: Transaction) -> EditedDataset:
        before = after = await DATASETS.get(transaction, dataset_id)
        for part in sent.parts:
            if not options.overwrite:
                feeds.require_same_station(after.feeds, part.quality)
            after = feeds.fed_by(after, part, is_file=sent.is_file, forced=options.overwrite)
        merge = partial(chunk_edits.append, overwrite=options.overwrite)
        edit, at_hand = await _edit(services, before, sent.rows, merge)
        after = datasets.edited(after, edit)
        if after is not before and not options.dry_run:
            after = after.changed(appended_at=utc_now())
            datasets.replace(transaction, before, after, edit)
            await forecasts.record_new(transaction, services.offload, before, after, at_hand)
        view = dict(after.view()) | {"quality": sent.parts[-1].quality}
        return EditedDataset(**view, **dict(edit.counts))

    async with services.turn(dataset_id):
        return await services.store.transact(revise)


async def correct(services: Services, dataset_id: str, rows: Table) -> EditedDataset:
    async def revise(transaction: Transaction) -> EditedDataset:
        before = await DATASETS.get(transaction, dataset_id)
        edit, _ = await _edit(services, before, rows, chunk_edits.correct)
        after = datasets.edited(before, edit)
        datasets.replace(transaction, before, after, edit)
        return EditedDataset(**dict(after.view()), **dict(edit.counts))

    async with services.turn(dataset_id):
        return await services.store.transact(revise)


async def _edit(
    services: Services, dataset: Dataset, rows: Table, how: Callable[[Packed, Table], ChunkEdit]
) -> tuple[ChunkEdit, dict[str, bytes]]:
    """The edit, with the chunks that it read and made."""
    touched = await snapshots.fetch(services.store, dataset.data.touched_by(rows["time"]))
    light = touched.snapshot.rows + tables.length(rows) <= LIGHT_ROWS
    edit = await services.offload.run(how, touched, rows, light=light)
    return edit, touched.chunks | edit.chunks
