"""The forecast to issue now: every lead, from the newest usable observation and the runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Mask, wrap
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Series, Times
from toruscast.forecast.forecast import Forecast
from toruscast.live.basis import Basis, IssueTime, choose_basis
from toruscast.live.sources import next_due, next_hour, next_known, present_of
from toruscast.models.model import Model
from toruscast.models.track import lead_array, predict_leads, unverified_leads

PATIENCE = timedelta(hours=3)
"""How long a station may be silent, by default, before the runs alone take over."""


@dataclass(frozen=True, eq=False)
class IssuedForecast:
    """The forecasts made at one time, one entry a lead. NaN but for its `directions`."""

    time: np.datetime64
    directions: tuple[AngleName, ...]
    observed: Angles
    """The values that it started from, as one row."""
    valid_time: Times
    angles: Angles
    arcs: Angles
    missing: frozenset[str]
    """What the models wanted and did not get."""
    runs: Mapping[str, Times]
    """For each source that was used, the issue time of each lead's run, or NaT for none."""
    unverified: frozenset[str]
    """The sources that were blended by default weights."""
    raw: Mapping[str, Angles]
    """What each source's newest run said itself. NaN where none reaches."""
    forecast: Forecast
    """With the distribution that the angles and arcs come from."""
    unverified_leads: Mask
    """The leads at which the station has had too few rows to test the forecast."""

    @property
    def reaching(self) -> list[str]:
        """The sources that have a run for some lead."""
        return [name for name, said in self.raw.items() if not np.isnan(said).all()]

    @property
    def from_runs_alone(self) -> tuple[AngleName, ...]:
        """The directions that it forecasts without an observation."""
        return tuple(name for name in self.directions if np.isnan(getattr(self.observed, name)[0]))


@dataclass(frozen=True, eq=False)
class LatestForecast:
    complete: IssuedForecast | None
    """From the newest observation that has every direction, or from the runs where the station is
    silent. None if there is no usable value."""
    survivor: IssuedForecast | None
    """From the newest value of one direction, where `complete` is older or lacks it."""
    late: tuple[str, ...] = ()
    """The sources whose next run is overdue."""
    changes_at: np.datetime64 | None = None
    """When the clock alone may next change it."""

    @classmethod
    def of(
        cls,
        models: Sequence[Model],
        basis: Basis,
        level: float,
        now: np.datetime64 | None = None,
        patience: timedelta = PATIENCE,
        valid_time: Times | None = None,
    ) -> "LatestForecast":
        """As of `now`. Without that, from what was known at the newest observation."""
        guidance, newest = basis.series.guidance, basis.survivor or basis.complete
        if not guidance or now is None or newest is None:
            complete, survivor = (
                issue(models, basis.series, when, level, (), valid_time) if when else None
                for when in (basis.complete, basis.survivor)
            )
            return cls(complete, survivor, (), basis.changes_at)

        def renewed(when: IssueTime, silent: Sequence[AngleName] = ()) -> IssuedForecast:
            return issue(
                models, basis.series.renewed(when.time, now), when, level, silent, valid_time
            )

        present = present_of(guidance, now)
        silent_from = newest.time + max(np.timedelta64(patience, "s"), basis.usual_step)
        starts = [newest]
        if present and present.time > newest.time and present.clock > silent_from:
            starts.insert(0, IssueTime(present.time, ()))
        complete, survivor = _with_runs(basis, starts, _directions(models), renewed)
        moment = max(newest.time, present.time) if present else newest.time
        due = {name: at for name, runs in guidance.items() if (at := next_due(runs, now))}
        late = tuple(name for name, at in due.items() if moment > at)
        changes = [basis.changes_at, next_known(guidance, now), silent_from + 1]
        if present and present.clock == now:
            changes += [next_hour(now)] if now > silent_from else map(next_hour, due.values())
        coming = (moment for moment in changes if moment is not None and moment > now)
        return cls(complete, survivor, late, min(coming, default=None))


