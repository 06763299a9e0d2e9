"""Pick the rows that a fit learns from, and refuse data that cannot be fitted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, TURN, Angles, Floats, Indices, Mask, difference
from toruscast.data.observations import Data, Pairs, Series, as_instant
from toruscast.data.pairing import pair, pair_each, tolerance
from toruscast.data.stuck_sensors import without_stuck
from toruscast.data.thinning import spread_rows
from toruscast.errors import InputError
from toruscast.models.options import FitOptions, ModelOptions
from toruscast.records import duration

MIN_PAIRS = 8

# Pairs from one time share most of their weather, so more than these add little to a shared fit.
_SHARED_PAIRS = 9000


@dataclass(frozen=True, eq=False)
class Training:
    """Pairs, with the series that they were made from, if any.

    A direction is NaN on the rows where it has no pair.
    """

    pairs: Pairs
    series: Series | None = None
    counts: Mapping[timedelta, tuple[int, int]] = field(default_factory=dict)
    """Where the pairs are a sample of several leads', how many each direction has at each."""

    @cached_property
    def angles(self) -> list[int]:
        """The directions that have pairs enough: 0 for phi and 1 for theta."""
        counts = np.count_nonzero(~np.isnan(self.pairs.y), axis=1)
        return [angle for angle in range(2) if counts[angle] >= MIN_PAIRS]

    def of(self, angle: int) -> Pairs:
        """The pairs that have this direction."""
        return self._where(~np.isnan(self.pairs.y[angle]))

    @cached_property
    def paired(self) -> "Training":
        """With only the pairs that have both directions."""
        return replace(self, pairs=self._where(self.pairs.complete))

    def at(self, lead: timedelta) -> Mask:
        """Which pairs have this lead."""
        return np.asarray(self.pairs.lead == np.timedelta64(lead, "s"))

    def in_folds(self, data: Series, fold: Indices) -> "Training":
        """Given the fold of each row of the series, each pair is in that of its predictor."""
        rows = data.time.searchsorted(np.asarray(self.pairs.time))
        return replace(self, pairs=replace(self.pairs, fold=fold[rows]))

    def _where(self, rows: Mask) -> Pairs:
        return self.pairs if rows.all() else self.pairs.take(rows)


def prepare(data: Data, options: FitOptions, fold: Indices | None = None) -> Training:
    """The training rows for these options, or an `InputError` that says why there are none.

    `fold` says which fold of cross-validation each row of the data is in.
    """
    if isinstance(data, Pairs):
        training = _from_pairs(data if fold is None else replace(data, fold=fold), options)
    else:
        training = _from_series(data, options)
        training = training if fold is None else training.in_folds(data, fold)
    if not training.angles:
        most = max(len(training.of(angle)) for angle in range(2))
        raise InputError(
            f"Too few rows: there are {most} complete pairs, and a fit needs at least "
            f"{MIN_PAIRS}. Send more data."
        )
    return _checked(training)


def prepare_leads(series: Series, options: FitOptions, leads: Sequence[timedelta]) -> Training:
    """A sample of the pairs of all these rising leads, in order of time. There may be none."""
    period = _period(series, options)
    by_lead = [pair_each(period, lead) for lead in leads]
    counts = [tuple(np.count_nonzero(~np.isnan(pairs.y), axis=1).tolist()) for pairs in by_lead]
    quotas = _quotas(np.array([len(pairs) for pairs in by_lead]), leads)
    samples = [
        pairs.take(spread_rows(len(pairs), quota, options.seed + number))
        for number, (pairs, quota) in enumerate(zip(by_lead, quotas, strict=True))
    ]
    x, y, time, lead = (
        np.concatenate([getattr(pairs, name) for pairs in samples], axis=-1)
        for name in ("x", "y", "time", "lead")
    )
    pairs = Pairs(Angles(*x), Angles(*y), time, series.description, lead=lead)
    pairs = pairs.take(np.argsort(time, kind="stable"))
    require_radians(np.array(period.angles))
    return _checked(Training(pairs, period, dict(zip(leads, counts, strict=True))))


