"""Summaries and HTML reports. Jinja2 and Matplotlib are imported only when a page is written."""

from toruscast.reports.backtest import backtest_report
from toruscast.reports.model import model_report
from toruscast.reports.pages import Context, page_environment
from toruscast.reports.summaries import (
    backtest_summary,
    forecast_summary,
    model_summary,
    study_summary,
)
from toruscast.reports.tables import Summary

__all__ = [
    "Context",
    "Summary",
    "backtest_report",
    "backtest_summary",
    "forecast_summary",
    "model_report",
    "model_summary",
    "page_environment",
    "study_summary",
]
