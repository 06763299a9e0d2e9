"""What the scheduler does for forecasters."""

import logging
import time
from datetime import datetime

from redis import RedisError

from toruscast_service.datasets.storage import OUTDATED
from toruscast_service.forecasters import retention, upkeep
from toruscast_service.forecasters.storage import FORECASTERS, TRIMS
from toruscast_service.storage.chores import Chore
from toruscast_service.storage.connection import Store
from toruscast_service.storage.transaction import Transaction

log = logging.getLogger(__name__)

_RUN_SECONDS = 0.25


async def renew_outlooks(store: Store, now: datetime) -> bool:
    """This is also what notices that a station has gone stale."""
    until = time.monotonic() + _RUN_SECONDS
    for name in await store.due(OUTDATED, now.timestamp()):
        try:
            await store.transact(_renew_if_due, name, now)
        except RedisError:
            raise
        except Exception:
            # It stays due, and so is shown as behind, but uses none of the others' time.
            log.exception("A forecaster's status was not renewed", extra={"forecaster": name})
            until = time.monotonic() + _RUN_SECONDS
        if time.monotonic() > until:
            return True
    return False


async def _renew_if_due(transaction: Transaction, name: str, now: datetime) -> None:
    due = await transaction.store.command("ZSCORE", OUTDATED, name)
    if due is not None and float(due) <= now.timestamp():
        await upkeep.renew(transaction, name)


async def enrol(store: Store, now: datetime) -> None:
    """Put on the timetable the forecasters that were stored in format 1, which had none."""
    count = store.redis.zcard
    if await count(OUTDATED) < await count(FORECASTERS.index):
        await store.transact(_enrol, await FORECASTERS.ids(store))


async def _enrol(transaction: Transaction, names: list[str]) -> None:
    for name in names:
        transaction.write("ZADD", OUTDATED, "NX", 0, name)


async def trim_records(store: Store, now: datetime) -> None:
    for name in await store.due(TRIMS, now.timestamp()):
        await store.transact(retention.trim, name, now)


CHORES = (Chore(enrol, pause_seconds=10), Chore(renew_outlooks), Chore(trim_records))
