"""The terms of a blend: vectors whose weighted sum points to the forecast."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.circular.link import phasor
from toruscast.data.guidance import STRENGTHS
from toruscast.data.observations import Series
from toruscast.features.feature_set import Columns
from toruscast.features.past import Numbers, Past, Trace

# The wave height in m, and the wind speed in m/s, at which a direction counts by half.
_MIDDLING = (0.6, 5.0)

Share = float | Floats
"""One number, or one for each knot of a fit, or for each row of a forecast."""


class Vector(NamedTuple):
    """Its weight is `default` until data says otherwise, and tends to stay within `size` of it.

    The figures are rounded from those that forecast best at four stations with model runs.
    """

    values: Numbers
    default: Share
    size: float

    def scaled(self, share: Share) -> "Vector":
        """With a share of its default weight."""
        return Vector(self.values, share * self.default, self.size)


class VectorSet(NamedTuple):
    vectors: dict[str, Vector]
    conditions: Columns
    """What the width of an arc may follow."""
    default_slopes: Mapping[str, float] = {}
    """How much some of the conditions widen an arc until data says otherwise."""


def with_turned(vectors: Mapping[str, Vector], share: float = 1) -> dict[str, Vector]:
    """Each vector, and beside it the same at a right angle, so that a fit can rotate it."""
    turned = {
        f"turned {name}": Vector(1j * each.values, 0, share * each.size)
        for name, each in vectors.items()
    }
    return {**vectors, **turned}


def firmness(strength: Floats, angle: int) -> Floats:
    """The length of a direction's vector: near 0 in a calm, and 0.8 where nothing is known."""
    strength = np.maximum(strength, 0)
    return np.where(np.isnan(strength), 0.8, 1.6 * strength / (strength + _MIDDLING[angle]))


def observed_vectors(series: Series, angle: int) -> Numbers:
    firm = firmness(series.covariate(STRENGTHS[angle]), angle)
    return np.asarray(firm * phasor(series.angles[angle]))


def observed(past: Past, angle: int) -> Trace:
    return past.trace(("vector", angle), lambda series: observed_vectors(series, angle))
