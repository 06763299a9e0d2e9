"""Scores from sums over blocks of time, so that a part stays small however many rows it has."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Floats
from toruscast.evaluation.backtest.fold import Verified
from toruscast.evaluation.backtest.records import BacktestOptions, Block, Scores, Skill
from toruscast.forecast.scores import Totals, skill
from toruscast.models.uncertainty import LEVEL, Interval, resample_rows

_MIN_BLOCKS = 5
_MIN_RESAMPLES = 20


def block_totals(verified: Verified, angle: int, blocks: NDArray[np.int64]) -> list[Block]:
    """One direction's sums, given the block of each row. Calm rows do not count for theta."""
    by_row = Totals.by_row(
        verified.forecast[angle],
        verified.observed[angle],
        verified.persistence[angle],
        arcs=verified.arcs[angle],
        climatology=verified.climatology[angle],
        crps=verified.crps[angle],
    )
    scored = ~np.isnan(verified.forecast[angle]) & ~(verified.calm & (angle == 1))
    keys, sums = _by_block(blocks[scored], by_row[scored])
    return [Block(block=key, sums=row) for key, row in zip(keys, sums.tolist(), strict=True)]


def _by_block(blocks: NDArray[np.int64], values: Floats) -> tuple[list[int], Floats]:
    keys, firsts = np.unique(blocks, return_index=True)
    return keys.tolist(), np.add.reduceat(values, firsts)


def pooled(blocks: Iterable[Block]) -> Totals | None:
    """The sums over all blocks. None where there are none."""
    return Totals.summing([each.sums for each in blocks])


def scores(blocks: list[Block], options: BacktestOptions) -> Scores | None:
    """The scores of blocks in time order. Two folds may share a block."""
    totals = pooled(blocks)
    if totals is None:
        return None
    resamples = _resample(blocks, options)
    return Scores(
        rows=round(totals.rows),
        bias=totals.bias,
        mae=totals.mae,
        rmse=totals.rmse,
        within_30=totals.within_30 / totals.rows,
        crps=totals.degrees(totals.crps),
        coverage=totals.coverage,
        half_width=totals.mean_half_width,
        persistence=_skill(totals, resamples, "reference_error"),
        climatology=_skill(totals, resamples, "climatology_error"),
    )


def _resample(blocks: list[Block], options: BacktestOptions) -> list[Totals]:
    keys, rows = np.array([each.block for each in blocks]), np.array([each.sums for each in blocks])
    _, sums = _by_block(keys, rows)
    if len(sums) < _MIN_BLOCKS:
        return []
    picks = resample_rows(len(sums), 1, options.bootstrap, options.seed)
    return [Totals(*(np.bincount(rows, minlength=len(sums)) @ sums).tolist()) for rows in picks]


def _skill(totals: Totals, resamples: list[Totals], reference: str) -> Skill:
    values = (skill(each.error, getattr(each, reference)) for each in resamples)
    defined = [value for value in values if value is not None]
    interval = None
    if len(defined) >= _MIN_RESAMPLES:
        lower, upper = np.quantile(defined, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
        interval = Interval(lower=lower, upper=upper)
    return Skill(
        reference_mae=totals.degrees(getattr(totals, reference)),
        value=skill(totals.error, getattr(totals, reference)),
        interval=interval,
    )
