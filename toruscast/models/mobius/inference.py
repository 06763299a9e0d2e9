"""Standard errors and intervals for a fit of the paper's model."""

from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import TURN, Floats, Mask
from toruscast.data.observations import Pairs
from toruscast.models.losses import Loss
from toruscast.models.mobius.parameters import CIRCULAR, MobiusParameters
from toruscast.models.mobius.rivals import Rivals, clearly_beats, constants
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

_FLAT = (
    "The loss is flat in some direction at the fit, so these rows do not determine every "
    "parameter. Send more, or more varied, rows; or set `bootstrap` to see how far refits move."
)
_AT_AN_EDGE = "The modulus of β₁ or γ₁ is close to 1, where a few rows decide the fit"
_RIVALS = "Other parameters fit these rows about as well"
_SO_WIDENED = ", so the errors allow for the search's other minima. Set `bootstrap` to check them."
_NEARLY_CONSTANT = (
    "The moduli of β₁ and γ₁ are close to 1, and a constant fits about as well, so these rows say "
    "next to nothing about the parameters."
)
_ONE_RESAMPLE = f"A bootstrap needs at least {MIN_RESAMPLES} resamples, so none was run."
_FAR_REFITS = (
    "A few refits lie very far out and inflate the standard errors. Go by the intervals instead."
)


def estimate_spread(
    pairs: Pairs, optimum: Optimum, options: ModelOptions, progress: Progress = no_progress
) -> tuple[Spread | None, Uncertainty]:
    """By the sandwich estimate, widened where it would mislead; or by the bootstrap if asked."""
    estimate, share = optimum.parameters.to_array(), 0.1 / (1 + options.bootstrap)
    block, spread, bias, note = _without_refits(pairs, optimum, options, stage(progress, 0, share))
    if options.bootstrap < MIN_RESAMPLES:
        note = " ".join(filter(None, (note, _ONE_RESAMPLE * options.bootstrap)))
        return spread, Uncertainty(method="sandwich", block_length=block, note=note or None)

    refits = _refits(pairs, optimum.branch_cut, block, options, stage(progress, share, 1))
    spread = bootstrap_spread(estimate, refits, CIRCULAR).less(bias, estimate)
    note = _FAR_REFITS if (spread.errors > spread.upper - spread.lower).any() else None
    how = Uncertainty(method="bootstrap", block_length=block, resamples=len(refits), note=note)
    return spread, how


class _Found(NamedTuple):
    """What the loss tells, near the fit and at its rivals."""

    block: int
    spread: Spread | None
    """None where the loss is flat."""
    bias: Floats = np.zeros(7)
    note: str | None = None


def _without_refits(
    pairs: Pairs, optimum: Optimum, options: ModelOptions, progress: Progress
) -> _Found:
    estimate, loss, fixed = optimum.parameters.to_array(), loss_of(options), fixed_values(options)
    free = np.isnan(fixed)
    pieces = linearise(optimum.parameters, optimum.branch_cut, pairs, loss, progress)
    scores, heartbeat = scores_of(pieces), stage(progress, 1, 1)
    block = 1 if pairs.time is None else block_length(scores)
    sandwich = partial(_sandwich, estimate, free=free, block=block, progress=heartbeat)
    spread, _ = sandwich(pieces, scores)
    if spread is None:
        return _Found(block, None, note=_FLAT)
    rivals = Rivals.of(pairs, optimum, loss, spread.errors, block)
    edges = _at_an_edge(optimum.parameters, free)
    if any(edges) or rivals.in_contention:
        rng = np.random.default_rng(options.seed)
        spread = rivals.spread(spread, rng)
        if all(edges):
            level = constants(pairs, fixed, rng)
            if not clearly_beats(optimum, level[0], pairs, loss, block):
                spread = spread.at_least(bootstrap_spread(estimate, level, CIRCULAR))
                return _Found(block, spread, note=_NEARLY_CONSTANT)
        return _Found(block, spread, note=(_AT_AN_EDGE if any(edges) else _RIVALS) + _SO_WIDENED)
    if loss.name == "geometric":
        # This loss is biased and `torus` is not, so the intervals are those of the latter's fit,
        # which lies one Newton step away.
        pieces = [piece.under(Loss("torus", loss.radius_ratio)) for piece in pieces]
        unbiased, bias = sandwich(pieces, scores_of(pieces))
        if unbiased is not None:
            return _Found(block, unbiased._replace(covariance=spread.covariance), bias)
    return _Found(block, spread)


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


def _at_an_edge(parameters: MobiusParameters, free: Mask) -> list[bool]:
    """For β₁, and for γ₁."""
    coefficients = (parameters.beta, free[1:3]), (parameters.gamma, free[3:5])
    return [abs(abs(c) - 1) < NEAR_UNIT_CIRCLE and any(parts) for c, parts in coefficients]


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
