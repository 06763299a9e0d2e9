"""Choose one angle's terms and penalty by blocked validation."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.circular.link import Reals
from toruscast.models.anchored.descent import Design, RowLoss, mean_turn
from toruscast.models.anchored.priors import OFFSET_SIZES, prior
from toruscast.models.anchored.rule import stack
from toruscast.models.anchored.terms import Evidence, Input
from toruscast.models.cross_validation import FOLDS, Folds
from toruscast.progress import Progress

Needs = frozenset[Input]

_LOG_STRENGTHS = np.log(4) * np.arange(2, -10, -1)
_LOG_STRENGTH_SPREAD = np.log(4)
_TOLERANCE = 5e-4

# The log-likelihood ratio that more terms must show to displace a simpler rule. The built-in terms
# help at most stations, so they get the benefit of the doubt; an unknown covariate does not.
_TO_ADD_TERMS = -3.0
_TO_ADD_COVARIATES = 3.0
# Where pairs overlap, the rows after a block betray where it ended, and even a random walk shows a
# little skill.
_CHANCE_SKILL = 0.01


class Choice(NamedTuple):
    """A set of terms with its penalty. Persistence has neither."""

    needs: Needs
    design: Design | None
    strength: float
    parameters: Floats
    """Near the fit to all rows."""
    residuals: Reals
    """Held out."""

    def fitted_residuals(self) -> Reals:
        return self.design.residuals(self.parameters[None])[0] if self.design else self.residuals


@dataclass(frozen=True, eq=False)
class Problem:
    """One angle's training rows."""

    angle: int
    turns: Floats
    evidence: Evidence
    loss: RowLoss
    folds: Folds | None
    independent: float
    """How many independent pairs the rows are worth."""

    def design(self, needs: Needs) -> Design:
        """The regression on every term that these inputs allow."""
        terms = {
            name: column
            for group in self.evidence.within(needs)
            for name, column in group.terms.items()
        }
        sizes = {name: prior(name)[self.angle] for name in terms}
        names = [name for name, size in sizes.items() if size]
        # A large steady turn is no chance, and shrinking it would leave the terms to mimic it.
        offset = max(OFFSET_SIZES[self.angle], abs(mean_turn(self.turns)))
        paired = np.array(
            [np.broadcast_to(size, 2) for size in [offset, *filter(None, sizes.values())]]
        )
        # The sizes suit a loss of slope 1; scaling by the slope carries them to the others.
        slope = np.abs(self.loss(self.turns).slope).mean()
        ridge = slope / (self.independent * paired**2)
        return Design.of(names, stack(terms, names, len(self.turns)), ridge, self.turns)

    def gain(self, residuals: Reals, rival: Reals) -> float:
        """The log-likelihood ratio of two sets of held-out residuals.

        It is halved, since weather ties together even pairs that do not overlap.
        """
        return self.independent * math.log(self.mean_loss(rival) / self.mean_loss(residuals)) / 2

    def mean_loss(self, residuals: Reals) -> float:
        return float(self.loss(residuals.astype(np.float64)).value.mean()) + 1e-9


def choose(problem: Problem, needs: Needs, simpler: list[Choice], progress: Progress) -> Choice:
    """The terms that `needs` allows, unless persistence or a simpler choice does better."""
    design = problem.design(needs)
    persistence = Choice(frozenset(), None, np.inf, np.zeros(0), -problem.turns)
    if problem.folds is None:
        return Choice(needs, design, 1.0, design.start(), persistence.residuals)
    choice = _tune(problem, problem.folds, needs, design, progress)
    fitted = [each for each in simpler if each.design is not None]
    rival = min(fitted, key=lambda each: problem.mean_loss(each.residuals), default=persistence)
    margin = _TO_ADD_COVARIATES if "covariates" in needs else _TO_ADD_TERMS
    chance = _CHANCE_SKILL * (1 - problem.independent / len(problem.turns))
    to_beat = (1 - chance) * problem.mean_loss(persistence.residuals)
    has_skill = problem.mean_loss(choice.residuals) < to_beat
    return (
        choice if has_skill and problem.gain(choice.residuals, rival.residuals) > margin else rival
    )


def _tune(
    problem: Problem, folds: Folds, needs: Needs, design: Design, progress: Progress
) -> Choice:
    """Weaken the penalty while that helps, then average the strengths by their evidence.

    The held-out error is noisy and flat near its least, so its minimum alone is a poor choice.
    """

    def refit(log_strength: float, starts: Floats) -> Choice:
        strength = float(np.exp(log_strength))
        fits = design.fit(problem.loss, strength, folds.training, starts, _TOLERANCE, progress)
        return Choice(needs, design, strength, fits, folds.held_out(design.residuals(fits)))

    starts = np.tile(design.start(), (FOLDS, 1))
    trials: list[Choice] = []
    gains: list[float] = []
    for log_strength in _LOG_STRENGTHS:
        trials.append(refit(log_strength, trials[-1].parameters if trials else starts))
        gains.append(problem.gain(trials[-1].residuals, -problem.turns))
        if log_strength <= 0 and gains[-1] < gains[-2] + 0.1:
            break
    tried = _LOG_STRENGTHS[: len(trials)]
    support = np.array(gains) - (tried / _LOG_STRENGTH_SPREAD) ** 2 / 2
    average = np.average(tried, weights=np.exp(support - support.max()))
    choice = refit(average, trials[np.abs(tried - average).argmin()].parameters)
    return choice._replace(parameters=choice.parameters.mean(axis=0))
