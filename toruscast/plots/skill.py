"""A backtest's skill: the share of a reference forecast's error that the model removes."""

import math
from collections.abc import Sequence, Sized
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from toruscast.circular.angles import AngleName
from toruscast.data.observations import as_instant
from toruscast.evaluation.backtest import BacktestResult, LeadResult, Skill
from toruscast.forecast import scores
from toruscast.plots.axis import days, mark_times
from toruscast.plots.canvas import BLUE, INK, MUTED, ORANGE, Canvas, Style, beside, dots
from toruscast.plots.labels import heading
from toruscast.records import PerAngle, duration

_ZERO: Style = {"color": INK, "linewidth": 0.9, "linestyle": "--", "label": "No better"}
_SKILL: Style = {"color": BLUE, "marker": "o", "label": "Skill"}
_INTERVAL: Style = {"color": BLUE, "linewidth": 5, "alpha": 0.3, "label": "95% interval"}
_NAIVE: dict[str, Style] = {
    "persistence": {"color": MUTED, "linestyle": "--"},
    "climatology": {"color": MUTED, "linestyle": ":"},
}
_SOURCE_COLOURS, _SOURCE_MARKERS = (ORANGE, "#009e73", "#cc79a7", "#e69f00"), "s^Dv<>PX"
_MAX_LEAD_LABELS = 8


def by_lead(
    canvas: Canvas, result: BacktestResult, angles: Sequence[AngleName], labels: PerAngle[str]
) -> None:
    """Against persistence and climatology. With guidance, the errors first, and the raw sources."""
    guided = any(_raw(lead, angle) for lead in result.leads for angle in angles)
    canvas.begin(
        "Error and skill by lead" if guided else "Skill by lead",
        "Skill is the share of a rival's mean absolute error that is removed. "
        "A bar clear of the dashed line is unlikely to be chance.",
        height=6.8 + 2.9 * guided,
        panels=(2 + guided) * len(angles),
    )
    for level in range(2 + guided):
        for side, angle in enumerate(angles):
            rival = _rivals(result, angle)[level - guided] if level >= guided else None
            what = f"against {rival[0]}" if rival else "mean absolute error"
            box = 0.85 + beside(side, len(angles)), 1.1 + 2.9 * level, 4.0, 2.05
            axes = canvas.chart(*box, f"{heading(getattr(labels, angle))}, {what}", x="Lead", y="")
            if rival:
                _with_intervals(axes, rival[1])
                mark_skill(axes)
            else:
                _errors(axes, result, angle)
            mark_leads(axes, result.leads)
    canvas.legend(_SKILL, _INTERVAL, _ZERO)


def mark_leads(axes: Axes, leads: Sequence[LeadResult]) -> None:
    """Evenly spaced along the x axis."""
    stride = math.ceil(len(leads) / _MAX_LEAD_LABELS)
    places = range(stride - 1, len(leads), stride)
    axes.set_xticks(places, [duration(leads[place].lead) for place in places])
    axes.set_xlim(-0.5, len(leads) - 0.5)


def marker_size(leads: Sized) -> float:
    return min(6, max(1.5, 120 / len(leads)))


def _raw(lead: LeadResult, angle: AngleName) -> dict[str, Skill]:
    return {name: s.raw for name, both in lead.guidance.items() if (s := getattr(both, angle))}


def _naive(result: BacktestResult, angle: AngleName, rival: str) -> list[Skill | None]:
    return [getattr(getattr(lead.scores, angle), rival, None) for lead in result.leads]


def _rivals(result: BacktestResult, angle: AngleName) -> list[tuple[str, list[Skill | None]]]:
    """Two, each with the skill against it by lead. A raw source takes climatology's place."""
    rivals = [(name, _naive(result, angle, name)) for name in _NAIVE]
    raw = [_raw(lead, angle) for lead in result.leads]
    if names := {name for each in raw for name in each}:
        best = [min(each.values(), key=lambda s: s.value or 0, default=None) for each in raw]
        rivals[1] = "the best raw source" if len(names) > 1 else "the raw source", best
    return rivals


def _errors(axes: Axes, result: BacktestResult, angle: AngleName) -> None:
    """A raw source's errors are those of the rows that had a run."""

    def rival(name: str, skills: Sequence[Skill | None], **style: Any) -> None:
        errors = np.array([skill and skill.reference_mae for skill in skills], float)
        axes.plot(errors, label=heading(name), linewidth=1, **style)

    own = [getattr(getattr(lead.scores, angle), "mae", None) for lead in result.leads]
    axes.plot(
        np.array(own, float),
        color=BLUE,
        marker="o",
        ms=marker_size(own),
        label="Toruscast",
        zorder=3,
    )
    raw = [_raw(lead, angle) for lead in result.leads]
    names = dict.fromkeys(name for each in raw for name in each)
    for name, colour, marker in zip(names, cycle(_SOURCE_COLOURS), _SOURCE_MARKERS, strict=False):
        rival(
            f"raw {name}",
            [each.get(name) for each in raw],
            color=colour,
            marker=marker,
            ms=0.7 * marker_size(own),
        )
    for name, style in _NAIVE.items():
        # One lead alone would leave a line with nothing to draw.
        rival(name, _naive(result, angle, name), marker="_", **style)
    # The legend stands in the room above the lines.
    axes.set_ylim(0, max(axes.dataLim.ymax, 1) * (1.15 + 0.14 * math.ceil((len(names) + 3) / 2)))
    axes.yaxis.set_major_formatter("{x:g}°")
    legend = axes.legend(loc="upper left", ncols=2, fontsize=8, frameon=False, labelcolor=INK)
    for text in legend.get_texts():
        text.set_parse_math(False)


def by_origin(
    canvas: Canvas, lead: LeadResult, angles: Sequence[AngleName], labels: PerAngle[str]
) -> None:
    canvas.begin(
        f"Skill of each refit, {duration(lead.lead)} ahead",
        "Against persistence, on the forecasts that follow each origin. "
        "A dependable model stays above the dashed line.",
        height=4.0,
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
        mark_skill(axes)
    canvas.legend(_SKILL, _ZERO)


def _with_intervals(axes: Axes, skills: Sequence[Skill | None]) -> None:
    bars = [
        (at, s.interval.lower, s.interval.upper) for at, s in enumerate(skills) if s and s.interval
    ]
    if bars:
        look: Style = _INTERVAL | {"linewidth": min(5, 240 / len(skills))}
        axes.vlines(*np.transpose(bars), **look)
    values = np.array([skill and skill.value for skill in skills], float)
    axes.plot(values, linewidth=1, ms=marker_size(skills), **_SKILL)


def mark_skill(axes: Axes) -> None:
    axes.axhline(0, **_ZERO)
    low, high = min(axes.dataLim.ymin, 0), max(axes.dataLim.ymax, 0)
    margin = max(0.1 * (high - low), 0.01)
    axes.set_ylim(low - margin, high + margin)
    axes.yaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(
        lambda share, _: f"{round(100 * share, 6):zg}%".replace("-", "−")
    )
