"""A forecaster's recorded forecasts over a period, with the observations that judge them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from toruscast.circular.angles import (
    ANGLE_NAMES,
    AngleName,
    Angles,
    Floats,
    Units,
    difference,
)
from toruscast.data.observations import as_datetime
from toruscast.data.stuck_sensors import without_stuck
from toruscast.io.exports import Place
from toruscast.io.writing import OutputTable
from toruscast.live import ForecastRecords, LeadVerification, verify
from toruscast.live.records import BLOCK_FORMAT, extent_of
from toruscast.live.verification import counted, outcomes_of
from toruscast_service.datasets.storage import DATASETS, record_key
from toruscast_service.forecasters import recorded
from toruscast_service.forecasters.schemas import Gap, Verification
from toruscast_service.forecasters.scoring import STUCK_MARGIN
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http.cache import TrackedReader
from toruscast_service.http.offload import LIGHT_ROWS
from toruscast_service.schemas.outputs import (
    described,
    directions_out,
    only,
    runs_used,
    to_json,
    widths_out,
)
from toruscast_service.storage import snapshots
from toruscast_service.storage.snapshots import Packed

PLOTTED_SPAN = timedelta(days=10)


@dataclass(frozen=True)
class TrackRecord:
    """It stays packed until it is used, so that a long one is unpacked in a helper process."""

    name: str
    start: datetime | None
    end: datetime | None
    blocks: list[bytes]
    rows: int
    """How many the blocks hold, of which a few may lie outside the period."""
    gaps: list[Gap]
    live_directions: tuple[AngleName, ...]
    observations: Packed
    place: Place

    @property
    def is_light(self) -> bool:
        return max(self.rows // 2, self.observations.snapshot.rows) <= LIGHT_ROWS

    @cached_property
    def issued(self) -> ForecastRecords:
        period = recorded.instant(self.start), recorded.instant(self.end)
        return ForecastRecords.decode(self.blocks).between(*period)

    @property
    def directions(self) -> tuple[AngleName, ...]:
        """Those that the live version forecasts, or that some of these forecasts have."""
        return tuple(
            name
            for name, angles in zip(ANGLE_NAMES, self.issued["angles"].T, strict=True)
            if name in self.live_directions or not np.isnan(angles).all()
        )

    def by_lead(self) -> list[LeadVerification]:
        return verify(self.issued, self.observations.series())

    def scores(self) -> Verification:
        times = self.issued["time"]
        return Verification(
            start=self.start,
            end=self.end,
            first_issued=as_datetime(times[0]) if len(times) else None,
            last_issued=as_datetime(times[-1]) if len(times) else None,
            gaps=self.gaps,
            leads=[lead.summary() for lead in self.by_lead()],
        )

    def as_json(self, units: Units) -> bytes:
        """A `RecordedForecasts`."""
        issued, kept = self.issued, self.directions
        return to_json(
            {
                "units": units,
                "version": issued["version"],
                "observed_at": issued["time"],
                "valid_time": issued["valid_time"],
                **only(kept, directions_out(Angles(*issued["angles"].T), units)),
                "level": issued["level"],
                "arcs": only(kept, self._sizes(issued["arcs"], units)),
                **runs_used({name: source["run"] for name, source in issued.sources.items()}),
                "gaps": [gap.model_dump() for gap in self.gaps],
                **described(self.observations.snapshot.labels),
            }
        )

    def as_table(self, units: Units) -> OutputTable:
        issued = self.issued
        outcome = outcomes_of(issued, without_stuck(self.observations.series()))

        def directions(pairs: Floats) -> dict[str, Floats]:
            return directions_out(Angles(*pairs.T), units)

        parts = {
            "": directions(issued["angles"]),
            "_arc": self._sizes(issued["arcs"], units),
            "_observed": directions(outcome),
            "_error": self._sizes(difference(issued["angles"], outcome), units),
            "_persistence": directions(issued["observed"]),
        }
        parts |= {f"_raw_{name}": directions(each["raw"]) for name, each in issued.sources.items()}
        columns = {
            "time": issued["time"],
            "lead": issued.leads,
            "valid_time": issued["valid_time"],
            **{name + part: both[name] for name in self.directions for part, both in parts.items()},
            "level": issued["level"],
            "version": issued["version"],
            "superseded": ~counted(issued),
        }
        unrecorded = sum(gap.forecasts for gap in self.gaps) or None
        facts = {"forecaster": self.name, **self.place, "unrecorded_forecasts": unrecorded}
        return OutputTable(columns, units, self.observations.snapshot.labels, facts)

    def _sizes(self, pairs: Floats, units: Units) -> dict[str, Floats]:
        """Widths or errors. Hundredths of a degree come back as such, and format 1 as it was."""
        is_rounded = (self.issued["format_version"] == BLOCK_FORMAT) & (units == "degrees")
        sizes = widths_out(Angles(*pairs.T), units)
        return {name: np.where(is_rounded, size.round(10), size) for name, size in sizes.items()}


async def read(
    reader: TrackedReader,
    name: str,
    start: datetime | None = None,
    end: datetime | None = None,
    span: timedelta | None = None,
) -> TrackRecord:
    """Without a start, the period reaches back by `span`, or else by the forecaster's window."""
    forecaster = await reader.get(FORECASTERS, name)
    dataset = await reader.get(DATASETS, forecaster.settings.dataset)
    data, live = dataset.data, forecaster.version(forecaster.live)
    if start is None and data.newest is not None:
        last = data.newest if end is None else min(max(end, data.start or end), data.newest)
        start = last - (span or forecaster.settings.window)
    period = recorded.instant(start), recorded.instant(end)
    blocks = await recorded.blocks(reader.store, record_key(name, dataset.id), *period)
    rows, verifying = 0, data.with_chunks([])
    if blocks:
        rows, first, last_valid = extent_of(blocks)
        since = max(start or as_datetime(first), as_datetime(first))
        verifying = data.between(since - STUCK_MARGIN, as_datetime(last_valid) + STUCK_MARGIN)
    return TrackRecord(
        name,
        start,
        end,
        blocks,
        rows,
        [gap for gap in forecaster.gaps if gap.overlaps(start, end)],
        tuple(each for each in data.measured if live is None or each in live.directions),
        await snapshots.fetch(reader.store, verifying),
        dataset.place,
    )


async def running_scores(
    reader: TrackedReader, name: str, start: datetime | None = None, end: datetime | None = None
) -> Verification:
    """Worked out anew, with the intervals that a status lacks."""
    record = await read(reader, name, start, end)
    return await reader.offload.run(record.scores, light=record.is_light)


async def recent(reader: TrackedReader, name: str) -> TrackRecord:
    return await read(reader, name, span=PLOTTED_SPAN)
