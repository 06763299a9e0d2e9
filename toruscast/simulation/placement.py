"""Cut placement over the replicates of a study: Table 5, for many data sets instead of one."""

from collections.abc import Iterable, Sequence
from statistics import fmean, median

from toruscast.evaluation.diagnostics.placement import CutPlacement, Rotation
from toruscast.models.mobius import PARAMETER_NAMES, PerParameter
from toruscast.records import PerAngle, Record


class RotationSummary(Record):
    """The refits at one rotation, each compared with the unrotated fit to the same data."""

    degrees: int
    """How far both predictors were rotated."""
    percent_change: PerParameter[float | None]
    """The median size of each parameter's change, in percent. None if it was always 0 before."""
    share_within_five_percent: float
    """The share of replicates that met the paper's rule at this rotation."""
    prediction_change: PerAngle[float]
    """The mean absolute change of the predictions, in degrees."""


class PlacementSummary(Record):
    """How much the fits depend on where the branch cut lies."""

    rotations: tuple[RotationSummary, ...]
    """One entry for each rotation."""
    share_within_five_percent: float
    """The share of replicates that met the paper's rule at every rotation."""
    share_stable: float
    """The share whose predictions changed by under 5° at every rotation."""


def summarise_placements(placements: Sequence[CutPlacement]) -> PlacementSummary:
    by_rotation = zip(*(placement.rotations for placement in placements), strict=True)
    return PlacementSummary(
        rotations=tuple(map(_summarise_rotation, by_rotation)),
        share_within_five_percent=fmean(each.within_five_percent for each in placements),
        share_stable=fmean(each.stable for each in placements),
    )


def _summarise_rotation(refits: Sequence[Rotation]) -> RotationSummary:
    changes = {
        name: _median_of_known(getattr(refit.percent_change, name) for refit in refits)
        for name in PARAMETER_NAMES
    }
    return RotationSummary(
        degrees=refits[0].degrees,
        percent_change=PerParameter(**changes),
        share_within_five_percent=fmean(refit.within_five_percent for refit in refits),
        prediction_change=PerAngle(
            phi=fmean(refit.prediction_change.phi for refit in refits),
            theta=fmean(refit.prediction_change.theta for refit in refits),
        ),
    )


def _median_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None
