"""Refuse runs that cannot be about a station's weather."""

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES, Floats, difference
from toruscast.data.as_of import Times, latest
from toruscast.data.guidance import Guidance
from toruscast.data.observations import Series
from toruscast.data.stuck_sensors import without_stuck
from toruscast.errors import InputError

_LONGEST_SILENCE = np.timedelta64(31, "D")
_DAY = np.timedelta64(1, "D")
_MATCH_SECONDS = 3600
_SPELL_SECONDS = 6 * 3600


def require_plausible(name: str, guidance: Guidance, series: Series) -> None:
    """Refuse runs that lie apart from the observations in time, or that seem reversed by 180°.

    Runs may start after the newest observation, if they are current or follow it within 31 days.

    Args:
        name: The source's name, for messages.
        guidance: The runs that were just sent. Among stored ones, a bad batch would not show.
        series: The station's observations.

    Raises:
        InputError: The message names the cause and the remedy.
    """
    if not (len(guidance) and len(series)):
        return
    first, last = guidance.valid.min(), guidance.valid.max()
    is_current = last >= np.datetime64("now") - _DAY
    if last < series.time[0] or (first > series.time[-1] + _LONGEST_SILENCE and not is_current):
        raise InputError(
            f"guidance.{name}: its valid times ({first} to {last}) have no overlap with the "
            f"observations ({series.time[0]} to {series.time[-1]}); check the dates, or send "
            "that period's observations first."
        )
    series = without_stuck(series)
    for angle, forecast, measured in zip(ANGLE_NAMES, guidance.angles, series.angles, strict=True):
        errors = difference(forecast, latest(series.time, measured, guidance.valid, _MATCH_SECONDS))
        matched = ~np.isnan(errors)
        if matched.any() and _seems_reversed(errors[matched], guidance.valid[matched]):
            raise InputError(
                f"guidance.{name}: its {angle} seems reversed by 180°, as it is "
                f"{np.degrees(np.abs(errors[matched]).mean()):.0f}° from the observations on "
                f'average; if one of the two is "going to", set its {angle}_direction to "to".'
            )


def _seems_reversed(errors: Floats, valid: Times) -> bool:
    """A good model can be opposite for hours in light winds, so few spells need a clearer case."""
    spells = len(np.unique(valid.view(np.int64) // _SPELL_SECONDS))
    return bool(np.cos(errors).mean() < -0.3 - 1.5 / np.sqrt(spells))
