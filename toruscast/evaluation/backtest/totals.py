"""Scores from sums over blocks of time, so that a part stays small however many rows it has."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Floats, difference
from toruscast.evaluation.backtest.fold import Verified
from toruscast.evaluation.backtest.records import BacktestOptions, Scores, Skill, Totals
from toruscast.forecast.scores import absolute_error, is_within, skill
from toruscast.models.uncertainty import LEVEL, Interval, resample_rows

_MIN_BLOCKS = 5
_MIN_RESAMPLES = 20


class Sums(NamedTuple):
    rows: float
    error: float
    persistence_error: float
    climatology_error: float
    square: float
    cos: float
    sin: float
    within_30: float
    crps: float
    arcs: float
    covered: float
    half_width: float


def block_totals(verified: Verified, angle: int, blocks: NDArray[np.int64]) -> list[Totals]:
    """One angle's sums, given the block of each row. Calm rows do not count for theta."""
    forecast, observed, arcs = (
        part[angle] for part in (verified.forecast, verified.observed, verified.arcs)
    )
    error = difference(forecast, observed)
    columns = {
        "rows": np.ones(len(error)),
        "error": np.abs(error),
        "persistence_error": absolute_error(verified.persistence[angle], observed),
        "climatology_error": absolute_error(verified.climatology[angle], observed),
        "square": error**2,
        "cos": np.cos(error),
        "sin": np.sin(error),
        "within_30": is_within(forecast, observed, math.radians(30)),
        "crps": verified.crps[angle],
        "arcs": ~np.isnan(arcs),
        "covered": is_within(forecast, observed, arcs),
        "half_width": np.nan_to_num(arcs),
    }
    scored = ~verified.calm if angle == 1 else slice(None)
    by_row = np.column_stack([columns[name] for name in Sums._fields])
    keys, sums = _by_block(blocks[scored], by_row[scored])
    return [Totals(block=key, sums=row) for key, row in zip(keys, sums.tolist(), strict=True)]


def _by_block(blocks: NDArray[np.int64], values: Floats) -> tuple[list[int], Floats]:
    keys, firsts = np.unique(blocks, return_index=True)
    return keys.tolist(), np.add.reduceat(values, firsts)


def pooled(totals: Iterable[Totals]) -> Sums | None:
    """The sums over all blocks. None where there are none."""
    rows = [each.sums for each in totals]
    return Sums(*np.sum(rows, axis=0).tolist()) if rows else None


def scores(totals: list[Totals], options: BacktestOptions) -> Scores | None:
    """The scores of blocks in time order. Two folds may share a block."""
    sums = pooled(totals)
    if sums is None:
        return None
    _, blocks = _by_block(
        np.array([each.block for each in totals]), np.array([each.sums for each in totals])
    )
    resamples = _resample(blocks, options)
    cancels = math.hypot(sums.cos, sums.sin) < 1e-9 * sums.rows
    return Scores(
        rows=round(sums.rows),
        bias=None if cancels else math.degrees(math.atan2(sums.sin, sums.cos)),
        mae=math.degrees(sums.error / sums.rows),
        rmse=math.degrees(math.sqrt(sums.square / sums.rows)),
        within_30=sums.within_30 / sums.rows,
        crps=math.degrees(sums.crps / sums.rows),
        coverage=sums.covered / sums.arcs if sums.arcs else None,
        half_width=math.degrees(sums.half_width / sums.arcs) if sums.arcs else None,
        persistence=_skill(sums, resamples, "persistence_error"),
        climatology=_skill(sums, resamples, "climatology_error"),
    )


def _resample(blocks: Floats, options: BacktestOptions) -> list[Sums]:
    if len(blocks) < _MIN_BLOCKS:
        return []
    picks = resample_rows(len(blocks), 1, options.bootstrap, options.seed)
    return [Sums(*(np.bincount(rows, minlength=len(blocks)) @ blocks).tolist()) for rows in picks]


def _skill(sums: Sums, resamples: list[Sums], reference: str) -> Skill:
    values = (skill(each.error, getattr(each, reference)) for each in resamples)
    defined = [value for value in values if value is not None]
    interval = None
    if len(defined) >= _MIN_RESAMPLES:
        lower, upper = np.quantile(defined, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
        interval = Interval(lower=lower, upper=upper)
    return Skill(
        reference_mae=math.degrees(getattr(sums, reference) / sums.rows),
        value=skill(sums.error, getattr(sums, reference)),
        interval=interval,
    )
