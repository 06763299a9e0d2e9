"""Stored datasets: a snapshot that is swapped, whole, at each change."""

from datetime import datetime, timedelta

from pydantic import Field

from toruscast.data.limits import limit_covariates, limit_rows
from toruscast.io import Quality
from toruscast_service.datasets.chunk_edits import ChunkEdit
from toruscast_service.datasets.schemas import DatasetView
from toruscast_service.errors import ConflictError
from toruscast_service.schemas.outputs import described
from toruscast_service.storage import tables
from toruscast_service.storage.collection import Collection, Stored, expiry, utc_now
from toruscast_service.storage.keys import key
from toruscast_service.storage.snapshots import Packed, Snapshot
from toruscast_service.storage.transaction import Transaction


class Dataset(Stored):
    data: Snapshot
    covariates: tuple[str, ...]
    quality: Quality
    """How the rows that created it were read."""
    known_feeds: tuple[Quality, ...] = ()
    """The same for each kind of file that feeds it, once that is not just the first."""
    revision: int = 1
    appended_at: datetime = Field(default_factory=utc_now)
    """When rows last came. Those that were stamped after this have had no forecast recorded."""
    forecasters: tuple[str, ...] = ()
    former_forecasters: tuple[str, ...] = ()
    """Those that have moved to another dataset, and left their recorded forecasts here."""

    @property
    def chunk_ids(self) -> set[str]:
        return self.data.chunk_ids

    @property
    def feeds(self) -> tuple[Quality, ...]:
        return self.known_feeds or (self.quality,)

    def view(self) -> DatasetView:
        return DatasetView(
            id=self.id,
            shape=self.data.shape,
            rows=self.data.complete_rows,
            measured=self.data.measured,
            revision=self.revision,
            start=self.data.start,
            end=self.data.end,
            covariates=self.covariates,
            quality=self.quality,
            forecasters=self.forecasters,
            created_at=self.created_at,
            expires_at=self.expires_at,
            **described(self.data.labels, self.data.directions),
        )


DATASETS = Collection("dataset", Dataset)


def record_key(name: str, dataset_id: str) -> str:
    """Where the forecasts that a forecaster issued from a dataset are recorded."""
    return key("forecasts", dataset_id, name)


def create(
    transaction: Transaction, packed: Packed, quality: Quality, ttl: timedelta | None
) -> Dataset:
    dataset = Dataset(
        data=packed.snapshot,
        covariates=tables.covariates_in(packed.chunks),
        quality=quality,
        expires_at=expiry(ttl),
    )
    transaction.needs_room()
    DATASETS.put(transaction, dataset, new_chunks=packed.chunks)
    return dataset


def edited(dataset: Dataset, edit: ChunkEdit) -> Dataset:
    if not edit.successors:
        return dataset
    chunks = [new for old in dataset.data.chunks for new in edit.successors.get(old.id, [old])]
    after = dataset.changed(
        data=dataset.data.with_chunks(chunks),
        covariates=tuple(dict.fromkeys((*dataset.covariates, *tables.covariates_in(edit.chunks)))),
        revision=dataset.revision + bool(edit.counts.added or edit.counts.changed),
    )
    limit_rows(after.data.rows)
    limit_covariates(len(after.covariates))
    return after


def replace(transaction: Transaction, before: Dataset, after: Dataset, edit: ChunkEdit) -> None:
    transaction.needs_room()
    DATASETS.put(transaction, after, replacing=before, new_chunks=edit.chunks)


async def delete(transaction: Transaction, dataset_id: str) -> None:
    dataset = await DATASETS.get(transaction, dataset_id)
    if dataset.forecasters:
        raise ConflictError(
            f"This dataset is in use by the forecaster {dataset.forecasters[0]}; "
            "delete or change its forecasters first."
        )
    DATASETS.remove(transaction, dataset)
    for name in dataset.former_forecasters:
        transaction.write("DEL", record_key(name, dataset_id))
