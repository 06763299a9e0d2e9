"""Query parameters. One that its route does not declare is refused; FastAPI would ignore it."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import Query
from fastapi.routing import APIRoute
from starlette.datastructures import QueryParams
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from toruscast.errors import InputError
from toruscast_service.http.problems import problem_for

Signed = Annotated[bool, Query(description="Show angles from −180° to 180°, not from 0° to 360°.")]


class KnownQueries:
    def __init__(self, app: ASGIApp, routes: Iterable[BaseRoute]) -> None:
        self._app = app
        self._routes = [
            (route, _query_names(route)) for route in routes if isinstance(route, APIRoute)
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope.get("query_string") else None
        await (problem_for(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> InputError | None:
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        for route, known in self._routes:
            if method in (route.methods or ()) and route.path_regex.match(scope["path"]):
                for name in QueryParams(scope["query_string"]):
                    if name not in known:
                        scope["route"] = route
                        return InputError(
                            f"{name[:80]}: this query parameter is unknown; "
                            f"the route takes {', '.join(known) or 'none'}."
                        )
                break
        return None


def _query_names(route: APIRoute) -> list[str]:
    """Those of the route's own arguments, of its dependencies, and of their models' fields."""
    names, dependants = [], [route.dependant]
    for dependant in dependants:
        dependants.extend(dependant.dependencies)
    for dependant in reversed(dependants):
        for field in dependant.query_params:
            model_fields = getattr(field.field_info.annotation, "model_fields", None)
            fields = model_fields or {field.name: field.field_info}
            names += [info.alias or name for name, info in fields.items()]
    return names
