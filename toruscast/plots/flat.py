"""Plots on the flat torus, where each direction runs along a straight axis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from toruscast.circular.angles import Floats, difference
from toruscast.data.thinning import spread_rows
from toruscast.evaluation.diagnostics.residuals import bias_by_sector
from toruscast.plots.axis import DirectionScale, days, mark_times
from toruscast.plots.canvas import (
    BLUE,
    INK,
    OBSERVED,
    ORANGE,
    PREDICTED,
    Sheet,
    Style,
    dots,
)
from toruscast.plots.comparison import Comparison
from toruscast.plots.labels import heading

_MAX_DOTS = 3000
_MAX_QUANTILES = 200
_AGREEMENT: Style = {"color": INK, "linewidth": 0.9, "linestyle": "--", "label": "Exact agreement"}
_CUT: Style = _AGREEMENT | {"label": "Branch cut"}
_MEAN: Style = {"color": ORANGE, "linestyle": "-", "marker": "D", "label": "Mean of each 30°"}


def scatter(comparison: Comparison) -> Sheet:
    shown, row = comparison.thinned(_MAX_DOTS)
    sheet = Sheet(
        "Flat scatter",
        "Left: observations and predictions in order. Right: one against the other. "
        "Opposite edges of a direction axis are the same direction.",
        height=7.5,
    )
    time = shown.pairs.time
    order, order_name = (row, "Row") if time is None else (days(time), "Time of issue (UTC)")
    for level, (label, observed, predicted) in enumerate(shown.by_angle()):
        top, scale = 1.1 + 3.2 * level, DirectionScale.around(observed, predicted)
        seen, expected = scale.place(observed), scale.place(predicted)
        axes = sheet.chart(1.05, top, 5.1, 2.4, heading(label), x=order_name, y="Direction")
        dots(axes, order, seen, crowd=len(shown), **OBSERVED)
        dots(axes, order, expected, crowd=len(shown), **PREDICTED)
        scale.mark(axes.yaxis)
        if time is None:
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        else:
            mark_times(axes, order)
        axes = sheet.chart(7.25, top, 2.4, 2.4, "", x="Observed", y="Predicted")
        _against(axes, scale, seen, expected, color=INK)
    sheet.legend(OBSERVED, PREDICTED, _AGREEMENT)
    sheet.footnote(comparison.extent(len(shown)))
    return sheet


def qq(comparison: Comparison) -> Sheet:
    sheet = Sheet(
        "Quantile against quantile",
        "On the line, predictions are spread as the observations are. "
        "A flatter run means that they vary less.",
        height=5.6,
    )
    count = min(len(comparison), _MAX_QUANTILES)
    ranks = ((np.arange(count) + 0.5) * len(comparison) / count).astype(int)
    for side, (label, observed, predicted) in enumerate(comparison.by_angle()):
        scale = DirectionScale.around(observed, predicted)
        box = 1.05 + 4.9 * side, 1.1, 3.65, 3.65
        axes = sheet.chart(*box, heading(label), x="Observed quantile", y="Predicted quantile")
        seen, expected = (np.sort(scale.place(a))[ranks] for a in (observed, predicted))
        _against(axes, scale, seen, expected, color=BLUE)
    sheet.legend(_AGREEMENT)
    sheet.footnote(f"{comparison.extent()} Quantiles count clockwise from the emptiest direction.")
    return sheet


def residuals(comparison: Comparison) -> Sheet:
    rows = spread_rows(len(comparison), _MAX_DOTS)
    sheet = Sheet(
        "Residuals against each predictor",
        "Predicted minus observed; above 0 is too far clockwise. "
        "In a good fit, the mean stays near 0 and makes no step.",
        height=7.3,
    )
    cut = comparison.branch_cut
    # With the cut in the middle, a step there can be seen.
    scales = DirectionScale(0 if cut is None else (np.degrees(cut) + 180) % 360), DirectionScale()
    names = heading(comparison.labels.phi), heading(comparison.labels.theta)
    for level, (_, observed, predicted) in enumerate(comparison.by_angle()):
        errors = difference(predicted, observed)
        for side, (predictor, scale) in enumerate(zip(comparison.pairs.x, scales, strict=True)):
            box = 1.05 + 4.8 * side, 1.1 + 3.1 * level, 3.8, 2.25
            x, y = f"{names[side]} as predictor", "" if side else "Residual"
            axes = sheet.chart(*box, names[level], x=x, y=y)
            along, up = scale.place(predictor[rows]), np.degrees(errors[rows])
            dots(axes, along, up, crowd=len(rows), color=BLUE, marker="o")
            means = np.array(bias_by_sector(errors, predictor, np.radians(scale.start)), float)
            axes.plot(scale.start + np.arange(15, 360, 30), means, markeredgecolor="white", **_MEAN)
            if side == 0 and cut is not None:
                axes.axvline(scale.start + 180, **_CUT)
            scale.mark(axes.xaxis)
            axes.set_yticks(range(-180, 181, 90), ["−180°", "−90°", "0°", "+90°", "+180°"])
            axes.set_ylim(-180, 180)
    sheet.legend(_MEAN, *([] if cut is None else [_CUT]))
    sheet.footnote(comparison.extent(len(rows)))
    return sheet


def _against(axes: Axes, scale: DirectionScale, x: Floats, y: Floats, *, color: str) -> None:
    dots(axes, x, y, crowd=2 * len(x), color=color, marker="o")
    axes.plot(scale.limits, scale.limits, **_AGREEMENT)
    scale.mark(axes.xaxis)
    scale.mark(axes.yaxis)
