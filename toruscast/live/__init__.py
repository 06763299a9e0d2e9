"""Forecasting in operations: which fits may go live, what to issue now, and how it verified."""

from toruscast.live.basis import Basis, choose_basis
from toruscast.live.gate import objections, scarce_direction
from toruscast.live.issuing import IssuedForecast, LatestForecast, latest_forecast
from toruscast.live.records import ForecastRecords
from toruscast.live.running_scores import RunningScores
from toruscast.live.verification import LeadVerification, verify

__all__ = [
    "Basis",
    "ForecastRecords",
    "IssuedForecast",
    "LatestForecast",
    "LeadVerification",
    "RunningScores",
    "choose_basis",
    "latest_forecast",
    "objections",
    "scarce_direction",
    "verify",
]
