"""Ask the network about a station."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from toruscast.circular.angles import ANGLE_NAMES, AngleName, Angles, Floats, difference
from toruscast.data.as_of import latest
from toruscast.data.observations import Leads, Pairs, Series, Times
from toruscast.data.thinning import spread_rows
from toruscast.features.feature_set import Opinion
from toruscast.features.input_settings import InputSettings
from toruscast.features.past import HOUR, Past
from toruscast.forecast.rings import RING_EDGES
from toruscast.models.pretrained import network, weights
from toruscast.models.pretrained.inputs import MAX_AGE, PLAUSIBLE, Covariate, network_inputs
from toruscast.records import Record

Hemisphere = Literal["north", "south", "unknown"]

# It was trained on rows up to three hours apart. Validation decides up to twice that.
_LONGEST_STEP = 6 * HOUR
# Nearer the equator than this many degrees, the Earth's turning hardly shows.
_TROPICAL = 3
_SIGNS: dict[Hemisphere, int] = {"north": 1, "south": -1, "unknown": 0}
_TRIAL_ROWS = 400
_CLEAR_LOG_ODDS = 2


class Pretrained(Record):
    """The network that a model builds on, and how the station is shown to it."""

    weights: Annotated[str, Field(max_length=64), AfterValidator(weights.require_shipped)]
    """Their name. Later versions of Toruscast keep them."""
    hemisphere: Hemisphere
    """By the latitude, or else by which fitted the station's past clearly better."""
    directions: Annotated[tuple[AngleName, ...], Field(min_length=1, max_length=2)]
    """Those that it reads. A sensor that is added later waits for a fit that has tested it."""
    covariates: Annotated[tuple[Covariate, ...], Field(max_length=len(PLAUSIBLE))]
    """Those that it reads."""

    def shown(self, past: Past) -> Past:
        """The past as of each of its times once, with only the directions that are read."""
        times, series = np.unique(past.times), past.series
        if len(times) == len(past.times) and len(self.directions) == 2:
            return past
        hidden = np.array([[0 if name in self.directions else np.nan] for name in ANGLE_NAMES])
        series = replace(series, angles=Angles(*(series.angles + hidden)))
        return Past(series, times, timedelta(), past.settings)

    def opinion(
        self,
        past: Past,
        angle: int,
        times: Times,
        leads: Leads,
        precision: Literal["single", "double"] = "double",
    ) -> Opinion:
        """Its forecasts of one direction.

        Args:
            past: The station as of some distinct times.
            angle: 0 for phi, and 1 for theta.
            times: For each forecast, one of those times.
            leads: For each forecast, how far ahead it looks.
            precision: Single is twice as fast. In double, no row depends on the others asked for.
        """
        issues, issue = np.unique(past.times.searchsorted(times), return_inverse=True)
        shown = network_inputs(past, angle, self.covariates, _SIGNS[self.hemisphere], issues)
        shown, trained = shown.astype(precision), weights.load(self.weights, angle, precision)
        turn, logits = network.head(
            np,
            trained,
            network.trunk(np, trained, shown)[issue],
            shown[issue, : network.SHARED_COLUMNS],
            network.lead_inputs(leads / np.timedelta64(1, "h")).astype(precision),
        )
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        shares = odds / odds.sum(axis=1, keepdims=True)
        rings = shares.reshape(len(times), 2, len(RING_EDGES) - 1)
        if self.hemisphere == "south":
            turn, rings = -turn, rings[:, ::-1]
        return Opinion(turn.astype(np.float64), rings, shares @ network.RING_MIDDLES)


def choose_pretrained(series: Series, settings: InputSettings) -> Pretrained | None:
    """For this station, as far as that needs no trial. None if its rows lie too far apart."""
    if settings.step_seconds > _LONGEST_STEP:
        return None
    latitude = series.latitude or 0
    hemisphere: Hemisphere = "north" if latitude > 0 else "south"
    return Pretrained(
        weights=weights.NEWEST,
        hemisphere=hemisphere if abs(latitude) >= _TROPICAL else "unknown",
        directions=series.measured,
        covariates=tuple(name for name in PLAUSIBLE if _is_reported(series, name)),
    )


def _is_reported(series: Series, name: str) -> bool:
    """A stray value, or a sensor that died long ago, must not make every forecast miss it."""
    known = ~np.isnan(latest(series.time, series.covariate(name), series.time, MAX_AGE))
    return bool(known[-1] or known.mean() >= 0.25)


def with_likelier_hemisphere(
    pretrained: Pretrained, past: Past, pairs: Mapping[int, Pairs], sample_size: float
) -> Pretrained:
    """Try both on some of each direction's pairs, which are worth this many independent ones."""
    north, south = (pretrained.model_copy(update={"hemisphere": h}) for h in ("north", "south"))
    log_odds = 0.0
    for angle, each in pairs.items():
        some = each.take(spread_rows(len(each), _TRIAL_ROWS))
        gains = _log_density(north, past, angle, some) - _log_density(south, past, angle, some)
        log_odds += gains.mean() * min(sample_size, len(some))
    return pretrained if abs(log_odds) < _CLEAR_LOG_ODDS else north if log_odds > 0 else south


def _log_density(pretrained: Pretrained, past: Past, angle: int, pairs: Pairs) -> Floats:
    times, leads = np.asarray(pairs.time), np.asarray(pairs.lead)
    turn, rings, _ = pretrained.opinion(past, angle, times, leads, "single")
    errors = difference(pairs.y[angle], pairs.x[angle] + turn)
    ring = RING_EDGES[1:-1].searchsorted(np.abs(errors))
    share = rings[np.arange(len(ring)), (errors > 0).astype(int), ring]
    return np.asarray(np.log(share / np.diff(RING_EDGES)[ring] + 1e-3))
