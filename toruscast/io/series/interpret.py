"""From one table of any format to its checked columns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from toruscast.data.conventions import WAVE, WIND
from toruscast.data.limits import MAX_ROWS
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.assembly import PAIR_COLUMNS, Account, without_still_rows
from toruscast.io.columns import Column, ColumnUse, Mask
from toruscast.io.formats.ndbc import has_calendar
from toruscast.io.options import PAIR_FIELDS
from toruscast.io.series import metadata_checks
from toruscast.io.series.measurements import Measurements, label
from toruscast.io.series.places import PLACE_ROLES, at_one_station
from toruscast.io.series.precedent import Request
from toruscast.io.series.rows import Rows, data_rows
from toruscast.io.series.selection import (
    Selection,
    has_times,
    holds_pairs,
    select_pairs,
    select_series,
)
from toruscast.io.tables.cells import as_array, mostly_numbers
from toruscast.io.tables.flags import flags_of
from toruscast.io.tables.headings import Heading, best_matches
from toruscast.io.tables.table import Table
from toruscast.io.times.row_times import RowTimes, TimeStyle, row_times, written_offsets
from toruscast.io.times.utc import refuse_subsecond_steps, to_utc, zone_named
from toruscast.records import PerAngle

# More rows than this without a readable time is a misunderstanding, and not a few bad rows.
_UNTIMED_SHARE = 0.1


@dataclass
class Extract:
    """What one table gives, with its rows as they were sent. Pairs have no `time`."""

    columns: dict[str, Column]
    account: Account
    time: Times | None = None
    time_use: ColumnUse | None = None
    angles: dict[str, Heading] = field(default_factory=dict)
    unread: list[Heading] = field(default_factory=list)


def interpret(table: Table, request: Request) -> Extract:
    account = Account(station=table.facts.station, position=table.facts.position)
    if holds_pairs(table.headings, request.hints):
        return _pairs(table, request, account)
    if request.predictors_only and not (
        has_times(table.headings, request.options) or _indexed_by_time(table)
    ):
        return _predictors(table, request, account)
    return _series(table, request, account)


def labels_of(angles: dict[str, Heading]) -> PerAngle[str]:
    return PerAngle[str](phi=label(angles.get("phi"), WAVE), theta=label(angles.get("theta"), WIND))


def _pairs(table: Table, request: Request, account: Account) -> Extract:
    roles = PAIR_FIELDS[: 2 if request.predictors_only else 4]
    selection = Selection({}, select_pairs(table.headings, request.hints, roles))
    rows = _rows(table, selection, [], request, account)
    measurements = Measurements(table, rows, request, account, timed=False)
    columns = [measurements.angle(heading, role) for role, heading in selection.angles.items()]
    return Extract(dict(zip(PAIR_COLUMNS, columns * 2, strict=False)), account)


def _indexed_by_time(table: Table) -> bool:
    """pandas writes its index, of times or of row numbers, as a first column without a name."""
    if not table.headings or (first := table.headings[0]).name:
        return False
    index = mostly_numbers(table.read([first]).cells[first.position])
    return index is None or bool(np.nanmin(index) > MAX_ROWS)


def _predictors(table: Table, request: Request, account: Account) -> Extract:
    selection = select_series(table.headings, request, timed=False)
    rows = _rows(table, selection, [], request, account)
    columns = Measurements(table, rows, request, account, timed=False).columns(selection)
    absent = Column.of(np.full(len(rows.measured), np.nan), ColumnUse(name=""))
    angles = {name: columns.get(name, absent) for name in ("phi", "theta")}
    angles = without_still_rows(angles, labels_of(selection.angles), columns)
    pairs = dict(zip(PAIR_COLUMNS, [*angles.values()] * 2, strict=True))
    return Extract(pairs, account, angles=selection.angles, unread=_unread(table, selection))


def _series(table: Table, request: Request, account: Account) -> Extract:
    selection = select_series(table.headings, request)
    if not selection.measured:
        return Extract({}, account, unread=table.headings)
    places = [column for column in table.headings if column.role in PLACE_ROLES]
    zones = best_matches(table.headings, "zone")
    rows = _rows(table, selection, [*places, *zones], request, account)
    rows = at_one_station(rows, places, request, account)

    options, earlier = request.options, request.earlier.options
    style = TimeStyle(
        request.hints.time_format,
        request.alone and options.time_format is not None,
        options.date_order,
        earlier.date_order,
        has_calendar(table.headings),
    )
    times = row_times(rows.cells, selection.time, style)
    if times.order:
        account.options["date_order"] = times.order
    name = ", ".join(column.name for column in times.used)
    zone = _zone(table, times, rows, zones, request, account)
    offsets = ", ".join(written_offsets(rows.cells[times.used[-1].position]))
    time, rows = _timed_rows(times, rows, zone, account)
    metadata_checks.require_one_series(time, rows, places)

    columns = Measurements(table, rows, request, account, timed=True).columns(selection)
    time_use = ColumnUse(name=name, units=zone or offsets or "UTC")
    return Extract(columns, account, time, time_use, selection.angles, _unread(table, selection))


def _unread(table: Table, selection: Selection) -> list[Heading]:
    read = {column.position for column in (*selection.measured, *selection.time.values())}
    return [column for column in table.headings if column.position not in read]


def _rows(
    table: Table, selection: Selection, others: list[Heading], request: Request, account: Account
) -> Rows:
    measured = selection.measured
    metadata_checks.check_convention(
        [*selection.angles.values()], table.facts.title, request.options
    )
    account.notes += selection.notes
    flags = [flag for column in measured for flag in flags_of(column, table.flags)]
    if request.options.good_flags and request.alone and not flags:
        raise InputError(
            "good_flags: the file has no quality flag for these columns; leave it out."
        )
    wanted = [*selection.time.values(), *measured, *others, *flags]
    body = table.read(wanted)
    account.position = body.position or account.position
    timed = bool(selection.time)
    # A row of a frame is a row, even without values.
    in_place = not timed and (request.predictors_only or table.from_program)
    return data_rows(body, wanted, measured, account, timed=timed, in_place=in_place)


def _zone(
    table: Table,
    times: RowTimes,
    rows: Rows,
    zones: list[Heading],
    request: Request,
    account: Account,
) -> str | None:
    """Of the times without an offset: as the format has it, the user says, or it was before."""
    asked, stated = request.options.timezone, table.facts.zone
    if asked:
        zone_named(asked)
    if not times.any_local:
        return None
    if stated:
        if asked not in (None, stated):
            account.notes.append(f"The file's times are in {stated}, so timezone was not applied.")
        return stated
    earlier = request.earlier.zone
    account.local_times = bool(asked or not earlier)
    if asked:
        return asked
    use = request.earlier.columns.get("time")
    same_columns = use and use.name == ", ".join(column.name for column in times.used)
    if not (same_columns and request.earlier.options.timezone):
        account.notes += metadata_checks.check_zone(times, rows, zones, table.facts.title)
        if earlier and "," in earlier:
            raise InputError(
                f"timezone: the earlier times had the offsets {earlier}, and these have none; "
                "set timezone to their zone."
            )
        if earlier not in (None, "UTC"):
            account.notes.append(
                f"The times have no offset, and were read in {earlier}, as before."
            )
    return earlier


def _timed_rows(
    times: RowTimes, rows: Rows, zone: str | None, account: Account
) -> tuple[Times, Rows]:
    unread = np.isnat(times.time)
    if unread.any():
        _account_for_unread(unread, times.used, rows, account)
    finest = rows.cells[times.used[-1].position]
    if len(times.used) == 1 or times.used[-1].role in ("time", "second"):
        refuse_subsecond_steps(times.time, as_array(finest), rows.place)
    time = to_utc(times.time, times.local, None if zone == "UTC" else zone, rows.place)
    timed = ~np.isnat(time)
    if timed.all():
        return time, rows
    if (twofold := ~timed & ~unread).any():
        account.notes.append(
            f"{rows.place(int(twofold.argmax()))} is in the hour that the clocks repeat, "
            "and was left out."
        )
    account.dropped["no_time"] = int(np.count_nonzero(~timed & (rows.measured | ~unread)))
    return time[timed], rows.take(timed)


def _account_for_unread(unread: Mask, used: list[Heading], rows: Rows, account: Account) -> None:
    """Titles and footnotes have no time either, but they have no numbers."""
    written = pd.DataFrame({i: rows.cells[column.position].array for i, column in enumerate(used)})
    unread = unread & rows.measured & written.notna().to_numpy().any(axis=1)
    if not unread.any():
        return
    row = int(unread.argmax())
    text = " ".join(str(cell).removesuffix(".0") for cell in written.iloc[row].dropna())[:64]
    found = f"{rows.place(row)}: {text!r} is not a time"
    if unread.sum() > max(2, _UNTIMED_SHARE * len(unread)) or unread[rows.measured].all():
        raise InputError(
            f"{found}; write times as 2005-08-29T06:00:00Z, or set time, date_order or time_format."
        )
    account.notes.append(f"{found}. Such rows were left out.")
