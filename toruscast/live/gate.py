"""The checks that a set of freshly fitted models must pass before anyone relies on them."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, from_radians
from toruscast.data.observations import Series
from toruscast.data.pairing import nearest, tolerance
from toruscast.data.stuck_sensors import StuckRun, stuck_runs, without_stuck
from toruscast.models.anchored import AnchoredModel
from toruscast.models.model import Model
from toruscast.models.skill import SourceScores

MIN_PAIRS = 60

# Held-out errors are noisy, so only a loss that is large by both measures is a clear one.
_WORSE_BY_SHARE = 0.1
_WORSE_BY_DEGREES = 0.5


def objections(window: Series, models: Sequence[Model]) -> list[str]:
    """Why these models, fitted to `window`, should not go live. Empty if they may."""
    longest_last = sorted(stuck_runs(window), key=lambda run: run.last - run.first)
    stuck = {run.angle: _stuck(run) for run in longest_last}
    found = [stuck[name] for name in ANGLE_NAMES if name in stuck]
    return found + [objection for model in models for objection in _weak(model)]


def scarce_direction(window: Series, leads: Sequence[timedelta]) -> AngleName | None:
    """A direction with too few pairs to pass, where the other has enough.

    A re-fit leaves it out, so that a sensor that is new or long dead does not hold the other back.
    """
    usable = without_stuck(window)

    def fewest_pairs(name: AngleName) -> int:
        time = usable.time[usable.angles.having([name])]
        later = (nearest(time, time + np.timedelta64(lead, "s"), tolerance(lead)) for lead in leads)
        return min(int(np.count_nonzero(rows >= 0)) for rows in later)

    scarce = [name for name in window.measured if fewest_pairs(name) < MIN_PAIRS]
    return scarce[0] if len(scarce) == 1 < len(window.measured) else None


def _stuck(run: StuckRun) -> str:
    return (
        f"The {run.angle} sensor looks stuck: it read {from_radians(run.value, 'degrees'):.4g}° "
        f"from {run.first}Z to {run.last}Z. Retract those values if they are wrong."
    )


def _weak(model: Model) -> Iterator[str]:
    at_lead = f"At lead {model.options.lead}"
    if model.n < MIN_PAIRS or model.validation is None:
        yield (
            f"{at_lead} there are too few valid rows: {model.n} pairs, where it takes at least "
            f"{MIN_PAIRS}, spread over enough time to hold some out."
        )
        return
    for name in model.forecasts:
        error = getattr(model.validation.error, name)
        persistence = getattr(model.validation.persistence, name)
        if _clearly_worse(error, persistence):
            yield (
                f"{at_lead} the held-out error of {name} is {error:.1f}°, clearly worse than "
                f"the {persistence:.1f}° of persistence."
            )
        for source, by_angle in model.validation.guidance.items():
            scores = getattr(by_angle, name)
            if scores and not _is_new(model, name, source) and _loses_to_raw(scores):
                yield (
                    f"{at_lead} the held-out error of {name} is {scores.mae:.1f}°, clearly worse "
                    f"than the {scores.raw.reference_mae:.1f}° of the raw runs of {source}."
                )


def _clearly_worse(error: float, rival: float) -> bool:
    return error - rival > max(_WORSE_BY_SHARE * rival, _WORSE_BY_DEGREES)


def _loses_to_raw(scores: SourceScores) -> bool:
    """A source may cover few of the rows, so the loss must also be more than chance."""
    interval = scores.raw.interval
    is_certain = scores.rows >= MIN_PAIRS and interval is not None and interval.upper < 0
    return is_certain and _clearly_worse(scores.mae, scores.raw.reference_mae)


def _is_new(model: Model, name: AngleName, source: str) -> bool:
    """Such a source is blended by default weights, which the held-out errors do not include."""
    if not isinstance(model, AnchoredModel):
        return False
    return source not in getattr(model.blending, name).corrections
