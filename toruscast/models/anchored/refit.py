"""The second half of a fit: fit the chosen rules to all rows, and give them arcs."""

from dataclasses import replace

import numpy as np

from toruscast.circular.angles import Angles, difference
from toruscast.circular.link import Reals
from toruscast.features.covariates import COVARIATES
from toruscast.features.feature_set import Needs
from toruscast.features.input_settings import WIND_SPEED, InputSettings
from toruscast.models.anchored.bootstrap import bootstrap
from toruscast.models.anchored.descent import FINE_TOLERANCE, RowLoss
from toruscast.models.anchored.model import NO_BLENDING, AnchoredModel, Fallbacks
from toruscast.models.anchored.regression import Choice, Regression
from toruscast.models.anchored.rule import Rule
from toruscast.models.anchored.selection import DirectionSelection, Selection
from toruscast.models.blend import Blending
from toruscast.models.cross_validation import Validation
from toruscast.models.losses import Loss, LossTerms
from toruscast.models.options import FitOptions
from toruscast.models.training import Training
from toruscast.models.widths import by_name, fit_widths
from toruscast.progress import Progress, stage
from toruscast.records import PerAngle

_COUPLED_ROUNDS = 3
_ROWS_A_BATCH = 50_000


def refit(
    selection: Selection,
    training: Training,
    validation: Validation | None,
    options: FitOptions,
    progress: Progress,
) -> AnchoredModel:
    """The model that a selection describes."""
    best, losses = _fit_best(selection, stage(progress, 0, 0))
    rules = {
        angle: _rules(direction, best[angle], stage(progress, 0, 0))
        for angle, direction in selection.directions.items()
    }
    timed = training.pairs.time is not None
    errors, uncertainty = bootstrap(best, losses, timed, options, stage(progress, 0, 0.9))
    model = AnchoredModel(
        n=min(len(training.of(angle)) for angle in rules),
        options=options.model_copy(update={"model": "anchored", "loss": selection.loss.name}),
        validation=validation,
        parameters=PerAngle[Rule | None].of({angle: each[0] for angle, each in rules.items()}),
        fallbacks=PerAngle[Fallbacks].of({angle: rules.get(angle, ())[1:] for angle in (0, 1)}),
        blending=PerAngle[Blending].of({a: selection.blending.get(a, Blending()) for a in (0, 1)}),
        reading=_used(selection.settings, [rule for each in rules.values() for rule in each]),
        standard_errors=errors,
        uncertainty=uncertainty,
    )
    loss = _mean_loss(model, selection.loss, training, stage(progress, 0.9, 1))
    return model.model_copy(update={"loss": loss})


def _mean_loss(model: AnchoredModel, loss: Loss, training: Training, progress: Progress) -> float:
    """Of the rules alone. It is over every pair, though the fit may have used a sample."""
    model = model.model_copy(update={"blending": NO_BLENDING})
    if training.series is not None:
        training = replace(training, series=replace(training.series, guidance={}))
    pairs, parts = training.pairs, []
    for first in range(0, len(pairs), _ROWS_A_BATCH):
        progress(first / len(pairs))
        some = pairs.take(slice(first, first + _ROWS_A_BATCH))
        parts.append(model.fitted(replace(training, pairs=some)))
    fitted = Angles(*np.hstack(parts))
    if not loss.separable:
        return loss.mean(fitted, pairs.y)
    residuals = (each[~np.isnan(each)] for each in difference(fitted, pairs.y))
    return sum(float(loss.per_angle(each).value.mean()) for each in residuals if len(each))


def _on_all_rows(choice: Choice, loss: RowLoss, progress: Progress) -> Choice:
    if choice.design is None:
        return choice
    start = choice.parameters.mean(axis=0, keepdims=True)
    every_row = np.ones((1, len(choice.residuals)))
    fits = choice.design.fit(loss, choice.strength, every_row, start, FINE_TOLERANCE, progress)
    return choice._replace(parameters=fits)


def _fit_best(
    selection: Selection, progress: Progress
) -> tuple[dict[int, Choice], dict[int, RowLoss]]:
    """Each direction's first choice fitted to all rows, and the loss that it minimises.

    `geometric` ties the two together, so they take turns with the other one held still.
    """
    loss = selection.loss
    best = {angle: direction.best for angle, direction in selection.directions.items()}
    losses: dict[int, RowLoss] = dict.fromkeys(best, loss.per_angle)
    for angle in [*best] * (1 if loss.separable else _COUPLED_ROUNDS):
        if not loss.separable:
            observed = selection.directions[angle].pairs.y
            losses[angle] = _coupled(loss, observed, angle, best[1 - angle].fitted_residuals())
        best[angle] = _on_all_rows(best[angle], losses[angle], progress)
    return best, losses


def _coupled(loss: Loss, observed: Angles, angle: int, others: Reals) -> RowLoss:
    theta = observed.theta.astype(np.float32)
    cos, sin = np.cos(theta), np.sin(theta)

    def row_loss(residuals: Reals) -> LossTerms:
        both = np.empty((2, *residuals.shape), np.float32)
        both[angle], both[1 - angle] = residuals, others
        value, slope, weight = loss.both_angles(both, cos, sin)
        return LossTerms(value, slope[angle], weight[angle])

    return row_loss


def _rules(direction: DirectionSelection, best: Choice, progress: Progress) -> tuple[Rule, ...]:
    """The rules in order of preference, without those that no row could reach."""
    regression, rules = direction.regression, list[Rule]()
    for allowed, choice in direction.choices.items():
        same = choice.design is best.design
        rule = _rule(
            regression, allowed, best if same else _on_all_rows(choice, regression.loss, progress)
        )
        if not any(set(earlier.needs) <= set(rule.needs) for earlier in rules):
            rules.append(rule)
    return tuple(rules)


def _rule(regression: Regression, allowed: Needs, choice: Choice) -> Rule:
    widths = None
    if regression.folds is not None:
        widths = fit_widths(
            np.abs(choice.residuals, dtype=np.float64).clip(0, np.pi),
            regression.features.conditions(allowed),
            regression.features.rows_with(allowed),
            regression.folds,
            regression.effective_sample_size,
        )
    needs = tuple(sorted(allowed if widths and widths.conditions else choice.needs))
    if choice.design is None:
        return Rule(needs=needs, widths=widths)
    return Rule(
        offset=round(float(difference(choice.parameters[0, 0], 0)), 6),
        terms=by_name(choice.design.names, choice.design.coefficients(choice.parameters[0])),
        needs=needs,
        penalty=float(f"{choice.strength:.3g}"),
        widths=widths,
    )


def _used(settings: InputSettings, rules: list[Rule]) -> InputSettings:
    """The settings without the covariates that no rule needs."""
    needs = {need for rule in rules for need in rule.needs}
    scales = {
        name: scale
        for name, scale in settings.scales.items()
        if (COVARIATES if name in settings.covariates else WIND_SPEED) in needs
    }
    directions = settings.directions if COVARIATES in needs else ()
    return settings.model_copy(update={"scales": scales, "directions": directions})
