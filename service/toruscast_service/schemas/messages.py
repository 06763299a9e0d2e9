"""Faults in the input, each as a sentence that names the field, the cause and the remedy."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from toruscast.errors import InputError
from toruscast_service.schemas.common import Fault

M = TypeVar("M", bound=BaseModel)

_SHOWN, _LISTED = 3, 100
_LEADING_FIELDS = re.compile(r"((?:[a-z]|Idempotency-)[\w.\[\]-]*(?:, [a-z_]+)*): ")
_LONGEST_FIELD = 120
_REWORDED = {
    "extra_forbidden": "this field is unknown; check its spelling, or leave it out",
    "missing": "this field is required; add it",
    "too_short": "this has too few entries",
    "time_delta_parsing": 'this is not a duration; write it in ISO 8601, such as "PT6H" or "P90D"',
}
_MISPLACED = {
    ("series",): "this route takes the columns themselves; send what is inside it",
    ("time",): 'this is unknown here; put the columns of a series inside "series"',
    ("valid",): 'this is unknown here; runs go inside "guidance", or to …/guidance/{source}',
    ("y",): 'this is unknown here; pairs to fit go inside "pairs"',
}
_NOT_A_NUMBER = ("finite_number", "float_type")


class InvalidFieldsError(InputError):
    """Its arguments are the message and the faults, so that it can cross between processes."""

    def __str__(self) -> str:
        return str(self.args[0])


def parse(schema: type[M], body: bytes) -> M:
    try:
        return schema.model_validate_json(body)
    except ValidationError as error:
        raise refusal_of(error.errors(include_url=False, include_input=False)) from None


def refusal_of(findings: Sequence[Mapping[str, Any]]) -> InvalidFieldsError:
    return InvalidFieldsError(describe(findings), [_fault(each) for each in findings[:_LISTED]])


def faults_of(error: InputError) -> list[Fault]:
    """The library's messages start with their field, after those of the tables that hold it."""
    if isinstance(error, InvalidFieldsError) and len(error.args) > 1:
        return list(error.args[1])
    path, detail = [], printable(str(error))
    while named := _LEADING_FIELDS.match(detail):
        path.append(named[1])
        detail = detail[named.end() :]
    fields = path.pop().split(", ") if path else []
    named_faults = [Fault(field=".".join([*path, field]), detail=detail) for field in fields]
    return named_faults or [Fault(field=None, detail=detail)]


def printable(text: str) -> str:
    """A message may quote a user's text, in which a lone surrogate is possible."""
    return text.encode(errors="replace").decode()


def describe(findings: Sequence[Mapping[str, Any]]) -> str:
    """Never echoes the input, which can be huge, or hold values that JSON cannot."""
    faults = map(_fault, findings[:_SHOWN])
    sentences = [f"{each.field}: {each.detail}" if each.field else each.detail for each in faults]
    if len(findings) > _SHOWN:
        sentences.append(f"There are {len(findings) - _SHOWN} more faults.")
    return " ".join(sentences)


def _fault(finding: Mapping[str, Any]) -> Fault:
    place = finding["loc"]
    cause = _REWORDED.get(finding["type"]) or finding["msg"].removeprefix("Value error, ")
    if finding["type"] == "json_invalid":
        cause += "; send plain JSON in UTF-8, with no byte order mark and not gzipped"
    if finding["type"] in _NOT_A_NUMBER and place and isinstance(place[-1], int):
        cause = "this is not a finite number; send null for a missing value"
    if finding["type"] == "extra_forbidden" and tuple(place) in _MISPLACED:
        cause = _MISPLACED[tuple(place)]
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    detail = printable(cause.removesuffix(".") + ".")
    return Fault(field=printable(field[1:_LONGEST_FIELD]) or None, detail=detail)
