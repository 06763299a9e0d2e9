"""Run a backtest, whole or as parts that any number of workers can share."""

from collections.abc import Iterable
from datetime import timedelta

from toruscast.data.observations import Series, as_datetime
from toruscast.errors import InputError
from toruscast.evaluation.backtest.fold import verify
from toruscast.evaluation.backtest.plan import Plan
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
    return len(plan)


def run_backtest_part(
    series: Series, options: BacktestOptions, index: int, progress: Progress = no_progress
) -> BacktestPart:
    """Fit and score one origin at one lead."""
    plan = Plan.of(series, options)
    try:
        split = plan.split(index)
    except InputError:
        return BacktestPart(index=index, outcome=None)
    verified = verify(plan, split, progress)
    blocks = plan.blocks(verified.time, split.lead)
    phi, theta = (block_totals(verified, angle, blocks) for angle in range(2))
    fold = Fold(
        origin=as_datetime(split.origin),
        model=verified.model.model,
        training_pairs=verified.model.n,
        test_pairs=len(split.test),
        mae=_means(phi, theta, "mae"),
        persistence_mae=_means(phi, theta, "reference_mae"),
    )
    trace_rows = min(_TRACE_ROWS_A_PART, _TRACE_ROWS_IN_ALL // len(plan))
    outcome = Outcome(
        fold=fold,
        totals=PerAngle[list[Block]](phi=phi, theta=theta),
        guidance={
            source: PerAngle[list[Block]].of(
                {a: source_totals(verified, source, a, blocks) for a in range(2)}
            )
            for source in verified.raw
        },
        calm_rows=int(verified.calm.sum()),
        trace=fold_trace(verified, split.lead, None if options.every_row else trace_rows),
    )
    return BacktestPart(index=index, outcome=outcome)


def merge_backtest(
    series: Series,
    options: BacktestOptions,
    parts: Iterable[BacktestPart],
    progress: Progress = no_progress,
) -> BacktestResult:
    """Pool all the parts, given in any order."""
    plan = Plan.of(series, options)
    outcomes = {part.index: part.outcome for part in parts}
    leads = []
    for done, lead in enumerate(options.leads):
        progress(done / len(options.leads))
        leads.append(_merge_lead(lead, [outcomes[index] for index in plan.parts_of(lead)], plan))
    hindcast = any(runs.hindcast for runs in series.guidance.values())
    return BacktestResult(
        options=options,
        leads=leads,
        upper_bound=hindcast and "anchored" in options.candidates,
        description=series.description,
    )


def _merge_lead(lead: timedelta, outcomes: list[Outcome | None], plan: Plan) -> LeadResult:
    options = plan.options
    scored = [outcome for outcome in outcomes if outcome is not None]
    trace, recent = whole_and_recent([outcome.trace for outcome in scored], options.every_row)

    def beside(source: str, angle: int) -> SourceScores | None:
        sums = joined([block for each in scored for block in each.guidance[source].both[angle]])
        hindcast = plan.series.guidance[source].hindcast
        return SourceScores.of_blocks(sums, hindcast, options.bootstrap, options.seed)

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
        calm_rows=sum(outcome.calm_rows for outcome in scored),
        folds=[outcome.fold for outcome in scored],
        skipped_folds=len(outcomes) - len(scored),
        trace=trace,
        recent=recent,
    )


def _means(phi: list[Block], theta: list[Block], name: str) -> PerAngle[float | None]:
    totals = enumerate(Totals.summing(joined(blocks)) for blocks in (phi, theta))
    return PerAngle[float | None].of({angle: getattr(sums, name) for angle, sums in totals if sums})