def _quotas(available: Indices, leads: Sequence[timedelta]) -> list[int]:
    """Each doubling of the lead gets about as many pairs: 47 and 48 hours hardly differ."""
    if available.sum() <= _SHARED_PAIRS or len(leads) == 1:
        return list(available)
    shares = np.gradient(np.log([lead.total_seconds() for lead in leads])).clip(max=np.log(2))
    shares *= available > 0
    return list(np.ceil(_SHARED_PAIRS * shares / shares.sum()).astype(int))


def _checked(training: Training) -> Training:
    require_radians(np.array([*training.pairs.x, *training.pairs.y]))
    for angle in training.angles:
        predictor = training.of(angle).x[angle]
        if np.abs(difference(predictor, predictor[0])).max() < 1e-9:
            raise InputError(
                f"The predictor {ANGLE_NAMES[angle]} is constant, so its effect cannot be fitted; "
                "check for a stuck sensor, or send a longer period."
            )
    return training


def require_radians(angles: Floats) -> None:
    if np.count_nonzero(np.abs(angles) > 2 * TURN):
        raise InputError("These angles look like degrees; convert them with Angles.from_degrees.")


def pairing_for(options: ModelOptions) -> Callable[..., Pairs]:
    """How a series is paired: by both directions at once where the model or its loss ties them."""
    return pair if options.candidates == ("mobius",) or options.loss == "geometric" else pair_each


def require_both_directions(series: Series, options: ModelOptions) -> None:
    """Where the options tie the two directions together."""
    if pairing_for(options) is pair_each or series.angles.complete.any():
        return
    tied = "model: `mobius`" if options.candidates == ("mobius",) else "loss: `geometric`"
    has = f"only {series.measured[0]}" if len(series.measured) == 1 else "no row with both"
    raise InputError(
        f"{tied} relates two directions to each other, and this data has {has}; "
        "leave the model and its options at their defaults."
    )


def _from_pairs(pairs: Pairs, options: FitOptions) -> Training:
    for name in ("start", "end", "issue_hour"):
        if getattr(options, name) is not None:
            raise InputError(f"{name}: pairs have no times; leave it out, or send a series.")
    if not pairs.complete.any():
        raise InputError("There is no complete row; a row needs phi and theta in both x and y.")
    timed = pairs.time is not None and options.lead
    return Training(pairs.at_lead(options.lead) if timed else pairs).paired  # type: ignore[arg-type]


def _from_series(series: Series, options: FitOptions) -> Training:
    if options.lead is None:
        raise InputError('lead: a series is paired by time; give a lead such as "PT6H".')
    period = _period(series, options)
    require_both_directions(period, options)
    pairs = pairing_for(options)(period, options.lead, issue_hour=options.issue_hour)
    if len(pairs) == 0:
        at_hour = "" if options.issue_hour is None else f" at issue_hour {options.issue_hour}"
        raise InputError(
            f"lead: no complete row{at_hour} has another one {duration(options.lead)} later, give "
            f"or take {duration(tolerance(options.lead))}; choose a lead that is a multiple of the "
            "data's time step."
        )
    return Training(pairs, period)


def _period(series: Series, options: FitOptions) -> Series:
    if not series.measured:
        raise InputError("There is no complete row; a row needs phi or theta.")
    start, end = (as_instant(moment) if moment else None for moment in (options.start, options.end))
    period = series.between(start, end)
    if not period.measured:
        raise InputError(
            "There is no complete row between start and end; "
            f"the data run from {series.time[0]}Z to {series.time[-1]}Z."
        )
    # A stuck sensor's perfect persistence would be learned, and would flatter every score.
    if (sound := without_stuck(period)).measured == period.measured:
        period = sound
    return period
