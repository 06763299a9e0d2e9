"""From tables of any format to runs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd

from toruscast.circular.angles import Floats
from toruscast.data.guidance import run_keys, split_run_keys
from toruscast.data.names import is_direction_name
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.assembly import Account
from toruscast.io.columns import Column, ColumnUse
from toruscast.io.guidance.assembly import KNOWN, assemble_guidance
from toruscast.io.guidance.selection import RunColumns, choose_model, run_columns
from toruscast.io.options import GuidanceOptions
from toruscast.io.quality import LoadedGuidance
from toruscast.io.series.interpret import Extract, TableReader
from toruscast.io.series.joining import joined
from toruscast.io.series.precedent import Request
from toruscast.io.series.rows import Rows
from toruscast.io.series.selection import select_series
from toruscast.io.tables.cells import numbers, texts
from toruscast.io.tables.headings import Heading, best_matches
from toruscast.io.tables.table import Cells, Table
from toruscast.io.times.dates import after
from toruscast.io.times.utc import parse_iso, to_utc

_LEAD_UNITS = {
    "minutes": (60, re.compile(r"(\b|lead|time)min(ute)?s?\b")),
    "seconds": (1, re.compile(r"(\b|lead|time)s(ec(ond)?s?)?\b")),
    "days": (86400, re.compile(r"(\b|lead|time)d(ays?)?\b")),
    "hours": (3600, re.compile(r"h(ou)?rs?\b|\bh\b|leadh|^fh|^tau")),
}


def extract_runs(
    table: Table, request: Request, options: GuidanceOptions, stated: str | None
) -> Extract:
    """One table's columns, with an issue time for each row if it has any, or one is `stated`."""
    columns = run_columns(table.headings, options, dated=stated is not None)
    reader = TableReader(table, request)
    with _about("valid"):
        selection = select_series(columns.others, request, timed=columns.has_valid)
    if not selection.measured:
        return Extract({}, reader.account, unread=table.headings)
    known = best_matches(table.headings, "known")
    rows = reader.station_rows(selection, [*columns.wanted, *known])
    rows = _with_whole_issue_times(rows, columns)
    rows = _of_the_model(rows, columns, options)
    if columns.has_valid:
        with _about("valid"):
            rows = reader.with_times(rows, "valid", selection.time)
    if columns.issued:
        with _about("issued"):
            rows = reader.with_times(rows, "issued", columns.issued)
    elif stamp := stated or (None if options.hindcast else table.facts.issued):
        start = _issue_time(stamp, options.timezone or table.facts.zone)
        rows = replace(rows, times=rows.times | {"issued": np.repeat(start, len(rows.measured))})
        reader.account.times["issued"] = ColumnUse(name=stamp, units="UTC")
    if len(rows.times) < 2 and (columns.lead or options.leads):
        rows = _with_leads(rows, columns.lead, options, reader.account)
    elif columns.lead and columns.lead.rank == 0:
        _require_one_clock(rows, columns.lead)
    # A point forecast starts at midnight or on the hour, whenever its run was made.
    if "issued" in rows.times and not columns.issued and (table.facts.zone or not stated):
        rows = _from_the_issue_time(rows, reader.account)
    if known and options.delay is None:
        rows = reader.with_times(rows, "known", {"time": known[0]})
    extract = reader.extract(rows, selection, rows.times["valid"])
    if "known" in rows.times:
        seconds = rows.times["known"].view(np.int64).astype(float)
        extract.columns[KNOWN] = Column.of(seconds, ColumnUse(name="known"))
    unread = [c for c in extract.unread if c in columns.others and is_direction_name(c.name)]
    issued = None if options.hindcast else rows.times.get("issued")
    return replace(extract, unread=unread, issued=issued)


def join_runs(
    extracts: Sequence[Extract],
    request: Request,
    options: GuidanceOptions,
    arrival: datetime | np.datetime64 | None,
) -> LoadedGuidance:
    dated = [extract.issued for extract in extracts if extract.issued is not None]
    if dated and len(dated) < sum(bool(extract.columns) for extract in extracts):
        raise InputError("issued: some of the files give no issue time; set issued for each file.")
    runs = np.unique(np.concatenate(dated)) if dated else None
    whole = joined([_keyed(extract, runs) for extract in extracts], request)
    assert whole.time is not None
    issued, valid = (None, whole.time) if runs is None else split_run_keys(whole.time, runs)
    if runs is not None and len(runs) > 1 and np.all(issued == valid) and not whole.account.export:
        raise InputError(
            "hindcast: each row is valid at its own issue time, so these are analyses and not "
            "forecasts; set hindcast, or set issued to the right column."
        )
    whole.account.options |= options.model_dump(mode="json", exclude_defaults=True)
    return assemble_guidance(
        issued,
        valid,
        whole.columns,
        whole.account,
        delay=options.delay,
        hindcast=options.hindcast,
        arrival=arrival,
    )


def _keyed(extract: Extract, runs: Times | None) -> Extract:
    """With each run on a stretch of time of its own, so that tables join as those of a series."""
    if runs is None or extract.issued is None or extract.time is None:
        return extract
    return replace(extract, time=run_keys(extract.issued, extract.time, runs))


@contextmanager
def _about(field: str) -> Iterator[None]:
    """What is said of a series' `time` is said here of one of a run's two."""
    try:
        yield
    except InputError as error:
        error.args = (re.sub(r"^time(?=:)|(?<=set )time\b", field, str(error)), *error.args[1:])
        raise


