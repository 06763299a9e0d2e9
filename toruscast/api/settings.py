"""Turn keywords into the library's records of settings."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
from pydantic import ValidationError

from toruscast.errors import InputError
from toruscast.records import R, Record

Settings = Mapping[str, Any]

_DURATIONS = ("lead", "leads", "window", "step")
_OF_RUNS = ("delay", "issued", "valid", "hindcast")
_PANDAS_DURATION = re.compile(r"[\d.]+ *[A-Za-z].*")


def require_known(settings: Settings, known: Collection[str]) -> None:
    for name in settings:
        if name not in known and name in _OF_RUNS and "guidance" in known:
            raise InputError(
                f"{name}: this belongs to one source; give "
                f'guidance={{"name": read_guidance(runs, GuidanceOptions({name}=...))}}.'
            )
        if name not in known:
            close = get_close_matches(name.lower(), known, 1)
            remedy = f"did you mean {close[0]}?" if close else f"give any of {', '.join(known)}."
            raise InputError(f"{name}: there is no such setting here; {remedy}")


def record_from(kind: type[R], settings: Settings, base: Record | None = None) -> R:
    """The record that these settings make. They override those of `base`; others are ignored."""
    names = settings.keys() & kind.model_fields.keys()
    if isinstance(base, kind) and not names:
        return base
    fields = {name: getattr(base, name) for name in base.model_fields_set} if base else {}
    fields |= {name: plain(name, settings[name]) for name in names}
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{place}: {cause}." if place else f"{cause}.") from None


def plain(name: str, value: Any) -> Any:
    """NumPy's scalars, and pandas' way to write a duration, as the records take them."""
    if isinstance(value, list | tuple):
        return [plain(name, each) for each in value]
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if name in _DURATIONS and isinstance(value, str) and _PANDAS_DURATION.fullmatch(value):
        import pandas as pd

        try:
            return pd.Timedelta(value).to_pytimedelta()
        except ValueError:
            raise InputError(f'{name}: {value!r} is no duration; write "PT6H" or "6h".') from None
    return value.item() if isinstance(value, np.generic) else value
