"""The second half of a fit: fit the chosen rules to all rows, and give them arcs."""

from itertools import islice

import numpy as np

from toruscast.circular.angles import Floats, difference
from toruscast.circular.link import Reals
from toruscast.models.anchored.descent import RowLoss
from toruscast.models.anchored.draft import AngleDraft, Draft
from toruscast.models.anchored.model import AnchoredModel, Fallbacks
from toruscast.models.anchored.rule import Coefficients, Rule, by_name
from toruscast.models.anchored.selection import Choice, Needs
from toruscast.models.anchored.situation import WIND_SPEED, Reading
from toruscast.models.anchored.widths import fit_widths
from toruscast.models.cross_validation import Validation
from toruscast.models.losses import Loss, LossTerms
from toruscast.models.options import FitOptions
from toruscast.models.training import Training
from toruscast.models.uncertainty import MIN_RESAMPLES, Uncertainty, block_length, resample_rows
from toruscast.progress import Progress, stage
from toruscast.records import PerAngle

_TOLERANCE = 1e-5
_COUPLED_ROUNDS = 3
_ROWS_A_BATCH = 50_000


def finish_anchored(
    draft: Draft,
    training: Training,
    validation: Validation | None,
    options: FitOptions,
    progress: Progress,
) -> AnchoredModel:
    """The model that a draft describes."""
    best, losses = _fit_best(draft, stage(progress, 0, 0))
    phi, theta = (
        _rules(angle, choice, stage(progress, 0, 0))
        for angle, choice in zip(draft.angles, best, strict=True)
    )
    errors, uncertainty = _bootstrap(draft, best, losses, options, stage(progress, 0, 0.9))
    model = AnchoredModel(
        n=len(training.pairs),
        loss=None,
        options=options.model_copy(update={"model": "anchored", "loss": draft.loss.name}),
        validation=validation,
        parameters=PerAngle[Rule](phi=phi[0], theta=theta[0]),
        fallbacks=PerAngle[Fallbacks](phi=tuple(phi[1:]), theta=tuple(theta[1:])),
        reading=_used(draft.reading, phi + theta),
        standard_errors=errors,
        uncertainty=uncertainty,
    )
    loss = _mean_loss(model, draft.loss, training, stage(progress, 0.9, 1))
    return model.model_copy(update={"loss": loss})


def _mean_loss(model: AnchoredModel, loss: Loss, training: Training, progress: Progress) -> float:
    """Over every pair, though the fit may have used a sample."""
    count, total = len(training.pairs), 0.0
    for first in range(0, count, _ROWS_A_BATCH):
        progress(first / count)
        pairs = training.pairs.take(slice(first, first + _ROWS_A_BATCH))
        total += len(pairs) * loss.mean(model.fitted(Training(pairs, training.series)), pairs.y)
    return total / count


def _refit(choice: Choice, loss: RowLoss, progress: Progress) -> Choice:
    if choice.design is None:
        return choice
    every_row = np.ones((1, len(choice.residuals)))
    fits = choice.design.fit(
        loss, choice.strength, every_row, choice.parameters[None], _TOLERANCE, progress
    )
    return choice._replace(parameters=fits[0])


def _fit_best(draft: Draft, progress: Progress) -> tuple[list[Choice], list[RowLoss]]:
    """Each angle's first choice fitted to all rows, and the loss that it minimises.

    `geometric` ties the two angles together, so they take turns with the other one held still.
    """
    best = [next(iter(angle.choices.values())) for angle in draft.angles]
    losses: list[RowLoss] = [draft.loss.per_angle] * 2
    for angle in (0, 1) * (1 if draft.loss.separable else _COUPLED_ROUNDS):
        if not draft.loss.separable:
            losses[angle] = _coupled_loss(draft, angle, best[1 - angle].fitted_residuals())
        best[angle] = _refit(best[angle], losses[angle], progress)
    return best, losses


def _coupled_loss(draft: Draft, angle: int, others: Reals) -> RowLoss:
    theta = draft.pairs.y.theta.astype(np.float32)
    cos, sin = np.cos(theta), np.sin(theta)

    def loss(residuals: Reals) -> LossTerms:
        both = np.empty((2, *residuals.shape), np.float32)
        both[angle], both[1 - angle] = residuals, others
        value, slope, weight = draft.loss.both_angles(both, cos, sin)
        return LossTerms(value, slope[angle], weight[angle])

    return loss


