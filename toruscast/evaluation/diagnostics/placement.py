"""Whether a fit depends on where the branch cut lies: Table 5 of the paper."""

import math

import numpy as np

from toruscast.circular.angles import TURN, Angles, difference, to_degrees, wrap
from toruscast.data.observations import Pairs
from toruscast.data.thinning import spread_rows
from toruscast.forecast.scores import mae
from toruscast.models.mobius import (
    PARAMETER_NAMES,
    MobiusParameters,
    PerParameter,
    curve,
    search_many,
)
from toruscast.models.options import ModelOptions
from toruscast.progress import Progress, no_progress
from toruscast.records import PerAngle, Record

MAX_ROWS = 1500
STABLE_PERCENT = 5.0
STABLE_DEGREES = 5.0
"""Half the step in which buoys report the wind."""

_ROTATIONS = range(0, 360, 30)


class Rotation(Record):
    """A refit on rotated predictors, mapped back and compared with the unrotated fit."""

    degrees: int
    """How far both predictors were rotated."""
    percent_change: PerParameter[float | None]
    """The size of each parameter's change, in percent. None for a parameter that was 0."""
    within_five_percent: bool
    """The paper's rule: no parameter changed by 5% or more."""
    prediction_change: PerAngle[float]
    """The mean absolute change of the predictions, in degrees."""


class CutPlacement(Record):
    """Refits with the predictors rotated by 30°, 60°, … 330°, while the cut stays."""

    rows: int
    """How many pairs each refit used. Large data is thinned evenly."""
    rotations: tuple[Rotation, ...]
    """One entry for each rotation."""
    within_five_percent: bool
    """Whether every rotation met the paper's rule. Few real fits do."""
    largest_change: float
    """The largest `prediction_change`, in degrees."""
    stable: bool
    """The verdict: `largest_change` is under 5°."""


def cut_placement(
    pairs: Pairs, branch_cut: float, options: ModelOptions, progress: Progress = no_progress
) -> CutPlacement:
    """Refit `mobius` with the predictors rotated, and compare each fit with the unrotated one.

    Args:
        pairs: Complete pairs, in radians.
        branch_cut: Where x.phi wraps in every fit, in radians.
        options: The settings of the fits.
        progress: Is called with the share of the work that is done.

    Returns:
        For each of eleven rotations, how far the parameters and the predictions moved.
    """
    # A baseline from the same rows and search keeps the effect of thinning out of the changes.
    pairs = pairs.take(spread_rows(len(pairs), MAX_ROWS))
    options = options.model_copy(update={"branch_cut": branch_cut, "starts": None})
    samples = [Pairs(_rotate(pairs.x, math.radians(t)), pairs.y) for t in _ROTATIONS]
    baseline, *refits = (fit.parameters for fit in search_many(samples, options, progress))
    rotations = tuple(
        _compare(baseline, refit, degrees, pairs.x, branch_cut)
        for degrees, refit in zip(_ROTATIONS[1:], refits, strict=True)
    )
    largest = max(max(r.prediction_change.phi, r.prediction_change.theta) for r in rotations)
    return CutPlacement(
        rows=len(pairs),
        rotations=rotations,
        within_five_percent=all(rotation.within_five_percent for rotation in rotations),
        largest_change=largest,
        stable=largest < STABLE_DEGREES,
    )


def _rotate(x: Angles, angle: float) -> Angles:
    return Angles(wrap(x.phi + angle), wrap(x.theta + angle))


def _compare(
    baseline: MobiusParameters, refit: MobiusParameters, degrees: int, x: Angles, cut: float
) -> Rotation:
    angle = math.radians(degrees)
    # A row that is pushed across the cut has moved by a turn less. Follow the majority.
    crossed = np.mean(wrap(x.phi - cut) + angle >= TURN) > 0.5
    mapped_back = refit.rotated(TURN - angle if crossed else -angle, -angle)
    percent = {name: _percent_change(name, baseline, mapped_back) for name in PARAMETER_NAMES}
    phi, theta = map(mae, curve(refit, _rotate(x, angle), cut), curve(baseline, x, cut))
    return Rotation(
        degrees=degrees,
        percent_change=PerParameter(**percent),
        within_five_percent=all(p is not None and p < STABLE_PERCENT for p in percent.values()),
        prediction_change=PerAngle(phi=to_degrees(phi), theta=to_degrees(theta)),
    )


def _percent_change(name: str, baseline: MobiusParameters, refit: MobiusParameters) -> float | None:
    before, after = getattr(baseline, name), getattr(refit, name)
    change = float(difference(after, before)) if name in ("phi0", "theta0") else after - before
    return 100 * abs(change / before) if before else None
