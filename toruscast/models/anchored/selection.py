"""The first half of a fit: choose each direction's terms and penalties by cross-validation."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from toruscast.circular.angles import Floats, difference
from toruscast.data.observations import Pairs
from toruscast.data.pairing import SAME_MOMENT
from toruscast.features import build_features
from toruscast.features.covariates import choose_directions, choose_scales
from toruscast.features.feature_set import FeatureSet, Needs, View
from toruscast.features.input_settings import InputSettings
from toruscast.features.past import Past
from toruscast.models.anchored.regression import Choice, Regression
from toruscast.models.blend import Blending, fit_blending
from toruscast.models.cross_validation import HeldOut, blocked_folds, sample
from toruscast.models.losses import Loss
from toruscast.models.options import FitOptions
from toruscast.models.training import Training
from toruscast.progress import Progress, stage

# The log-likelihood ratio that more terms must show to displace a simpler rule.
_WITH_BENEFIT_OF_DOUBT, _WITH_PROOF = -3.0, 3.0
# Where pairs overlap, the rows after a block betray where it ended, and even a random walk shows a
# little skill.
_CHANCE_SKILL = 0.01


@dataclass(frozen=True, eq=False)
class DirectionSelection:
    pairs: Pairs
    """Those that have this direction."""
    regression: Regression
    choices: dict[Needs, Choice]
    """For each set of inputs, in order of preference."""

    @property
    def best(self) -> Choice:
        return next(iter(self.choices.values()))

    def held_out(self) -> HeldOut | None:
        """Each row's forecast, by the first choice that it can meet."""
        angle, folds = self.regression.angle, self.regression.folds
        met = [self.regression.features.rows_with(needs) for needs in self.choices]
        residuals = np.select(met, [choice.residuals for choice in self.choices.values()])
        return HeldOut(self.pairs, angle, folds, self.pairs.y[angle] + residuals) if folds else None


@dataclass(frozen=True, eq=False)
class Selection:
    """All that validation decides. `auto` needs no more of a model that loses."""

    loss: Loss
    settings: InputSettings
    directions: dict[int, DirectionSelection]
    """By angle: 0 for phi and 1 for theta."""
    blending: dict[int, Blending]
    held_out: list[HeldOut]
    """The final forecasts. Empty where there are too few rows to hold any out."""


def select(training: Training, options: FitOptions, progress: Progress) -> Selection:
    """Choose the terms and penalties of each direction that the training rows have."""
    loss = Loss(options.loss or "absolute", options.radius_ratio)
    selection = Selection(loss, input_settings(training, options), {}, {}, [])
    rows = {angle: sample(training.of(angle), options.seed) for angle in training.angles}
    folds = {angle: blocked_folds(pairs, options.lead) for angle, pairs in rows.items()}
    # A direction with too few rows to be tested must not cost the other one its arcs.
    angles = [angle for angle in rows if folds[angle]] or list(rows)
    for done, angle in enumerate(angles):
        progress(done / len(angles))
        pairs, series, lead = rows[angle], training.series, options.lead
        timed = series is not None and pairs.time is not None and lead is not None
        given = Past(series, pairs.time, lead, selection.settings) if timed else pairs.x  # type: ignore[arg-type]
        turns = difference(pairs.y[angle], pairs.x[angle])
        # Rounding alone would decide which way a half turn goes, and differently once rotated.
        turns[turns < 1e-9 - np.pi] = np.pi
        regression = Regression(
            angle,
            turns,
            build_features(View(angle, given)),
            loss.per_angle,
            folds[angle],
            _effective_sample_size(turns, pairs, lead),
        )
        climbing = stage(progress, done / len(angles), (done + 1) / len(angles))
        direction = DirectionSelection(pairs, regression, _climb(regression, climbing))
        selection.directions[angle], held_out = direction, direction.held_out()
        if held_out and isinstance(given, Past):
            selection.blending[angle], held_out = fit_blending(
                given, held_out, stage(climbing, 1, 1)
            )
        selection.held_out.extend([held_out] if held_out else [])
    return selection


