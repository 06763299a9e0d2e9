"""Make a dataset's next revision, and record the forecasts that it calls for, in one step."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from toruscast.data.observations import as_datetime
from toruscast_service.datasets import chunk_edits, feeds, sources
from toruscast_service.datasets import storage as datasets
from toruscast_service.datasets.chunk_edits import ChunkEdit
from toruscast_service.datasets.schemas import AppendOptions, EditedDataset
from toruscast_service.datasets.sent_rows import SentRows
from toruscast_service.datasets.sources import SentRuns, Source
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.forecasters import upkeep
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.http.services import Services
from toruscast_service.storage import chunks, snapshots, tables
from toruscast_service.storage.collection import utc_now
from toruscast_service.storage.runs import order_of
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
                feeds.require_same_station(after, part.quality)
            after = feeds.fed_by(after, part, is_file=sent.is_file, forced=options.overwrite)
        if sent.angle_units.keys() - after.data.angle_units.keys():
            units = {"angle_units": sent.angle_units | after.data.angle_units}
            after = after.changed(data=after.data.model_copy(update=units))
        merge = partial(chunk_edits.append, overwrite=options.overwrite)
        edit, at_hand = await _edit(services, before, sent.rows, merge)
        after = datasets.edited(after, edit)
        if after is not before and not options.dry_run:
            after = after.changed(appended_at=utc_now())
            datasets.replace(transaction, before, after, edit)
            await upkeep.dataset_changed(transaction, services.offload, before, after, at_hand)
        view = dict(after.view()) | {"quality": sent.parts[-1].quality}
        return EditedDataset(**view, **dict(edit.counts))

    async with services.turn(dataset_id):
        return await services.store.transact(revise)


async def correct(services: Services, dataset_id: str, rows: Table) -> EditedDataset:
    async def revise(transaction: Transaction) -> EditedDataset:
        before = await DATASETS.get(transaction, dataset_id)
        edit, at_hand = await _edit(services, before, rows, chunk_edits.correct)
        after = datasets.edited(before, edit)
        datasets.replace(transaction, before, after, edit)
        await upkeep.dataset_changed(transaction, services.offload, before, after, at_hand)
        return EditedDataset(**dict(after.view()), **dict(edit.counts))

    async with services.turn(dataset_id):
        return await services.store.transact(revise)


async def source_to_add_to(services: Services, dataset_id: str, name: str) -> Source:
    dataset = await DATASETS.get(services.store, dataset_id)
    dataset.data.require_series("guidance needs")
    return dataset.guidance.get(name, Source())


async def add_runs(services: Services, dataset_id: str, name: str, sent: SentRuns) -> EditedDataset:
    store, runs = services.store, sent.guidance
    since = as_datetime(order_of(runs)[0]) - sources.JUDGED_WITH

    async def revise(transaction: Transaction) -> EditedDataset:
        before = await DATASETS.get(transaction, dataset_id)
        source, data = before.guidance.get(name, Source()), before.data
        read = {*source.touched_by(runs).chunks, *source.leading_up_to(runs).chunks}
        # Runs that overlap no row are judged by how far they lie from the first and the last.
        rows = data.between(since, as_datetime(runs.valid.max()))
        rows = (
            rows
            if rows.chunks
            else data.with_chunks(sorted({data.chunks[0], data.chunks[-1]}, key=data.chunks.index))
        )
        contents = await chunks.fetch(store, {chunk.id for chunk in read})
        observations = await snapshots.fetch(store, rows)
        light = sum(chunk.rows for chunk in read) + len(runs) + rows.rows <= 2 * LIGHT_ROWS
        edit, counts = await services.offload.run(
            sources.add_runs, name, source, sent, contents, observations, light=light
        )
        after = before.with_source(name, edit.source)
        if after != before:
            datasets.replace(transaction, before, after, edit)
        if after.revision != before.revision:
            at_hand = observations.chunks | edit.chunks
            await upkeep.dataset_changed(
                transaction, services.offload, before, after, at_hand, runs
            )
        view = dict(after.view()) | {"quality": sent.feed or after.quality}
        return EditedDataset(**view, **dict(counts))

    async with services.turn(dataset_id):
        return await store.transact(revise)


async def remove_runs(
    services: Services, dataset_id: str, name: str, before: datetime | None
) -> None:
    """The whole source, or its runs that were issued before a time. It needs no room."""

    async def revise(transaction: Transaction) -> None:
        old = await DATASETS.get(transaction, dataset_id)
        source, made = old.source(name), {}
        if before is None:
            others = {other: runs for other, runs in old.guidance.items() if other != name}
            new = old.changed(guidance=others, revision=old.revision + 1)
        else:
            spanning = source.issued_between(before, before)
            edit = sources.trim(
                source, before, await chunks.fetch(services.store, spanning.chunk_ids)
            )
            new, made = old.with_source(name, edit.source), edit.chunks
        DATASETS.put(transaction, new, replacing=old, new_chunks=made)

    async with services.turn(dataset_id):
        await services.store.transact(revise)


async def _edit(
    services: Services, dataset: Dataset, rows: Table, how: Callable[[Packed, Table], ChunkEdit]
) -> tuple[ChunkEdit, dict[str, bytes]]:
    """The edit, with the chunks that it read and made."""
    touched = await snapshots.fetch(services.store, dataset.data.touched_by(rows["time"]))
    light = touched.snapshot.rows + tables.length(rows) <= LIGHT_ROWS
    edit = await services.offload.run(how, touched, rows, light=light)
    return edit, touched.chunks | edit.chunks
