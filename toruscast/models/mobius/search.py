"""The global search for the parameters of the paper's model."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from toruscast.circular.angles import Floats
from toruscast.data.observations import Pairs
from toruscast.models.losses import Loss
from toruscast.models.mobius.branch_cut import default_cuts
from toruscast.models.mobius.chart import ETA, Guesses
from toruscast.models.mobius.constraints import Constraints
from toruscast.models.mobius.descent import NOISE, Descended, Descent
from toruscast.models.mobius.objective import Samples
from toruscast.models.mobius.parameters import MobiusParameters
from toruscast.models.mobius.starts import hops, papers_starts, structured
from toruscast.models.optimiser import Members
from toruscast.models.options import FixedParameters, ModelOptions
from toruscast.progress import Progress, no_progress, stage
from toruscast.records import Integer, Record

SCOUT_ROWS = 3000
_BATCH_CELLS = 200_000
_STEPS, _STEPS_BEFORE_HOPS, _RANDOM_START_STEPS = 25, 4, 60
# The structured starts know of no fixed parameter but η, so other ones call for random starts.
_CONSTRAINED_STARTS = 48
# Shares of the best loss.
_TIE, _REACHED, _WORTH_HOPS, _WORTH_RESUMING = 1e-6, 1e-3, 0.03, 0.05

Count = Annotated[Integer, Field(ge=0, lt=2**53)]


class _Effort(NamedTuple):
    scout_rows: int
    """The starts race on this many rows, and only the best go on to all of them."""
    tolerance: float
    """The last descent stops once a step promises less than this share of the loss."""


_THOROUGH, _QUICK = _Effort(SCOUT_ROWS, 1e-10), _Effort(256, 1e-5)


class SearchReport(Record):
    """How the search went."""

    starts: Count
    """How many starts ran."""
    reached_best: Count
    """How many of them came within 0.1% of the best loss."""
    converged: bool
    """Whether the best one stopped at a minimum, rather than at the limit on steps."""


class Optimum(NamedTuple):
    """What a search found."""

    parameters: MobiusParameters
    """Those with the lowest loss."""
    branch_cut: float
    """Where x.phi wraps, in radians."""
    loss: float
    """The mean over the pairs."""
    report: SearchReport
    """How the search went."""
    others: Floats
    """Where the other descents under the same cut ended, best first. Shape (descents, 7)."""
    excess: Floats
    """By what share the loss of each exceeded the best."""


def loss_of(options: ModelOptions) -> Loss:
    """The loss that this model minimises.

    Args:
        options: Their `loss` and `radius_ratio` count.

    Returns:
        The loss, by default `geometric`.
    """
    return Loss(options.loss or "geometric", options.radius_ratio)


def fixed_values(options: ModelOptions) -> Floats:
    """The seven parameters, with NaN for those that the options leave free."""
    return np.array([value for _, value in options.fixed or FixedParameters()], float)


def search(pairs: Pairs, options: ModelOptions, progress: Progress = no_progress) -> Optimum:
    """Find the parameters with the lowest loss.

    Args:
        pairs: Complete pairs, in radians.
        options: The loss, the cut, extra starts, fixed parameters and the seed.
        progress: Called with the share of the work that is done.

    Returns:
        The best parameters with their cut and loss, and where the other descents ended.
    """
    return search_many([pairs], options, progress)[0]


def search_many(
    samples: Sequence[Pairs],
    options: ModelOptions,
    progress: Progress = no_progress,
    *,
    quick: bool = False,
) -> list[Optimum]:
    """`search` for each sample, in batches. Small samples cost under half as much this way.

    Args:
        samples: Sets of complete pairs, in radians.
        options: As for `search`.
        progress: Called with the share of the work that is done.
        quick: Race the starts on fewer rows, and stop sooner. One search in eight then ends next
            to the lowest minimum, which does not matter to a held-out error.

    Returns:
        An optimum for each sample.
    """
    if _constrains(options):
        options = options.model_copy(update={"starts": _CONSTRAINED_STARTS + (options.starts or 0)})
    cells = max(map(len, samples), default=1) * (32 + (options.starts or 0))
    size = max(1, _BATCH_CELLS // cells)
    optima: list[Optimum] = []
    for first in range(0, len(samples), size):
        batch = samples[first : first + size]
        share = stage(progress, first / len(samples), (first + len(batch)) / len(samples))
        optima += _search_batch(batch, options, share, _QUICK if quick else _THOROUGH)
    return optima


def _constrains(options: ModelOptions) -> bool:
    """Whether a parameter other than η is fixed."""
    return not np.isnan(fixed_values(options)[:ETA]).all()


def _search_batch(
    batch: Sequence[Pairs], options: ModelOptions, progress: Progress, effort: _Effort
) -> list[Optimum]:
    batch = [_shuffled(pairs, options.seed, effort.scout_rows) for pairs in batch]
    cuts = [
        (group, cut)
        for group, pairs in enumerate(batch)
        for cut in (
            default_cuts(pairs.x.phi) if options.branch_cut is None else [options.branch_cut]
        )
    ]
    eta = options.fixed.eta if options.fixed else None
    samples = Samples.stack([(batch[group], cut) for group, cut in cuts], eta)
    held = Constraints(fixed_values(options), samples.centres)
    groups = np.array([group for group, _ in cuts])
    descent = Descent(loss_of(options), groups, progress, held if _constrains(options) else None)
    scouts = _scout(descent, samples, options, effort.scout_rows)
    final, origin = _refine(descent, samples, scouts, effort)
    ranked, ends, _ = scouts.take(np.argsort(scouts.value))
    excess = ends / (descent.lowest(scouts)[groups[ranked.sample]] + NOISE) - 1
    parameters, others = held.parameters(final.guesses), held.parameters(ranked)
    return [
        Optimum(
            MobiusParameters.from_array(parameters[winner]),
            cuts[final.guesses.sample[winner]][1],
            float(final.value[winner]),
            _report(scouts, origin[winner], converged=bool(final.converged[winner])),
            others[same_cut := ranked.sample == final.guesses.sample[winner]],
            excess[same_cut],
        )
        for winner in _winners(descent, final)
    ]


def _shuffled(pairs: Pairs, seed: int, scout_rows: int) -> Pairs:
    """In random order if there are many, so that the first rows are a fair subsample."""
    if len(pairs) <= scout_rows:
        return pairs
    return pairs.take(np.random.default_rng(seed).permutation(len(pairs)))


def _margin(rows: int, samples: Samples) -> float:
    """By what share of the loss the first rows alone can misjudge the order of two minima."""
    return 2 * math.sqrt(max(0, 1 / rows - 1 / samples.rows))


def _scout(descent: Descent, samples: Samples, options: ModelOptions, rows: int) -> Descended:
    """Race the structured starts for a few steps, then the best of them against all the others."""
    columns, margin = samples.rough(rows), _margin(rows, samples)
    starts = Guesses.join([structured(columns[:, at], at) for at in range(len(samples.centres))])
    first = descent.race(columns, starts, steps=_STEPS_BEFORE_HOPS, margin=margin, until=0.1)

    best = first.guesses.take(descent.leaders(first, 1, _WORTH_HOPS))
    resumed = ~first.converged & descent.within(first, _WORTH_RESUMING + margin)
    field = [first.guesses.take(resumed), hops(best, descent.evaluate(columns, best))]
    spared = 0
    if options.starts:
        # Random starts begin too far out for their first steps to say where they will end.
        field.insert(0, papers_starts(options.starts, options.seed, samples.centres))
        spared = len(field[0].points)
    second = descent.race(
        columns,
        Guesses.join(field),
        steps=_RANDOM_START_STEPS if spared else _STEPS,
        margin=margin,
        until=0.6,
        spared=spared,
        record=descent.lowest(first),
    )
    return first.take(~resumed).join(second)


def _refine(
    descent: Descent, samples: Samples, scouts: Descended, effort: _Effort
) -> tuple[Descended, Members]:
    """Follow ever fewer minima on ever more rows. Also gives the scout that each began as."""
    found, origin = scouts, np.arange(len(scouts.value))
    rows, count = effort.scout_rows, 8
    while rows < samples.rows:
        leaders = descent.leaders(found, count, _margin(rows, samples))
        rows, count, origin = 8 * rows, 3, origin[leaders]
        found = descent.race(
            samples.rough(rows),
            found.guesses.take(leaders),
            steps=_STEPS,
            margin=_margin(rows, samples),
            until=0.6 + 0.2 * min(1, rows / samples.rows),
        )
    leaders = descent.leaders(found, 1, _REACHED)
    final = descent.polish(samples.columns, found.guesses.take(leaders), effort.tolerance)
    return final, origin[leaders]


def _winners(descent: Descent, final: Descended) -> Members:
    """The best of each group. In a tie the earlier cut wins, which is the emptiest arc."""
    groups = descent.group[final.guesses.sample]
    tied = np.flatnonzero(final.value <= descent.lowest(final)[groups] * (1 + _TIE) + NOISE**2)
    return tied[np.unique(groups[tied], return_index=True)[1]]


def _report(scouts: Descended, winner: int, *, converged: bool) -> SearchReport:
    value = scouts.value[scouts.guesses.sample == scouts.guesses.sample[winner]]
    reached = np.abs(value - scouts.value[winner]) <= _REACHED * scouts.value[winner] + NOISE
    return SearchReport(starts=len(value), reached_best=int(reached.sum()), converged=converged)
