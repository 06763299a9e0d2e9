"""What reports, summaries and plots say of weather models' runs and of neighbours."""

import dataclasses
import html
import re
from datetime import timedelta

import numpy as np
import pytest

from toruscast.circular.angles import Angles, difference, wrap
from toruscast.data.examples import example_guidance, example_neighbour, example_series
from toruscast.data.guidance import ALWAYS, Guidance
from toruscast.evaluation.backtest import BacktestOptions, run_backtest
from toruscast.evaluation.diagnostics import diagnose
from toruscast.models.fitting import fit
from toruscast.models.options import FitOptions
from toruscast.models.uncertainty import Interval
from toruscast.plots import draw, draw_backtest, plot_backtest
from toruscast.plots.labels import Notation
from toruscast.reports import (
    backtest_report,
    backtest_summary,
    forecast_summary,
    model_report,
    model_summary,
)
from toruscast.reports.backtest_verdict import backtest_verdict
from toruscast.reports.guidance import uses
from toruscast.reports.verdict import model_verdict

LEAD = timedelta(hours=12)
OPTIONS = FitOptions(model="anchored", lead=LEAD)
BACKTEST = BacktestOptions(model="anchored", leads=["PT1H", LEAD], window="P30D", step="P30D")


@pytest.fixture(scope="module")
def station():
    return example_series(days=60)


@pytest.fixture(scope="module")
def guided(station):
    good = example_guidance(station)
    noise = Angles(*np.random.default_rng(0).uniform(0, 6.28, (2, len(good))))
    new = good.take(good.issued > station.time[-48])
    sources = {"good": good, "noise": dataclasses.replace(good, angles=noise), "new": new}
    return dataclasses.replace(station, guidance=sources)


@pytest.fixture(scope="module")
def model(guided):
    return fit(guided, OPTIONS)


@pytest.fixture(scope="module")
def backtest(guided):
    one = dataclasses.replace(guided, guidance={"good": guided.guidance["good"]})
    return run_backtest(one, BACKTEST)


def verdict_on(model):
    return model_verdict(model, diagnose(model, None), Notation.of(model))


def test_the_model_says_which_sources_it_uses_and_scores_each_raw(model, guided):
    for text in (html.unescape(model_report(model, None)), str(model_summary(model))):
        share = re.search(r"Wind direction: good is used\. .*? about (\d+)% of the weight", text)
        assert 60 <= int(share[1]) <= 100
        assert "Wind direction: noise is ignored" in text
        assert "Wind direction: new has too few runs" in text
        raw = model.validation.guidance["good"].theta.raw
        assert f"{raw.reference_mae:.1f}°" in text
        assert f" to {100 * raw.interval.upper:.1f})" in text
        assert "upper bound" not in text


def test_the_stated_share_is_about_how_far_the_forecast_follows_a_turned_run(guided):
    runs = guided.guidance["good"]
    one = dataclasses.replace(guided, guidance={"good": runs})
    model = fit(one, FitOptions(model="anchored", lead="PT3H"))
    stated = int(re.search(r"about (\d+)%", uses(model, Notation())[1])[1]) / 100
    moved = []
    for now in guided.time[-400::20]:
        ahead = Angles(*wrap(np.add(runs.angles, 0.1 * (runs.valid > now))))
        turned = dataclasses.replace(
            one, guidance={"good": dataclasses.replace(runs, angles=ahead)}
        )
        after, before = (model.predict(each, at=[now]).angles.theta for each in (turned, one))
        moved.append(difference(after, before) / 0.1)
    assert stated == pytest.approx(np.nanmedian(moved), abs=0.2)


def test_the_model_says_which_neighbours_it_uses(station):
    upwind = dataclasses.replace(station, neighbours={"upwind": example_neighbour(station)})
    model = fit(upwind, FitOptions(model="anchored", lead="PT6H"))
    sentences = " ".join(uses(model, Notation(), ["upwind", "silent"]))
    assert "theta: the neighbour upwind is used" in sentences
    assert "theta: the neighbour silent is ignored" in sentences
    assert "lacked the neighbour upwind" in str(forecast_summary(model.predict(station)))


def test_a_model_that_loses_to_a_raw_source_is_not_recommended(guided):
    paper = fit(guided, FitOptions(model="mobius", lead=LEAD))
    verdict = verdict_on(paper)
    assert verdict.tone == "poor"
    assert "raw good" in verdict.headline
    assert verdict.advice.endswith("which uses the runs.")
    assert "ignores good, noise and new" in str(model_summary(paper))


def test_a_forecast_names_the_run_that_it_used(model, guided):
    runs = guided.guidance["good"]
    newest = runs.issued[runs.known <= guided.time[-1]].max()
    summary = str(forecast_summary(model.predict(guided), model))
    assert f"used good; the last used its run of {str(newest)[:16]}Z" in summary


def test_a_backtest_shows_each_raw_source_under_its_own_labels(backtest):
    raw = backtest.leads[1].guidance["good"].phi.raw
    for text in (backtest_report(backtest), str(backtest_summary(backtest))):
        assert f"{raw.reference_mae:.1f}°" in text
        assert f" to {100 * raw.interval.upper:.1f})" in text
        assert "wave direction" in text
    lines = plot_backtest("skill", backtest).axes[0].lines
    drawn = {line.get_label(): line.get_ydata()[1] for line in lines}
    assert drawn["Raw good"] == raw.reference_mae
    assert drawn["Toruscast"] == backtest.leads[1].scores.phi.mae


@pytest.mark.parametrize(
    ("ends", "tone", "headline"),
    [((-0.2, -0.1), "poor", "Worse than raw good"), ((-0.1, 0.1), "fair", "No clear difference")],
)
def test_beating_persistence_is_not_enough_beside_a_raw_source(backtest, ends, tone, headline):
    result = backtest.model_dump()
    result["leads"] = result["leads"][1:]
    for scores in result["leads"][0]["guidance"]["good"].values():
        scores["raw"] |= {
            "value": np.mean(ends),
            "interval": Interval(lower=ends[0], upper=ends[1]),
        }
    verdict = backtest_verdict(type(backtest).model_validate(result), backtest.description.labels)
    assert backtest.leads[1].scores.theta.persistence.interval.lower > 0
    assert verdict.tone == tone
    assert verdict.headline.startswith(headline)


def test_all_that_rests_on_a_hindcast_says_that_it_is_an_upper_bound(station):
    always = np.full(len(station), ALWAYS)
    errors = np.random.default_rng(0).normal(0.2, 0.3, (2, len(station)))
    seen = Guidance(always, always, station.time, Angles(*wrap(station.angles + errors)))
    series = dataclasses.replace(station, guidance={"era": seen})
    model, result = fit(series, OPTIONS), run_backtest(series, BACKTEST)
    for verdict in (verdict_on(model), backtest_verdict(result, model.labels)):
        assert verdict.headline.endswith("(an upper bound)")
        assert verdict.tone != "good"
    tables = *model_summary(model).tables[1:], *backtest_summary(result).tables
    assert all("upper bound" in table.note for table in tables)
    assert "upper bound" in str(forecast_summary(model.predict(series)))
    pictures = [draw_backtest(k, result, format="svg") for k in ("skill", "origins", "recent")]
    pictures.append(draw("qq", model, series, format="svg"))
    assert all(b"upper bound" in picture for picture in pictures)
