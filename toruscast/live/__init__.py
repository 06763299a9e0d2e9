"""Forecasting in operations: which fits may go live, what to issue now, and how it verified."""

from toruscast.live.gate import objections
from toruscast.live.issuing import Issue, LatestForecast, latest_forecast
from toruscast.live.verification import ISSUED, LeadVerification, tabulate, verify

__all__ = [
    "ISSUED",
    "Issue",
    "LatestForecast",
    "LeadVerification",
    "latest_forecast",
    "objections",
    "tabulate",
    "verify",
]
