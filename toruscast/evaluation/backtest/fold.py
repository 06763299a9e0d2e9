"""Fit at one origin, and forecast the rows after it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import Floats, circular_mean
from toruscast.data.observations import Series, Times
from toruscast.data.pairing import nearest, tolerance
from toruscast.evaluation.backtest.plan import Plan, Split, seconds
from toruscast.forecast.scores import absolute_error, crps
from toruscast.models.anchored.situation import WIND_SPEED
from toruscast.models.fitting import AnyModel, fit
from toruscast.models.model import HISTORY
from toruscast.progress import Progress, stage

# The ends of the arcs at these levels are 20 equally likely outcomes.
_MEMBER_LEVELS = np.arange(0.05, 1, 0.1).tolist()


class Verified(NamedTuple):
    """A fold's forecasts and what came of them. Angles have shape (2, rows), in radians."""

    model: AnyModel
    time: Times
    observed: Floats
    forecast: Floats
    arcs: Floats
    """NaN where the model has none."""
    crps: Floats
    persistence: Floats
    climatology: Floats
    calm: NDArray[np.bool_]


def verify(plan: Plan, split: Split, progress: Progress) -> Verified:
    model = fit(split.training, split.options, progress=stage(progress, 0, 0.9))
    time, observed = np.asarray(split.test.time), np.array(split.test.y)
    known = plan.series.between(time[0] - seconds(HISTORY), time[-1] + np.timedelta64(1, "s"))
    rows = known.time.searchsorted(time)
    issued = model.predict(known, level=plan.options.level, start=time[0])
    forecast = np.array(issued.angles.take(rows - rows[0]))
    progress(0.9)
    if issued.arcs is None:
        arcs, scores = np.full_like(observed, np.nan), absolute_error(forecast, observed)
    else:
        arcs = np.array(issued.arcs.take(rows - rows[0]))
        widths = model.arcs_at(known, rows, _MEMBER_LEVELS).swapaxes(1, 2)
        members = forecast[..., None] + np.concatenate([-widths, widths], axis=-1)
        scores = np.array(list(map(crps, members, observed)))
    usual = split.training.angles.take(split.training.angles.complete)
    climatology = np.array([[circular_mean(angle) or 0.0] for angle in usual])
    return Verified(
        model=model,
        time=time,
        observed=observed,
        forecast=forecast,
        arcs=arcs,
        crps=scores,
        persistence=np.array(split.test.x),
        climatology=np.broadcast_to(climatology, observed.shape),
        calm=_calm(plan.series, time, split, plan.options.calm_threshold),
    )


def _calm(series: Series, time: Times, split: Split, threshold: float | None) -> NDArray[np.bool_]:
    """Which of the pairs issued at these times verify in a calm. An unknown speed is not calm."""
    if threshold is None:
        return np.zeros(len(time), np.bool_)
    complete = series.angles.complete
    verifying = nearest(series.time[complete], time + seconds(split.lead), tolerance(split.lead))
    return series.covariates[WIND_SPEED][complete][verifying] < threshold
