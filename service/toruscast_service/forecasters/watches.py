"""Tell the webhooks when the probability of a watched event crosses its threshold."""

from collections.abc import Sequence

import numpy as np

from toruscast.data.observations import as_datetime
from toruscast.live import IssuedForecast
from toruscast_service.forecasters.event_schemas import WatchCrossed
from toruscast_service.forecasters.schemas import Watch
from toruscast_service.forecasters.storage import Forecaster
from toruscast_service.storage import chunks, events
from toruscast_service.storage.transaction import Transaction


def readings(forecaster: Forecaster, served: Sequence[IssuedForecast]) -> list[WatchCrossed]:
    """Where each watch stands, by the newest forecast of its directions. Left out without one."""
    found = []
    for name, watch in forecaster.settings.watches.items():
        able = [each for each in served if {*watch.event.directions} <= {*each.directions}]
        if not able:
            continue
        issued = max(able, key=lambda each: each.time)
        leads = (issued.valid_time - issued.time).tolist()
        (by_lead,) = issued.forecast.events([watch.event], units="degrees")
        by_lead = np.where([watch.covers(lead) for lead in leads], by_lead, np.nan)
        if np.isnan(by_lead).all():
            continue
        peak = int(np.nanargmax(by_lead))
        found.append(
            WatchCrossed(
                forecaster=forecaster.id,
                watch=name,
                above=by_lead[peak] >= watch.probability,
                probability=by_lead[peak],
                threshold=watch.probability,
                issued_at=as_datetime(issued.time),
                lead=leads[peak],
                valid_time=as_datetime(issued.valid_time[peak]),
            )
        )
    return found


def tell_crossings(
    transaction: Transaction,
    forecaster: Forecaster,
    found: Sequence[WatchCrossed],
    were_above: Sequence[str],
) -> tuple[str, ...]:
    """The marks of the watches that are above their thresholds. A new or changed one was below."""
    marks = {name: _mark(name, watch) for name, watch in forecaster.settings.watches.items()}
    above = {name: mark in were_above for name, mark in marks.items()}
    for reading in found:
        if reading.above != above[reading.watch]:
            above[reading.watch] = reading.above
            events.emit(transaction, "watch.crossed", reading, forecaster=forecaster.id)
    return tuple(mark for name, mark in marks.items() if above[name])


def _mark(name: str, watch: Watch) -> str:
    return chunks.id_of(f"{name} {watch.model_dump_json()}".encode())[:12]
