"""Observations and runs as tables to write, which are read back to the same values.

An export states its unit and its convention, and names every column exactly. So it is known by
those two statements, and nothing about it is guessed.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from toruscast.circular.angles import ANGLE_NAMES, FULL_TURN, AngleName, Floats, Units, from_radians
from toruscast.data.conventions import MARINE_LABELS
from toruscast.data.guidance import Guidance
from toruscast.data.names import is_direction_name
from toruscast.data.observations import Data, Pairs, Series
from toruscast.errors import InputError
from toruscast.io.columns import COVARIATE_UNITS
from toruscast.io.options import PAIR_FIELDS
from toruscast.io.quality import Export
from toruscast.io.tables.facts import stated_facts
from toruscast.io.tables.headings import Heading, heading
from toruscast.io.tables.table import Cells, Table
from toruscast.io.writing import CF_UNITS, OutputTable, has_meaning, without_escape
from toruscast.records import iso_duration

Place = Mapping[str, str | float | None]
"""Any of `station`, `station_name`, `latitude` and `longitude`."""

_MARKS = ("angle_units", "convention")
_PLACE = ("station", "latitude", "longitude")
_FACTS = (*_MARKS, *_PLACE, "station_name", "phi_label", "theta_label", "delay", "hindcast")
_TIMES = ("time", "issued", "valid", "known")
_ANGLES = (*ANGLE_NAMES, *PAIR_FIELDS)
_CONVENTIONS = {"coming from": "from", "going to": "to"}
_PLAIN_NUMBER = str.maketrans(",−", ".-")
_PREFIXED = re.compile("(covariate|direction):(.+)")


def observations_table(
    data: Data, units: Units, directions: Sequence[AngleName], place: Place
) -> OutputTable:
    """A row for each time, or each pair. Of a series, it has these `directions`."""
    columns: dict[str, Any]
    if isinstance(data, Pairs):
        columns = {n: _in(units, a) for n, a in zip(PAIR_FIELDS, (*data.x, *data.y), strict=True)}
    else:
        columns = {"time": data.time} | _values(data, units, directions, data.angle_units)
    angles = data.angle_units if isinstance(data, Series) else ()
    attributes = {_column_name(n, is_direction=True): {"units": CF_UNITS[units]} for n in angles}
    return OutputTable(columns, units, data.description.labels, place, attributes)


def runs_table(
    runs: Guidance, units: Units, place: Place, *, hindcast: bool, delay: timedelta | None
) -> OutputTable:
    """A row for each run and valid time, with the time from which the run is known."""
    times = ("valid",) if hindcast else ("issued", "valid", "known")
    given = [name for name in ANGLE_NAMES if runs.angles.having([name]).any()]
    columns = {name: getattr(runs, name) for name in times}
    timing = {
        "hindcast": "true" if hindcast else None,
        "delay": None if hindcast or delay is None else iso_duration(delay),
    }
    return OutputTable(
        columns | _values(runs, units, given or ANGLE_NAMES, None),
        units,
        facts={**place, **timing},
        attributes={"known": {"long_name": "time from which the run is used"}},
    )


def _values(
    data: Series | Guidance,
    units: Units,
    directions: Sequence[AngleName],
    angle_units: Mapping[str, Units] | None,
) -> dict[str, Any]:
    columns: dict[str, Any] = {name: _in(units, getattr(data.angles, name)) for name in directions}
    for name, values in data.covariates.items():
        given = (angle_units or {}).get(name)
        scale = FULL_TURN[units] / FULL_TURN[given or units]
        columns[_column_name(name, is_direction=given is not None)] = values * scale
    return columns


def _in(units: Units, radians: Floats) -> Floats:
    """Radians are the library's own numbers, so they are not rounded."""
    return radians if units == "radians" else from_radians(radians, units)


