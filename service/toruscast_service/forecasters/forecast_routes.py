"""A forecaster's forecast as of now."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from toruscast_service.forecasters.forecast_response import PreparedForecast
from toruscast_service.forecasters.forecast_schemas import (
    ForecastQuery,
    ForecastRequest,
    ForecastView,
)
from toruscast_service.forecasters.present_forecast import prepare
from toruscast_service.http.bodies import documented_body, read_body
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Services, services_of
from toruscast_service.schemas.messages import parse
from toruscast_service.schemas.outputs import to_json

router = APIRouter(tags=["forecasters"])

_NO_QUERY = ForecastQuery()
# An answer with more numbers than this for each lead is too large to keep.
_CACHED_VALUES = 256


@router.get("/v1/forecasters/{name}/forecast", response_model=ForecastView)
async def get_forecast(
    name: str, request: Request, query: Annotated[ForecastQuery, Query()] = _NO_QUERY
) -> Response:
    """Every lead from the newest usable observation, by the live version. It never writes."""
    return await _answer(await services_of(request), name, query)


@router.post(
    "/v1/forecasters/{name}/forecast",
    response_model=ForecastView,
    openapi_extra=documented_body(ForecastRequest, events={"events": [{"theta": [200, 250]}]}),
)
async def ask_forecast(name: str, request: Request) -> Response:
    """The same forecast, with its options in a body. It never writes."""
    services = await services_of(request)
    return await _answer(services, name, await read_body(request, services, _parse))


def _parse(body: bytes) -> ForecastRequest:
    return parse(ForecastRequest, body or b"{}")


async def _answer(services: Services, name: str, query: ForecastRequest) -> Response:
    if query.values <= _CACHED_VALUES:
        return json_response((await services.cache.get(prepare, name, query)).as_of_now())
    prepared = await services.cache.bypass(prepare, name, query)
    return json_response(await services.offload.run(_as_json, prepared))


def _as_json(prepared: PreparedForecast) -> bytes:
    return to_json(prepared.as_of_now())
