"""Blocked cross-validation: hold out consecutive rows, and leave a gap on either side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Annotated, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Floats, Mask, circular_median, to_degrees
from toruscast.data.as_of import Times, Values
from toruscast.data.conventions import Label
from toruscast.data.guidance import MAX_SOURCES, Guidance
from toruscast.data.observations import Pairs
from toruscast.data.pairing import nearest, tolerance
from toruscast.data.thinning import spread_rows
from toruscast.forecast.distribution import Degrees, ErrorTable
from toruscast.forecast.scores import absolute_error
from toruscast.models.options import ModelName
from toruscast.models.skill import SourceScores
from toruscast.models.training import MIN_PAIRS
from toruscast.records import Integer, PerAngle, Record

FOLDS = 5
MAX_FOLDS = 100
MAX_SAMPLE = 20_000


Errors = PerAngle[Degrees | None]
Tables = PerAngle[ErrorTable | None]


class Candidate(Record):
    """A model that was tried, and how it did on rows that it had not seen."""

    model: ModelName
    error: Errors
    """Held-out mean absolute error, in degrees: what a fit of this model alone reports."""


class Validation(Record):
    """Errors on blocks of rows, each held out of the fit in turn.

    Each is None for a direction that is not forecast.
    """

    folds: Annotated[Integer, Field(ge=2, le=MAX_FOLDS)]
    """How many blocks the rows were cut into."""
    rows: Annotated[Integer, Field(ge=1, lt=2**53)]
    """How many held-out forecasts were scored; where the directions differ, the fewer."""
    error: Errors
    """This model's held-out mean absolute error, in degrees."""
    persistence: Errors
    """The error of "no change" on the same rows, in degrees."""
    constant: Errors | None = None
    """The error of the best constant direction, held out likewise. None in format 1."""
    guidance: dict[Label, PerAngle[SourceScores | None]] = Field(
        default_factory=dict, max_length=MAX_SOURCES
    )
    """For each source, this model beside its raw runs."""
    upper_bound: bool = False
    """True where a source is a hindcast: forecasts from live runs will be worse than these."""
    candidates: Annotated[tuple[Candidate, ...], Field(max_length=2)]
    """Each model that was tried."""
    error_table: Tables = Field(repr=False)
    """How this model's held-out errors are distributed."""
    persistence_table: Tables = Field(repr=False)
    """How the errors of "no change" are distributed."""

    @classmethod
    def of(
        cls,
        held_out: Mapping[ModelName, Sequence["HeldOut"]],
        chosen: ModelName,
        guidance: Mapping[str, Guidance],
        lead: timedelta | None,
    ) -> Self:
        """Score each candidate's held-out forecasts."""
        own = held_out[chosen]
        persistence = [each.persistence() for each in own]
        return cls(
            folds=len(own[0].folds.training),
            rows=min(len(each.pairs) for each in own),
            error=_mean_errors(own),
            persistence=_mean_errors(persistence),
            constant=_mean_errors([each.constant() for each in own]),
            guidance={
                name: PerAngle[SourceScores | None].of(
                    {one.angle: one.beside(runs, lead) for one in own}
                )
                for name, runs in guidance.items()
                if lead
            },
            upper_bound=chosen == "anchored" and any(runs.hindcast for runs in guidance.values()),
            candidates=tuple(
                Candidate(model=name, error=_mean_errors(each)) for name, each in held_out.items()
            ),
            error_table=_tables(own),
            persistence_table=_tables(persistence),
        )

    @cached_property
    def tables(self) -> list[ErrorTable | None]:
        """This model's for phi and theta, then those of persistence."""
        return [*self.error_table.both, *self.persistence_table.both]


def _mean_errors(held_out: Sequence["HeldOut"]) -> Errors:
    return Errors.of({each.angle: min(to_degrees(each.mae), 180) for each in held_out})


def _tables(held_out: Sequence["HeldOut"]) -> Tables:
    return Tables.of({each.angle: ErrorTable.symmetric(each.errors) for each in held_out})


@dataclass(frozen=True, eq=False)
class Folds:
    """Which rows each fold holds out, and which it learns from."""

    block: NDArray[np.intp]
    """For each row, the fold that holds it out."""
    training: NDArray[np.bool_]
    """Shape (folds, rows)."""

    def held_out(self, by_fold: Values) -> Values:
        """From values of shape (folds, rows), each row's from the fold that did not see it."""
        return cast(Values, by_fold[self.block, np.arange(len(self.block))])


class HeldOut(NamedTuple):
    """One direction's forecasts of some pairs, each by a fit that did not see it."""

    pairs: Pairs
    angle: int
    folds: Folds
    forecast: Floats

    @property
    def errors(self) -> Floats:
        return absolute_error(self.forecast, self.pairs.y[self.angle])

    @property
    def mae(self) -> float:
        return float(self.errors.mean())

    def beside(self, runs: Guidance, lead: timedelta) -> SourceScores | None:
        time, angle = np.asarray(self.pairs.time), self.angle
        raw = runs.raw(angle, time, lead)
        by_row = SourceScores.by_row(self.forecast, self.pairs.y[angle], raw, self.pairs.x[angle])
        return SourceScores.of_rows(time, by_row, lead, hindcast=runs.hindcast)

    def persistence(self) -> "HeldOut":
        return self._replace(forecast=self.pairs.x[self.angle])

    def constant(self) -> "HeldOut":
        observed = self.pairs.y[self.angle]
        medians = np.array([circular_median(observed[rows]) for rows in self.folds.training])
        return self._replace(forecast=medians[self.folds.block])


def blocked_folds(pairs: Pairs, lead: timedelta | None) -> Folds | None:
    """Folds in which no pair that is learned from overlaps in time with one that is held out.

    None if that leaves a fold too few pairs. The folds are the pairs' own, if they have any, or
    else consecutive blocks of the rows.
    """
    if len(pairs) <= MIN_PAIRS:
        return None
    if pairs.fold is None:
        block = np.arange(len(pairs)) * FOLDS // len(pairs)
    else:
        block = np.unique(pairs.fold, return_inverse=True)[1]
    training = block != np.arange(block.max() + 1)[:, None]
    if pairs.time is not None and lead is not None:
        for rows in training:
            rows &= ~_overlapping(pairs.time, rows, lead + tolerance(lead))
    return Folds(block, training) if training.sum(axis=1).min() >= MIN_PAIRS else None


def _overlapping(time: Times, training: Mask, span: timedelta) -> Mask:
    """Which rows lie within `span` of one that is held out."""
    held = np.flatnonzero(~training)
    if held[-1] - held[0] >= len(held):
        return nearest(time[held], time, span) >= 0
    gap = np.timedelta64(span, "s")
    return np.asarray((time >= time[held[0]] - gap) & (time <= time[held[-1]] + gap))


def sample(pairs: Pairs, seed: int, size: int = MAX_SAMPLE) -> Pairs:
    """At most `size` of the pairs, in order."""
    return pairs if len(pairs) <= size else pairs.take(spread_rows(len(pairs), size, seed))
