"""What the diagnostics mean, in words."""

from collections.abc import Iterator
from typing import Literal

from toruscast.evaluation.diagnostics.jump import Jump
from toruscast.evaluation.diagnostics.placement import CutPlacement
from toruscast.models.mobius import MobiusParameters, SearchReport
from toruscast.models.mobius.inference import NEAR_UNIT_CIRCLE
from toruscast.records import Record

_NEAR_EDGE = NEAR_UNIT_CIRCLE
_LARGE_JUMP_DEGREES = 10
_BUSY_SHARE = 0.05


class Note(Record):
    """Something about a fit that its user should know."""

    code: Literal[
        "no_data",
        "eta_near_0",
        "eta_near_1",
        "beta_near_unit_circle",
        "gamma_near_unit_circle",
        "jump_among_data",
        "cut_matters",
        "not_converged",
        "lone_best_start",
    ]
    """A stable name, for programs."""
    message: str
    """What was found and what it means, for people."""


TOO_NEW = Note(
    code="no_data",
    message="The station has too few pairs so far, so there are no residuals to check or to plot.",
)
NO_DATA = Note(
    code="no_data",
    message="This model came without its data, so there are no residuals to check or to plot.",
)


def edge_notes(parameters: MobiusParameters) -> Iterator[Note]:
    """Closeness to the four values that the paper leaves out of its parameter space."""
    if abs(parameters.eta) < _NEAR_EDGE:
        yield Note(
            code="eta_near_0",
            message=f"η is {parameters.eta:.3f}, close to 0: the predictor phi has little effect, "
            "and both predictions follow theta almost alone.",
        )
    if abs(parameters.eta - 1) < _NEAR_EDGE:
        yield Note(
            code="eta_near_1",
            message=f"η is {parameters.eta:.3f}, close to 1: the predictions follow only the angle "
            "between the two predictors, and barely move when both turn together.",
        )
    if abs(abs(parameters.beta) - 1) < _NEAR_EDGE:
        yield Note(code="beta_near_unit_circle", message=_constant("β₁", parameters.beta, "phi"))
    if abs(abs(parameters.gamma) - 1) < _NEAR_EDGE:
        yield Note(
            code="gamma_near_unit_circle", message=_constant("γ₁", parameters.gamma, "theta")
        )


def _constant(symbol: str, coefficient: complex, angle: str) -> str:
    return (
        f"|{symbol}| is {abs(coefficient):.3f}, close to 1: the predicted {angle} is nearly "
        "constant, except in a narrow band of the predictors where it swings right round."
    )


def cut_notes(jump: Jump, placement: CutPlacement | None) -> Iterator[Note]:
    size, share = max(jump.size.phi, jump.size.theta), jump.share_near or 0
    if size >= _LARGE_JUMP_DEGREES and share >= _BUSY_SHARE:
        yield Note(
            code="jump_among_data",
            message=f"Predictions jump by about {size:.0f}° where phi crosses the branch cut, and "
            f"{share:.0%} of the rows lie within 30° of it. Distrust predictions from there.",
        )
    if placement and not placement.stable:
        yield Note(
            code="cut_matters",
            message="The fit depends on where the branch cut lies: moving it can change the "
            f"predictions by {placement.largest_change:.0f}° on average. Quote the cut with the "
            "parameters, or use the anchored model, which has none.",
        )


def search_notes(report: SearchReport) -> Iterator[Note]:
    if not report.converged:
        yield Note(
            code="not_converged",
            message="The search ran out of steps before it settled, so the data pin the "
            "parameters down poorly. Fit more rows.",
        )
    if report.reached_best < 2:
        yield Note(
            code="lone_best_start",
            message=f"Only one of {report.starts} starts reached the best loss. To confirm that "
            "no better fit exists, fit again with more `starts`.",
        )
