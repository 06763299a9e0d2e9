"""The page at /: every station at a glance, with those that need attention first."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response
from pydantic import Field

from toruscast.circular.angles import AngleName
from toruscast.records import Record
from toruscast_service.console import outlook
from toruscast_service.console.conditions import TONES, Condition, conditions_of
from toruscast_service.console.pages import page
from toruscast_service.console.visit import Visiting
from toruscast_service.forecasters import status as statuses
from toruscast_service.forecasters.status import Status
from toruscast_service.http.responses import documented_as
from toruscast_service.http.services import Using
from toruscast_service.storage.collection import utc_now

router = APIRouter(tags=["forecasters"])

Shown = Literal["all", "attention", "paused"]
_HOURS_AHEAD = (6, 12, 24)
_BATCH = 50


class FleetQuery(Record):
    q: Annotated[str, Field(max_length=100)] = ""
    """Words that a station's name or condition must all hold."""
    show: Shown = "all"
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    cursor: Annotated[str, Field(max_length=100)] = ""
    """From the link to the next page."""

    def link(self, start: int = 0, **changes: str) -> str:
        fields = self.model_copy(update={"cursor": str(start) if start > 0 else "", **changes})
        return f"/?{urlencode(fields.model_dump(exclude_defaults=True))}".removesuffix("?")


class _Row(NamedTuple):
    status: Status
    conditions: list[Condition]

    @property
    def urgency(self) -> int:
        first = self.conditions[0]
        return TONES.index(first.tone) if first.needs_attention else len(TONES)

    def holds(self, words: list[str]) -> bool:
        titles = (each.title for each in self.conditions)
        text = " ".join([self.status.name, self.status.dataset_name or "", *titles]).casefold()
        return all(word in text for word in words)

    def observed(self, now: datetime) -> dict[AngleName, outlook.Observed | None]:
        return outlook.observed(self.status, now)

    def coming(self, now: datetime) -> list[outlook.Entry]:
        if not self.status.forecast:
            return []
        entries = outlook.coming(outlook.view_of(self.status.forecast), now)
        return outlook.highlights(entries, now, _HOURS_AHEAD)


_FILTERS: dict[Shown, Callable[[_Row], bool]] = {
    "all": lambda row: True,
    "attention": lambda row: row.conditions[0].needs_attention,
    "paused": lambda row: row.status.paused,
}


@router.get("/", **documented_as("html"))
async def dashboard(
    query: Annotated[FleetQuery, Query()], services: Using, visit: Visiting
) -> Response:
    """A page with each station's condition and directions. Those that need attention are first."""
    fleet = await statuses.read(services.store, offload=services.offload)
    now, words = utc_now(), query.q.casefold().split()
    rows: list[_Row] = []
    for first in range(0, len(fleet), _BATCH):
        rows += (_Row(each, conditions_of(each, now)) for each in fleet[first : first + _BATCH])
        await asyncio.sleep(0)  # So that no forecast or append waits for a large fleet.
    rows.sort(key=lambda row: row.urgency)
    found = [row for row in rows if _FILTERS[query.show](row) and row.holds(words)]
    start = int(query.cursor) if query.cursor.isdecimal() else 0
    start = min(start, max(len(found) - 1, 0) // query.limit * query.limit)
    return page(
        "fleet.html",
        visit=visit,
        query=query,
        counts={show: sum(map(keeps, rows)) for show, keeps in _FILTERS.items()},
        worst_tone=rows[0].conditions[0].tone if rows and rows[0].urgency < len(TONES) else "well",
        found=len(found),
        start=start,
        rows=found[start : start + query.limit],
    )
