"""Tell the log and the webhooks as memory runs short, and when it no longer is."""

import logging
from datetime import datetime, timedelta

from toruscast_service.monitoring import memory_survey
from toruscast_service.schemas.memory import Level, Memory
from toruscast_service.storage import events, memory
from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.memory import LEVELS, level_at
from toruscast_service.storage.transaction import Transaction

_ANNOUNCED = key("memory-level")
# A level ends only this far below where it began, so that hovering at one gives one event.
_MARGIN = 0.03
_SURVEY_EVERY = timedelta(minutes=1)

log = logging.getLogger(__name__)


class MemoryWatch:
    def __init__(self) -> None:
        self._share_before = 0.0

    async def check(self, store: Store, now: datetime) -> None:
        state = await memory.report(store)
        share, stored = state.share or 0, await store.command("GET", _ANNOUNCED)
        announced: Level = stored.decode() if stored else "ok"
        # A large request fills a buffer for a moment, so a rise must be seen twice.
        risen, fallen = level_at(min(share, self._share_before)), level_at(share + _MARGIN)
        self._share_before = share
        rises, falls = LEVELS[risen] > LEVELS[announced], LEVELS[fallen] < LEVELS[announced]
        is_old = state.surveyed_at is None or now > state.surveyed_at + _SURVEY_EVERY
        if rises or falls or (announced != "ok" and is_old):
            state = state.model_copy(update=dict(await memory_survey.take(store)))
        if rises or falls:
            level = state.level if rises else fallen
            if await store.transact(_announce, announced, level, state) and rises:
                log.warning("%s %s", state.warning, state.remedy)


async def _announce(transaction: Transaction, before: Level, level: Level, state: Memory) -> bool:
    """False if another scheduler has done so."""
    if (await transaction.read("GET", _ANNOUNCED) or b"ok") != before.encode():
        return False
    if level == "ok":
        transaction.write("DEL", _ANNOUNCED)
        events.emit(transaction, "memory.recovered", state)
    else:
        transaction.write("SET", _ANNOUNCED, level)
        if LEVELS[level] > LEVELS[before]:
            events.emit(transaction, "memory.short", state)
    return True
