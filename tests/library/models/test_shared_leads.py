import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

import toruscast
from toruscast.circular.angles import difference
from toruscast.data.examples import example_guidance, example_series
from toruscast.data.pairing import pair
from toruscast.errors import InputError
from toruscast.live import latest_forecast
from toruscast.models.cross_validation import blocked_folds
from toruscast.models.fitting import fit, fit_leads, load_model
from toruscast.models.options import FitOptions
from toruscast.models.track import predict_leads
from toruscast.models.training import prepare_leads

WEATHER = example_series(days=370, seed=2)
GUIDED = replace(WEATHER, guidance={"runs": example_guidance(WEATHER)})
SPLIT = WEATHER.time[0] + np.timedelta64(70, "D")
LEADS = [timedelta(hours=hours) for hours in range(1, 49)]
CASES = {
    "station": (WEATHER, FitOptions()),
    "without the network": (WEATHER, FitOptions(pretrained=False)),
    "with runs": (GUIDED, FitOptions()),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    series, options = CASES[request.param]
    (model,) = fit_leads(series.between(None, SPLIT), options, LEADS)
    return load_model(model.to_json()), series, options


@pytest.fixture(scope="module")
def station():
    return fit_leads(WEATHER.between(None, SPLIT), FitOptions(), LEADS)


def errors_and_arcs(model, series, lead):
    pairs = pair(series.between(SPLIT, None), lead).take(slice(None, None, 5))
    forecast = predict_leads([model], series, pairs.time, pairs.lead)
    return np.abs(difference(forecast.angles, pairs.y)), np.array(forecast.arcs)


@pytest.mark.parametrize("hours", [1, 6, 36])
def test_a_lead_does_about_as_well_as_by_a_fit_of_its_own(case, hours):
    model, series, options = case
    lead = timedelta(hours=hours)
    own = fit(
        series.between(None, SPLIT), options.model_copy(update={"lead": lead, "model": "anchored"})
    )
    errors, arcs = errors_and_arcs(model, series, lead)
    assert errors.mean() < 1.06 * errors_and_arcs(own, series, lead)[0].mean()
    assert (errors <= arcs).mean() == pytest.approx(0.9, abs=0.06)


def test_the_model_of_one_lead_answers_as_the_shared_one_does(case):
    model, series, _ = case
    times = series.time[-300:]
    for lead in (LEADS[0], LEADS[16], LEADS[-1]):
        alone = load_model(model.at(lead).to_json())
        ours = alone.predict(series, at=times, partial=True)
        shared = predict_leads([model], series, times, np.full(300, np.timedelta64(lead)))
        assert alone.leads == (lead,)
        assert np.nanmax(np.abs(difference(ours.angles, shared.angles))) < 1e-9
        np.testing.assert_allclose(ours.arcs, shared.arcs, atol=1e-9)
        np.testing.assert_array_equal(ours.valid_time, times + np.timedelta64(lead))


def test_each_lead_counts_its_own_pairs_and_has_its_own_held_out_errors(station):
    (model,), training = station, WEATHER.between(None, SPLIT)
    for lead in (LEADS[0], LEADS[5], LEADS[40]):
        pairs, one = pair(training, lead), model.at(lead)
        persistence = np.degrees(np.abs(difference(pairs.x, pairs.y))).mean(axis=1)
        assert one.n == pytest.approx(len(pairs), rel=0.03)
        assert one.validation.persistence.both == pytest.approx(tuple(persistence), rel=0.12)


def test_the_track_is_smoother_than_that_of_separate_fits(station):
    training, leads = WEATHER.between(None, SPLIT), LEADS[16:23]
    separate = [fit(training, FitOptions(lead=lead, pretrained=False)) for lead in leads]
    times = WEATHER.time[WEATHER.complete][-600::20].repeat(len(leads))
    asked = np.resize(np.array(leads, "m8[s]"), len(times))

    def kinks(models):
        forecast = predict_leads(models, WEATHER, times, asked)
        tracks = np.reshape([forecast.angles, forecast.arcs], (2, -1, len(leads)))
        return np.abs(np.diff(np.unwrap(tracks), 2)).mean(axis=(1, 2))

    assert (kinks(station) < kinks(separate) / 2).all()


def test_a_time_between_two_leads_lies_between_their_forecasts(station):
    leads = np.array([360, 370, 420], "m8[m]")
    forecast = predict_leads(station, WEATHER, WEATHER.time[-1].repeat(3), leads)
    assert forecast.valid_time[1] == WEATHER.time[-1] + leads[1]
    for six, between, seven in (*np.unwrap(forecast.angles), *forecast.arcs):
        assert min(six, seven) - 0.01 < between < max(six, seven) + 0.01


@pytest.mark.parametrize(("minutes", "message"), [(0, "not after"), (72 * 60, "1 h to 48 h")])
def test_a_time_out_of_reach_is_refused(station, minutes, message):
    with pytest.raises(InputError, match=message):
        predict_leads(station, WEATHER, WEATHER.time[-1:], np.array([minutes], "m8[m]"))


def test_120_leads_share_one_fit():
    leads = [timedelta(hours=hours) for hours in range(1, 121)]
    models = fit_leads(WEATHER.between(None, SPLIT), FitOptions(), leads)
    forecast = latest_forecast(models, WEATHER).complete
    assert (len(models), len(forecast.valid_time)) == (1, 120)
    assert not forecast.unverified_leads.any()


def test_mobius_is_fitted_to_each_lead_and_answers_by_the_right_one():
    models = fit_leads(WEATHER.take(slice(400)), FitOptions(model="mobius"), [LEADS[0], LEADS[5]])
    found = predict_leads(models, WEATHER, WEATHER.time[-1].repeat(2), np.array([6, 1], "m8[h]"))
    expected = np.hstack([model.predict_newest(WEATHER).angles for model in reversed(models)])
    np.testing.assert_array_equal(found.angles, expected)


def test_no_pair_that_is_learned_from_overlaps_one_that_is_held_out():
    pairs = prepare_leads(WEATHER.take(slice(400)), FitOptions(), LEADS[::12]).pairs
    folds, ends = blocked_folds(pairs), pairs.time + pairs.lead
    for fold, learned in enumerate(folds.training):
        held = folds.block == fold
        before = ends[learned][:, None] < pairs.time[held]
        assert (before | (pairs.time[learned][:, None] > ends[held])).all()


def test_a_stored_term_with_too_few_knots_is_refused(station):
    stored = json.loads(station[0].to_json())
    stored["parameters"]["phi"]["terms"]["fixed"] = [0.1, 0.1]
    with pytest.raises(InputError, match="4 numbers"):
        load_model(json.dumps(stored))


def test_elsewhere_it_stands_for_its_first_lead(station):
    (model,), training = station, WEATHER.between(None, SPLIT)
    first = model.at(LEADS[0])
    ours, theirs = (toruscast.diagnose(each, training).residuals.phi for each in (model, first))
    assert ours.mae == pytest.approx(theirs.mae)
    np.testing.assert_array_equal(*(each.predict(training.angles).arcs for each in (model, first)))
    assert "1 h ahead" in toruscast.model_report(model, training)
    assert "48" in str(model.summary())
    assert len(model.to_frame()) > 0
