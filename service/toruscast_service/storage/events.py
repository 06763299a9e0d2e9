"""Commit an event with its cause. It waits in the outbox of each webhook that listens for it."""

from toruscast.records import Record
from toruscast_service.schemas.events import EventType, Notice, WebhookEvent
from toruscast_service.storage.collection import new_id, utc_now
from toruscast_service.storage.keys import key
from toruscast_service.storage.transaction import Transaction


def listeners_key(event_type: EventType) -> str:
    """For each webhook that wants this type: the forecasters that it is limited to, if any."""
    return key("listeners", event_type)


def new_event(event_type: EventType | Notice, data: Record) -> WebhookEvent:
    fields = data.model_dump(mode="json")
    return WebhookEvent(id=f"evt_{new_id()}", type=event_type, timestamp=utc_now(), data=fields)


def emit(
    transaction: Transaction, event_type: EventType, data: Record, *, forecaster: str | None = None
) -> None:
    """Tell the webhooks, if and when the transaction commits. It never makes the commit fail.

    Args:
        transaction: The one that writes the event's cause.
        event_type: What happened.
        data: The event's `data`. Keep it small, since a webhook's backlog is limited in bytes.
        forecaster: The one that the event is about, for webhooks that are limited to some.
    """
    event = new_event(event_type, data)
    audience = listeners_key(event_type), forecaster or ""
    transaction.write("EVENT", *audience, event.id, event.model_dump_json())
