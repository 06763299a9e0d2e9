"""All of a model's diagnostics, in one record."""

from toruscast.circular.angles import AngleName
from toruscast.data.observations import Data, Pairs
from toruscast.evaluation.diagnostics.coefficients import MobiusCoefficients, polar_coefficients
from toruscast.evaluation.diagnostics.fitted import Fitted, is_too_new
from toruscast.evaluation.diagnostics.jump import Jump, jump
from toruscast.evaluation.diagnostics.notes import (
    NO_DATA,
    TOO_NEW,
    Note,
    cut_notes,
    edge_notes,
    search_notes,
)
from toruscast.evaluation.diagnostics.placement import CutPlacement, cut_placement
from toruscast.evaluation.diagnostics.residuals import ResidualSummary, summarise
from toruscast.models.mobius import MobiusModel, SearchReport
from toruscast.models.model import Model
from toruscast.models.options import ModelName
from toruscast.progress import Progress, no_progress, stage
from toruscast.records import LargeRecord, PerAngle, Record


class BranchCutChecks(Record):
    """The three checks of sections 4.1 and 6.1 of the paper."""

    jump: Jump
    """The break in the predictions at the cut."""
    placement: CutPlacement | None
    """Refits with the cut elsewhere. None without data, or with given or fixed parameters."""
    starts: SearchReport | None
    """How many starts of the search agreed. None for given parameters."""


class Diagnostics(LargeRecord):
    """How well a model describes the rows that it was fitted to. Angles are degrees."""

    model: ModelName
    """Which model was checked."""
    n: int
    """How many pairs it was checked on; where the directions differ in that, the fewer."""
    residuals: PerAngle[ResidualSummary | None] | None
    """None without data, and for a direction that the model does not forecast."""
    coefficients: MobiusCoefficients | None
    """`mobius` only: β₁ and γ₁ in polar form."""
    branch_cut: BranchCutChecks | None
    """`mobius` only: whether the branch cut harms the fit."""
    notes: tuple[Note, ...]
    """What a user of this fit should know."""

    def __repr__(self) -> str:
        errors = [f"{angle} {each.mae:.1f}°" for angle, each in self.residuals or () if each]
        error = f"; mean absolute error: {', '.join(errors)}" if errors else ""
        return f"<Diagnostics: {self.model} on {self.n:,} pairs{error}; notes: {len(self.notes)}>"


def diagnose(model: Model, data: Data | None, *, progress: Progress = no_progress) -> Diagnostics:
    """Check a model on the data that it was fitted to, or with None on its parameters alone."""
    fitted = Fitted.if_any(model, data, stage(progress, 0, 0.25))
    return diagnose_fitted(model, fitted, stage(progress, 0.25, 1))


def diagnose_fitted(
    model: Model, fitted: Fitted | None, progress: Progress = no_progress
) -> Diagnostics:
    pairs = fitted.pairs if fitted else None
    residuals = _residuals(model, fitted, stage(progress, 0, 0.4)) if fitted else None
    notes = [] if fitted else [TOO_NEW if is_too_new(model) else NO_DATA]
    coefficients = checks = None
    if isinstance(model, MobiusModel):
        coefficients = polar_coefficients(model.parameters)
        checks = _branch_cut_checks(model, pairs, stage(progress, 0.4, 1))
        notes += edge_notes(model.parameters)
        notes += cut_notes(checks.jump, checks.placement) if checks.starts else ()
        notes += search_notes(checks.starts) if checks.starts else ()
    progress(1)
    return Diagnostics(
        model=model.model,
        n=min(int(fitted.rows(name).sum()) for name in fitted.angles) if fitted else 0,
        residuals=residuals,
        coefficients=coefficients,
        branch_cut=checks,
        notes=tuple(notes),
    )


def _residuals(
    model: Model, fitted: Fitted, progress: Progress
) -> PerAngle[ResidualSummary | None]:
    summaries: dict[AngleName, ResidualSummary] = {}
    for name in fitted.angles:
        progress(len(summaries) / 2)
        predicted, observed = getattr(fitted.predicted, name), getattr(fitted.pairs.y, name)
        rows = fitted.rows(name)
        summaries[name] = summarise(
            predicted[rows], observed[rows], fitted.pairs.take(rows), model.options.lead
        )
    return PerAngle(phi=summaries.get("phi"), theta=summaries.get("theta"))


def _branch_cut_checks(
    model: MobiusModel, pairs: Pairs | None, progress: Progress
) -> BranchCutChecks:
    progress(0)
    placement = None
    # Rotating the predictors changes what every parameter but η means.
    held = set(model.options.fixed.names if model.options.fixed else ()) - {"eta"}
    if pairs is not None and model.search is not None and not held:
        placement = cut_placement(pairs, model.branch_cut, model.options, progress)
    return BranchCutChecks(jump=jump(model, pairs), placement=placement, starts=model.search)
