"""Judge a model: by backtests, and by diagnostics of its fit."""
