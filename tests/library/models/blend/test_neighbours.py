from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from toruscast import Angles, FitOptions, example_series, fit, load_model
from toruscast.circular.angles import difference
from toruscast.data.pairing import pair

HOUR = np.timedelta64(3600, "s")
OPTIONS = FitOptions(model="anchored", lead=timedelta(hours=6))
WEATHER = example_series(days=100)
ORIGIN = WEATHER.time[1400]
TEST = pair(WEATHER.between(ORIGIN, None), OPTIONS.lead)
# A wind mast that gets the same weather three hours sooner.
UPWIND = replace(
    WEATHER,
    time=WEATHER.time - 3 * HOUR,
    angles=WEATHER.angles._replace(phi=np.full(len(WEATHER), np.nan)),
)


def beside(**neighbours):
    return replace(WEATHER, neighbours=neighbours)


def fitted(series):
    return load_model(fit(series.between(None, ORIGIN), OPTIONS).to_json())


def error(model, series):
    return np.abs(difference(model.predict(series, at=TEST.time).angles, TEST.y)).mean(axis=1)


@pytest.fixture(scope="module")
def alone():
    return error(fitted(WEATHER), WEATHER)


@pytest.fixture(scope="module")
def model():
    return fitted(beside(upwind=UPWIND))


def test_a_neighbour_that_gets_the_weather_first_helps_both_directions(model, alone):
    assert (error(model, beside(upwind=UPWIND)) < [0.95, 0.9] * alone).all()


@pytest.mark.parametrize("given", [{}, {"upwind": UPWIND.between(None, ORIGIN - 3 * HOUR)}])
def test_an_absent_or_silent_neighbour_costs_nothing_and_is_named(model, alone, given):
    assert error(model, beside(**given)) == pytest.approx(alone)
    assert model.predict(beside(**given), at=TEST.time).missing["neighbours.upwind"] == len(TEST)


def test_a_useless_neighbour_costs_nothing(alone):
    series = beside(
        far=example_series(days=100, seed=1),
        empty=WEATHER.take(slice(0)),
        barometer=replace(WEATHER, angles=Angles(*np.full((2, len(WEATHER)), np.nan))),
    )
    assert error(fitted(series), series) == pytest.approx(alone, rel=0.003)
