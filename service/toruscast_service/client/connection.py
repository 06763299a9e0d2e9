"""What the client's methods share: its connection, and how requests are put together."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import quote

from toruscast.forecast.events import Event
from toruscast_service.client.transport import parsed
from toruscast_service.schemas.columns import PairColumns, SeriesColumns
from toruscast_service.schemas.common import Page
from toruscast_service.schemas.inputs import GuidanceColumns

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

Source = PairColumns | SeriesColumns | str
"""Data to send with a request, or the id of a stored dataset."""
File = Path | str | bytes
"""A path, or a file's content."""
Sources = Mapping[str, GuidanceColumns]
"""Weather models' runs, by the name of their source."""
Neighbours = Mapping[str, SeriesColumns | str]
"""Other stations by name: each its observations, or the id of a stored dataset."""
Resource = Literal["datasets", "models", "jobs", "forecasters", "webhooks"]
Events = Sequence[Event | Mapping[str, Sequence[float]]]


class Connection:
    _send: Callable[..., bytes]

    def _call(self, schema: type[T], method: str, path: str, body: Any = None, **more: Any) -> T:
        answer: T = parsed(schema, self._send(method, path, body, **more))
        return answer

    def _all(self, schema: type[Page[T]], path: str, **query: Any) -> Iterator[T]:
        cursor = None
        while True:
            page = self._call(schema, "GET", path, query=query | {"cursor": cursor})
            yield from page.items
            if (cursor := page.next_cursor) is None:
                return

    def _frame(self, path: str, **query: Any) -> "pd.DataFrame":
        """Through Parquet, which keeps each column's type, and Polars, which needs no pyarrow."""
        import pandas as pd
        import polars as pl

        table = pl.read_parquet(self._send("GET", path, query=query | {"format": "parquet"}))
        frame = pd.DataFrame({column.name: column.to_numpy() for column in table})
        for name in frame.select_dtypes("datetime"):
            frame[name] = frame[name].dt.tz_localize("UTC")
        return frame


def path_of(resource: Resource, name: str, *rest: str) -> str:
    return "/".join(("/v1", resource, escaped(name), *rest))


def escaped(name: str) -> str:
    # Dots are escaped too, or a name of ".." would climb out of its route.
    return quote(name, safe="").replace(".", "%2E")


def body_of(
    data: Source, guidance: Sources | None = None, neighbours: Neighbours | None = None
) -> dict[str, Any]:
    shape = "pairs" if isinstance(data, PairColumns) else "series"
    inputs = {"guidance": guidance, "neighbours": neighbours}
    given = {name: dict(each) for name, each in inputs.items() if each}
    return {"dataset" if isinstance(data, str) else shape: data, **given}


def contents(file: File | Sequence[File]) -> list[bytes]:
    files = [file] if isinstance(file, PathLike | str | bytes) else file
    return [each if isinstance(each, bytes) else Path(each).read_bytes() for each in files]
