"""Forecasting in operations: which fits may go live, what to issue now, and how it verified."""

from toruscast.live.basis import Basis, choose_basis
from toruscast.live.gate import objections, scarce_direction
from toruscast.live.issuing import IssuedForecast, LatestForecast, latest_forecast
from toruscast.live.verification import FORECAST_RECORD, LeadVerification, tabulate, verify

__all__ = [
    "FORECAST_RECORD",
    "Basis",
    "IssuedForecast",
    "LatestForecast",
    "LeadVerification",
    "choose_basis",
    "latest_forecast",
    "objections",
    "scarce_direction",
    "tabulate",
    "verify",
]
