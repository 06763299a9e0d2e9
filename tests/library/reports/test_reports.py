import html
import re
from datetime import timedelta

import numpy as np
import pytest
from matplotlib.text import Text

from tests.browser import broken_images, browser_page, scrolls_sideways
from toruscast.circular.angles import Angles, wrap
from toruscast.data.conventions import Described
from toruscast.data.examples import example_series
from toruscast.data.observations import Pairs, Series
from toruscast.data.pairing import pair
from toruscast.errors import InputError
from toruscast.evaluation.backtest import BacktestOptions, run_backtest
from toruscast.evaluation.diagnostics import diagnose
from toruscast.models.fitting import fit
from toruscast.models.mobius import MobiusModel, MobiusParameters
from toruscast.models.options import FitOptions
from toruscast.models.uncertainty import Interval
from toruscast.plots import PLOT_KINDS, draw_backtest, plot
from toruscast.plots.labels import Notation
from toruscast.records import PerAngle, duration
from toruscast.reports import (
    Context,
    backtest_report,
    backtest_summary,
    forecast_summary,
    model_report,
    model_summary,
)
from toruscast.reports.backtest_verdict import backtest_verdict
from toruscast.reports.pages import degrees, percent
from toruscast.reports.verdict import model_verdict
from toruscast.simulation.presets import PRESETS

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
HIDING_TABLES = """() => {
    for (const details of document.querySelectorAll("details")) details.open = true;
    const tables = [...document.querySelectorAll(".scroll")];
    const hiding = tables.filter(t => t.scrollWidth > t.clientWidth);
    return hiding.map(table => table.innerText.slice(0, 80));
}"""
LEAD = timedelta(hours=6)
LABELS = PerAngle[str](phi="waves", theta="wind")
MARKUP = PerAngle[str](phi="<script>x</script>", theta='"><i>{{ 7 * 7 }} $\\y$')


@pytest.fixture(scope="module")
def series():
    return example_series(days=60)


@pytest.fixture(scope="module")
def models(series):
    return {
        "mobius": fit(series, FitOptions(model="mobius", lead=LEAD)),
        "anchored": fit(series, FitOptions(model="anchored", lead=LEAD, bootstrap=5)),
    }


@pytest.fixture(scope="module")
def backtest(series):
    window, step = timedelta(days=30), timedelta(days=15)
    options = BacktestOptions(model="anchored", leads=[LEAD, 2 * LEAD], window=window, step=step)
    return run_backtest(series, options)


@pytest.fixture(scope="module")
def show():
    """Open a report as the service sends it, and check what every report must meet."""
    with browser_page(viewport={"width": 390, "height": 800}) as page:

        def open_report(report):
            headers = {"content-security-policy": POLICY, "content-type": "text/html"}
            page.route("**/*", lambda route: route.fulfill(body=report, headers=headers), times=1)
            page.goto("http://localhost/report")
            assert page.locator("main > :first-child").get_attribute("id") == "verdict"
            assert page.locator("script, i").count() == 0
            assert broken_images(page) == []
            assert not scrolls_sideways(page)
            assert page.evaluate(HIDING_TABLES) == []
            return page

        yield open_report


def cells(page, heading):
    row = page.locator("tr", has=page.get_by_role("rowheader", name=heading, exact=True))
    return row.first.locator("td").all_inner_texts()


def replace(record, **changes):
    return record.model_copy(update=changes)


@pytest.mark.parametrize("name", ["mobius", "anchored"])
def test_a_model_report_shows_its_figures_and_plots_in_a_browser(name, models, series, show):
    model = models[name]
    page = show(model_report(model, series, labels=MARKUP))
    sections = ["Held-out error", "Estimates", "Diagnostics", "Plots"]
    assert page.locator("main > h2").all_inner_texts() == sections
    assert page.inner_text("h1") == f"{MARKUP.phi} and {MARKUP.theta}, 6 h ahead"
    assert page.locator("img").count() == 8
    assert cells(page, f"{name} (this model)")[2] == f"{model.validation.error.theta:.1f}°"
    assert ("Placement of the cut" in page.inner_text("main")) == (name == "mobius")


