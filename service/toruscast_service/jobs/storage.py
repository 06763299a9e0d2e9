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
from toruscast_service.jobs.schemas import Ending, JobSummary
from toruscast_service.jobs.tasks import Task
from toruscast_service.models.storage import NO_DATA
from toruscast_service.storage.broker import Lane
from toruscast_service.storage.collection import Collection, Stored, utc_now
from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.snapshots import Snapshot
from toruscast_service.storage.transaction import Transaction

LEASES = key("leases")

# Each part stands in line as if it had come this much later, so that new jobs overtake a study.
_PART_SPACING_SECONDS = 60


class Job(Stored):
    task: Task
    lane: Lane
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


JOBS = Collection("job", Job)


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
    transaction.needs_room()
    JOBS.put(transaction, job.changed(request_id=logs.request_id.get()), new_chunks=new_chunks)
    queue_steps(transaction, job, range(max(job.parts, 1)))


def queue_steps(transaction: Transaction, job: Job, indexes: Iterable[int]) -> None:
    for index in indexes:
        delay = index * _PART_SPACING_SECONDS if index < job.parts else 0
        place = job.created_at.timestamp() + delay
        transaction.write("ZADD", waiting_key(job.lane), place, job.step_id(index))
        transaction.ready_steps.append(job.lane)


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


async def cancel(transaction: Transaction, job_id: str) -> None:
    job = await JOBS.get(transaction, job_id)
    if job.ending is None:
        end(transaction, job, "cancelled")


async def delete(transaction: Transaction, job_id: str) -> None:
    job = await JOBS.get(transaction, job_id)
    if job.ending is None:
        raise ConflictError("This job has not ended; cancel it first.")
    JOBS.remove(transaction, job)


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
