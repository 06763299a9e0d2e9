"""A permutation test of "no relationship" between the predictors and the responses."""

from datetime import timedelta

import numpy as np
from pydantic import ValidationError

from toruscast.circular.angles import Angles
from toruscast.circular.link import Phasors, phasor
from toruscast.data.observations import Data
from toruscast.data.thinning import spread_rows
from toruscast.errors import InputError
from toruscast.models.options import FitOptions
from toruscast.models.training import prepare
from toruscast.records import Record

MAX_PERMUTATIONS = 100_000
_MAX_ROWS = 20_000
# The longer the blocks, the less of a series' dependence is lost where they join. Six have only
# 720 orders, and fewer could not give a small p-value.
_SERIES_BLOCKS = 6
_MIN_BLOCKS = 4
_HARMONICS = np.arange(1, 6)
_NO_SPREAD = 1e-9


class PermutationTest(Record):
    """A test of whether the responses are independent of the predictors."""

    statistic: float
    """For each response, its largest squared correlation with a harmonic of x; summed."""
    p_value: float
    """The share of orders, the observed one included, with at least that statistic."""
    permutations: int
    """How many random orders were tried."""
    blocks: int
    """How many runs of consecutive rows were shuffled. For independent pairs, one for each row."""
    n: int
    """How many pairs were tested: at most 20,000, less the last quarter of each block."""


def permutation_test(
    data: Data,
    *,
    lead: timedelta | str | None = None,
    permutations: int = 999,
    blocks: int | None = None,
    seed: int = 0,
) -> PermutationTest:
    """Test "no relationship": a small `p_value` says that y depends on x.

    A series is paired at `lead`, such as "PT6H". The responses are shuffled against the
    predictors `permutations` times, in `blocks` runs of consecutive rows. By default data with
    times has six, which keeps its serial dependence, and pairs without are shuffled row by row.
    """
    if not 1 <= permutations <= MAX_PERMUTATIONS:
        raise InputError(f"permutations: give from 1 to {MAX_PERMUTATIONS:,}, such as 999.")
    try:
        options = FitOptions.model_validate({"lead": lead, "seed": seed})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg']}.") from None
    pairs = prepare(data, options).pairs
    pairs = pairs.take(spread_rows(len(pairs), _MAX_ROWS))
    rows = len(pairs)
    if blocks is None:
        blocks = rows if pairs.time is None else _SERIES_BLOCKS
    if not _MIN_BLOCKS <= blocks <= rows:
        raise InputError(f"blocks: give from {_MIN_BLOCKS} to {rows:,}, the number of pairs.")

    # Leaving out the end of each block makes neighbouring blocks nearly independent.
    length = rows // blocks
    kept = np.add.outer(np.arange(blocks) * rows // blocks, np.arange(length - length // 4))
    pairs = pairs.take(kept.ravel())
    x = _standardised(_harmonics(pairs.x))
    y = _standardised(phasor(np.concatenate([pairs.y, np.negative(pairs.y)]))).T.copy()

    def statistic(shuffled: Phasors) -> float:
        squares = np.abs(x @ shuffled) ** 2
        return float(squares.reshape(-1, 2).max(axis=0).sum())

    rng, observed, by_block = np.random.default_rng(seed), statistic(y), y.reshape(blocks, -1)
    shuffles = (by_block[rng.permutation(blocks)].reshape(y.shape) for _ in range(permutations))
    as_large = sum(statistic(shuffled) >= observed * (1 - 1e-9) for shuffled in shuffles)
    return PermutationTest(
        statistic=observed,
        p_value=(1 + as_large) / (1 + permutations),
        permutations=permutations,
        blocks=blocks,
        n=len(pairs),
    )


def _harmonics(x: Angles) -> Phasors:
    """Of each predictor alone, and of the paper's τ at each whole η that its search covers."""
    multiples = np.outer(_HARMONICS, x.phi)
    angles = [multiples, np.outer([1, 2], x.theta), multiples - x.theta, multiples + x.theta]
    return phasor(np.concatenate(angles))


def _standardised(features: Phasors) -> Phasors:
    """Rows of mean 0 and length 1. A missing value counts as the mean, and a constant row as 0."""
    known = ~np.isnan(features)
    filled = np.where(known, features, 0)
    centred = known * (filled - (filled.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None])
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    standardised: Phasors = centred / np.where(length > _NO_SPREAD, length, np.inf)
    return standardised
