"""Lists, a page at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query

from toruscast_service.errors import NotFoundError
from toruscast_service.http.services import Using
from toruscast_service.schemas.common import Page
from toruscast_service.storage.collection import Collection, S

T = TypeVar("T")

MAX_LIMIT = 200
MAX_EXAMINED = 5000

NameFilter = Annotated[
    str | None, Query(max_length=200, description="Only those whose name holds this, in any case.")
]


@dataclass(frozen=True)
class Pager:
    services: Using
    limit: Annotated[int, Query(ge=1, le=MAX_LIMIT)] = 50
    cursor: Annotated[
        str | None, Query(max_length=100, description="The `next_cursor` of the page before.")
    ] = None

    async def of(
        self,
        collection: Collection[Any],
        show: Callable[[str], Awaitable[T | None]],
    ) -> Page[T]:
        """Show each id in turn until the page is full.

        `show` gives None for one that a filter leaves out. One that is deleted meanwhile is left
        out too. So that a request stays short, a page may end early, and then has a cursor.
        """
        items: list[T] = []
        cursor, step, seen = self.cursor, self.limit, 0
        while True:
            ids = await collection.ids(self.services.store, after=cursor, limit=step + 1)
            shown = await asyncio.gather(*(_unless_gone(show(each)) for each in ids[:step]))
            for cursor, item in zip(ids, shown, strict=False):  # noqa: B007
                items += [] if item is None else [item]
                if len(items) == self.limit:
                    break
            seen, step = seen + step, MAX_LIMIT
            if not ids or cursor == ids[-1]:
                return Page(items=items, next_cursor=None)
            if len(items) == self.limit or seen >= MAX_EXAMINED:
                return Page(items=items, next_cursor=cursor)

    async def of_records(
        self,
        collection: Collection[S],
        view: Callable[[S], T],
        keep: Callable[[S], bool] = lambda record: True,
    ) -> Page[T]:
        async def show(record_id: str) -> T | None:
            record = await collection.get(self.services.store, record_id)
            return view(record) if keep(record) else None

        return await self.of(collection, show)


def name_matches(wanted: str | None, name: str | None) -> bool:
    """Whether a `NameFilter` lets this name through."""
    return not wanted or wanted.casefold() in (name or "").casefold()


async def _unless_gone(item: Awaitable[T]) -> T | None:
    try:
        return await item
    except NotFoundError:
        return None


Paging = Annotated[Pager, Depends()]
