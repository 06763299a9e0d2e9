"""The client's methods for webhooks and their deliveries."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toruscast_service.client.connection import (
    Connection,
    escaped,
    path_of,
)
from toruscast_service.schemas.common import Page
from toruscast_service.schemas.events import EventType
from toruscast_service.webhooks.schemas import Delivery, WebhookView

if TYPE_CHECKING:
    pass


class Webhooks(Connection):
    def put_webhook(
        self,
        name: str,
        url: str,
        events: Sequence[EventType],
        *,
        secret: str | None = None,
        forecasters: Sequence[str] | None = None,
    ) -> WebhookView:
        """Create or change a webhook. It is told of what happens from now on.

        Args:
            name: The webhook's name.
            url: Where to POST. Its host must be in `TORUSCAST_WEBHOOK_HOSTS`.
            events: The types of event to send, such as `job.ended`.
            secret: `whsec_` and at least 16 random bytes in base64. A change may leave it out.
            forecasters: Send only what is about these. By default there is no limit.

        Returns:
            The webhook, without its secret.
        """
        body = {"url": url, "events": events, "secret": secret, "forecasters": forecasters}
        return self._call(WebhookView, "PUT", path_of("webhooks", name), body)

    def webhook(self, name: str) -> WebhookView:
        """Look a webhook up.

        Args:
            name: The webhook's name.

        Returns:
            Its settings, and how its deliveries have gone.
        """
        return self._call(WebhookView, "GET", path_of("webhooks", name))

    def webhooks(self) -> Iterator[WebhookView]:
        """List the webhooks.

        Returns:
            All of them by name, fetched a page at a time.
        """
        return self._all(Page[WebhookView], "/v1/webhooks")

    def test_webhook(self, name: str) -> Delivery:
        """Send a webhook a `webhook.test` event.

        Args:
            name: The webhook's name.

        Returns:
            The delivery, which is usually still pending.
        """
        return self._call(Delivery, "POST", path_of("webhooks", name, "test"))

    def deliveries(self, name: str) -> Iterator[Delivery]:
        """List a webhook's pending and recent deliveries.

        Args:
            name: The webhook's name.

        Returns:
            Each event with how its tries have gone, newest first.
        """
        return self._all(Page[Delivery], path_of("webhooks", name, "deliveries"))

    def delivery(self, name: str, event: str) -> Delivery:
        """Look a delivery up.

        Args:
            name: The webhook's name.
            event: The event's id.

        Returns:
            The event, and how its tries have gone.
        """
        return self._call(Delivery, "GET", path_of("webhooks", name, "deliveries", escaped(event)))

    def resend(self, name: str, event: str) -> Delivery:
        """Send an event again now, with the same id and body.

        Args:
            name: The webhook's name.
            event: The event's id.

        Returns:
            The delivery, which is pending again.
        """
        path = path_of("webhooks", name, "deliveries", escaped(event), "resend")
        return self._call(Delivery, "POST", path)
