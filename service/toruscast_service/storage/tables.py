"""Data as flat named columns, and those as the bytes of a chunk.

A series has `time`, `phi`, `theta` and `covariate/NAME`. Where an operator has set a value by
hand, `corrected/COLUMN` is 1. Pairs have `x.phi`, `x.theta`, `y.phi` and `y.theta`. Guidance has
`issued`, `known` and `valid` in place of a series' `time`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson
import zstandard
from numpy.typing import NDArray

from toruscast.circular.angles import Angles, Rows
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Data, Pairs, Series

Table = dict[str, NDArray[Any]]

COVARIATE, CORRECTED = "covariate/", "corrected/"
_PAIR_COLUMNS = ("x.phi", "x.theta", "y.phi", "y.theta")
_RUN_TIMES = ("issued", "known", "valid")
_NO_RUNS: Table = dict.fromkeys(_RUN_TIMES, np.empty(0, "datetime64[s]"))


def from_data(data: Data) -> Table:
    if isinstance(data, Pairs):
        return dict(zip(_PAIR_COLUMNS, (*data.x, *data.y), strict=True))
    return {"time": data.time} | _values(data)


def from_guidance(guidance: Guidance) -> Table:
    return {name: getattr(guidance, name) for name in _RUN_TIMES} | _values(guidance)


def _values(data: Series | Guidance) -> Table:
    covariates = {COVARIATE + name: values for name, values in data.covariates.items()}
    return data.angles._asdict() | covariates


def to_pairs(table: Table) -> Pairs:
    columns = [table[name] for name in _PAIR_COLUMNS]
    return Pairs(Angles(*columns[:2]), Angles(*columns[2:]))


def to_series(table: Table) -> Series:
    return Series(table["time"], Angles(table["phi"], table["theta"]), _covariates(table))


def to_guidance(tables: Sequence[Table]) -> Guidance:
    table = concatenate(tables or [_NO_RUNS])
    angles = Angles(column(table, "phi"), column(table, "theta"))
    return Guidance(table["issued"], table["known"], table["valid"], angles, _covariates(table))


def _covariates(table: Table) -> Table:
    return {
        name.removeprefix(COVARIATE): values
        for name, values in table.items()
        if name.startswith(COVARIATE)
    }


def length(table: Table) -> int:
    return len(next(iter(table.values())))


def column(table: Table, name: str) -> NDArray[Any]:
    """A column, or NaN throughout where the table lacks it."""
    return table[name] if name in table else np.full(length(table), np.nan)


def take(table: Table, rows: Rows) -> Table:
    return {name: values[rows] for name, values in table.items()}


def concatenate(tables: Sequence[Table]) -> Table:
    names = dict.fromkeys(name for table in tables for name in table)
    return {name: np.concatenate([column(table, name) for table in tables]) for name in names}


def encode(table: Table) -> bytes:
    """A line of JSON that names the columns, then their little-endian doubles in Zstandard."""
    header = orjson.dumps({"format_version": 1, "columns": list(table)})
    matrix = np.array([values.astype("<f8") for values in table.values()])
    return header + b"\n" + zstandard.compress(matrix.tobytes())


def decode(chunk: bytes) -> Table:
    names, body = _names(chunk), chunk.partition(b"\n")[2]
    matrix = np.frombuffer(zstandard.decompress(body), "<f8").reshape(len(names), -1)
    table: Table = dict(zip(names, matrix, strict=True))
    for name in table.keys() & {"time", *_RUN_TIMES}:
        table[name] = table[name].astype(np.int64).astype("datetime64[s]")
    return table


def covariates_in(chunks: Mapping[str, bytes]) -> tuple[str, ...]:
    names = dict.fromkeys(name for chunk in chunks.values() for name in _names(chunk))
    return tuple(name.removeprefix(COVARIATE) for name in names if name.startswith(COVARIATE))


def _names(chunk: bytes) -> list[str]:
    names: list[str] = orjson.loads(chunk[: chunk.index(b"\n")])["columns"]
    return names
