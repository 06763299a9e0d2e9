"""Standard errors and intervals for a fit of the paper's model."""

from itertools import islice

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.data.observations import Pairs
from toruscast.models.mobius.parameters import PARAMETER_NAMES, MobiusParameters
from toruscast.models.mobius.sandwich import inverse_hessian, linearise
from toruscast.models.mobius.search import Optimum, loss_of, search_many
from toruscast.models.options import ModelOptions
from toruscast.models.uncertainty import (
    MIN_RESAMPLES,
    Spread,
    Uncertainty,
    block_length,
    bootstrap_spread,
    normal_spread,
    resample_rows,
    variance_of_sum,
)
from toruscast.progress import Progress, no_progress, stage

_CIRCULAR = np.isin(PARAMETER_NAMES, ["phi0", "theta0"])
_ROWS_IN_MEMORY = 20_000
_NEAR_UNIT = 0.05

_FLAT = (
    "The loss is flat in some direction at the fit, so these rows do not determine every "
    "parameter. Send more, or more varied, rows; or set `bootstrap` to see how far refits move."
)
_FEW_ROWS_DECIDE = (
    "The modulus of β₁ or γ₁ is close to 1, where a few rows decide the fit and these errors are "
    "too small. Set `bootstrap` for better ones."
)
_ONE_RESAMPLE = f"A bootstrap needs at least {MIN_RESAMPLES} resamples, so none was run."
_FAR_REFITS = (
    "A few refits lie very far out and inflate the standard errors. Go by the intervals instead."
)


def estimate_spread(
    pairs: Pairs, optimum: Optimum, options: ModelOptions, progress: Progress = no_progress
) -> tuple[Spread | None, Uncertainty]:
    """By the bootstrap if the options ask for it, else by the sandwich estimate."""
    shared = 0.5 / (1 + options.bootstrap)
    pieces = linearise(
        optimum.parameters, optimum.branch_cut, pairs, loss_of(options), stage(progress, 0, shared)
    )
    scores = np.vstack([piece.scores() for piece in pieces])
    progress = stage(progress, shared, 1)
    progress(0)
    block = 1 if pairs.time is None else block_length(scores)
    if options.bootstrap >= MIN_RESAMPLES:
        refits = _refits(pairs, optimum.branch_cut, block, options, progress)
        spread = bootstrap_spread(optimum.parameters.to_array(), refits, _CIRCULAR)
        note = _FAR_REFITS if (spread.errors > spread.upper - spread.lower).any() else None
        return spread, Uncertainty(
            method="bootstrap", block_length=block, resamples=len(refits), note=note
        )

    inverse = inverse_hessian(pieces, progress)
    progress(1)
    if inverse is None:
        return None, Uncertainty(method="sandwich", block_length=block, note=_FLAT)
    # Each row holds two of the observations that the seven parameters were fitted to.
    variance = variance_of_sum(scores @ inverse, block) * len(pairs) / (len(pairs) - 3.5)
    note = _doubt(optimum.parameters, options)
    return (
        normal_spread(optimum.parameters.to_array(), np.sqrt(variance), _CIRCULAR),
        Uncertainty(method="sandwich", block_length=block, note=note),
    )


def _doubt(parameters: MobiusParameters, options: ModelOptions) -> str | None:
    if min(abs(abs(parameters.beta) - 1), abs(abs(parameters.gamma) - 1)) < _NEAR_UNIT:
        return _FEW_ROWS_DECIDE
    return _ONE_RESAMPLE if options.bootstrap else None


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
