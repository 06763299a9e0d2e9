"""What a DataFrame costs over the library's own types, at 2,000 rows.

python -m benchmarks.frames
"""

from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np

import toruscast
from benchmarks.harness import duration, print_table, timed
from toruscast.models import fitting

ROWS = 2000
LEAD = "PT6H"
NDBC_NAMES = {
    "phi": "MWD",
    "theta": "WDIR",
    "wind_speed": "WSPD",
    "wave_height": "WVHT",
    "pressure": "PRES",
}


def in_turn(own: Callable[[], object], framed: Callable[[], object], rounds: int) -> list[float]:
    """The least time of each. They take turns, so that a busy spell slows both."""
    times = [[timed(work, repeats=5)[0] for work in (own, framed)] for _ in range(rounds)]
    return list(np.min(times, axis=0))


def rows() -> Iterator[list[str]]:
    series = toruscast.example_series(days=90).take(slice(ROWS))
    bare = toruscast.Series(series.time, series.angles, description=series.description)
    pairs = toruscast.Pairs(series.angles, series.angles.take(np.roll(np.arange(ROWS), -6)))
    for name, data, columns in (
        ("Pairs", pairs, {}),
        ("Series", bare, {}),
        ("Series with three covariates", series, {}),
        ("Series, under NDBC's names", bare, NDBC_NAMES),
        ("Series with three covariates, under NDBC's names", series, NDBC_NAMES),
    ):
        predictors, settings = (pairs.x, {}) if data is pairs else (data, {"lead": LEAD})
        frame = data.to_frame("degrees").rename(columns=columns)
        fit_own = partial(toruscast.fit, data, **settings)
        fit_frame = partial(toruscast.fit, frame, units="degrees", **settings)
        model = fit_frame()
        predict = partial(model.predict, predictors)
        predict_frame = partial(model.predict, frame, units="degrees")
        # A fit's search is the same work either way, and varies by over 1 ms, so it is left out.
        with patch.object(fitting, "fit", lambda *_, model=model, **__: model):
            around_fit = in_turn(fit_own, fit_frame, 60)
        for call, (own, framed) in (
            ("fit, without its search", around_fit),
            ("predict", in_turn(predict, predict_frame, 60)),
            (
                "predict, then to_frame",
                in_turn(predict, lambda p=predict_frame: p().to_frame(), 60),
            ),
        ):
            yield [name, call, duration(own), duration(framed), f"{1000 * (framed - own):+.2f} ms"]


if __name__ == "__main__":
    header = ["Data", "Call", "Own types", "DataFrame", "Difference"]
    print_table(f"Processor time at {ROWS:,} rows", header, rows())
