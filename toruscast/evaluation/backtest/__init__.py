"""Rolling-origin backtests: refit at each origin, and score the forecasts that follow it."""

from toruscast.evaluation.backtest.records import (
    BacktestOptions,
    BacktestPart,
    BacktestResult,
    Fold,
    LeadResult,
    Scores,
    Skill,
    Trace,
)
from toruscast.evaluation.backtest.run import (
    backtest_parts,
    merge_backtest,
    run_backtest,
    run_backtest_part,
)

__all__ = [
    "BacktestOptions",
    "BacktestPart",
    "BacktestResult",
    "Fold",
    "LeadResult",
    "Scores",
    "Skill",
    "Trace",
    "backtest_parts",
    "merge_backtest",
    "run_backtest",
    "run_backtest_part",
]
