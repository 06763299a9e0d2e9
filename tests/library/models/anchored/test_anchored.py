import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from scipy.optimize import minimize

from toruscast.circular.angles import Angles, difference, wrap
from toruscast.data.examples import example_series
from toruscast.data.observations import Pairs, Series
from toruscast.data.pairing import pair
from toruscast.errors import InputError
from toruscast.features.past import HISTORY
from toruscast.models.fitting import fit, load_model
from toruscast.models.losses import Loss
from toruscast.models.options import FitOptions
from toruscast.models.training import prepare

LEAD = timedelta(hours=6)
ANCHORED = FitOptions(model="anchored")
SIX_HOURS = FitOptions(model="anchored", lead=LEAD)
HOUR = np.timedelta64(3600, "s")

WEATHER = example_series(days=400)
WEATHER = replace(WEATHER, covariates={"wind_speed": WEATHER.covariates["wind_speed"]})
EARLY, LATE = WEATHER.take(slice(3000)), WEATHER.take(slice(3000, None))


@pytest.fixture(scope="module")
def model():
    return fit(EARLY, SIX_HOURS)


def verify(model, given, **settings):
    """Errors and arcs on the later weather, of forecasts from the series `given`."""
    pairs = pair(LATE, LEAD)
    forecast = model.predict(given, **settings)
    rows = forecast.time.searchsorted(pairs.time)
    errors = np.abs(difference(forecast.angles.take(rows), pairs.y))
    return errors, np.array(forecast.arcs.take(rows))


def persistence_error():
    pairs = pair(LATE, LEAD)
    return np.abs(difference(pairs.x, pairs.y)).mean(axis=1)


def waves_turn_to_the_wind(n, seed=0, concentration=30):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 2 * np.pi, (2, n))
    phi = x[0] + 0.1 + 2 * np.angle(1 + (0.4 + 0.1j) * np.exp(1j * (x[1] - x[0])))
    y = np.array([phi, x[1]]) + rng.vonmises(0, concentration, (2, n))
    return Pairs(Angles(*x), Angles(*wrap(y)))


def assert_same_angles(actual, expected, tolerance=1e-9):
    assert np.array_equal(np.isnan(actual), np.isnan(expected))
    assert np.nanmax(np.abs(difference(actual, expected))) < tolerance


@pytest.mark.parametrize("loss", ["absolute", "torus", "geometric"])
def test_each_loss_recovers_known_coefficients(loss):
    pairs = waves_turn_to_the_wind(2000)
    fitted = fit(pairs, FitOptions(model="anchored", loss=loss))
    rule = fitted.parameters.phi
    assert (rule.offset, *rule.terms["other"]) == pytest.approx((0.1, 0.4, 0.1), abs=0.02)
    assert fitted.loss == pytest.approx(Loss(loss).mean(fitted.respond(pairs.x), pairs.y))


def test_the_fit_minimises_the_penalised_loss():
    pairs = waves_turn_to_the_wind(300)
    rule = fit(pairs, ANCHORED).parameters.phi
    own, other = np.exp(-1j * pairs.x.phi), np.exp(1j * pairs.x.theta)
    terms = np.array([own, own**2, other * own, other * own**2])

    def loss(values):
        forecast = pairs.x.phi + values[0] + 2 * np.angle(1 + values[1:].view(complex) @ terms)
        return np.hypot(difference(forecast, pairs.y.phi), np.radians(3)).mean()

    ours = np.array([rule.offset, *np.ravel(list(rule.terms.values()))])
    unpenalised = minimize(loss, np.zeros(9))
    assert unpenalised.fun <= loss(ours) < 1.01 * unpenalised.fun


def test_a_large_steady_turn_is_found():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 2 * np.pi, (2, 200))
    y = wrap(x + np.array([[np.pi], [2]]) + rng.normal(0, 0.05, x.shape))
    fitted = fit(Pairs(Angles(*x), Angles(*y)), ANCHORED)
    assert_same_angles(fitted.respond(Angles(*x)), x + np.array([[np.pi], [2]]), 0.05)


def test_angles_that_never_change_give_persistence_with_no_error():
    x = Angles(*np.random.default_rng(0).uniform(0, 6, (2, 200)))
    fitted = fit(Pairs(x, x))
    assert (fitted.parameters.phi.terms, fitted.parameters.phi.penalty) == ({}, None)
    forecast = fitted.predict(x)
    assert_same_angles(forecast.angles, x)
    assert np.max(forecast.arcs) == 0


def test_a_random_walk_is_mostly_forecast_by_persistence():
    walks = wrap(np.random.default_rng(0).normal(0, 0.15, (6, 2, 1000)).cumsum(axis=-1))
    time = np.datetime64("2020-01-01") + np.arange(1000) * HOUR
    rules = [fit(Series(time, Angles(*walk)), SIX_HOURS).parameters for walk in walks]
    assert sum(not rule.terms for both in rules for rule in (both.phi, both.theta)) >= 9


