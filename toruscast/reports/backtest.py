"""The report on a backtest."""

from functools import partial

from toruscast.evaluation.backtest import BacktestResult
from toruscast.plots import draw_backtest
from toruscast.plots.backtests import scored_angles
from toruscast.plots.labels import PLAIN_LABELS
from toruscast.records import PerAngle
from toruscast.reports.backtest_verdict import backtest_verdict
from toruscast.reports.pages import page_environment


def backtest_report(
    result: BacktestResult, *, labels: PerAngle[str] = PLAIN_LABELS, signed: bool = False
) -> str:
    """A self-contained HTML page: a verdict, then skill, scores and forecasts through time.

    `labels` name the angles. With `signed`, they run from −180° to 180°.
    """
    template = page_environment().get_template("backtest.html")
    return template.render(
        result=result,
        labels=labels,
        verdict=backtest_verdict(result, labels),
        draw=partial(draw_backtest, result=result, labels=labels, signed=signed),
        angles=scored_angles(result),
    )
