"""The checks that a set of freshly fitted models must pass before anyone relies on them."""

import math
from collections.abc import Iterator, Sequence
from datetime import timedelta

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, from_radians
from toruscast.data.observations import Series, as_datetime
from toruscast.data.pairing import nearest, tolerance
from toruscast.data.stuck_sensors import StuckRun, stuck_runs, without_stuck
from toruscast.models.anchored import AnchoredModel
from toruscast.models.model import PAIRS_TO_VERIFY, Model
from toruscast.models.skill import SourceScores
from toruscast.records import duration

# Held-out errors are noisy, so only a loss that is large by both measures is a clear one.
_WORSE_BY_SHARE = 0.1
_WORSE_BY_DEGREES = 0.5
# Over a few days the network can lose by chance, so its loss must reach this log-likelihood ratio.
_BEYOND_CHANCE = 1.5


def objections(window: Series, models: Sequence[Model]) -> list[str]:
    """Why these models, fitted to `window`, should not go live. Empty if they may.

    A fault that several leads share is given once, for the shortest.
    """
    longest_last = sorted(stuck_runs(window), key=lambda run: run.last - run.first)
    stuck = {run.angle: _stuck(run, window) for run in longest_last}
    faults: dict[str, str] = {}
    for model in models:
        for lead in model.leads:
            for kind, reason in _weak(model, lead):
                faults.setdefault(kind, f"At a lead of {duration(lead)} {reason}")
    return [stuck[name] for name in ANGLE_NAMES if name in stuck] + list(faults.values())


def scarce_direction(window: Series, leads: Sequence[timedelta]) -> AngleName | None:
    """A direction with too few pairs to be tested, where the other has enough and far more.

    A re-fit leaves it out, so that a sensor that is new or long dead does not hold the other back.
    """
    usable = without_stuck(window)

    def pairs(name: AngleName, lead: timedelta) -> int:
        time = usable.time[usable.angles.having([name])]
        later = nearest(time, time + np.timedelta64(lead, "s"), tolerance(lead))
        return int(np.count_nonzero(later >= 0))

    def days(name: AngleName) -> int:
        return len(np.unique(usable.time[usable.angles.having([name])].astype("datetime64[D]")))

    scarce = [
        name
        for name in window.measured
        if all(pairs(name, lead) < PAIRS_TO_VERIFY for lead in leads)
    ]
    if not len(scarce) == 1 < len(window.measured):
        return None
    # At a new station the direction that reports less often is merely behind.
    (other,) = set(window.measured) - set(scarce)
    return scarce[0] if days(scarce[0]) < days(other) - 1 else None


def _stuck(run: StuckRun, window: Series) -> str:
    first, last = (f"{as_datetime(each):%Y-%m-%d %H:%M}" for each in (run.first, run.last))
    return (
        f"The {getattr(window.description.labels, run.angle)} sensor looks stuck: it read "
        f"{from_radians(run.value, 'degrees'):.4g}° from {first} to {last} UTC. "
        "Retract those values if they are wrong."
    )


def _weak(model: Model, lead: timedelta) -> Iterator[tuple[str, str]]:
    """Each kind of fault, and the rest of a sentence that describes it."""
    pairs, validation = model.tested_at(lead)
    on_network = model.on_network if isinstance(model, AnchoredModel) else ()
    if pairs < PAIRS_TO_VERIFY or validation is None:
        if on_network != model.forecasts:
            yield (
                "rows",
                (
                    f"there are too few valid rows: {pairs} pairs, where it takes at least "
                    f"{PAIRS_TO_VERIFY}, spread over enough time to hold some out."
                ),
            )
        return
    spans = model.reading.spans(pairs, lead) if isinstance(model, AnchoredModel) else pairs
    for name in model.forecasts:
        label = getattr(model.labels, name)
        error, persistence = getattr(validation.error, name), getattr(validation.persistence, name)
        by_chance = name in on_network and error < persistence * math.exp(
            min(2 * _BEYOND_CHANCE / spans, 9)
        )
        if _clearly_worse(error, persistence) and not by_chance:
            yield (
                name,
                (
                    f"the held-out error of {label} is {error:.1f}°, clearly worse than the "
                    f"{persistence:.1f}° of persistence."
                ),
            )
        for source, by_angle in validation.guidance.items():
            scores = getattr(by_angle, name)
            if scores and not _is_new(model, name, source) and _loses_to_raw(scores):
                yield (
                    f"{name} {source}",
                    (
                        f"the held-out error of {label} is {scores.mae:.1f}°, clearly worse than "
                        f"the {scores.raw.reference_mae:.1f}° of the raw runs of {source}."
                    ),
                )


def _clearly_worse(error: float, rival: float) -> bool:
    return error - rival > max(_WORSE_BY_SHARE * rival, _WORSE_BY_DEGREES)


def _loses_to_raw(scores: SourceScores) -> bool:
    """A source may cover few of the rows, so the loss must also be more than chance."""
    interval = scores.raw.interval
    is_certain = scores.rows >= PAIRS_TO_VERIFY and interval is not None and interval.upper < 0
    return is_certain and _clearly_worse(scores.mae, scores.raw.reference_mae)


def _is_new(model: Model, name: AngleName, source: str) -> bool:
    """Such a source is blended by default weights, which the held-out errors do not include."""
    if not isinstance(model, AnchoredModel):
        return False
    return source not in getattr(model.blending, name).corrections
