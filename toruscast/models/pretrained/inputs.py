"""What the network is shown: ten days of a station, seen from the direction that it forecasts.

Nothing here knows north, the date or the time of day. Shipped weights depend on every column, so
a change needs new weights under a new name, and the old columns kept for the old ones.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toruscast.circular.angles import TURN, Floats, Rows
from toruscast.circular.link import phasor
from toruscast.data.as_of import known_by, latest
from toruscast.features.past import HOUR, Numbers, Past, Trace, time_of_day

Covariate = Literal["wind_speed", "wave_height", "pressure"]

PLAUSIBLE: dict[Covariate, tuple[float, float]] = {
    "wind_speed": (0, 80),
    "wave_height": (0, 30),
    "pressure": (800, 1100),
}
"""The covariates that it reads, in m/s, m and hPa. A value outside these counts as missing."""
MAX_AGE = 3 * HOUR
"""A value this many seconds old is still shown as the present one."""

# Each span ends where the one before began. Edges lie between whole hours, as those of `Past` do.
_SPANS = np.array([1, 2, 3, 4, 5, 7, 10, 13, 18, 22, 27, 48, 96, 216]) * HOUR - 1500
_WINDOWS = np.array([4, 10, 24, 72, 216]) * HOUR - 1500
_DAYS = slice(-2, None)
_DAY = TURN / 24

POINTERS = len(_SPANS) + 3
"""The first columns are the real and then the imaginary parts of this many vectors."""
CYCLES = 10
"""Then come this many for each of the four amplitudes of a daily cycle: the real and then the
imaginary parts of four vectors, and two numbers."""


class _Quantity(NamedTuple):
    """The last axis of each is the issue time. NaN marks what is not known."""

    now: Numbers
    spans: Numbers
    windows: Numbers
    roughness: Numbers
    """The mean size of its change in an hour, over each window."""
    cycle: Numbers
    """Shape (amplitudes, 3 or 9 days, times): see `cycle_weights`."""
    trace: Trace
    rate: Numbers
    """Its change in an hour, on each row of the series."""


def network_inputs(
    past: Past, angle: int, covariates: tuple[str, ...], hemisphere: int, rows: Rows = slice(None)
) -> Floats:
    """A row for each issue time.

    Args:
        past: The station as of those times.
        angle: The direction to forecast: 0 for phi and 1 for theta.
        covariates: Those of `PLAUSIBLE` that may be read.
        hemisphere: 1 for north, −1 for south, which is mirrored, and 0 where it is not known.
        rows: Which of the times are wanted.
    """
    found = past.once(("network", angle, covariates), lambda: _columns(past, angle, covariates))
    pointers, cycles, vectors, numbers = (each[..., rows] for each in found)
    mirror, turning = hemisphere or 1, cycles[:, :4]
    columns = np.concatenate(
        [
            pointers.real,
            mirror * pointers.imag,
            *np.concatenate([turning.real, mirror * turning.imag, cycles[:, 4:].real], axis=1),
            vectors.real,
            mirror * vectors.imag,
            numbers,
            np.full((1, numbers.shape[1]), abs(hemisphere)),
        ]
    )
    columns[np.isnan(columns)] = 0
    return np.asarray(columns.T, np.float64)


def cycle_weights(hours: Floats) -> Floats:
    """What each amplitude of a daily cycle adds over this lead, on a new last axis."""
    once, twice = _DAY * hours, 2 * _DAY * hours
    return np.stack([np.sin(once), np.sin(twice), 1 - np.cos(once), 1 - np.cos(twice)], axis=-1)


def _columns(past: Past, angle: int, covariates: tuple[str, ...]) -> tuple[Numbers, ...]:
    waves, wind, flow, speed, height, pressure = past.once(
        ("quantities", covariates), lambda: _quantities(past, covariates)
    )
    own, other = (wind, waves) if angle else (waves, wind)
    fixed = phasor(past.present[angle]).conj()
    back = own.spans * fixed - 1
    # The same change of the wind turns a light one further.
    leverage = fixed * (1 / (np.abs(flow.now) + 0.3))
    pointers = np.vstack([back, other.now * fixed - 1, flow.now * fixed, other.windows[1] * fixed])
    cycles = np.concatenate([own.cycle * fixed, flow.cycle * leverage, speed.cycle], axis=1)

    unit = own.trace.values
    square = unit * unit
    first, last = past.rows_by(_WINDOWS), past.windows[1]
    # Higher harmonics find clusters, such as swell and wind sea, where a mean falls between them.
    harmonics = past.trace_of(np.array([square, square * unit, square * square]))
    twice = fixed * fixed
    clusters = (
        harmonics.between(first, last) * np.array([twice, twice * fixed, twice * twice])[:, None]
    )
    # Where it blows from in a gale, in high seas, or as the pressure rises: a compass of sorts.
    compass = [
        _together(past, unit, each, first[-1], last) * fixed
        for each in (speed.trace.values, height.trace.values, pressure.rate.clip(-2, 2))
    ]
    vectors = np.vstack(
        [
            back[:7] * (1 / np.sqrt(np.abs(back[:7]) + 0.02)),
            other.spans * fixed,
            _squashed(other.windows[:3] * other.now.conj() - 1),
            _squashed((flow.spans - flow.now) * leverage),
            *clusters,
            compass,
        ]
    )
    scalars = (speed, height, pressure)
    numbers = np.vstack(
        [
            np.isnan(own.spans),
            np.isnan([other.now, other.spans[-2], *(each.now for each in scalars)]),
            np.sqrt(np.abs(1 - np.abs(own.windows)) + 1e-4),
            np.abs(other.windows),
            np.log(own.roughness + 0.01),
            np.log(other.roughness[1::3] + 0.01),
            [speed.now, height.now, np.abs(flow.now)],
            *(_squashed(each.spans - each.now) for each in scalars),
            np.log(np.array([each.roughness[2] for each in scalars]) + 0.01),
            pressure.cycle[:, 1],
        ]
    )
    return pointers, cycles, vectors, numbers


def _quantities(past: Past, covariates: tuple[str, ...]) -> list[_Quantity]:
    series = past.series

    def read(name: Covariate) -> Floats:
        values, (low, high) = series.covariate(name), PLAUSIBLE[name]
        return np.where((name in covariates) & (values >= low) & (values <= high), values, np.nan)

    speed, height, pressure = map(read, PLAUSIBLE)
    directions = [past.direction(0), past.direction(1)]
    others = (
        speed / 7 * directions[1].values,
        np.log((speed + 1) / 8),
        np.log((height + 0.1) / 1.5) * 2,
        (pressure - 1013) / 3,
    )
    edges, windows = past.rows_by(np.append(0, _SPANS)), past.rows_by(_WINDOWS)
    seconds = series.time.view(np.int64)
    clock = time_of_day(series.time)
    waves = np.array([clock.real, (clock * clock).real, clock.imag, (clock * clock).imag])
    phase = np.array([past.clock, past.clock * past.clock])[:, None]
    # Scaled so that `cycle_weights` gives the change, and shrunk where few days were seen.
    gain = np.array([2 / _DAY, 1 / _DAY] * 2)[:, None, None]

    def quantity(trace: Trace) -> _Quantity:
        rate = _rate(seconds, trace.values)
        rates = past.trace_of(np.vstack([np.abs(rate), rate * waves]))
        means = rates.between(windows, edges[0])
        days = rates.between(windows[_DAYS], edges[0], prior=24 * HOUR)[1:]
        cos, sin = days[:2], days[2:]
        turned = [cos * phase.real + sin * phase.imag, sin * phase.real - cos * phase.imag]
        return _Quantity(
            latest(seconds, trace.values, past.times, MAX_AGE),
            trace.between(edges[1:], edges[:-1]),
            trace.between(windows, edges[0]),
            means[0].real,
            np.concatenate(turned) * gain,
            trace,
            rate,
        )

    return [quantity(trace) for trace in (*directions, *map(past.trace_of, others))]


def _rate(seconds: NDArray[np.int64], values: Numbers) -> Numbers:
    """The change in an hour, from the last value that is from 50 minutes to 3.5 hours older."""
    known = ~np.isnan(values)
    times, values = seconds[known], values[known]
    before = known_by(times, times - 3000) - 1
    hours = (times - times[before]) / HOUR
    rate = np.full(len(seconds), np.nan, values.dtype)
    rate[known] = (values - values[before]) * (
        1 / np.where((hours > 0) & (hours <= 3.5), hours, np.nan)
    )
    return rate


def _together(
    past: Past, unit: Numbers, number: Numbers, first: NDArray[np.intp], last: NDArray[np.intp]
) -> Numbers:
    """Their covariance over a window."""
    both, left, right = past.trace_of(np.array([unit * number, unit, number])).between(first, last)
    return np.asarray(both - left * right)


def _squashed(change: Numbers) -> Numbers:
    """A storm's changes stay within what training has seen."""
    squashed: Numbers = change * (1 / np.sqrt(0.3 + np.abs(change)))
    return squashed
