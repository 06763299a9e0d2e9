"""What a webhook can be told."""

from datetime import datetime
from typing import Any, Literal

from toruscast.records import Record

EventType = Literal[
    "job.ended",
    "forecast.issued",
    "forecaster.stale",
    "forecaster.failing",
    "forecaster.recovered",
    "watch.crossed",
    "memory.short",
    "memory.recovered",
]
Notice = Literal["webhook.test", "webhook.missed"]
"""Events about a webhook itself, which it gets without asking."""


class WebhookEvent(Record):
    """The body of a delivery."""

    id: str
    """The same in every repeat, and also in the `webhook-id` header."""
    type: EventType | Notice
    timestamp: datetime
    """When it happened."""
    data: dict[str, Any]
