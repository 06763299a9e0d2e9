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


@dataclass(frozen=True)
class Pager:
    services: Using
    limit: Annotated[int, Query(ge=1, le=200)] = 50
    cursor: Annotated[
        str | None, Query(max_length=100, description="The `next_cursor` of the page before.")
    ] = None

    async def of(self, collection: Collection[Any], show: Callable[[str], Awaitable[T]]) -> Page[T]:
        """Show each id on this page, but for those that are deleted meanwhile."""
        ids = await collection.ids(self.services.store, after=self.cursor, limit=self.limit + 1)
        page = ids[: self.limit]
        shown = await asyncio.gather(*(_unless_gone(show(record_id)) for record_id in page))
        return Page(
            items=[item for item in shown if item is not None],
            next_cursor=page[-1] if len(ids) > self.limit else None,
        )

    async def of_records(self, collection: Collection[S], view: Callable[[S], T]) -> Page[T]:
        async def show(record_id: str) -> T:
            return view(await collection.get(self.services.store, record_id))

        return await self.of(collection, show)


async def _unless_gone(item: Awaitable[T]) -> T | None:
    try:
        return await item
    except NotFoundError:
        return None


Paging = Annotated[Pager, Depends()]
