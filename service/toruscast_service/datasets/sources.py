"""A dataset's sources of guidance, and each change to one as a pure function of its chunks."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from toruscast.circular.angles import AngleName
from toruscast.data.conventions import COMING_FROM, Direction, Directions
from toruscast.data.guidance import Guidance
from toruscast.data.merging import MergeCounts, merge_guidance
from toruscast.data.observations import as_instant
from toruscast.data.plausibility import require_plausible
from toruscast.io import Quality
from toruscast_service.datasets.schemas import SourceView
from toruscast_service.storage.runs import RunSnapshot, order_of, pack_runs
from toruscast_service.storage.snapshots import Packed


class Source(RunSnapshot):
    """The runs, with what is remembered of how they were sent."""

    hindcast: bool = False
    delay: timedelta | None = None
    directions: Directions = COMING_FROM
    feed: Quality | None = None
    """How its latest files were read."""

    @property
    def runs(self) -> int:
        return sum(chunk.runs for chunk in self.chunks)

    def view(self) -> SourceView:
        chunks, issued = self.chunks, bool(self.chunks and not self.hindcast)
        return SourceView(
            rows=self.rows,
            runs=self.runs,
            hindcast=self.hindcast,
            delay=self.delay,
            first_issued=_moment(chunks[0].first) if issued else None,
            last_issued=_moment(chunks[-1].last) if issued else None,
            start=min((_moment(chunk.first_valid) for chunk in chunks), default=None),
            end=max((_moment(chunk.last_valid) for chunk in chunks), default=None),
            quality=self.feed,
        )


class SentRuns(NamedTuple):
    guidance: Guidance
    delay: timedelta | None
    """As stated with these runs."""
    directions: dict[AngleName, Direction]
    """The convention of each direction that was sent."""
    feed: Quality | None = None


@dataclass(frozen=True)
class SourceEdit:
    source: Source
    chunks: dict[str, bytes]
    """Those that it made."""


def add_runs(
    name: str, source: Source, sent: SentRuns, contents: dict[str, bytes], observations: Packed
) -> tuple[SourceEdit, MergeCounts]:
    """`contents` holds the chunks that the runs touch."""
    require_plausible(name, sent.guidance, observations.series())
    touched = source.touched_by(sent.guidance)
    stored = touched.unpack(contents)
    merged, counts = merge_guidance(stored, sent.guidance)
    successors, made = pack_runs(merged)
    remembered = {
        "hindcast": merged.hindcast,
        "delay": source.delay if sent.delay is None else sent.delay,
        "directions": Directions.model_validate(
            dict([*source.directions, *sent.directions.items()])
        ),
        "feed": sent.feed or source.feed,
    }
    # The same runs again must not be cut anew, or they would count as a change.
    if counts.added or counts.changed or (merged.known != stored.known).any():
        source = source.replacing(touched, successors)
    return SourceEdit(source.model_copy(update=remembered), made), counts


def trim(source: Source, before: datetime, contents: dict[str, bytes]) -> SourceEdit:
    """Without the runs issued before this time. `contents` holds the chunk that spans it."""
    spanning = source.issued_between(before, before)
    runs = spanning.unpack(contents)
    rest, made = pack_runs(runs.take(order_of(runs) >= as_instant(before)))
    return SourceEdit(source.issued_between(before, None).replacing(spanning, rest), made)


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
