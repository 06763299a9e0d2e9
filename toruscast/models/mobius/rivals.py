"""Whether other parameters fit about as well as the best, which the sandwich cannot see."""

import math

import numpy as np

from toruscast.circular.angles import Floats, difference
from toruscast.circular.link import Reals
from toruscast.data.observations import Pairs
from toruscast.models.losses import Loss
from toruscast.models.mobius.parameters import CIRCULAR, MobiusParameters, curve
from toruscast.models.mobius.search import SCOUT_ROWS, Optimum
from toruscast.models.uncertainty import covariance_of_sum

_NEXT_DOOR = 1.5
_DECISIVE = 4.0
# Were the loss quadratic, a point k standard errors from the fit would lose to it with z ≥ k/2.
_TOO_FLAT = 2.5
# Two curves' losses on one row seldom differ by more than this many times the mean loss.
_ROW_SPREAD = 1.5
_TESTED = 10


def has_rival(pairs: Pairs, optimum: Optimum, loss: Loss, errors: Floats, block: int) -> bool:
    """Whether some descent of the search ended far from the fit, yet not clearly worse.

    Distance is in these standard errors. Worse is a paired z-test on the rows' losses.
    """
    estimate, free = optimum.parameters.to_array(), errors > 0
    apart = np.where(CIRCULAR, difference(optimum.others, estimate), optimum.others - estimate)
    distance = np.abs(apart[:, free] / errors[free]).max(axis=1, initial=0)
    hopeful = optimum.excess < _DECISIVE * _ROW_SPREAD * math.sqrt(block / len(pairs))
    # Descents on a subsample scatter round the fit by that subsample's errors.
    scatter = 3 * math.sqrt(max(0, len(pairs) / SCOUT_ROWS - 1))
    tested = np.flatnonzero(hopeful & (distance > _NEXT_DOOR + scatter))[:_TESTED]
    if len(tested) == 0:
        return False

    def by_row(values: Floats) -> Reals:
        predicted = curve(MobiusParameters.from_array(values), pairs.x, optimum.branch_cut)
        return loss.by_row(predicted, pairs.y)

    best = by_row(estimate)
    for other in tested:
        worse = (by_row(optimum.others[other]) - best)[:, None]
        chance = math.sqrt(covariance_of_sum(worse - worse.mean(), block).item())
        if worse.sum() <= chance * min(_DECISIVE, distance[other] / _TOO_FLAT):
            return True
    return False
