import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError
from scipy import stats

from toruscast.circular.angles import TURN, Angles, difference
from toruscast.simulation import (
    Distribution,
    Mixture,
    VonMises,
    VonMisesCosine,
    VonMisesSine,
    WrappedCauchy,
)
from toruscast.simulation.marginal import Marginal

CASES = {
    "sine": VonMisesSine(kappa1=3, kappa2=3, kappa3=-1),
    "sine, off centre": VonMisesSine(kappa1=1, kappa2=6, kappa3=2, mu_phi=2.0, mu_theta=-1.0),
    "sine, uniform": VonMisesSine(kappa1=0, kappa2=0),
    "sine, two modes": VonMisesSine(kappa1=2, kappa2=3, kappa3=8),
    "sine, two sharp modes": VonMisesSine(kappa1=400, kappa2=300, kappa3=-900),
    "sine, flat top": VonMisesSine(kappa1=900, kappa2=900, kappa3=900),
    "cosine": VonMisesCosine(kappa1=4, kappa2=4, kappa3=1),
    "cosine, two modes": VonMisesCosine(kappa1=4, kappa2=4, kappa3=-6),
    "cosine, two sharp modes": VonMisesCosine(kappa1=800, kappa2=800, kappa3=-800),
    "cosine, a ridge": VonMisesCosine(kappa1=0, kappa2=0.5, kappa3=200),
    "von Mises": VonMises(kappa=1, mu=1.0),
    "wrapped Cauchy": WrappedCauchy(zeta=0.2, mu=np.pi),
    "mixture": Mixture(
        first=VonMisesSine(kappa1=4, kappa2=5, kappa3=-3.35),
        second=VonMisesCosine(kappa1=5, kappa2=6, kappa3=2.04),
        weight=0.3,
    ),
}


def cell_masses(distribution, reach=np.pi, cells=960):
    """The midpoint rule on the square of half-width `reach` around (0, 0)."""
    width = 2 * reach / cells
    middles = -reach + width * (np.arange(cells) + 0.5)
    return distribution.density(Angles(*np.meshgrid(middles, middles, indexing="ij"))) * width**2


def goodness_of_fit(distribution, reach=np.pi, bins=48, n=200_000):
    """The p-value of Pearson's test of a sample against the density; rare bins are pooled."""
    masses = cell_masses(distribution, reach, cells=20 * bins)
    expected = n * masses.reshape(bins, 20, bins, 20).sum(axis=(1, 3))
    sample = distribution.sample(n, np.random.default_rng(1))
    counts, _, _ = np.histogram2d(*difference(sample, 0), bins, range=[[-reach, reach]] * 2)
    common = expected > 10
    pooled = [np.append(table[common], n - table[common].sum()) for table in (counts, expected)]
    statistic = np.sum((pooled[0] - pooled[1]) ** 2 / np.maximum(pooled[1], 1))
    return stats.chi2.sf(statistic, common.sum())


@pytest.mark.parametrize("name", CASES)
def test_density_integrates_to_one(name):
    assert cell_masses(CASES[name], cells=480).sum() == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("name", CASES)
def test_samples_follow_the_density(name):
    assert goodness_of_fit(CASES[name]) > 0.001


@pytest.mark.parametrize("model", [VonMisesSine, VonMisesCosine])
def test_the_highest_concentration_is_still_exact(model):
    distribution = model(kappa1=100_000, kappa2=60_000, kappa3=-20_000)
    assert cell_masses(distribution, reach=0.05).sum() == pytest.approx(1, abs=1e-9)
    assert goodness_of_fit(distribution, reach=0.05) > 0.001


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    model=st.sampled_from([VonMisesSine, VonMisesCosine]),
    kappa1=st.floats(0, 200),
    kappa2=st.floats(0, 200),
    kappa3=st.floats(-200, 200),
)
def test_any_density_is_the_papers_exponent_normalised(model, kappa1, kappa2, kappa3):
    middles = TURN * (np.arange(256) + 0.5) / 256 - np.pi
    phi, theta = np.meshgrid(middles, middles, indexing="ij")
    link = np.sin(phi) * np.sin(theta) if model is VonMisesSine else np.cos(phi - theta)
    exponent = kappa1 * np.cos(phi) + kappa2 * np.cos(theta) + kappa3 * link
    shape = np.exp(exponent - exponent.max())
    masses = cell_masses(model(kappa1=kappa1, kappa2=kappa2, kappa3=kappa3), cells=256)
    np.testing.assert_allclose(masses, shape / shape.sum(), rtol=1e-9, atol=1e-200)


def test_a_peak_between_the_grid_points_is_not_clipped():
    marginal = Marginal(lambda angle: 50 * np.cos(angle - 1.2345), sharpness=50)
    angles = np.linspace(0, TURN, 100_000, endpoint=False)
    ceilings = marginal._ceilings[(angles / marginal._width).astype(int)]
    assert (ceilings >= 50 * np.cos(angles - 1.2345)).all()


def test_wrapped_cauchy_has_the_stated_mean_resultant():
    sample = WrappedCauchy(zeta=0.2, mu=2.0).sample(200_000, np.random.default_rng(0))
    resultants = np.exp(1j * np.array(sample)).mean(axis=1)
    np.testing.assert_allclose(resultants, 0.2 * np.exp(2j), atol=0.006)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("n", [0, 1, 50])
def test_a_seed_gives_one_sample_within_a_turn(name, n):
    copy = TypeAdapter(Distribution).validate_json(CASES[name].model_dump_json())
    sample, again = (np.array(d.sample(n, np.random.default_rng(7))) for d in (CASES[name], copy))
    assert sample.shape == (2, n)
    assert ((sample >= 0) & (sample < TURN)).all()
    np.testing.assert_array_equal(sample, again)


@pytest.mark.parametrize("kappa1", [-1, 1e6, float("nan"), True])
def test_a_concentration_out_of_range_is_refused(kappa1):
    with pytest.raises(ValidationError, match="kappa1"):
        VonMisesSine(kappa1=kappa1, kappa2=1)
