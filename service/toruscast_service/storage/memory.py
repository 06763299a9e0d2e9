"""How full Redis is, in words that an operator can act on."""

from toruscast_service.schemas.memory import Level, Memory, Survey
from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.room import REMEDY, Room

SURVEY = key("memory-survey")

LEVELS: dict[Level, float] = {
    "ok": -1,
    "short": 0.7,
    "refusing": Room.NEW_WORK.value,
    "critical": Room.UPKEEP.value,
    "full": Room.OBSERVATIONS.value,
}
"""The share of the limit above which each level holds."""

_EFFECTS: dict[Level, str] = {
    "short": f"From {Room.NEW_WORK.value:.0%}, new datasets, forecasters and jobs will be refused.",
    "refusing": "New datasets, forecasters and jobs are refused. Feeds and schedules go on.",
    "critical": "New work, runs and re-fits are refused, and forecasts are served but not "
    f"recorded. From {Room.OBSERVATIONS.value:.0%}, observations will be refused too.",
    "full": "Nothing new is stored, not even observations.",
}


def level_at(share: float) -> Level:
    return next(level for level, start in reversed(LEVELS.items()) if share > start)


async def report(store: Store, survey: Survey | None = None) -> Memory:
    """Two small reads. The largest users are those of `survey`, or else of the last one stored."""
    used, limit = await store.memory()
    share = used / limit if limit else None
    level = level_at(share or 0)
    survey = survey or Survey.model_validate_json(await store.command("GET", SURVEY) or "{}")
    effect = _EFFECTS.get(level)
    return Memory(
        **dict(survey),
        level=level,
        used=used,
        limit=limit,
        share=share,
        warning=effect and f"The store's memory is {share:.0%} full. {effect}",
        remedy=REMEDY,
    )
