"""How much better a forecast is than a rival, with an interval that allows for the weather."""

from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Floats, to_degrees
from toruscast.data.observations import Times
from toruscast.forecast.scores import absolute_error, skill
from toruscast.models.uncertainty import LEVEL, Interval
from toruscast.records import Record

RESAMPLES = 1000

_MIN_BLOCKS = 5
_MIN_RESAMPLES = 20


class Skill(Record):
    """How much lower the mean absolute error is than that of a reference forecast."""

    reference_mae: float
    """The reference's mean absolute error on the same rows."""
    value: float | None
    """1 − MAE/reference MAE: 0 is no better, 1 is perfect. None where the reference is perfect."""
    interval: Interval | None
    """A 95% block-bootstrap interval. None for too short a period."""

    @classmethod
    def of(
        cls, rows: float, errors: Floats, references: Floats, resamples: int, seed: int
    ) -> "Skill":
        """From the summed errors of each block of time, in radians."""
        interval = None
        if len(errors) >= _MIN_BLOCKS:
            picks = np.random.default_rng(seed).integers(len(errors), size=(resamples, len(errors)))
            ours, theirs = errors[picks].sum(axis=1), references[picks].sum(axis=1)
            if len(values := 1 - ours[theirs > 0] / theirs[theirs > 0]) >= _MIN_RESAMPLES:
                lower, upper = np.quantile(values, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
                interval = Interval(lower=lower, upper=upper)
        error, reference = float(errors.sum()), float(references.sum())
        return cls(
            reference_mae=to_degrees(reference / rows),
            value=skill(error, reference),
            interval=interval,
        )


class SourceScores(Record):
    """One direction's forecasts beside a source's raw runs, on the rows that had a run."""

    rows: int
    mae: float
    """The forecasts' mean absolute error, in degrees."""
    raw: Skill
    """Against the newest run that was known at the time, as it came."""
    persistence: Skill
    """Against "no change"."""
    hindcast: bool
    """If true, the source has seen the weather, and all these errors are better than live ones."""

    @staticmethod
    def by_row(forecast: Floats, observed: Floats, raw: Floats, persistence: Floats) -> Floats:
        """What each forecast adds, of shape (rows, 4). NaN where one of the directions is."""
        errors = absolute_error([forecast, raw, persistence], observed)
        return np.column_stack([np.ones(len(observed)), *errors])

    @classmethod
    def of_blocks(
        cls, sums: Floats, hindcast: bool, resamples: int = RESAMPLES, seed: int = 0
    ) -> "SourceScores | None":
        """From the sums of `by_row` over each block of time. None if there is no block."""
        if len(sums) == 0:
            return None
        rows, errors = sums[:, 0].sum(), sums[:, 1]
        raw, persistence = (Skill.of(rows, errors, sums[:, k], resamples, seed) for k in (2, 3))
        mae = to_degrees(float(errors.sum() / rows))
        return cls(rows=round(rows), mae=mae, raw=raw, persistence=persistence, hindcast=hindcast)

    @classmethod
    def of_rows(
        cls, time: Times, by_row: Floats, lead: timedelta, *, hindcast: bool
    ) -> "SourceScores | None":
        """From `by_row` for forecasts issued at these rising times. None if none is complete."""
        scored = ~np.isnan(by_row).any(axis=1)
        if not scored.any():
            return None
        time = time[scored]
        blocks = (time - time[0]) // block_length(time[-1] - time[0], lead)
        return cls.of_blocks(by_block(blocks, by_row[scored])[1], hindcast)


def block_length(period: np.timedelta64, lead: timedelta) -> np.timedelta64:
    """Errors this far apart are taken as independent: the life of a weather system.

    A short period gets shorter blocks, but none under two leads.
    """
    shortest = max(period // 2000, 2 * np.timedelta64(lead, "s"))
    return max(min(np.timedelta64(3, "D"), period // 10), shortest)


def by_block(blocks: NDArray[np.int64], values: Floats) -> tuple[list[int], Floats]:
    """The rising block numbers that occur, and the sum of the rows of each."""
    keys, firsts = np.unique(blocks, return_index=True)
    return keys.tolist(), np.add.reduceat(values, firsts) if len(keys) else values
