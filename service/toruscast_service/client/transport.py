"""Send a request until it is answered. Every request that comes through here is safe to repeat."""

import random
import time
import uuid
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import httpx
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json, to_jsonable_python

from toruscast_service.jobs.schemas import JobView
from toruscast_service.schemas.common import Problem

_PASSING_STATUSES = (429, 502, 503, 504)
_LONGEST_PAUSE_SECONDS = 5


class RefusedError(Exception):
    """The service answered with an error.

    Attributes:
        problem: Its `status`, and a `detail` that names the cause and the remedy.
    """

    def __init__(self, problem: Problem) -> None:
        super().__init__(f"{problem.status} {problem.title}: {problem.detail}")
        self.problem = problem


class JobFailedError(Exception):
    """A job failed or was cancelled.

    Attributes:
        job: The job, with its `status` and `error`.
    """

    def __init__(self, job: JobView) -> None:
        super().__init__(f"Job {job.id}: {job.error or job.status}")
        self.job = job


class Transport:
    def __init__(self, http: httpx.Client, retry_seconds: float) -> None:
        self._http = http
        self._retry_seconds = retry_seconds

    def send(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: dict[str, Any] | None = None,
        form: dict[str, Any] | None = None,
        files: Sequence[bytes] = (),
        wait: int = 0,
    ) -> bytes:
        # One key for all tries: what an unanswered try created is found again, not made twice.
        headers = {"Idempotency-Key": uuid.uuid4().hex} if method == "POST" else {}
        if wait:
            headers["Prefer"] = f"wait={wait}"
        if body is not None:
            headers["Content-Type"] = "application/json"
        request = self._http.build_request(
            method,
            path,
            headers=headers,
            content=None if body is None else to_json(body),
            params=_given(query),
            data=_given(form),
            files=[("file", ("upload", content)) for content in files],
        )
        return self._answer(request).content

    def _answer(self, request: httpx.Request) -> httpx.Response:
        deadline, pause, repeated = time.monotonic() + self._retry_seconds, 0.1, False
        while True:
            try:
                response = self._http.send(request)
            except (httpx.TimeoutException, httpx.NetworkError, httpx.RemoteProtocolError):
                if time.monotonic() > deadline:
                    raise
            else:
                # An earlier try may have deleted it without our hearing so.
                gone = repeated and (request.method, response.status_code) == ("DELETE", 404)
                if response.is_success or gone:
                    return response
                if response.status_code not in _PASSING_STATUSES or time.monotonic() > deadline:
                    raise RefusedError(_problem(response))
                asked = response.headers.get("Retry-After", "")
                pause = max(pause, int(asked) if asked.isdecimal() else 0)
            time.sleep(pause * random.uniform(1, 1.25))
            pause, repeated = min(2 * pause, _LONGEST_PAUSE_SECONDS), True


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def parsed(schema: Any, answer: bytes) -> Any:
    return _adapter(schema).validate_json(answer)


def _given(fields: dict[str, Any] | None) -> dict[str, Any]:
    plain = to_jsonable_python(fields or {})
    return {name: value for name, value in plain.items() if value is not None}


def _problem(response: httpx.Response) -> Problem:
    try:
        return Problem.model_validate_json(response.content)
    except ValidationError:
        status, title = response.status_code, response.reason_phrase
        return Problem(type="about:blank", status=status, title=title, detail=response.text[:200])