def test_a_backtest_report_shows_its_scores_and_plots_in_a_browser(backtest, show):
    page = show(backtest_report(backtest, labels=MARKUP))
    assert page.inner_text("h1") == f"Backtest of {MARKUP.phi} and {MARKUP.theta}"
    assert page.locator("img").count() == 7
    errors = [f"{lead.scores.phi.mae:.1f}°" for lead in backtest.leads]
    assert cells(page, "Mean absolute error") == errors


def test_a_report_of_many_leads_stays_short_and_says_where_it_is_from(backtest, show):
    leads = [replace(backtest.leads[0], lead=timedelta(hours=hours)) for hours in range(1, 49)]
    context = Context("Station <i>north</i>", [("Back", "/stations/north")])
    page = show(backtest_report(replace(backtest, leads=leads), context=context))
    assert len(cells(page, "Mean absolute error")) == 6
    assert "at 1 h to 48 h (skill" in page.inner_text("#verdict")
    assert page.locator("details tbody tr").count() == 2 * 48
    assert page.inner_text(".subject") == context.subject
    assert page.get_by_role("link", name="Back").get_attribute("href") == "/stations/north"
    page.set_viewport_size({"width": 900, "height": 800})
    assert page.evaluate(HIDING_TABLES) == []
    page.set_viewport_size({"width": 390, "height": 800})


def test_a_model_from_given_parameters_is_reported_without_plots():
    biparjoy = [6.2604, -0.6852, -0.3576, -0.0672, 0.1507, 3.6616, 1.1388]
    report = model_report(MobiusModel.from_parameters(MobiusParameters.from_array(biparjoy)), None)
    assert all(text in report for text in ("Not tested", "given parameters", ">0.77<", ">208°<"))
    assert "<img" not in report


def test_an_imported_model_keeps_its_verdict_and_its_term_names_stay_text(models):
    model = models["anchored"]
    rule = replace(model.parameters.phi, terms={"level(<b>)": (0.25, -0.5)}, penalty=1.0)
    report = model_report(replace(model, parameters=replace(model.parameters, phi=rule)), None)
    assert f"misses by {model.validation.error.phi:.1f}°" in report
    assert html.escape("level(<b>)") in report
    assert "<b>" not in report


@pytest.mark.parametrize(
    ("errors", "rows", "tone", "headline", "advice"),
    [
        ((18, 27), 5000, "good", "Better than persistence on both angles", "Use it"),
        ((18, 27), 60, "fair", "Better than persistence on both angles", "Do not rely"),
        ((20, 30.1), 5000, "fair", "Level with persistence on both angles", "It adds arcs"),
        (
            (30, 27),
            5000,
            "poor",
            "Worse than persistence on waves, better than it on wind",
            "Do not forecast waves with this model. Fit the anchored model",
        ),
    ],
)
def test_the_verdict_follows_the_held_out_errors(models, errors, rows, tone, headline, advice):
    validation = replace(
        models["mobius"].validation,
        rows=rows,
        error=PerAngle(phi=errors[0], theta=errors[1]),
        persistence=PerAngle(phi=20, theta=30),
        constant=PerAngle(phi=60, theta=60),
    )
    model = replace(models["mobius"], validation=validation)
    verdict = model_verdict(model, diagnose(model, None), Notation(LABELS))
    assert (verdict.tone, verdict.headline) == (tone, headline)
    assert verdict.advice.startswith(advice)
    change = {18: ": 10.0% less error.", 20: "by 20.0°.", 30: ": 50.0% more error."}[errors[0]]
    assert verdict.findings[0].endswith(change)


def test_a_perfect_persistence_does_not_break_the_report(series):
    pairs = pair(series, LEAD).take(slice(0, 600, 6))
    unchanged = Pairs(pairs.x, pairs.x)
    model = fit(unchanged, FitOptions(model="anchored"))
    assert "Level with persistence on both angles" in model_report(model, None)


