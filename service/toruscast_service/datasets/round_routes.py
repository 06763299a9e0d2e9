"""Append to many datasets in one call."""

import asyncio
from collections import defaultdict
from http import HTTPStatus
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Query, Request, Response
from pydantic import ConfigDict, Field
from redis import RedisError

from toruscast.records import Record
from toruscast_service.datasets import revisions, sent_rows
from toruscast_service.datasets.schemas import (
    MAX_APPENDS,
    Appended,
    AppendedRound,
    AppendOptions,
    EditCounts,
    Round,
)
from toruscast_service.http import examples
from toruscast_service.http.bodies import documented_body, read_body, strict_json
from toruscast_service.http.offload import LIGHT_BYTES
from toruscast_service.http.problems import problem_for, problem_of
from toruscast_service.http.responses import json_response
from toruscast_service.http.services import Services, Using
from toruscast_service.schemas.common import Fault, Id, Problem
from toruscast_service.schemas.messages import parse

router = APIRouter(tags=["datasets"])

# Enough to work on one while others wait for Redis's disk, and too few to stall other requests.
_AT_ONCE = 4
# A client that sees one of these sends the round again, which is harmless and may mend it.
_PASSING = (HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS)
_EXAMPLE = {"appends": [{"dataset": "DATASET_ID", "series": examples.NEXT_ROW}]}


class _Addressed(Record):
    model_config = ConfigDict(extra="allow")

    dataset: Id


class _Envelope(Record):
    """Of a `Round`, only what it takes to read each append apart from the others."""

    appends: Annotated[list[_Addressed], Field(max_length=MAX_APPENDS)]


@router.post(
    "/v1/observations",
    response_model=AppendedRound,
    openapi_extra=documented_body(Round, one_station=_EXAMPLE),
)
async def append_round(
    request: Request, services: Using, query: Annotated[AppendOptions, Query()]
) -> Response:
    """Append to many datasets. Each append is stored whole or refused whole, by itself.

    If any is refused, the answer is a problem whose `errors` list those. All others are stored.
    """
    appends = await read_body(request, services, _split)
    outcomes = await _append_all(services, appends, query)
    refused = {i: each for i, each in enumerate(outcomes) if isinstance(each, Problem)}
    if not refused:
        return json_response(AppendedRound(appends=outcomes).model_dump_json().encode())
    faults = [
        Fault(field=f"appends[{i}]", detail=f"Dataset {appends[i][0]}: {p.detail}", type=p.type)
        for i, p in refused.items()
    ]
    statuses = {problem.status for problem in refused.values()}
    others = "would be" if query.dry_run else "were"
    return problem_of(
        next((each for each in (*_PASSING, 507, 500) if each in statuses), HTTPStatus.CONFLICT),
        f"{len(refused):,} of {len(appends):,} appends were refused, and are listed in `errors`; "
        f"all others {others} stored. Sending them again is harmless. {faults[0].detail}",
        kind="appends-refused",
        faults=faults,
    )


def _split(body: bytes) -> list[tuple[str, bytes]]:
    strict_json(body)
    appends = parse(_Envelope, body).appends
    return [(each.dataset, orjson.dumps(each.model_extra)) for each in appends]


async def _append_all(
    services: Services, appends: list[tuple[str, bytes]], query: AppendOptions
) -> list[Any]:
    """Each one's counts or its problem. Those for one dataset go in the order of sending."""
    by_dataset: dict[str, list[int]] = defaultdict(list)
    for number, (dataset_id, _) in enumerate(appends):
        by_dataset[dataset_id].append(number)
    waiting, outcomes = iter(by_dataset.values()), list[Any]([None] * len(appends))
    outage: list[Problem] = []

    async def work() -> None:
        for number in (number for numbers in waiting for number in numbers):
            try:
                outcomes[number] = (
                    outage[0] if outage else await _append(services, *appends[number], query)
                )
            except Exception as error:
                outcomes[number] = problem = problem_for(error).problem
                # Without Redis, each of the rest would only wait out a timeout of its own.
                if isinstance(error, RedisError) and problem.status == 503:
                    outage.append(problem)

    await asyncio.gather(*(work() for _ in range(_AT_ONCE)))
    return outcomes


async def _append(
    services: Services, dataset_id: str, body: bytes, query: AppendOptions
) -> Appended:
    dataset = await revisions.editable(services, dataset_id)
    sent, options = await services.offload.run(
        sent_rows.read_series, body, dataset, light=len(body) <= LIGHT_BYTES
    )
    edited = await revisions.append(services, dataset_id, sent, options | query)
    return Appended(
        dataset=dataset_id, revision=edited.revision, **dict(edited.narrowed(EditCounts))
    )
