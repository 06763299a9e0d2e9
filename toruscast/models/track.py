"""Forecast many leads at once, by the models that between them cover those leads."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from toruscast.circular.angles import Angles
from toruscast.data.guidance import NO_RUN
from toruscast.data.observations import Series, Times
from toruscast.forecast.forecast import Forecast
from toruscast.models.model import Model


def leads_of(models: Sequence[Model]) -> list[timedelta]:
    return [lead for model in models for lead in model.leads]


def predict_leads(
    models: Sequence[Model], series: Series, times: Times, leads: np.ndarray, level: float = 0.9
) -> Forecast:
    """A row for each of the issue `times`, which must not fall, at its own lead."""
    own = np.array(leads_of(models), "m8[s]")
    which = np.abs(leads[:, None] - own).argmin(axis=1)
    parts = [model.predict(series, level=level, partial=True, at=times) for model in models]
    distribution = parts[0].distribution

    def full(d):  # type: ignore[no-untyped-def]
        zero = np.zeros_like(d.centre)
        return d._replace(
            table=d.table + zero.astype(int),
            log_factor=zero if d.log_factor is None else d.log_factor,
        )

    distribution = full(distribution)  # type: ignore[no-untyped-call]
    runs = {name: np.full(len(times), NO_RUN) for part in parts for name in part.runs}
    for number, part in enumerate(parts):
        distribution = distribution.where(which == number, full(part.distribution))  # type: ignore[no-untyped-call]
        for name, issued in part.runs.items():
            runs[name][which == number] = issued[which == number]
    return Forecast(
        Angles(*distribution.centre),
        Angles(*distribution.half_width(level)),
        level,
        distribution,
        times,
        times + leads,
        dict(sum((Counter(part.missing) for part in parts), Counter())),
        runs,
        tuple(sorted({name for part in parts for name in part.unverified})),
        models[0],
        parts[0].present,
    )
