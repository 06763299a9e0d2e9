"""Forecasters: scheduled re-fits, live forecasts and their verification."""
