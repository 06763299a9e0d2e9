"""Forecasts from the present angles alone, in few NumPy calls: the service's hot path."""

from collections.abc import Sequence

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.circular.link import phasor
from toruscast.features.present import PRESENT_TERMS, present_terms
from toruscast.forecast.distribution import Distribution
from toruscast.models.anchored.rule import Rule, turned

CHUNK = 4096
"""Rows at a time. Pieces that fit in the cache are faster, and bound the memory."""

_EACH_ITS_OWN = np.array([[0], [1]])


class PresentRules:
    """Of each of two directions' rules, the first that needs no more than the other one."""

    def __init__(self, rules_by_angle: Sequence[Sequence[Rule]]) -> None:
        rules = [
            next(rule for rule in rules if set(rule.needs) <= {"other"}) for rules in rules_by_angle
        ]
        self._matrices = np.array([rule.matrix(PRESENT_TERMS) for rule in rules])
        self._offsets = np.array([[rule.offset] for rule in rules])
        self._log_factors = np.array([[rule.log_factor] for rule in rules])
        self._tables = [rule.table for rule in rules]

    def apply(self, x: Floats) -> Distribution:
        """From both angles, of shape (2, rows)."""
        if x.shape[1] <= CHUNK:
            centre, log_factor = self._piece(x)
        else:
            centre, log_factor = np.empty_like(x), np.empty_like(x)
            for first in range(0, x.shape[1], CHUNK):
                rows = np.s_[:, first : first + CHUNK]
                centre[rows], log_factor[rows] = self._piece(x[rows])
        return Distribution(centre, self._tables, _EACH_ITS_OWN, log_factor)

    def _piece(self, x: Floats) -> tuple[Floats, Floats]:
        phasors = phasor(x)
        fixed = phasors.conj()
        sums = self._matrices @ np.array(present_terms(fixed, phasors[::-1] * fixed)).swapaxes(0, 1)
        return turned(x, self._offsets, sums[:, 0]), sums[:, 1].real + self._log_factors
