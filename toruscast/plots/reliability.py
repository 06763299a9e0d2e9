"""A backtest's probabilities: whether they came true, and how sharp they were."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from toruscast.circular.angles import AngleName
from toruscast.evaluation.backtest import BacktestResult, LeadResult
from toruscast.evaluation.reliability import EventScores
from toruscast.plots.canvas import BLUE, INK, MUTED, ORANGE, Canvas, Style, beside
from toruscast.plots.labels import Notation
from toruscast.plots.skill import mark_leads, mark_skill, marker_size
from toruscast.records import duration

_COLOURS = (BLUE, ORANGE, "#009e73", "#56b4e9", "#332288", "#e69f00", "#cc79a7", INK)
_MARKERS = "osD^v<>P"
_FEWEST_CASES = 30
_PERFECT: Style = {"color": INK, "linewidth": 0.9, "linestyle": "--", "label": "As was said"}
_ERRORS: dict[str, Style] = {
    "persistence": {"color": MUTED, "marker": "_", "linestyle": "--", "label": "Persistence"},
    "mae": {"color": ORANGE, "marker": "s", "linestyle": "-", "label": "The point"},
    "crps": {"color": BLUE, "marker": "o", "linestyle": "-", "label": "The distribution"},
}


def reliability(canvas: Canvas, leads: Sequence[LeadResult], notation: Notation) -> None:
    """The diagram of these leads together, beside each one's Brier skill."""
    pooled = EventScores.pooled(scores for lead in leads for scores in lead.events)
    shown, when = (
        pooled[: len(_MARKERS)],
        duration(leads[0].lead) if len(leads) == 1 else "all leads",
    )
    guide = f"On the dashed line, events came as often as said. A point has {_FEWEST_CASES}+ cases."
    guide += f" These are the first {len(shown)} events." * (len(shown) < len(pooled))
    canvas.begin(
        "Probabilities of events", guide, height=5.1 + 0.22 * -(-len(shown) // 2), panels=2
    )
    diagram = canvas.chart(
        0.85, 1.1, 4.0, 3.2, f"Reliability, {when}", x="Probability", y="Share that happened"
    )
    skills = canvas.chart(5.7, 1.1, 4.0, 3.2, "Brier skill against climatology", x="Lead", y="")
    diagram.plot([0, 1], [0, 1], **_PERFECT)
    styles: list[Style] = [
        {"color": colour, "marker": marker, "label": notation.events(scores.events)[:70]}
        for scores, colour, marker in zip(shown, cycle(_COLOURS), _MARKERS)
    ]
    for scores, style in zip(shown, styles, strict=True):
        tenths = [each for each in scores.reliability if each and each.cases >= _FEWEST_CASES]
        diagram.plot([t.said for t in tenths], [t.happened for t in tenths], lw=1, ms=4, **style)
        by_lead = [{e.name: e.brier_skill for e in lead.events}.get(scores.name) for lead in leads]
        skills.plot(np.array(by_lead, float), lw=1, ms=marker_size(leads) * 0.7, **style)
    diagram.set(xlim=(0, 1), ylim=(0, 1))
    for axis in (diagram.xaxis, diagram.yaxis):
        axis.set_major_formatter("{x:.0%}")
    mark_skill(skills)
    mark_leads(skills, leads)
    if styles:
        canvas.legend(*styles, columns=2, top=4.8)


def crps_by_lead(
    canvas: Canvas, result: BacktestResult, angles: Sequence[AngleName], notation: Notation
) -> None:
    canvas.begin(
        "CRPS by lead",
        "Lower is better. For a single value, the CRPS is the mean absolute error.",
        height=4.0,
        panels=len(angles),
    )
    for side, angle in enumerate(angles):
        box = 0.85 + beside(side, len(angles)), 1.1, 4.0, 2.15
        axes = canvas.chart(*box, notation.heading(angle), x="Lead", y="")
        errors = [
            (s.persistence.reference_mae, s.mae, s.crps) if s else (np.nan,) * 3
            for s in (getattr(lead.scores, angle) for lead in result.leads)
        ]
        for column, style in zip(np.transpose(errors), _ERRORS.values(), strict=True):
            axes.plot(column, lw=1, ms=marker_size(result.leads), **style)
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter("{x:g}°")
        mark_leads(axes, result.leads)
    canvas.legend(*_ERRORS.values())
