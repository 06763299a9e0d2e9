import numpy as np
import pytest

from toruscast import difference
from toruscast.forecast.dependence import Dependence
from toruscast.forecast.distribution import Distribution
from toruscast.forecast.error_table import ErrorTable
from toruscast.forecast.events import Event
from toruscast.forecast.joint import JointDistribution

ROWS = 800


def learned(errors, forecast):
    """The joint distribution that these errors give for the first forecast."""
    margins = Distribution(forecast[:, :1], [*map(ErrorTable.of, errors)], np.array([[0], [1]]))
    return JointDistribution(margins, Dependence.of(errors, forecast), forecast[:, :1], None)


@pytest.mark.parametrize("correlation", [-0.7, 0, 0.5, 0.9])
def test_the_correlation_of_normal_errors_is_found(correlation):
    covariance = 0.05 * np.array([[1, correlation], [correlation, 1]])
    random = np.random.default_rng(0)
    errors = random.multivariate_normal([0, 0], covariance, ROWS).T
    joint = learned(errors, random.uniform(2, 4, (2, ROWS)))
    assert np.corrcoef(joint.members(2000)[:, 0])[0, 1] == pytest.approx(correlation, abs=0.1)


def test_a_wind_sea_that_follows_an_uncertain_wind_stays_aligned():
    random = np.random.default_rng(0)
    wind = random.vonmises(0, 1, ROWS)
    waves = np.where(
        random.random(ROWS) < 0.5, random.vonmises(wind, 8), random.vonmises(0, 2, ROWS)
    )
    joint = learned(np.array([waves, wind]), np.zeros((2, ROWS)))
    said = joint.events([Event(misalignment=(60, 180)).in_radians("degrees")])[0, 0]
    happened, unrelated = (
        np.mean(np.abs(difference(waves, each)) >= np.pi / 3) for each in (wind, np.roll(wind, 1))
    )
    assert said == pytest.approx(happened, abs=0.05)
    assert unrelated > happened + 0.15


@pytest.mark.parametrize("walks", [True, False])
def test_members_follow_the_errors_from_lead_to_lead(walks):
    steps = np.random.default_rng(0).normal(0, 0.05, (2, 400, 12))
    errors = steps.cumsum(axis=-1) if walks else steps
    time = np.repeat(np.arange(400), 12).astype("M8[h]")
    lead = np.tile(np.arange(1, 13), 400).astype("m8[h]")
    dependence = Dependence.of(errors.reshape(2, -1), np.ones((2, 4800)), time, lead)
    margins = Distribution(np.ones((2, 12)), [ErrorTable.of(errors.ravel())], np.zeros((2, 1), int))
    members = JointDistribution(margins, dependence, margins.centre, lead[:12]).members(2000)
    expected = np.corrcoef(errors[1].T)[5, 6]
    assert np.corrcoef(members[1])[5, 6] == pytest.approx(expected, abs=0.12)
