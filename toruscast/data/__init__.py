"""Observations as the library holds them, and how they are paired and merged."""
