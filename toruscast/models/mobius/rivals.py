"""Other parameters that fit about as well as the best, which the sandwich cannot see."""

import math
from typing import NamedTuple, Self

import numpy as np

from toruscast.circular.angles import TURN, Angles, Floats, difference, mean_direction
from toruscast.data.observations import Pairs
from toruscast.models.losses import Loss
from toruscast.models.mobius.parameters import CIRCULAR, curves
from toruscast.models.mobius.scan import MAX_ETA
from toruscast.models.mobius.search import SCOUT_ROWS, Optimum
from toruscast.models.uncertainty import Spread, bootstrap_spread, covariance_of_sum

_NEXT_DOOR = 1.5
_DECISIVE = 4.0
# Were the loss quadratic, a point k standard errors from the fit would lose to it with z ≥ k/2.
_TOO_FLAT = 2.5
# Two curves' losses on one row seldom differ by more than this many times the mean loss.
_ROW_SPREAD = 1.5
_FEWEST_TESTED, _CELLS = 10, 60_000
_DRAWS = 400
# A refit would also adapt each rival to its resample, and find minima that the search never saw.
# With chance counted this many times, the errors match a full bootstrap's on real buoy data.
_UNSEEN = 2.5
# A descent can end at β₁ = ∞, though the curves beyond this modulus differ little.
_LARGE_MODULUS = 10


class Rivals(NamedTuple):
    """The fit, and after it the places far from it where other descents of the search ended."""

    parameters: Floats
    """Shape (curves, 7)."""
    distance: Floats
    """From the fit, in its standard errors."""
    worse: Floats
    """By how much each one's summed loss exceeds the fit's."""
    chance: Floats
    """The covariance matrix of `worse` from one sample to the next."""

    @classmethod
    def of(cls, pairs: Pairs, optimum: Optimum, loss: Loss, errors: Floats, block: int) -> Self:
        estimate, free = optimum.parameters.to_array(), errors > 0
        apart = np.where(CIRCULAR, difference(optimum.others, estimate), optimum.others - estimate)
        distance = np.abs(apart[:, free] / errors[free]).max(axis=1, initial=0)
        hopeful = optimum.excess < _DECISIVE * _ROW_SPREAD * math.sqrt(block / len(pairs))
        # Descents on a subsample scatter round the fit by that subsample's errors.
        scatter = 3 * math.sqrt(max(0, len(pairs) / SCOUT_ROWS - 1))
        tested = np.flatnonzero(hopeful & (distance > _NEXT_DOOR + scatter))
        tested = tested[: max(_FEWEST_TESTED, _CELLS // len(pairs))]
        parameters = np.vstack([estimate, optimum.others[tested]])
        worse, chance = np.zeros(1), np.zeros((1, 1))
        if len(tested):
            worse, chance = _compared(parameters, optimum.branch_cut, pairs, loss, block)
        return cls(parameters, np.append(0, distance[tested]), worse, chance)

    @property
    def in_contention(self) -> bool:
        """Whether one of them is not clearly worse, by a paired z-test on the rows' losses."""
        z = np.minimum(_DECISIVE, self.distance / _TOO_FLAT)
        return bool((self.worse <= z * np.sqrt(self.chance.diagonal()))[1:].any())

    def spread(self, local: Spread, rng: np.random.Generator) -> Spread:
        """A bootstrap without refits: each draw of the losses has a winner, with `local` errors."""
        losses = self.worse + _UNSEEN * _normal(self.chance, rng)
        draws = _within_reach(self.parameters)[losses.argmin(axis=1)] + _normal(
            local.covariance, rng
        )
        # The fit stands for the truth, so errors are measured from it and not from the mean draw.
        estimate = self.parameters[0]
        apart = np.where(CIRCULAR, difference(draws, estimate), draws - estimate)
        apart *= local.errors > 0
        spread = bootstrap_spread(estimate, estimate + apart, CIRCULAR)
        return spread._replace(covariance=apart.T @ apart / _DRAWS).at_least(local)


def _within_reach(parameters: Floats) -> Floats:
    """With no modulus far above both the first curve's and `_LARGE_MODULUS`."""
    moduli = np.hypot(parameters[:, [1, 3]], parameters[:, [2, 4]])
    scale = np.ones_like(parameters)
    scale[:, 1:5] = np.maximum(1, moduli / np.maximum(_LARGE_MODULUS, 2 * moduli[0])).repeat(2, 1)
    return parameters / scale


def constants(pairs: Pairs, fixed: Floats, rng: np.random.Generator) -> Floats:
    """Parameters that all predict the mean directions: any η, and β₁ and γ₁ on the unit circle."""
    beta, gamma = rng.uniform(0, TURN, (2, _DRAWS))
    phi, theta = map(mean_direction, pairs.y)
    eta = rng.uniform(-MAX_ETA, MAX_ETA, _DRAWS)
    rim = np.cos(beta), np.sin(beta), np.cos(gamma), np.sin(gamma)
    drawn = np.column_stack([phi - beta, *rim, theta - gamma, eta])
    return np.where(np.isnan(fixed), drawn, fixed)


def clearly_beats(optimum: Optimum, other: Floats, pairs: Pairs, loss: Loss, block: int) -> bool:
    both = np.array([optimum.parameters.to_array(), other])
    worse, chance = _compared(both, optimum.branch_cut, pairs, loss, block)
    return bool(worse[1] > _DECISIVE * math.sqrt(chance[1, 1]))


def _compared(
    parameters: Floats, branch_cut: float, pairs: Pairs, loss: Loss, block: int
) -> tuple[Floats, Floats]:
    """How far each curve's summed loss exceeds the first's, and the covariance of that."""
    step = max(1, _CELLS // 8 // len(parameters))
    pieces = (pairs.take(slice(row, row + step)) for row in range(0, len(pairs), step))
    by_row = np.hstack([_losses(parameters, branch_cut, piece, loss) for piece in pieces]).T
    by_row = by_row - by_row[:, :1]
    return by_row.sum(axis=0), covariance_of_sum(by_row - by_row.mean(axis=0), block)


def _losses(parameters: Floats, branch_cut: float, pairs: Pairs, loss: Loss) -> Floats:
    observed = Angles(pairs.y.phi[None], pairs.y.theta[None])
    return np.asarray(loss.by_row(curves(parameters, pairs.x, branch_cut), observed), float)


def _normal(covariance: Floats, rng: np.random.Generator) -> Floats:
    # These matrices are singular, so rounding can leave an eigenvalue just below 0.
    mean = np.zeros(len(covariance))
    return rng.multivariate_normal(mean, covariance, _DRAWS, check_valid="ignore", method="eigh")
