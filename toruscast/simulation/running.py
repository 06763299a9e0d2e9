"""Run a study, whole or in parts that any process can take in any order."""

from collections.abc import Sequence

import numpy as np

from toruscast.circular.angles import to_degrees
from toruscast.data.observations import Pairs
from toruscast.errors import InputError
from toruscast.evaluation.diagnostics import cut_placement
from toruscast.forecast.scores import mae
from toruscast.models.mobius import Optimum, curve, loss_of, search_many
from toruscast.models.options import ModelOptions
from toruscast.progress import Progress, no_progress, stage
from toruscast.records import Record
from toruscast.simulation.results import Replicate, StudyResult, summarise
from toruscast.simulation.scenario import Scenario
from toruscast.simulation.study import Study


class StudyPart(Record):
    """Some consecutive replicates of one scenario at one sample size."""

    index: int
    """Which part of the study this is."""
    replicates: tuple[Replicate, ...]
    """What each fit gave."""


def run_study(study: Study, *, progress: Progress = no_progress) -> StudyResult:
    """Draw data sets from known models, and see how well `mobius` recovers their parameters.

    Args:
        study: The scenarios, the sample sizes and the number of replicates.
        progress: Is called with the share of the work that is done.

    Returns:
        A row for each scenario and sample size.

    Examples:
        >>> study = toruscast.Study(preset="table2", sample_sizes=[50], replicates=5)
        >>> toruscast.run_study(study).to_frame()["parameter"].unique().tolist()
        ['phi0', 'b1', 'b2', 'b3', 'b4', 'theta0', 'eta']
    """
    count = study_parts(study)
    parts = [
        run_study_part(study, index, stage(progress, index / count, (index + 1) / count))
        for index in range(count)
    ]
    return merge_study(study, parts)


def study_parts(study: Study) -> int:
    """How many parts the study has: at most 1,200, of about half a second each."""
    return len(study.batches)


def run_study_part(study: Study, index: int, progress: Progress = no_progress) -> StudyPart:
    """Draw and fit the data sets of one part. The search is never told the truth."""
    (n, scenario), numbers = study.batches[index]
    options = ModelOptions(
        model="mobius",
        loss=study.loss,
        radius_ratio=scenario.radius_ratio,
        branch_cut=scenario.branch_cut,
    )
    # Leaving the scenario out of the seed compares scenarios on common random numbers, and gives
    # a row the same data whatever else the study holds.
    samples = [scenario.sample(n, np.random.default_rng([study.seed, n, k])) for k in numbers]
    searched = 1 / study.fits_per_replicate
    optima = search_many(samples, options, stage(progress, 0, searched))
    replicates = [
        _judge(pairs, optimum, scenario, options)
        for pairs, optimum in zip(samples, optima, strict=True)
    ]
    if study.rotates:
        marks = np.linspace(searched, 1, len(samples) + 1).tolist()
        for k, pairs in enumerate(samples):
            step = stage(progress, marks[k], marks[k + 1])
            placement = cut_placement(pairs, scenario.branch_cut, options, step)
            replicates[k] = replicates[k]._replace(placement=placement)
    progress(1)
    return StudyPart(index=index, replicates=tuple(replicates))


def merge_study(study: Study, parts: Sequence[StudyPart]) -> StudyResult:
    """Summarise all the parts of a study, given in any order."""
    ordered, count = sorted(parts, key=lambda part: part.index), study_parts(study)
    if [part.index for part in ordered] != list(range(count)):
        raise InputError(f"parts: the study has the parts 0 to {count - 1}; give each one once.")
    replicates = [replicate for part in ordered for replicate in part.replicates]
    rows = tuple(
        summarise(cell, replicates[row * study.replicates : (row + 1) * study.replicates])
        for row, cell in enumerate(study.cells)
    )
    return StudyResult(study=study, rows=rows)


def _judge(pairs: Pairs, optimum: Optimum, scenario: Scenario, options: ModelOptions) -> Replicate:
    fitted = curve(optimum.parameters, pairs.x, scenario.branch_cut)
    true = curve(scenario.parameters, pairs.x, scenario.branch_cut)
    return Replicate(
        estimates=tuple(optimum.parameters.to_array().tolist()),
        curve_error=tuple(to_degrees(error) for error in map(mae, fitted, true)),
        missed=optimum.loss > loss_of(options).mean(true, pairs.y),
    )