def with_intervals(backtest, intervals, coverage=0.9):
    def scores(interval):
        old = backtest.leads[0].scores.phi
        interval = interval and Interval(lower=interval[0], upper=interval[1])
        skill = replace(old.persistence, value=0.05, interval=interval)
        usual = replace(skill, reference_mae=80, interval=Interval(lower=0.5, upper=0.6))
        return replace(old, persistence=skill, climatology=usual, coverage=coverage)

    leads = [
        replace(lead, scores=PerAngle(phi=scores(interval), theta=None))
        for lead, interval in zip(backtest.leads, intervals, strict=True)
    ]
    return replace(backtest, leads=leads)


@pytest.mark.parametrize(
    ("intervals", "tone", "headline", "advice"),
    [
        ([(0.01, 0.1), (0.02, 0.1)], "good", "Better than persistence in every", "Forecast with"),
        ([(0.01, 0.1), (-0.02, 0.1)], "good", "Better than persistence in 1 of 2", "Forecast with"),
        ([(-0.01, 0.1), None], "fair", "No clear difference", "Backtest a longer period"),
        ([(0.01, 0.1), (-0.2, -0.1)], "poor", "Worse than persistence in 1 of 2", "waves at 12 h"),
    ],
)
def test_a_backtest_verdict_counts_only_clear_results(backtest, intervals, tone, headline, advice):
    verdict = backtest_verdict(with_intervals(backtest, intervals), LABELS)
    assert verdict.tone == tone
    assert verdict.headline.startswith(headline)
    assert advice in verdict.advice


def test_a_backtest_with_narrow_arcs_no_intervals_and_only_calms_says_so(backtest):
    calm = replace(backtest, options=replace(backtest.options, calm_threshold=2.0))
    report = backtest_report(with_intervals(calm, [None, None], coverage=0.7))
    assert "held 70% of the outcomes: too narrow" in report
    assert "may be chance" in report
    assert "every row was calm" in report


def test_a_backtest_plot_is_of_a_lead_that_was_run(backtest):
    assert b"12 h ahead" in draw_backtest("origins", backtest, lead=2 * LEAD, format="svg")
    with pytest.raises(InputError, match="choose one of 6 h, 12 h"):
        draw_backtest("recent", backtest, lead=3 * LEAD)


def test_figures_are_rounded_for_reading():
    bearing = Notation().whole_degrees
    assert [bearing(359.7), bearing(-1e-15), bearing(-90), bearing(None)] == [
        "0°",
        "0°",
        "270°",
        "–",
    ]
    assert [degrees(-0.01), percent(-0.123, 1), percent(0.5, signed=True)] == [
        "0.0°",
        "−12.3%",
        "+50%",
    ]
    spans = [timedelta(minutes=90), timedelta(days=2), timedelta(days=90)]
    assert list(map(duration, spans)) == ["90 min", "48 h", "90 days"]


def noise(rows, concentration, seed):
    return Angles(*wrap(np.random.default_rng(seed).vonmises(1, concentration, (2, rows))))


@pytest.mark.parametrize("concentration", [0, 0.5, 4])
@pytest.mark.parametrize("name", ["mobius", "anchored"])
def test_with_y_independent_of_x_the_verdict_finds_no_relationship(name, concentration):
    for seed in range(3):
        pairs = Pairs(noise(300, 0, 100 + seed), noise(300, concentration, seed))
        model = fit(pairs, FitOptions(model=name))
        report = model_report(model, None)
        assert "No relationship found on both angles" in report
        assert "Use it" not in report
    assert f"{model.validation.constant.phi:.1f}°" in report


def test_a_backtest_of_white_noise_finds_no_relationship():
    series = Series(np.arange(1500).astype("datetime64[h]"), noise(1500, 3, seed=0))
    result = run_backtest(series, BacktestOptions(model="anchored", leads=[LEAD], window="P20D"))
    assert result.leads[0].scores.phi.persistence.value > 0.1
    verdict = backtest_verdict(result, LABELS)
    assert (verdict.tone, verdict.headline) == ("poor", "No relationship found")
    assert verdict.advice.startswith("Use climatology instead")


