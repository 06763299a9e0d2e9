"""What a study finds, and the summaries that it is made of."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from toruscast.circular.angles import Floats, circular_mean, difference
from toruscast.evaluation.diagnostics import CutPlacement
from toruscast.models.mobius import PARAMETER_NAMES, PerParameter
from toruscast.models.mobius.parameters import CIRCULAR
from toruscast.records import LargeRecord, PerAngle, Record
from toruscast.simulation.placement import PlacementSummary, summarise_placements
from toruscast.simulation.scenario import Scenario
from toruscast.simulation.study import Cell, Study

if TYPE_CHECKING:
    import pandas as pd

    from toruscast import Summary

_QUARTILE_GAP_OF_NORMAL = 1.349


class Replicate(NamedTuple):
    """The fit to one simulated data set. A tuple, since a study may hold over 100,000."""

    estimates: tuple[float, ...]
    """In the paper's order."""
    curve_error: tuple[float, ...]
    """The mean distance from the fitted curve to the true one, in degrees: phi, then theta."""
    missed: bool
    """Whether the loss is above that of the true parameters, so that the search fell short."""
    placement: CutPlacement | None = None


class Estimate(Record):
    """One parameter over the replicates. An angle is given within π of its true value."""

    truth: float
    """The value that the data were generated with."""
    mean: float
    """The mean of the estimates; for an angle, their mean direction."""
    median: float
    """Their median, which a few far-flung fits do not move."""
    spread: float
    """Their standard deviation: the error of one fit."""
    robust_spread: float
    """Their interquartile range / 1.349, which equals `spread` for normal estimates."""
    monte_carlo_error: float
    """The standard error of `mean`, which shrinks with the number of replicates."""


class StudyRow(Record):
    """One scenario at one sample size."""

    n: int
    """The number of pairs in each data set."""
    scenario: Scenario
    """How the data were generated."""
    estimates: PerParameter[Estimate]
    """How each parameter was estimated."""
    curve_error: PerAngle[float]
    """The mean distance from a fitted curve to the true one, in degrees."""
    search_misses: int
    """How many fits had a higher loss than the true parameters. They are in the summaries."""
    cut_placement: PlacementSummary | None
    """None unless the study checks it."""


class StudyResult(LargeRecord):
    """The table that a study makes."""

    study: Study
    """What was asked for."""
    rows: tuple[StudyRow, ...]
    """By sample size, then by scenario."""

    def __repr__(self) -> str:
        return f"<StudyResult: {len(self.rows)} rows of {self.study.replicates:,} replicates>"

    def summary(self) -> "Summary":
        """How the estimates lie about the truth, as text and as HTML."""
        from toruscast.reports.summaries import study_summary

        return study_summary(self)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each sample size, scenario and parameter. Angles among these are radians."""
        from toruscast.api.tables import study_frame

        return study_frame(self)


def summarise(cell: Cell, replicates: Sequence[Replicate]) -> StudyRow:
    """The row of one cell."""
    truths = cell.scenario.parameters.to_array()
    columns = np.array([replicate.estimates for replicate in replicates]).T
    estimates = {
        name: summarise_estimates(values, truth, circular=circular)
        for name, values, truth, circular in zip(
            PARAMETER_NAMES, columns, truths, CIRCULAR, strict=True
        )
    }
    phi, theta = np.mean([replicate.curve_error for replicate in replicates], axis=0)
    placements = [replicate.placement for replicate in replicates if replicate.placement]
    return StudyRow(
        n=cell.n,
        scenario=cell.scenario,
        estimates=PerParameter[Estimate](**estimates),
        curve_error=PerAngle(phi=phi, theta=theta),
        search_misses=sum(replicate.missed for replicate in replicates),
        cut_placement=summarise_placements(placements) if placements else None,
    )


def summarise_estimates(values: Floats, truth: float, *, circular: bool) -> Estimate:
    """Angles are measured along the circle from their mean direction."""
    mean = float(values.mean())
    if circular:
        direction = circular_mean(values)
        mean = truth if direction is None else truth + float(difference(direction, truth))
        values = mean + difference(values, mean)
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    spread = values.std(ddof=1)
    return Estimate(
        truth=truth,
        mean=mean,
        median=median,
        spread=spread,
        robust_spread=(upper - lower) / _QUARTILE_GAP_OF_NORMAL,
        monte_carlo_error=spread / np.sqrt(len(values)),
    )
