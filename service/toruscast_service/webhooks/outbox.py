"""One webhook's events: those still to be delivered, and the latest that were.

`storage/outbox.lua` adds to it in the commit of an event's cause. A sender holds the whole outbox
while it tries a batch. If the sender dies, the hold runs out and the batch is sent again.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import BaseModel

from toruscast_service.errors import NotFoundError
from toruscast_service.schemas.common import Page
from toruscast_service.schemas.events import WebhookEvent
from toruscast_service.storage import events
from toruscast_service.storage.collection import time_of
from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.transaction import Transaction
from toruscast_service.webhooks.schemas import Delivery, MissedEvents, Tries

BATCH = 8
ANSWER_SECONDS = 10
_HOLD_SECONDS = ANSWER_SECONDS + 2
_KEPT_DELIVERIES = 1000
_GIVE_UP_AFTER = timedelta(days=7)
_LONGEST_RETRY_SECONDS, _LONGEST_PAUSE_SECONDS = 300, 60


class Outcome(NamedTuple):
    """What came of one try."""

    response_status: int | None
    error: str | None
    retry_after: float = 0
    """The seconds that the receiver asked to be left alone for."""


class Batch(NamedTuple):
    bodies: dict[str, bytes]
    """By the event's id."""
    held_until: float


class State(BaseModel):
    """The outbox's counts, with times in seconds on Redis's clock."""

    pending: int
    next_due: float | None
    bytes: int = 0
    delivered: int = 0
    failed: int = 0
    missed: int = 0
    told: int = 0
    """How many of the missed events the receiver has been sent word of."""
    notice: str | None = None
    """The id of the latest such word."""
    error: str | None = None
    bad_batches: int = 0
    """How many in a row have failed as a whole."""
    held_until: float = 0
    paused_until: float = 0

    def is_due(self, now: float) -> bool:
        return self.next_due is not None and now >= max(
            self.next_due, self.held_until, self.paused_until
        )


