from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from toruscast.circular.angles import Angles
from toruscast.data.examples import example_series
from toruscast.data.merging import merge
from toruscast.data.observations import Series, as_datetime
from toruscast.data.pairing import pair
from toruscast.errors import InputError
from toruscast.evaluation.backtest import (
    BacktestOptions,
    BacktestPart,
    BacktestResult,
    backtest_parts,
    merge_backtest,
    run_backtest,
    run_backtest_part,
)
from toruscast.evaluation.backtest.fold import verify
from toruscast.evaluation.backtest.plan import Plan
from toruscast.forecast import scores
from toruscast.models.fitting import fit
from toruscast.models.options import FitOptions
from toruscast.progress import no_progress

DAY = np.timedelta64(1, "D")
LEAD = timedelta(hours=6)
SERIES = example_series(days=70)
SERIES = SERIES.take(SERIES.complete)
OPTIONS = BacktestOptions(model="anchored", leads=["PT6H"], window="P30D", step="P20D")
FIRST_ORIGIN = SERIES.time[0] + 30 * DAY
SCORED = pair(SERIES.between(FIRST_ORIGIN, None), LEAD)


def changed(**settings):
    return BacktestOptions(**OPTIONS.model_dump() | settings)


@pytest.fixture(scope="module")
def result():
    return run_backtest(SERIES, OPTIONS)


@pytest.fixture(scope="module")
def by_hand():
    """Forecasts, arcs, climatology and 200 members, from plain fits and predictions."""
    columns = []
    for origin in (FIRST_ORIGIN, FIRST_ORIGIN + 20 * DAY):
        training = SERIES.between(origin - 30 * DAY, origin)
        model = fit(training, FitOptions(model="anchored", lead=LEAD))
        forecast = model.predict(SERIES)
        issued = SCORED.time[(SCORED.time >= origin) & (SCORED.time < origin + 20 * DAY)]
        rows = SERIES.time.searchsorted(issued)
        usual = np.exp(1j * np.array(training.angles.take(training.angles.complete))).sum(axis=1)
        climatology = np.repeat(np.angle(usual)[:, None], len(rows), axis=1)
        members = np.moveaxis(np.array(forecast.members(200))[:, rows], -1, 0)
        columns.append(
            [forecast.angles.take(rows), forecast.arcs.take(rows), climatology, *members]
        )
    return np.concatenate(columns, axis=-1)


@pytest.mark.parametrize(("angle", "name"), [(0, "phi"), (1, "theta")])
def test_scores_are_those_of_plain_fits_at_each_origin(result, by_hand, angle, name):
    (forecast, arcs, climatology), observed = by_hand[:3, angle], SCORED.y[angle]
    found = getattr(result.leads[0].scores, name)
    expected = [score(forecast, observed) for score in (scores.bias, scores.mae, scores.rmse)]
    assert found.rows == len(SCORED)
    assert [found.bias, found.mae, found.rmse] == pytest.approx(np.degrees(expected))
    assert found.within_30 == pytest.approx(scores.share_within(forecast, observed, np.pi / 6))
    assert found.coverage == pytest.approx(scores.share_within(forecast, observed, arcs))
    assert found.half_width == pytest.approx(np.degrees(arcs.mean()))
    crps = scores.crps(by_hand[3:, angle].T, observed).mean()
    assert found.crps == pytest.approx(np.degrees(crps), rel=0.002)
    for skill, rival in ((found.persistence, SCORED.x[angle]), (found.climatology, climatology)):
        assert skill.value == pytest.approx(1 - expected[1] / scores.mae(rival, observed))
        assert skill.interval.lower < skill.value < skill.interval.upper


def test_an_events_scores_are_those_of_the_members_against_the_training_window(by_hand):
    def veers(present, later):
        return np.abs(np.degrees(later - present) % 360 - 105) <= 75 + 1e-9

    result = run_backtest(SERIES, changed(events=[{"theta_veer": [30, 180]}]))
    (found,) = result.leads[0].events
    said, happened = (
        veers(SCORED.x.theta, by_hand[3:, 1]).mean(0),
        veers(SCORED.x.theta, SCORED.y.theta),
    )
    origins = FIRST_ORIGIN + np.array([0, 20]) * DAY
    windows = [pair(SERIES.between(origin - 30 * DAY, origin), LEAD) for origin in origins]
    usual = np.array([veers(each.x.theta, each.y.theta).mean() for each in windows])
    usual = usual[(SCORED.time >= origins[1]).astype(int)]
    assert (found.cases, found.frequency) == (len(SCORED), pytest.approx(happened.mean()))
    assert found.brier == pytest.approx(np.mean((said - happened) ** 2), abs=0.001)
    assert found.climatology_brier == pytest.approx(np.mean((usual - happened) ** 2))
    tenths = result.to_frame("reliability")
    assert np.average(tenths.said, weights=tenths.cases) == pytest.approx(said.mean(), abs=0.003)
    assert ((tenths.said * 10).astype(int) == tenths.tenth).all()


def test_sectors_misalignment_and_turns_are_scored_by_default(result):
    table = result.to_frame("events").set_index("event")
    assert {"misalignment 60 to 180", "phi_back 30 to 180"} < set(table.index)
    assert table.frequency["theta sectors"] == pytest.approx(1 / 8, abs=0.001)
    assert table.brier_skill["theta sectors"] > 0


def test_the_recent_trace_holds_every_forecast_at_its_valid_time(result, by_hand):
    recent = result.leads[0].recent
    rows = len(recent.valid_time)
    assert recent.valid_time == [as_datetime(time) + LEAD for time in SCORED.time[-rows:]]
    assert scores.mae(np.radians(recent.forecast.phi), by_hand[0, 0, -rows:]) < 1e-3
    assert scores.mae(np.radians(recent.observed.theta), SCORED.y.theta[-rows:]) < 1e-3


