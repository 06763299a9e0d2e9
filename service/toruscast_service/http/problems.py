"""Every failure as `application/problem+json`."""

import logging
from collections.abc import Callable, Mapping, Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import OutOfMemoryError, RedisError
from redis.exceptions import NoPermissionError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from toruscast.errors import InputError, TooLargeError
from toruscast_service import logs
from toruscast_service.errors import ServiceError
from toruscast_service.schemas.common import Fault, Problem
from toruscast_service.schemas.messages import faults_of, printable, refusal_of
from toruscast_service.storage.room import REMEDY

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    # Only Basic is offered, since Chromium asks for no password when a header offers two schemes.
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": 'Basic realm="Toruscast"'},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "2"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}
# Spelled out, since Python's own names for some statuses differ between its versions.
_TYPES = {
    400: "unreadable-body",
    401: "unauthorized",
    403: "forbidden",
    404: "not-found",
    405: "method-not-allowed",
    408: "stalled",
    409: "conflict",
    412: "exists",
    413: "too-large",
    422: "invalid-input",
    429: "busy",
    431: "headers-too-large",
    503: "unavailable",
    507: "store-full",
}
_PLAIN_DETAILS = {
    404: "There is no such route; /docs lists them.",
    405: "This route does not take that method; the Allow header lists those it does.",
    413: "The body is larger than TORUSCAST_MAX_BODY_SIZE, which is 128 MB by default; "
    "send it in several appends, or upload a gzipped file.",
}
_EXPECTED = (
    ServiceError,
    InputError,
    RequestValidationError,
    HTTPException,
    RedisError,
    ClientDisconnect,
)

log = logging.getLogger(__name__)


def add_handlers(app: FastAPI) -> None:
    for error_type in (*_EXPECTED, Exception):
        app.add_exception_handler(error_type, _handle)


async def _handle(request: Request, error: Exception) -> Response:
    response = problem_for(error)
    if response.status_code == HTTPStatus.METHOD_NOT_ALLOWED:
        # Starlette names only the methods of the first route that has this path.
        routes = [route for route in request.app.routes if isinstance(route, Route)]
        on_path = [route for route in routes if route.path_regex.match(request.scope["path"])]
        methods = {method for route in on_path for method in route.methods or ()}
        if not methods or "GET" in methods:  # A static file has no route.
            methods |= {"GET", "HEAD"}
        response.headers["Allow"] = ", ".join(sorted(methods))
    return response


class ErrorPages:
    """Have refusals shown as pages to a browser, which names HTML first in what it accepts."""

    def __init__(self, app: ASGIApp, page: Callable[[Problem], Response]) -> None:
        self._app, self._page = app, page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["toruscast.error_page"] = self._page
        await self._app(scope, receive, send)


class ProblemResponse(Response):
    def __init__(self, problem: Problem, headers: Mapping[str, str] | None) -> None:
        self.problem, self._own_headers = problem, headers or {}
        super().__init__(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not dict(scope["headers"]).get(b"accept", b"").startswith(b"text/html"):
            return await super().__call__(scope, receive, send)
        page: Response = scope["toruscast.error_page"](self.problem)
        page.status_code = self.status_code
        page.headers.update(self._own_headers)
        return await page(scope, receive, send)


def problem_for(error: Exception) -> ProblemResponse:
    match error:
        case ServiceError():
            return problem_of(error.status, str(error), kind=error.problem_type)
        case InputError():
            status = 413 if isinstance(error, TooLargeError) else 422
            return problem_of(status, str(error), faults=faults_of(error))
        case RequestValidationError():
            # The first part of a place says only whether it is in the path, query or body.
            findings = [finding | {"loc": finding["loc"][1:]} for finding in error.errors()]
            return problem_for(refusal_of(findings))
        case HTTPException():
            detail = _PLAIN_DETAILS.get(error.status_code, error.detail)
            return problem_of(error.status_code, detail, headers=error.headers)
        case ClientDisconnect():
            return problem_of(400, "The connection closed before the whole body had come.")
        case OutOfMemoryError():
            return problem_of(507, f"Redis is out of memory. {REMEDY}")
        case NoPermissionError():
            log.error("The Redis user lacks a right: %s", error)
            return problem_of(
                503,
                "The service's Redis user lacks a right that this needs; its log says which. "
                "Once that is granted, try again with the same Idempotency-Key.",
            )
        case RedisError():
            log.warning("Redis failed: %s", error)
            return problem_of(
                503, "Redis is not answering; try again, with the same Idempotency-Key."
            )
    log.error("A request crashed", exc_info=error)
    return problem_of(500, f"The service failed; its log has more under {logs.request_id.get()}.")


def problem_of(
    status: int,
    detail: str,
    *,
    kind: str | None = None,
    faults: Sequence[Fault] = (),
    headers: Mapping[str, str] | None = None,
) -> ProblemResponse:
    known = HTTPStatus(status)
    problem = Problem(
        type=f"urn:toruscast:problem:{kind or _TYPES.get(status, 'failure')}",
        title=known.phrase,
        status=status,
        detail=printable(detail),
        errors=list(faults),
    )
    return ProblemResponse(problem, headers or _HEADERS.get(known))
