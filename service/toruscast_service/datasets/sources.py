"""A dataset's sources of guidance, and each change to one as a pure function of its chunks."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from toruscast.circular.angles import AngleName
from toruscast.data.conventions import COMING_FROM, Direction, Directions
from toruscast.data.guidance import Guidance
from toruscast.data.merging import MergeCounts, merge_guidance
from toruscast.data.observations import Series, as_datetime
from toruscast.data.plausibility import require_plausible
from toruscast.errors import InputError
from toruscast.io import Quality
from toruscast_service.datasets.schemas import SourceView
from toruscast_service.schemas.common import Period
from toruscast_service.storage.runs import RunSnapshot, order_of, pack_runs
from toruscast_service.storage.snapshots import Packed

# A live run arrives before its weather, so only the runs before it can show a reversed source.
JUDGED_WITH = timedelta(days=7)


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

    def leading_up_to(self, sent: Guidance) -> "Source":
        """Only the chunks with the runs that these are judged with."""
        first, last = map(as_datetime, order_of(sent)[[0, -1]])
        return self.issued_between(first - JUDGED_WITH, last)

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
    """`contents` holds the chunks that the runs touch, and those that lead up to them."""
    series = observations.series()
    require_plausible(name, sent.guidance, series)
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
        "feed": sent.feed if sent.feed and not sent.feed.export else source.feed,
    }
    # The same runs again must not be cut anew, or they would count as a change.
    if counts.added or counts.changed or (merged.known != stored.known).any():
        source = source.replacing(touched, successors)
        recent = source.leading_up_to(sent.guidance).unpack(contents | made)
        _require_plausible_so_far(name, recent, sent.guidance, series)
    return SourceEdit(source.model_copy(update=remembered), made), counts


def _require_plausible_so_far(name: str, recent: Guidance, sent: Guidance, series: Series) -> None:
    first, last = order_of(sent)[[0, -1]]
    order = order_of(recent)
    judged = recent.take((first - np.timedelta64(JUDGED_WITH, "s") <= order) & (order <= last))
    try:
        require_plausible(name, judged, series)
    except InputError as error:
        raise InputError(
            f"{error} This shows in its stored runs since {order_of(judged)[0]}Z, so send those "
            "again with the right convention, or delete the source and start it anew."
        ) from None


def remove(source: Source, period: Period, contents: dict[str, bytes]) -> SourceEdit:
    """Without the runs issued in a period. `contents` holds the chunks at its edges."""
    rest = source.replacing(source.issued_between(period.start, period.end), Source())
    made: dict[str, bytes] = {}
    for chunk in source.at_edges_of(period.start, period.end).chunks:
        runs = RunSnapshot(chunks=(chunk,)).unpack(contents)
        if (gone := period.holds(order_of(runs))).any():
            kept, encoded = pack_runs(runs.take(~gone))
            made |= encoded
        else:
            kept = RunSnapshot(chunks=(chunk,))
        rest = rest.replacing(kept, kept)
    return SourceEdit(rest, made)


def _moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
