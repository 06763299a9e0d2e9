"""Set up forecasters, and steer their versions."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from toruscast.io import require_dataset
from toruscast_service.datasets import storage as datasets
from toruscast_service.datasets.storage import DATASETS
from toruscast_service.forecasters import storage as forecasters
from toruscast_service.forecasters import versions
from toruscast_service.forecasters.schedule import require_five_fields
from toruscast_service.forecasters.schemas import (
    ForecasterSettings,
    ForecasterView,
    VersionChoice,
)
from toruscast_service.forecasters.storage import FORECASTERS, SentDatasets
from toruscast_service.http import examples
from toruscast_service.http.bodies import Creating, documented_body, read_body
from toruscast_service.http.paging import Paging
from toruscast_service.http.services import Services, Using
from toruscast_service.jobs.waiting import STARTS_A_JOB, Waiting
from toruscast_service.schemas.common import NAME_PATTERN, Page
from toruscast_service.schemas.inputs import inside, sent_neighbours
from toruscast_service.schemas.messages import parse
from toruscast_service.storage.chunks import id_of
from toruscast_service.storage.snapshots import pack

router = APIRouter(tags=["forecasters"])

NewName = Annotated[str, Path(pattern=NAME_PATTERN)]
_CHOICE = documented_body(VersionChoice, required=False)


@router.put(
    "/v1/forecasters/{name}",
    responses={201: {"model": ForecasterView, "description": "Created; its first fit has begun."}},
    openapi_extra=documented_body(ForecasterSettings, daily=examples.FORECASTER),
)
async def put_forecaster(
    name: NewName, request: Request, services: Using, response: Response
) -> ForecasterView:
    """Create or change a forecaster. Sending the same settings again changes nothing."""
    settings, sent = await read_body(request, services, _read_settings, name)
    # Read first, so that with Redis frozen each caller fails at once and not one after another.
    await DATASETS.get(services.store, settings.dataset)
    async with services.turn(settings.dataset):
        if await services.store.transact(forecasters.put, name, settings, sent):
            response.status_code = 201
    return await forecasters.view(services.store, name)


@router.get("/v1/forecasters")
async def list_forecasters(pager: Paging, services: Using) -> Page[ForecasterView]:
    """By name."""
    return await pager.of(FORECASTERS, partial(forecasters.view, services.store))


@router.get("/v1/forecasters/{name}")
async def get_forecaster(name: str, services: Using) -> ForecasterView:
    """Its settings, its state and the history of its versions."""
    return await forecasters.view(services.store, name)


@router.delete("/v1/forecasters/{name}", status_code=204)
async def delete_forecaster(name: str, services: Using) -> None:
    """Delete it with its versions and recorded forecasts. Its dataset stays."""
    await services.store.transact(forecasters.delete, name)


@router.post("/v1/forecasters/{name}/refit", **STARTS_A_JOB)
async def refit(name: str, creation: Creating, waiter: Waiting) -> Response:
    """Re-fit now. If a re-fit is under way, that one is the answer."""
    job_id = await creation.once(partial(forecasters.refit_now, name=name), fingerprint=name)
    return await waiter.started(job_id)


@router.post("/v1/forecasters/{name}/pin", openapi_extra=_CHOICE)
async def pin(name: str, request: Request, services: Using) -> ForecasterView:
    """Keep a version live. Re-fits go on, but none goes live until the pin is removed."""
    await services.store.transact(versions.pin, name, await _chosen(request, services))
    return await forecasters.view(services.store, name)


@router.delete("/v1/forecasters/{name}/pin")
async def unpin(name: str, services: Using) -> ForecasterView:
    """Remove the pin. The newest version that it held back goes live."""
    await services.store.transact(versions.unpin, name)
    return await forecasters.view(services.store, name)


@router.post("/v1/forecasters/{name}/rollback", openapi_extra=_CHOICE)
async def roll_back(name: str, request: Request, services: Using) -> ForecasterView:
    """Make an earlier version live, until a re-fit that starts after this passes the gate."""
    await services.store.transact(versions.roll_back, name, await _chosen(request, services))
    return await forecasters.view(services.store, name)


async def _chosen(request: Request, services: Services) -> int | None:
    if not await request.body():
        return None
    return (await read_body(request, services, partial(parse, VersionChoice))).version


def _read_settings(body: bytes, name: str) -> tuple[ForecasterSettings, SentDatasets]:
    """With a dataset's id in place of each neighbour that was sent as a series."""
    settings = parse(ForecasterSettings, body)
    require_five_fields(settings.schedule)
    neighbours, sent = dict(settings.neighbours), {}
    for station, loaded in sent_neighbours(settings.neighbours).items():
        with inside(f"neighbours.{station}"):
            require_dataset(loaded)
        packed = pack(loaded.data)
        # The same series again is the same dataset, so that the same settings change nothing.
        neighbours[station] = dataset_id = (
            "0" + id_of(repr((name, station, *packed.chunks)).encode())[:22]
        )
        sent[dataset_id] = (
            datasets.new(packed, loaded.quality).changed(id=dataset_id),
            packed.chunks,
        )
    return settings.model_copy(update={"neighbours": neighbours}), sent
