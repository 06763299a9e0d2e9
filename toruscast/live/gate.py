"""The checks that a set of freshly fitted models must pass before anyone relies on them."""

from collections.abc import Iterator, Sequence

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, Floats
from toruscast.data.observations import Series, Times
from toruscast.models.model import Model

MIN_PAIRS = 60

# Healthy wind, rounded to 10° as in realtime files, can repeat for 20 hours, and on either side
# of a gap by chance. So a run must last longer, and a gap counts for little.
STUCK_HOURS = 36
_LONGEST_STEP_HOURS = 6

# Held-out errors are noisy, so only a loss that is large by both measures is a clear one.
_WORSE_BY_SHARE = 0.1
_WORSE_BY_DEGREES = 0.5


def objections(window: Series, models: Sequence[Model]) -> list[str]:
    """Why these models, fitted to `window`, should not go live. Empty if they may."""
    found = [
        objection
        for name, angle in zip(ANGLE_NAMES, window.angles, strict=True)
        for objection in _stuck(name, window.time, angle)
    ]
    return found + [objection for model in models for objection in _weak(model)]


def _stuck(name: str, time: Times, angle: Floats) -> Iterator[str]:
    known = ~np.isnan(angle)
    time, angle = time[known], angle[known]
    repeats = angle[1:] == angle[:-1]
    if not repeats.any():
        return
    steps = np.minimum(np.diff(time) / np.timedelta64(1, "h"), _LONGEST_STEP_HOURS)
    run = np.cumsum(np.concatenate([[False], ~repeats]))
    hours = np.bincount(run[1:], weights=steps * repeats)
    if hours.max() >= STUCK_HOURS:
        rows = np.flatnonzero(run == hours.argmax())
        yield (
            f"The {name} sensor looks stuck: it read {np.degrees(angle[rows[0]]):.4g}° from "
            f"{time[rows[0]]}Z to {time[rows[-1]]}Z. Retract those values if they are wrong."
        )


def _weak(model: Model) -> Iterator[str]:
    at_lead = f"At lead {model.options.lead}"
    if model.n < MIN_PAIRS or model.validation is None:
        yield (
            f"{at_lead} there are too few valid rows: {model.n} pairs, where it takes at least "
            f"{MIN_PAIRS}, spread over enough time to hold some out."
        )
        return
    for name in ANGLE_NAMES:
        error = getattr(model.validation.error, name)
        persistence = getattr(model.validation.persistence, name)
        if error - persistence > max(_WORSE_BY_SHARE * persistence, _WORSE_BY_DEGREES):
            yield (
                f"{at_lead} the held-out error of {name} is {error:.1f}°, clearly worse than "
                f"the {persistence:.1f}° of persistence."
            )
