"""Answer with a job, holding the answer for as long as `Prefer: wait` asks."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response
from orjson import Fragment

from toruscast_service.errors import BusyError
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Services, Using
from toruscast_service.jobs import storage as jobs
from toruscast_service.jobs.schemas import JobSummary, JobView
from toruscast_service.jobs.storage import JOBS

MAX_WAIT_SECONDS = 3600
_WAIT = re.compile(r'(?<![\w-])wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', re.IGNORECASE)
_RECHECK_SECONDS = 0.9

STARTS_A_JOB: dict[str, Any] = {
    "status_code": 202,
    "response_model": JobView,
    "response_description": "The job was accepted. `Location` names it.",
    "responses": {200: {"model": JobView, "description": "The job ended within `Prefer: wait`."}},
}


@dataclass(frozen=True)
class Waiter:
    request: Request
    services: Services
    seconds: float

    async def job(self, job_id: str) -> Response:
        return await self._respond(await self._wait(job_id), 200)

    async def started(self, job_id: str) -> Response:
        job = await self._wait(job_id)
        response = await self._respond(job, 200 if job.ended and self.seconds else 202)
        response.headers["Location"] = f"/v1/jobs/{job_id}"
        return response

    async def _wait(self, job_id: str) -> JobSummary:
        store, deadline = self.services.store, time.monotonic() + self.seconds
        while True:
            changed = store.changes.flag(JOBS.key(job_id))
            job = await jobs.summary(store, job_id)
            remaining = deadline - time.monotonic()
            if job.ended or remaining <= 0 or self.services.stopping:
                return job
            with suppress(TimeoutError):
                async with asyncio.timeout(min(remaining, _RECHECK_SECONDS)):
                    await changed.wait()
            if not changed.is_set() and await self.request.is_disconnected():
                return job

    async def _respond(self, job: JobSummary, status: int) -> Response:
        result = None
        if job.status == "succeeded":
            result = Fragment(await jobs.result_json(self.services.store, job.id))
        return json_response(job.model_dump() | {"result": result}, status)


async def _waiter(
    request: Request,
    services: Using,
    prefer: Annotated[
        str, Header(description="`wait=N` holds the answer until the job ends or N seconds pass.")
    ] = "",
) -> AsyncIterator[Waiter]:
    # The argument documents the header, but holds only the first of several.
    asked = _WAIT.search(",".join(request.headers.getlist("prefer")))
    seconds = min(float(asked[1]), MAX_WAIT_SECONDS) if asked else 0
    waits = seconds > 0
    if waits and services.waiting_clients >= services.settings.max_waiting_clients:
        raise BusyError("Too many clients are waiting; leave out `Prefer: wait` and poll the job.")
    services.waiting_clients += waits
    try:
        yield Waiter(request, services, seconds)
    finally:
        services.waiting_clients -= waits


Waiting = Annotated[Waiter, Depends(_waiter)]
