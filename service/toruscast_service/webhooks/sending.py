"""Deliver what is due. Each webhook has a task of its own, so that none waits for another."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from ssl import SSLContext

import httpx
from redis import RedisError

from toruscast.errors import InputError
from toruscast_service.settings import Settings
from toruscast_service.storage.connection import Store
from toruscast_service.webhooks import outbox
from toruscast_service.webhooks.addresses import allowed_url
from toruscast_service.webhooks.outbox import ANSWER_SECONDS, Outbox, Outcome
from toruscast_service.webhooks.signing import signed_headers
from toruscast_service.webhooks.storage import WEBHOOKS, Webhook

_LONGEST_RETRY_AFTER_SECONDS = 3600
_HEADERS = {"Content-Type": "application/json", "User-Agent": "Toruscast", "Connection": "close"}

log = logging.getLogger(__name__)


class Sender:
    def __init__(self, settings: Settings) -> None:
        self._hosts = settings.webhook_hosts
        self._tasks: dict[str, asyncio.Task[None]] = {}

    @cached_property
    def _tls(self) -> SSLContext:
        return httpx.create_ssl_context()

    async def start_what_is_due(self, store: Store, now: datetime) -> None:
        self._tasks = {name: task for name, task in self._tasks.items() if not task.done()}
        for name, state in (await outbox.states(store, await WEBHOOKS.ids(store))).items():
            if state.missed > state.told and (
                news := await store.transact(Outbox(name).tell_of_missed)
            ):
                message = "A webhook missed %d events, since its backlog was full"
                log.error(message, news.count, extra={"webhook": name})
            if name not in self._tasks and state.is_due(now.timestamp()):
                self._tasks[name] = asyncio.create_task(self._drain(store, name, state.error))

    async def _drain(self, store: Store, name: str, known_error: str | None) -> None:
        box = Outbox(name)
        # If Redis fails, the hold runs out and the batch is sent again.
        with suppress(RedisError):
            while (batch := await store.transact(box.claim)) and (
                webhook := await WEBHOOKS.find(store, name)
            ):
                outcomes = await asyncio.gather(
                    *(self._try(webhook, *event) for event in batch.bodies.items())
                )
                await store.transact(box.settle, batch, outcomes)
                if (error := outcomes[-1].error) and error != known_error:
                    log.warning("A delivery failed. %s", error, extra={"webhook": name})
                    known_error = error

    async def _try(self, webhook: Webhook, event_id: str, body: bytes) -> Outcome:
        """No error quotes the URL or the answer, since either may hold a token."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                return _judged(await self._post(webhook, event_id, body))
        except InputError as refusal:
            return Outcome(None, str(refusal))
        except TimeoutError:
            return Outcome(None, f"The receiver gave no answer within {ANSWER_SECONDS} s.")
        except httpx.ConnectError as error:
            return Outcome(None, f"Could not connect to the receiver: {error}.")
        except Exception as error:
            return Outcome(None, f"The exchange broke off with {type(error).__name__}.")

    async def _post(self, webhook: Webhook, event_id: str, body: bytes) -> httpx.Response:
        url = allowed_url(webhook.url, self._hosts)
        headers = _HEADERS | signed_headers(webhook.secret, event_id, int(time.time()), body)
        request = httpx.Request("POST", url, headers=headers, content=body)
        if url.userinfo:
            request = next(httpx.BasicAuth(url.username, url.password).auth_flow(request))
        # Unlike a client, a transport follows no redirect, uses no proxy and logs no URL.
        # The answer's body is never read, so an endless one costs nothing.
        async with httpx.AsyncHTTPTransport(verify=self._tls) as transport:
            return await transport.handle_async_request(request)


def _judged(response: httpx.Response) -> Outcome:
    status = response.status_code
    if response.is_success:
        return Outcome(status, None)
    advice = "; redirects are not followed, so give the final URL" if response.is_redirect else ""
    asked = response.headers.get("Retry-After", "")
    seconds = min(float(asked), _LONGEST_RETRY_AFTER_SECONDS) if asked.isdecimal() else 0
    return Outcome(status, f"The receiver answered {status}{advice}.", seconds)