def _with_runs(
    basis: Basis,
    starts: Sequence[IssueTime],
    directions: tuple[AngleName, ...],
    issue_at: Callable[..., IssuedForecast],
) -> tuple[IssuedForecast, IssuedForecast | None]:
    """From the first start at which runs stand in for a silent direction, or else as without runs.

    A direction that those runs do not give is the survivor.
    """
    for start in starts:
        forecast = issue_at(start, [name for name in directions if name not in start.directions])
        if forecast.from_runs_alone:
            observed = basis.observed_until.items()
            left = [
                IssueTime(t, (name,)) for name, t in observed if name not in forecast.directions
            ]
            return forecast, issue_at(left[0]) if left else None
    return (issue_at(basis.complete), forecast) if basis.survivor else (forecast, None)


def latest_forecast(
    models: Sequence[Model],
    series: Series,
    *,
    level: float = 0.9,
    now: np.datetime64 | None = None,
) -> LatestForecast:
    """Forecast from the end of a series, as a forecaster does.

    Args:
        models: As `fit_leads` gives them. Each must have arcs.
        series: The station's observations, with its guidance and neighbours.
        level: The probability that an arc holds the outcome.
        now: The UTC time of asking. Runs known by then are used, and they alone give the forecast
            of a station that has been silent for three hours. By default only what was known at
            the newest observation is used.

    Returns:
        Directions and half-widths in radians.
    """
    return LatestForecast.of(models, choose_basis(series, _directions(models), now), level, now)


def _directions(models: Sequence[Model]) -> tuple[AngleName, ...]:
    return tuple(name for name in ANGLE_NAMES if all(name in m.forecasts for m in models))


def issue(
    models: Sequence[Model],
    series: Series,
    when: IssueTime,
    level: float,
    silent: Sequence[AngleName] = (),
    valid_time: Times | None = None,
) -> IssuedForecast:
    """Forecast each of the models' leads, or each `valid_time`, from the rows up to this time.

    The `silent` directions have no present value, and are forecast where a run allows it.
    """
    history = series.take(slice(series.time.searchsorted(when.time, "right")))
    observed = np.full((2, 1), np.nan)
    for row, name in enumerate(ANGLE_NAMES):
        if name in when.directions:
            observed[row] = history.angles[row][history.angles.having([name])][-1]

    leads = lead_array(models) if valid_time is None else valid_time - when.time
    times = np.full(len(leads), when.time)
    forecast = predict_leads(models, history, times, leads, level)
    if (np.isnan(forecast.angles) > np.isnan(observed)).any():
        # This model, as `mobius` does, wants both directions on one row.
        filled = Angles(*np.hstack([np.array(history.angles)[:, :-1], observed]))
        forecast = predict_leads(models, replace(history, angles=filled), times, leads, level)
    angles, arcs, sources = np.array(forecast.angles), np.array(forecast.arcs), forecast.runs
    directions = tuple(
        name
        for name, by_lead in zip(ANGLE_NAMES, angles, strict=True)
        if name in when.directions or (name in silent and sources and not np.isnan(by_lead).all())
    )
    kept = np.array([[name in directions] for name in ANGLE_NAMES])
    valid_time = times + leads
    return IssuedForecast(
        when.time,
        directions,
        Angles(*observed),
        valid_time,
        Angles(*np.where(kept, angles, np.nan)),
        Angles(*np.where(kept & ~np.isnan(angles), arcs, np.nan)),
        frozenset(forecast.missing),
        forecast.runs,
        frozenset(forecast.unverified),
        {name: _raw(runs, times, valid_time) for name, runs in series.guidance.items()},
        forecast,
        unverified_leads(models, leads),
    )


def _raw(guidance: Guidance, times: Times, valid: Times) -> Angles:
    said = (runs.at(runs.newest(times, valid), valid).unit for runs in guidance.runs)
    return Angles(*(wrap(np.angle(unit)) for unit in said))
