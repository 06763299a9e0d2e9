"""Cut a series into folds: one for each origin and lead."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from toruscast.data.observations import Pairs, Series, Times, as_instant
from toruscast.data.pairing import tolerance
from toruscast.errors import InputError
from toruscast.evaluation.backtest.records import BacktestOptions
from toruscast.evaluation.reliability import usual_events
from toruscast.features.input_settings import WIND_SPEED
from toruscast.forecast.events import Event
from toruscast.models.fitting import check_fit
from toruscast.models.options import FitOptions, ModelOptions
from toruscast.models.skill import block_length
from toruscast.models.training import pairing_for, require_both_directions

MAX_FITS = 2000
MAX_FOLDS = 20_000
MAX_KEPT_ROWS = 1_000_000

_LONG_GAP = np.timedelta64(7, "D")
_SHORTEST_STRETCH = np.timedelta64(1, "D")
# With a smaller share of complete rows, the two directions are reported apart.
_SOME = 0.1
_SECOND = np.timedelta64(1, "s")


class Split(NamedTuple):
    """The rows of one fold."""

    origin: np.datetime64
    lead: timedelta
    training: Series
    options: FitOptions
    test: Pairs
    learned: Pairs


@dataclass(frozen=True, eq=False)
class Plan:
    series: Series
    options: BacktestOptions
    start: np.datetime64
    end: np.datetime64
    origins: int

    @classmethod
    def of(cls, series: Series, options: BacktestOptions) -> Self:
        if not series.measured:
            raise InputError("There is no complete row; a row needs phi or theta.")
        require_both_directions(series, options)
        time = _without_strays(series.time[~np.isnan(series.angles).all(axis=0)])
        complete = _without_strays(series.time[series.complete])
        first = complete[0] if len(complete) >= len(time) * _SOME else time[0]
        if options.calm_threshold is not None and WIND_SPEED not in series.covariates:
            raise InputError(
                "calm_threshold: the series has no wind_speed; add it, or leave this out."
            )
        start = as_instant(options.start) if options.start else first + seconds(options.window)
        end = min(as_instant(options.end), time[-1]) if options.end else time[-1]
        if start >= end:
            raise InputError(
                f"There is nothing to score: the first origin is {start}Z, and forecasts end at "
                f"{end}Z. Choose a shorter window or an earlier start, or send a longer series."
            )
        plan = cls(
            series, options, start, end, int((end - start - _SECOND) // seconds(options.step)) + 1
        )
        fits = len(plan) if options.candidates == ("mobius",) else plan.origins
        if fits > MAX_FITS or len(plan) > MAX_FOLDS:
            limit = f"{MAX_FITS:,} fits" if fits > MAX_FITS else f"{MAX_FOLDS:,} folds"
            raise InputError(
                f"step: {plan.origins:,} origins at {len(options.leads)} leads is more than "
                f"{limit}; choose a longer step, fewer leads or a shorter period."
            )
        if options.every_row and len(time) * len(options.leads) > MAX_KEPT_ROWS:
            raise InputError(
                f"every_row: that would keep over {MAX_KEPT_ROWS:,} forecasts; "
                "choose fewer leads, or send a shorter series."
            )
        for event in options.events or ():
            event.check("degrees", series.measured)
        return plan

    @cached_property
    def events(self) -> dict[str, tuple[Event, ...]]:
        """By name, the groups of events that are scored."""
        if self.options.events is None:
            return usual_events(self.series.measured)
        return {event.name: (event,) for event in self.options.events}

    def __len__(self) -> int:
        return self.origins * len(self.options.leads)

    def folds_of(self, lead: timedelta) -> range:
        first = self.options.leads.index(lead) * self.origins
        return range(first, first + self.origins)

    def splits_at(self, origin: int) -> list[Split]:
        """One for each lead that is not skipped."""
        splits = []
        for index in range(origin, len(self), self.origins):
            with suppress(InputError):
                splits.append(self.split(index))
        return splits

    def split(self, index: int) -> Split:
        """The fold's rows, or an `InputError` that says why it is skipped."""
        options = self.options
        lead = options.leads[index // self.origins]
        origin = self.start + index % self.origins * seconds(options.step)
        stop = min(origin + seconds(options.step), self.end)
        later = self.series.between(origin, stop + seconds(lead + tolerance(lead)))
        test = pairing_for(options)(later, lead, issue_hour=options.issue_hour)
        test = test.take(np.asarray(test.time) < stop)
        if len(test) < options.min_test_pairs:
            raise InputError(
                f"There are {len(test)} pairs to score, and min_test_pairs is "
                f"{options.min_test_pairs}; is the lead a multiple of the data's time step?"
            )
        training = self.series.between(origin - seconds(options.window), origin)
        shared = options.model_dump(include=set(ModelOptions.model_fields) - {"bootstrap"})
        fit_options = FitOptions(**shared, lead=lead, issue_hour=options.issue_hour)
        learned = check_fit(training, fit_options).pairs
        if len(learned) < options.min_training_pairs:
            raise InputError(
                f"There are {len(learned)} pairs to learn from, and min_training_pairs is "
                f"{options.min_training_pairs}; choose a longer window."
            )
        return Split(origin, lead, training, fit_options, test, learned)

    def require_a_fold(self, lead: timedelta) -> None:
        reasons = []
        for index in self.folds_of(lead):
            try:
                self.split(index)
            except InputError as error:
                reasons.append(error)
            else:
                return
        raise InputError(f"leads: no origin can be scored at {lead}. At the first: {reasons[0]}")

    def blocks(self, time: Times, lead: timedelta) -> NDArray[np.int64]:
        """The block of each issue time, for the intervals of skill."""
        return np.asarray((time - self.start) // block_length(self.end - self.start, lead))


def _without_strays(time: Times) -> Times:
    """A few rows far before or after the rest, such as a mistyped year, set no origin."""
    steps = np.diff(time)
    if len(steps) == 0 or steps.max() <= _LONG_GAP:
        return time
    stretches = np.split(time, np.flatnonzero(steps > max(_LONG_GAP, 10 * np.median(steps))) + 1)
    real = [stretch for stretch in stretches if stretch[-1] - stretch[0] >= _SHORTEST_STRETCH]
    return time[(time >= real[0][0]) & (time <= real[-1][-1])] if real else time


def seconds(duration: timedelta) -> np.timedelta64:
    return np.timedelta64(duration, "s")
