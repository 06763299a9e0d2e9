"""Stored models: their predictions, diagnostics and reports."""
