"""Forecasts from the two present angles alone, in few NumPy calls: the service's hot path."""

from collections.abc import Sequence

import numpy as np

from toruscast.circular.angles import Angles, Floats, wrap
from toruscast.circular.link import phasor, turn
from toruscast.forecast.arcs import widen
from toruscast.models.anchored.rule import Rule
from toruscast.models.anchored.terms import PRESENT_TERMS, present_terms

CHUNK = 4096
"""Rows at a time. Pieces that fit in the cache are faster, and bound the memory."""


class PresentRules:
    """Of each angle's rules, the first that needs no more than the other angle."""

    def __init__(self, rules_by_angle: Sequence[Sequence[Rule]]) -> None:
        rules = [
            next(rule for rule in rules if set(rule.needs) <= {"other"}) for rules in rules_by_angle
        ]
        self._matrices = np.array([rule.matrix(PRESENT_TERMS) for rule in rules])
        self._offsets = np.array([[rule.offset] for rule in rules])
        self._log_factors = np.array([[rule.log_factor] for rule in rules])
        self._rules = rules

    def issue(self, x: Angles, level: float) -> tuple[Floats, Floats]:
        """Forecasts and half-widths, each of shape (2, rows)."""
        present = np.array(x, np.float64)
        typical = np.array([[rule.half_width(level)] for rule in self._rules])
        if present.shape[1] <= CHUNK:
            return self._piece(present, typical)
        angles, arcs = np.empty_like(present), np.empty_like(present)
        for first in range(0, present.shape[1], CHUNK):
            rows = np.s_[:, first : first + CHUNK]
            angles[rows], arcs[rows] = self._piece(present[rows], typical)
        return angles, arcs

    def _piece(self, present: Floats, typical: Floats) -> tuple[Floats, Floats]:
        phasors = phasor(present)
        sums = self._matrices @ np.array(present_terms(phasors, phasors[::-1])).swapaxes(0, 1)
        return (
            wrap(present + self._offsets + turn(sums[:, 0] + 1)),
            widen(typical, sums[:, 1].real + self._log_factors),
        )
