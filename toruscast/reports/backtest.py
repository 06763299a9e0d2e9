"""The report on a backtest."""

from functools import partial

import numpy as np

from toruscast.evaluation.backtest import BacktestResult
from toruscast.plots import draw_backtest
from toruscast.plots.backtests import scored_angles
from toruscast.records import PerAngle
from toruscast.reports.backtest_verdict import backtest_verdict
from toruscast.reports.pages import Context, page_environment
from toruscast.reports.summaries import (
    backtest_events,
    backtest_scores,
    backtest_sources,
    on_weights,
)

# More leads than this would not fit side by side.
_COLUMNS = 6


def backtest_report(
    result: BacktestResult,
    *,
    labels: PerAngle[str] | None = None,
    signed: bool = False,
    context: Context | None = None,
) -> str:
    """Report on a backtest: a verdict, then skill, probabilities, scores and forecasts.

    Args:
        result: What `run_backtest` returned.
        labels: What to call the angles. By default, what the backtest calls them.
        signed: Whether angles run from −180° to 180°, and not from 0° to 360°.
        context: What the page says that it is about, and its links.

    Returns:
        A self-contained HTML page, with errors in degrees.
    """
    labels, angles = labels or result.description.labels, scored_angles(result)
    places = np.unique(np.geomspace(1, len(result.leads), _COLUMNS).round().astype(int))
    few = len(result.leads) <= _COLUMNS
    shown = (
        result
        if few
        else result.model_copy(update={"leads": [result.leads[p - 1] for p in places]})
    )
    template = page_environment().get_template("backtest.html")
    return template.render(
        result=result,
        shown=shown.leads,
        labels=labels,
        context=context,
        verdict=backtest_verdict(result, labels),
        draw=partial(draw_backtest, result=result, labels=labels, signed=signed),
        angles=angles,
        sources={a: table for a in angles if (table := backtest_sources(a, shown, labels))},
        events=backtest_events(result, labels),
        every_lead={} if few else {a: backtest_scores(a, result, labels) for a in angles},
        weights=on_weights(*result.pretrained),
    )
