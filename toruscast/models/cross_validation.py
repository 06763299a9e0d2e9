"""Blocked cross-validation: hold out consecutive rows, and leave a gap on either side."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from toruscast.circular.angles import Angles
from toruscast.circular.link import Reals
from toruscast.data.observations import Pairs
from toruscast.data.pairing import tolerance
from toruscast.data.thinning import spread_rows
from toruscast.forecast.arcs import Degrees, ErrorTable
from toruscast.forecast.scores import absolute_error, mae
from toruscast.models.options import ModelName
from toruscast.models.training import MIN_PAIRS
from toruscast.records import Integer, PerAngle, Record

FOLDS = 5
MAX_SAMPLE = 20_000


class Candidate(Record):
    """A model that was tried, and how it did on rows that it had not seen."""

    model: ModelName
    error: PerAngle[Degrees]
    """Held-out mean absolute error, in degrees."""


class Validation(Record):
    """Errors on blocks of consecutive rows, each held out of the fit in turn."""

    folds: Annotated[Integer, Field(ge=2, le=100)]
    """How many blocks the rows were cut into."""
    rows: Annotated[Integer, Field(ge=1, lt=2**53)]
    """How many held-out forecasts were scored."""
    error: PerAngle[Degrees]
    """This model's held-out mean absolute error, in degrees."""
    persistence: PerAngle[Degrees]
    """The error of "no change" on the same rows, in degrees."""
    candidates: Annotated[tuple[Candidate, ...], Field(max_length=2)]
    """Each model that was tried."""
    error_table: PerAngle[ErrorTable]
    """How this model's held-out errors are distributed."""
    persistence_table: PerAngle[ErrorTable]
    """How the errors of "no change" are distributed."""

    @classmethod
    def of(cls, pairs: Pairs, held_out: Mapping[ModelName, Angles], chosen: ModelName) -> Self:
        """Score each candidate's held-out forecasts of these pairs."""
        errors = {name: _mean_errors(forecast, pairs.y) for name, forecast in held_out.items()}
        return cls(
            folds=FOLDS,
            rows=len(pairs),
            error=errors[chosen],
            persistence=_mean_errors(pairs.x, pairs.y),
            candidates=tuple(Candidate(model=name, error=error) for name, error in errors.items()),
            error_table=_tables(held_out[chosen], pairs.y),
            persistence_table=_tables(pairs.x, pairs.y),
        )


def _mean_errors(forecast: Angles, observed: Angles) -> PerAngle[Degrees]:
    phi, theta = np.minimum(np.degrees(list(map(mae, forecast, observed))), 180).tolist()
    return PerAngle[Degrees](phi=phi, theta=theta)


def _tables(forecast: Angles, observed: Angles) -> PerAngle[ErrorTable]:
    phi, theta = map(ErrorTable.of, absolute_error(forecast, observed))
    return PerAngle[ErrorTable](phi=phi, theta=theta)


@dataclass(frozen=True, eq=False)
class Folds:
    """Which rows each fold holds out, and which it learns from."""

    block: NDArray[np.intp]
    """For each row, the fold that holds it out."""
    training: NDArray[np.bool_]
    """Shape (folds, rows)."""

    def held_out(self, by_fold: Reals) -> Reals:
        """From values of shape (folds, rows), each row's from the fold that did not see it."""
        return by_fold[self.block, np.arange(len(self.block))]


def blocked_folds(pairs: Pairs, lead: timedelta | None) -> Folds | None:
    """Folds in which no pair that is learned from overlaps in time with one that is held out.

    None if that leaves a fold too few pairs. Pairs without times are taken in the order given.
    """
    block = np.arange(len(pairs)) * FOLDS // len(pairs)
    training = block != np.arange(FOLDS)[:, None]
    if pairs.time is not None and lead is not None:
        gap = np.timedelta64(lead + tolerance(lead), "s")
        for fold, rows in enumerate(training):
            first, last = pairs.time[block == fold][[0, -1]]
            rows &= (pairs.time < first - gap) | (pairs.time > last + gap)
    return Folds(block, training) if training.sum(axis=1).min() >= MIN_PAIRS else None


def sample(pairs: Pairs, seed: int, size: int = MAX_SAMPLE) -> Pairs:
    """At most `size` of the pairs, in order."""
    return pairs if len(pairs) <= size else pairs.take(spread_rows(len(pairs), size, seed))