def _rules(draft: AngleDraft, best: Choice, progress: Progress) -> list[Rule]:
    """The rules in order of preference, without those that no row could reach."""
    rules: list[Rule] = []
    for allowed, choice in draft.choices.items():
        fitted = (
            best if choice.design is best.design else _refit(choice, draft.problem.loss, progress)
        )
        rule = _rule(draft, allowed, fitted)
        if not any(set(earlier.needs) <= set(rule.needs) for earlier in rules):
            rules.append(rule)
    return rules


def _rule(draft: AngleDraft, allowed: Needs, choice: Choice) -> Rule:
    problem, widths = draft.problem, None
    if problem.folds is not None:
        groups = problem.evidence.within(allowed)
        widths = fit_widths(
            np.abs(choice.residuals, dtype=np.float64).clip(0, np.pi),
            {name: column for group in groups for name, column in group.conditions.items()},
            problem.evidence.rows_with(allowed),
            problem.folds,
            problem.independent,
        )
    needs = tuple(sorted(allowed if widths and widths.conditions else choice.needs))
    if choice.design is None:
        return Rule(needs=needs, widths=widths)
    return Rule(
        offset=round(float(difference(choice.parameters[0], 0)), 6),
        terms=by_name(choice.design.names, choice.design.coefficients(choice.parameters)),
        needs=needs,
        penalty=float(f"{choice.strength:.3g}"),
        widths=widths,
    )


def _used(reading: Reading, rules: list[Rule]) -> Reading:
    """The reading without the covariates that no rule needs."""
    needs = {need for rule in rules for need in rule.needs}
    scales = {
        name: scale
        for name, scale in reading.scales.items()
        if (WIND_SPEED if name == WIND_SPEED and reading.has_speed else "covariates") in needs
    }
    return Reading(step_seconds=reading.step_seconds, scales=scales)


def _bootstrap(
    draft: Draft, best: list[Choice], losses: list[RowLoss], options: FitOptions, progress: Progress
) -> tuple[PerAngle[Coefficients] | None, Uncertainty | None]:
    if options.bootstrap == 0:
        return None, None
    slopes = [
        loss(choice.fitted_residuals()[None]).slope[0]
        for loss, choice in zip(losses, best, strict=True)
    ]
    block = 1 if draft.pairs.time is None else block_length(np.array(slopes, np.float64).T)
    uncertainty = Uncertainty(method="bootstrap", block_length=block, resamples=options.bootstrap)
    if options.bootstrap < MIN_RESAMPLES:
        return None, uncertainty.model_copy(update={"note": "One resample has no spread."})
    phi, theta = (
        _standard_errors(best[k], losses[k], block, options, stage(progress, k / 2, (k + 1) / 2))
        for k in range(2)
    )
    return PerAngle[Coefficients](phi=phi, theta=theta), uncertainty


def _standard_errors(
    choice: Choice, loss: RowLoss, block: int, options: FitOptions, progress: Progress
) -> Coefficients:
    if choice.design is None:
        return Coefficients()
    rows = len(choice.residuals)
    resamples = resample_rows(rows, block, options.bootstrap, options.seed)
    refits: list[Floats] = []
    while batch := list(islice(resamples, min(_ROWS_A_BATCH // rows, 200))):
        counts = np.array([np.bincount(resample, minlength=rows) for resample in batch])
        starts = np.tile(choice.parameters, (len(batch), 1))
        share = len(refits) / options.bootstrap
        refits.extend(
            choice.design.fit(
                loss, choice.strength, counts, starts, _TOLERANCE, stage(progress, share, share)
            )
        )
    fits = np.array(refits)
    spreads = choice.design.coefficients(fits).view(np.float64).std(axis=0, ddof=1)
    return Coefficients(
        offset=round(float(fits[:, 0].std(ddof=1)), 6),
        terms=by_name(choice.design.names, spreads.view(np.complex128)),
    )
