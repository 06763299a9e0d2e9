"""Immutable blocks of rows, named by their content and freed with their last reference."""

import hashlib
from collections.abc import Collection, Iterable, Mapping

from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.transaction import ContendedError, Transaction


def chunk_key(chunk_id: str) -> str:
    return key("chunk", chunk_id)


def id_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def retain(transaction: Transaction, chunk_ids: Iterable[str], new: Mapping[str, bytes]) -> None:
    """Add a reference to each chunk. Those not in `new` must still exist at the commit."""
    for chunk_id in chunk_ids:
        if chunk_id in new:
            transaction.write("HSETNX", chunk_key(chunk_id), "rows", new[chunk_id])
        else:
            transaction.expect(1, "EXISTS", chunk_key(chunk_id))
        transaction.write("HINCRBY", chunk_key(chunk_id), "references", 1)


def release(transaction: Transaction, chunk_ids: Iterable[str]) -> None:
    for chunk_id in chunk_ids:
        transaction.write("RELEASE", chunk_key(chunk_id))


async def fetch(store: Store, chunk_ids: Collection[str]) -> dict[str, bytes]:
    pipeline = store.redis.pipeline(transaction=False)
    for chunk_id in chunk_ids:
        pipeline.hget(chunk_key(chunk_id), "rows")
    found: list[bytes] = await pipeline.execute()
    if not all(found):
        # The record that named the chunk has been replaced or deleted since it was read.
        raise ContendedError
    return dict(zip(chunk_ids, found, strict=True))
