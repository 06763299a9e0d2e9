"""One attempt at one step: claim it, compute while renewing the lease, and commit once."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar, TypeVarTuple, cast

from redis import RedisError

from toruscast.errors import InputError
from toruscast.evaluation.backtest import backtest_parts
from toruscast.simulation import study_parts
from toruscast_service import logs
from toruscast_service.errors import UnavailableError
from toruscast_service.jobs import steps
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs.steps import Step, StepLostError
from toruscast_service.jobs.tasks import BacktestTask, FitTask, RefitTask, SimulationTask
from toruscast_service.storage import snapshots
from toruscast_service.storage.broker import Lane
from toruscast_service.storage.connection import Store
from toruscast_service.storage.transaction import Transaction
from toruscast_workers import backtest, fit, refit, simulation
from toruscast_workers.work import Commit, Work

T = TypeVar("T")
Args = TypeVarTuple("Args")

_RUN_ON_SECONDS = 0.25
_RENEW_SECONDS = 0.5
_STOP_SECONDS = 1.0
_OUTAGE_SECONDS = 15

log = logging.getLogger(__name__)


async def run_steps(store: Store, lane: Lane) -> None:
    """Take the next step, and more while they are so short that waking again would cost as much."""
    # The loop has stood still since the last step. One turn shows it which connections have closed.
    await asyncio.sleep(0)
    try:
        until, step = time.monotonic() + _RUN_ON_SECONDS, await steps.claim(store, lane)
        while step:
            logs.job_id.set(step.job.id)
            logs.request_id.set(step.job.request_id)
            await _Attempt(store, step).run()
            step = await steps.claim(store, lane, woken=False) if time.monotonic() < until else None
    except StepLostError:
        log.info("Dropped a step: its job has ended, or another worker has it")
    except (RedisError, UnavailableError) as error:
        log.warning("Left a step to its lease, since Redis failed: %s", error)


class _Attempt:
    def __init__(self, store: Store, step: Step) -> None:
        self._store, self._step = store, step
        self._share_done = 0.0
        self._unwanted = False
        self._computing: asyncio.Task[Commit] | None = None

    async def run(self) -> None:
        step, lease = self._step, asyncio.create_task(self._keep_lease())
        try:
            if step.job.parts and step.job.format_version == 1:
                return await self._cut_anew()
            await self._holding(_finish, await self._compute(lease))
            log.info("Finished step %d of a %s", step.index, step.job.task.kind)
        except (StepLostError, RedisError, UnavailableError):
            raise
        except InputError as error:
            await self._holding(_fail, str(error))
        except TimeoutError:
            limit = self._store.settings.job_seconds
            await self._holding(steps.give_up, f"it ran past the time limit of {limit:g} s")
        except Exception as error:
            log.exception("Step %d crashed", step.index)
            await self._holding(steps.give_up, f"it crashed with {type(error).__name__}")
        finally:
            lease.cancel()
            await self._stop_computing()
            await asyncio.wait([lease])

    async def _cut_anew(self) -> None:
        """Format 1 cut jobs otherwise and fitted other models, so its parts cannot be used."""
        parts = await asyncio.to_thread(_count_parts, await self._holding(self._gather))
        await self._holding(_start_again, parts)
        log.info("Started a %s again in %d parts", self._step.job.task.kind, parts)

    async def _keep_lease(self) -> None:
        """Renew until the step is lost. On a slow link, reading and committing take long too."""
        with suppress(StepLostError):
            while not self._unwanted:
                await asyncio.sleep(_RENEW_SECONDS)
                # The work goes on through an outage; the token decides whether it still counts.
                with suppress(RedisError):
                    await steps.renew(self._store, self._step, self._share_done)

    async def _compute(self, lease: asyncio.Task[None]) -> Commit:
        work = await self._holding(self._gather)
        self._computing = asyncio.create_task(asyncio.to_thread(_dispatch, work))
        async with asyncio.timeout(self._store.settings.job_seconds):
            await asyncio.wait([self._computing, lease], return_when=asyncio.FIRST_COMPLETED)
        if not self._computing.done():
            raise StepLostError
        return self._computing.result()

    async def _gather(self, transaction: Transaction, step: Step) -> Work:
        data = await snapshots.fetch(self._store, step.job.data)
        return Work(step, data, await steps.finished_parts(self._store, step), self._progress)

    def _progress(self, share: float) -> None:
        if self._unwanted:
            raise StepLostError
        self._share_done = float(share)

    async def _stop_computing(self) -> None:
        self._unwanted = True
        if self._computing is None:
            return
        if not self._computing.done():
            await asyncio.wait([self._computing], timeout=_STOP_SECONDS)
        if not self._computing.done():
            # A thread cannot be killed, but its process can, and Celery starts another.
            log.warning("Ending this process, whose computation would not stop")
            os._exit(1)
        self._computing.exception()

    async def _holding(
        self, change: Callable[[Transaction, Step, *Args], Awaitable[T]], *args: *Args
    ) -> T:
        """Run a transaction under this attempt's token, outlasting a restart of Redis."""

        async def held(transaction: Transaction) -> T:
            await steps.hold(transaction, self._step)
            return await change(transaction, self._step, *args)

        deadline = time.monotonic() + _OUTAGE_SECONDS
        while time.monotonic() < deadline:
            with suppress(RedisError):
                return await self._store.transact(held)
            await asyncio.sleep(_RENEW_SECONDS)
        return await self._store.transact(held)


def _dispatch(work: Work) -> Commit:
    match task := work.step.job.task:
        case FitTask():
            return fit.run(task, work)
        case BacktestTask():
            return backtest.run(task, work)
        case SimulationTask():
            return simulation.run(task, work)
        case RefitTask():
            return refit.run(task, work)


def _count_parts(work: Work) -> int:
    task = cast(BacktestTask | SimulationTask, work.step.job.task)
    if isinstance(task, BacktestTask):
        return backtest_parts(work.data.series(), task.options)
    return study_parts(task.study)


async def _start_again(transaction: Transaction, step: Step, parts: int) -> None:
    jobs.start_again(transaction, step.job, parts)


async def _finish(transaction: Transaction, step: Step, commit: Commit) -> None:
    result = await commit(transaction)
    if step.is_part:
        await steps.finish_part(transaction, step, result)
    else:
        jobs.end(transaction, step.job, "succeeded", result=result)


async def _fail(transaction: Transaction, step: Step, reason: str) -> None:
    await steps.stop(transaction, step.job, "failed", reason)
