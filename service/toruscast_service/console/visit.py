"""What every page needs to know: who is looking, and whether the service can do its work."""

from typing import Annotated, NamedTuple

from fastapi import Depends, Request

from toruscast.reports.pages import listing
from toruscast_service.console.conditions import Condition, Tone
from toruscast_service.datasets.storage import DATASETS
from toruscast_service.http.services import Using
from toruscast_service.schemas.memory import Memory, MemoryUser
from toruscast_service.storage import memory, presence
from toruscast_service.storage.broker import LANES
from toruscast_service.storage.connection import Store

_LARGEST_SHOWN = 3


class Visit(NamedTuple):
    may_write: bool
    warnings: list[Condition]


async def _visit(request: Request, services: Using) -> Visit:
    warnings = []
    report = await memory.report(services.store)
    if report.warning:
        warnings.append(await _short_of_memory(services.store, report))
    if not all([await presence.alive(services.store, lane) for lane in LANES]):
        reason = "Fits and backtests may wait until “toruscast worker” is started."
        warnings.append(Condition("alarm", "A worker is down", reason))
    return Visit(request.scope["toruscast.caller"].may_write, warnings)


async def _short_of_memory(store: Store, report: Memory) -> Condition:
    async def told(user: MemoryUser) -> str:
        is_dataset = user.kind in ("observations", "runs")
        dataset = await DATASETS.find(store, user.name) if is_dataset else None
        name = dataset and (listing(dataset.forecasters) or dataset.name)
        return f"{user.kind} of {name or user.name}, {user.bytes / 1e6:,.1f} MB"

    largest = "; ".join([await told(user) for user in report.largest[:_LARGEST_SHOWN]])
    sentences = report.warning, largest and f"The largest users are: {largest}.", report.remedy
    tone: Tone = "caution" if report.level == "short" else "alarm"
    return Condition(tone, "Memory is short", " ".join(filter(None, sentences)))


Visiting = Annotated[Visit, Depends(_visit)]
