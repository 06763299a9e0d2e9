"""Make a dataset's next revision, and record the forecasts that it calls for, in one step."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import partial
from typing import TypeVar

from toruscast.data.guidance import Guidance
from toruscast.data.merging import MergeCounts
from toruscast.data.observations import as_datetime
from toruscast_service.datasets import chunk_edits, sources
from toruscast_service.datasets import storage as datasets
from toruscast_service.datasets.chunk_edits import ChunkEdit
from toruscast_service.datasets.schemas import AppendOptions, EditedDataset
from toruscast_service.datasets.sent_rows import SentRows
from toruscast_service.datasets.sources import SentRuns, Source
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.errors import ConflictError
from toruscast_service.forecasters import upkeep
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.http.services import Services
from toruscast_service.schemas.common import Period
from toruscast_service.schemas.inputs import inside
from toruscast_service.storage import chunks, tables
from toruscast_service.storage.collection import utc_now
from toruscast_service.storage.room import Room
from toruscast_service.storage.runs import order_of
from toruscast_service.storage.snapshots import Packed
from toruscast_service.storage.tables import Table
from toruscast_service.storage.transaction import Transaction

T = TypeVar("T")

# Old rows go a day's worth at a time, so that few appends rewrite the oldest chunk.
_OVERDUE = timedelta(days=1)


class Revision:
    """A dataset's next state, built up change by change and then stored as a whole."""

    def __init__(self, services: Services, transaction: Transaction, dataset: Dataset) -> None:
        self.transaction, self._offload = transaction, services.offload
        self.before = self.after = dataset
        self._at_hand: dict[str, bytes] = {}
        """The chunks that were read or made."""
        self._new_runs: Guidance | None = None

    async def edit_rows(
        self, rows: Table, how: Callable[[Packed, Table], ChunkEdit]
    ) -> MergeCounts:
        touched = self.after.data.touched_by(rows["time"])
        packed = Packed(touched, await self._read(touched.chunk_ids))
        light = touched.rows + tables.length(rows) <= LIGHT_ROWS
        edit = await self._offload.run(how, packed, rows, light=light)
        self._at_hand |= edit.chunks
        self.after = datasets.edited(self.after, edit)
        return edit.counts

    async def add_runs(self, name: str, sent: SentRuns) -> MergeCounts:
        runs, data = sent.guidance, self.after.data
        source = self.after.guidance.get(name, Source())
        read = {*source.touched_by(runs).chunks, *source.leading_up_to(runs).chunks}
        since = as_datetime(order_of(runs)[0]) - sources.JUDGED_WITH
        rows = data.between(since, as_datetime(runs.valid.max()))
        # Runs that overlap no row are judged by how far they lie from the first and the last.
        if not rows.chunks:
            rows = data.with_chunks([*dict.fromkeys((data.chunks[0], data.chunks[-1]))])
        contents = await self._read({chunk.id for chunk in read})
        observations = Packed(rows, await self._read(rows.chunk_ids))
        light = sum(chunk.rows for chunk in read) + len(runs) + rows.rows <= 2 * LIGHT_ROWS
        edit, counts = await self._offload.run(
            sources.add_runs, name, source, sent, contents, observations, light=light
        )
        self._at_hand |= edit.chunks
        self._new_runs = runs if edit.source.chunks != source.chunks else self._new_runs
        self.after = self.after.with_source(name, edit.source)
        return counts

    async def remove_rows(self, period: Period) -> None:
        data = self.after.data
        edges = data.at_edges_of(period.start, period.end)
        edit = chunk_edits.remove(data, Packed(edges, await self._read(edges.chunk_ids)), period)
        self._at_hand |= edit.chunks
        self.after = datasets.edited(self.after, edit)
        if not self.after.data.measured:
            raise ConflictError(
                "This would leave the dataset without any observation; delete a shorter period, "
                "or the dataset itself."
            )

    async def remove_runs(self, name: str, period: Period) -> None:
        source = self.after.source(name)
        contents = await self._read(source.at_edges_of(period.start, period.end).chunk_ids)
        edit = sources.remove(source, period, contents)
        self._at_hand |= edit.chunks
        self.after = self.after.with_source(name, edit.source)

    async def remove_expired(self, overdue: timedelta = timedelta(0)) -> int:
        """Remove what is older than the dataset keeps, and say how many rows that was."""
        dataset = self.after
        end = dataset.kept_from(dataset.keep_observations)
        if end and dataset.data.start and dataset.data.start + overdue < end:
            await self.remove_rows(Period(end=end))
        end = dataset.kept_from(dataset.keep_runs)
        for name, source in dataset.guidance.items():
            if end and source.chunks and source.chunks[0].first < (end - overdue).timestamp():
                await self.remove_runs(name, Period(end=end))
        return dataset.all_rows - self.after.all_rows

    def store(self, room: Room | None) -> None:
        """Without a `room` it is stored however full Redis is, and so must free memory."""
        if room:
            self.transaction.needs_room(room)
        DATASETS.put(self.transaction, self.after, replacing=self.before, new_chunks=self._at_hand)

    async def renew_forecasts(self) -> None:
        await upkeep.dataset_changed(
            self.transaction, self._offload, self.before, self.after, self._at_hand, self._new_runs
        )

    async def _read(self, chunk_ids: set[str]) -> dict[str, bytes]:
        self._at_hand |= await chunks.fetch(
            self.transaction.store, chunk_ids - self._at_hand.keys()
        )
        return {chunk_id: self._at_hand[chunk_id] for chunk_id in chunk_ids}


