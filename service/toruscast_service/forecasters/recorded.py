"""The forecasts that a forecaster has issued, in a sorted set of blocks.

Each member is scored by its first issue time, and none reaches past the start of the next. A
record in format 1 is a member of its own, and is never rewritten.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import overload

import numpy as np

from toruscast.data.observations import as_instant
from toruscast.live import ForecastRecords
from toruscast.live.records import BLOCK_FORMAT
from toruscast_service.storage.connection import Store
from toruscast_service.storage.transaction import Transaction

# Each append rewrites a block, so it is small; but not so small that Redis's overhead counts.
BLOCK_ROWS = 2048

Instant = np.datetime64 | None


@overload
def instant(moment: datetime) -> np.datetime64: ...
@overload
def instant(moment: datetime | None) -> Instant: ...
def instant(moment: datetime | None) -> Instant:
    """Issue times are whole seconds, so a bound between two of them is the later."""
    if moment is None:
        return None
    return as_instant(moment.replace(microsecond=0)) + np.timedelta64(moment.microsecond > 0, "s")


def _score(moment: Instant, otherwise: str = "") -> str:
    return otherwise if moment is None else str(moment.astype(np.int64))


def _last_before(key: str, bound: str) -> tuple[str | int, ...]:
    return "ZRANGE", key, bound, "-inf", "BYSCORE", "REV", "LIMIT", 0, 1


async def _ranges(store: Store, *commands: tuple[str | int, ...]) -> list[bytes]:
    pipeline = store.redis.pipeline(transaction=False)
    for command in commands:
        pipeline.execute_command(*command)
    return [member for members in await pipeline.execute() for member in members]


async def blocks(store: Store, key: str, start: Instant, end: Instant) -> list[bytes]:
    """Those that may hold forecasts issued from `start` up to, but not including, `end`."""
    first = _score(start, "-inf")
    within = "ZRANGE", key, first, f"({_score(end, '+inf')}", "BYSCORE"
    return await _ranges(store, _last_before(key, f"({first}"), within)


async def next_block_time(store: Store, key: str, start: np.datetime64) -> Instant:
    following = await store.command("ZRANGE", key, _score(start), "+inf", "BYSCORE", "LIMIT", 0, 1)
    return ForecastRecords.decode(following)["time"][0] if following else None


async def add(transaction: Transaction, key: str, records: Sequence[ForecastRecords]) -> None:
    """Put each forecast into the block where its time belongs, or begin one."""
    by_home: dict[tuple[bytes, ...], list[ForecastRecords]] = {}
    for record in records:
        home = await transaction.store.command(*_last_before(key, _score(record["time"][0])))
        by_home.setdefault(tuple(home), []).append(record)
    for home, arrivals in by_home.items():
        new = ForecastRecords.joined(arrivals)
        if home and home[0][0] == BLOCK_FORMAT:
            old = ForecastRecords.decode(home)
            if len(old) + len(new) <= BLOCK_ROWS or new["time"][0] <= old["time"][-1]:
                transaction.write("ZREM", key, *home)
                new = ForecastRecords.joined([old, new])
        put(transaction, key, new)


def put(transaction: Transaction, key: str, block: ForecastRecords) -> None:
    transaction.write("ZADD", key, _score(block["time"][0]), block.encode())


async def remove(transaction: Transaction, key: str, start: Instant, end: Instant) -> bool:
    """Delete those issued from `start` up to `end`. False if there are none."""
    first, bound = _score(start, "-inf"), f"({_score(end, '+inf')}"
    edges = await _ranges(
        transaction.store, _last_before(key, f"({first}"), _last_before(key, bound)
    )
    decoded = {edge: ForecastRecords.decode([edge]) for edge in edges}
    touched = {edge: rows for edge, rows in decoded.items() if len(rows.between(start, end))}
    if touched:
        transaction.write("ZREM", key, *touched)
        transaction.write("ZREMRANGEBYSCORE", key, first, bound)
    for rows in touched.values():
        gone = rows.between(start, end)["time"]
        if len(kept := rows.take((rows["time"] < gone[0]) | (gone[-1] < rows["time"]))):
            put(transaction, key, kept)
    return bool(touched)
