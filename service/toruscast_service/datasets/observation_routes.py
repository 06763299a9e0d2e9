"""Read a dataset's rows, append to them and correct them."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from toruscast.circular.angles import ANGLE_NAMES, AngleName
from toruscast.data.observations import Data, Pairs, Series
from toruscast.errors import InputError
from toruscast.io import ReadOptions
from toruscast.io.exports import Place, observations_table
from toruscast.io.writing import OutputTable
from toruscast_service.datasets import retention, revisions, sent_rows
from toruscast_service.datasets.schemas import (
    Append,
    AppendOptions,
    AppendRequest,
    Corrections,
    Deletion,
    EditedDataset,
)
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.datasets.uploads import AppendUploadForm
from toruscast_service.http import examples
from toruscast_service.http.bodies import documented_body, read_body
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Using
from toruscast_service.http.tables import TABLES, limit_export, table_format, table_response
from toruscast_service.schemas.columns import PairColumns, SeriesColumns
from toruscast_service.schemas.common import Period, PeriodTable
from toruscast_service.schemas.outputs import (
    described,
    directions_out,
    only,
    to_json,
    with_angle_units,
)
from toruscast_service.storage import snapshots
from toruscast_service.storage.snapshots import Packed

router = APIRouter(tags=["datasets"])

AppendQuery = Annotated[AppendOptions, Query()]


@router.get(
    "/v1/datasets/{dataset_id}/observations",
    response_model=SeriesColumns | PairColumns,
    responses=TABLES,
)
async def get_observations(
    dataset_id: str, request: Request, services: Using, query: Annotated[PeriodTable, Query()]
) -> Response:
    """The rows from `start` up to `end`, oldest first, as "coming from"."""
    wanted = table_format(request)

    async def read() -> tuple[Dataset, Packed]:
        dataset = await DATASETS.get(services.store, dataset_id)
        if query.start or query.end:
            dataset.data.require_series("`start` and `end` need")
        period = dataset.data.between(query.start, query.end)
        limit_export(period.rows if wanted else 0)
        return dataset, await snapshots.fetch(services.store, period)

    dataset, packed = await services.store.retrying(read)
    asked = (packed, dataset.data.measured or ANGLE_NAMES, query)
    if wanted:
        name = f"{dataset.name or dataset.id}-observations"
        return await table_response(services, wanted, name, _tabulate, *asked, dataset.place)
    light = packed.snapshot.rows <= LIGHT_ROWS
    return json_response(await services.offload.run(_render, *asked, light=light))


@router.post(
    "/v1/datasets/{dataset_id}/observations",
    openapi_extra=documented_body(
        AppendRequest | Append, one_row=examples.NEXT_ROW, as_created={"series": examples.NEXT_ROW}
    ),
)
async def append_observations(
    dataset_id: str, request: Request, services: Using, query: AppendQuery
) -> EditedDataset:
    """Add rows. Repeats and overlaps are harmless, and a missing value never erases a known one.

    Rows that look like other data are refused with 409.
    """
    dataset = await revisions.editable(services, dataset_id)
    sent, options = await read_body(request, services, sent_rows.read_series, dataset)
    return await revisions.append(services, dataset_id, sent, options | query)


@router.delete("/v1/datasets/{dataset_id}/observations", status_code=204)
async def delete_observations(
    dataset_id: str, services: Using, query: Annotated[Deletion, Query()]
) -> None:
    """Delete the rows from `start` up to `end`. Jobs and models keep the rows that they use."""
    if not (query.start or query.end):
        raise InputError("start, end: give at least one, or delete the dataset itself.")
    await retention.delete_observations(services, dataset_id, query)


@router.post("/v1/datasets/{dataset_id}/upload")
async def append_file(
    dataset_id: str, form: AppendUploadForm, services: Using, query: AppendQuery
) -> EditedDataset:
    """Add the rows of files, by the same rules. They are read as earlier ones were."""
    dataset = await revisions.editable(services, dataset_id)
    sources, options = await form.sources(), form.narrowed(ReadOptions)
    sent = await services.offload.run(sent_rows.read_files, sources, options, dataset)
    return await revisions.append(services, dataset_id, sent, form.narrowed(AppendOptions) | query)


@router.post(
    "/v1/datasets/{dataset_id}/corrections",
    openapi_extra=documented_body(Corrections, retraction=examples.RETRACTION),
)
async def correct_observations(dataset_id: str, request: Request, services: Using) -> EditedDataset:
    """Set or retract values by hand. Sending the raw feed again does not undo this."""
    dataset = await revisions.editable(services, dataset_id)
    rows = await read_body(request, services, sent_rows.read_corrections, dataset)
    return await revisions.correct(services, dataset_id, rows)


def _within(packed: Packed, period: Period) -> Data:
    data = packed.unpack()
    return data.take(period.holds(data.time)) if isinstance(data, Series) else data


def _tabulate(
    packed: Packed, measured: tuple[AngleName, ...], query: PeriodTable, place: Place
) -> OutputTable:
    return observations_table(_within(packed, query), query.units, measured, place)


def _render(packed: Packed, measured: tuple[AngleName, ...], query: PeriodTable) -> bytes:
    data, units = _within(packed, query), query.units
    about = {"units": units} | described(packed.snapshot.labels)
    if isinstance(data, Pairs):
        x, y = directions_out(data.x, units), directions_out(data.y, units)
        return to_json({"units": units, "labels": about["labels"], "x": x, "y": y})
    series = with_angle_units(data, dict.fromkeys(data.angle_units, units))
    columns = {"time": series.time, **only(measured, directions_out(series.angles, units))}
    return to_json(about | columns | {"covariates": series.covariates, "latitude": series.latitude})
