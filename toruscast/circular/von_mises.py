"""Fit a von Mises distribution to residuals, and test the fit with Watson's U²."""

from bisect import bisect_right

import numpy as np

from toruscast.circular.angles import Floats, difference, mean_direction
from toruscast.records import Record

MAX_CONCENTRATION = 1e9
"""Reported for equal angles, whose concentration is infinite. A spread of 0.002°."""

# The 5% points of U² when both parameters are estimated, and the concentrations between them.
_CRITICAL_VALUES = (0.061, 0.066, 0.079, 0.092, 0.101, 0.113, 0.117)
_CONCENTRATION_STEPS = (0.25, 0.75, 1.25, 1.75, 3.0, 5.0)


class WatsonTest(Record):
    """Watson's U² test of a von Mises distribution, with both parameters estimated."""

    u2: float
    """The test statistic."""
    critical_value: float
    """Its 5% point at the fitted concentration, for independent residuals."""
    rejected: bool
    """Whether the residuals depart from a von Mises distribution at the 5% level."""


def concentration(angles: Floats) -> float:
    """The maximum-likelihood κ, from 0 to `MAX_CONCENTRATION`."""
    variance = 1 - abs(np.exp(1j * angles).mean())
    low, high = -np.log(MAX_CONCENTRATION), np.log(MAX_CONCENTRATION)
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if _variance(np.exp(middle)) > variance else (low, middle)
    return min(float(np.exp(high)), MAX_CONCENTRATION)


def watson_test(angles: Floats) -> WatsonTest:
    """Test whether angles follow the von Mises distribution that fits them best.

    Args:
        angles: Radians, of shape (rows,), without NaN. They are taken to be independent.

    Returns:
        Watson's U², and the verdict at the 5% level.
    """
    kappa, n = concentration(angles), len(angles)
    centred = np.sort(difference(angles, mean_direction(angles)))
    edges, mass = _cells(kappa, 2**14)
    probability = np.interp(centred, edges, np.append(0, mass.cumsum()))
    u2 = float(n * np.var(probability - (np.arange(n) + 0.5) / n) + 1 / (12 * n))
    critical_value = _CRITICAL_VALUES[bisect_right(_CONCENTRATION_STEPS, kappa)]
    return WatsonTest(u2=u2, critical_value=critical_value, rejected=u2 > critical_value)


def _variance(kappa: float) -> float:
    """1 − I₁(κ)/I₀(κ), without the overflow or the cancellation of that form."""
    edges, mass = _cells(kappa, 128)
    return float(mass @ _versine((edges[1:] + edges[:-1]) / 2))


def _cells(kappa: float, count: int) -> tuple[Floats, Floats]:
    """Equal cells over all of the distribution that matters, and the probability of each."""
    reach = min(np.pi, 12 / np.sqrt(kappa))
    edges = np.linspace(-reach, reach, count + 1)
    density = np.exp(-kappa * _versine(edges[:-1] + reach / count))
    return edges, density / density.sum()


def _versine(angle: Floats) -> Floats:
    return 2 * np.square(np.sin(angle / 2))
