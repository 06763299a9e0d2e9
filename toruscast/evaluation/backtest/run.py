"""Run a backtest, whole or as parts that any number of workers can share."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from operator import attrgetter

import numpy as np

from toruscast.data.observations import Series, as_datetime
from toruscast.evaluation.backtest.fold import Verified, verify
from toruscast.evaluation.backtest.plan import Plan, Split
from toruscast.evaluation.backtest.records import (
    BacktestOptions,
    BacktestPart,
    BacktestResult,
    Block,
    Fold,
    LeadResult,
    Outcome,
    Scores,
)
from toruscast.evaluation.backtest.totals import block_totals, joined, scores, source_totals
from toruscast.evaluation.backtest.traces import fold_trace, whole_and_recent
from toruscast.evaluation.reliability import EventScores
from toruscast.forecast.scores import Totals
from toruscast.models.skill import SourceScores
from toruscast.progress import Progress, no_progress, stage
from toruscast.records import PerAngle

_DEFAULTS = BacktestOptions()
_TRACE_ROWS_A_PART = 600
_TRACE_ROWS_IN_ALL = 100_000


def run_backtest(
    series: Series, options: BacktestOptions = _DEFAULTS, *, progress: Progress = no_progress
) -> BacktestResult:
    """Score the forecasts that a model refitted at each origin would have made."""
    count = backtest_parts(series, options)
    parts = [
        run_backtest_part(
            series, options, index, stage(progress, index / count, (index + 1) / count)
        )
        for index in range(count)
    ]
    return merge_backtest(series, options, parts, stage(progress, 1, 1))


def backtest_parts(series: Series, options: BacktestOptions) -> int:
    """How many parts there are. Raises, cheaply, any `InputError` that `run_backtest` would."""
    plan = Plan.of(series, options)
    for lead in options.leads:
        plan.require_a_fold(lead)
    return plan.origins


def run_backtest_part(
    series: Series, options: BacktestOptions, index: int, progress: Progress = no_progress
) -> BacktestPart:
    """Fit and score one origin."""
    plan = Plan.of(series, options)
    splits = plan.splits_at(index)
    verified = verify(plan, splits, progress) if splits else []
    return BacktestPart(index=index, outcomes=list(map(partial(_outcome, plan), splits, verified)))


def _outcome(plan: Plan, split: Split, verified: Verified) -> Outcome:
    blocks = plan.blocks(verified.time, split.lead)
    phi, theta = (block_totals(verified, angle, blocks) for angle in range(2))
    fold = Fold(
        origin=as_datetime(split.origin),
        model=verified.model.model,
        training_pairs=verified.model.tested_at(split.lead)[0],
        test_pairs=len(split.test),
        mae=_means(phi, theta, "mae"),
        persistence_mae=_means(phi, theta, "reference_mae"),
    )
    network = verified.model.pretrained if verified.model.model == "anchored" else None
    trace_rows = min(_TRACE_ROWS_A_PART, _TRACE_ROWS_IN_ALL // len(plan))
    return Outcome(
        lead=split.lead,
        fold=fold,
        totals=PerAngle[list[Block]](phi=phi, theta=theta),
        guidance={
            source: PerAngle[list[Block]].of(
                {a: source_totals(verified, source, a, blocks) for a in range(2)}
            )
            for source in verified.raw
        },
        events=[sums.tolist() for sums in verified.events],
        pretrained=network.weights if network else None,
        calm_rows=int(verified.calm.sum()),
        trace=fold_trace(verified, split.lead, None if plan.options.every_row else trace_rows),
    )


def merge_backtest(
    series: Series,
    options: BacktestOptions,
    parts: Iterable[BacktestPart],
    progress: Progress = no_progress,
) -> BacktestResult:
    """Pool all the parts, given in any order."""
    plan = Plan.of(series, options)
    outcomes = [each for part in sorted(parts, key=attrgetter("index")) for each in part.outcomes]
    leads = []
    for done, lead in enumerate(options.leads):
        progress(done / len(options.leads))
        leads.append(_merge_lead(lead, [each for each in outcomes if each.lead == lead], plan))
    hindcast = any(runs.hindcast for runs in series.guidance.values())
    return BacktestResult(
        options=options,
        leads=leads,
        upper_bound=hindcast and "anchored" in options.candidates,
        description=series.description,
        pretrained=sorted({each.pretrained for each in outcomes if each.pretrained}),
    )


def _merge_lead(lead: timedelta, scored: list[Outcome], plan: Plan) -> LeadResult:
    options = plan.options
    trace, recent = whole_and_recent([outcome.trace for outcome in scored], options.every_row)

    def beside(source: str, angle: int) -> SourceScores | None:
        sums = joined([block for each in scored for block in each.guidance[source].both[angle]])
        hindcast = plan.series.guidance[source].hindcast
        return SourceScores.of_blocks(sums, hindcast, options.bootstrap, options.seed)

    sums = np.sum([outcome.events for outcome in scored], axis=0)
    return LeadResult(
        lead=lead,
        scores=PerAngle[Scores | None](
            phi=scores([block for each in scored for block in each.totals.phi], options),
            theta=scores([block for each in scored for block in each.totals.theta], options),
        ),
        guidance={
            source: PerAngle[SourceScores | None](phi=beside(source, 0), theta=beside(source, 1))
            for source in plan.series.guidance
        },
        events=list(filter(None, map(EventScores.of, plan.events, plan.events.values(), sums))),
        calm_rows=sum(outcome.calm_rows for outcome in scored),
        folds=[outcome.fold for outcome in scored],
        skipped_folds=plan.origins - len(scored),
        trace=trace,
        recent=recent,
    )


def _means(phi: list[Block], theta: list[Block], name: str) -> PerAngle[float | None]:
    totals = enumerate(Totals.summing(joined(blocks)) for blocks in (phi, theta))
    return PerAngle[float | None].of({angle: getattr(sums, name) for angle, sums in totals if sums})