def test_later_weather_is_forecast_better_than_by_persistence(model):
    assert (verify(model, LATE)[0].mean(axis=1) < 0.95 * persistence_error()).all()


@pytest.mark.parametrize("level", [0.5, 0.9, 0.98])
def test_arcs_cover_later_weather(model, level):
    errors, arcs = verify(model, LATE, level=level)
    assert (errors <= arcs).mean(axis=1) == pytest.approx(level, abs=0.04)


def test_wind_arcs_are_wider_in_light_wind(model):
    arcs, speed = model.predict(LATE).arcs.theta, LATE.covariates["wind_speed"]
    assert np.nanmean(arcs[speed < 2]) > 2 * np.nanmean(arcs[speed > 10])


@pytest.mark.parametrize(("by", "pretrained"), [((4.5, 4.5), True), ((1.0, 4.5), False)])
def test_rotating_the_data_rotates_the_forecast(by, pretrained):
    """The network knows that waves follow the wind, so for it the two must turn together."""
    by, options = np.array(by)[:, None], FitOptions(lead="PT6H", pretrained=pretrained)

    def rotated(series):
        return replace(series, angles=Angles(*wrap(series.angles + by)))

    plain = fit(EARLY, options).predict(LATE)
    turned = fit(rotated(EARLY), options).predict(rotated(LATE))
    assert_same_angles(turned.angles, plain.angles + by, 1e-3)
    assert_same_angles(turned.arcs, plain.arcs, 5e-3)


def test_rounding_does_not_change_a_fit():
    series = example_series(days=40, seed=1)
    nudge = np.random.default_rng(1).normal(0, 1e-7, (2, len(series)))
    nudged = replace(series, angles=Angles(*series.angles + nudge))
    forecasts = (fit(each, SIX_HOURS).predict(LATE).angles for each in (series, nudged))
    assert np.nanmean(np.abs(difference(*forecasts))) < 1e-4


def test_the_other_hemisphere_is_forecast_as_well(model):
    def mirrored(series):
        return replace(series, angles=Angles(*wrap(np.negative(series.angles))))

    forecast = fit(mirrored(EARLY), SIX_HOURS).predict(mirrored(LATE))
    apart = difference(np.negative(forecast.angles), model.predict(LATE).angles)
    assert np.nanmean(np.abs(apart)) < np.radians(0.5)


@pytest.mark.parametrize("hours", [1, 6, 23, 30])
def test_later_rows_do_not_change_a_forecast(hours):
    fitted = fit(EARLY.take(slice(700)), FitOptions(model="anchored", lead=timedelta(hours=hours)))
    whole = fitted.predict(LATE.take(slice(400)))
    for last in (0, 30, 311):
        newest = fitted.predict_newest(LATE.take(slice(last + 1)))
        assert_same_angles(newest.angles, whole.angles.take(slice(last, last + 1)))
        assert_same_angles(newest.arcs, whole.arcs.take(slice(last, last + 1)))


def test_rows_older_than_the_history_do_not_change_a_forecast(model):
    recent = LATE.between(LATE.time[-1] - np.timedelta64(HISTORY), None)
    assert_same_angles(*(np.array(model.predict(s).angles)[:, -1] for s in (recent, LATE)))


