"""Whether the service is up, whether it can work, and how much memory it has left."""

from fastapi import APIRouter

from toruscast_service.errors import UnavailableError
from toruscast_service.http.services import Using
from toruscast_service.monitoring import memory_survey
from toruscast_service.schemas.common import Health
from toruscast_service.schemas.memory import Level, Memory
from toruscast_service.storage import memory, presence
from toruscast_service.storage.broker import LANES

router = APIRouter(tags=["health"])


class Readiness(Health):
    memory: Level
    warning: str | None
    """How full the store is, what is refused, and the remedy. None while there is room."""


@router.get("/health/live")
async def live() -> Health:
    """The API process answers."""
    return Health(status="live")


@router.get("/health/ready")
async def ready(services: Using) -> Readiness:
    """Redis answers, and each lane has a live worker.

    Once memory is so short that some writes are refused, `status` is `degraded`. That is still a
    200, since forecasts are served and the store is emptied through this API.
    """
    workers = {str(lane): len(await presence.alive(services.store, lane)) for lane in LANES}
    state = await memory.report(services.store)
    warning = state.warning and f"{state.warning} {state.remedy}"
    for lane, count in workers.items():
        if count == 0:
            # A worker cannot connect to a Redis that is past its limit.
            advice = warning if state.level == "full" else "Start `toruscast worker`."
            raise UnavailableError(f"No worker is alive for {lane} jobs. {advice}")
    status = "ready" if state.level in ("ok", "short") else "degraded"
    return Readiness(status=status, workers=workers, memory=state.level, warning=warning)


@router.get("/v1/memory")
async def get_memory(services: Using) -> Memory:
    """How full the store is, what is refused, the largest users and the remedy."""
    async with services.turn(memory.SURVEY):
        return await memory.report(services.store, await memory_survey.take(services.store))
