"""Forecast many leads at once, by the models that between them cover those leads."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from toruscast.circular.angles import Indices, Mask
from toruscast.data.observations import Leads, Series, Times
from toruscast.errors import InputError
from toruscast.forecast.forecast import Forecast
from toruscast.models.model import Answer, Model
from toruscast.records import duration

# A model still answers for a lead that is this many times longer or shorter than its own.
_REACH = 1.2
_AN_HOUR = np.timedelta64(1, "h")


def leads_of(models: Sequence[Model]) -> list[timedelta]:
    """Those that the models were fitted for, in their order."""
    return [lead for model in models for lead in model.leads]


def lead_array(models: Sequence[Model]) -> Leads:
    """The same as `timedelta64`."""
    return np.concatenate([model.lead_array for model in models])


def predict_leads(
    models: Sequence[Model], series: Series, times: Times, leads: Leads, level: float = 0.9
) -> Forecast:
    """Forecast from each of some issue times, at a lead of its own.

    Args:
        models: As `fit_leads` gives them.
        series: The station's observations, with its guidance and neighbours.
        times: When each forecast is issued, in UTC. They may repeat, but not fall.
        leads: How far ahead each looks, as `timedelta64`. It may lie between the fitted leads.
        level: The probability that an arc holds the outcome.

    Returns:
        A row for each time, in radians, of whichever directions are present then.
    """
    leads = leads.astype("m8[s]", copy=False)
    chosen = _nearest_model(models, leads)
    if len(models) == 1 or len(times) == 0:
        answer = models[0].answer(series, times, leads, partial=True)
    else:
        rows = {number: np.flatnonzero(chosen == number) for number in np.unique(chosen).tolist()}
        parts = [
            models[n].answer(series, times[r], leads[r], partial=True) for n, r in rows.items()
        ]
        answer = Answer.concatenate(parts).take(np.argsort(np.concatenate([*rows.values()])))
    return models[0].forecast_from(answer, level, True, times, leads)


def unverified_leads(models: Sequence[Model], leads: Leads) -> Mask:
    """Where the nearest fitted lead has had too few rows at this station to be tested."""
    verified = np.concatenate([model.verified_leads for model in models])
    return np.asarray(~verified[np.abs(leads[:, None] - lead_array(models)).argmin(axis=1)])


def _nearest_model(models: Sequence[Model], leads: Leads) -> Indices:
    ends = np.array([model.lead_array[[0, -1]] for model in models])
    # Within the hour, a forecast for the hour's end is the best that there is.
    asked = np.where(ends[:, :1] <= _AN_HOUR, np.maximum(leads, ends[:, :1]), leads)
    ratio = np.maximum(ends[:, :1] / np.maximum(asked, 1), asked / ends[:, 1:])
    if (beyond := (ratio.min(axis=0) > _REACH) | (leads <= np.timedelta64(0))).any():
        raise InputError(_out_of_reach(models, leads[beyond][0].item()))
    return np.asarray(ratio.argmin(axis=0))


def _out_of_reach(models: Sequence[Model], lead: timedelta) -> str:
    if lead <= timedelta():
        return "valid_time: it is not after the time that the forecast starts from; ask for later."
    first, last = map(duration, (models[0].leads[0], models[-1].leads[-1]))
    fitted = first if first == last else f"{first} to {last}"
    return (
        f"valid_time: it lies {duration(lead)} ahead, and no fitted lead is near that "
        f"({fitted}); ask for another time, or fit with such a lead."
    )
