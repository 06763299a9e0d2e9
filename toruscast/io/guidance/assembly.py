"""Put checked columns together as runs, and settle when each run became known."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.data.guidance import ALWAYS, DEFAULT_DELAY, Guidance, run_keys, split_run_keys
from toruscast.data.limits import MAX_DELAY, MAX_RUN_LEAD, limit_guidance
from toruscast.data.observations import Times, as_datetime, as_instant
from toruscast.errors import InputError
from toruscast.io.assembly import (
    Account,
    as_arrays,
    conflicts_abound,
    in_time_order,
    like_radians,
    quality_of,
    split,
    without_still_rows,
)
from toruscast.io.columns import Column
from toruscast.io.quality import TELLING_ROWS, LoadedGuidance, radians_as_degrees
from toruscast.io.times.utc import CLOCK_SKEW

KNOWN = "\0known"
"""An export's column of the Unix time from which each run is known. No covariate has this name."""


def assemble_guidance(
    issued: Times | None,
    valid: Times,
    columns: Mapping[str, Column],
    account: Account,
    *,
    delay: timedelta | None,
    hindcast: bool,
    arrival: datetime | np.datetime64 | None,
) -> LoadedGuidance:
    """From phi, theta or both in radians, and covariates, on rows in the order of sending."""
    if len(valid) == 0:
        raise InputError("valid: there are no rows; send a row for each run and valid time.")
    arrived, undated = _instant(arrival), issued is None
    issued = _issue_times(issued, valid, delay, hindcast, arrived)
    # A run that came without an issue time counts as issued on arrival, after its first steps.
    if not (undated or account.export):
        _require_valid_after_issue(issued, valid)
    runs = np.unique(issued)
    keys, columns, conflicts = in_time_order(
        run_keys(issued, valid, runs),
        dict(columns) if account.export else without_still_rows(columns),
        account,
    )
    limit_guidance(len(keys), len(runs))
    if conflicts_abound(conflicts, len(keys)):
        raise InputError(
            f"valid: {conflicts:,} valid times come more than once in one run, with different "
            "values; give each row's issue time, and send each model, member or place alone."
        )
    issued, valid = split_run_keys(keys, runs)
    known = issued if undated else _known(issued, delay, arrived)
    if stated := columns.pop(KNOWN, None):
        known = _as_stated(stated.values, issued, known)
    guidance = Guidance(issued, known, valid, *as_arrays(columns, len(keys)), delay is not None)
    angles, _ = split(columns)
    counts = {name: np.count_nonzero(~np.isnan(c.values)) for name, c in angles.items()}
    if not any(counts.values()):
        raise InputError("The runs have no direction on any row; send phi, theta or both.")
    if like_radians(angles.values()) and max(counts.values()) >= TELLING_ROWS:
        raise radians_as_degrees()
    quality = quality_of(columns, account, needed=[name for name in counts if counts[name]])
    span = {"start": as_datetime(valid.min()), "end": as_datetime(valid.max())}
    return LoadedGuidance(guidance, quality.model_copy(update={"conflicts": conflicts, **span}))


def _instant(arrival: datetime | np.datetime64 | None) -> np.datetime64:
    if isinstance(arrival, np.datetime64):
        arrival = as_datetime(arrival)
    arrival = arrival or datetime.now(UTC)
    return as_instant(arrival if arrival.tzinfo else arrival.replace(tzinfo=UTC))


def _issue_times(
    issued: Times | None,
    valid: Times,
    delay: timedelta | None,
    hindcast: bool,
    arrival: np.datetime64,
) -> Times:
    """For each row, when its run counts as issued."""
    if delay is not None and not (
        isinstance(delay, timedelta) and timedelta() <= delay <= MAX_DELAY
    ):
        raise InputError(
            f"delay: {delay} cannot be used; give a duration from none to {MAX_DELAY.days} days."
        )
    _require_within_reach(np.full(len(valid), arrival) if issued is None else issued, valid)
    if hindcast:
        if issued is not None or delay is not None:
            raise InputError(
                f"{'delay' if issued is None else 'issued'}: a hindcast has no issue times and no "
                "delay; leave them out, or, if these are real runs, leave out hindcast."
            )
        return np.full(len(valid), ALWAYS)
    if issued is None:
        if np.mean(valid < arrival - CLOCK_SKEW) > 0.5:
            raise InputError(
                f"issued: there is no issue time, and most valid times are past (from {valid.min()}"
                "), so this is no fresh run; give issued, or set hindcast if it is a hindcast or "
                "a reanalysis."
            )
        return np.full(len(valid), arrival)
    if issued.max() > arrival + CLOCK_SKEW:
        raise InputError(
            f"issued: {issued.max()} is in the future; give the time at which the run started, "
            "and check the timezone."
        )
    return issued


def _known(issued: Times, delay: timedelta | None, arrival: np.datetime64) -> Times:
    if delay is not None:
        return issued + np.timedelta64(delay, "s")
    latest: Times = issued + np.timedelta64(DEFAULT_DELAY, "s")
    known: Times = np.minimum(latest, np.where(issued > arrival, issued, arrival))
    return known


def _as_stated(seconds: Floats, issued: Times, otherwise: Times) -> Times:
    """Each run is known once all its rows are, and never before its issue."""
    stated = np.where(np.isnan(seconds), otherwise.view(np.int64), seconds).astype(np.int64)
    _, firsts, run = np.unique(issued, return_index=True, return_inverse=True)
    known: Times = np.maximum(np.maximum.reduceat(stated, firsts)[run].view(issued.dtype), issued)
    return known


def _require_within_reach(start: Times, valid: Times) -> None:
    if (beyond := valid - start > np.timedelta64(MAX_RUN_LEAD, "s")).any():
        row = int(beyond.argmax())
        raise InputError(
            f"valid: {valid[row]} is more than {MAX_RUN_LEAD.days} days after {start[row]}, which "
            "is as far as a run may reach; check the times, or send shorter runs."
        )


def _require_valid_after_issue(issued: Times, valid: Times) -> None:
    if (early := valid < issued).any():
        row = int(early.argmax())
        raise InputError(
            f"valid: {valid[row]} is before its run was issued, at {issued[row]}; check that the "
            "two are not swapped and are in one timezone, or leave out the earlier rows."
        )
