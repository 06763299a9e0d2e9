"""The first half of a fit: each angle's choices, and their held-out forecasts."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from toruscast.circular.angles import Angles, Floats, difference
from toruscast.data.observations import Pairs, Series
from toruscast.models.anchored.covariates import read_training
from toruscast.models.anchored.selection import Choice, Needs, Problem, choose
from toruscast.models.anchored.situation import Past, Reading
from toruscast.models.anchored.terms import Evidence, gather
from toruscast.models.cross_validation import Folds
from toruscast.models.losses import Loss
from toruscast.models.options import FitOptions
from toruscast.progress import Progress, stage

_PRESENT: list[Needs] = [frozenset(), frozenset({"other"})]


@dataclass(frozen=True, eq=False)
class AngleDraft:
    problem: Problem
    choices: dict[Needs, Choice]
    """In order of preference."""

    def held_out_residuals(self) -> Floats:
        """Each row's, by the first choice that it can meet."""
        met = [self.problem.evidence.rows_with(needs) for needs in self.choices]
        return np.select(met, [choice.residuals for choice in self.choices.values()])


@dataclass(frozen=True, eq=False)
class Draft:
    """All that validation decides. `auto` needs no more of a model that loses."""

    pairs: Pairs
    loss: Loss
    reading: Reading
    angles: list[AngleDraft]

    def held_out(self) -> Angles:
        return Angles(*np.add(self.pairs.y, [angle.held_out_residuals() for angle in self.angles]))


def draft_anchored(
    pairs: Pairs,
    series: Series | None,
    folds: Folds | None,
    options: FitOptions,
    progress: Progress,
) -> Draft:
    """Choose the terms and penalties for these pairs, which come from `series` if there is one."""
    loss = Loss(options.loss or "absolute", options.radius_ratio)
    reading, situation = Reading(), None
    if series is not None and pairs.time is not None and options.lead is not None:
        rows = series.time.searchsorted(pairs.time)
        reading = read_training(series, rows, pairs)
        progress(0)
        situation = Past(series, reading, options.lead).at(rows)
    angles = []
    for angle, turns in enumerate(difference(pairs.y, pairs.x)):
        # Rounding alone would decide which way a half turn goes, and differently once rotated.
        turns[turns < 1e-9 - np.pi] = np.pi
        evidence = gather(pairs.x, situation, angle)
        independent = _independent(turns, pairs, options.lead)
        problem = Problem(angle, turns, evidence, loss.per_angle, folds, independent)
        angles.append(_draft_angle(problem, stage(progress, angle / 2, (angle + 1) / 2)))
    return Draft(pairs, loss, reading, angles)


def _draft_angle(problem: Problem, progress: Progress) -> AngleDraft:
    ladder = _ladder(problem.evidence) if problem.folds else _PRESENT
    choices: dict[Needs, Choice] = {}
    for done, needs in enumerate(ladder):
        simpler = [choice for fewer, choice in choices.items() if fewer < needs]
        share = done / len(ladder)
        choice = choose(problem, needs, simpler, stage(progress, share, share))
        # Other inputs can still narrow the arcs, but a covariate must earn its place.
        if "covariates" not in needs or choice.needs == needs:
            choices[needs] = choice
    return AngleDraft(problem, dict(reversed(choices.items())))


def _ladder(evidence: Evidence) -> list[Needs]:
    """The sets of inputs to try, simplest first. Each must be there on half of the rows."""
    ladder: list[Needs] = [frozenset(), frozenset({"history"}), frozenset({"other"})]
    for need in ("history", "wind_speed", "covariates"):
        if evidence.rows_with(ladder[-1] | {need}).mean() >= 0.5:
            ladder.append(ladder[-1] | {need})
        elif need == "history":
            return _PRESENT
    return ladder


def _independent(turns: Floats, pairs: Pairs, lead: timedelta | None) -> float:
    """How many independent pairs these are worth. Pairs that overlap in time share their turn."""
    if pairs.time is not None and lead is not None:
        return len(np.unique((pairs.time - pairs.time[0]) // np.timedelta64(lead, "s")))
    # Without times, overlap shows as correlation: 1 − 1/k where k rows share each step of a walk.
    sines = np.sin(turns) - np.sin(turns).mean()
    correlation = sines[1:] @ sines[:-1] / (sines @ sines + 1e-12)
    return float(len(turns) * np.clip(1 - correlation, 0.05, 1))
