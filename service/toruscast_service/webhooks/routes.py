"""Set up webhooks, and look into their deliveries."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Request, Response

from toruscast_service.http.bodies import documented_body, read_body
from toruscast_service.http.paging import Paging
from toruscast_service.http.services import Using
from toruscast_service.schemas.common import NAME_PATTERN, Page
from toruscast_service.schemas.messages import parse
from toruscast_service.webhooks import storage as webhooks
from toruscast_service.webhooks.outbox import Outbox
from toruscast_service.webhooks.schemas import Delivery, WebhookSettings, WebhookView
from toruscast_service.webhooks.storage import WEBHOOKS

router = APIRouter(tags=["webhooks"])

_EXAMPLE = {
    "url": "https://desk.example.org/events",
    "events": ["job.ended"],
    "secret": "whsec_…",
}


@router.put(
    "/v1/webhooks/{name}",
    responses={201: {"model": WebhookView, "description": "Created."}},
    openapi_extra=documented_body(WebhookSettings, jobs=_EXAMPLE),
)
async def put_webhook(
    name: Annotated[str, Path(pattern=NAME_PATTERN)],
    request: Request,
    services: Using,
    response: Response,
) -> WebhookView:
    """Create or change a webhook. It is told of what happens from now on."""
    settings = await read_body(request, services, partial(parse, WebhookSettings))
    if await services.store.transact(webhooks.put, name, settings):
        response.status_code = 201
    return await webhooks.view(services.store, name)


@router.get("/v1/webhooks")
async def list_webhooks(pager: Paging, services: Using) -> Page[WebhookView]:
    """By name."""
    return await pager.of(WEBHOOKS, partial(webhooks.view, services.store))


@router.get("/v1/webhooks/{name}")
async def get_webhook(name: str, services: Using) -> WebhookView:
    """Its settings, without its secret, and how its deliveries have gone."""
    return await webhooks.view(services.store, name)


@router.delete("/v1/webhooks/{name}", status_code=204)
async def delete_webhook(name: str, services: Using) -> None:
    """Delete it with its deliveries, even those that are pending."""
    await services.store.transact(webhooks.delete, name)


@router.post("/v1/webhooks/{name}/test", status_code=202)
async def send_test_event(name: str, services: Using) -> Delivery:
    """Send it a `webhook.test` event."""
    event_id = await services.store.transact(webhooks.send_test, name)
    return await Outbox(name).delivery(services.store, event_id)


@router.get("/v1/webhooks/{name}/deliveries")
async def list_deliveries(name: str, pager: Paging, services: Using) -> Page[Delivery]:
    """Newest first: all that are pending, and the last 1,000 that have ended."""
    await WEBHOOKS.get(services.store, name)
    return await Outbox(name).page(services.store, pager.cursor, pager.limit)


@router.get("/v1/webhooks/{name}/deliveries/{event_id}")
async def get_delivery(name: str, event_id: str, services: Using) -> Delivery:
    """An event, and how its tries have gone."""
    await WEBHOOKS.get(services.store, name)
    return await Outbox(name).delivery(services.store, event_id)


@router.post("/v1/webhooks/{name}/deliveries/{event_id}/resend", status_code=202)
async def resend_delivery(name: str, event_id: str, services: Using) -> Delivery:
    """Send an event again now, with the same id and body."""
    await services.store.transact(webhooks.resend, name, event_id)
    return await Outbox(name).delivery(services.store, event_id)
