"""The wind as a vector, whose direction is theta and whose length is `wind_speed`."""

from collections.abc import Iterator

import numpy as np

from toruscast.circular.link import phasor
from toruscast.data.observations import Series
from toruscast.features.daily_cycle import clocks
from toruscast.features.feature_set import Group, Input, Term, View
from toruscast.features.input_settings import WIND_SPEED
from toruscast.features.past import Numbers, Past, Trace, by_window


def wind_vector(past: Past) -> Trace:
    """In units of the median speed."""
    typical = past.settings.scales[WIND_SPEED].centre

    def vector(series: Series) -> Numbers:
        speed = series.covariate(WIND_SPEED).clip(0, 10 * typical) / typical
        return np.asarray(speed * phasor(series.angles.theta))

    return past.trace("wind", vector)


def groups(view: View, past: Past) -> Iterator[Group]:
    if not past.settings.has_speed:
        return
    wind, fixed = wind_vector(past), view.fixed
    speed = np.abs(wind.now)
    light, strong = 1.25 / (speed + 0.25), np.tanh(2 * (speed - 1))
    # The same change of the vector turns a light wind further than a strong one.
    leverage = fixed * (1 / (speed + (0.3, 0.1)[view.angle]))
    change = by_window(_capped((wind.all_means - wind.now) * leverage))
    terms = {
        "wind_2h": Term(change[2], 0.2, (0.23, 0.12)),
        "wind_6h": Term(change[6], 0.1, (0.09, 0.22)),
        "speed": Term(strong, 0.03, 0.03),
        "speed*mean_6h": Term(strong * view.back[6], (0.25, 0.14), 0.18),
    }
    if view.angle == 1:
        terms |= {
            "wind_3h": Term(change[3], 0, 0.25),
            "wind_12h": Term(change[12], 0, (0.13, 0.22)),
            "wind_24h": Term(change[24], 0, (0.2, 0.05)),
            "wind_past_days": Term(_capped(wind.daily_change * leverage), 0, (0.13, 0.05)),
            "light*fixed": Term((light - 1) * fixed, 0, 0.16, True),
            "speed*mean_24h": Term(strong * view.back[24], 0, 0.1),
        }
        for name, (clock, share) in clocks(past).items():
            terms[f"light*{name}clockwise"] = Term(light * clock * fixed, 0, 0.05 * share, True)
            terms[f"light*{name}anticlockwise"] = Term(
                light * clock.conj() * fixed, 0, 0.05 * share, True
            )
    conditions = {
        "log_speed": np.log(speed + 0.25),
        "speed": strong,
        "wind_change_6h": np.log(np.abs(change[6]) + 0.1),
        "light": light,
    }
    inputs = [view.has_history, Input(WIND_SPEED, ~np.isnan(wind.now))]
    with_other = [view.has_other, *inputs]
    # For the waves, the wind's direction is the other one. The wind can do without the waves.
    yield Group(inputs if view.angle else with_other, terms, conditions)
    toward_other = strong * view.other
    yield Group(
        with_other, {"speed*other": Term(toward_other, 0.12, 0.03)}, {"speed*other": toward_other}
    )


def _capped(term: Numbers) -> Numbers:
    """In a near calm a term could take the link's sum through 0, where the forecast spins."""
    capped: Numbers = term * (1 / np.sqrt(1 + np.square(np.abs(term) / 2)))
    return capped
