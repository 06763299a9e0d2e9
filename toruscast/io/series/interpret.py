"""From one table of any format to its checked columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
import pandas as pd

from toruscast.circular.angles import Indices
from toruscast.data.limits import MAX_ROWS
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io.assembly import PAIR_COLUMNS, Account, without_still_rows
from toruscast.io.columns import Column, ColumnUse, Mask
from toruscast.io.formats.ndbc import has_calendar
from toruscast.io.options import PAIR_FIELDS, DateOrder
from toruscast.io.series import metadata_checks
from toruscast.io.series.measurements import Measurements, labels_of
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
from toruscast.io.times.row_times import RowTimes, TimeStyle, row_times, says_utc, written_offsets
from toruscast.io.times.utc import refuse_subsecond_steps, to_utc, zone_named

# More rows than this without a readable time is a misunderstanding, and not a few bad rows.
_UNTIMED_SHARE = 0.1


@dataclass
class Extract:
    """What one table gives, with its rows as they were sent. Pairs have no `time`."""

    columns: dict[str, Column]
    account: Account
    time: Times | None = None
    angles: dict[str, Heading] = field(default_factory=dict)
    unread: list[Heading] = field(default_factory=list)
    issued: Times | None = None
    """Of each row's run, where `time` is its valid time."""
    row_numbers: Indices | None = None
    """As the table counts its rows. None once tables are stacked."""


def interpret(table: Table, request: Request) -> Extract:
    reader = TableReader(table, request)
    if holds_pairs(table.headings, request.hints):
        return reader.pairs()
    if request.predictors_only and not (
        has_times(table.headings, request.options) or _indexed_by_time(table)
    ):
        return reader.predictors()
    return reader.series()


def _indexed_by_time(table: Table) -> bool:
    """pandas writes its index, of times or of row numbers, as a first column without a name."""
    if not table.headings or (first := table.headings[0]).name:
        return False
    index = mostly_numbers(table.read([first]).cells[first.position])
    return index is None or bool(np.nanmin(index) > MAX_ROWS)


