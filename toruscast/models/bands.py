"""How a fit that many leads share did at each of them."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from toruscast.data.guidance import Guidance
from toruscast.models.cross_validation import HeldOut, Scored, Validation
from toruscast.models.options import MAX_LEADS, Leads
from toruscast.models.training import MIN_PAIRS, Training
from toruscast.records import Integer, Record

# Only a sample of a long lead's pairs is held out, so it is scored with leads of about its length.
_ROWS_ENOUGH = 400
_WIDEST_RATIO = 1.25


class Band(Record):
    """Neighbouring leads that are scored together. Of a few leads, each is a band of its own."""

    leads: Leads
    pairs: Annotated[
        tuple[Annotated[Integer, Field(ge=0, lt=2**53)], ...], Field(max_length=MAX_LEADS)
    ]
    """How many the station had at each; where the directions differ, the fewer."""
    validation: Validation | None = None
    """None where there were too few rows to hold any out."""

    @model_validator(mode="after")
    def _each_lead_is_counted(self) -> Self:
        if len(self.pairs) != len(self.leads):
            raise ValueError("there must be a number of pairs for each lead")
        return self


def score_bands(
    training: Training, held_out: Sequence[HeldOut], guidance: Mapping[str, Guidance]
) -> tuple[Band, ...]:
    """From the held-out forecasts of the pairs that `training` has sampled from all its leads."""
    scored, bands = [Scored.of(each, guidance) for each in held_out], []
    angles = [each.angle for each in held_out] or training.angles
    for leads in _grouped(training):
        first, last = (np.timedelta64(lead, "s") for lead in (leads[0], leads[-1]))
        own = [each.take((each.lead >= first) & (each.lead <= last)) for each in scored]
        enough = own and min(len(each.observed) for each in own) >= MIN_PAIRS
        bands.append(
            Band(
                leads=tuple(leads),
                pairs=tuple(
                    min((training.counts[lead][a] for a in angles), default=0) for lead in leads
                ),
                validation=Validation.of({"anchored": own}, "anchored", guidance)
                if enough
                else None,
            )
        )
    return tuple(bands)


def _grouped(training: Training) -> Iterator[list[timedelta]]:
    band: list[timedelta] = []
    rows, was_short = 0, False
    for lead, counts in training.counts.items():
        sampled = int(training.at(lead).sum())
        if band and not (was_short and rows < _ROWS_ENOUGH and lead <= _WIDEST_RATIO * band[0]):
            yield band
            band, rows = [], 0
        band, rows, was_short = [*band, lead], rows + sampled, sampled < max(counts)
    yield band