def _with_whole_issue_times(rows: Rows, columns: RunColumns) -> Rows:
    """A spreadsheet's merged cells give the issue time only on a run's first row."""
    issue_cells = {c.position: rows.cells[c.position] for c in columns.issued.values()}
    filled = {i: cells.ffill() for i, cells in issue_cells.items() if cells.isna().mean() >= 0.5}
    issue_cells |= filled
    if "date" in columns.issued:  # A cycle may be written `00z`.
        cycle = columns.issued["time"]
        if re.fullmatch(r"\d\d?[zZ]", cycle.example):
            hours = issue_cells[cycle.position].str.upper()
            issue_cells[cycle.position] = hours.str.replace("Z", ":00Z")
    return replace(rows, cells=rows.cells | issue_cells)


def _of_the_model(rows: Rows, columns: RunColumns, options: GuidanceOptions) -> Rows:
    if columns.model is None:
        return rows
    names = np.strings.strip(texts(rows.cells[columns.model.position].ffill()))
    models = pd.unique(names[rows.measured]).tolist()
    return rows.take(names == choose_model(models, options.model)) if models else rows


def _issue_time(stamp: str, zone: str | None) -> Times:
    time, local = parse_iso([stamp])
    time = to_utc(time, local, zone, lambda _: "issued", observed=False)
    if np.isnat(time).any():
        raise InputError(f'issued: {stamp!r} is no clear time; write it as "2024-03-01T06:00Z".')
    return time


def _with_leads(
    rows: Rows, column: Heading | None, options: GuidanceOptions, account: Account
) -> Rows:
    """The valid times from the issue times, or the reverse."""
    if not rows.times:
        raise InputError(
            "issued: the leads need an issue time; set issued to it, or to its column."
        )
    ((given, times),) = rows.times.items()
    if column is None:
        seconds = _in_turn(_seconds(pd.Series(options.leads), "lead", 3600), times)
    else:
        unit, cells = _lead_unit(column), rows.cells[column.position]
        if unit is None and cells.dtype.kind in "fiu":
            account.notes.append(f"{column.name} states no unit, and was read in hours.")
        account.times["lead"] = ColumnUse(name=column.name, units=unit or "hours")
        seconds = _seconds(cells, column.name, _LEAD_UNITS[unit or "hours"][0])
    if (unread := ~(np.abs(seconds) < 1e9) & rows.measured).any():
        raise InputError(
            f"lead: {rows.place(int(unread.argmax())).lower()} has no lead that can be read; "
            'write leads in hours, or as "PT6H".'
        )
    other, sign = ("valid", 1) if given == "issued" else ("issued", -1)
    rows = replace(rows, times=rows.times | {other: after(times, sign * seconds)})
    return rows.take(np.abs(seconds) < 1e9)


def _lead_unit(column: Heading) -> str | None:
    said = f"{column.key} {column.remark}".casefold()
    return next((unit for unit, (_, words) in _LEAD_UNITS.items() if words.search(said)), None)


def _require_one_clock(rows: Rows, lead: Heading) -> None:
    """Leads that all miss the two times by as much show that those are in different zones."""
    unit = _LEAD_UNITS[_lead_unit(lead) or "hours"][0]
    stated = _seconds(rows.cells[lead.position], lead.name, unit)
    known = np.isfinite(stated)
    excess = ((rows.times["valid"] - rows.times["issued"]).view(np.int64) - stated)[known] / 3600
    # Summer time moves a zone by an hour.
    is_steady = len(excess) and np.ptp(excess) <= 1 < np.ptp(stated[known]) / 3600
    if is_steady and abs(hours := np.median(excess)) >= 0.5:
        raise InputError(
            f"valid: the valid times are {abs(hours):g} hours "
            f"{'later' if hours > 0 else 'earlier'} than the issue times plus {lead.name}; "
            "give both times their offsets, or remove the column that is wrong."
        )


def _seconds(cells: Cells, name: str, unit: int) -> Floats:
    """Of durations, or of numbers in a `unit` of that many seconds."""
    if cells.dtype.kind == "m":
        return np.asarray(cells.dt.total_seconds(), np.float64)
    seconds = numbers(cells, name).values * unit
    if (worded := np.isnan(seconds)).any():
        written = pd.Series(texts(cells[worded])).str.strip()
        written = written.str.replace(r"^(?:[fF]|T\+)(\d+)$", r"\1h", regex=True)
        written = written.str.replace(r"^(\d+):(\d\d)$", r"\1h\2min", regex=True)
        spans = pd.to_timedelta(written, errors="coerce")
        seconds[worded] = spans.dt.total_seconds()
    return seconds


def _in_turn(leads: Floats, issued: Times) -> Floats:
    """Each run's rows take the leads in their order."""
    runs = pd.Series(issued).groupby(issued)
    if (sizes := runs.size()).ne(len(leads)).any():
        raise InputError(
            f"lead: {len(leads)} leads were given, but a run has "
            f"{sizes[sizes != len(leads)].iloc[0]} steps; give one lead for each step."
        )
    return leads[runs.cumcount().to_numpy()]


def _from_the_issue_time(rows: Rows, account: Account) -> Rows:
    early = rows.times["valid"] < rows.times["issued"]
    if not 0 < 2 * early.sum() <= len(early):
        return rows
    account.dropped["before_issue"] = int(early.sum())
    return rows.take(~early)
