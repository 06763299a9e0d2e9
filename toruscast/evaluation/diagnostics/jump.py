"""How far predictions jump where x.phi crosses the branch cut, and how many rows lie there."""

import math

import numpy as np

from toruscast.circular.angles import TURN, Angles, Floats, difference, to_degrees
from toruscast.data.observations import Pairs
from toruscast.evaluation.diagnostics.residuals import SECTORS, bias_by_sector
from toruscast.forecast.scores import absolute_error, mae
from toruscast.models.mobius import MobiusModel
from toruscast.records import PerAngle, Record


class Jump(Record):
    """The break in the predictions at the branch cut. A whole-number η has none."""

    size: PerAngle[float]
    """Its mean in degrees, over the x.theta of the rows near the cut, or else over all."""
    share_near: float | None = None
    """The share of rows with x.phi within 30° of the cut. None without data."""
    residual_step: PerAngle[float | None] | None = None
    """The bias in the 30° after the cut minus that in the 30° before, in degrees."""


def jump(model: MobiusModel, pairs: Pairs | None) -> Jump:
    all_round = np.linspace(0, TURN, 720, endpoint=False)
    if pairs is None:
        return Jump(size=_size(model, all_round))
    near = absolute_error(pairs.x.phi, model.branch_cut) <= TURN / SECTORS
    step_phi, step_theta = (
        _step(residuals, pairs.x.phi, model.branch_cut)
        for residuals in map(difference, model.respond(pairs.x), pairs.y)
    )
    return Jump(
        size=_size(model, pairs.x.theta[near] if near.any() else all_round),
        share_near=float(near.mean()),
        residual_step=PerAngle(phi=step_phi, theta=step_theta),
    )


def _size(model: MobiusModel, theta: Floats) -> PerAngle[float]:
    before, after = (
        model.respond(Angles(np.full_like(theta, model.branch_cut + nudge), theta))
        for nudge in (-1e-12, 1e-12)
    )
    size_phi, size_theta = (to_degrees(gap) for gap in map(mae, after, before))
    return PerAngle(phi=size_phi, theta=size_theta)


def _step(residuals: Floats, phi: Floats, cut: float) -> float | None:
    after, *_, before = bias_by_sector(residuals, phi, cut)
    if after is None or before is None:
        return None
    return to_degrees(float(difference(math.radians(after), math.radians(before))))
