"""Records of one kind: each is a hash, listed in an index and perhaps due to expire."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Final, Generic, Literal, Self, TypeVar

from pydantic import Field

from toruscast.records import Record
from toruscast_service.errors import NotFoundError
from toruscast_service.storage import chunks
from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.transaction import Transaction

FORMAT_VERSION: Final = 2


def new_id() -> str:
    """An id that sorts by time of creation."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(5)}"


def time_of(made_id: str) -> datetime:
    """When an id from `new_id` was made. It may have a prefix, as in `evt_…`."""
    return datetime.fromtimestamp(int(made_id.rpartition("_")[2][:13], 16) / 1e6, UTC)


def utc_now() -> datetime:
    return datetime.now(UTC)


def expiry(ttl: timedelta | None) -> datetime | None:
    return None if ttl is None else utc_now() + ttl


class Stored(Record):
    format_version: Literal[1, 2] = FORMAT_VERSION
    """Format 2 only adds fields with defaults, so a record in format 1 opens as it is."""
    id: str = Field(default_factory=new_id)
    created_at: datetime = Field(default_factory=utc_now)
    expires_at: datetime | None = None

    @property
    def chunk_ids(self) -> set[str]:
        """The chunks that this record keeps alive."""
        return set()

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


S = TypeVar("S", bound=Stored)


@dataclass(frozen=True)
class Collection(Generic[S]):
    kind: str
    record_type: type[S]
    newest_first: bool = True
    """How it is listed. Records that users name go by name instead."""

    def key(self, record_id: str) -> str:
        return key(self.kind, record_id)

    @property
    def index(self) -> str:
        return key("index", self.kind)

    @property
    def expiries(self) -> str:
        return key("expiries", self.kind)

    def not_found(self, record_id: str) -> NotFoundError:
        return NotFoundError(
            f"There is no {self.kind} {record_id[:80]!r}; it may have been deleted or have "
            f"expired. GET /v1/{self.kind}s lists those that exist."
        )

    async def find(self, source: Store | Transaction, record_id: str) -> S | None:
        """Read a record. Read through a transaction, it must be unchanged at the commit."""
        store = source.store if isinstance(source, Transaction) else source
        record, stamp = await store.command("HMGET", self.key(record_id), "record", "stamp")
        if isinstance(source, Transaction):
            source.expect(stamp, "HGET", self.key(record_id), "stamp")
        return None if record is None else self.record_type.model_validate_json(record)

    async def get(self, source: Store | Transaction, record_id: str) -> S:
        record = await self.find(source, record_id)
        if record is None:
            raise self.not_found(record_id)
        return record

    def put(
        self,
        transaction: Transaction,
        record: S,
        *,
        replacing: S | None = None,
        new_chunks: Mapping[str, bytes] | None = None,
    ) -> None:
        held = set() if replacing is None else replacing.chunk_ids
        chunks.retain(transaction, record.chunk_ids - held, new_chunks or {})
        chunks.release(transaction, held - record.chunk_ids)
        text = record.changed(format_version=FORMAT_VERSION).model_dump_json()
        fields = ("record", text, "stamp", secrets.token_hex(8))
        transaction.write("HSET", self.key(record.id), *fields)
        if replacing is None:
            transaction.write("ZADD", self.index, 0, record.id)
        if record.expires_at is not None:
            transaction.write("ZADD", self.expiries, record.expires_at.timestamp(), record.id)
        transaction.announce(self.key(record.id))

    def remove(self, transaction: Transaction, record: S) -> None:
        transaction.write("DEL", self.key(record.id))
        transaction.write("ZREM", self.index, record.id)
        transaction.write("ZREM", self.expiries, record.id)
        chunks.release(transaction, record.chunk_ids)
        transaction.announce(self.key(record.id))

    async def ids(self, store: Store, *, after: str | None = None, limit: int = -1) -> list[str]:
        first, last, *order = ("+", "-", "REV") if self.newest_first else ("-", "+")
        start = first if after is None else f"({after}"
        found = await store.command(
            "ZRANGE", self.index, start, last, "BYLEX", *order, "LIMIT", 0, limit
        )
        return [record_id.decode() for record_id in found]

    async def expire(self, store: Store, now: datetime) -> None:
        """Remove some of the records whose time is up."""
        for record_id in await store.due(self.expiries, now.timestamp()):
            await store.transact(self._remove_if_present, record_id)

    async def _remove_if_present(self, transaction: Transaction, record_id: str) -> None:
        if record := await self.find(transaction, record_id):
            self.remove(transaction, record)
