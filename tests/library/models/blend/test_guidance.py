"""Blends with generated runs, whose errors are known."""

import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toruscast import (
    Angles,
    BacktestOptions,
    FitOptions,
    InputError,
    example_series,
    fit,
    load_model,
    run_backtest,
)
from toruscast.circular.angles import difference, wrap
from toruscast.data.guidance import ALWAYS, Guidance
from toruscast.data.pairing import pair

HOUR = np.timedelta64(3600, "s")
LEAD = timedelta(hours=6)
OPTIONS = FitOptions(model="anchored", lead=LEAD)
WEATHER = example_series(days=100)
WEATHER = replace(WEATHER, covariates={"wind_speed": WEATHER.covariates["wind_speed"]})
ORIGIN = WEATHER.time[1400]
TEST = pair(WEATHER.between(ORIGIN, None), LEAD)


def runs(error=15, bias=lambda angle: 0, seed=0, has=(0, 1), every=12, delay=4):
    """Runs to 36 hours that miss the observations by about `error` degrees."""
    starts = np.arange(WEATHER.time[0], WEATHER.time[-1], every * HOUR)
    issued, valid = np.repeat(starts, 37), (starts[:, None] + np.arange(37) * HOUR).ravel()
    truth = np.array(WEATHER.angles)[:, WEATHER.time.searchsorted(valid).clip(max=len(WEATHER) - 1)]
    noise = np.random.default_rng(seed).normal(0, np.radians(error), (2, len(starts), 8))
    angles = truth + noise.repeat(5, axis=2)[..., :37].reshape(2, -1)
    angles = wrap(angles + bias(angles))
    angles[[angle not in has for angle in range(2)]] = np.nan
    return Guidance(issued, issued + delay * HOUR, valid, Angles(*angles))


def station(**guidance):
    return replace(WEATHER, guidance=guidance)


def fitted(series, options=OPTIONS):
    return fit(series.between(None, ORIGIN), options)


def scored(model, series):
    """Each direction's mean error in degrees, and its arcs' coverage."""
    forecast = model.predict(series, at=TEST.time)
    errors = np.abs(difference(forecast.angles, TEST.y))
    return np.degrees(errors.mean(axis=1)), (errors <= forecast.arcs).mean(axis=1)


def raw_error(guidance):
    raw = [guidance.raw(angle, TEST.time, LEAD) for angle in range(2)]
    return np.degrees(np.nanmean(np.abs(difference(raw, TEST.y)), axis=1))


GOOD = runs()
GUIDED = station(good=GOOD)


@pytest.fixture(scope="module")
def alone():
    return fitted(WEATHER)


@pytest.fixture(scope="module")
def model():
    return load_model(fitted(GUIDED).to_json())


def test_the_blend_beats_the_station_and_the_run_with_honest_arcs(model, alone):
    error, coverage = scored(model, GUIDED)
    assert (error < raw_error(GOOD)).all()
    assert (error < 0.7 * scored(alone, WEATHER)[0]).all()
    assert coverage == pytest.approx(0.9, abs=0.045)


def test_validation_scores_the_raw_run_on_the_same_rows(model):
    scores = model.validation.guidance["good"].theta
    wind = dict(zip(WEATHER.time, WEATHER.angles.theta, strict=True))
    misses = [
        abs(difference(GOOD.angles.theta[rows][-1], wind[time + 6 * HOUR]))
        for time in WEATHER.time[WEATHER.time + 6 * HOUR < ORIGIN]
        if time + 6 * HOUR in wind
        and (rows := (GOOD.known <= time) & (GOOD.valid == time + 6 * HOUR)).any()
    ]
    assert (scores.rows, scores.raw.reference_mae) == pytest.approx(
        (len(misses), np.degrees(np.mean(misses)))
    )
    assert scores.raw.interval.lower < 1 - scores.mae / scores.raw.reference_mae
    assert scores.mae == pytest.approx(model.validation.error.theta, rel=0.03)
    assert not model.validation.upper_bound


def test_a_bias_that_depends_on_the_direction_is_corrected(model):
    biased = station(good=runs(bias=lambda angle: 0.4 + 0.5 * np.sin(angle - 1)))
    assert (raw_error(biased.guidance["good"]) > 1.5 * raw_error(GOOD)).all()
    assert (scored(fitted(biased), biased)[0] < 1.25 * scored(model, GUIDED)[0]).all()


def test_a_perfect_run_is_taken_raw():
    perfect = station(truth=runs(error=0))
    assert scored(fitted(perfect), perfect)[0] == pytest.approx(0, abs=0.3)


def test_a_useless_source_is_ignored(alone, model):
    useless = runs(error=1000, seed=1)
    assert scored(fitted(station(noise=useless)), station(noise=useless))[0] == pytest.approx(
        scored(alone, WEATHER)[0]
    )
    both = station(good=GOOD, noise=useless)
    assert scored(fitted(both), both)[0] == pytest.approx(scored(model, GUIDED)[0])


def test_two_sources_beat_one_and_either_may_be_missing(model):
    second = runs(seed=2)
    both = fitted(station(good=GOOD, second=second))
    one = scored(model, GUIDED)[0]
    assert (scored(both, station(good=GOOD, second=second))[0] < 0.95 * one).all()
    error, coverage = scored(both, station(second=second))
    assert (error < 1.15 * one).all()
    assert coverage.mean() == pytest.approx(0.9, abs=0.045)