def input_settings(training: Training, options: FitOptions) -> InputSettings:
    """How the series is to be read, going by its training rows."""
    series, pairs = training.series, sample(training.pairs, options.seed)
    if series is None or pairs.time is None:
        return InputSettings()
    steps = (np.diff(series.time[~np.isnan(series.angles[a])]) for a in training.angles)
    return InputSettings(
        step_seconds=max(float(np.median(each.view(np.int64))) for each in steps),
        max_age_seconds=SAME_MOMENT.total_seconds(),
        scales=choose_scales(series, pairs, pairs.time),
        directions=choose_directions(series, pairs.time),
    )


def _climb(regression: Regression, progress: Progress) -> dict[Needs, Choice]:
    """For each set of inputs, its terms, unless the anchor or a simpler choice does better."""
    ladder = _ladder(regression.features, regression.angle, bool(regression.folds))
    doubtful = {name for name, each in regression.features.inputs.items() if each.must_prove_itself}
    # A penalty is tuned for the fullest usual set with a history, and for that without. The other
    # sets borrow them.
    fullest = {"history" in needs: needs for needs in ladder if not needs & doubtful}
    tuned = {
        has_history: regression.cross_validate(needs, None, stage(progress, 0, 0))
        for has_history, needs in fullest.items()
    }
    choices: dict[Needs, Choice] = {}
    for done, needs in enumerate(ladder, 1):
        waiting = stage(progress, done / len(ladder), done / len(ladder))
        like = tuned["history" in needs]
        choice = like if like.needs == needs else regression.cross_validate(needs, like, waiting)
        simpler = [each for fewer, each in choices.items() if fewer < needs and each.design]
        if not needs & doubtful:
            choices[needs] = _winner(regression, choice, simpler, _WITH_BENEFIT_OF_DOUBT)
        elif _winner(regression, choice, simpler, _WITH_PROOF) is choice:
            choices[needs] = regression.cross_validate(needs, None, waiting)
    return dict(reversed(choices.items()))


def _winner(regression: Regression, choice: Choice, simpler: list[Choice], margin: float) -> Choice:
    if regression.folds is None:
        return choice
    alone = regression.anchor_alone
    rival = min(simpler, key=lambda each: regression.mean_loss(each.residuals), default=alone)
    chance = _CHANCE_SKILL * (1 - regression.effective_sample_size / len(regression.turns))
    to_beat = (1 - chance) * regression.mean_loss(alone.residuals)
    has_skill = regression.mean_loss(choice.residuals) < to_beat
    better = regression.gain(choice.residuals, rival.residuals) > margin
    return choice if has_skill and better else rival


def _ladder(features: FeatureSet, angle: int, can_validate: bool) -> list[Needs]:
    """The sets of inputs to try, simplest first.

    Each input is added in turn, if it is there on half of the rows and brings terms. That is done
    without the other direction and with it, so that either sensor may die.
    """
    names = [name for name in features.inputs if name != "other" and can_validate]
    starts = [Needs(), Needs({"other"})][: 1 + (features.rows_with({"other"}).mean() >= 0.5)]
    ladder = list(starts)
    for needs in starts:
        is_fallback = needs != starts[-1]
        for name in names:
            more = needs | {name}
            if (
                features.rows_with(more).mean() >= 0.5
                and len(features.terms(more, angle)) > len(features.terms(needs, angle))
                and not (is_fallback and features.inputs[name].must_prove_itself)
            ):
                ladder.append(needs := more)
    return sorted(ladder, key=lambda needs: (len(needs - {"other"}), len(needs)))


def _effective_sample_size(turns: Floats, pairs: Pairs, lead: timedelta | None) -> float:
    """How many independent pairs these are worth. Pairs that overlap in time share their turn."""
    if pairs.time is not None and lead is not None:
        return len(np.unique((pairs.time - pairs.time[0]) // np.timedelta64(lead, "s")))
    # Without times, overlap shows as correlation: 1 − 1/k where k rows share each step of a walk.
    sines = np.sin(turns) - np.sin(turns).mean()
    correlation = sines[1:] @ sines[:-1] / (sines @ sines + 1e-12)
    return float(len(turns) * np.clip(1 - correlation, 0.05, 1))
