"""Predict, in the API process itself."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from fastapi import APIRouter, Request, Response

from toruscast.circular.angles import AngleName, Angles, Units
from toruscast.data.observations import Series, as_datetime
from toruscast.data.plausibility import require_plausible
from toruscast.errors import InputError
from toruscast.io import load_angles
from toruscast.models.fitting import AnyModel
from toruscast_service.datasets import neighbours
from toruscast_service.http import examples
from toruscast_service.http.bodies import documented_body, read_body
from toruscast_service.http.cache import TrackedReader
from toruscast_service.http.offload import LIGHT_BYTES, LIGHT_ROWS
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import services_of
from toruscast_service.models.schemas import Prediction, PredictRequest
from toruscast_service.models.storage import MODELS, NO_DATA
from toruscast_service.schemas.columns import DirectionColumns
from toruscast_service.schemas.inputs import neighbour_ids
from toruscast_service.schemas.messages import parse
from toruscast_service.schemas.outputs import LIGHT_WORK, prediction, probabilities, to_json
from toruscast_service.storage import snapshots
from toruscast_service.storage.collection import utc_now
from toruscast_service.storage.connection import Store
from toruscast_service.storage.snapshots import Packed

router = APIRouter(tags=["models"])

_RECENT = timedelta(hours=6)


@router.post(
    "/v1/models/{model_id}/predict",
    response_model=Prediction,
    openapi_extra=documented_body(
        PredictRequest,
        angles={"units": "degrees", "x": {"phi": [120, 350], "theta": [135, 10]}},
        series={"series": examples.SERIES, "level": 0.8},
        probabilities={
            "units": "degrees",
            "x": {"phi": [220], "theta": [235]},
            "events": [{"theta": [200, 250]}, {"misalignment": [60, 180]}],
        },
    ),
)
async def predict(model_id: str, request: Request) -> Response:
    """Forecast from each row. In a series, a row's forecast uses that row and earlier ones."""
    services = await services_of(request)
    stored = await services.cache.get_immutable(TrackedReader.get, MODELS, model_id)
    stations, light = None, len(await request.body()) <= LIGHT_BYTES
    while True:
        answer = await read_body(
            request,
            services,
            _answer,
            stored.model,
            stations,
            light,
            light_bytes=LIGHT_BYTES * light,
        )
        if isinstance(answer, bytes):
            return json_response(answer)
        if answer is None:
            light = False
        else:
            stations = await services.store.retrying(partial(_fetch, services.store, answer))
            light &= stations.snapshot.all_rows <= LIGHT_ROWS


class _Wanted(NamedTuple):
    """The stored neighbours that a request names, and the period of its rows."""

    dataset_ids: dict[str, str]
    start: datetime
    end: datetime


async def _fetch(store: Store, wanted: _Wanted) -> Packed:
    stations = await neighbours.rows_of(store, wanted.dataset_ids)
    return await snapshots.fetch(store, NO_DATA.with_inputs({}, stations, wanted.start, wanted.end))


def _answer(
    body: bytes, model: AnyModel, stations: Packed | None, light: bool
) -> bytes | _Wanted | None:
    """The answer, or the neighbours to fetch first. None if it is too heavy to be `light`."""
    request = parse(PredictRequest, body)
    columns = cast(DirectionColumns, request.series or request.x)
    if asks := request.asks:
        rows = len(columns.phi or columns.theta or ())
        request.limit(rows)
        if light and request.work(rows) > LIGHT_WORK:
            return None
    directions = (request.series or request).resolve(model.directions, columns.given)
    predictors: Angles | Series
    if request.series is not None:
        predictors, units = cast(Series, request.series.load().data), request.series.units
        if request.has_inputs and len(predictors):
            first, last = map(as_datetime, predictors.time[[0, -1]])
            if stations is None and (dataset_ids := neighbour_ids(request.neighbours)):
                return _Wanted(dataset_ids, first, last)
            predictors = _with_inputs(
                stations.added_to(predictors) if stations else predictors, request
            )
    else:
        units = cast(Units, request.units)
        predictors = load_angles(columns.phi, columns.theta, units=units, directions=directions)
    kept = _answerable(model, columns.given)
    each_alone = len(kept) < len(model.forecasts) or _stamped_apart(predictors)
    forecast = model.predict(predictors, level=request.level, partial=each_alone)
    fields = prediction(forecast, units, model.labels, directions, kept)
    if asks:
        fields |= probabilities(forecast, request, units, directions, kept)
    return to_json(fields)


def _with_inputs(series: Series, request: PredictRequest) -> Series:
    """Runs without a delay were fetched for the newest row, if that is recent."""
    newest, now = series.time[-1], utc_now()
    is_recent = now - as_datetime(newest) <= _RECENT
    guidance = request.load_guidance(as_datetime(newest) if is_recent else now)
    for name, runs in guidance.items():
        require_plausible(name, runs, series)
        if is_recent and not runs.delay_stated:
            at_hand = (runs.issued <= newest) & (newest < runs.known)
            guidance[name] = replace(runs, known=np.where(at_hand, newest, runs.known))
    stations = {**series.neighbours, **request.load_neighbours()}
    return replace(series, guidance=guidance, neighbours=stations)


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
