import json
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from toruscast.evaluation.diagnostics import circular_correlation, concentration, watson_test

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "values.json").read_text())


def quantiles(kappa, n=400):
    return stats.vonmises.ppf((np.arange(n) + 0.5) / n, kappa)


@pytest.mark.parametrize("case", REFERENCE["watson"])
def test_watson_agrees_with_r_circular(case):
    assert watson_test(np.array(case["angles"])).u2 == pytest.approx(case["watson_u2"], abs=2e-3)


@pytest.mark.parametrize("kappa", [0.01, 0.7, 4, 40, 900, 1e6])
def test_concentration_solves_the_likelihood_equation(kappa):
    angles = np.random.default_rng(1).vonmises(2.0, kappa, 300)
    fitted = concentration(angles)
    variance = 1 - special.i1e(fitted) / special.i0e(fitted)
    assert variance == pytest.approx(stats.circvar(angles), rel=1e-6)


def test_watson_matches_its_textbook_formula_on_scipys_distribution():
    angles = np.random.default_rng(2).laplace(6.2, 0.5, 5000)
    kappa, mean, _ = stats.vonmises.fit(angles, fscale=1)
    z, n = np.sort(stats.vonmises.cdf(angles, kappa, mean) % 1), len(angles)
    ranks = (2 * np.arange(1, n + 1) - 1) / (2 * n)
    expected = ((z - ranks) ** 2).sum() - n * (z.mean() - 0.5) ** 2 + 1 / (12 * n)
    test = watson_test(angles)
    assert test.u2 == pytest.approx(expected, rel=1e-5)
    assert test.rejected


@pytest.mark.parametrize(
    ("kappa", "critical"),
    [
        (0.2, 0.061),
        (0.3, 0.066),
        (1.2, 0.079),
        (1.3, 0.092),
        (2.9, 0.101),
        (3.1, 0.113),
        (6, 0.117),
    ],
)
def test_the_critical_value_follows_the_concentration(kappa, critical):
    test = watson_test(quantiles(kappa, 60))
    assert (test.critical_value, test.rejected) == (critical, False)


def test_watson_rejects_one_true_sample_in_twenty():
    rng = np.random.default_rng(3)
    rejected = [watson_test(rng.vonmises(0, 4, 100)).rejected for _ in range(600)]
    assert 0.025 < np.mean(rejected) < 0.075


@pytest.mark.parametrize("seed", range(5))
def test_correlation_is_fisher_and_lees_sum_over_all_pairs(seed):
    rng = np.random.default_rng(seed)
    a = rng.vonmises(0, 10.0**seed / 100, 60)
    b = rng.choice([-1, 1]) * a + rng.normal(1, 0.4, 60)
    sin_a, sin_b = np.sin(a[:, None] - a), np.sin(b[:, None] - b)
    expected = (sin_a * sin_b).sum() / np.sqrt((sin_a**2).sum() * (sin_b**2).sum())
    assert circular_correlation(a, b) == pytest.approx(expected)


def test_correlation_needs_spread_but_no_mean_direction():
    even = np.radians([45, 135, 225, 315])
    assert circular_correlation(even, even + 1) == pytest.approx(1)
    assert circular_correlation(even, -even) == pytest.approx(-1)
    assert circular_correlation(even, np.full(4, 0.3)) is None
