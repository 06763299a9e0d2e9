"""The service's refusals. Each message names the cause and the remedy."""

from http import HTTPStatus
from typing import ClassVar


class ServiceError(Exception):
    status: ClassVar[HTTPStatus]
    problem_type: ClassVar[str | None] = None
    """Where a program may want to tell this refusal from others of its status."""


class UnauthorizedError(ServiceError):
    status = HTTPStatus.UNAUTHORIZED


class ForbiddenError(ServiceError):
    status = HTTPStatus.FORBIDDEN


class NotFoundError(ServiceError):
    status = HTTPStatus.NOT_FOUND


class ConflictError(ServiceError):
    """The request is sound, but the resource's present state rules it out."""

    status = HTTPStatus.CONFLICT


class NeededError(ConflictError):
    """It would delete what a forecaster reads."""

    problem_type = "needed-by-forecaster"


class BusyError(ServiceError):
    status = HTTPStatus.TOO_MANY_REQUESTS


class UnavailableError(ServiceError):
    status = HTTPStatus.SERVICE_UNAVAILABLE


class StorageFullError(ServiceError):
    status = HTTPStatus.INSUFFICIENT_STORAGE


class StartupError(Exception):
    """A process cannot start as it is set up."""
