"""What the reader of a live forecast should know about it."""

from collections.abc import Iterator, Mapping

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, from_radians
from toruscast.data.guidance import ALWAYS
from toruscast.data.observations import as_datetime
from toruscast.live import Basis, IssuedForecast, LatestForecast
from toruscast_service.datasets.storage import Dataset
from toruscast_service.forecasters.forecasts import LiveVersion


def on_sensors(dataset: Dataset, basis: Basis, latest: LatestForecast) -> Iterator[str]:
    labels, complete = dict(dataset.data.labels), latest.complete
    alone = complete.from_runs_alone if complete else ()
    for name in alone:
        since = basis.observed_until.get(name)
        known = "" if since is None else f" since {moment(since)}"
        yield (
            f"The station is silent on {labels[name]}{known}, so that is "
            "forecast from the runs alone, with their own arcs."
        )
    if complete and alone and latest.survivor:
        yield (
            f"No run gives {labels[latest.survivor.directions[0]]}, so that is forecast apart, "
            "from its newest value."
        )
    elif basis.complete and latest.survivor:
        yield (
            f"Since {moment(basis.complete.time)} only {labels[latest.survivor.directions[0]]} has "
            "been observed, so that is also forecast alone, from its newest value."
        )
    if complete and any(np.isnan(getattr(complete.angles, name)).any() for name in alone):
        yield "Leads that no run reaches have no forecast."
    for run in basis.stuck:
        yield (
            f"The {labels[run.angle]} sensor looks stuck, and is treated as stopped: it has read "
            f"{from_radians(run.value, 'degrees'):.4g}° since {moment(run.first)}."
        )


def on_sources(
    live: LiveVersion, dataset: Dataset, forecast: IssuedForecast, late: tuple[str, ...]
) -> Iterator[str]:
    for name in dataset.guidance:
        runs = forecast.runs.get(name)
        if runs is None:
            rest = "the other sources" if forecast.runs else "the station alone"
            reaches = name in forecast.reaching
            why = f"Version {live.version.version} makes no use of {name}"
            why = why if reaches else f"No known run of {name} reaches these leads"
            yield f"{why}, so the forecast rests on {rest}."
            continue
        if name in late:
            newest = runs[~np.isnat(runs)].max()
            yield f"The next run of {name} is late, so the forecast uses that of {moment(newest)}."
        if np.isnat(runs).any():
            yield f"Runs of {name} are used at only {(~np.isnat(runs)).sum()} of {len(runs)} leads."
        if (runs == ALWAYS).any():
            yield (
                f"{name} is a hindcast, which has seen the weather, so the skill of this forecast "
                "is an upper bound."
            )
        if name in forecast.unverified:
            yield (
                f"{name} is not yet verified at this station, and is blended by default weights. "
                "A re-fit learns its own, once enough of its runs have met observations."
            )


def on_version(live: LiveVersion, dataset: Dataset, forecast: IssuedForecast) -> Iterator[str]:
    settings, version, measured = live.forecaster.settings, live.version, dataset.data.measured
    told = {name for name in ANGLE_NAMES if name not in measured or forecast.from_runs_alone}
    unused = {f"guidance.{name}" for name in dataset.guidance if name not in forecast.runs}
    if missing := forecast.missing - told - unused:
        lacked = sorted(_in_words(name, dict(dataset.data.labels)) for name in missing)
        yield f"The forecast had to do without: {', '.join(lacked)}."
    if (unverified := forecast.unverified_leads).any():
        first = (forecast.valid_time[unverified].min() - forecast.time) / np.timedelta64(1, "s")
        some = f" at {unverified.sum()} of {len(unverified)} leads, from {span(first)} ahead"
        yield (
            f"The forecast is not yet verified at this station{some * (not unverified.all())}. "
            "It and its arcs rest on what was learned at other stations, until there are enough "
            "observations to test them."
        )
    for name, label in dataset.data.labels:
        if name in measured and name not in version.directions:
            yield (
                f"Version {version.version} does not forecast {label}. A re-fit will, once its "
                "window holds enough of it."
            )
    if version.dataset != settings.dataset:
        yield f"Version {version.version} was fitted to another dataset."
    if live.leads != settings.leads:
        yield f"Version {version.version} has other leads than the present settings."


def _in_words(missing: str, labels: Mapping[str, str]) -> str:
    kind, _, name = missing.partition(".")
    if name and kind in ("guidance", "neighbours"):
        return f"the runs of {name}" if kind == "guidance" else f"the neighbour {name}"
    known = {"history": "the last days' observations", "wind_speed": "the wind speed", **labels}
    return known.get(missing, missing)


def moment(time: np.datetime64) -> str:
    """Such as "4 Jan 16:00 UTC"."""
    when = as_datetime(time)
    return f"{when.day} {when:%b %H:%M} UTC"


def span(seconds: float) -> str:
    """Such as "31 hours": in the largest unit of which there are a few."""
    units = (("day", 86400, 3), ("hour", 3600, 1), ("minute", 60, 1), ("second", 1, 0))
    unit, count = next(
        (u, round(float(seconds) / size, 1)) for u, size, few in units if seconds >= few * size
    )
    return (
        f"{count:,.{0 if count >= 10 else 1}f}".removesuffix(".0") + f" {unit}{'s' * (count != 1)}"
    )
