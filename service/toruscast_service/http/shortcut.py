"""Call the busiest routes directly, since FastAPI's dispatch costs more than a prediction does.

They stay ordinary routes, and a request with a query takes the ordinary way.
"""

from collections.abc import Iterable

from fastapi import FastAPI, Request
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import Receive, Scope, Send

from toruscast_service.http.problems import problem_for


class Shortcut:
    """Each route must take `request` and its path's parameters as text, and give a `Response`."""

    def __init__(self, app: FastAPI, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._routes = [route for route in routes if isinstance(route, APIRoute)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not scope["query_string"]:
            for route in self._routes:
                if scope["method"] in (route.methods or ()) and (
                    path := route.path_regex.fullmatch(scope["path"])
                ):
                    scope["app"], scope["route"] = self._app, route
                    request = Request(scope, receive)
                    try:
                        response = await route.endpoint(request=request, **path.groupdict())
                    except Exception as error:
                        response = problem_for(error)
                    await response(scope, receive, send)
                    return
        await self._app(scope, receive, send)