@dataclass(frozen=True)
class Outbox:
    name: str

    def _key(self, part: str) -> str:
        return key(f"outbox-{part}", self.name)

    @property
    def keys(self) -> list[str]:
        """Hashes of bodies, tries and counts; sorted sets by id, due time and time of ending."""
        return [self._key(part) for part in ("bodies", "tries", "counts", "ids", "due", "ended")]

    async def state(self, store: Store) -> State:
        return (await states(store, [self.name]))[self.name]

    def add(self, transaction: Transaction, event: WebhookEvent) -> None:
        body = event.model_dump_json().encode()
        transaction.write("HSET", self._key("bodies"), event.id, body)
        transaction.write("HINCRBY", self._key("counts"), "bytes", len(body))
        transaction.write("ZADD", self._key("ids"), 0, event.id)
        transaction.write("ZADD", self._key("due"), 0, event.id)

    def resume(self, transaction: Transaction) -> None:
        transaction.write("HDEL", self._key("counts"), "paused_until", "bad_batches")

    async def send_again(self, transaction: Transaction, event_id: str) -> None:
        body = await transaction.read("HGET", self._key("bodies"), event_id)
        if body is None:
            raise self._not_found(event_id)
        tries = await self._tries(transaction, event_id)
        if tries.status != "pending":
            self._keep(transaction, event_id, tries.model_copy(update={"status": "pending"}))
            transaction.write("HINCRBY", self._key("counts"), "bytes", len(body))
            transaction.write("ZREM", self._key("ended"), event_id)
        transaction.write("ZADD", self._key("due"), 0, event_id)
        self.resume(transaction)

    async def claim(self, transaction: Transaction) -> Batch | None:
        """Hold the outbox, and give the first events that are due."""
        store, counts = transaction.store, self._key("counts")
        await transaction.read("HGET", counts, "held_until")
        now = (await store.now()).timestamp()
        if not (await self.state(store)).is_due(now):
            return None
        ids = await store.due(self._key("due"), now, limit=BATCH)
        bodies = await store.command("HMGET", self._key("bodies"), *ids) if ids else []
        if not bodies or not all(bodies):
            return None
        transaction.expect(1, "EXISTS", counts)
        transaction.write("HSET", counts, "held_until", now + _HOLD_SECONDS)
        return Batch(dict(zip(ids, bodies, strict=True)), now + _HOLD_SECONDS)

    async def settle(
        self, transaction: Transaction, batch: Batch, outcomes: Sequence[Outcome]
    ) -> None:
        """Note what came of a batch, and let go. Does nothing if the hold has been lost."""
        store, counts = transaction.store, self._key("counts")
        if float(await transaction.read("HGET", counts, "held_until") or 0) != batch.held_until:
            return
        now = await store.now()
        for (event_id, body), outcome in zip(batch.bodies.items(), outcomes, strict=True):
            await self._settle_one(transaction, event_id, len(body), outcome, now)
        transaction.write("HDEL", counts, "held_until")
        pause = max(outcome.retry_after for outcome in outcomes)
        if not all(outcome.error for outcome in outcomes):
            transaction.write("HDEL", counts, "error", "bad_batches")
        else:
            transaction.write("HSET", counts, "error", str(outcomes[-1].error))
            # Each event has its own back-off, but a long backlog would still keep the tries coming.
            if len(outcomes) == BATCH:
                bad_batches = 1 + (await self.state(store)).bad_batches
                transaction.write("HSET", counts, "bad_batches", bad_batches)
                pause = max(pause, _back_off(bad_batches, _LONGEST_PAUSE_SECONDS))
        transaction.write("HSET", counts, "paused_until", now.timestamp() + pause)
        await self._forget_the_oldest(transaction)

    async def _settle_one(
        self, transaction: Transaction, event_id: str, size: int, outcome: Outcome, now: datetime
    ) -> None:
        is_too_old = now - time_of(event_id) > _GIVE_UP_AFTER
        tries = Tries(
            status=("failed" if is_too_old else "pending") if outcome.error else "delivered",
            tries=1 + (await self._tries(transaction, event_id)).tries,
            last_try_at=now,
            response_status=outcome.response_status,
            error=outcome.error,
        )
        self._keep(transaction, event_id, tries)
        if tries.status == "pending":
            due = now.timestamp() + _back_off(tries.tries, _LONGEST_RETRY_SECONDS)
            transaction.write("ZADD", self._key("due"), due, event_id)
        else:
            transaction.write("ZREM", self._key("due"), event_id)
            transaction.write("ZADD", self._key("ended"), now.timestamp(), event_id)
            transaction.write("HINCRBY", self._key("counts"), "bytes", -size)
            transaction.write("HINCRBY", self._key("counts"), tries.status, 1)

    async def _forget_the_oldest(self, transaction: Transaction) -> None:
        store = transaction.store
        for found in await store.command("ZRANGE", self._key("ended"), 0, -_KEPT_DELIVERIES - 1):
            # One that is being sent again just now must stay.
            if (await self._tries(transaction, found.decode())).status != "pending":
                for part in ("bodies", "tries"):
                    transaction.write("HDEL", self._key(part), found)
                for part in ("ids", "ended"):
                    transaction.write("ZREM", self._key(part), found)

    async def tell_of_missed(self, transaction: Transaction) -> MissedEvents | None:
        """Queue word of the events that found the backlog full, unless such word still waits."""
        store, counts = transaction.store, self._key("counts")
        fields = "missed", "told", "notice", "first_untold", "last_untold"
        found = await store.command("HMGET", counts, *fields)
        missed, told, notice, first, last = found
        if (
            first is None
            or await store.command("ZSCORE", self._key("due"), notice or "") is not None
        ):
            return None
        transaction.expect(missed, "HGET", counts, "missed")
        transaction.expect(told, "HGET", counts, "told")
        news = MissedEvents(
            webhook=self.name,
            count=int(missed) - int(told or 0),
            first=time_of(first.decode()),
            last=time_of(last.decode()),
        )
        event = events.new_event("webhook.missed", news)
        self.add(transaction, event)
        transaction.write("HSET", counts, "told", missed, "notice", event.id)
        transaction.write("HDEL", counts, "first_untold", "last_untold")
        return news

    async def delivery(self, store: Store, event_id: str) -> Delivery:
        found = await self._deliveries(store, [event_id])
        if not found:
            raise self._not_found(event_id)
        return found[0]

    async def page(self, store: Store, cursor: str | None, limit: int) -> Page[Delivery]:
        start = "+" if cursor is None else f"({cursor}"
        found = await store.command(
            "ZRANGE", self._key("ids"), start, "-", "BYLEX", "REV", "LIMIT", 0, limit + 1
        )
        ids = [event_id.decode() for event_id in found[:limit]]
        items = await self._deliveries(store, ids) if ids else []
        return Page(items=items, next_cursor=ids[-1] if len(found) > limit else None)

    async def _deliveries(self, store: Store, ids: Sequence[str]) -> list[Delivery]:
        tried = await store.command("HMGET", self._key("tries"), *ids)
        bodies = await store.command("HMGET", self._key("bodies"), *ids)
        return [
            Delivery(
                **dict(_parsed(tries)), id=event_id, event=WebhookEvent.model_validate_json(body)
            )
            for event_id, tries, body in zip(ids, tried, bodies, strict=True)
            if body
        ]

    async def _tries(self, transaction: Transaction, event_id: str) -> Tries:
        return _parsed(await transaction.read("HGET", self._key("tries"), event_id))

    def _keep(self, transaction: Transaction, event_id: str, tries: Tries) -> None:
        transaction.write("HSET", self._key("tries"), event_id, tries.model_dump_json())

    def _not_found(self, event_id: str) -> NotFoundError:
        return NotFoundError(
            f"This webhook has no delivery {event_id[:80]!r}; only the last {_KEPT_DELIVERIES:,} "
            f"are kept. GET /v1/webhooks/{self.name}/deliveries lists them."
        )


async def states(store: Store, names: Sequence[str]) -> dict[str, State]:
    pipeline = store.redis.pipeline(transaction=False)
    for outbox in map(Outbox, names):
        pipeline.hgetall(outbox._key("counts"))
        pipeline.zcard(outbox._key("due"))
        pipeline.zrange(outbox._key("due"), 0, 0, withscores=True)
    found = await pipeline.execute()
    return {
        name: State.model_validate(
            {field.decode(): value.decode() for field, value in counts.items()}
            | {"pending": pending, "next_due": first[0][1] if first else None}
        )
        for name, counts, pending, first in zip(
            names, found[::3], found[1::3], found[2::3], strict=True
        )
    }


def _parsed(tries: bytes | None) -> Tries:
    return Tries.model_validate_json(tries) if tries else Tries()


def _back_off(failures: int, longest_seconds: float) -> float:
    """1, 2, 4, … seconds, each cut by up to a fifth so that tries spread out."""
    return min(2.0 ** min(failures - 1, 20), longest_seconds) * random.uniform(0.8, 1)
