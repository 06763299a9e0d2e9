"""The OpenAPI document: FastAPI's own, with what it cannot see added."""

import re
from typing import Any, get_args

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from toruscast.circular.angles import Units
from toruscast.data.conventions import Direction
from toruscast.io.writing import TableFormat
from toruscast_service.http.guard import OPEN_PATHS, needs_write_key
from toruscast_service.http.problems import MEDIA_TYPE
from toruscast_service.schemas.common import Problem

_SCHEMAS = "#/components/schemas/"
_SHARED_CHOICES = {
    "Units": list(get_args(Units)),
    "Direction": list(get_args(Direction)),
    "AnswerFormat": ["json", *get_args(TableFormat)],
}
_SECURITY_SCHEMES = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "basic": {"type": "http", "scheme": "basic", "description": "The key is the password."},
}
_PROBLEMS = {
    "400": "The body cannot be read.",
    "401": "The key is missing or unknown.",
    "403": "The key may only read, or the Host or Origin is foreign.",
    "404": "There is no such resource.",
    "408": "The request stalled, or came too slowly.",
    "409": "The resource's state rules this out.",
    "412": "The resource exists already.",
    "413": "The input is past a limit on size.",
    "422": "The input cannot be used. `detail` says why.",
    "429": "Too much is waiting. Try again after `Retry-After`.",
    "431": "The headers are too large.",
    "500": "The service failed. Its log has more.",
    "503": "Redis or the workers are down. Try again after `Retry-After`.",
    "507": "The store is nearly full.",
}
_READING_PROBLEMS = ("401", "403", "404", "408", "409", "413", "422", "429", "431", "500", "503")


def build_contract(app: FastAPI) -> dict[str, Any]:
    contract = get_openapi(
        title=app.title,
        version=app.version,
        description=app.description,
        routes=app.routes,
        separate_input_output_schemas=False,
    )
    schemas = contract["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    schemas["Problem"] = Problem.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas |= schemas["Problem"].pop("$defs")
    for path, operations in contract["paths"].items():
        for method, operation in operations.items():
            operation["operationId"] = operation["summary"].lower().replace(" ", "_")
            _share_definitions(operation, schemas)
            _leave_form_blank(operation, schemas)
            _add_problems(operation, method.upper(), path)
    for name, schema in schemas.items():
        if "[" in schema.get("title", ""):
            schema["title"] = _plain_title(name)
    _name_inline_types([contract["paths"], schemas])
    schemas |= {name: {"type": "string", "enum": each} for name, each in _SHARED_CHOICES.items()}
    contract["components"] |= {
        "schemas": dict(sorted(schemas.items())),
        "securitySchemes": _SECURITY_SCHEMES,
        "responses": {
            status: {
                "description": description,
                "content": {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "Problem"}}},
            }
            for status, description in _PROBLEMS.items()
        },
    }
    return contract


def _share_definitions(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    """Move what `documented_body` defines in place to where its references point."""
    for content in operation.get("requestBody", {}).get("content", {}).values():
        for name, definition in content["schema"].get("$defs", {}).items():
            schemas.setdefault(name, definition)
        body = {key: part for key, part in content["schema"].items() if key != "$defs"}
        if "properties" in body:
            schemas.setdefault(body["title"], body)
            body = {"$ref": _SCHEMAS + body["title"]}
        content["schema"] = body


def _plain_title(generic: str) -> str:
    """A generated client names its classes by their titles: `Page[Job]` becomes `JobPage`."""
    outer, *inner = re.findall("[A-Za-z]+", generic)
    optional = "Optional" * ("NoneType" in inner)
    words = (word[0].upper() + word[1:] for word in inner if word not in ("Union", "NoneType"))
    return optional + "".join([*words, outer])


def _name_inline_types(node: Any) -> None:
    """So that a generated client has one `Units`, and no class called `…Type0`."""
    if isinstance(node, dict):
        for name, choices in _SHARED_CHOICES.items():
            if node.get("enum") == choices:
                del node["enum"], node["type"]
                node["$ref"] = _SCHEMAS + name
        members = node.get("anyOf", ())
        if len(members) > 1 and all("enum" in member for member in members):
            node |= {"type": "string", "enum": [c for m in node.pop("anyOf") for c in m["enum"]]}
        given = [member for member in node.get("anyOf", ()) if member != {"type": "null"}]
        inner = given[0].get("items", given[0]) if len(given) == 1 else {}
        if "title" in node and ("enum" in inner or inner.get("type") == "object"):
            inner.setdefault("title", node["title"])
        node = list(node.values())
    for part in node if isinstance(node, list) else ():
        _name_inline_types(part)


def _leave_form_blank(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    """The page at /docs fills a form's field with its example, or else invents one."""
    if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
        fields = schemas[form["schema"]["$ref"].rpartition("/")[2]]["properties"]
        fields["file"]["items"]["format"] = "binary"
        for name in fields.keys() - {"file"}:
            if "default" not in fields[name]:
                fields[name]["examples"] = [""]


def _add_problems(operation: dict[str, Any], method: str, path: str) -> None:
    statuses = tuple(_PROBLEMS) if needs_write_key(method, path) else _READING_PROBLEMS
    if path in OPEN_PATHS:
        statuses = ("403", "408", "422", "431", "503")
    else:
        # The empty choice stands for loopback with no key set.
        operation["security"] = [*({name: []} for name in _SECURITY_SCHEMES), {}]
    if not any(each["name"] == "if-none-match" for each in operation.get("parameters", ())):
        statuses = tuple(status for status in statuses if status != "412")
    for status in statuses:
        operation["responses"][status] = {"$ref": f"#/components/responses/{status}"}
