"""Pictures of a fit and of its forecasts. Matplotlib is imported only when one is drawn."""

from toruscast.plots.backtests import draw_backtest, plot_backtest
from toruscast.plots.drawing import draw, draw_forecast, draw_track, plot, plot_forecast, plot_track
from toruscast.plots.kinds import PLOT_KINDS, BacktestPlotKind, ImageFormat, PlotKind

__all__ = [
    "PLOT_KINDS",
    "BacktestPlotKind",
    "ImageFormat",
    "PlotKind",
    "draw",
    "draw_backtest",
    "draw_forecast",
    "draw_track",
    "plot",
    "plot_backtest",
    "plot_forecast",
    "plot_track",
]
