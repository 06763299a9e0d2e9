"""Every failure as `application/problem+json`."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from redis import OutOfMemoryError, RedisError
from redis.exceptions import NoPermissionError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from toruscast.errors import InputError, TooLargeError
from toruscast_service import logs
from toruscast_service.errors import ServiceError
from toruscast_service.schemas.common import Problem
from toruscast_service.schemas.messages import describe

MEDIA_TYPE = "application/problem+json"
_HEADERS = {
    # Only Basic is offered, since Chromium asks for no password when a header offers two schemes.
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": 'Basic realm="Toruscast"'},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "2"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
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


def problem_for(error: Exception) -> Response:
    match error:
        case ServiceError():
            return _problem(error.status, str(error))
        case TooLargeError():
            return _problem(413, str(error))
        case InputError():
            return _problem(422, str(error))
        case RequestValidationError():
            # The first part of a place says only whether it is in the path, query or body.
            findings = [finding | {"loc": finding["loc"][1:]} for finding in error.errors()]
            return _problem(422, describe(findings))
        case HTTPException():
            detail = _PLAIN_DETAILS.get(error.status_code, error.detail)
            return _problem(error.status_code, detail, error.headers)
        case ClientDisconnect():
            return _problem(400, "The connection closed before the whole body had come.")
        case OutOfMemoryError():
            return _problem(507, "Redis is out of memory; delete data, or give it more.")
        case NoPermissionError():
            log.error("The Redis user lacks a right: %s", error)
            return _problem(
                503,
                "The service's Redis user lacks a right that this needs; its log says which. "
                "Once that is granted, try again with the same Idempotency-Key.",
            )
        case RedisError():
            log.warning("Redis failed: %s", error)
            return _problem(
                503, "Redis is not answering; try again, with the same Idempotency-Key."
            )
    log.error("A request crashed", exc_info=error)
    return _problem(500, f"The service failed; its log has more under {logs.request_id.get()}.")


def _problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    known = HTTPStatus(status)
    # A detail may quote a user's text, in which a lone surrogate is possible.
    problem = Problem(title=known.phrase, status=status, detail=detail.encode(errors="replace"))
    return Response(problem.model_dump_json(), status, headers or _HEADERS.get(known), MEDIA_TYPE)
