"""Penalised fits of a blend's weights and of a source's correction."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from toruscast.circular.angles import Floats, Mask
from toruscast.circular.link import Phasors, phasor
from toruscast.data.thinning import rows_worth_fitting, spread_rows
from toruscast.features.feature_set import stack
from toruscast.features.runs import NO_CORRECTION
from toruscast.features.vectors import Vector
from toruscast.models.losses import Loss
from toruscast.models.optimiser import Members, Quadratic, minimise
from toruscast.progress import Progress

_TOLERANCE = 1e-3
# A sum this short spins, and its few rows must not steer the descent.
_SHORT = 0.1
# A correction starts out as if this many independent rows had shown that none is needed.
_CORRECTION_PRIOR = 150


def fit_weights(
    vectors: Mapping[str, Vector],
    rows: Mask,
    outcome: Floats,
    training: Mask,
    knot_shares: Floats,
    sample_size: float,
    progress: Progress,
) -> tuple[dict[str, Any], Phasors]:
    """The weights that fit all the `rows`, and the sums by a fit to each row of `training`.

    `outcome`, `training` and `knot_shares` have a column for each of the rows, which are worth
    `sample_size` independent ones to each knot.
    """
    values = stack(
        {name: v.values[rows] for name, v in vectors.items()}, list(vectors), len(outcome)
    )
    knots = len(knot_shares)
    values, sample_size = (
        (values[:, None] * knot_shares).reshape(-1, len(outcome)),
        sample_size * knots,
    )
    defaults = np.ravel([np.broadcast_to(each.default, knots) for each in vectors.values()]).astype(
        float
    )
    sizes = np.repeat([each.size for each in vectors.values()], knots)
    free = (sizes > 0) & values.any(axis=1)
    # Seen from the outcome, the argument of a sum is its residual.
    some = spread_rows(len(outcome), rows_worth_fitting(sample_size))
    seen = values[:, some] * phasor(-outcome[some])
    start, terms = (defaults @ seen).astype(np.complex64), seen[free]
    real, imag = terms.real.astype(np.float32), terms.imag.astype(np.float32)
    ridge = 1 / (sample_size * sizes[free] ** 2)
    shares = np.vstack([training[:, some], np.ones(len(some))]).astype(np.float32) / len(some)
    loss = Loss("absolute").per_angle

    def objective(changes: Floats, members: Members) -> Quadratic:
        single = changes.astype(np.float32)
        along, across = start.real + single @ real, start.imag + single @ imag
        value, slope, weight = loss(np.arctan2(across, along))
        square = along * along + across * across
        steady = np.sqrt(weight * shares[members]) / np.maximum(square, _SHORT**2)
        pull = slope * shares[members] / np.maximum(square, _SHORT**2)
        gradient = (pull * along) @ imag.T - (pull * across) @ real.T
        curvature = np.empty((*changes.shape, changes.shape[1]))
        for member, (a, b) in enumerate(zip(steady * along, steady * across, strict=True)):
            jacobian = imag * a - real * b
            curvature[member] = jacobian @ jacobian.T
        return Quadratic(
            np.vecdot(value, shares[members]) + changes**2 @ ridge / 2,
            gradient + ridge * changes,
            curvature + np.diag(ridge),
        )

    weights = np.tile(defaults, (len(shares), 1))
    if free.any():
        starts = np.zeros((len(shares), len(ridge)))
        fits = minimise(objective, starts, tolerance=_TOLERANCE, max_steps=40, progress=progress)
        weights[:, free] += fits.parameters
    rounded = zip(vectors, weights[-1].round(5).reshape(-1, knots).tolist(), strict=True)
    named = {name: tuple(each) if knots > 1 else each[0] for name, each in rounded if any(each)}
    return named, weights[:-1] @ values


def fit_correction(harmonics: Phasors, outcome: Floats, sample_size: float) -> Phasors:
    """The weights of a run's harmonics, of shape (harmonics, rows), that best give the outcome.

    The fit is by least squares, so that the length of the corrected vector says how often its
    direction is right.
    """
    miss = phasor(outcome) - NO_CORRECTION @ harmonics
    ridge = np.eye(len(harmonics)) * _CORRECTION_PRIOR * len(miss) / sample_size
    change = np.linalg.solve(harmonics.conj() @ harmonics.T + ridge, harmonics.conj() @ miss)
    return np.asarray(NO_CORRECTION + change).round(5)
