"""Levenberg-Marquardt on a batch of independent problems, which share NumPy's call overhead."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Floats
from toruscast.progress import Progress, no_progress

Members = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Quadratic(NamedTuple):
    """A batch of losses near given parameters, in double precision."""

    value: Floats
    """Shape (batch,). Never negative."""
    gradient: Floats
    """Shape (batch, parameters)."""
    curvature: Floats
    """Shape (batch, parameters, parameters). Positive semi-definite, as Gauss-Newton's is."""


Objective = Callable[[Floats, Members], Quadratic]
"""Takes the parameters of the problems still running, and their rows in the whole batch."""


Contenders = Callable[[int, Members, Floats, Floats], Mask]
"""Says which running problems go on, from the steps taken so far, their rows in the batch, the
whole batch's losses, and the fall in loss that each one's next step promises."""


class Minima(NamedTuple):
    parameters: Floats
    value: Floats
    converged: Mask


_FIRST_DAMPING = 1e-2
_WARM_DAMPING = 1e-4
_NEGLIGIBLE_LOSS = 1e-24
_TINY = 1e-100
# The first steps are too long for a change in gradient to say anything about local curvature.
_PLAIN_STEPS = 3


def minimise(
    objective: Objective,
    starts: Floats,
    *,
    tolerance: float,
    max_steps: int,
    warm: bool = False,
    contenders: Contenders | None = None,
    progress: Progress = no_progress,
) -> Minima:
    """Descend from each row of `starts`.

    A problem leaves the batch once its next step promises less than `tolerance` times its loss.
    `warm` says that the starts are close to their minima.
    """
    members = np.arange(len(starts))
    value, gradient, curvature = objective(starts, members)
    minima = Minima(starts.copy(), value, np.zeros(len(starts), dtype=np.bool_))
    damping = np.full(len(starts), _WARM_DAMPING if warm else _FIRST_DAMPING)
    for taken in range(max_steps):
        progress(taken / max_steps)
        step = _damped_step(gradient, curvature, damping)
        promised = -0.5 * np.vecdot(step, gradient)
        running = promised > tolerance * value[members] + _NEGLIGIBLE_LOSS
        minima.converged[members] = ~running
        if contenders:
            running &= contenders(taken, members, value, promised)
        if not running.all():
            members, step, gradient, curvature, damping = (
                part[running] for part in (members, step, gradient, curvature, damping)
            )
            if len(members) == 0:
                break
        there = objective(minima.parameters[members] + step, members)
        better = there.value < value[members]
        moved = members[better]
        minima.parameters[moved] += step[better]
        value[moved] = there.value[better]
        damping = np.where(better, damping * 0.3, np.maximum(damping * 6, _FIRST_DAMPING))
        if taken < _PLAIN_STEPS and not warm:
            np.copyto(curvature, there.curvature, where=better[:, None, None])
        else:
            np.copyto(curvature, (curvature + there.curvature) / 2, where=better[:, None, None])
            _match_secant(curvature, step, there.gradient - gradient)
        np.copyto(gradient, there.gradient, where=better[:, None])
    return minima


def _damped_step(gradient: Floats, curvature: Floats, damping: Floats) -> Floats:
    """The floors keep a parameter that has no effect from making the system singular."""
    damped = curvature.copy()
    diagonal = np.einsum("bii->bi", damped)
    diagonal += (damping[:, None] + 1e-9) * (diagonal + 1e-9)
    return -np.linalg.solve(damped, gradient[..., None])[..., 0].astype(np.float64, copy=False)


def _match_secant(curvature: Floats, step: Floats, change: Floats) -> None:
    """A BFGS update in place, so that the curvature along `step` is the one just seen.

    Gauss-Newton's is off where residuals are large, which would make convergence linear and slow.
    Topping up a change that is too small (after Powell) keeps the matrix positive.
    """
    expected = np.matvec(curvature, step)
    assumed, seen = np.vecdot(expected, step), np.vecdot(change, step)
    shortfall = np.maximum(0.2 * assumed - seen, 0)
    change = change + expected * (shortfall / (assumed + _TINY))[:, None]
    curvature += change[:, :, None] * (change / (seen + shortfall + _TINY)[:, None])[:, None]
    curvature -= expected[:, :, None] * (expected / (assumed + _TINY)[:, None])[:, None]
