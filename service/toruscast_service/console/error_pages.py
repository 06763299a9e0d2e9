"""A refusal, as a person in a browser sees it."""

from html import escape

from fastapi import Response

from toruscast_service.http.responses import document_response
from toruscast_service.schemas.common import Problem


def error_page(problem: Problem) -> Response:
    """The status and the problem's own headers are set by the caller."""
    title, detail = escape(problem.title), escape(problem.detail)
    return document_response(
        f'<!doctype html><html lang="en"><title>{title}</title><h1>{title}</h1><p>{detail}</p>'
        '<p><a href="/">Back to the stations</a></p></html>',
        "html",
    )