def test_runs_of_the_wind_inform_the_waves(alone):
    wind = station(wind=runs(error=5, has=[1]))
    assert scored(fitted(wind), wind)[0][0] < 0.95 * scored(alone, WEATHER)[0][0]


def test_a_new_source_helps_from_its_first_run(alone):
    new = station(new=GOOD.take(GOOD.issued >= ORIGIN - 12 * HOUR))
    error, coverage = scored(alone, new)
    assert (error < 0.85 * scored(alone, WEATHER)[0]).all()
    assert (coverage > 0.88).all()
    assert alone.predict_newest(new).unverified == ("new",)
    assert fitted(new).blending == alone.blending


def test_a_missing_source_leaves_the_forecast_of_the_station_alone(model, alone):
    ours, expected = (each.predict(WEATHER, at=TEST.time) for each in (model, alone))
    np.testing.assert_allclose([*ours.angles, *ours.arcs], [*expected.angles, *expected.arcs])
    assert (ours.missing["guidance.good"], ours.runs) == (len(TEST), {})


def test_a_late_run_falls_back_on_the_one_before(model):
    start = GOOD.issued[GOOD.issued.searchsorted(ORIGIN)]
    late = replace(GOOD, known=GOOD.known + 3 * HOUR * (GOOD.issued == start))
    at = start + HOUR * np.array([3, 4, 6, 7])
    for guidance, ages in ((GOOD, [12, 0, 0, 0]), (late, [12, 12, 12, 0])):
        used = model.predict(station(good=guidance), at=at).runs["good"]
        assert ((start - used) // HOUR).tolist() == ages


def test_a_silent_station_is_forecast_from_the_run_alone(model):
    error, coverage = scored(model, GUIDED.between(None, ORIGIN - 24 * HOUR))
    assert (error < 1.02 * raw_error(GOOD)).all()
    assert coverage.mean() == pytest.approx(0.9, abs=0.045)
    assert np.isnan(model.predict(WEATHER.between(None, ORIGIN), at=TEST.time[5:]).angles).all()


@pytest.fixture(scope="module")
def with_all():
    neighbour = replace(WEATHER, time=WEATHER.time - 3 * HOUR)
    series = replace(GUIDED, neighbours={"upwind": neighbour})
    return fitted(series), replace(series, guidance={"good": GOOD, "new": runs(seed=3, every=6)})


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 500 * 60), st.integers(0, 99))
def test_nothing_that_is_known_later_changes_a_forecast(with_all, minutes, seed):
    model, series = with_all
    now, rng = ORIGIN + np.timedelta64(minutes, "m"), np.random.default_rng(seed)

    def changed(data, known):
        """What is known later is scrambled, and half of it never comes."""
        later = known > now
        angles = Angles(*np.where(later, rng.uniform(0, 6, (2, len(known))), data.angles))
        numbers = {name: np.where(later, 9.0, each) for name, each in data.covariates.items()}
        return replace(data, angles=angles, covariates=numbers).take(
            ~later | (rng.random(len(known)) < 0.5)
        )

    other = replace(
        changed(series, series.time),
        guidance={name: changed(each, each.known) for name, each in series.guidance.items()},
        neighbours={name: changed(each, each.time) for name, each in series.neighbours.items()},
    )
    at = now + HOUR * np.array([-7, -1, 0, 30])
    true, false = (model.predict(each, at=at, partial=True) for each in (series, other))
    for field in ("angles", "arcs"):
        np.testing.assert_allclose(*(np.array(getattr(f, field))[:, :3] for f in (true, false)))
    assert true.angles.theta[3] != false.angles.theta[3]


def test_runs_that_are_known_after_the_training_rows_do_not_change_a_fit(model):
    assert fitted(station(good=GOOD.take(GOOD.known < ORIGIN))) == model


def test_a_backtest_scores_each_raw_source_and_calls_a_hindcast_an_upper_bound():
    always = np.full(len(WEATHER), ALWAYS)
    turned = Angles(np.full(len(WEATHER), np.nan), wrap(WEATHER.angles.theta + 0.2))
    series = station(good=GOOD, reanalysis=Guidance(always, always, WEATHER.time, turned))
    options = BacktestOptions(leads=[LEAD], start=f"{ORIGIN}Z", window="P40D", step="P60D")
    result = run_backtest(series, options)
    good, reanalysis = (result.leads[0].guidance[name] for name in ("good", "reanalysis"))
    assert good.phi.raw.reference_mae == pytest.approx(raw_error(GOOD)[0], rel=1e-3)
    assert reanalysis.theta.raw.reference_mae == pytest.approx(np.degrees(0.2))
    assert reanalysis.phi is None
    assert (result.upper_bound, reanalysis.theta.hindcast, good.theta.hindcast) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize("weights", [{"run(good)": 1e300}, {"unheard_of": 1.0}, {}])
def test_a_blend_that_was_tampered_with_is_refused(model, weights):
    document = json.loads(model.to_json())
    document["blending"]["phi"]["blends"][0]["weights"] = weights
    with pytest.raises(InputError, match="as it was exported"):
        load_model(json.dumps(document))
