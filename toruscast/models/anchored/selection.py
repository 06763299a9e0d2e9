"""The first half of a fit: choose each direction's terms and penalties by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from toruscast.circular.angles import Angles, Floats, difference
from toruscast.data.observations import Pairs, Series
from toruscast.data.pairing import SAME_MOMENT
from toruscast.features import build_features
from toruscast.features.covariates import choose_directions, choose_scales
from toruscast.features.feature_set import FeatureSet, Needs, Opinion, View
from toruscast.features.input_settings import InputSettings, LeadRange
from toruscast.features.leads import term_shares
from toruscast.features.past import Past
from toruscast.models.anchored.ladder import climb
from toruscast.models.anchored.regression import Choice, Regression
from toruscast.models.blend import Blending, fit_blending
from toruscast.models.cross_validation import Folds, HeldOut, blocked_folds, sample
from toruscast.models.losses import Loss
from toruscast.models.options import FitOptions
from toruscast.models.pretrained import Pretrained, choose_pretrained, with_likelier_hemisphere
from toruscast.models.training import Training
from toruscast.progress import Progress, stage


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
    pretrained: Pretrained | None
    directions: dict[int, DirectionSelection]
    """By angle: 0 for phi and 1 for theta."""
    blending: dict[int, Blending]
    held_out: list[HeldOut]
    """The final forecasts. Empty where there are too few rows to hold any out."""


def select(training: Training, options: FitOptions, progress: Progress) -> Selection:
    """Choose the terms and penalties of each direction that the training rows have."""
    loss, settings = (
        Loss(options.loss or "absolute", options.radius_ratio),
        input_settings(training, options),
    )
    rows = {angle: sample(training.of(angle), options.seed) for angle in training.angles}
    folds = {angle: blocked_folds(pairs) for angle, pairs in rows.items()}
    # A direction with too few rows to be tested must not cost the other one its arcs.
    rows = {angle: pairs for angle, pairs in rows.items() if folds[angle]} or rows
    pretrained, opinions = _consult(training.series if options.pretrained else None, rows, settings)
    selection = Selection(loss, settings, pretrained, {}, {}, [])
    for done, (angle, pairs) in enumerate(rows.items()):
        progress(done / len(rows))
        given: Angles | Past = pairs.x
        if training.series is not None:
            given = Past(training.series, np.asarray(pairs.time), np.asarray(pairs.lead), settings)
        features = build_features(View(angle, given, opinions.get(angle)))
        regression = _regression(pairs, angle, features, loss, folds[angle])
        climbing = stage(progress, done / len(rows), (done + 1) / len(rows))
        direction = DirectionSelection(pairs, regression, climb(regression, climbing))
        selection.directions[angle], held_out = direction, direction.held_out()
        if held_out and isinstance(given, Past):
            selection.blending[angle], held_out = fit_blending(
                given, held_out, stage(climbing, 1, 1)
            )
        selection.held_out.extend([held_out] if held_out else [])
    return selection


def _consult(
    series: Series | None, rows: Mapping[int, Pairs], settings: InputSettings
) -> tuple[Pretrained | None, dict[int, Opinion]]:
    """The network, if it suits the data, and its forecasts of each direction's pairs."""
    if series is None or (pretrained := choose_pretrained(series, settings)) is None:
        return None, {}
    asked = {angle: (np.asarray(each.time), np.asarray(each.lead)) for angle, each in rows.items()}
    times = np.unique(np.concatenate([times for times, _ in asked.values()]))
    past = Past(series, times, timedelta(), settings)
    if series.latitude is None:
        size = min(map(_effective_sample_size, rows.values()))
        pretrained = with_likelier_hemisphere(pretrained, past, rows, size)
    return pretrained, {a: pretrained.opinion(past, a, *asked[a], "single") for a in rows}


def _regression(
    pairs: Pairs, angle: int, features: FeatureSet, loss: Loss, folds: Folds | None
) -> Regression:
    turns = difference(pairs.y[angle], pairs.x[angle])
    # Rounding alone would decide which way a half turn goes, and differently once rotated.
    turns[turns < 1e-9 - np.pi] = np.pi
    past = features.past
    shares = term_shares(past.position, past.settings.leads) if past else np.ones((1, len(pairs)))
    if pairs.lead is None:
        size, *by_knot = [_without_times(turns)] * 2
    else:
        size, *by_knot = (_effective_sample_size(pairs, each) for each in (None, *shares + 1e-9))
    return Regression(
        angle, turns, features, loss.per_angle, folds, size, shares, np.array(by_knot)
    )


def input_settings(training: Training, options: FitOptions) -> InputSettings:
    """How the series is to be read, going by its training rows."""
    series, pairs = training.series, sample(training.pairs, options.seed)
    if series is None or pairs.time is None:
        return InputSettings()
    return InputSettings(
        step_seconds=usual_step(series, training.angles),
        max_age_seconds=SAME_MOMENT.total_seconds(),
        scales=choose_scales(series, pairs, pairs.time),
        directions=choose_directions(series, pairs.time),
        leads=lead_range(training),
    )


def usual_step(series: Series, angles: list[int]) -> float:
    """In seconds, for the slower of these directions. 0 where none has two values."""
    steps = (np.diff(series.time[~np.isnan(series.angles[angle])]) for angle in angles)
    return max((float(np.median(each.view(np.int64))) for each in steps if len(each)), default=0)


def lead_range(training: Training) -> LeadRange | None:
    leads = [lead.total_seconds() for lead in training.counts]
    return LeadRange(shortest=leads[0], longest=leads[-1]) if len(leads) > 1 else None


def _effective_sample_size(pairs: Pairs, weights: Floats | None = None) -> float:
    """How many independent pairs these are worth. Pairs that overlap in time share their turn."""
    seconds, leads = (np.asarray(each).view(np.int64) for each in (pairs.time, pairs.lead))
    lead = round(np.average(leads, weights=weights))
    return len(np.unique((seconds - seconds[0]) // lead))


def _without_times(turns: Floats) -> float:
    """The same, where overlap shows as correlation: 1 − 1/k where k rows share each step."""
    sines = np.sin(turns) - np.sin(turns).mean()
    correlation = sines[1:] @ sines[:-1] / (sines @ sines + 1e-12)
    return float(len(turns) * np.clip(1 - correlation, 0.05, 1))
