"""Datasets: a station's observations, or plain pairs."""
