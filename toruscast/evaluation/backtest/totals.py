"""Scores from sums over blocks of time, so that a part stays small however many rows it has."""

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Floats, Mask
from toruscast.evaluation.backtest.fold import Verified
from toruscast.evaluation.backtest.records import BacktestOptions, Block, Scores
from toruscast.forecast.scores import Totals
from toruscast.models.skill import Skill, SourceScores, by_block


def block_totals(verified: Verified, angle: int, blocks: NDArray[np.int64]) -> list[Block]:
    """One direction's sums, given the block of each row."""
    by_row = Totals.by_row(
        verified.forecast[angle],
        verified.observed[angle],
        verified.persistence[angle],
        arcs=verified.arcs[angle],
        climatology=verified.climatology[angle],
        crps=verified.crps[angle],
    )
    return _blocks(by_row, verified.scored(angle), blocks)


def source_totals(
    verified: Verified, source: str, angle: int, blocks: NDArray[np.int64]
) -> list[Block]:
    """The same beside a source's raw runs, on the rows that had one."""
    raw = verified.raw[source][angle]
    by_row = SourceScores.by_row(
        verified.forecast[angle], verified.observed[angle], raw, verified.persistence[angle]
    )
    return _blocks(by_row, verified.scored(angle) & ~np.isnan(raw), blocks)


def _blocks(by_row: Floats, scored: Mask, blocks: NDArray[np.int64]) -> list[Block]:
    keys, sums = by_block(blocks[scored], by_row[scored])
    return [Block(block=key, sums=row) for key, row in zip(keys, sums.tolist(), strict=True)]


def joined(blocks: list[Block]) -> Floats:
    """The sums of blocks in time order, one row for each. Two folds may share a block."""
    keys = np.array([each.block for each in blocks], np.int64)
    return by_block(keys, np.array([each.sums for each in blocks]))[1]


def scores(blocks: list[Block], options: BacktestOptions) -> Scores | None:
    sums = joined(blocks)
    totals = Totals.summing(sums)
    if totals is None:
        return None
    columns = dict(zip(Totals._fields, sums.T, strict=True))
    persistence, climatology = (
        Skill.of(totals.rows, columns["error"], columns[name], options.bootstrap, options.seed)
        for name in ("reference_error", "climatology_error")
    )
    return Scores(
        rows=round(totals.rows),
        bias=totals.bias,
        mae=totals.mae,
        rmse=totals.rmse,
        within_30=totals.within_30 / totals.rows,
        crps=totals.degrees(totals.crps),
        coverage=totals.coverage,
        half_width=totals.mean_half_width,
        persistence=persistence,
        climatology=climatology,
    )
