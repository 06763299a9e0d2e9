"""Pydantic's findings as one sentence that names the field, the cause and the remedy."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from toruscast.errors import InputError

M = TypeVar("M", bound=BaseModel)

_SHOWN = 3
_LONGEST_FIELD = 120
_REWORDED = {
    "extra_forbidden": "this field is unknown; check its spelling, or leave it out",
    "missing": "this field is required; add it",
    "too_short": "this has too few entries",
    "time_delta_parsing": 'this is not a duration; write it in ISO 8601, such as "PT6H" or "P90D"',
}
_MISPLACED = {
    ("series",): "this route takes the series itself; send what is inside it",
    ("time",): 'this is unknown here; put the columns of a series inside "series"',
    ("valid",): 'this is unknown here; runs go inside "guidance", or to …/guidance/{source}',
    ("y",): 'this is unknown here; pairs to fit go inside "pairs"',
}
_NOT_A_NUMBER = ("finite_number", "float_type")


def parse(schema: type[M], body: bytes) -> M:
    try:
        return schema.model_validate_json(body)
    except ValidationError as error:
        raise InputError(describe(error.errors(include_url=False, include_input=False))) from None


def describe(findings: Sequence[Mapping[str, Any]]) -> str:
    """Never echoes the input, which can be huge, or hold values that JSON cannot."""
    sentences = [_sentence(finding) for finding in findings[:_SHOWN]]
    if len(findings) > _SHOWN:
        sentences.append(f"There are {len(findings) - _SHOWN} more faults.")
    return " ".join(sentences)


def _sentence(finding: Mapping[str, Any]) -> str:
    place = finding["loc"]
    cause = _REWORDED.get(finding["type"]) or finding["msg"].removeprefix("Value error, ")
    if finding["type"] == "json_invalid":
        cause += "; send plain JSON in UTF-8, with no byte order mark and not gzipped"
    if finding["type"] in _NOT_A_NUMBER and place and isinstance(place[-1], int):
        cause = "this is not a finite number; send null for a missing value"
    if finding["type"] == "extra_forbidden" and tuple(place) in _MISPLACED:
        cause = _MISPLACED[tuple(place)]
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)
    sentence = f"{field[1:_LONGEST_FIELD]}: {cause}" if field else cause
    return sentence.removesuffix(".") + "."
