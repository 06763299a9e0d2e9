"""Webhooks and their deliveries, as requests and answers."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from toruscast.records import Record
from toruscast_service.schemas.common import NAME_PATTERN
from toruscast_service.schemas.events import EventType, WebhookEvent
from toruscast_service.webhooks.signing import signing_key

_Name = Annotated[str, Field(pattern=NAME_PATTERN)]


def _usable_secret(secret: str) -> str:
    signing_key(secret)
    return secret


class Subscription(Record):
    events: tuple[EventType, ...] = Field(min_length=1, max_length=50)
    forecasters: tuple[_Name, ...] | None = Field(None, min_length=1, max_length=2000)
    """Send only what is about these, and events about memory. By default, there is no limit."""


class WebhookSettings(Subscription):
    url: str = Field(max_length=2000, repr=False)
    """Where to POST. Its host must be in TORUSCAST_WEBHOOK_HOSTS."""
    secret: Annotated[str, Field(max_length=400), AfterValidator(_usable_secret)] | None = Field(
        None, repr=False
    )
    """`whsec_` and then at least 16 random bytes in base64. A change may leave it out."""

    @model_validator(mode="before")
    @classmethod
    def _without_what_is_only_shown(cls, body: Any) -> Any:
        """So that what GET gave can be edited and PUT back."""
        shown = WebhookView.model_fields.keys() - cls.model_fields.keys()
        return {k: v for k, v in body.items() if k not in shown} if isinstance(body, dict) else body


class WebhookView(Subscription):
    name: str
    url: str
    """With `***` for all but its scheme, host and port, since the rest may hold a token."""
    created_at: datetime
    pending: int
    """Events that are still to be delivered."""
    delivered: int
    failed: int
    """Events that were given up after a week of tries."""
    missed: int
    """Events that were not kept, since its backlog was full."""
    error: str | None
    """Why the latest tries failed. None once one has succeeded."""


class Tries(Record):
    status: Literal["pending", "delivered", "failed"] = "pending"
    tries: int = 0
    last_try_at: datetime | None = None
    response_status: int | None = None
    """The receiver's answer to the last try, if it gave one."""
    error: str | None = None
    """Why the last try failed."""


class Delivery(Tries):
    id: str
    """The event's id."""
    event: WebhookEvent


class WebhookTest(Record):
    """The data of a `webhook.test` event."""

    webhook: str


class MissedEvents(Record):
    """The data of a `webhook.missed` event."""

    webhook: str
    count: int
    first: datetime
    """When the first of them happened."""
    last: datetime
