"""Create, list and delete datasets."""

from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from fastapi import APIRouter, Request, Response

from toruscast.io import Loaded, Quality, ReadOptions, read_file, require_dataset
from toruscast_service.datasets import retention, sent_runs
from toruscast_service.datasets import storage as datasets
from toruscast_service.datasets.schemas import (
    DatasetChanges,
    DatasetRequest,
    DatasetView,
)
from toruscast_service.datasets.sources import Source, SourceEdit, add_runs
from toruscast_service.datasets.storage import DATASETS, Dataset
from toruscast_service.datasets.uploads import DatasetUploadForm
from toruscast_service.http import examples
from toruscast_service.http.bodies import Creating, documented_body, read_body
from toruscast_service.http.paging import NameFilter, Paging, name_matches
from toruscast_service.http.services import Using
from toruscast_service.schemas.common import Page
from toruscast_service.schemas.messages import parse
from toruscast_service.storage.snapshots import Packed, pack
from toruscast_service.storage.transaction import Transaction

router = APIRouter(tags=["datasets"])


class _Intake(NamedTuple):
    packed: Packed
    quality: Quality
    ttl: timedelta | None
    sources: dict[str, SourceEdit]
    details: dict[str, Any]


@router.post(
    "/v1/datasets",
    status_code=201,
    openapi_extra=documented_body(
        DatasetRequest, series={"series": examples.SERIES}, pairs={"pairs": examples.PAIRS}
    ),
)
async def create_dataset(creation: Creating, response: Response) -> DatasetView:
    """Store pairs, or a series with any guidance."""
    return await _store(creation, response, await creation.read(_read_json))


@router.post("/v1/datasets/upload", status_code=201)
async def upload_dataset(
    form: DatasetUploadForm, creation: Creating, response: Response
) -> DatasetView:
    """Store a file, or several merged by time. Its format is told from its content."""
    sources, options = await form.sources(), form.narrowed(ReadOptions)
    intake = await creation.services.offload.run(_read_files, sources, options, form.ttl)
    intake.details.update(form.model_dump(include={"name"}, exclude_none=True))
    fingerprint = await form.fingerprint() if creation.idempotency_key else None
    return await _store(creation, response, intake, fingerprint)


@router.get("/v1/datasets")
async def list_datasets(pager: Paging, name: NameFilter = None) -> Page[DatasetView]:
    """Newest first."""
    return await pager.of_records(
        DATASETS, Dataset.view, lambda each: name_matches(name, each.name)
    )


@router.get("/v1/datasets/{dataset_id}")
async def get_dataset(dataset_id: str, services: Using) -> DatasetView:
    return (await DATASETS.get(services.store, dataset_id)).view()


@router.patch(
    "/v1/datasets/{dataset_id}",
    openapi_extra=documented_body(DatasetChanges, name={"name": "North Pier", "latitude": 57.1}),
)
async def update_dataset(dataset_id: str, request: Request, services: Using) -> DatasetView:
    """Change the fields that are sent. What is older than it now keeps is deleted at once."""
    changes = await read_body(request, services, partial(parse, DatasetChanges))
    return await retention.update(services, dataset_id, changes)


@router.delete("/v1/datasets/{dataset_id}", status_code=204)
async def delete_dataset(dataset_id: str, services: Using) -> None:
    """Jobs and models keep the rows that they use. Refused while a forecaster names it."""
    await services.store.transact(datasets.delete, dataset_id)


def _read_json(body: bytes) -> _Intake:
    request = parse(DatasetRequest, body)
    intake = _take_in(request.columns.load(), request.ttl)
    intake.details.update(request.details)
    for name, sent in sent_runs.of_sources(request.guidance or {}, {}).items():
        intake.sources[name], _ = add_runs(name, Source(), sent, {}, intake.packed)
    return intake


def _read_files(
    sources: list[Path | bytes], options: ReadOptions, ttl: timedelta | None
) -> _Intake:
    return _take_in(read_file(sources, options), ttl)


def _take_in(loaded: Loaded, ttl: timedelta | None) -> _Intake:
    require_dataset(loaded)
    return _Intake(pack(loaded.data), loaded.quality, ttl, {}, {})


async def _store(
    creation: Creating, response: Response, intake: _Intake, fingerprint: str | None = None
) -> DatasetView:
    async def create(transaction: Transaction) -> str:
        dataset = datasets.new(intake.packed, intake.quality, intake.ttl).with_details(
            intake.details
        )
        guidance, chunks = {}, dict(intake.packed.chunks)
        for name, edit in intake.sources.items():
            guidance[name] = edit.source
            chunks |= edit.chunks
        datasets.create(transaction, dataset.changed(guidance=guidance, revision=1), chunks)
        return dataset.id

    dataset_id = await creation.once(create, fingerprint)
    response.headers["Location"] = f"/v1/datasets/{dataset_id}"
    return await get_dataset(dataset_id, creation.services)
