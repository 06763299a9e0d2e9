"""Plots on the flat torus, where each direction runs along a straight axis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from toruscast.circular.angles import ANGLE_NAMES, Floats, difference, to_degrees
from toruscast.data.thinning import spread_rows
from toruscast.evaluation.diagnostics.residuals import bias_by_sector
from toruscast.plots.axis import DirectionScale, days, mark_times
from toruscast.plots.canvas import (
    BLUE,
    INK,
    OBSERVED,
    ORANGE,
    PREDICTED,
    Canvas,
    Style,
    beside,
    dots,
)
from toruscast.plots.comparison import Comparison

_MAX_DOTS = 3000
_MAX_QUANTILES = 200
_AGREEMENT: Style = {"color": INK, "linewidth": 0.9, "linestyle": "--", "label": "Exact agreement"}
_CUT: Style = _AGREEMENT | {"label": "Branch cut"}
_MEAN: Style = {"color": ORANGE, "linestyle": "-", "marker": "D", "label": "Mean of each 30°"}


def scatter(canvas: Canvas, comparison: Comparison) -> None:
    notation, count = comparison.notation, len(comparison.angles)
    canvas.begin(
        "Flat scatter",
        "Left: observations and predictions in order. Right: one against the other. "
        f"Opposite edges of a panel are the same {notation.noun}.",
        height=1.1 + 3.2 * count,
        panels=2 * count,
    )
    time = comparison.pairs.time
    order_name = "Row" if time is None else "Time of issue (UTC)"
    for level, (label, observed, predicted, rows) in enumerate(comparison.responses(_MAX_DOTS)):
        top, scale = 1.1 + 3.2 * level, DirectionScale.around(notation, observed, predicted)
        seen, expected = scale.place(observed), scale.place(predicted)
        order = rows + np.float64(1) if time is None else days(time[rows])
        axes = canvas.chart(1.05, top, 5.1, 2.4, label, x=order_name, y=notation.noun.capitalize())
        dots(axes, order, seen, crowd=len(rows), **OBSERVED)
        dots(axes, order, expected, crowd=len(rows), **PREDICTED)
        scale.mark(axes.yaxis)
        if time is None:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        else:
            mark_times(axes, order)
        axes = canvas.chart(7.25, top, 2.4, 2.4, "", x="Observed", y="Predicted")
        _against(axes, scale, seen, expected, color=INK)
    canvas.legend(OBSERVED, PREDICTED, _AGREEMENT)
    canvas.footnote(comparison.extent(_MAX_DOTS))


def qq(canvas: Canvas, comparison: Comparison) -> None:
    notation = comparison.notation
    canvas.begin(
        "Quantile against quantile",
        "On the line, predictions are spread as the observations are. "
        "A flatter run means that they vary less.",
        height=5.6,
        panels=len(comparison.angles),
    )
    for side, (label, observed, predicted, rows) in enumerate(comparison.responses()):
        count = min(len(rows), _MAX_QUANTILES)
        ranks = ((np.arange(count) + 0.5) * len(rows) / count).astype(int)
        scale = DirectionScale.around(notation, observed, predicted)
        box = 1.05 + beside(side, len(comparison.angles)), 1.1, 3.65, 3.65
        axes = canvas.chart(*box, label, x="Observed quantile", y="Predicted quantile")
        seen, expected = (np.sort(scale.place(a))[ranks] for a in (observed, predicted))
        _against(axes, scale, seen, expected, color=BLUE)
    canvas.legend(_AGREEMENT)
    start = "−180°" if notation.signed else f"the emptiest {notation.noun}"
    canvas.footnote(f"{comparison.extent()} Quantiles count up from {start}.")


def residuals(canvas: Canvas, comparison: Comparison) -> None:
    notation, cut, x = comparison.notation, comparison.branch_cut, comparison.pairs.x
    predictors = [name for name in ANGLE_NAMES if not np.isnan(getattr(x, name)).all()]
    canvas.begin(
        "Residuals against each predictor",
        f"Predicted minus observed; above 0 is {notation.above}. "
        "In a good fit, the mean stays near 0 and makes no step.",
        height=1.1 + 3.1 * len(comparison.angles),
        panels=len(comparison.angles) * len(predictors),
    )
    for level, (label, observed, predicted, rows) in enumerate(comparison.responses()):
        errors, shown = difference(predicted, observed), spread_rows(len(rows), _MAX_DOTS)
        for side, name in enumerate(predictors):
            box = 1.05 + beside(side, len(predictors)), 1.1 + 3.1 * level, 3.75, 2.25
            across = f"{notation.heading(name)} as predictor"
            axes = canvas.chart(*box, label, x=across, y="" if side else "Residual")
            scale, predictor = DirectionScale.starting(notation), getattr(x, name)[rows]
            if name == "phi" and cut is not None:
                # With the cut in the middle, a step there can be seen.
                scale = DirectionScale.starting(notation, (to_degrees(cut) + 180) % 360)
                axes.axvline(scale.place(np.array([cut]))[0], **_CUT)
            along, up = scale.place(predictor[shown]), to_degrees(errors[shown])
            dots(axes, along, up, crowd=len(shown), color=BLUE, marker="o")
            means = np.array(bias_by_sector(errors, predictor, np.radians(scale.start)), float)
            axes.plot(scale.start + np.arange(15, 360, 30), means, markeredgecolor="white", **_MEAN)
            scale.mark(axes.xaxis)
            axes.set_yticks(range(-180, 181, 90), ["−180°", "−90°", "0°", "+90°", "+180°"])
            axes.set_ylim(-180, 180)
    canvas.legend(_MEAN, *([] if cut is None else [_CUT]))
    canvas.footnote(comparison.extent(_MAX_DOTS))


def _against(axes: Axes, scale: DirectionScale, x: Floats, y: Floats, *, color: str) -> None:
    dots(axes, x, y, crowd=2 * len(x), color=color, marker="o")
    axes.plot(scale.limits, scale.limits, **_AGREEMENT)
    scale.mark(axes.xaxis)
    scale.mark(axes.yaxis)
