"""One direction's training rows, and the choice of a penalty for a set of terms."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import Floats, difference, mean_direction
from toruscast.circular.link import Reals
from toruscast.data.thinning import spread_rows
from toruscast.features.feature_set import PRETRAINED, FeatureSet, Needs, stack
from toruscast.features.leads import row_weights
from toruscast.models.anchored.descent import Design, RowLoss
from toruscast.models.cross_validation import Folds
from toruscast.progress import Progress

_OFFSET_SIZES = (0.15, 0.1)
_LOG_STRENGTHS = np.log(4) * np.arange(2, -10, -1)
_LOG_STRENGTH_SPREAD = np.log(4)
_TOLERANCE = 5e-4
# The share of its usual size that is left to a general term, and to a local one.
_BESIDE_THE_NETWORK = (0.3, 0.7)
_SHARED_ROWS = 3000


class Choice(NamedTuple):
    """A set of terms with its penalty. The anchor alone has neither."""

    needs: Needs
    design: Design | None
    strength: float
    parameters: Floats
    """One row for each fold, or a single one once it is fitted to all rows."""
    residuals: Reals
    """Held out."""

    def fitted_residuals(self) -> Reals:
        return self.design.residuals(self.parameters)[0] if self.design else self.residuals


@dataclass(frozen=True, eq=False)
class Regression:
    """The turns from the anchor to the outcome, and the features that may explain them."""

    angle: int
    turns: Floats
    features: FeatureSet
    loss: RowLoss
    folds: Folds | None
    effective_sample_size: float
    """How many independent pairs the rows are worth."""
    knot_shares: Floats
    """Shape (knots, rows)."""
    knot_sample_sizes: Floats
    """How many independent pairs the rows are worth to each knot."""

    def anchor_alone(self, needs: Needs) -> Choice:
        """Persistence, or the network where that is needed."""
        return Choice(needs & {PRETRAINED}, None, np.inf, np.zeros(0), -self._left_over(needs))

    def design(self, needs: Needs) -> Design:
        """The regression on every term that these inputs allow."""
        terms, turns = self.features.terms(needs, self.angle), self._left_over(needs)
        sizes = [term.size(self.angle) for term in terms.values()]
        paired = np.array([size if isinstance(size, tuple) else (size, size) for size in sizes])
        offset, past = _OFFSET_SIZES[self.angle], self.features.past
        ramp = past.ramp if past else np.ones(len(turns))
        if PRETRAINED in needs:
            paired *= [[_BESIDE_THE_NETWORK[term.is_local]] for term in terms.values()]
            offset *= _BESIDE_THE_NETWORK[False]
        # A large steady turn is no chance, and shrinking it would leave the terms to mimic it.
        # But beside the network, that of a few days must not be carried on to the longest lead.
        reach = 1 if PRETRAINED in needs else 1 / ramp.mean()
        offset = max(offset, abs(float(mean_direction(turns))) * reach)
        knots = len(self.knot_shares)
        evidence = np.square(paired)[:, None] * (knots * self.knot_sample_sizes)[:, None]
        evidence = np.vstack([[self.effective_sample_size * offset**2] * 2, *evidence])
        # The sizes suit a loss of slope 1; scaling by the slope carries them to the others.
        ridge = np.abs(self.loss(turns).slope).mean() / evidence
        columns = stack({name: t.values for name, t in terms.items()}, list(terms), len(turns))
        rows = spread_rows(len(turns), _SHARED_ROWS) if knots > 1 else slice(None)
        return Design.of(list(terms), columns, self.knot_shares, ridge, turns, ramp, rows)

    def _left_over(self, needs: Needs) -> Floats:
        opinion = self.features.opinion
        return (
            difference(self.turns, opinion.turn) if opinion and PRETRAINED in needs else self.turns
        )

    def gain(self, residuals: Reals, rival: Reals) -> float:
        """The log-likelihood ratio of two sets of held-out residuals.

        It is halved, since weather ties together even pairs that do not overlap.
        """
        ratio = self.mean_loss(rival) / self.mean_loss(residuals)
        return self.effective_sample_size * math.log(ratio) / 2

    def mean_loss(self, residuals: Reals) -> float:
        return (
            float(self.loss(residuals.astype(np.float64)).value @ self.row_weights) / len(residuals)
            + 1e-9
        )

    @cached_property
    def row_weights(self) -> Floats:
        return row_weights(self.features.past, len(self.turns))

    def cross_validate(self, needs: Needs, like: Choice | None, progress: Progress) -> Choice:
        """The terms that `needs` allows, at the penalty of `like` or else a tuned one.

        A penalty that was tuned on another anchor says nothing, so then it is the usual one.
        """
        design, folds = self.design(needs), self.folds
        if folds is None:
            return Choice(needs, design, 1.0, design.start()[None], -design.turns)

        def fit(strength: float, starts: Floats) -> Choice:
            fits = design.fit(
                self.loss, strength, folds.training * self.row_weights, starts, _TOLERANCE, progress
            )
            return Choice(needs, design, strength, fits, folds.held_out(design.residuals(fits)))

        starts = np.tile(design.start(), (len(folds.training), 1))
        if like is None or like.design is None:
            return fit(*self._tune(fit, starts, design.turns))
        if like.needs & {PRETRAINED} != needs & {PRETRAINED}:
            return fit(1, starts)
        return fit(like.strength, design.starts_from(like.design, like.parameters))

    def _tune(
        self, fit: Callable[[float, Floats], Choice], starts: Floats, turns: Reals
    ) -> tuple[float, Floats]:
        """Weaken the penalty while that helps, then average the strengths by their evidence.

        The held-out error is noisy and flat near its least, so its minimum alone is a poor choice.
        """
        trials: list[Choice] = []
        gains: list[float] = []
        for log_strength in _LOG_STRENGTHS:
            trials.append(fit(math.exp(log_strength), trials[-1].parameters if trials else starts))
            gains.append(self.gain(trials[-1].residuals, -turns))
            if log_strength <= 0 and gains[-1] < gains[-2] + 0.1:
                break
        tried = _LOG_STRENGTHS[: len(trials)]
        support = np.array(gains) - (tried / _LOG_STRENGTH_SPREAD) ** 2 / 2
        average = np.average(tried, weights=np.exp(support - support.max()))
        return math.exp(average), trials[np.abs(tried - average).argmin()].parameters
