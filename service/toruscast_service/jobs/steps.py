"""A worker's hold on one step of a job: claimed with a token, kept by a lease."""

import secrets
from dataclasses import dataclass

from toruscast.records import Record
from toruscast_service.forecasters.storage import refit_stopped
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs.schemas import Ending
from toruscast_service.jobs.storage import JOBS, LEASES, Job, parts_key, steps_key, waiting_key
from toruscast_service.storage.broker import Lane, queue_name
from toruscast_service.storage.connection import Store
from toruscast_service.storage.transaction import Transaction

_WAKE_UPS_PER_TICK = 1000


class StepLostError(Exception):
    """The job has ended, or the step has been given to another worker."""


@dataclass(frozen=True)
class Step:
    job: Job
    index: int
    token: str

    @property
    def id(self) -> str:
        return self.job.step_id(self.index)

    @property
    def is_part(self) -> bool:
        return self.index < self.job.parts

    @property
    def token_field(self) -> str:
        return f"token:{self.index}"


async def claim(store: Store, lane: Lane, *, woken: bool = True) -> Step | None:
    """A worker that no message has woken takes one away, so that none is left over."""
    token = secrets.token_hex(8)
    claimed = await store.script(
        "claim",
        keys=(waiting_key(lane), LEASES, *([] if woken else [queue_name(lane)])),
        args=(JOBS.key(""), steps_key(""), token, _lease_ms(store)),
    )
    if claimed is None:
        return None
    step_id, record = claimed
    return Step(Job.model_validate_json(record), int(step_id.rpartition(b"/")[2]), token)


async def renew(store: Store, step: Step, share_done: float) -> None:
    progress = 0 if step.is_part else (step.index + share_done) / (step.index + 1)
    held = await store.script(
        "renew",
        keys=(LEASES, JOBS.key(step.job.id), steps_key(step.job.id)),
        args=(step.id, step.token_field, step.token, _lease_ms(store), round(progress, 4)),
    )
    if not held:
        raise StepLostError


def _lease_ms(store: Store) -> int:
    return int(1000 * store.settings.lease_seconds)


async def hold(transaction: Transaction, step: Step) -> None:
    """Let the transaction commit only while this attempt still holds the step."""
    token = await transaction.read("HGET", steps_key(step.job.id), step.token_field)
    if token != step.token.encode():
        raise StepLostError


def _let_go(transaction: Transaction, step: Step) -> None:
    transaction.write("HDEL", steps_key(step.job.id), step.token_field)
    transaction.write("ZREM", LEASES, step.id)


async def finish_part(transaction: Transaction, step: Step, part: Record) -> None:
    """Keep a part's result. The last one to finish queues the step that merges them."""
    job = step.job
    done = 1 + await transaction.read("HLEN", parts_key(job.id))
    _let_go(transaction, step)
    transaction.write("HSET", parts_key(job.id), step.index, part.model_dump_json())
    transaction.write("HSET", JOBS.key(job.id), "progress", round(done / (job.parts + 1), 4))
    if done == job.parts:
        jobs.queue_steps(transaction, job, [job.parts])


async def finished_parts(store: Store, step: Step) -> list[bytes]:
    if step.is_part or step.job.parts == 0:
        return []
    parts: list[bytes] = await store.command("HMGET", parts_key(step.job.id), *range(step.index))
    if not all(parts):
        raise StepLostError
    return parts


async def stop(transaction: Transaction, job: Job, ending: Ending, error: str | None) -> None:
    """End a job with no result."""
    jobs.end(transaction, job, ending, error=error)
    await refit_stopped(transaction, job, ending, error)


async def cancel(transaction: Transaction, job_id: str) -> None:
    job = await JOBS.get(transaction, job_id)
    if job.ending is None:
        await stop(transaction, job, "cancelled", None)


async def give_up(transaction: Transaction, step: Step, reason: str) -> None:
    """Put a step back in line, or fail its job once it has had all its tries."""
    job = step.job
    tries = int(await transaction.read("HGET", steps_key(job.id), f"tries:{step.index}") or 0)
    if tries >= transaction.store.settings.job_tries:
        await stop(transaction, job, "failed", f"Gave up on try {tries}: {reason}.")
        return
    _let_go(transaction, step)
    transaction.write("HINCRBY", JOBS.key(job.id), "retries", 1)
    jobs.queue_steps(transaction, job, [step.index])


async def take_back(transaction: Transaction, step_id: str, now_ms: float) -> bool:
    """Give up a step on behalf of a worker whose lease has run out."""
    job_id, _, index = step_id.rpartition("/")
    token = await transaction.read("HGET", steps_key(job_id), f"token:{index}")
    # Read after the token, so that a fresh claim is never judged by the lease before it.
    lease_ends = await transaction.store.command("ZSCORE", LEASES, step_id)
    job = await JOBS.find(transaction, job_id)
    if token is None or job is None or lease_ends is None or lease_ends > now_ms:
        return False
    step = Step(job, int(index), token.decode())
    await give_up(transaction, step, "its worker crashed, was killed or lost touch with Redis")
    return True


async def replace_lost_wake_ups(store: Store, lane: Lane) -> None:
    """Keep one message in Celery's queue for each waiting step."""
    messages = await store.command("LLEN", queue_name(lane))
    waiting = await store.command("ZCARD", waiting_key(lane))
    store.broker.wake([lane] * min(waiting - messages, _WAKE_UPS_PER_TICK))