def test_parts_merge_to_the_same_result_in_any_order_and_through_json(result):
    indices = reversed(range(backtest_parts(SERIES, OPTIONS)))
    texts = [run_backtest_part(SERIES, OPTIONS, index).model_dump_json() for index in indices]
    assert merge_backtest(SERIES, OPTIONS, map(BacktestPart.model_validate_json, texts)) == result
    assert BacktestResult.model_validate_json(result.model_dump_json()) == result


@pytest.mark.parametrize("days_after_origin", [0, 7])
def test_changing_the_future_changes_no_earlier_forecast_scaling_or_choice(days_after_origin):
    moment = FIRST_ORIGIN + days_after_origin * DAY
    rng = np.random.default_rng(0)

    def scrambled(values):
        return np.where(SERIES.time >= moment, rng.uniform(0, 6, len(values)), values)

    covariates = {name: scrambled(values) for name, values in SERIES.covariates.items()}
    other = Series(
        SERIES.time, Angles(*map(scrambled, SERIES.angles)), covariates, SERIES.description
    )
    plans = [Plan.of(series, changed(model="auto")) for series in (SERIES, other)]
    true, false = (verify(plan, plan.splits_at(0), no_progress)[0] for plan in plans)
    assert true.model.to_json() == false.model.to_json()
    earlier = np.count_nonzero(true.time < moment)
    # The last of these forecasts are for outcomes that were changed.
    assert (true.observed[:, :earlier] != false.observed[:, :earlier]).any() == bool(earlier)
    assert earlier >= 20 * days_after_origin
    for name in ("forecast", "arcs", "climatology"):
        np.testing.assert_allclose(*(getattr(each, name)[:, :earlier] for each in (true, false)))
    assert true.forecast[0, -1] != false.forecast[0, -1]


@pytest.mark.parametrize("stray", ["1900-01-01T05", "1970-03-01T07", "2026-03-01T07"])
def test_a_row_with_a_mistyped_year_changes_no_score(result, stray):
    row = replace(SERIES.take(slice(1)), time=np.array([stray], "datetime64[s]"))
    assert run_backtest(merge(SERIES, row)[0], OPTIONS) == result


def test_a_few_days_after_a_long_outage_are_scored():
    hours = np.arange(len(SERIES))
    broken = SERIES.take((hours < len(SERIES) - 24 * 11) | (hours >= len(SERIES) - 24 * 3))
    options = changed(min_training_pairs=100, min_test_pairs=10, every_row=True)
    last = run_backtest(broken, options).to_frame("forecasts").reset_index().time.max()
    assert last.tz_localize(None) == SERIES.time[-1] - np.timedelta64(options.leads[0])


def test_a_station_with_one_direction_is_scored_on_that_one():
    mast = replace(SERIES, angles=SERIES.angles._replace(phi=np.full(len(SERIES), np.nan)))
    lead = run_backtest(mast, changed(model="auto")).leads[0]
    assert lead.scores.phi is lead.trace.forecast.phi is lead.folds[0].mae.phi is None
    assert lead.scores.theta.rows == len(SCORED)
    assert lead.scores.theta.persistence.value > 0.05
    with pytest.raises(InputError, match="only theta"):
        backtest_parts(mast, changed(model="mobius"))


def test_calm_rows_are_counted_and_left_out_of_the_wind_scores(result):
    lead = run_backtest(SERIES, changed(calm_threshold=3.0)).leads[0]
    valid = SERIES.time.searchsorted(SCORED.time + np.timedelta64(LEAD))
    calm = np.count_nonzero(SERIES.covariates["wind_speed"][valid] < 3)
    assert (lead.calm_rows, lead.scores.theta.rows) == (calm, len(SCORED) - calm)
    assert lead.scores.theta.mae < result.leads[0].scores.theta.mae
    assert lead.scores.phi == result.leads[0].scores.phi


def test_a_period_that_is_all_calm_has_no_wind_scores():
    lead = run_backtest(SERIES, changed(calm_threshold=100.0, issue_hour=6)).leads[0]
    assert lead.scores.theta is None
    assert lead.folds[0].mae.theta is None


def test_an_outage_skips_its_origins_and_leads_are_scored_apart():
    outage = (SERIES.time >= FIRST_ORIGIN) & (SERIES.time < FIRST_ORIGIN + 10 * DAY)
    options = changed(model="mobius", leads=["PT12H", "PT1H"], step="P10D")
    short, long = run_backtest(SERIES.take(~outage), options).leads
    assert (short.lead, long.lead) == (timedelta(hours=1), timedelta(hours=12))
    assert short.skipped_folds >= 1
    assert short.folds[0].origin > as_datetime(FIRST_ORIGIN)
    assert short.scores.theta.mae < long.scores.theta.mae


def test_models_without_arcs_are_scored_as_single_values():
    options = changed(model="mobius", window="P9D", step="P40D", issue_hour=6, min_training_pairs=8)
    found = run_backtest(SERIES, options).leads[0].scores.phi
    assert (found.coverage, found.half_width) == (None, None)
    assert found.crps == pytest.approx(found.mae)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": "P400D"}, "shorter window"),
        ({"step": "PT10M"}, "longer step"),
        ({"leads": ["PT20M"]}, "multiple of the data's time step"),
        ({"min_training_pairs": 5000}, "longer window"),
        ({"calm_threshold": 2.0}, "no wind_speed"),
    ],
)
def test_a_backtest_that_cannot_run_is_refused_before_any_fit(settings, message):
    with pytest.raises(InputError, match=message):
        backtest_parts(replace(SERIES, covariates={}), changed(**settings))
