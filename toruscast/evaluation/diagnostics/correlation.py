"""Correlation between angles, and between a residual and the ones that follow it."""

from datetime import timedelta

import numpy as np

from toruscast.circular.angles import Floats
from toruscast.data.observations import Times
from toruscast.data.pairing import nearest, tolerance

# The determinant of a constant angle's moments is rounding noise below this.
_NO_SPREAD = 1e-18


def circular_correlation(first: Floats, second: Floats) -> float | None:
    """Fisher and Lee's correlation, from −1 to 1, or None where an angle does not vary.

    It is the correlation of sin(aᵢ − aⱼ) with sin(bᵢ − bⱼ) over all i and j. It needs no mean
    direction, which winds from all round the compass do not have.
    """
    if len(first) < 3:
        return None
    a, b = _unit_vectors(first), _unit_vectors(second)
    joint, spread_a, spread_b = (
        np.linalg.det(left @ right.T / len(first)) for left, right in ((a, b), (a, a), (b, b))
    )
    if min(spread_a, spread_b) < _NO_SPREAD:
        return None
    return float(np.clip(joint / np.sqrt(spread_a * spread_b), -1, 1))


def correlation_after(residuals: Floats, time: Times, lag: timedelta) -> float | None:
    """The correlation of each residual with the one `lag` later, skipping gaps."""
    later = nearest(time, time + np.timedelta64(lag, "s"), tolerance(lag))
    return circular_correlation(residuals[later >= 0], residuals[later[later >= 0]])


def _unit_vectors(angles: Floats) -> Floats:
    # Measuring from one of the angles keeps the precision of a tight cluster.
    turned = angles - angles[0]
    return np.stack([np.cos(turned), np.sin(turned)])
