"""Create a resource once, however often its request is repeated."""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from toruscast.errors import InputError
from toruscast.records import Record
from toruscast_service.storage.keys import key
from toruscast_service.storage.transaction import Transaction


@dataclass(frozen=True)
class IdempotentRequest:
    """Who sent which `Idempotency-Key` where, and a fingerprint of what they asked."""

    caller: str
    route: str
    idempotency_key: str
    fingerprint: str

    @property
    def key(self) -> str:
        scoped = "\n".join((self.caller, self.route, self.idempotency_key))
        return key("idempotency", hashlib.sha256(scoped.encode()).hexdigest())


class _Receipt(Record):
    format_version: Literal[1] = 1
    fingerprint: str
    resource_id: str


async def create_once(
    transaction: Transaction,
    request: IdempotentRequest | None,
    create: Callable[[Transaction], Awaitable[str]],
) -> str:
    """The id that `create` gives, or gave the first time that this request was seen."""
    if request is None:
        return await create(transaction)
    if stored := await transaction.store.command("GET", request.key):
        receipt = _Receipt.model_validate_json(stored)
        if receipt.fingerprint != request.fingerprint:
            raise InputError(
                "Idempotency-Key: this key was used for a different request; send a new key."
            )
        return receipt.resource_id
    receipt = _Receipt(fingerprint=request.fingerprint, resource_id=await create(transaction))
    keep_ms = int(1000 * transaction.store.settings.keep_idempotency_keys.total_seconds())
    transaction.expect(0, "EXISTS", request.key)
    transaction.write("SET", request.key, receipt.model_dump_json(), "PX", keep_ms)
    return receipt.resource_id