def test_a_refused_model_is_reported_with_the_reasons(models):
    report = model_report(models["anchored"], None, objections=["The <b>wind</b> is stuck."])
    assert html.escape("The <b>wind</b> is stuck.") in report
    assert "Use it" not in report


@pytest.mark.parametrize("kept", ["phi", "theta"])
def test_one_direction_is_reported_without_the_other(kept, series, show):
    lacking = "theta" if kept == "phi" else "phi"
    angles = series.angles._replace(**{lacking: np.full(len(series), np.nan)})
    alone = Series(
        series.time, angles, description=Described.of(PerAngle(phi="Swell", theta="Gust"))
    )
    absent = getattr(alone.description.labels, lacking)
    model = fit(alone, FitOptions(lead=LEAD))
    result = run_backtest(alone, BacktestOptions(leads=[LEAD], window="P30D"))
    assert getattr(diagnose(model, alone).residuals, lacking) is None
    for report, images in (
        (model_report(model, alone), 7),
        (backtest_report(result, labels=model.labels), 5),
    ):
        page = show(report)
        assert page.locator("img").count() == images
        assert not re.search(rf"{absent}|nan|None", page.inner_text("body"))
    summaries = model_summary(model), forecast_summary(model.predict(alone), model)
    assert absent not in str([*summaries, backtest_summary(result, model.labels)])
    with pytest.raises(InputError, match="two angles"):
        plot("torus", model, alone)


def test_rows_that_lack_a_direction_leave_the_others_to_be_checked(series):
    phi = np.where(np.arange(len(series)) % 300 < 100, np.nan, series.angles.phi)
    gappy = Series(series.time, series.angles._replace(phi=phi))
    model = fit(gappy, FitOptions(model="anchored", lead=LEAD))
    residuals = diagnose(model, gappy).residuals
    assert residuals.phi.mae == pytest.approx(model.validation.error.phi, rel=0.2)
    assert model_report(model, gappy).count("<img") == 8


@pytest.mark.parametrize("name", ["mobius", "anchored"])
def test_plain_pairs_are_shown_without_a_compass_and_can_be_signed(name):
    drawn = PRESETS["table1"].design[0].sample(200, np.random.default_rng(0))
    pairs = Pairs(drawn.x, drawn.y, description=Described.of(PerAngle(phi="φ", theta="ψ")))
    model = fit(pairs, FitOptions(model=name))
    figures = [plot(kind, model, pairs, signed=True) for kind in PLOT_KINDS]
    drawn_text = "\n".join(text.get_text() for f in figures for text in f.findobj(Text))
    table = str(forecast_summary(model.predict(pairs.x), model, signed=True))
    report = re.sub(r'src="[^"]*"', "", model_report(model, pairs, signed=True))
    marine = (
        r"coming from|\(from\)|season|north|compass|clockwise|direction|backtest|\b[NSEW]{1,2}\b"
    )
    assert not re.findall(marine, drawn_text + table + report + str(model_summary(model)))
    assert "−90°" in drawn_text
    assert "270°" not in drawn_text
    first = np.degrees(np.angle(np.exp(1j * model.respond(pairs.x).phi[-24:])))
    shown = [int(line.split()[1].replace("−", "-")[:-1]) for line in table.splitlines()[3:]]
    assert shown == pytest.approx(first, abs=0.5)


def test_a_summary_is_text_and_html_of_the_same_figures(models):
    model = replace(models["mobius"], labels=MARKUP)
    summary = model_summary(model)
    for shown in (str(summary), repr(summary), summary._repr_html_()):
        assert f"{abs(model.parameters.eta):.4f}" in shown
        assert f"{model.validation.constant.theta:.1f}°" in shown
    assert "<script>" not in summary._repr_html_()
