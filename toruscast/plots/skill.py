"""A backtest's skill: the share of a reference forecast's error that the model removes."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from toruscast.circular.angles import AngleName
from toruscast.data.observations import as_instant
from toruscast.evaluation.backtest import BacktestResult, LeadResult, Skill
from toruscast.forecast import scores
from toruscast.plots.axis import days, mark_times
from toruscast.plots.canvas import BLUE, INK, Canvas, Style, beside, dots
from toruscast.plots.labels import duration, heading
from toruscast.records import PerAngle

_ZERO: Style = {"color": INK, "linewidth": 0.9, "linestyle": "--", "label": "No better"}
_SKILL: Style = {"color": BLUE, "marker": "o", "label": "Skill"}
_INTERVAL: Style = {"color": BLUE, "linewidth": 5, "alpha": 0.3, "label": "95% interval"}
_MAX_LEAD_LABELS = 8


def by_lead(
    canvas: Canvas, result: BacktestResult, angles: Sequence[AngleName], labels: PerAngle[str]
) -> None:
    canvas.begin(
        "Skill by lead",
        "The share of the reference's mean absolute error that is removed. "
        "A bar clear of the dashed line is unlikely to be chance.",
        height=6.7,
        panels=2 * len(angles),
    )
    leads = [duration(lead.lead) for lead in result.leads]
    stride = math.ceil(len(leads) / _MAX_LEAD_LABELS)
    for level, reference in enumerate(("persistence", "climatology")):
        for side, angle in enumerate(angles):
            title = f"{heading(getattr(labels, angle))}, against {reference}"
            box = 0.85 + beside(side, len(angles)), 1.1 + 2.9 * level, 4.0, 2.05
            axes = canvas.chart(*box, title, x="Lead", y="")
            scored = (getattr(lead.scores, angle) for lead in result.leads)
            _with_intervals(axes, [each and getattr(each, reference) for each in scored])
            axes.set_xticks(range(0, len(leads), stride), leads[::stride])
            axes.set_xlim(-0.5, len(leads) - 0.5)
            _mark_skill(axes)
    canvas.legend(_SKILL, _INTERVAL, _ZERO)


def by_origin(
    canvas: Canvas, lead: LeadResult, angles: Sequence[AngleName], labels: PerAngle[str]
) -> None:
    canvas.begin(
        f"Skill of each refit, {duration(lead.lead)} ahead",
        "Against persistence, on the forecasts that follow each origin. "
        "A dependable model stays above the dashed line.",
        height=3.9,
        panels=len(angles),
    )
    origins = days(np.array([as_instant(fold.origin) for fold in lead.folds]))
    for side, angle in enumerate(angles):
        box = 0.85 + beside(side, len(angles)), 1.1, 4.0, 2.15
        axes = canvas.chart(*box, heading(getattr(labels, angle)), x="Origin (UTC)", y="")
        errors = ((getattr(f.mae, angle), getattr(f.persistence_mae, angle)) for f in lead.folds)
        skills = [scores.skill(error, plain) if plain else None for error, plain in errors]
        dots(axes, origins, np.array(skills, float), crowd=len(skills), **_SKILL)
        mark_times(axes, origins, most_ticks=6)
        _mark_skill(axes)
    canvas.legend(_SKILL, _ZERO)


def _with_intervals(axes: Axes, skills: Sequence[Skill | None]) -> None:
    for place, skill in enumerate(skills):
        if skill and skill.interval:
            axes.vlines(place, skill.interval.lower, skill.interval.upper, **_INTERVAL)
    values = np.array([skill and skill.value for skill in skills], float)
    axes.plot(values, linewidth=1, **_SKILL)


def _mark_skill(axes: Axes) -> None:
    axes.axhline(0, **_ZERO)
    low, high = min(axes.dataLim.ymin, 0), max(axes.dataLim.ymax, 0)
    margin = max(0.1 * (high - low), 0.01)
    axes.set_ylim(low - margin, high + margin)
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(
        lambda share, _: f"{round(100 * share, 6):zg}%".replace("-", "−")
    )