def _column_name(covariate: str, *, is_direction: bool) -> str:
    """Its own name, unless a reader would take that for something else or tidy its spaces."""
    if (
        covariate not in (*_FACTS, *_TIMES)
        and (covariate in COVARIATE_UNITS or not has_meaning(covariate))
        and covariate == " ".join(covariate.split())
        and is_direction == is_direction_name(covariate)
        and not _PREFIXED.match(covariate)
    ):
        return covariate
    escaped = re.sub(r"[\s%]", lambda found: quote(found[0]), covariate)
    return f"{'direction' if is_direction else 'covariate'}:{escaped}"


def is_export(names: Any) -> bool:
    """Whether a table with these columns, or a NetCDF file with these attributes, is one."""
    return all(mark in names for mark in _MARKS)


def exported(table: Table, stated: Mapping[str, Any]) -> Table:
    """The table with each column in the role that its name gives it, and with its facts."""
    units, convention = str(stated.get("angle_units")), str(stated.get("convention"))
    if units not in FULL_TURN or convention not in _CONVENTIONS:
        raise InputError(
            'angle_units, convention: every row must say the same: "degrees" or "radians", and '
            '"coming from" or "going to". Mend the two columns, or remove them.'
        )
    try:
        export = Export(
            name=stated.get("station_name"),
            latitude=stated.get("latitude") and str(stated["latitude"]).translate(_PLAIN_NUMBER),
            labels={name: stated.get(f"{name}_label", usual) for name, usual in MARINE_LABELS},
            delay=stated.get("delay"),
            hindcast=stated.get("hindcast", False),
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg']}; mend or remove it.") from None

    def in_role(column: Heading) -> Heading:
        own = replace(heading(column.position, column.name), example=column.example)
        if column.name in _ANGLES:
            return replace(own, remark=units, direction=_CONVENTIONS[convention])  # type: ignore[arg-type]
        if column.name in (*_TIMES, *_PLACE):
            return replace(own, role=own.role or "known")
        name, is_direction = column.name, is_direction_name(column.name)
        if prefixed := _PREFIXED.fullmatch(name):
            name, is_direction = unquote(prefixed[2]), prefixed[1] == "direction"
        return Heading(column.position, name, "covariate", 0, "", None, units * is_direction, None)

    constant = {*_FACTS} - {name for name in _PLACE if name not in stated}
    headings = [in_role(c) for c in table.headings if c.name and c.name not in constant]
    facts = stated_facts({name: stated.get(name) for name in _PLACE})
    return replace(table, headings=headings, facts=facts, from_program=True, export=export)


def with_facts_of_columns(table: Table, *, is_text: bool = False) -> Table:
    """An export whose facts are repeated on every row, as such; any other table as it is."""
    if not is_export([column.name for column in table.headings]):
        return table
    plain = without_escape if is_text else str
    headings = [replace(column, name=plain(column.name)) for column in table.headings]
    facts = [column for column in headings if column.name in _FACTS]
    cells = table.read(facts).cells
    marks = {c.name: _plain_words(cells[c.position]) for c in facts if c.name in _MARKS}
    # Comments, blank lines and the header of a second export that follows state neither.
    rows = np.isin(marks["angle_units"], [*FULL_TURN]) & np.isin(
        marks["convention"], [*_CONVENTIONS]
    )
    if not rows.any():
        return table
    stated = {name: " and ".join(dict.fromkeys(words[rows])) for name, words in marks.items()}
    for column in (column for column in facts if column.name not in _MARKS):
        distinct = cells[column.position][rows].dropna().unique()
        # The first cell as it was written, since "007" and "NA" are names.
        written = column.example if rows[0] else ""
        if len(distinct) <= 1 and (text := written or "".join(map(str, distinct))):
            stated[column.name] = plain(text)
    return exported(replace(table, headings=headings), stated)


def _plain_words(cells: Cells) -> NDArray[Any]:
    codes, distinct = cells.factorize()
    words = np.array([*(str(t).strip(". ").casefold() for t in distinct), ""], object)
    return np.asarray(words[codes])
