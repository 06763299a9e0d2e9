"""Stored datasets: a snapshot that is swapped, whole, at each change."""

from datetime import timedelta

from toruscast.data.limits import limit_covariates, limit_rows
from toruscast.io import Quality
from toruscast_service.datasets.edits import Edit
from toruscast_service.datasets.schemas import DatasetView
from toruscast_service.errors import ConflictError
from toruscast_service.schemas.outputs import described
from toruscast_service.storage import tables
from toruscast_service.storage.collection import Collection, Stored, expiry
from toruscast_service.storage.keys import key
from toruscast_service.storage.snapshots import Packed, Snapshot
from toruscast_service.storage.transaction import Transaction


class Dataset(Stored):
    data: Snapshot
    covariates: tuple[str, ...]
    quality: Quality
    revision: int = 1
    forecasters: tuple[str, ...] = ()
    former_forecasters: tuple[str, ...] = ()
    """Those that have moved to another dataset, and left their recorded forecasts here."""

    @property
    def chunk_ids(self) -> set[str]:
        return self.data.chunk_ids

    def view(self) -> DatasetView:
        return DatasetView(
            id=self.id,
            shape=self.data.shape,
            rows=sum(chunk.complete_rows for chunk in self.data.chunks),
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


def apply(transaction: Transaction, dataset: Dataset, edit: Edit) -> Dataset:
    if not edit.successors:
        return dataset
    chunks = [new for old in dataset.data.chunks for new in edit.successors.get(old.id, [old])]
    edited = dataset.changed(
        data=dataset.data.with_chunks(chunks),
        covariates=tuple(dict.fromkeys((*dataset.covariates, *tables.covariates_in(edit.chunks)))),
        revision=dataset.revision + bool(edit.counts.added or edit.counts.changed),
    )
    limit_rows(edited.data.rows)
    limit_covariates(len(edited.covariates))
    transaction.needs_room()
    DATASETS.put(transaction, edited, replacing=dataset, new_chunks=edit.chunks)
    return edited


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
