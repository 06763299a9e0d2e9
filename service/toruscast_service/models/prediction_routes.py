"""Predict, in the API process itself."""

from fastapi import APIRouter, Request, Response

from toruscast.models.fitting import AnyModel
from toruscast_service.http import examples
from toruscast_service.http.bodies import documented_body, read_body
from toruscast_service.http.cache import Reading
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import services_of
from toruscast_service.models.predictions import Prediction, PredictRequest
from toruscast_service.models.storage import MODELS
from toruscast_service.schemas.messages import parse
from toruscast_service.schemas.outputs import (
    prediction,
    to_json,
)

router = APIRouter(tags=["models"])


@router.post(
    "/v1/models/{model_id}/predict",
    response_model=Prediction,
    openapi_extra=documented_body(
        PredictRequest,
        angles={"units": "degrees", "x": {"phi": [120, 350], "theta": [135, 10]}},
        series={"series": examples.SERIES, "level": 0.8},
    ),
)
async def predict(model_id: str, request: Request) -> Response:
    """Forecast from each row. In a series, a row's forecast uses that row and earlier ones."""
    services = await services_of(request)
    stored = await services.cache.get(Reading.get, MODELS, model_id)
    return json_response(await read_body(request, services, _answer, stored.model))


def _answer(body: bytes, model: AnyModel) -> bytes:
    request = parse(PredictRequest, body)
    directions = (request.series or request).resolve(model.directions)
    predictors, units = request.load(directions)
    forecast = model.predict(predictors, level=request.level)
    return to_json(prediction(forecast, units, model.labels, directions))
