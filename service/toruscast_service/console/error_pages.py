"""A refusal, as a person in a browser sees it."""

from fastapi import Response

from toruscast_service.console.pages import page
from toruscast_service.schemas.common import Problem


def error_page(problem: Problem) -> Response:
    """The status and the problem's own headers are set by the caller."""
    return page("problem.html", problem=problem)
