"""Toruscast beside Chronos-2, a general pretrained forecaster, on sampled forecasts at 6 hours.

Both are given the two directions and the wind speed.

python -m benchmarks.chronos path/to/data held-out.npz path/to/chronos/bin/python scratch-folder
"""

import argparse
import hashlib
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.forecast_folds import TWELVE, hourly, keeping, network_from, read, splits
from benchmarks.harness import duration, print_table
from toruscast.circular.angles import Floats
from toruscast.circular.link import phasor
from toruscast.data.as_of import latest
from toruscast.data.observations import Series
from toruscast.evaluation.backtest.plan import Split
from toruscast.forecast.scores import absolute_error
from toruscast.models.fitting import fit

FORECASTS_A_SERIES = 170
CONTEXT_HOURS = 512
_PEER = Path(__file__).parent / "peers" / "chronos_forecasts.py"


class Sample(NamedTuple):
    """Some test pairs of one fold."""

    station: int
    series: Series
    split: Split


def samples(data: Path) -> Iterator[Sample]:
    for station, name in enumerate(TWELVE):
        series = keeping(read(data / name), ["wind_speed"])
        folds = list(splits(series, hourly(6)))
        ends = np.cumsum([len(split.test) for split in folds])
        picks = np.sort(np.random.default_rng(station).choice(ends[-1], FORECASTS_A_SERIES, False))
        for split, end in zip(folds, ends, strict=True):
            rows = picks[(picks >= end - len(split.test)) & (picks < end)] - end
            if len(rows):
                yield Sample(station, series, split._replace(test=split.test.take(rows)))


def context(sample: Sample) -> Floats:
    """Shape (forecasts, channels, hours). NaN marks a gap, which Chronos-2 takes as such."""
    series, hours = sample.series, np.arange(1 - CONTEXT_HOURS, 1).astype("m8[h]")
    waves = phasor(series.angles.phi)
    wind = phasor(series.angles.theta) * series.covariate("wind_speed")
    times = sample.split.test.time[:, None] + hours
    channels = (waves.real, waves.imag, wind.real, wind.imag)
    return np.stack([latest(series.time, each, times, 1800) for each in channels], axis=1)


def chronos(contexts: Floats, python: Path, scratch: Path) -> tuple[dict[str, Floats], float]:
    """Its directions by two readings of its quantiles, and its seconds a forecast.

    It is slow, so its answers to the same contexts are kept in `scratch`.
    """
    contexts = contexts.astype(np.float32)
    asked = scratch / f"{hashlib.sha256(contexts.tobytes()).hexdigest()[:16]}.npy"
    if not (answered := asked.with_suffix(".npz")).exists():
        np.save(asked, contexts)
        subprocess.run([python, _PEER, asked, answered], check=True)
    found = np.load(answered)
    quantiles, levels = found["quantiles"], found["levels"]
    points = {
        "median": quantiles[..., np.abs(levels - 0.5).argmin()],
        "mean": np.average(quantiles, axis=-1, weights=np.gradient(levels)),
    }
    directions = {name: np.arctan2(each.T[1:4:2], each.T[0:4:2]) for name, each in points.items()}
    return directions, float(found["seconds"]) / len(contexts)


def toruscast(chosen: list[Sample]) -> tuple[Floats, float, float]:
    """Its directions, and its seconds a forecast: each on its own, and many at once."""
    found, alone, together, rows = [], 0.0, 0.0, 0
    for _, series, split in chosen:
        model = fit(split.training, split.options)
        began = time.process_time()
        found += [model.predict(series, at=moment[None]).angles for moment in split.test.time]
        alone += time.process_time() - began
        times = series.between(split.origin, split.origin + np.timedelta64(21, "D")).time
        began = time.process_time()
        model.predict(series, at=times)
        together, rows = together + time.process_time() - began, rows + len(times)
    return np.hstack(found), alone / len(found), together / rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds ndbc/ and nora3/")
    parser.add_argument("weights", type=Path, help="a network that has not seen these stations")
    parser.add_argument("python", type=Path, help="a Python that has chronos-forecasting")
    parser.add_argument("scratch", type=Path, help="a folder for what Chronos-2 is asked")
    arguments = parser.parse_args()
    chosen = list(samples(arguments.data))
    station = np.hstack([np.full(len(each.split.test), each.station) for each in chosen])
    present = np.hstack([each.split.test.x for each in chosen])
    observed = np.hstack([each.split.test.y for each in chosen])

    def skills(forecast: Floats) -> list[str]:
        ours, theirs = (
            np.array([np.bincount(station, row) for row in absolute_error(each, observed)])
            for each in (forecast, present)
        )
        return [f"{share:.1%}" for share in (1 - ours / theirs).mean(axis=1)]

    contexts = np.concatenate([context(each) for each in chosen])
    found, seconds = chronos(contexts, arguments.python, arguments.scratch)
    rows = [
        [f"Chronos-2, {reading}", *skills(each), "", duration(seconds)]
        for reading, each in found.items()
    ]
    with threadpool_limits(1), network_from(arguments.weights):
        forecast, alone, together = toruscast(chosen)
    rows.append(["Toruscast", *skills(forecast), duration(alone), duration(together)])
    header = ("Method", "Wave skill", "Wind skill", "Time, alone", "Time, in a batch")
    print_table(f"{len(station):,} forecasts at 6 hours", header, rows)


if __name__ == "__main__":
    main()
