"""Every forecaster's present forecast, in one call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response

from toruscast.circular.angles import ANGLE_NAMES, FULL_TURN, Units
from toruscast.io.writing import OutputTable
from toruscast_service.forecasters import status
from toruscast_service.forecasters.fleet_schemas import FleetForecast, StateFilter
from toruscast_service.forecasters.forecast_schemas import ForecastView
from toruscast_service.forecasters.status import Status
from toruscast_service.forecasters.storage import FORECASTERS
from toruscast_service.http.paging import NameFilter, Paging, name_matches
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Using
from toruscast_service.http.tables import TABLES, table_format, table_response
from toruscast_service.schemas.common import AnswerFormat, Page
from toruscast_service.schemas.outputs import Fields

router = APIRouter(tags=["forecasters"])

_NO_FORECAST = dict.fromkeys(FleetForecast.model_fields.keys() & ForecastView.model_fields)
_COLUMNS = {
    "forecaster": "O",
    "time": "M8[s]",
    "lead": "m8[s]",
    "valid_time": "M8[s]",
    **{name + part: "f8" for name in ANGLE_NAMES for part in ("", "_arc")},
    "level": "f8",
    "version": "i8",
    "observed_at": "M8[s]",
    "stale": "?",
    "verified": "?",
    "state": "O",
    "refusal": "O",
}


@dataclass(frozen=True)
class Selection:
    """The forecasters that a list is to show."""

    pager: Paging
    name: NameFilter = None
    forecaster: Annotated[
        list[str] | None, Query(description="Only those with exactly one of these names.")
    ] = None
    state: Annotated[
        list[StateFilter] | None, Query(description="Only those in any of these states.")
    ] = None

    async def names(self) -> list[str]:
        """All that follow the cursor."""
        store = self.pager.services.store
        names = await FORECASTERS.ids(store, after=self.pager.cursor)
        names = [name for name in names if name_matches(self.name, name)]
        names = sorted({*names} & {*self.forecaster}) if self.forecaster else names
        if not self.state:
            return names
        found = await status.read(store, names, patience=None if "stale" in self.state else 0)
        return [s.name for s in found if {s.state, s.stale and "stale"} & {*self.state}]

    async def page(self) -> tuple[list[str], str | None]:
        """With the cursor of the next."""
        names, limit = await self.names(), self.pager.limit
        return names[:limit], names[limit - 1] if len(names) > limit else None


Selecting = Annotated[Selection, Depends()]


@router.get("/v1/forecasts", response_model=Page[FleetForecast], responses=TABLES)
async def list_forecasts(
    request: Request,
    services: Using,
    selection: Selecting,
    units: Units = "degrees",
    format: AnswerFormat = None,
) -> Response:
    """Each forecaster's present forecast, by name. One that has none is listed with why.

    A file has a row for each forecast and lead, and every forecaster unless `limit` is given.
    """
    wanted = table_format(request)
    is_whole = wanted and "limit" not in request.query_params
    names, cursor = (await selection.names(), None) if is_whole else await selection.page()
    statuses = await status.read(services.store, names, offload=services.offload, patience=None)
    items = [_item(each, units) for each in statuses]
    if wanted:
        return await table_response(services, wanted, "forecasts", _tabulate, items, units)
    return json_response({"items": items, "next_cursor": cursor})


def _item(station: Status, units: Units) -> Fields:
    forecast = station.forecast
    return {
        "name": station.name,
        "dataset": station.dataset,
        "state": station.state,
        "reason": station.reason,
        "refusal": station.refusal,
        **(_in_units(forecast, units) if forecast else _NO_FORECAST),
    }


def _in_units(forecast: Fields, units: Units) -> Fields:
    """From degrees."""

    def converted(fields: Fields, names: Sequence[str] = ANGLE_NAMES) -> Fields:
        scale = FULL_TURN[units] / FULL_TURN["degrees"]
        return fields | {n: np.array(fields[n], float) * scale for n in names if fields[n]}

    if units == "degrees":
        return forecast
    survivor = forecast["survivor"] and converted(forecast["survivor"], ("direction", "arcs"))
    arcs = converted(forecast["arcs"])
    return converted(forecast) | {"units": units, "arcs": arcs, "survivor": survivor}


def _tabulate(items: Sequence[Fields], units: Units) -> OutputTable:
    parts = [part for item in items for part in _rows(item)]
    sizes = [len(part.get("valid_time", [None])) for part in parts]
    columns = {name: np.empty(sum(sizes), dtype) for name, dtype in _COLUMNS.items()}
    for part, stop, size in zip(parts, np.cumsum(sizes), sizes, strict=True):
        for name, column in columns.items():
            column[stop - size : stop] = part.get(name)
    return OutputTable(columns | {"lead": columns["valid_time"] - columns["time"]}, units)


def _rows(item: Fields) -> Iterator[dict[str, Any]]:
    """The rows of a forecast, and those of its survivor. What is left out stays empty."""
    station = {"forecaster": item["name"], "state": item["state"], "version": item["version"] or 0}
    if item["refusal"]:
        yield station | {"refusal": item["refusal"], "stale": True}
        return
    verified = [lead not in item["unverified_leads"] for lead in item["leads"]]
    station |= {"level": item["arcs"]["level"], "verified": verified}

    def times(forecast: Fields, issued_at: str) -> dict[str, Any]:
        return {
            "time": issued_at.removesuffix("Z"),
            "observed_at": forecast["observed_at"].removesuffix("Z"),
            "valid_time": [time.removesuffix("Z") for time in forecast["valid_time"]],
            "stale": forecast["stale"],
        }

    directions = {name: item[name] for name in ANGLE_NAMES}
    arcs = {f"{name}_arc": item["arcs"][name] for name in ANGLE_NAMES}
    yield station | times(item, item["issued_at"]) | directions | arcs
    if alone := item["survivor"]:
        values = {alone["angle"]: alone["direction"], f"{alone['angle']}_arc": alone["arcs"]}
        yield station | times(alone, alone["observed_at"]) | values
