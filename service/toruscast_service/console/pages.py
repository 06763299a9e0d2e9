"""Render a page of the console.

Its styles and script are written into it, so that it is whole even when the next request would be
refused. The page's policy names them by hash, and lets nothing else run or load.
"""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from fastapi.responses import HTMLResponse
from markupsafe import Markup

from toruscast.reports import page_environment
from toruscast_service.console import wording
from toruscast_service.storage.collection import utc_now

if TYPE_CHECKING:
    from jinja2 import Environment


def page(template: str, /, **values: Any) -> HTMLResponse:
    html = _environment().get_template(template).render(now=utc_now(), **values)
    return HTMLResponse(html, headers=_headers())


@cache
def _environment() -> "Environment":
    shared = page_environment("toruscast_service")
    environment = shared.overlay(auto_reload=False)
    environment.filters = shared.filters | {each.__name__: each for each in wording.FILTERS}
    environment.globals = {**shared.globals, "inline": _inline}
    return environment


@cache
def _inline(name: str) -> Markup:
    return Markup(files("toruscast_service").joinpath("templates", name).read_text("utf-8"))


@cache
def _headers() -> dict[str, str]:
    def hashes(*names: str) -> str:
        digests = (hashlib.sha256(_inline(name).encode()).digest() for name in names)
        return " ".join(f"'sha256-{base64.b64encode(each).decode()}'" for each in digests)

    return {
        "Content-Security-Policy": (
            f"default-src 'none'; script-src {hashes('console.js', 'add.js')}; "
            f"style-src {hashes('console.css')}; img-src 'self' data:; connect-src 'self'; "
            "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        ),
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
    }
