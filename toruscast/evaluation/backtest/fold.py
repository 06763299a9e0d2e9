"""Fit at one origin, and forecast the rows after it."""

from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import Floats, Mask, mean_direction
from toruscast.data.observations import Series, Times
from toruscast.data.pairing import outcomes
from toruscast.evaluation.backtest.plan import Plan, Split, seconds
from toruscast.features.input_settings import WIND_SPEED
from toruscast.forecast.scores import absolute_error, crps
from toruscast.models.fitting import AnyModel, fit
from toruscast.progress import Progress, stage

_MEMBERS = 20


class Verified(NamedTuple):
    """A fold's forecasts and what came of them. Angles have shape (2, rows), in radians.

    They are NaN where a direction has no pair, or no forecast.
    """

    model: AnyModel
    time: Times
    observed: Floats
    forecast: Floats
    arcs: Floats
    """NaN where the model has none."""
    crps: Floats
    persistence: Floats
    climatology: Floats
    calm: Mask
    raw: dict[str, Floats]
    """What each source's newest run said."""

    def scored(self, angle: int) -> Mask:
        """Calm rows do not count for theta."""
        return np.asarray(~np.isnan(self.forecast[angle]) & ~(self.calm & (angle == 1)))


def verify(plan: Plan, split: Split, progress: Progress) -> Verified:
    model = fit(split.training, split.options, progress=stage(progress, 0, 0.9))
    time, observed = np.asarray(split.test.time), np.array(split.test.y)
    issued = model.predict(plan.series, level=plan.options.level, partial=True, at=time)
    forecast = np.where(np.isnan(observed), np.nan, issued.angles)
    progress(0.9)
    arcs, scores = np.full_like(observed, np.nan), absolute_error(forecast, observed)
    if issued.arcs is not None:
        arcs, members = np.array(issued.arcs), issued.distribution.members(_MEMBERS)
        for angle, scored in enumerate(~np.isnan(forecast)):
            scores[angle, scored] = crps(members[angle, scored], observed[angle, scored])
    usual = [[_usual_direction(angle)] for angle in split.training.angles]
    return Verified(
        model=model,
        time=time,
        observed=observed,
        forecast=forecast,
        arcs=arcs,
        crps=scores,
        persistence=np.array(split.test.x),
        climatology=np.broadcast_to(usual, observed.shape),
        calm=_calm(plan.series, time, split, plan.options.calm_threshold),
        raw={
            name: np.array([runs.raw(angle, time, split.lead) for angle in range(2)])
            for name, runs in plan.series.guidance.items()
        },
    )


def _usual_direction(angle: Floats) -> float:
    known = angle[~np.isnan(angle)]
    return float(mean_direction(known)) if len(known) else np.nan


def _calm(series: Series, time: Times, split: Split, threshold: float | None) -> Mask:
    """Which of the pairs issued at these times verify in a calm. An unknown speed is not calm."""
    if threshold is None:
        return np.zeros(len(time), np.bool_)
    speed = outcomes(
        series.time, series.covariates[WIND_SPEED], time + seconds(split.lead), split.lead
    )
    return (speed < threshold) & ~np.isnan(split.test.y.theta)
