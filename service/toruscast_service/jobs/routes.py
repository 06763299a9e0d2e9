"""Follow, cancel and delete jobs."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from toruscast.circular.angles import Units
from toruscast_service.errors import ConflictError
from toruscast_service.http.paging import Paging
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Using
from toruscast_service.http.tables import TABLES, table_format, table_response
from toruscast_service.jobs import steps
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs.backtest_rows import BacktestRows, as_json, as_table
from toruscast_service.jobs.schemas import Ending, JobKind, JobSummary, JobView
from toruscast_service.jobs.storage import JOBS
from toruscast_service.jobs.tasks import BacktestTask
from toruscast_service.jobs.waiting import Waiting
from toruscast_service.schemas.common import AnswerFormat, Page

router = APIRouter(tags=["jobs"])


@router.get("/v1/jobs")
async def list_jobs(
    pager: Paging,
    services: Using,
    state: Annotated[
        Literal["queued", "running", Ending] | None,
        Query(description="Only those with this `status`."),
    ] = None,
    kind: Annotated[JobKind | None, Query(description="Only those of this kind.")] = None,
) -> Page[JobSummary]:
    """Newest first, without their results."""

    async def show(job_id: str) -> JobSummary | None:
        job = await jobs.summary(services.store, job_id)
        return job if state in (None, job.status) and kind in (None, job.kind) else None

    return await pager.of(JOBS, show)


@router.get("/v1/jobs/{job_id}", response_model=JobView)
async def get_job(job_id: str, waiter: Waiting) -> Response:
    return await waiter.job(job_id)


@router.get("/v1/jobs/{job_id}/forecasts", response_model=BacktestRows, responses=TABLES)
async def get_backtest_forecasts(
    job_id: str,
    request: Request,
    services: Using,
    units: Units = "degrees",
    format: AnswerFormat = None,
) -> Response:
    """Every forecast of a backtest that was run with `every_row`, with its outcome and error."""
    job = await JOBS.get(services.store, job_id)
    if not (isinstance(job.task, BacktestTask) and job.ending == "succeeded"):
        raise ConflictError("Only a backtest that has succeeded has forecasts here.")
    if not job.task.options.every_row:
        raise ConflictError(
            "This backtest kept only a sample of its forecasts; run it with `every_row` true."
        )
    asked = (await jobs.result_json(services.store, job_id), job.data.labels, units)
    if wanted := table_format(request):
        return await table_response(services, wanted, f"backtest-{job_id}", as_table, *asked)
    return json_response(await services.drawing.run(as_json, *asked))


@router.post("/v1/jobs/{job_id}/cancel", response_model=JobView)
async def cancel_job(job_id: str, services: Using, waiter: Waiting) -> Response:
    """Stop a job. One that has ended stays as it is."""
    await services.store.transact(steps.cancel, job_id)
    return await waiter.job(job_id)


@router.delete("/v1/jobs/{job_id}", status_code=204)
async def delete_job(job_id: str, services: Using) -> None:
    """Forget a job that has ended. A model that it made stays."""
    await services.store.transact(jobs.delete, job_id)
