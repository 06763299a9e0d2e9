"""Fit at one origin, and forecast the rows after it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import Floats, Mask, mean_direction
from toruscast.data.observations import Series, Times
from toruscast.data.pairing import outcomes
from toruscast.data.thinning import spread_rows
from toruscast.evaluation.backtest.plan import Plan, Split, seconds
from toruscast.evaluation.reliability import event_sums
from toruscast.features.input_settings import WIND_SPEED
from toruscast.forecast.scores import absolute_error
from toruscast.models.fitting import AnyModel, fit_leads
from toruscast.models.track import predict_leads
from toruscast.progress import Progress, stage

# Beyond this many forecasts at an origin, events are scored on an even sample of its issue times.
_EVENT_ROWS = 3000
# Counting fewer outcomes than an answer does moves a Brier score by under 0.001.
_EVENT_POINTS = 144


class Verified(NamedTuple):
    """A fold's forecasts and what came of them. Angles have shape (2, rows), in radians.

    They are NaN where a direction has no pair, or no forecast.
    """

    model: AnyModel
    """It may be shared with other leads."""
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
    events: list[Floats]
    """The `event_sums` of each of the plan's groups of events."""

    def scored(self, angle: int) -> Mask:
        """Calm rows do not count for theta."""
        return np.asarray(~np.isnan(self.forecast[angle]) & ~(self.calm & (angle == 1)))


def verify(plan: Plan, splits: Sequence[Split], progress: Progress) -> list[Verified]:
    """Fit and forecast one origin's leads together, as a forecaster does."""
    training, leads = splits[0].training, [split.lead for split in splits]
    models = fit_leads(training, splits[0].options, leads, progress=stage(progress, 0, 0.7))
    time = np.concatenate([np.asarray(split.test.time) for split in splits])
    which = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    order = time.argsort(kind="stable")
    time, which = time[order], which[order]
    observed = np.hstack([split.test.y for split in splits])[:, order]
    issued = predict_leads(
        models, plan.series, time, np.array(leads, "m8[s]")[which], plan.options.level
    )
    progress(0.8)
    forecast = np.where(np.isnan(observed), np.nan, issued.angles)
    arcs, crps = np.full_like(observed, np.nan), absolute_error(forecast, observed)
    events = [event.in_radians("degrees") for group in plan.events.values() for event in group]
    issues, said = np.unique(time), np.full((len(events), len(time)), np.nan)
    sample = np.isin(time, issues[spread_rows(len(issues), _EVENT_ROWS // len(leads))])
    if issued.arcs is not None:
        arcs, joint = np.array(issued.arcs), issued.joint
        crps = np.where(np.isnan(arcs), crps, joint.crps(observed))
        said[:, sample] = joint.take(sample).events(events, _EVENT_POINTS)
    progress(0.95)

    model_of = {lead: model for model in models for lead in model.leads}
    usual = [[_usual_direction(angle)] for angle in training.angles]
    ends = np.cumsum([len(group) for group in plan.events.values()])[:-1]

    def one(split: Split, rows: Mask) -> Verified:
        calm = _calm(plan.series, time[rows], split, plan.options.calm_threshold)
        x, y = np.array(split.test.x), observed[:, rows]
        counted = np.where([np.zeros_like(calm), calm], np.nan, y)
        learned = np.array(split.learned.x), np.array(split.learned.y)
        happened = np.array([event.happened(x, counted) for event in events])
        before = np.array([_frequency(event.happened(*learned)) for event in events])
        by_group = (np.split(each, ends) for each in (said[:, rows], happened, before))
        return Verified(
            model=model_of[split.lead],
            time=time[rows],
            observed=y,
            forecast=forecast[:, rows],
            arcs=arcs[:, rows],
            crps=crps[:, rows],
            persistence=x,
            climatology=np.broadcast_to(usual, y.shape),
            calm=calm,
            raw={
                name: np.array([runs.raw(angle, time[rows], split.lead) for angle in range(2)])
                for name, runs in plan.series.guidance.items()
            },
            events=list(map(event_sums, *by_group)) if events else [],
        )

    return [one(split, which == number) for number, split in enumerate(splits)]


def _frequency(happened: Floats) -> float:
    known = happened[~np.isnan(happened)]
    return float(known.mean()) if len(known) else np.nan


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
