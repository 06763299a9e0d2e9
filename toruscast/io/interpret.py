"""From a table of any format to a series or pairs."""

from itertools import cycle

import numpy as np
import pandas as pd

from toruscast.data.limits import MAX_ROWS
from toruscast.data.observations import Times
from toruscast.errors import InputError
from toruscast.io import cells, metadata_checks
from toruscast.io.assembly import Account, assemble_pairs, assemble_series, without_still_rows
from toruscast.io.columns import ColumnUse, Mask
from toruscast.io.measurements import angle_column, measurements
from toruscast.io.options import PAIR_FIELDS, ReadOptions
from toruscast.io.plan import has_times, holds_pairs, plan_pairs, plan_series
from toruscast.io.quality import Loaded
from toruscast.io.rows import Rows, data_rows
from toruscast.io.table import Table, is_ndbc
from toruscast.io.times import to_utc
from toruscast.io.timing import RowTimes, row_times

# More rows than this without a readable time is a misunderstanding, and not a few bad rows.
_UNTIMED_SHARE = 0.1


def interpret(table: Table, options: ReadOptions, predictors_only: bool) -> Loaded:
    account = Account()
    if holds_pairs(table.headings, options):
        return _pairs(table, options, account, predictors_only)
    if predictors_only and not (has_times(table.headings, options) or _indexed_by_time(table)):
        return _predictors(table, options, account)
    return _series(table, options, account)


def _pairs(table: Table, options: ReadOptions, account: Account, predictors_only: bool) -> Loaded:
    headings = plan_pairs(table.headings, options, PAIR_FIELDS[: 2 if predictors_only else 4])
    metadata_checks.check_convention(headings, table.title, options)
    rows = data_rows(table.read(headings), headings, headings, account, in_place=predictors_only)
    columns = [
        angle_column(rows, heading, direction, options, account)
        for heading, direction in zip(
            headings, cycle([options.phi_direction, options.theta_direction])
        )
    ]
    return assemble_pairs(columns * 2 if predictors_only else columns, account)


def _indexed_by_time(table: Table) -> bool:
    """pandas writes its index, of times or of row numbers, as a first column without a name."""
    first = table.headings[0]
    if first.name:
        return False
    index = cells.mostly_numbers(table.read([first]).cells[first.position])
    return index is None or bool(np.nanmin(index) > MAX_ROWS)


def _predictors(table: Table, options: ReadOptions, account: Account) -> Loaded:
    plan = plan_series(table.headings, options, timed=False)
    metadata_checks.check_convention([plan.phi, *plan.wind], table.title, options)
    rows = data_rows(
        table.read(plan.measured), plan.measured, plan.measured, account, in_place=True
    )
    angles, covariates, labels = measurements(rows, plan, options, account)
    return assemble_pairs(without_still_rows(angles, labels, covariates) * 2, account)


def _series(table: Table, options: ReadOptions, account: Account) -> Loaded:
    plan = plan_series(table.headings, options)
    account.notes += plan.notes
    wanted = [*plan.time.values(), *plan.measured, *plan.sites, *plan.zones]
    rows = data_rows(table.read(wanted), wanted, plan.measured, account)
    times = row_times(rows.cells, plan.time, options, ndbc=is_ndbc(table.headings))
    account.local_times = times.any_local
    account.notes += metadata_checks.check_zone(times, rows, plan.zones, table.title, options)
    metadata_checks.check_convention([plan.phi, *plan.wind], table.title, options)
    time, rows = _timed_rows(times, rows, options, account)
    metadata_checks.require_one_series(time, rows, plan.sites)

    angles, covariates, labels = measurements(rows, plan, options, account)
    zone = options.timezone if options.timezone and account.local_times else "UTC"
    time_use = ColumnUse(name=", ".join(column.name for column in times.used), units=zone)
    return assemble_series(time, time_use, angles, covariates, account, labels)


def _timed_rows(
    times: RowTimes, rows: Rows, options: ReadOptions, account: Account
) -> tuple[Times, Rows]:
    unread = np.isnat(times.time)
    if unread.any():
        written = rows.cells[[column.position for column in times.used]]
        _account_for_unread(unread & written.notna().to_numpy().any(axis=1), written, rows, account)
    time = to_utc(times.time, times.local, options.timezone, rows.place)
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


def _account_for_unread(unread: Mask, written: pd.DataFrame, rows: Rows, account: Account) -> None:
    """Titles and footnotes have no time either, but they have no numbers."""
    unread = unread & rows.measured
    if not unread.any():
        return
    row = int(unread.argmax())
    text = " ".join(str(cell).removesuffix(".0") for cell in written.iloc[row].dropna())[:64]
    found = f"{rows.place(row)}: {text!r} is not a time"
    if unread.sum() > max(2, _UNTIMED_SHARE * len(unread)) or unread[rows.measured].all():
        raise InputError(
            f"{found}; write times as 2005-08-29T06:00:00Z, or set time or date_order."
        )
    account.notes.append(f"{found}. Such rows were left out.")
