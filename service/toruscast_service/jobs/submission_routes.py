"""Start fits, backtests and simulation studies. Bad input is refused here, before any job."""

from collections.abc import Callable
from typing import NamedTuple

from fastapi import APIRouter, Response

from toruscast.evaluation.backtest import BacktestOptions, backtest_parts
from toruscast.io import require_dataset
from toruscast.models.fitting import check_fit
from toruscast.models.options import FitOptions
from toruscast.simulation import Study, study_parts
from toruscast_service.datasets.storage import DATASETS
from toruscast_service.http import examples
from toruscast_service.http.bodies import Creating, documented_body, read_body
from toruscast_service.http.offload import LIGHT_BYTES, LIGHT_ROWS
from toruscast_service.http.services import Services
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs import workload
from toruscast_service.jobs.schemas import BacktestRequest, FitRequest
from toruscast_service.jobs.storage import Job
from toruscast_service.jobs.tasks import BacktestTask, FitTask, SimulationTask
from toruscast_service.jobs.waiting import STARTS_A_JOB, Waiting
from toruscast_service.schemas.messages import parse
from toruscast_service.storage import snapshots
from toruscast_service.storage.snapshots import Packed, pack
from toruscast_service.storage.transaction import Transaction

router = APIRouter(tags=["jobs"])


class _Plan(NamedTuple):
    """A job that has passed its checks, with the chunks that the store may not hold."""

    job: Job
    chunks: dict[str, bytes]


class _OnDataset(NamedTuple):
    """A task that cannot be checked until its dataset has been read."""

    task: FitTask | BacktestTask
    dataset_id: str


@router.post(
    "/v1/fits",
    **STARTS_A_JOB,
    openapi_extra=documented_body(
        FitRequest,
        series={"series": examples.SERIES, "lead": "PT6H"},
        the_papers_model={"pairs": examples.PAIRS, "model": "mobius", "branch_cut": 0},
    ),
)
async def start_fit(creation: Creating, waiter: Waiting) -> Response:
    """Fit a model. The job's `result` is the model."""
    return await waiter.started(await _submit(creation, _read_fit))


@router.post(
    "/v1/backtests",
    **STARTS_A_JOB,
    openapi_extra=documented_body(BacktestRequest, series=examples.BACKTEST),
)
async def start_backtest(creation: Creating, waiter: Waiting) -> Response:
    """Refit at rolling origins, and score the forecasts that follow each."""
    return await waiter.started(await _submit(creation, _read_backtest, light_bytes=0))


@router.post(
    "/v1/simulations",
    **STARTS_A_JOB,
    openapi_extra=documented_body(Study, table2={"preset": "table2", "replicates": 5}),
)
async def start_simulation(creation: Creating, waiter: Waiting) -> Response:
    """Run a Monte Carlo study, such as one of the paper's tables."""
    return await waiter.started(await _submit(creation, _read_study))


def _read_fit(body: bytes) -> _Plan | _OnDataset:
    request = parse(FitRequest, body)
    options = request.narrowed(FitOptions)
    return _with_data(request, FitTask(options=options, dataset=request.dataset, ttl=request.ttl))


def _read_backtest(body: bytes) -> _Plan | _OnDataset:
    request = parse(BacktestRequest, body)
    return _with_data(request, BacktestTask(options=request.narrowed(BacktestOptions)))


def _read_study(body: bytes) -> _Plan:
    study = parse(Study, body)
    return _Plan(Job(task=SimulationTask(study=study), lane="bulk", parts=study_parts(study)), {})


def _with_data(
    request: FitRequest | BacktestRequest, task: FitTask | BacktestTask
) -> _Plan | _OnDataset:
    if request.dataset is not None:
        return _OnDataset(task, request.dataset)
    loaded = request.columns.load()
    require_dataset(loaded)
    packed = pack(loaded)
    return _Plan(_checked_job(task, packed), packed.chunks)


def _checked_job(task: FitTask | BacktestTask, packed: Packed) -> Job:
    if isinstance(task, BacktestTask):
        packed.snapshot.require_series("a backtest needs")
        parts = backtest_parts(packed.series(), task.options)
        # Here `bootstrap` resamples scores, and not fits.
        each_fit = task.options.model_copy(update={"bootstrap": 0})
        rows = packed.snapshot.rows_in_last(task.options.window)
        workload.require_bearable(rows, each_fit, fits=parts)
        return Job(task=task, lane="bulk", parts=parts, data=packed.snapshot)
    rows = len(check_fit(packed.unpack(), task.options).pairs)
    workload.require_bearable(rows, task.options)
    return Job(task=task, lane=workload.lane_for(rows, task.options), data=packed.snapshot)


async def _plan_on_dataset(services: Services, proposal: _OnDataset) -> _Plan:
    dataset = await DATASETS.get(services.store, proposal.dataset_id)
    data = dataset.data
    if isinstance(proposal.task, FitTask):
        period = data.between(proposal.task.options.start, proposal.task.options.end)
        # With no rows in the period, the check needs the rest to say when there are some.
        data = period if period.chunks else data
    packed = await snapshots.fetch(services.store, data)
    light = isinstance(proposal.task, FitTask) and data.rows <= LIGHT_ROWS
    job = await services.offload.run(_checked_job, proposal.task, packed, light=light)
    # An append may free the newest chunk meanwhile, so the job brings its own copy of that.
    newest = data.chunks[-1].id
    return _Plan(job, {newest: packed.chunks[newest]})


async def _submit(
    creation: Creating, read: Callable[[bytes], _Plan | _OnDataset], light_bytes: int = LIGHT_BYTES
) -> str:
    proposal = await read_body(creation.request, creation.services, read, light_bytes=light_bytes)

    async def create(transaction: Transaction) -> str:
        plan = proposal
        if isinstance(plan, _OnDataset):
            plan = await _plan_on_dataset(creation.services, plan)
        transaction.needs_place_in(jobs.waiting_key(plan.job.lane))
        jobs.accept(transaction, plan.job, plan.chunks)
        return plan.job.id

    return await creation.once(create)
