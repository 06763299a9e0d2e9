"""The report on a backtest."""

from functools import partial

from toruscast.evaluation.backtest import BacktestResult
from toruscast.plots import draw_backtest
from toruscast.plots.backtests import scored_angles
from toruscast.records import PerAngle
from toruscast.reports.backtest_verdict import backtest_verdict
from toruscast.reports.pages import page_environment
from toruscast.reports.summaries import backtest_sources


def backtest_report(
    result: BacktestResult, *, labels: PerAngle[str] | None = None, signed: bool = False
) -> str:
    """Report on a backtest: a verdict, then skill, scores and forecasts through time.

    Args:
        result: What `run_backtest` returned.
        labels: What to call the angles. By default, what the backtest calls them.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.

    Returns:
        A self-contained HTML page, with errors in degrees.
    """
    labels, angles = labels or result.description.labels, scored_angles(result)
    template = page_environment().get_template("backtest.html")
    return template.render(
        result=result,
        labels=labels,
        verdict=backtest_verdict(result, labels),
        draw=partial(draw_backtest, result=result, labels=labels, signed=signed),
        angles=angles,
        sources={a: table for a in angles if (table := backtest_sources(a, result, labels))},
    )
