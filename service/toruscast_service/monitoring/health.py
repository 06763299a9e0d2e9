"""Whether the service is up, and whether it can work."""

from fastapi import APIRouter

from toruscast_service.errors import UnavailableError
from toruscast_service.http.services import Using
from toruscast_service.schemas.common import Health
from toruscast_service.storage import presence
from toruscast_service.storage.broker import LANES

router = APIRouter(tags=["health"])


@router.get("/health/live")
async def live() -> Health:
    """The API process answers."""
    return Health(status="live")


@router.get("/health/ready")
async def ready(services: Using) -> Health:
    """Redis answers, and each lane has a live worker."""
    workers = {str(lane): len(await presence.alive(services.store, lane)) for lane in LANES}
    for lane, count in workers.items():
        if count == 0:
            raise UnavailableError(f"No worker is alive for {lane} jobs; start `toruscast worker`.")
    return Health(status="ready", workers=workers)
