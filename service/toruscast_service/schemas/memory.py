"""How full the store is, and what fills it."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from toruscast.records import Record

Level = Literal["ok", "short", "refusing", "critical", "full"]
UserKind = Literal["forecasts", "observations", "runs", "versions", "models", "jobs", "webhooks"]


class MemoryUser(Record):
    kind: UserKind
    name: str
    """A forecaster's name for forecasts and versions, and a dataset's id for observations and runs.
    For the rest, its own id or name."""
    bytes: int


class Survey(Record):
    by_kind: dict[UserKind, int] = Field(default_factory=dict)
    """Estimated bytes. The rest is Redis's own, and rows that only models and jobs still hold."""
    largest: tuple[MemoryUser, ...] = ()
    surveyed_at: datetime | None = None
    """When those two were estimated."""


class Memory(Survey):
    level: Level
    """`short` from 70% of the limit, `refusing` from 80%, `critical` from 90%, `full` from 95%."""
    used: int
    """Bytes."""
    limit: int
    """Bytes, or 0 if Redis has no limit."""
    share: float | None
    warning: str | None
    """How full it is and what is refused. None while the level is `ok`."""
    remedy: str
