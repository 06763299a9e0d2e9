"""A job's life: accepted, then ended exactly once.

A job is `parts` steps that run in any order, and then a last step. Its record is written when
it is accepted and when it ends. What changes in between lives beside it, and goes with the end.
"""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from toruscast.records import Record
from toruscast_service import logs
from toruscast_service.errors import ConflictError
from toruscast_service.jobs import job_metrics
from toruscast_service.jobs.schemas import Ending, JobEnded, JobSummary
from toruscast_service.jobs.tasks import BacktestTask, RefitTask, Task
from toruscast_service.models.storage import NO_DATA
from toruscast_service.storage import events
from toruscast_service.storage.broker import Lane
from toruscast_service.storage.collection import Collection, Stored, utc_now
from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.room import Room
from toruscast_service.storage.snapshots import Snapshot
from toruscast_service.storage.transaction import Transaction

LEASES = key("leases")

# Each part stands in line as if it had come this much later, so that new jobs overtake a study.
_PART_SPACING_SECONDS = 60
# So does a scheduled job, which lets by whatever a user waits for, and yet is never starved.
_SCHEDULED_DELAY_SECONDS = 6 * 3600


class Job(Stored):
    task: Task
    lane: Lane
    scheduled: bool = False
    """No user asked for it, so others go first."""
    parts: int = 0
    data: Snapshot = NO_DATA
    request_id: str | None = None
    ending: Ending | None = None
    error: str | None = None
    finished_at: datetime | None = None

    @property
    def chunk_ids(self) -> set[str]:
        return self.data.chunk_ids

    def step_id(self, index: int) -> str:
        return f"{self.id}/{index}"

    def ready_at(self, index: int) -> float:
        """The time, in seconds, from which a step counts as waiting."""
        delay = index * _PART_SPACING_SECONDS if index < self.parts else 0
        return self.created_at.timestamp() + delay


class _Jobs(Collection[Job]):
    def remove(self, transaction: Transaction, record: Job) -> None:
        super().remove(transaction, record)
        if isinstance(record.task, BacktestTask) and record.task.dataset:
            transaction.write("ZREM", _backtests_key(record.task.dataset), record.id)


JOBS = _Jobs("job", Job)


def _backtests_key(dataset_id: str) -> str:
    return key("backtests", dataset_id)


async def backtests_of(store: Store, dataset_id: str, limit: int = 5) -> list[str]:
    """The ids of the latest jobs that backtest a stored dataset, newest first."""
    found = await store.command("ZRANGE", _backtests_key(dataset_id), 0, limit - 1, "REV")
    return [job_id.decode() for job_id in found]


def waiting_key(lane: str) -> str:
    """The steps that no worker holds, in the order in which they will be taken."""
    return key("waiting", lane)


def steps_key(job_id: str) -> str:
    """Each step's token and count of tries."""
    return key("steps", job_id)


def parts_key(job_id: str) -> str:
    """The result of each finished part."""
    return key("parts", job_id)


def accept(
    transaction: Transaction, job: Job, new_chunks: Mapping[str, bytes] | None = None
) -> None:
    transaction.needs_room(Room.UPKEEP if job.scheduled else Room.NEW_WORK)
    JOBS.put(transaction, job.changed(request_id=logs.request_id.get()), new_chunks=new_chunks)
    queue_steps(transaction, job, range(max(job.parts, 1)))
    if isinstance(job.task, BacktestTask) and job.task.dataset:
        transaction.write("ZADD", _backtests_key(job.task.dataset), 0, job.id)


def queue_steps(transaction: Transaction, job: Job, indexes: Iterable[int]) -> None:
    for index in indexes:
        place = job.ready_at(index) + job.scheduled * _SCHEDULED_DELAY_SECONDS
        transaction.write("ZADD", waiting_key(job.lane), place, job.step_id(index))
        transaction.ready_steps.append(job.lane)


def hurry(transaction: Transaction, job: Job) -> None:
    """A user now waits for this job, so it no longer lets others by."""
    if job.scheduled:
        JOBS.put(transaction, job.changed(scheduled=False), replacing=job)
        transaction.write("ZADD", waiting_key(job.lane), "XX", job.ready_at(0), job.step_id(0))


def start_again(transaction: Transaction, job: Job, parts: int) -> None:
    """Forget what has been done, and queue the job in this many parts."""
    _drop_steps(transaction, job)
    anew = job.changed(parts=parts)
    JOBS.put(transaction, anew, replacing=job)
    transaction.write("HSET", JOBS.key(job.id), "progress", 0)
    queue_steps(transaction, anew, range(parts))


def _drop_steps(transaction: Transaction, job: Job) -> None:
    """Deleting the tokens is what stops every other attempt from committing."""
    transaction.write("DEL", steps_key(job.id), parts_key(job.id))
    steps = [job.step_id(index) for index in range(job.parts + 1)]
    transaction.write("ZREM", waiting_key(job.lane), *steps)
    transaction.write("ZREM", LEASES, *steps)


def end(
    transaction: Transaction,
    job: Job,
    ending: Ending,
    *,
    result: Record | None = None,
    error: str | None = None,
) -> None:
    _drop_steps(transaction, job)
    now = utc_now()
    ended = job.changed(
        ending=ending,
        error=error,
        finished_at=now,
        expires_at=now + transaction.store.settings.keep_jobs,
        data=job.data.emptied(),
    )
    JOBS.put(transaction, ended, replacing=job)
    if result is not None:
        fields = ("result", result.model_dump_json(), "progress", 1)
        transaction.write("HSET", JOBS.key(job.id), *fields)
    job_metrics.count_ending(transaction, job.task.kind, ending, now - job.created_at)
    forecaster = job.task.forecaster if isinstance(job.task, RefitTask) else None
    news = JobEnded(
        id=job.id,
        kind=job.task.kind,
        status=ending,
        error=error,
        forecaster=forecaster,
        model_id=getattr(result, "model_id", None),
    )
    events.emit(transaction, "job.ended", news, forecaster=forecaster)


async def delete(transaction: Transaction, job_id: str) -> None:
    job = await JOBS.get(transaction, job_id)
    if job.ending is None:
        raise ConflictError("This job has not ended; cancel it first.")
    JOBS.remove(transaction, job)


async def seconds_waited(store: Store, lane: Lane, now: float) -> float:
    """By the first step in a lane's line."""
    for step_id in await store.command("ZRANGE", waiting_key(lane), 0, 0):
        job_id, _, index = step_id.decode().rpartition("/")
        if job := await JOBS.find(store, job_id):
            return max(now - job.ready_at(int(index)), 0)
    return 0


async def summary(store: Store, job_id: str) -> JobSummary:
    fields = ("record", "progress", "started_ms", "retries")
    record, progress, started_ms, retries = await store.command("HMGET", JOBS.key(job_id), *fields)
    if record is None:
        raise JOBS.not_found(job_id)
    job = Job.model_validate_json(record)
    return JobSummary(
        id=job.id,
        kind=job.task.kind,
        status=job.ending or ("running" if started_ms else "queued"),
        progress=float(progress or 0),
        error=job.error,
        retries=int(retries or 0),
        created_at=job.created_at,
        started_at=datetime.fromtimestamp(int(started_ms) / 1000, UTC) if started_ms else None,
        finished_at=job.finished_at,
        expires_at=job.expires_at,
    )


async def result_json(store: Store, job_id: str) -> bytes:
    """The result of a job that has succeeded."""
    result: bytes | None = await store.command("HGET", JOBS.key(job_id), "result")
    if result is None:
        raise JOBS.not_found(job_id)
    return result
