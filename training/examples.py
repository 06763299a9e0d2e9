"""Cut the stations into examples, each stretch spoiled in some way that real stations are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from toruscast.circular.angles import Angles, Floats, difference
from toruscast.circular.link import phasor
from toruscast.data.observations import Series, Times
from toruscast.data.pairing import SAME_MOMENT, nearest
from toruscast.features.input_settings import InputSettings
from toruscast.features.past import HISTORY, HOUR, Past
from toruscast.models.pretrained.inputs import PLAUSIBLE, network_inputs
from toruscast.models.pretrained.network import LONGEST_HOURS
from training.stations import Station

LEADS_AN_EXAMPLE = 6

_DAY = np.timedelta64(1, "D")
_SETTINGS = InputSettings(max_age_seconds=SAME_MOMENT.total_seconds())


class Examples(NamedTuple):
    """A row for each issue time, and in it a column for each of some random leads."""

    inputs: NDArray[np.float32]
    hours: NDArray[np.float32]
    turns: NDArray[np.float32]
    """NaN where nothing was observed."""


def epoch(stations: Sequence[Station], angle: int, random: Generator) -> Examples:
    """One pass over every station, spoiled afresh."""
    parts = [
        part for station in stations for part in _of_station(station, angle, random) if len(part[0])
    ]
    return Examples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _of_station(station: Station, angle: int, random: Generator) -> Iterator[Examples]:
    start, end = station.series.time[[0, -1]]
    while start < end:
        is_new = random.random() < 0.3
        stop = start + _DAY * (random.integers(2, 10) if is_new else random.integers(15, 45))
        first = start if is_new else start - np.timedelta64(HISTORY, "s")
        truth = _as_another_sensor(station.series.between(first, stop + 7 * _DAY), random)
        seen = _with_gaps(truth, angle, random)
        known = seen.time[~np.isnan(seen.angles[angle])]
        times = _hourly(known[(known >= start) & (known < stop)], random)
        start = stop
        if len(times) == 0:
            continue
        covariates = tuple(
            name
            for name, odds in zip(PLAUSIBLE, (0.88, 0.75, 0.6), strict=True)
            if random.random() < odds
        )
        past = Past(seen, times, timedelta(), _SETTINGS)
        hours, turns = _outcomes(truth, angle, times, past.present[angle], random)
        # Told nothing of the hemisphere, it must be right for both.
        hemisphere = station.hemisphere if random.random() < 0.85 else 0
        sign = hemisphere or random.choice([-1, 1])
        inputs = network_inputs(past, angle, covariates, sign)
        inputs[:, -1] = abs(hemisphere)
        yield Examples(*(each.astype(np.float32) for each in (inputs, hours, sign * turns)))


def _hourly(times: Times, random: Generator) -> Times:
    """Rows of the same hour add little to one another."""
    hours = (times.view(np.int64) + random.integers(HOUR)) // HOUR
    return times[np.unique(hours, return_index=True)[1]]


def _as_another_sensor(series: Series, random: Generator) -> Series:
    """Now and then smooth, as a hindcast or a mean direction is, or noisy, or to ten degrees."""

    def altered(angle: Floats) -> Floats:
        chance = random.random()
        if chance < 0.08 and len(angle):
            smooth = gaussian_filter1d(np.nan_to_num(phasor(angle)), random.uniform(0.5, 2))
            return np.asarray(np.angle(smooth) + 0 * angle)
        if chance < 0.12:
            return np.asarray(angle + random.laplace(0, random.uniform(0.02, 0.15), len(angle)))
        return np.radians(np.degrees(angle).round(-1)) if chance < 0.17 else angle

    # Anemometers stand at many heights, and seas differ.
    scales = {name: np.exp(random.normal(0, 0.15)) for name in ("wind_speed", "wave_height")}
    covariates = {name: scales.get(name, 1) * each for name, each in series.covariates.items()}
    return replace(series, angles=Angles(*map(altered, series.angles)), covariates=covariates)


def _with_gaps(series: Series, angle: int, random: Generator) -> Series:
    """Now and then with one direction, with rows 2 or 3 hours apart, or with outages."""
    if random.random() < 0.15:
        angles = np.array(series.angles)
        angles[1 - angle] = np.nan
        series = replace(series, angles=Angles(*angles))
    chance, hour = random.random(), series.time.view(np.int64) // HOUR
    if chance < 0.1:
        series = series.take(np.unique(hour // random.choice([2, 3, 3]), return_index=True)[1])
    elif chance < 0.2:
        spells, spell = np.unique(hour // random.choice([1, 4, 24]), return_inverse=True)
        series = series.take((random.random(len(spells)) > random.uniform(0.05, 0.4))[spell])
    return series


def _outcomes(
    series: Series, angle: int, times: Times, present: Floats, random: Generator
) -> tuple[Floats, Floats]:
    """Leads in hours, mostly within two days, and the turn that was observed over each."""
    known = ~np.isnan(series.angles[angle])
    time, values = series.time[known], series.angles[angle][known]
    shortest = 0.7 * np.diff(time.view(np.int64)).min(initial=HOUR) / HOUR
    knots = np.log([max(shortest, 0.1), 2, 12, 48, LONGEST_HOURS])
    shares = random.random((len(times), LEADS_AN_EXAMPLE))
    wanted = np.exp(np.interp(shares, [0, 0.17, 0.62, 0.91, 1], knots))
    targets = times[:, None] + (wanted * HOUR).astype("m8[s]")
    rows = nearest(time, targets.ravel(), SAME_MOMENT).reshape(targets.shape)
    hours = (time[rows] - times[:, None]).view(np.int64) / HOUR
    found = (rows >= 0) & (hours > 0)
    turns = difference(values[rows], present[:, None])
    return np.where(found, hours, 1), np.where(found, turns, np.nan)
