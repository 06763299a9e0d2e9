"""Responses whose bodies are made by hand: fast JSON, pages and images."""

from typing import Any

from fastapi import Response

from toruscast_service.schemas.outputs import to_json

# Pages and images may show users' text, so nothing in them may run or call out.
_INERT = (
    "default-src 'none'; img-src 'self' data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)
_MEDIA_TYPES = {"html": "text/html", "png": "image/png", "svg": "image/svg+xml"}


def json_response(content: Any, status: int = 200) -> Response:
    body = content if isinstance(content, bytes) else to_json(content)
    return Response(body, status, media_type="application/json")


def document_response(content: str | bytes, kind: str) -> Response:
    headers = {"Content-Security-Policy": _INERT}
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[kind])


def documented_as(*kinds: str) -> dict[str, Any]:
    """The route options for an answer from `document_response`."""
    content = {_MEDIA_TYPES[kind]: {"schema": {"type": "string"}} for kind in kinds}
    if "png" in kinds:
        # Generators of clients know bytes only by this last type, and would drop the response.
        images = [*content, "application/octet-stream"]
        content = {name: {"schema": {"type": "string", "format": "binary"}} for name in images}
    return {"response_class": Response, "responses": {200: {"content": content}}}