async def revise(
    services: Services, dataset_id: str, change: Callable[[Revision], Awaitable[T]]
) -> T:
    """Run `change` on the dataset as it is, and again if another writer got in first."""

    async def run(transaction: Transaction) -> T:
        dataset = await DATASETS.get(transaction, dataset_id)
        return await change(Revision(services, transaction, dataset))

    async with services.turn(dataset_id):
        return await services.store.transact(run)


async def editable(services: Services, dataset_id: str) -> Dataset:
    dataset = await DATASETS.get(services.store, dataset_id)
    dataset.data.require_series("appends and corrections need")
    return dataset


async def append(
    services: Services, dataset_id: str, sent: SentRows, options: AppendOptions
) -> EditedDataset:
    async def change(revision: Revision) -> EditedDataset:
        revision.after = sent.taught_to(revision.before, forced=options.overwrite)
        merge = partial(chunk_edits.append, overwrite=options.overwrite)
        counts = await revision.edit_rows(sent.rows, merge)
        for name, runs in sent.guidance.items():
            with inside(f"guidance.{name}"):
                await revision.add_runs(name, runs)
        expired = await revision.remove_expired(_OVERDUE)
        if revision.after != revision.before and not options.dry_run:
            revision.after = revision.after.changed(appended_at=utc_now())
            revision.store(Room.OBSERVATIONS)
            await revision.renew_forecasts()
        view = dict(revision.after.view()) | {"quality": sent.parts[-1].quality}
        return EditedDataset(**view, **dict(counts), expired=expired)

    return await revise(services, dataset_id, change)


async def correct(services: Services, dataset_id: str, rows: Table) -> EditedDataset:
    async def change(revision: Revision) -> EditedDataset:
        counts = await revision.edit_rows(rows, chunk_edits.correct)
        revision.store(Room.OBSERVATIONS)
        await revision.renew_forecasts()
        return EditedDataset(**dict(revision.after.view()), **dict(counts))

    return await revise(services, dataset_id, change)


async def source_to_add_to(services: Services, dataset_id: str, name: str) -> Source:
    dataset = await DATASETS.get(services.store, dataset_id)
    dataset.data.require_series("guidance needs")
    return dataset.guidance.get(name, Source())


async def add_runs(services: Services, dataset_id: str, name: str, sent: SentRuns) -> EditedDataset:
    async def change(revision: Revision) -> EditedDataset:
        counts = await revision.add_runs(name, sent)
        expired = await revision.remove_expired(_OVERDUE)
        if revision.after != revision.before:
            revision.store(Room.UPKEEP)
        if revision.after.revision != revision.before.revision:
            await revision.renew_forecasts()
        view = dict(revision.after.view()) | {"quality": sent.feed or revision.after.quality}
        return EditedDataset(**view, **dict(counts), expired=expired)

    return await revise(services, dataset_id, change)
