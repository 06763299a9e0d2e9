"""Stored webhooks: creating, changing and deleting them."""

from typing import get_args

from pydantic import Field

from toruscast.errors import InputError
from toruscast_service.errors import ConflictError
from toruscast_service.schemas.events import EventType
from toruscast_service.storage import events
from toruscast_service.storage.collection import Collection, Stored
from toruscast_service.storage.connection import Store
from toruscast_service.storage.transaction import Transaction
from toruscast_service.webhooks import addresses
from toruscast_service.webhooks.outbox import Outbox
from toruscast_service.webhooks.schemas import (
    Subscription,
    WebhookSettings,
    WebhookTest,
    WebhookView,
)

MAX_WEBHOOKS = 100


class Webhook(Stored):
    subscription: Subscription
    url: str = Field(repr=False)
    secret: str = Field(repr=False)


WEBHOOKS = Collection("webhook", Webhook, newest_first=False)


async def view(store: Store, name: str) -> WebhookView:
    webhook, state = await WEBHOOKS.get(store, name), await Outbox(name).state(store)
    return WebhookView(
        **dict(webhook.subscription),
        name=name,
        url=addresses.shown(webhook.url),
        created_at=webhook.created_at,
        pending=state.pending,
        delivered=state.delivered,
        failed=state.failed,
        missed=state.missed,
        error=state.error,
    )


async def put(transaction: Transaction, name: str, settings: WebhookSettings) -> bool:
    """Create or change a webhook. True if it is new. What is pending goes to the new URL."""
    old = await WEBHOOKS.find(transaction, name)
    url = old.url if old and settings.url == addresses.shown(old.url) else settings.url
    addresses.allowed_url(url, transaction.store.settings.webhook_hosts)
    secret = settings.secret or (old and old.secret)
    if not secret:
        raise InputError(
            "secret: a new webhook needs one; "
            'make it with `echo "whsec_$(openssl rand -base64 32)"`.'
        )
    if old is None and await transaction.read("ZCARD", WEBHOOKS.index) >= MAX_WEBHOOKS:
        raise ConflictError(f"There are {MAX_WEBHOOKS} webhooks, which is the limit; delete one.")
    new = Webhook(id=name, subscription=settings.narrowed(Subscription), url=url, secret=secret)
    WEBHOOKS.put(transaction, new.changed(created_at=(old or new).created_at), replacing=old)
    _unsubscribe(transaction, name)
    for event_type in settings.events:
        limited = settings.forecasters and not event_type.startswith("memory.")
        names = f" {' '.join(settings.forecasters or ())} " if limited else ""
        transaction.write("HSET", events.listeners_key(event_type), name, names)
    Outbox(name).resume(transaction)
    return old is None


async def delete(transaction: Transaction, name: str) -> None:
    WEBHOOKS.remove(transaction, await WEBHOOKS.get(transaction, name))
    _unsubscribe(transaction, name)
    transaction.write("DEL", *Outbox(name).keys)


def _unsubscribe(transaction: Transaction, name: str) -> None:
    for event_type in get_args(EventType):
        transaction.write("HDEL", events.listeners_key(event_type), name)


async def send_test(transaction: Transaction, name: str) -> str:
    """Queue a `webhook.test` event, and give its id."""
    await WEBHOOKS.get(transaction, name)
    transaction.needs_room()
    event, outbox = events.new_event("webhook.test", WebhookTest(webhook=name)), Outbox(name)
    outbox.add(transaction, event)
    outbox.resume(transaction)
    return event.id


async def resend(transaction: Transaction, name: str, event_id: str) -> None:
    await WEBHOOKS.get(transaction, name)
    await Outbox(name).send_again(transaction, event_id)
