"""Stored datasets as other stations' neighbours."""

from collections.abc import Mapping

from toruscast.errors import InputError
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.errors import NotFoundError
from toruscast_service.storage.connection import Store
from toruscast_service.storage.snapshots import Snapshot
from toruscast_service.storage.transaction import Transaction


async def find(source: Store | Transaction, name: str, dataset_id: str) -> Dataset:
    dataset = await DATASETS.find(source, dataset_id)
    if dataset is None:
        raise NotFoundError(f"neighbours.{name}: {DATASETS.not_found(dataset_id)}")
    if dataset.data.shape != "series":
        raise InputError(f"neighbours.{name}: this dataset holds pairs; name a series.")
    return dataset


async def rows_of(store: Store, dataset_ids: Mapping[str, str]) -> dict[str, Snapshot]:
    """Each neighbour's rows as they are now."""
    return {name: (await find(store, name, each)).data for name, each in dataset_ids.items()}
