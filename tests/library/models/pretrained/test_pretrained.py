import hashlib
import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from toruscast.circular.angles import Angles, difference, wrap
from toruscast.data.examples import example_series
from toruscast.data.observations import Series
from toruscast.data.pairing import pair_each
from toruscast.errors import InputError
from toruscast.features.input_settings import InputSettings
from toruscast.features.past import Past
from toruscast.live import latest_forecast, objections
from toruscast.models.fitting import fit, fit_leads, load_model
from toruscast.models.options import FitOptions
from toruscast.models.pretrained import weights
from toruscast.models.pretrained.inputs import CYCLES, POINTERS, cycle_weights, network_inputs

LEAD = timedelta(hours=6)
SIX_HOURS = FitOptions(model="anchored", lead=LEAD)
WEATHER = example_series(days=130, seed=3)
EARLY, LATE = WEATHER.take(slice(1400)), WEATHER.take(slice(1400, None))
# A stored model keeps its answers only while these files stay as they are. New weights get a line.
SHIPPED = {"marine-1": "4da7484c2b8b4760"}


def hourly(theta, **covariates):
    time = np.datetime64("2026-01-01", "s") + np.arange(len(theta)).astype("m8[h]")
    return Series(time, Angles(np.full(len(theta), np.nan), wrap(theta)), covariates)


def mirrored(series):
    return replace(series, angles=Angles(*wrap(np.negative(series.angles))))


def skill_and_coverage(model, series):
    pairs = pair_each(series, LEAD)
    forecast = model.predict(series, at=pairs.time, partial=True)
    errors = np.abs(difference(forecast.angles, pairs.y))
    scored = ~np.isnan(errors)
    persistence = np.abs(difference(pairs.x, pairs.y))[scored].mean()
    return 1 - errors[scored].mean() / persistence, (errors <= forecast.arcs)[scored].mean()


@pytest.fixture(scope="module")
def model():
    return fit(replace(EARLY, latitude=45), SIX_HOURS)


def test_the_shipped_weights_are_unchanged_small_and_plain_arrays():
    files = list(weights.FOLDER.glob("*.npz"))
    assert {f.stem: hashlib.sha256(f.read_bytes()).hexdigest()[:16] for f in files} == SHIPPED
    assert sum(path.stat().st_size for path in files) < 2_000_000
    with np.load(weights.FOLDER / f"{weights.NEWEST}.npz", allow_pickle=False) as arrays:
        assert all(np.isfinite(arrays[name]).all() for name in arrays)


def test_a_model_keeps_its_answers_when_newer_weights_ship(model, tmp_path, monkeypatch):
    before, text = model.predict(LATE), model.to_json()
    assert json.loads(text)["pretrained"]["weights"] == weights.NEWEST
    old = [weights.load(weights.NEWEST, angle, "single") for angle in range(2)]
    weights.save(tmp_path / f"{weights.NEWEST}.npz", old)
    weights.save(tmp_path / "newer.npz", [each | {"pull": each["pull"] / 2} for each in old])
    monkeypatch.setattr(weights, "FOLDER", tmp_path)
    monkeypatch.setattr(weights, "NEWEST", "newer")
    assert fit(EARLY, SIX_HOURS).pretrained.weights == "newer"
    np.testing.assert_array_equal(load_model(text).predict(LATE).angles, before.angles)


@pytest.mark.parametrize("name", ["marine-99", "../marine-1"])
def test_a_model_that_names_other_weights_is_refused(model, name):
    with pytest.raises(InputError, match="does not have those weights"):
        load_model(model.to_json().replace(weights.NEWEST, name))


def test_south_of_the_equator_everything_is_mirrored(model):
    southern = fit(replace(mirrored(EARLY), latitude=-45), SIX_HOURS)
    assert (model.pretrained.hemisphere, southern.pretrained.hemisphere) == ("north", "south")
    north, south = model.predict(LATE), southern.predict(mirrored(LATE))
    assert np.nanmean(np.abs(difference(north.angles, np.negative(south.angles)))) < 2e-3
    assert np.nanmean(np.abs(np.subtract(north.arcs, south.arcs))) < 5e-3


def test_without_a_latitude_mirrored_data_gives_the_other_hemisphere():
    found = {fit(each, SIX_HOURS).pretrained.hemisphere for each in (EARLY, mirrored(EARLY))}
    assert found == {"north", "south"}


