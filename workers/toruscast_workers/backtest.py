"""Run one part of a backtest, or merge them all."""

from toruscast.evaluation.backtest import BacktestPart, merge_backtest, run_backtest_part
from toruscast_service.jobs.tasks import BacktestTask
from toruscast_workers.work import Commit, Work, only


def run(task: BacktestTask, work: Work) -> Commit:
    series = work.data.series()
    if work.step.is_part:
        return only(run_backtest_part(series, task.options, work.step.index, work.progress))
    parts = [BacktestPart.model_validate_json(part) for part in work.finished_parts]
    return only(merge_backtest(series, task.options, parts, work.progress))
