"""Stations that lack a direction, lose one, or report the two at different times."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from toruscast import FitOptions, InputError, example_series, fit, load_model, merge
from toruscast.circular.angles import ANGLE_NAMES, difference

LEAD = timedelta(hours=6)
OPTIONS = FitOptions(lead=LEAD)
WEATHER = example_series(days=150)
WEATHER = replace(WEATHER, covariates={"wind_speed": WEATHER.covariates["wind_speed"]})
EARLY, LATE = WEATHER.take(slice(1500)), WEATHER.take(slice(1500, None))


def without(series, name, rows=slice(None)):
    angle = getattr(series.angles, name).copy()
    angle[rows] = np.nan
    return replace(series, angles=series.angles._replace(**{name: angle}))


def staggered(series):
    """The waves are stamped 20 minutes before the wind."""
    waves = without(series, "theta")
    waves = replace(waves, time=waves.time - np.timedelta64(20, "m"), covariates={})
    return merge(without(series, "phi"), waves)[0]


def scored(model, given, name):
    """The skill and the coverage of forecasts from the rows of `LATE`, as `given` has them."""
    forecast, truth = model.predict(given, partial=True), getattr(LATE.angles, name)
    rows = np.flatnonzero(LATE.time[6:] - LATE.time[:-6] == np.timedelta64(LEAD))
    rows = rows[~np.isnan(truth[rows] + truth[rows + 6])]
    at = forecast.time.searchsorted(LATE.time[rows])
    error = np.abs(difference(getattr(forecast.angles, name)[at], truth[rows + 6]))
    persistence = np.abs(difference(truth[rows], truth[rows + 6]))
    return 1 - error.mean() / persistence.mean(), (error <= getattr(forecast.arcs, name)[at]).mean()


@pytest.fixture(scope="module")
def both():
    return fit(EARLY, OPTIONS)


@pytest.mark.parametrize(("has", "lacks"), [ANGLE_NAMES, ANGLE_NAMES[::-1]])
def test_one_direction_is_fitted_saved_and_forecast(has, lacks):
    model = load_model(fit(without(EARLY, lacks), FitOptions(lead=LEAD, bootstrap=5)).to_json())
    assert model.forecasts == (has,)
    for record in (model.parameters, model.validation.error, model.standard_errors):
        assert getattr(record, lacks) is None
    skill, coverage = scored(model, without(LATE, lacks), has)
    assert skill > 0
    assert coverage == pytest.approx(0.9, abs=0.04)
    for given in (LATE, LATE.angles, without(LATE, lacks).angles):
        forecast = model.predict(given)
        assert np.isnan([getattr(forecast.angles, lacks), getattr(forecast.arcs, lacks)]).all()
        assert (
            np.isnan(getattr(forecast.angles, has)) == np.isnan(getattr(LATE.angles, has))
        ).all()
        assert lacks not in forecast.missing


@pytest.mark.parametrize("tied", [{"model": "mobius"}, {"branch_cut": 0.0}, {"loss": "geometric"}])
def test_what_ties_two_directions_together_is_refused_for_one(tied):
    with pytest.raises(InputError, match=r"two directions.*only phi"):
        fit(without(EARLY, "theta"), FitOptions(lead=LEAD, **tied))


def test_the_wind_keeps_its_speed_terms_when_the_wave_sensor_dies(both):
    mast = without(LATE, "phi")
    assert {"history", "wind_speed"} in [
        set(rule.needs) - {"pretrained"} for rule in both.fallbacks.theta
    ]
    as_a_mast = scored(fit(without(EARLY, "phi"), OPTIONS), mast, "theta")[0]
    assert scored(both, mast, "theta")[0] == pytest.approx(as_a_mast, abs=0.005)


def test_the_wind_learns_from_the_rows_on_which_the_waves_were_dead(both):
    model = fit(without(EARLY, "phi", slice(200, None)), OPTIONS)
    assert model.forecasts == ("phi", "theta")
    assert model.validation.persistence.theta == pytest.approx(both.validation.persistence.theta)


def test_a_few_stray_values_of_one_direction_do_not_cost_the_other_its_arcs():
    model = fit(without(EARLY, "phi", slice(16, None)), OPTIONS)
    assert (model.forecasts, model.validation.error.phi) == (("theta",), None)


def test_directions_that_never_share_a_time_still_inform_each_other(both):
    assert not staggered(EARLY).complete.any()
    model = fit(staggered(EARLY), OPTIONS)
    assert "other" in model.parameters.phi.needs
    for name in ANGLE_NAMES:
        skill = scored(model, staggered(LATE), name)[0]
        assert skill > 0.85 * scored(both, LATE, name)[0]
    assert not np.isnan(model.predict(staggered(LATE)).angles.take(-1)).any()


def test_a_stuck_sensor_is_fitted_as_a_stopped_one():
    phi = EARLY.angles.phi.copy()
    phi[600:720] = 1.234
    stuck = replace(EARLY, angles=EARLY.angles._replace(phi=phi))
    assert fit(stuck, OPTIONS) == fit(without(EARLY, "phi", slice(600, 720)), OPTIONS)
