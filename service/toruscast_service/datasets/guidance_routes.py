"""Store a weather model's runs with a dataset, read them back and trim them."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.data.guidance import Guidance
from toruscast.errors import InputError
from toruscast.io import GuidanceOptions
from toruscast.io.exports import Place, runs_table
from toruscast.io.writing import OutputTable
from toruscast_service.datasets import retention, revisions, sent_runs
from toruscast_service.datasets.schemas import EditedDataset, RunDeletion, StoredRuns
from toruscast_service.datasets.sources import Source
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.datasets.uploads import GuidanceUploadForm
from toruscast_service.http import examples
from toruscast_service.http.bodies import documented_body, read_body
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Using
from toruscast_service.http.tables import TABLES, table_format, table_response
from toruscast_service.schemas.common import NAME_PATTERN, Period, PeriodTable
from toruscast_service.schemas.inputs import GuidanceColumns
from toruscast_service.schemas.outputs import directions_out, only, to_json
from toruscast_service.storage import chunks
from toruscast_service.storage.runs import order_of

router = APIRouter(tags=["guidance"])

SourceName = Annotated[str, Path(pattern=NAME_PATTERN, description="Such as `ecmwf`.")]


@router.post(
    "/v1/datasets/{dataset_id}/guidance/{source}",
    openapi_extra=documented_body(GuidanceColumns, one_run=examples.RUN),
)
async def add_guidance(
    dataset_id: str, source: SourceName, request: Request, services: Using
) -> EditedDataset:
    """Add runs to a source, or start one. Repeats are harmless, and bad runs store nothing.

    Fits, backtests and forecasters on the dataset use each run from the time that it is known.
    """
    known = await revisions.source_to_add_to(services, dataset_id, source)
    sent = await read_body(request, services, sent_runs.read_json, known)
    return await revisions.add_runs(services, dataset_id, source, sent)


@router.post("/v1/datasets/{dataset_id}/guidance/{source}/upload")
async def upload_guidance(
    dataset_id: str, source: SourceName, form: GuidanceUploadForm, services: Using
) -> EditedDataset:
    """Add the runs in files, by the same rules. They are read as the source's earlier ones were."""
    known = await revisions.source_to_add_to(services, dataset_id, source)
    files, options = await form.sources(), form.narrowed(GuidanceOptions)
    sent = await services.offload.run(sent_runs.read_files, files, options, known)
    return await revisions.add_runs(services, dataset_id, source, sent)


@router.get(
    "/v1/datasets/{dataset_id}/guidance/{source}", response_model=StoredRuns, responses=TABLES
)
async def get_guidance(
    dataset_id: str,
    source: str,
    request: Request,
    services: Using,
    query: Annotated[PeriodTable, Query()],
) -> Response:
    """The runs issued from `start` up to `end`, as "coming from". A hindcast goes by valid time."""

    async def read() -> tuple[Dataset, Source, dict[str, bytes]]:
        dataset = await DATASETS.get(services.store, dataset_id)
        runs = dataset.source(source).issued_between(query.start, query.end)
        return dataset, runs, await chunks.fetch(services.store, runs.chunk_ids)

    dataset, runs, contents = await services.store.retrying(read)
    if wanted := table_format(request):
        name, place = f"{dataset.name or dataset.id}-{source}", dataset.place
        return await table_response(services, wanted, name, _tabulate, runs, contents, query, place)
    light = runs.rows <= LIGHT_ROWS
    return json_response(await services.offload.run(_render, runs, contents, query, light=light))


@router.delete("/v1/datasets/{dataset_id}/guidance/{source}", status_code=204)
async def delete_guidance(
    dataset_id: str, source: str, services: Using, query: Annotated[RunDeletion, Query()]
) -> None:
    """Delete the source, or only the runs issued in a period. Jobs and models keep theirs."""
    if query.before and query.end:
        raise InputError("before, end: they say the same; leave one out.")
    deletion = query.model_copy(update={"end": query.end or query.before})
    await retention.delete_runs(services, dataset_id, source, deletion)


def _within(source: Source, contents: dict[str, bytes], period: Period) -> Guidance:
    runs = source.unpack(contents)
    return runs.take(period.holds(order_of(runs)))


def _tabulate(
    source: Source, contents: dict[str, bytes], query: PeriodTable, place: Place
) -> OutputTable:
    runs = _within(source, contents, query)
    return runs_table(runs, query.units, place, hindcast=source.hindcast, delay=source.delay)


def _render(source: Source, contents: dict[str, bytes], query: PeriodTable) -> bytes:
    runs = _within(source, contents, query)
    given = [name for name in ANGLE_NAMES if runs.angles.having([name]).any()]
    return to_json(
        {
            "units": query.units,
            "hindcast": source.hindcast,
            "issued": None if source.hindcast else runs.issued,
            "known": None if source.hindcast else runs.known,
            "valid": runs.valid,
            **only(given, directions_out(runs.angles, query.units)),
            "covariates": runs.covariates,
        }
    )
