"""Predict, in the API process itself."""

from typing import cast

import numpy as np
from fastapi import APIRouter, Request, Response

from toruscast.circular.angles import AngleName, Angles, Units
from toruscast.data.observations import Series
from toruscast.errors import InputError
from toruscast.io import load_angles
from toruscast.models.fitting import AnyModel
from toruscast_service.http import examples
from toruscast_service.http.bodies import documented_body, read_body
from toruscast_service.http.cache import TrackedReader
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import services_of
from toruscast_service.models.schemas import Prediction, PredictRequest
from toruscast_service.models.storage import MODELS
from toruscast_service.schemas.columns import DirectionColumns
from toruscast_service.schemas.messages import parse
from toruscast_service.schemas.outputs import prediction, to_json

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
    stored = await services.cache.get(TrackedReader.get, MODELS, model_id)
    return json_response(await read_body(request, services, _answer, stored.model))


def _answer(body: bytes, model: AnyModel) -> bytes:
    request = parse(PredictRequest, body)
    columns = cast(DirectionColumns, request.series or request.x)
    directions = (request.series or request).resolve(model.directions, columns.given)
    predictors: Angles | Series
    if request.series is not None:
        predictors, units = cast(Series, request.series.load().data), request.series.units
    else:
        units = cast(Units, request.units)
        predictors = load_angles(columns.phi, columns.theta, units=units, directions=directions)
    kept = _answerable(model, columns.given)
    partial = len(kept) < len(model.forecasts) or _stamped_apart(predictors)
    forecast = model.predict(predictors, level=request.level, partial=partial)
    return to_json(prediction(forecast, units, model.labels, directions, kept))


def _answerable(model: AnyModel, given: tuple[AngleName, ...]) -> list[AngleName]:
    kept = [name for name in model.forecasts if name in given]
    if len(kept) < (2 if model.model == "mobius" else 1):
        lacking = next(name for name in model.forecasts if name not in given)
        raise InputError(f"{lacking}: this {model.model} model cannot predict without it; add it.")
    return kept


def _stamped_apart(predictors: Angles | Series) -> bool:
    """Whether the two directions have rows of their own, so that few rows or none have both."""
    if not isinstance(predictors, Series):
        return False
    values = np.count_nonzero(~np.isnan(predictors.angles), axis=1)
    return bool(2 * predictors.angles.complete.sum() < values.min())