def test_history_goes_by_elapsed_time_not_by_rows(model):
    hourly = LATE.take(slice(600))
    # Five more rows in each hour, with neither direction.
    time = (hourly.time[:, None] + np.arange(6) * HOUR // 6).ravel()
    phi, theta, speed = columns = np.full((3, len(time)), np.nan)
    columns[:, ::6] = *hourly.angles, hourly.covariates["wind_speed"]
    padded = model.predict(Series(time, Angles(phi, theta), {"wind_speed": speed}))
    assert_same_angles(padded.angles.take(slice(0, None, 6)), model.predict(hourly).angles)


def test_a_missing_covariate_is_named_and_the_arcs_stay_honest(model):
    bare = replace(LATE, covariates={})
    assert model.predict(bare).missing["wind_speed"] == LATE.angles.complete.sum()
    errors, arcs = verify(model, bare)
    assert (errors.mean(axis=1) < persistence_error()).all()
    assert (errors <= arcs).mean(axis=1) == pytest.approx(0.9, abs=0.04)


def test_a_short_history_falls_back_to_the_present_angles(model):
    short = LATE.take(slice(5))
    from_series, from_angles = model.predict(short), model.predict(short.angles)
    assert from_series.missing == {"history": 5}
    assert from_angles.missing == {"history": 5, "wind_speed": 5}
    assert_same_angles(from_series.angles, from_angles.angles)
    assert_same_angles(from_series.arcs, from_angles.arcs)
    assert model.predict_newest(LATE).missing == {}


@pytest.mark.parametrize(("alive", "dead"), [(0, "theta"), (1, "phi")])
def test_the_surviving_angle_is_forecast_when_a_sensor_dies(model, alive, dead):
    broken = replace(LATE, angles=LATE.angles._replace(**{dead: np.full(len(LATE), np.nan)}))
    assert np.isnan(model.predict(broken).angles).all()
    errors, arcs = verify(model, broken, partial=True)
    assert np.isnan([errors[1 - alive], arcs[1 - alive]]).all()
    assert errors[alive].mean() < persistence_error()[alive]
    assert (errors[alive] <= arcs[alive]).mean() == pytest.approx(0.9, abs=0.04)


def test_no_rows_give_no_forecasts(model):
    empty = LATE.take(slice(0))
    for forecast in (
        model.predict(empty),
        model.predict(empty.angles),
        model.predict_newest(empty),
    ):
        assert np.shape(forecast.angles) == np.shape(forecast.arcs) == (2, 0)


def test_fitted_values_are_the_forecasts_of_the_training_rows(model):
    training = prepare(EARLY, SIX_HOURS)
    rows = EARLY.time.searchsorted(training.pairs.time)
    forecast = model.predict(EARLY, partial=True).angles.take(rows)
    assert_same_angles(
        model.fitted(training), np.where(np.isnan(training.pairs.y), np.nan, forecast)
    )


def junk(rows):
    rng = np.random.default_rng(5)
    return {
        "direction": rng.normal(0, 5, rows).cumsum() % 360,
        "constant": np.full(rows, 7.0),
        "mostly missing": np.where(rng.random(rows) < 0.9, np.nan, rng.normal(size=rows)),
        "absent": np.full(rows, np.nan),
        "huge": rng.uniform(-1, 1, rows) * 1e308,
        "row": np.arange(rows, dtype=float),
    } | {f"noise {k}": rng.normal(size=rows) for k in range(4)}


def test_useless_covariates_do_no_harm(model):
    cluttered = replace(WEATHER, covariates={**WEATHER.covariates, **junk(len(WEATHER))})
    fitted = fit(cluttered.take(slice(3000)), SIX_HOURS)
    errors = verify(fitted, cluttered.take(slice(3000, None)))[0].mean(axis=1)
    assert (errors < 1.005 * verify(model, LATE)[0].mean(axis=1)).all()


def test_a_useful_covariate_of_any_name_is_found_among_useless_ones():
    rng = np.random.default_rng(6)
    steer = rng.normal(size=1500)
    walk = rng.normal(0, 0.05, (2, 1500))
    walk[1, 1:] += 0.3 * np.tanh(steer[:-1] / 1.6)
    time = np.datetime64("2020-01-01") + np.arange(1500) * HOUR
    series = Series(time, Angles(*wrap(walk.cumsum(axis=1))), junk(1500) | {"<b>{x}": steer})
    fitted = fit(series, FitOptions(model="anchored", lead=timedelta(hours=1)))
    assert fitted.validation.error.theta < 0.4 * fitted.validation.persistence.theta
    assert "<b>{x}" in load_model(fitted.to_json()).predict(series.angles).missing


def test_bootstrap_errors_match_the_spread_of_repeated_fits():
    def estimate(rule):
        return rule.offset, *rule.terms["other"]

    fits = [fit(waves_turn_to_the_wind(200, seed), ANCHORED) for seed in range(30)]
    spread = np.std([estimate(each.parameters.phi) for each in fits], axis=0, ddof=1)
    fitted = fit(waves_turn_to_the_wind(200), FitOptions(model="anchored", bootstrap=200))
    assert estimate(fitted.standard_errors.phi) == pytest.approx(spread, rel=0.45)


def test_a_series_is_bootstrapped_in_blocks_the_same_way_each_time():
    options = FitOptions(model="anchored", lead=LEAD, bootstrap=10, loss="geometric")
    first, second = (fit(EARLY.take(slice(500)), options) for _ in range(2))
    assert first == second
    assert first.uncertainty.block_length > 1
    assert first.standard_errors.phi.terms.keys() == first.parameters.phi.terms.keys()


def test_a_saved_model_is_small_and_predicts_the_same(model):
    loaded = load_model(model.to_json())
    assert loaded == model
    assert len(model.to_json()) < 15_000
    np.testing.assert_array_equal(loaded.predict(LATE).arcs, model.predict(LATE).arcs)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("parameters.phi.terms.unheard_of", [1.0, 0.0]),
        ("parameters.phi.terms.fixed", [1e300, 0.0]),
        ("parameters.phi.terms.fixed", [1.0]),
        ("parameters.theta.needs", []),
        ("parameters.theta.widths", None),
        ("parameters.theta.widths.table.quantiles", [1.0]),
        ("fallbacks.phi", []),
        ("reading.scales", {}),
        ("reading.scales.wind_speed.spread", 0.0),
        ("options.lead", None),
        ("format_version", 3),
        ("parameters.theta.needs", ["unheard_of"]),
    ],
)
def test_a_model_that_was_tampered_with_is_refused(model, path, value):
    place = document = json.loads(model.to_json())
    *parents, key = path.split(".")
    for parent in parents:
        place = place[parent]
    place[key] = value
    with pytest.raises(InputError, match="as it was exported"):
        load_model(json.dumps(document))
