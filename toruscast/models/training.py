"""Pick the rows that a fit learns from, and refuse data that cannot be fitted."""

from dataclasses import dataclass

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, TURN, difference
from toruscast.data.observations import Data, Pairs, Series, as_instant
from toruscast.data.pairing import pair, tolerance
from toruscast.errors import InputError
from toruscast.models.options import FitOptions

MIN_PAIRS = 8


@dataclass(frozen=True, eq=False)
class Training:
    """Complete pairs, with the series that they were made from, if any."""

    pairs: Pairs
    series: Series | None = None


def prepare(data: Data, options: FitOptions) -> Training:
    """The training rows for these options, or an `InputError` that says why there are none."""
    training = (
        _from_pairs(data, options) if isinstance(data, Pairs) else _from_series(data, options)
    )
    _require_fittable(training.pairs)
    return training


def _from_pairs(pairs: Pairs, options: FitOptions) -> Training:
    for name in ("start", "end", "issue_hour"):
        if getattr(options, name) is not None:
            raise InputError(f"{name}: pairs have no times; leave it out, or send a series.")
    complete = pairs.complete
    if not complete.any():
        raise InputError("There is no complete row; a row needs phi and theta in both x and y.")
    return Training(pairs if complete.all() else pairs.take(complete))


def _from_series(series: Series, options: FitOptions) -> Training:
    if options.lead is None:
        raise InputError('lead: a series is paired by time; give a lead such as "PT6H".')
    if not series.angles.complete.any():
        raise InputError("There is no complete row; a row needs both phi and theta.")
    start, end = (as_instant(moment) if moment else None for moment in (options.start, options.end))
    period = series.between(start, end)
    if not period.angles.complete.any():
        raise InputError(
            "There is no complete row between start and end; "
            f"the data run from {series.time[0]}Z to {series.time[-1]}Z."
        )
    pairs = pair(period, options.lead, issue_hour=options.issue_hour)
    if len(pairs) == 0:
        at_hour = "" if options.issue_hour is None else f" at issue_hour {options.issue_hour}"
        raise InputError(
            f"lead: no complete row{at_hour} has another one {options.lead} later, give or take "
            f"{tolerance(options.lead)}; choose a lead that is a multiple of the data's time step."
        )
    return Training(pairs, period)


def _require_fittable(pairs: Pairs) -> None:
    if len(pairs) < MIN_PAIRS:
        raise InputError(
            f"Too few rows: there are {len(pairs)} complete pairs, and a fit needs at least "
            f"{MIN_PAIRS}. Send more data."
        )
    if not all((np.abs(column) <= 2 * TURN).all() for column in (*pairs.x, *pairs.y)):
        raise InputError("These angles look like degrees; convert them with Angles.from_degrees.")
    for name, predictor in zip(ANGLE_NAMES, pairs.x, strict=True):
        if np.abs(difference(predictor, predictor[0])).max() < 1e-9:
            raise InputError(
                f"The predictor {name} is constant, so its effect cannot be fitted; "
                "check for a stuck sensor, or send a longer period."
            )
