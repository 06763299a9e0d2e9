"""The plots of a model and of a backtest, and the formats that they come in."""

from typing import Literal, get_args

from toruscast.errors import InputError

PlotKind = Literal[
    "circular-scatter", "spoke", "donut", "scatter", "density", "qq", "residuals", "torus"
]
"""The plots of a model against the data that it was fitted to."""
BacktestPlotKind = Literal["skill", "crps", "reliability", "origins", "track", "recent"]
"""The plots of a backtest."""
ImageFormat = Literal["png", "svg"]
"""The files that a plot can be drawn as."""

PLOT_KINDS: tuple[PlotKind, ...] = get_args(PlotKind)
"""Every `PlotKind`."""


def require_one_of(field: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{field}: {value!r} is unknown; choose one of {', '.join(choices)}.")
