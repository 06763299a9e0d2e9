"""Read a dataset's rows, append to them and correct them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from toruscast.data.observations import Pairs, as_instant
from toruscast.io import ReadOptions
from toruscast_service.datasets import changes, editing
from toruscast_service.datasets.schemas import Corrections, EditedDataset
from toruscast_service.datasets.storage import DATASETS
from toruscast_service.datasets.uploads import UploadForm
from toruscast_service.http import examples
from toruscast_service.http.bodies import documented_body, read_body
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Using
from toruscast_service.schemas.columns import PairColumns, SeriesColumns
from toruscast_service.schemas.common import PeriodInUnits
from toruscast_service.schemas.outputs import described, directions_out, to_json
from toruscast_service.storage import snapshots
from toruscast_service.storage.snapshots import Packed

router = APIRouter(tags=["datasets"])


@router.get("/v1/datasets/{dataset_id}/observations", response_model=SeriesColumns | PairColumns)
async def get_observations(
    dataset_id: str, services: Using, query: Annotated[PeriodInUnits, Query()]
) -> Response:
    """The rows from `start` up to `end`, oldest first, as "coming from"."""

    async def read() -> Packed:
        dataset = await DATASETS.get(services.store, dataset_id)
        if query.start or query.end:
            dataset.data.require_series("`start` and `end` need")
        return await snapshots.fetch(services.store, dataset.data.between(query.start, query.end))

    packed = await services.store.retrying(read)
    light = packed.snapshot.rows <= LIGHT_ROWS
    return json_response(await services.offload.run(_render, packed, query, light=light))


@router.post(
    "/v1/datasets/{dataset_id}/observations",
    openapi_extra=documented_body(SeriesColumns, one_row=examples.NEXT_ROW),
)
async def append_observations(dataset_id: str, request: Request, services: Using) -> EditedDataset:
    """Add rows. Repeats and overlaps are harmless, and a missing value never erases a known one."""
    origin = await editing.origin_of(services, dataset_id)
    change = await read_body(request, services, changes.read_series, origin)
    return await editing.apply(services, dataset_id, change)


@router.post("/v1/datasets/{dataset_id}/upload")
async def append_file(dataset_id: str, form: UploadForm, services: Using) -> EditedDataset:
    """Add the rows of a file, by the same rules."""
    origin = await editing.origin_of(services, dataset_id)
    async with form.saved() as file:
        options = form.narrowed(ReadOptions)
        change = await services.offload.run(changes.read_upload, file, options, origin)
    return await editing.apply(services, dataset_id, change)


@router.post(
    "/v1/datasets/{dataset_id}/corrections",
    openapi_extra=documented_body(Corrections, retraction=examples.RETRACTION),
)
async def correct_observations(dataset_id: str, request: Request, services: Using) -> EditedDataset:
    """Set or retract values by hand. Sending the raw feed again does not undo this."""
    origin = await editing.origin_of(services, dataset_id)
    change = await read_body(request, services, changes.read_corrections, origin)
    return await editing.apply(services, dataset_id, change)


def _render(packed: Packed, query: PeriodInUnits) -> bytes:
    data, units = packed.unpack(), query.units
    about = {"units": units} | described(packed.snapshot.labels)
    if isinstance(data, Pairs):
        x, y = directions_out(data.x, units), directions_out(data.y, units)
        return to_json({"units": units, "labels": about["labels"], "x": x, "y": y})
    series = data.between(
        *(as_instant(moment) if moment else None for moment in (query.start, query.end))
    )
    columns = {"time": series.time, **directions_out(series.angles, units)}
    return to_json(about | columns | {"covariates": series.covariates})
