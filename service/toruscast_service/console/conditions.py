"""What a duty forecaster should know about a station or the service, most urgent first."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal, NamedTuple, get_args

import numpy as np

from toruscast.circular.angles import ANGLE_NAMES
from toruscast.records import duration
from toruscast.reports.pages import listing, percent
from toruscast_service.console.outlook import reach
from toruscast_service.console.wording import counted, rough
from toruscast_service.forecasters.status import Status

Tone = Literal["alarm", "caution", "notice", "well"]
TONES: tuple[Tone, ...] = get_args(Tone)

# A few forecasts lose to persistence by chance, so the fewer there are, the larger the loss must
# be: 61% over 24 forecasts, 27% over 120, and 10% from 900 on.
_FEWEST_SCORED = 12
_LOSS_BY_CHANCE = 3
_SMALLEST_LOSS = 0.1


class Condition(NamedTuple):
    tone: Tone
    title: str
    reason: str = ""

    @property
    def needs_attention(self) -> bool:
        return self.tone in ("alarm", "caution")


def conditions_of(status: Status, now: datetime) -> list[Condition]:
    """Never empty. A station is called live only if nothing about it needs attention."""
    found = [*_of_fits(status), *_of_data(status, now), *_of_skill(status)]
    if status.version and not any(each.needs_attention for each in found):
        found.append(Condition("well", "Live"))
    return sorted([*found, *_of_settings(status)], key=lambda each: TONES.index(each.tone))


def _of_fits(status: Status) -> Iterator[Condition]:
    reason = status.reason or ""
    if status.state == "fitting":
        yield Condition("notice", "Fitting", "The first forecast appears when the fit has ended.")
    elif status.state == "failing" and status.version is None:
        yield Condition("alarm", "First fit failed", reason)
    elif status.state == "failing":
        yield Condition(
            "alarm", "Re-fit failed", f"{reason} Version {status.version} stays in use."
        )


def _of_data(status: Status, now: datetime) -> Iterator[Condition]:
    if status.version is None:
        return
    if status.behind:
        yield Condition("notice", "Updating", "This is the last that was known.")
    if status.observed_at is None:
        if not status.behind:
            yield Condition("alarm", "No forecast", status.refusal or "")
        return
    silence = rough(now - status.observed_at)
    if status.expired and status.max_age and not status.forecast:
        limit = rough(status.max_age)
        reason = f"Nothing has been observed for {silence}. Forecasts are withheld after {limit}."
        yield Condition("alarm", "Silent", reason)
    elif not status.forecast:
        yield Condition("alarm", "No forecast", status.refusal or "")
    elif reach(status.forecast) <= now:
        reason = f"Nothing has been observed for {silence}, and every forecast time has passed."
        yield Condition("alarm", "Out of date", reason)
    elif status.from_runs_alone:
        silent = listing([getattr(status.labels, name) for name in status.from_runs_alone])
        reason = f"No {silent} has been observed for {silence}, so the forecast uses runs alone."
        yield Condition("caution", "Runs only", reason)
    elif status.stale and (survivor := status.forecast["survivor"]) and not survivor["stale"]:
        (silent,) = (label for name, label in status.labels if name != survivor["angle"])
        yield Condition("caution", "Sensor silent", f"No usable {silent} has come for {silence}.")
    elif status.stale:
        yield Condition("caution", "Stale", f"The forecast rests on data that is {silence} old.")
    if status.unrecorded:
        lost = counted(status.unrecorded, "forecast")
        yield Condition("caution", "Not recorded", f"{lost} went unrecorded for lack of memory.")


def _of_skill(status: Status) -> Iterator[Condition]:
    scores = status.scores
    scored = scores.verified
    tolerated = np.maximum(_LOSS_BY_CHANCE / np.sqrt(np.maximum(scored, 1)), _SMALLEST_LOSS)
    losing = (scored >= _FEWEST_SCORED) & (scores.skill < -tolerated)
    if losing.any():
        worst = np.where(losing, scores.skill, 0).argmin()
        lead, angle = divmod(int(worst), len(ANGLE_NAMES))
        yield Condition(
            "caution",
            "Poor skill",
            f"Forecasts of {status.labels.both[angle]} {duration(scores.leads[lead])} ahead have "
            f"been worse than persistence: a skill of {percent(scores.skill[lead, angle])} over "
            f"{counted(int(scored[lead, angle]), 'forecast')}.",
        )


def _of_settings(status: Status) -> Iterator[Condition]:
    if status.paused:
        yield Condition("notice", "Paused", "There are no scheduled re-fits. Forecasts go on.")
    if status.pinned:
        yield Condition("notice", "Pinned", f"No re-fit replaces version {status.version}.")
    if status.unverified:
        reason = "There is too little data from this station to check the forecast at every lead."
        yield Condition("notice", "Not yet verified", reason)
