"""The second half of a fit: fit the chosen rules to all rows, and give them arcs."""

import numpy as np

from toruscast.circular.angles import Angles, difference
from toruscast.circular.link import Reals
from toruscast.features.covariates import COVARIATES
from toruscast.features.feature_set import PRETRAINED, Needs
from toruscast.features.input_settings import WIND_SPEED, InputSettings
from toruscast.features.leads import widening
from toruscast.forecast.error_table import UNIFORM
from toruscast.models.anchored.bootstrap import bootstrap
from toruscast.models.anchored.descent import FINE_TOLERANCE, RowLoss
from toruscast.models.anchored.model import AnchoredModel, Fallbacks
from toruscast.models.anchored.regression import Choice, Regression
from toruscast.models.anchored.rule import Rule, RuleBook
from toruscast.models.anchored.selection import (
    DirectionSelection,
    Selection,
)
from toruscast.models.bands import Band
from toruscast.models.blend import Blending
from toruscast.models.cross_validation import Validation
from toruscast.models.losses import Loss, LossTerms
from toruscast.models.options import FitOptions
from toruscast.models.training import Training
from toruscast.models.widths import Widths, by_name, fit_widths
from toruscast.progress import Progress, stage
from toruscast.records import PerAngle

_COUPLED_ROUNDS = 3


def refit(
    selection: Selection,
    training: Training,
    validation: Validation | None,
    options: FitOptions,
    progress: Progress,
    bands: tuple[Band, ...] = (),
) -> AnchoredModel:
    """The model that a selection describes."""
    best, losses = _fit_best(selection, stage(progress, 0, 0))
    rules = {
        angle: _rules(direction, best[angle], stage(progress, 0, 0))
        for angle, direction in selection.directions.items()
    }
    timed = training.pairs.time is not None
    errors, uncertainty = bootstrap(best, losses, timed, options, stage(progress, 0, 0.9))
    needs = {need for each in rules.values() for rule in each for need in rule.needs}
    progress(0.9)
    return AnchoredModel(
        n=bands[0].pairs[0] if bands else min(len(training.of(angle)) for angle in rules),
        loss=_mean_loss(selection, rules),
        options=options.model_copy(update={"model": "anchored", "loss": selection.loss.name}),
        validation=bands[0].validation if bands else validation,
        parameters=PerAngle[Rule | None].of({angle: each[0] for angle, each in rules.items()}),
        fallbacks=PerAngle[Fallbacks].of({angle: rules.get(angle, ())[1:] for angle in (0, 1)}),
        pretrained=selection.pretrained if PRETRAINED in needs else None,
        blending=PerAngle[Blending].of({a: selection.blending.get(a, Blending()) for a in (0, 1)}),
        reading=_used(selection.settings, needs),
        bands=bands,
        standard_errors=errors,
        uncertainty=uncertainty,
    )


def _mean_loss(selection: Selection, rules: dict[int, tuple[Rule, ...]]) -> float:
    """Of the rules without the blends, on the pairs that they were fitted to."""
    fitted, observed = [], []
    for angle, direction in selection.directions.items():
        book = RuleBook(rules[angle], len(direction.regression.knot_shares))
        fitted.append(book.apply(direction.regression.features).centre)
        observed.append(direction.pairs.y[angle])
    if not selection.loss.separable:
        return selection.loss.mean(Angles(*fitted), Angles(*observed))
    residuals = map(difference, fitted, observed)
    return sum(float(selection.loss.per_angle(each).value.mean()) for each in residuals)


def _on_all_rows(
    choice: Choice, regression: Regression, loss: RowLoss, progress: Progress
) -> Choice:
    if choice.design is None:
        return choice
    start = choice.parameters.mean(axis=0, keepdims=True)
    every_row = regression.row_weights[None]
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
        best[angle] = _on_all_rows(
            best[angle], selection.directions[angle].regression, losses[angle], progress
        )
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
            regression,
            allowed,
            best if same else _on_all_rows(choice, regression, regression.loss, progress),
        )
        if not any(set(earlier.needs) <= set(rule.needs) for earlier in rules):
            rules.append(rule)
    return tuple(rules)


def _rule(regression: Regression, allowed: Needs, choice: Choice) -> Rule:
    features = regression.features
    rings = features.opinion.rings if features.opinion and PRETRAINED in allowed else None
    widths = None if rings is None else Widths(table=UNIFORM)
    if regression.folds is not None:
        widths = fit_widths(
            -choice.residuals.astype(np.float64).clip(-np.pi, np.pi),
            features.conditions(allowed),
            features.rows_with(allowed),
            regression.folds,
            regression.effective_sample_size,
            widening(features.past) if features.past and rings is None else None,
            rings,
        )
    uses_all = rings is not None or (widths and widths.conditions)
    needs = tuple(sorted(allowed if uses_all else choice.needs))
    if choice.design is None:
        return Rule(needs=needs, widths=widths)
    return Rule(
        offset=round(float(difference(choice.parameters[0, 0], 0)), 6),
        terms=by_name(choice.design.names, choice.design.coefficients(choice.parameters[0])),
        needs=needs,
        penalty=float(f"{choice.strength:.3g}"),
        widths=widths,
    )


def _used(settings: InputSettings, needs: set[str]) -> InputSettings:
    """The settings without the covariates that no rule needs."""
    scales = {
        name: scale
        for name, scale in settings.scales.items()
        if (COVARIATES if name in settings.covariates else WIND_SPEED) in needs
    }
    directions = settings.directions if COVARIATES in needs else ()
    return settings.model_copy(update={"scales": scales, "directions": directions})
