"""Set up forecasters, and steer their versions."""

from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Header, Path, Request, Response

from toruscast_service.datasets.storage import DATASETS
from toruscast_service.errors import NotFoundError, ServiceError
from toruscast_service.forecasters import lifecycle, sent_settings, versions
from toruscast_service.forecasters import storage as forecasters
from toruscast_service.forecasters.fleet_routes import Selecting
from toruscast_service.forecasters.schemas import (
    ForecasterChanges,
    ForecasterSettings,
    ForecasterView,
    VersionChoice,
)
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http import examples
from toruscast_service.http.bodies import Creating, documented_body, read_body
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Services, Using
from toruscast_service.jobs.waiting import STARTS_A_JOB, Waiter, Waiting
from toruscast_service.schemas.common import NAME_PATTERN, Page
from toruscast_service.schemas.messages import parse
from toruscast_service.storage.transaction import Transaction

router = APIRouter(tags=["forecasters"])

NewName = Annotated[str, Path(pattern=NAME_PATTERN)]
_CHOICE = documented_body(VersionChoice, required=False)


class ExistsError(ServiceError):
    status = HTTPStatus.PRECONDITION_FAILED


@router.put(
    "/v1/forecasters/{name}",
    response_model=ForecasterView,
    responses={201: {"model": ForecasterView, "description": "Created; its first fit has begun."}},
    openapi_extra=documented_body(ForecasterSettings, daily=examples.FORECASTER),
)
async def put_forecaster(
    name: NewName,
    request: Request,
    services: Using,
    waiter: Waiting,
    if_none_match: Annotated[
        str | None, Header(description="`*` refuses, with 412, to change one that exists.")
    ] = None,
) -> Response:
    """Create or change a forecaster. Sending the same settings again changes nothing.

    What a GET answered can be sent back. `Prefer: wait` holds the answer until its fit has ended.
    """
    settings, sent = await read_body(request, services, sent_settings.read_whole, name)
    # Read first, so that with Redis frozen each caller fails at once and not one after another.
    await DATASETS.get(services.store, settings.dataset)

    async def put(transaction: Transaction) -> bool:
        if if_none_match == "*" and await FORECASTERS.find(transaction, name):
            raise ExistsError(f"There is a forecaster {name} already; choose another name.")
        return await lifecycle.put(transaction, name, settings, sent)

    async with services.turn(settings.dataset):
        is_new = await services.store.transact(put)
    return await _once_fitted(waiter, name, 201 if is_new else 200)


@router.patch(
    "/v1/forecasters/{name}",
    response_model=ForecasterView,
    openapi_extra=documented_body(ForecasterChanges, pause={"paused": True}),
)
async def update_forecaster(
    name: str, request: Request, services: Using, waiter: Waiting
) -> Response:
    """Change only the settings that are sent. `null` gives a setting its default.

    In `neighbours` and `watches`, each name is set by itself, and `null` removes it.
    """

    async def update(transaction: Transaction) -> None:
        old = (await FORECASTERS.get(transaction, name)).settings
        settings, sent = await read_body(request, services, sent_settings.read_changes, name, old)
        await lifecycle.put(transaction, name, settings, sent)

    await request.body()
    async with services.turn((await FORECASTERS.get(services.store, name)).settings.dataset):
        await services.store.transact(update)
    return await _once_fitted(waiter, name, 200)


async def _once_fitted(waiter: Waiter, name: str, status: int) -> Response:
    store = waiter.services.store
    if waiter.seconds and (job := (await FORECASTERS.get(store, name)).refit_job):
        with suppress(NotFoundError):
            await waiter.job(job)
    return json_response(await forecasters.view_fields(store, name), status)


@router.get("/v1/forecasters", response_model=Page[ForecasterView])
async def list_forecasters(selection: Selecting, services: Using) -> Response:
    """By name."""
    names, cursor = await selection.page()
    items = []
    for name in names:
        with suppress(NotFoundError):
            items.append(await forecasters.view_fields(services.store, name))
    return json_response({"items": items, "next_cursor": cursor})


@router.get("/v1/forecasters/{name}", response_model=ForecasterView)
async def get_forecaster(name: str, services: Using) -> Response:
    """Its settings, its state and the history of its versions."""
    return json_response(await forecasters.view_fields(services.store, name))


@router.delete("/v1/forecasters/{name}", status_code=204)
async def delete_forecaster(name: str, services: Using) -> None:
    """Delete it with its versions and recorded forecasts. Its dataset stays."""
    await services.store.transact(lifecycle.delete, name)


@router.post("/v1/forecasters/{name}/refit", **STARTS_A_JOB)
async def refit(name: str, creation: Creating, waiter: Waiting) -> Response:
    """Re-fit now. If a re-fit is under way, that one is the answer."""
    job_id = await creation.once(partial(lifecycle.refit_now, name=name), fingerprint=name)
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
