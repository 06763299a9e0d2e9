"""Standard errors and intervals for a fit of the paper's model."""

from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import TURN, Floats, Mask
from toruscast.data.observations import Pairs
from toruscast.models.losses import Loss
from toruscast.models.mobius.parameters import CIRCULAR, MobiusParameters
from toruscast.models.mobius.rivals import has_rival
from toruscast.models.mobius.sandwich import Linearised, inverse_hessian, linearise, scores_of
from toruscast.models.mobius.search import Optimum, fixed_values, loss_of, search_many
from toruscast.models.options import ModelOptions
from toruscast.models.uncertainty import (
    MIN_RESAMPLES,
    Spread,
    Uncertainty,
    block_length,
    bootstrap_spread,
    covariance_of_sum,
    degrees_of_freedom,
    resample_rows,
    student_spread,
)
from toruscast.progress import Progress, no_progress, stage

NEAR_UNIT_CIRCLE = 0.1
"""A modulus this close to 1 lies at the edge of the paper's parameter space."""

# As a share of the coefficient. A whole one would carry an interval through infinity.
_LONGEST_MOVE = 0.7
_ROUND = np.linspace(0, TURN, 64, endpoint=False)
_ROWS_IN_MEMORY = 20_000
# A bootstrap that nobody asked for refits about this many rows in all.
_FALLBACK_ROWS, _FEWEST_RESAMPLES, _MOST_RESAMPLES = 100_000, 20, 50

_FLAT = (
    "The loss is flat in some direction at the fit, so these rows do not determine every "
    "parameter. Send more, or more varied, rows; or set `bootstrap` to see how far refits move."
)
_AT_AN_EDGE = "The modulus of β₁ or γ₁ is close to 1, where a few rows decide the fit"
_RIVALS = "Other parameters fit these rows about as well"
_SO_BOOTSTRAPPED = ", so a short bootstrap gave the errors. Set `bootstrap` for a longer one."
_ONE_RESAMPLE = f"A bootstrap needs at least {MIN_RESAMPLES} resamples, so none was run."
_FAR_REFITS = (
    "A few refits lie very far out and inflate the standard errors. Go by the intervals instead."
)


