"""Start fits, backtests and simulation studies. Bad input is refused here, before any job."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

from fastapi import APIRouter, Response

from toruscast.data.observations import Series
from toruscast.data.plausibility import require_plausible
from toruscast.evaluation.backtest import BacktestOptions, backtest_parts
from toruscast.io import require_dataset
from toruscast.models.fitting import check_fit
from toruscast.models.options import FitOptions
from toruscast.simulation import Study, study_parts
from toruscast_service.datasets import neighbours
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
from toruscast_service.schemas.inputs import neighbour_ids
from toruscast_service.schemas.messages import parse
from toruscast_service.storage import snapshots
from toruscast_service.storage.runs import RunSnapshot
from toruscast_service.storage.snapshots import Packed, PackedInputs, pack, pack_inputs
from toruscast_service.storage.transaction import Transaction

router = APIRouter(tags=["jobs"])


class _Plan(NamedTuple):
    """A job that has passed its checks, with the chunks that the store may not hold."""

    job: Job
    chunks: dict[str, bytes]


class _Proposal(NamedTuple):
    """A task with its data, of which the stored part is still to be read."""

    task: FitTask | BacktestTask
    rows: Packed | str
    """Those that were sent, or a dataset's id."""
    sent: PackedInputs
    neighbour_ids: dict[str, str]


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


def _read_fit(body: bytes) -> _Plan | _Proposal:
    request = parse(FitRequest, body)
    options = request.narrowed(FitOptions)
    return _with_data(request, FitTask(options=options, dataset=request.dataset, ttl=request.ttl))


def _read_backtest(body: bytes) -> _Plan | _Proposal:
    request = parse(BacktestRequest, body)
    options = request.narrowed(BacktestOptions)
    return _with_data(request, BacktestTask(options=options, dataset=request.dataset))


def _read_study(body: bytes) -> _Plan:
    study = parse(Study, body)
    return _Plan(Job(task=SimulationTask(study=study), lane="bulk", parts=study_parts(study)), {})


def _with_data(
    request: FitRequest | BacktestRequest, task: FitTask | BacktestTask
) -> _Plan | _Proposal:
    rows: Packed | str | None = request.dataset
    if rows is None:
        loaded = request.columns.load()
        require_dataset(loaded)
        rows = pack(loaded.data)
    sent = pack_inputs(request.load_guidance(), request.load_neighbours())
    proposal = _Proposal(task, rows, sent, neighbour_ids(request.neighbours))
    if isinstance(rows, str) or proposal.neighbour_ids:
        return proposal
    data = rows.snapshot.with_inputs(sent.guidance, sent.neighbours, None, None)
    packed = Packed(data, rows.chunks | sent.chunks)
    return _Plan(_checked_job(task, packed, tuple(sent.guidance)), packed.chunks)


def _checked_job(
    task: FitTask | BacktestTask, packed: Packed, sent_sources: tuple[str, ...]
) -> Job:
    data, snapshot = packed.unpack(), packed.snapshot
    if isinstance(data, Series):
        for name in sent_sources:
            require_plausible(name, data.guidance[name], data)
    if isinstance(task, BacktestTask):
        snapshot.require_series("a backtest needs")
        parts = backtest_parts(cast(Series, data), task.options)
        # Here `bootstrap` resamples scores, and not fits.
        each_fit = task.options.model_copy(update={"bootstrap": 0})
        rows = snapshot.rows_in_last(task.options.window)
        each_origin = workload.of_fit(rows, each_fit, snapshot, len(task.options.leads))
        workload.require_bearable(parts * each_origin)
        return Job(task=task, lane="bulk", parts=parts, data=snapshot)
    work = workload.of_fit(len(check_fit(data, task.options).pairs), task.options, snapshot)
    workload.require_bearable(work)
    return Job(task=task, lane=workload.lane_for(work), data=snapshot)


async def _plan_on_stored(services: Services, proposal: _Proposal) -> _Plan:
    task, rows, sent, ids = proposal
    guidance: Mapping[str, RunSnapshot] = {}
    if isinstance(rows, str):
        dataset = await DATASETS.get(services.store, rows)
        data, guidance, brought = dataset.data, dataset.guidance, sent.chunks
    else:
        data, brought = rows.snapshot, rows.chunks | sent.chunks
    if sent.chunks or ids:
        data.require_series("guidance and neighbours need")
    if isinstance(task, FitTask):
        period = data.between(task.options.start, task.options.end)
        # With no rows in the period, the check needs the rest to say when there are some.
        data = period if period.chunks else data
    stations = await neighbours.rows_of(services.store, ids)
    data = data.with_inputs(guidance, stations, data.start, data.end)
    data = data.with_inputs(sent.guidance, sent.neighbours, None, None)
    packed = await snapshots.fetch(services.store, data, brought)
    light = isinstance(task, FitTask) and data.all_rows <= LIGHT_ROWS
    job = await services.offload.run(_checked_job, task, packed, tuple(sent.guidance), light=light)
    # An append may free a newest chunk meanwhile, so the job brings its own copies of those.
    parts = data, *data.guidance.values(), *data.neighbours.values()
    newest = (part.chunks[-1].id for part in parts)  # type: ignore[attr-defined]
    return _Plan(job, brought | {chunk_id: packed.chunks[chunk_id] for chunk_id in newest})


async def _submit(
    creation: Creating, read: Callable[[bytes], _Plan | _Proposal], light_bytes: int = LIGHT_BYTES
) -> str:
    proposal = await read_body(creation.request, creation.services, read, light_bytes=light_bytes)

    async def create(transaction: Transaction) -> str:
        plan = proposal
        if isinstance(plan, _Proposal):
            plan = await _plan_on_stored(creation.services, plan)
        transaction.needs_place_in(jobs.waiting_key(plan.job.lane))
        jobs.accept(transaction, plan.job, plan.chunks)
        return plan.job.id

    return await creation.once(create)
