import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scores.continuous import additive_bias, mae, rmse
from scores.probability import crps_for_ensemble

from toruscast.forecast import scores

rad = np.radians


def test_errors_take_the_shorter_way_round():
    forecast, observed = rad([357, 190]), rad([3, 5])
    assert np.degrees(scores.absolute_error(forecast, observed)) == pytest.approx([6, 175])
    assert np.degrees(scores.rmse(forecast, observed)) == pytest.approx(123.8, abs=0.05)


@pytest.mark.parametrize(("ours", "theirs"), [(scores.mae, mae), (scores.rmse, rmse)])
def test_errors_agree_with_the_scores_package(ours, theirs):
    forecast, observed = np.random.default_rng(0).uniform(0, 360, (2, 500))
    expected = theirs(xr.DataArray(forecast), xr.DataArray(observed), is_angular=True)
    assert np.degrees(ours(rad(forecast), rad(observed))) == pytest.approx(float(expected))


def test_bias_of_small_errors_across_north_is_the_ordinary_bias():
    rng = np.random.default_rng(1)
    observed = rng.normal(0, 20, 500)
    forecast = observed + rng.normal(-3, 1, 500)
    expected = float(additive_bias(xr.DataArray(forecast), xr.DataArray(observed)))
    bias = scores.bias(rad(forecast % 360), rad(observed % 360))
    assert np.degrees(bias) == pytest.approx(expected, abs=1e-3)


def test_bias_is_undefined_where_errors_cancel():
    assert scores.bias(rad([45, 135, 225, 315]), 0) is None


def test_an_error_of_exactly_thirty_degrees_is_within_thirty():
    observed = np.arange(360)
    assert scores.share_within(rad(observed + 30), rad(observed), rad(30)) == 1
    assert scores.share_within(rad(observed + 31), rad(observed), rad(30)) == 0


def test_crps_of_a_narrow_ensemble_across_north_agrees_with_the_scores_package():
    values = np.random.default_rng(2).normal(0, 0.3, (50, 13))
    members, observed = values[:, 1:], values[:, 0]
    expected = crps_for_ensemble(
        xr.DataArray(members, dims=["row", "member"]),
        xr.DataArray(observed, dims=["row"]),
        "member",
        method="ecdf",
        preserve_dims="row",
    )
    assert scores.crps(members % (2 * np.pi), observed) == pytest.approx(expected.values)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(-360, 720), min_size=1, max_size=9), st.integers(0, 359))
def test_crps_is_its_definition_even_with_ties_and_opposites(members, observed):
    def distance(a, b):
        return min((a - b) % 360, (b - a) % 360)

    miss = np.mean([distance(member, observed) for member in members])
    spread = np.mean([distance(a, b) for a in members for b in members])
    crps = scores.crps(rad([members, members]), rad([observed, observed]))
    assert np.degrees(crps) == pytest.approx(miss - spread / 2, abs=1e-9)


def test_skill_is_undefined_against_a_perfect_reference():
    assert scores.skill(3, 4) == 0.25
    assert scores.skill(0, 0) is None
