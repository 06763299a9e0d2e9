"""Put checked columns together as runs, and settle when each run became known."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, Angles
from toruscast.data.conventions import MARINE_LABELS
from toruscast.data.guidance import ALWAYS, DEFAULT_DELAY, Guidance, run_keys
from toruscast.data.limits import MAX_DELAY, MAX_RUN_LEAD, limit_guidance
from toruscast.data.merging import TimeOrder
from toruscast.data.observations import Times, as_datetime, as_instant
from toruscast.errors import InputError
from toruscast.io.assembly import (
    Account,
    conflicts_abound,
    in_order,
    like_radians,
    quality_of,
    without_still_rows,
)
from toruscast.io.columns import Column
from toruscast.io.quality import TELLING_ROWS, Quality, radians_as_degrees
from toruscast.io.times.utc import CLOCK_SKEW


def assemble_guidance(
    issued: Times | None,
    valid: Times,
    columns: Mapping[str, Column],
    account: Account,
    *,
    delay: timedelta | None,
    hindcast: bool,
    arrival: datetime | np.datetime64 | None,
) -> tuple[Guidance, Quality]:
    """From phi, theta or both in radians, and covariates, on rows in the order of sending."""
    if len(valid) == 0:
        raise InputError("valid: there are no rows; send a row for each run and valid time.")
    issued, known = _timing(issued, valid, delay, hindcast, _instant(arrival))
    covariates = {name: column for name, column in columns.items() if name not in ANGLE_NAMES}
    angles = {name: column for name, column in columns.items() if name not in covariates}
    angles = without_still_rows(angles, MARINE_LABELS, covariates)

    order = TimeOrder(run_keys(issued, valid, np.unique(issued)))
    conflicts = order.conflicts([column.values for column in columns.values()])
    if conflicts_abound(conflicts, len(order.time)):
        raise InputError(
            f"valid: {conflicts:,} valid times come more than once in one run, with different "
            "values; give each row's issue time, and send each model, member or place alone."
        )
    account.dropped["repeated"] += len(valid) - len(order.time)
    angles, covariates = in_order(angles, order), in_order(covariates, order)
    rows = order.winners(np.zeros(len(valid)))
    absent = np.full(len(rows), np.nan)
    guidance = Guidance(
        issued[rows],
        known[rows],
        valid[rows],
        Angles(*(angles[name].values if name in angles else absent for name in ANGLE_NAMES)),
        {name: column.values for name, column in covariates.items()},
        delay_stated=delay is not None,
    )
    limit_guidance(len(guidance), len(guidance.run_starts))
    counts = {name: np.count_nonzero(~np.isnan(c.values)) for name, c in angles.items()}
    if not any(counts.values()):
        raise InputError("The runs have no direction on any row; send phi, theta or both.")
    if like_radians(angles.values()) and max(counts.values()) >= TELLING_ROWS:
        raise radians_as_degrees()
    quality = quality_of(angles, covariates, account, needed=filter(counts.get, counts))
    return guidance, quality.model_copy(update={"conflicts": conflicts})


def _instant(arrival: datetime | np.datetime64 | None) -> np.datetime64:
    if isinstance(arrival, np.datetime64):
        arrival = as_datetime(arrival)
    arrival = arrival or datetime.now(UTC)
    return as_instant(arrival if arrival.tzinfo else arrival.replace(tzinfo=UTC))


def _timing(
    issued: Times | None,
    valid: Times,
    delay: timedelta | None,
    hindcast: bool,
    arrival: np.datetime64,
) -> tuple[Times, Times]:
    """For each row, when its run was issued and when it became known."""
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
        return np.full(len(valid), ALWAYS), np.full(len(valid), ALWAYS)
    if issued is None:
        if np.mean(valid < arrival - CLOCK_SKEW) > 0.5:
            raise InputError(
                f"issued: there is no issue time, and most valid times are past (from {valid.min()}"
                "), so this is no fresh run; give issued, or set hindcast if it is a hindcast or "
                "a reanalysis."
            )
        return np.full(len(valid), arrival), np.full(len(valid), arrival)
    _require_issued_in_time(issued, valid, arrival)
    if delay is not None:
        return issued, issued + np.timedelta64(delay, "s")
    latest: Times = issued + np.timedelta64(DEFAULT_DELAY, "s")
    known: Times = np.minimum(latest, np.where(issued > arrival, issued, arrival))
    return issued, known


def _require_within_reach(start: Times, valid: Times) -> None:
    if (beyond := valid - start > np.timedelta64(MAX_RUN_LEAD, "s")).any():
        row = int(beyond.argmax())
        raise InputError(
            f"valid: {valid[row]} is more than {MAX_RUN_LEAD.days} days after {start[row]}, which "
            "is as far as a run may reach; check the times, or send shorter runs."
        )


def _require_issued_in_time(issued: Times, valid: Times, arrival: np.datetime64) -> None:
    if issued.max() > arrival + CLOCK_SKEW:
        raise InputError(
            f"issued: {issued.max()} is in the future; give the time at which the run started, "
            "and check the timezone."
        )
    if (early := valid < issued).any():
        row = int(early.argmax())
        raise InputError(
            f"valid: {valid[row]} is before its run was issued, at {issued[row]}; check that the "
            "two are not swapped and are in one timezone, or leave out the earlier rows."
        )
