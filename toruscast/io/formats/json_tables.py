"""Tables in JSON: records, columns, or names above rows."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import orjson
import pandas as pd

from toruscast.errors import InputError, TooLargeError
from toruscast.io.formats.frames import frame_table
from toruscast.io.tables.facts import stated_facts
from toruscast.io.tables.headings import meaning
from toruscast.io.tables.table import MAX_CELLS, Table, limit_columns

_DEEPEST = 4
_VAGUE = ("direction", "dir", "speed", "height", "value")


def json_tables(content: bytes) -> list[Table]:
    """Each table in the document, with the units and the facts that are stated beside it."""
    _limit_cells(content.count(b","))
    try:
        tables = list(_tables(_parsed(content), {}, {}, ()))
    except InputError:
        raise
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"The JSON cannot be read as a table ({error}); correct it.") from None
    if not tables:
        raise InputError(
            "The JSON holds no table; send a list of records, or a list of values for each column."
        )
    return tables


def _limit_cells(cells: int) -> None:
    if cells > MAX_CELLS:
        raise TooLargeError(f"The JSON has more than {MAX_CELLS:,} values; send it as CSV.")


def _parsed(content: bytes) -> Any:
    # Python's own writer spells a gap NaN, which JSON does not have.
    content = re.sub(rb"(?<=[ :,[])NaN\b", b"null", content.removeprefix(codecs.BOM_UTF8))
    lines = content.split(b"\n", 2)
    if len(lines) > 1 and lines[0].rstrip().endswith(b"}") and lines[1].startswith(b"{"):
        return [orjson.loads(line) for line in content.splitlines() if line.strip()]
    return orjson.loads(content)


def _tables(
    node: Any, facts: Mapping[str, Any], units: Mapping[str, Any], path: tuple[str, ...]
) -> Iterator[Table]:
    if isinstance(node, list) and node and all(isinstance(row, dict) for row in node):
        if len(node) > 1 or not any(isinstance(value, list) for value in node[0].values()):
            if any(key.endswith("_units") for key in node[0]):  # Open-Meteo, for several places.
                raise InputError("The JSON holds several places; send one place at a time.")
            frame = _records(node)
            if path and meaning(f"{path[-1]} direction").role in ("phi", "theta"):
                frame = frame.rename(columns={name: f"{path[-1]}.{name}" for name in _VAGUE})
            yield _table(frame, facts, units)
            return
        node = node[0]
    if not isinstance(node, dict) or len(path) > _DEEPEST:
        return
    facts = {**facts, **node, **_part(node, "meta"), **_geojson_position(node)}
    if "columnNames" in node and "rows" in node:  # ERDDAP.
        names = node["columnNames"]
        units = dict(zip(names, node.get("columnUnits", []), strict=False))
        yield _table(pd.DataFrame(node["rows"], columns=names), facts, units)
    elif "columns" in node and "data" in node:  # pandas' "split".
        yield _table(pd.DataFrame(node["data"], columns=node["columns"]), facts, units)
    elif len(columns := {name: v for name, v in node.items() if _is_column(v)}) > 1:
        yield _table(pd.DataFrame(columns), facts, _part(node, "units") or units)
    elif len(node) > 1 and all(isinstance(v, dict) and "0" in v for v in node.values()):
        yield _table(
            pd.DataFrame({name: list(v.values()) for name, v in node.items()}), facts, units
        )
    else:
        beside = _part(node, "units") or _part(_part(node, "meta"), "units") or units
        for name, child in node.items():
            # Open-Meteo's summaries of each day are no observations.
            if name != "daily" or "hourly" not in node:
                yield from _tables(
                    child, facts, _part(node, f"{name}_units") or beside, (*path, name)
                )


def _part(node: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    part = node.get(name)
    return part if isinstance(part, dict) else {}


def _is_column(values: Any) -> bool:
    return isinstance(values, list) and not any(isinstance(v, list | dict) for v in values[:1])


def _geojson_position(node: Mapping[str, Any]) -> dict[str, Any]:
    coordinates = _part(node, "geometry").get("coordinates", [])
    return dict(zip(("longitude", "latitude"), coordinates, strict=False))


def _records(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """A nested value goes by its own name where that says enough: not so `wind.direction`."""
    width = len(set().union(*rows))
    limit_columns(width)
    _limit_cells(width * len(rows))
    if not any(isinstance(value, dict) for value in rows[0].values()):
        return pd.DataFrame(rows)
    rows = [dict(_leaves(row, "")) for row in rows]
    frame = _records(rows)
    own = {path: path.rpartition(".")[2] for path in frame.columns}
    counts = Counter(own.values())
    return frame.rename(
        columns={
            path: name
            if counts[name] == 1 and name not in _VAGUE
            else ".".join(path.split(".")[-2:])
            for path, name in own.items()
        }
    )


def _leaves(node: Mapping[str, Any], path: str) -> Iterator[tuple[str, Any]]:
    for name, value in node.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{path}{name}.")
        else:
            yield path + name, value


def _table(frame: pd.DataFrame, facts: Mapping[str, Any], units: Mapping[str, Any]) -> Table:
    # A list or a record in a cell is as unreadable as any other text.
    for position, kind in enumerate(frame.dtypes):
        if kind == "object":
            frame.isetitem(position, frame.iloc[:, position].map(str, na_action="ignore").array)
    stated = {name: unit for name, unit in units.items() if isinstance(unit, str)}
    return replace(frame_table(frame, stated), facts=stated_facts(facts))
