"""List, export, import and delete models."""

from datetime import timedelta

from fastapi import APIRouter, Response

from toruscast.models.fitting import AnyModel, load_model
from toruscast.models.mobius import MobiusModel
from toruscast.models.options import Span
from toruscast_service.http import examples
from toruscast_service.http.bodies import Creating, documented_body
from toruscast_service.http.paging import Paging
from toruscast_service.http.services import Using
from toruscast_service.models import storage as models
from toruscast_service.models.schemas import GivenParameters, ModelView
from toruscast_service.models.storage import MODELS, StoredModel
from toruscast_service.schemas.common import Page
from toruscast_service.schemas.messages import parse
from toruscast_service.storage.collection import expiry
from toruscast_service.storage.transaction import Transaction

router = APIRouter(tags=["models"])


@router.post(
    "/v1/models",
    status_code=201,
    openapi_extra=documented_body(GivenParameters, biparjoy=examples.BIPARJOY),
)
async def create_model(creation: Creating, response: Response) -> ModelView:
    """Make a `mobius` model from given parameters."""
    return await _store(creation, response, *await creation.read(_read_parameters))


@router.post(
    "/v1/models/import",
    status_code=201,
    openapi_extra=documented_body(AnyModel, biparjoy=examples.EXPORTED),
)
async def import_model(
    creation: Creating, response: Response, ttl: Span | None = None
) -> ModelView:
    """Store a model that was exported from here, or saved by the library."""
    return await _store(creation, response, await creation.read(load_model), ttl)


@router.get("/v1/models")
async def list_models(pager: Paging) -> Page[ModelView]:
    """Newest first."""
    return await pager.of_records(MODELS, StoredModel.view)


@router.get("/v1/models/{model_id}")
async def get_model(model_id: str, services: Using) -> ModelView:
    """The fit's `result`."""
    return (await MODELS.get(services.store, model_id)).view()


@router.get("/v1/models/{model_id}/export")
async def export_model(model_id: str, services: Using) -> AnyModel:
    """The model alone, as `toruscast.load_model` reads it."""
    return (await MODELS.get(services.store, model_id)).model


@router.delete("/v1/models/{model_id}", status_code=204)
async def delete_model(model_id: str, services: Using) -> None:
    await services.store.transact(models.delete, model_id)


def _read_parameters(body: bytes) -> tuple[AnyModel, timedelta | None]:
    given = parse(GivenParameters, body)
    return MobiusModel.from_parameters(given.parameters, given.branch_cut, given.lead), given.ttl


async def _store(
    creation: Creating, response: Response, model: AnyModel, ttl: timedelta | None
) -> ModelView:
    async def create(transaction: Transaction) -> str:
        stored = StoredModel(model=model, expires_at=expiry(ttl))
        transaction.needs_room()
        MODELS.put(transaction, stored)
        return stored.id

    model_id = await creation.once(create)
    response.headers["Location"] = f"/v1/models/{model_id}"
    return await get_model(model_id, creation.services)
