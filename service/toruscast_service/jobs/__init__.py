"""Jobs: fits, backtests, studies and re-fits, from their acceptance to their end."""