def test_it_is_dropped_for_a_series_that_is_no_weather():
    """A steady spin, as of a wheel."""
    spin = np.random.default_rng(0).normal(0.35, 0.03, 2000).cumsum()
    model = fit(hourly(spin[:1500]), SIX_HOURS)
    assert model.pretrained is None
    assert skill_and_coverage(model, hourly(spin[1500:]))[0] > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_random_walk_is_forecast_no_worse_than_by_persistence(seed):
    walk = np.random.default_rng(seed).normal(0, 0.15, 6000).cumsum()
    skill, coverage = skill_and_coverage(fit(hourly(walk[:2160]), SIX_HOURS), hourly(walk[2160:]))
    assert skill > -0.02
    assert coverage == pytest.approx(0.9, abs=0.04)


def test_it_can_be_done_without():
    assert fit(EARLY, FitOptions(lead=LEAD, pretrained=False)).pretrained is None


def test_a_covariate_that_it_reads_is_missed(model):
    without = replace(LATE, covariates={"wind_speed": LATE.covariates["wind_speed"]})
    assert model.predict_newest(without).missing == {"wave_height": 1, "pressure": 1}


def test_a_forecast_does_not_depend_on_the_other_rows_asked_for(model):
    every = model.predict(LATE)
    for row in np.random.default_rng(0).integers(len(LATE), size=5):
        one = model.predict(LATE.take(slice(row + 1)), at=LATE.time[row : row + 1])
        np.testing.assert_allclose(one.angles, every.angles.take([row]), atol=1e-9)
        np.testing.assert_allclose(one.arcs, every.arcs.take([row]), atol=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_chance_does_not_cost_a_new_station_its_forecast(seed):
    new = example_series(days=5, seed=seed).take(slice(24 + 8 * seed))
    leads = [timedelta(hours=1), LEAD]
    assert objections(new, fit_leads(new, FitOptions(), leads)) == []


@pytest.mark.parametrize("hours", [1, 24, 60])
def test_a_new_station_has_a_forecast_that_is_marked_as_unverified(hours):
    new, leads = WEATHER.take(slice(hours)), [timedelta(hours=h) for h in (1, 6, 24, 48)]
    models = fit_leads(new, FitOptions(), leads)
    forecast = latest_forecast([load_model(each.to_json()) for each in models], new).complete
    assert objections(new, models) == []
    assert forecast.unverified_leads.all()
    assert np.isfinite([forecast.angles, forecast.arcs]).all()
    assert forecast.arcs.theta[0] < forecast.arcs.theta[2]


def test_the_arcs_of_a_first_day_are_honest_on_the_months_that_follow():
    (model,) = fit_leads(WEATHER.take(slice(12)), FitOptions(), [LEAD])
    assert model.validation is None
    assert skill_and_coverage(model, WEATHER)[1] == pytest.approx(0.9, abs=0.06)


def test_rows_too_far_apart_for_it_do_not_pass_the_gate_untested():
    daily = WEATHER.take(slice(0, 24 * 12, 24))
    models = fit_leads(daily, FitOptions(), [timedelta(days=1)])
    assert "too few valid rows" in objections(daily, models)[0]


@pytest.mark.parametrize("seed", range(5))
def test_any_gaps_and_wild_covariates_give_a_finite_forecast(model, seed):
    random = np.random.default_rng(seed)
    series = LATE.take(random.random(len(LATE)) < random.uniform(0.1, 1))

    def spoiled(values, wild):
        return np.where(random.random(len(series)) < 0.3, random.choice(wild, len(series)), values)

    angles = Angles(*(spoiled(each, [np.nan]) for each in series.angles))
    wild = [np.nan, -5, 0, 1e12]
    covariates = {name: spoiled(each, wild) for name, each in series.covariates.items()}
    forecast = model.predict(replace(series, angles=angles, covariates=covariates), partial=True)
    assert np.isfinite(np.add(forecast.angles, forecast.arcs))[~np.isnan(angles)].all()


def test_the_daily_cycle_that_it_is_shown_gives_the_change_to_come():
    hours = np.arange(24 * 12)
    speed = 8 * np.exp(0.3 * np.sin(2 * np.pi * (hours - 5) / 24)) - 1
    series = hourly(np.zeros(len(hours)), wind_speed=speed)
    past = Past(series, series.time[250:251], LEAD, InputSettings(max_age_seconds=1800))
    shown = network_inputs(past, 1, ("wind_speed",), 1)[0, 2 * POINTERS :]
    over_nine_days = shown[: 4 * CYCLES].reshape(4, CYCLES)[:, -1]
    leads = np.arange(1, 25)
    expected = np.log((speed[250 + leads] + 1) / (speed[250] + 1))
    np.testing.assert_allclose(cycle_weights(leads) @ over_nine_days, expected, atol=0.1)
