"""A forecaster's forecast as of now."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from toruscast_service.forecasters import forecast_response
from toruscast_service.forecasters.forecast_schemas import ForecastQuery, ForecastView
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import services_of

router = APIRouter(tags=["forecasters"])

_NO_QUERY = ForecastQuery()


@router.get("/v1/forecasters/{name}/forecast", response_model=ForecastView)
async def get_forecast(
    name: str, request: Request, query: Annotated[ForecastQuery, Query()] = _NO_QUERY
) -> Response:
    """Every lead from the newest usable observation, by the live version. It never writes."""
    services = await services_of(request)
    prepared = await services.cache.get(forecast_response.prepare, name, query)
    return json_response(prepared.as_of_now())
