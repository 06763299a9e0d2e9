"""Blocked cross-validation: hold out consecutive rows, and leave a gap on either side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Floats, Mask, circular_median, difference, to_degrees
from toruscast.data.as_of import Times, Values
from toruscast.data.conventions import Label
from toruscast.data.guidance import MAX_SOURCES, Guidance
from toruscast.data.observations import Leads, Pairs
from toruscast.data.pairing import nearest, tolerance
from toruscast.data.thinning import spread_rows
from toruscast.forecast.dependence import Dependence
from toruscast.forecast.distribution import Distribution
from toruscast.forecast.error_table import Degrees, ErrorTable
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
        scored: Mapping[ModelName, Sequence["Scored"]],
        chosen: ModelName,
        guidance: Mapping[str, Guidance],
    ) -> Self:
        """From each candidate's held-out forecasts of each direction."""
        own = scored[chosen]
        return cls(
            folds=own[0].folds,
            rows=min(len(each.observed) for each in own),
            error=_mean_errors(own, "forecast"),
            persistence=_mean_errors(own, "persistence"),
            constant=_mean_errors(own, "constant"),
            guidance={
                name: PerAngle[SourceScores | None].of(
                    {one.angle: one.beside(name, runs.hindcast) for one in own}
                )
                for name, runs in guidance.items()
            },
            upper_bound=chosen == "anchored" and any(runs.hindcast for runs in guidance.values()),
            candidates=tuple(
                Candidate(model=name, error=_mean_errors(each, "forecast"))
                for name, each in scored.items()
            ),
            error_table=_tables(own, "forecast"),
            persistence_table=_tables(own, "persistence"),
        )

    @cached_property
    def tables(self) -> list[ErrorTable | None]:
        """This model's for phi and theta, then those of persistence."""
        return [*self.error_table.both, *self.persistence_table.both]


def _mean_errors(scored: Sequence["Scored"], method: str) -> Errors:
    return Errors.of({each.angle: min(to_degrees(each.mae(method)), 180) for each in scored})


def _tables(scored: Sequence["Scored"], method: str) -> Tables:
    return Tables.of({each.angle: ErrorTable.of(each.errors(method)) for each in scored})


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
        """Outcome − forecast."""
        return difference(self.pairs.y[self.angle], self.forecast)


class Scored(NamedTuple):
    """Held-out forecasts beside their outcomes and their rivals, a value for each row."""

    angle: int
    folds: int
    time: Times
    lead: Leads
    observed: Floats
    forecast: Floats
    persistence: Floats
    constant: Floats
    raw: dict[str, Floats]

    @classmethod
    def of(cls, held_out: HeldOut, guidance: Mapping[str, Guidance]) -> "Scored":
        pairs, angle, folds, forecast = held_out
        observed, time, lead = pairs.y[angle], np.asarray(pairs.time), np.asarray(pairs.lead)
        medians = np.array([circular_median(observed[rows]) for rows in folds.training])
        raw = {name: runs.raw(angle, time, lead) for name, runs in guidance.items()}
        rivals = pairs.x[angle], medians[folds.block], raw
        return cls(angle, len(medians), time, lead, observed, forecast, *rivals)

    def take(self, rows: Mask) -> "Scored":
        columns: Any = (column[rows] for column in self[2:-1])
        raw = {name: each[rows] for name, each in self.raw.items()}
        return Scored(self.angle, self.folds, *columns, raw=raw)  # type: ignore[misc]

    def errors(self, method: str) -> Floats:
        return difference(self.observed, getattr(self, method))

    def mae(self, method: str = "forecast") -> float:
        return float(np.abs(self.errors(method)).mean())

    def beside(self, source: str, hindcast: bool) -> SourceScores | None:
        by_row = SourceScores.by_row(
            self.forecast, self.observed, self.raw[source], self.persistence
        )
        return SourceScores.of_rows(self.time, by_row, self.lead.max().item(), hindcast=hindcast)


def dependence_of(
    held_out: Sequence[HeldOut], margins: Callable[[Times, Leads], Distribution]
) -> Dependence:
    """The directions may have pairs at different times, so their rows are matched up first."""
    if held_out[0].pairs.time is None or held_out[0].pairs.lead is None:
        errors, forecast = zip(*((each.errors, each.forecast) for each in held_out), strict=True)
        return Dependence.of(np.array(errors), np.array(forecast))
    # Complex numbers sort by their real part, and then by the imaginary one.
    keys = [
        np.asarray(each.pairs.time).view(np.int64) + 1j * np.asarray(each.pairs.lead).view(np.int64)
        for each in held_out
    ]
    rows = np.unique(np.concatenate(keys))
    matched = np.full((2, 2, len(rows)), np.nan)
    for each, key in zip(held_out, keys, strict=True):
        matched[:, each.angle, rows.searchsorted(key)] = each.errors, each.forecast
    time, lead = rows.real.astype("M8[s]"), rows.imag.astype("m8[s]")
    return Dependence.of(
        matched[0], matched[1], time, lead, lambda some: margins(time[some], lead[some])
    )


def blocked_folds(pairs: Pairs) -> Folds | None:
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
    if pairs.time is not None and pairs.lead is not None:
        spans = pairs.lead + tolerance(pairs.lead.max().item()) // timedelta(seconds=1)
        for rows in training:
            rows &= ~_overlapping(pairs.time, rows, spans)
    return Folds(block, training) if training.sum(axis=1).min() >= MIN_PAIRS else None


def _overlapping(time: Times, training: Mask, spans: Leads) -> Mask:
    """Which rows share some of their span of time with one that is held out."""
    held = np.flatnonzero(~training)
    if held[-1] - held[0] >= len(held):
        return nearest(time[held], time, spans.max().item()) >= 0
    return np.asarray((time + spans >= time[held[0]]) & (time <= (time + spans)[held].max()))


def sample(pairs: Pairs, seed: int, size: int = MAX_SAMPLE) -> Pairs:
    """At most `size` of the pairs, in order."""
    return pairs if len(pairs) <= size else pairs.take(spread_rows(len(pairs), size, seed))