class TableReader:
    """Reads one table, and keeps the account of it."""

    def __init__(self, table: Table, request: Request) -> None:
        self.table, self.request = table, request
        self.account = Account(
            station=table.facts.station, position=table.facts.position, export=table.export
        )
        self._places = [column for column in table.headings if column.role in PLACE_ROLES]
        self._zones = best_matches(table.headings, "zone")

    def pairs(self) -> Extract:
        roles = PAIR_FIELDS[: 2 if self.request.predictors_only else 4]
        selection = Selection({}, select_pairs(self.table.headings, self.request.hints, roles))
        measurements = self._measurements(self._rows(selection, []))
        columns = [measurements.angle(heading, role) for role, heading in selection.angles.items()]
        return Extract(dict(zip(PAIR_COLUMNS, columns * 2, strict=False)), self.account)

    def predictors(self) -> Extract:
        selection = select_series(self.table.headings, self.request, timed=False)
        rows = self._rows(selection, [])
        extract = self.extract(rows, selection, None)
        absent = Column.of(np.full(len(rows.measured), np.nan), ColumnUse(name=""))
        columns = without_still_rows(extract.columns, labels_of(selection.angles))
        angles = [columns.get(name, absent) for name in ("phi", "theta")]
        return replace(extract, columns=dict(zip(PAIR_COLUMNS, angles * 2, strict=True)))

    def series(self) -> Extract:
        headings = self.table.headings
        metadata_checks.refuse_runs(headings, self.request)
        selection = select_series(headings, self.request)
        if not selection.measured:
            return Extract({}, self.account, unread=headings)
        rows = self.with_times(self.station_rows(selection, []), "time", selection.time)
        time = rows.times["time"]
        metadata_checks.require_one_series(time, rows, self._places, headings)
        self.account.notes += metadata_checks.forecast_notes(time, self.table.facts.issued)
        return self.extract(rows, selection, time)

    def station_rows(self, selection: Selection, others: list[Heading]) -> Rows:
        """The rows of the one station that is meant, with the cells of `others` too."""
        rows = self._rows(selection, [*self._places, *self._zones, *others])
        return at_one_station(rows, self._places, self.request, self.account)

    def with_times(self, rows: Rows, name: str, columns: Mapping[str, Heading]) -> Rows:
        """The rows for which these columns give a time, which they then hold under `name`."""
        request, account = self.request, self.account
        style = TimeStyle(
            request.hints.time_format,
            request.alone and request.options.time_format is not None and not request.runs,
            request.options.date_order,
            request.earlier.options.date_order
            or cast(DateOrder, account.options.get("date_order")),
            has_calendar(self.table.headings),
        )
        times = row_times(rows.cells, columns, style)
        if times.order:
            account.options["date_order"] = times.order
        written = ", ".join(column.name for column in times.used)
        zone, finest = self._zone(times, rows, written), rows.cells[times.used[-1].position]
        units = zone or ", ".join(written_offsets(finest)) or "UTC"
        account.times[name] = ColumnUse(name=written, units=units)

        unread = np.isnat(times.time)
        if np.count_nonzero(unread):
            _account_for_unread(unread, times.used, rows, account)
        if not request.runs and (len(times.used) == 1 or times.used[-1].role in ("time", "second")):
            refuse_subsecond_steps(times.time, as_array(finest), rows.place)
        zone = None if zone == "UTC" else zone
        time = to_utc(times.time, times.local, zone, rows.place, observed=not request.runs)
        rows, timed = replace(rows, times=rows.times | {name: time}), ~np.isnat(time)
        if timed.all():
            return rows
        if (twofold := ~timed & ~unread).any():
            account.notes.append(
                f"{rows.place(int(twofold.argmax()))} is in the hour that the clocks repeat, "
                "and was left out."
            )
        account.dropped["no_time"] += int(np.count_nonzero(~timed & (rows.measured | ~unread)))
        return rows.take(timed)

    def extract(self, rows: Rows, selection: Selection, time: Times | None) -> Extract:
        read = {column.position for column in (*selection.measured, *selection.time.values())}
        unread = [column for column in self.table.headings if column.position not in read]
        columns = self._measurements(rows).columns(selection)
        return Extract(
            columns, self.account, time, selection.angles, unread, row_numbers=rows.row_numbers
        )

    def _measurements(self, rows: Rows) -> Measurements:
        return Measurements(self.table, rows, self.request, self.account, timed=bool(rows.times))

    def _rows(self, selection: Selection, others: list[Heading]) -> Rows:
        table, request, measured = self.table, self.request, selection.measured
        metadata_checks.check_convention(
            [*selection.angles.values()], table.facts.title, request.options
        )
        self.account.notes += selection.notes
        flags = [flag for column in measured for flag in flags_of(column, table.flags)]
        if request.options.good_flags and request.alone and not flags:
            raise InputError(
                "good_flags: the file has no quality flag for these columns; leave it out."
            )
        wanted = [*selection.time.values(), *measured, *others, *flags]
        body = table.read(wanted)
        self.account.position = body.position or self.account.position
        timed = bool(selection.time) or request.runs
        # A row of a frame is a row, even without values.
        in_place = not timed and (request.predictors_only or table.from_program)
        return data_rows(body, wanted, measured, self.account, timed=timed, in_place=in_place)

    def _zone(self, times: RowTimes, rows: Rows, written: str) -> str | None:
        """Of the times without an offset: as the format has it, the user says, or it was before."""
        request, facts, notes = self.request, self.table.facts, self.account.notes
        asked, earlier = request.options.timezone, request.earlier.zone
        if asked:
            zone_named(asked)
        if not times.any_local:
            return None
        if facts.zone:
            if asked not in (None, facts.zone):
                notes.append(f"The file's times are in {facts.zone}, so timezone was not applied.")
            return facts.zone
        self.account.local_times = bool(asked or not earlier)
        if asked:
            return asked
        if not earlier and not any(map(says_utc, times.used)):
            self.account.assumed.add("timezone")
        use = request.earlier.columns.get("time")
        if not (use and use.name == written and request.earlier.options.timezone):
            notes += metadata_checks.check_zone(times, rows, self._zones, facts.title)
            if earlier and "," in earlier:
                raise InputError(
                    f"timezone: the earlier times had the offsets {earlier}, and these have none; "
                    "set timezone to their zone."
                )
            if earlier not in (None, "UTC"):
                notes.append(f"The times have no offset, and were read in {earlier}, as before.")
        return earlier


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
