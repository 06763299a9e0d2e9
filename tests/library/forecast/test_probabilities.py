from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import toruscast
from toruscast import Angles, Forecast, InputError, difference
from toruscast.data.conventions import Directions
from toruscast.forecast.dependence import Dependence
from toruscast.forecast.distribution import Distribution
from toruscast.forecast.error_table import ErrorTable

SPREAD = 20.0
NORMAL = ErrorTable.symmetric(np.radians(stats.halfnorm(0, SPREAD).ppf(np.arange(1, 1e5) / 1e5)))
SKEWED = ErrorTable.of(np.random.default_rng(0).gumbel(0, 0.3, 20_000))


def forecast_of(phi, theta, table=NORMAL, **fields):
    centre = np.radians([np.atleast_1d(phi), np.atleast_1d(theta)], dtype=float)
    distribution = Distribution(centre, [table], np.zeros((2, 1), int))
    arcs = Angles(*distribution.half_width(0.9))
    return Forecast(Angles(*centre), arcs, 0.9, distribution, **fields)


def chance(forecast, **event):
    return forecast.events([event], "degrees")[0, 0]


def normal(low, high, spread=SPREAD):
    return pytest.approx(np.diff(stats.norm(0, spread).cdf([low, high]))[0], abs=0.01)


def test_sectors_run_clockwise_through_north():
    forecast = forecast_of(5, 180)
    assert chance(forecast, phi=[350, 30]) == normal(-15, 25)
    assert chance(forecast, phi=[-10, 30]) == chance(forecast, phi=[350, 30])
    assert chance(forecast, phi=[30, 350]) == pytest.approx(1 - chance(forecast, phi=[350, 30]))
    assert [chance(forecast, phi=ends) for ends in ([0, 360], [-180, 180], [7, 7])] == [1, 1, 0]


def test_veering_and_backing_count_from_the_present_direction():
    forecast = forecast_of(0, 10, present=np.radians([[0.0], [350.0]]))
    assert chance(forecast, theta_veer=[30, 180]) == normal(10, 160)
    assert chance(forecast, theta_back=[5, 180]) == normal(-180, -25)
    assert chance(forecast, theta_veer=[30, 180], theta=[0, 40]) == normal(10, 30)


@pytest.mark.parametrize("correlation", [-0.5, 0.0, 0.8])
def test_joint_events_are_those_of_a_bivariate_normal(correlation):
    forecast = forecast_of(350, 20, dependence=Dependence(attraction=0, correlation=correlation))
    spread = SPREAD * np.sqrt(2 - 2 * correlation)
    assert chance(forecast, misalignment=[0, 40]) == normal(-70, 10, spread)
    orthant = 0.25 + np.arcsin(correlation) / (2 * np.pi)
    assert chance(forecast, phi=[350, 170], theta=[20, 200]) == pytest.approx(orthant, abs=0.01)
    assert chance(forecast, phi=[0, 360], theta=[3, 41]) == chance(forecast, theta=[3, 41])


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.floats(0, 359.9), st.sampled_from([1, 2, 7, 72]), st.integers(1, 200))
def test_bins_events_members_and_arcs_agree(centre, bins, members):
    forecast = forecast_of(centre, 0, SKEWED)
    probabilities, width = forecast.bins(bins).phi[0], 360 / bins
    assert probabilities.sum() == pytest.approx(1)
    likeliest = int(probabilities.argmax())
    sector = [(likeliest - 0.5) * width, (likeliest + 0.5) * width]
    assert chance(forecast, phi=sector) == pytest.approx(probabilities.max())
    away = np.abs(difference(forecast.members(members).phi, np.radians(likeliest * width)))
    share = (away <= np.pi / bins).mean()
    assert share == pytest.approx(probabilities.max(), abs=1.001 / members)
    arc = np.degrees(forecast.arcs.phi[0])
    assert chance(forecast, phi=[centre - arc, centre + arc]) == pytest.approx(0.9)


def test_going_to_turns_sectors_and_bins_but_not_misalignment():
    forecast, to = forecast_of(40, 90, SKEWED), Directions(phi="to", theta="from")
    asked = [{"phi": [200, 250]}, {"misalignment": [60, 180]}]
    expected = [chance(forecast, phi=[20, 70]), chance(forecast, misalignment=[60, 180])]
    assert forecast.events(asked, "degrees", to)[:, 0] == pytest.approx(expected)
    assert forecast.bins(8, to).phi == pytest.approx(np.roll(forecast.bins(8).phi, 4))


def test_members_of_one_issue_time_are_tracks():
    time, leads = np.full(4, np.datetime64("2024-01-01", "s")), np.array([24, 1, 25, 48], "m8[h]")
    forecast = forecast_of([180] * 4, [180] * 4, time=time, valid_time=time + leads)
    members = np.array(forecast.members(500))
    assert np.array_equal(members, forecast.members(500))
    for tracks in members:
        with_day = np.corrcoef(tracks)[0]
        assert with_day[2] > 0.6
        assert max(with_day[1], with_day[3]) < with_day[2] - 0.2


def test_a_row_without_a_forecast_has_no_probabilities():
    forecast = forecast_of([np.nan, 10], [20, 20])
    found = forecast.events([{"phi": [0, 1]}, {"theta": [0, 1]}, {"misalignment": [0, 1]}])
    assert np.isnan(found).tolist() == [[True, False], [False, False], [True, False]]
    assert np.isnan(forecast.members(3).phi).any(axis=1).tolist() == [True, False]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({}, "needs a key"),
        ({"wind": [0, 1]}, "wind"),
        ({"theta": [200, 250]}, "in radians"),
        ({"theta_veer": [2, 1]}, "smaller value first"),
        ({"misalignment": [0, 1]}, "needs phi"),
    ],
)
def test_a_meaningless_event_is_refused(event, message):
    with pytest.raises(InputError, match=message):
        replace(forecast_of(np.nan, 0), forecasts=("theta",)).events([event])


def test_predictions_answer_in_the_order_and_units_of_the_frame():
    frame = toruscast.example_series(days=20).to_frame("degrees")
    model = toruscast.fit(frame, lead="PT3H", units="degrees", model="mobius")
    wanted = {"bins": 4, "events": [{"theta": [45, 135]}], "members": 3}
    table = model.predict(frame.iloc[::-1]).to_frame(**wanted)
    assert table.index.equals(frame.index[::-1])
    table = table.dropna()
    assert np.allclose(table["theta 45 to 135"], table["theta_bin_1"])
    middle = np.sort(
        difference(np.radians(table.filter(like="phi_member")).T, np.radians(table.phi)).T
    )
    assert (np.abs(np.degrees(middle[:, 1])) < table.phi_arc / 4).all()


def test_no_rows_give_empty_answers():
    forecast = forecast_of([], [])
    assert forecast.bins(4).phi.shape == forecast.members(4).phi.shape == (0, 4)
    assert forecast.events([{"misalignment": [0, 1]}]).shape == (1, 0)