def estimate_spread(
    pairs: Pairs, optimum: Optimum, options: ModelOptions, progress: Progress = no_progress
) -> tuple[Spread | None, Uncertainty]:
    """By the sandwich estimate; by the bootstrap if asked, or where the sandwich would mislead."""
    estimate, share = optimum.parameters.to_array(), 0.1 / (1 + options.bootstrap)
    block, sandwich, bias, doubt = _near_the_fit(pairs, optimum, options, stage(progress, 0, share))
    asked = options.bootstrap >= MIN_RESAMPLES
    if not (asked or doubt):
        note = _FLAT if sandwich is None else _ONE_RESAMPLE if options.bootstrap else None
        how = Uncertainty(method="sandwich", block_length=block, note=note)
        return sandwich, how

    short = min(max(_FALLBACK_ROWS // len(pairs), _FEWEST_RESAMPLES), _MOST_RESAMPLES)
    options = options.model_copy(update={"bootstrap": options.bootstrap if asked else short})
    refits = _refits(pairs, optimum.branch_cut, block, options, stage(progress, share, 1))
    spread, notes = bootstrap_spread(estimate, refits, CIRCULAR).less(bias, estimate), []
    if sandwich and not asked:
        # So few resamples can fall short by chance.
        spread = spread.at_least(sandwich)
        notes.append(f"{doubt}{_SO_BOOTSTRAPPED}")
    if (spread.errors > spread.upper - spread.lower).any():
        notes.append(_FAR_REFITS)
    return spread, Uncertainty(
        method="bootstrap", block_length=block, resamples=len(refits), note=" ".join(notes) or None
    )


class _Local(NamedTuple):
    """What the loss near the fit tells."""

    block: int
    sandwich: Spread | None = None
    """None where the loss is flat."""
    bias: Floats = np.zeros(7)
    doubt: str | None = None
    """Why the sandwich's errors would be too small."""


def _near_the_fit(
    pairs: Pairs, optimum: Optimum, options: ModelOptions, progress: Progress
) -> _Local:
    estimate, loss = optimum.parameters.to_array(), loss_of(options)
    free = np.isnan(fixed_values(options))
    pieces = linearise(optimum.parameters, optimum.branch_cut, pairs, loss, progress)
    scores, heartbeat = scores_of(pieces), stage(progress, 1, 1)
    block = 1 if pairs.time is None else block_length(scores)
    sandwich = partial(_sandwich, estimate, free=free, block=block, progress=heartbeat)
    spread, _ = sandwich(pieces, scores)
    if spread is None:
        return _Local(block)
    if _at_an_edge(optimum.parameters, free):
        return _Local(block, spread, doubt=_AT_AN_EDGE)
    if has_rival(pairs, optimum, loss, spread.errors, block):
        return _Local(block, spread, doubt=_RIVALS)
    if loss.name == "geometric":
        # This loss is biased and `torus` is not, so the intervals are those of the latter's fit,
        # which lies one Newton step away.
        pieces = [piece.under(Loss("torus", loss.radius_ratio)) for piece in pieces]
        unbiased, bias = sandwich(pieces, scores_of(pieces))
        if unbiased is not None:
            return _Local(block, unbiased._replace(covariance=spread.covariance), bias)
    return _Local(block, spread)


def _sandwich(
    estimate: Floats,
    pieces: list[Linearised],
    scores: Floats,
    *,
    free: Mask,
    block: int,
    progress: Progress,
) -> tuple[Spread | None, Floats]:
    """The spread, or None for a flat loss; and how far the fit lies from this loss's minimum."""
    inverse = inverse_hessian(pieces, free, progress)
    if inverse is None:
        return None, np.zeros(7)
    influence, rows = scores @ inverse, len(scores)
    step = np.einsum("ij->j", influence)
    influence -= step / rows
    # Each row holds two of the observations that the parameters were fitted to.
    covariance = covariance_of_sum(influence, block) * rows / (rows - free.sum() / 2)
    spread = student_spread(estimate, covariance, degrees_of_freedom(influence, block), CIRCULAR)
    return _skewed(spread, estimate, step), step


def _skewed(spread: Spread, estimate: Floats, step: Floats) -> Spread:
    """The intervals about `estimate` − `step`, stretched outward for a large coefficient.

    Outside the unit circle it is 1/β that is nearly normal, so they also hold its ellipse.
    """
    ends = np.array([spread.lower, spread.upper]) - step
    for parts in (slice(1, 3), slice(3, 5)):
        coefficient, errors = complex(*estimate[parts]), spread.errors[parts]
        if abs(coefficient) > 1 and errors.all():
            correlation = np.clip(spread.covariance[parts, parts][0, 1] / errors.prod(), -1, 1)
            ellipse = np.cos(np.add.outer(_ROUND, [0, np.arccos(correlation)]))
            move = (ellipse * (spread.upper - estimate)[parts] - step[parts]) @ [1, 1j]
            share = move / coefficient
            share /= np.maximum(1, np.abs(share) / _LONGEST_MOVE)
            rim = coefficient + move / (1 - share)
            reached = np.vstack([ends[:, parts], np.column_stack([rim.real, rim.imag])])
            ends[:, parts] = reached.min(axis=0), reached.max(axis=0)
    return Spread(spread.covariance, *ends).less(np.zeros(7), estimate)


def _at_an_edge(parameters: MobiusParameters, free: Mask) -> bool:
    coefficients = (parameters.beta, free[1:3]), (parameters.gamma, free[3:5])
    return any(abs(abs(c) - 1) < NEAR_UNIT_CIRCLE and parts.any() for c, parts in coefficients)


def _refits(
    pairs: Pairs, branch_cut: float, block: int, options: ModelOptions, progress: Progress
) -> Floats:
    """Each resample gets the global search: a start at the fit would hide the other minima.

    The cut stays put, since parameters under different cuts do not compare.
    """
    count, refits = options.bootstrap, list[Floats]()
    options = options.model_copy(update={"branch_cut": branch_cut, "starts": None})
    resamples = map(pairs.take, resample_rows(len(pairs), block, count, options.seed))
    while batch := list(islice(resamples, max(1, _ROWS_IN_MEMORY // len(pairs)))):
        share = stage(progress, len(refits) / count, (len(refits) + len(batch)) / count)
        refits += [found.parameters.to_array() for found in search_many(batch, options, share)]
    return np.array(refits)
