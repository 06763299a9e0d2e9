"""A webhook's receiver on loopback, which checks signatures with the scheme's own library."""

import base64
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import standardwebhooks

from tests.service.requests import ok
from tests.service.stack import eventually

SECRET = "whsec_" + base64.b64encode(b"generated for the tests only").decode()


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.closing = answer, threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        """The handler of each request, with its `path`, `headers`, `body` and `status`."""

    def subscribe(self, http, name, *events, **settings):
        body = {"url": f"{self.url}/", "events": events, "secret": SECRET} | settings
        return ok(http.put(f"/v1/webhooks/{name}", json=body), 201)

    def events(self, event_type=None):
        """Those that it has accepted, once each. A wrong signature raises."""
        accepted = [call for call in list(self.calls) if call.status == 204]
        checker = standardwebhooks.Webhook(SECRET)
        by_id = {c.headers["webhook-id"]: c.event(checker) for c in accepted}
        return [event for event in by_id.values() if event_type in (None, event["type"])]

    def wait_for(self, count, event_type=None):
        eventually(lambda: len(self.events(event_type)) >= count)
        return self.events(event_type)


class _Handler(BaseHTTPRequestHandler):
    status = _event = None

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        self.body = self.rfile.read(length)
        if len(self.body) < length:
            return
        with suppress(ValueError, standardwebhooks.WebhookVerificationError):
            # Now, since a signature is good for only five minutes.
            self.event(standardwebhooks.Webhook(SECRET))
        self.server.calls.append(self)
        with suppress(OSError):
            self.server.answer(self)

    def event(self, checker):
        self._event = self._event or checker.verify(self.body, dict(self.headers))
        return self._event

    def reply(self, status, **headers):
        self.status = status
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def log_message(self, *message):
        pass


def accept(call):
    call.reply(204)


def refuse(call):
    call.reply(500)


def hang(call):
    call.server.closing.wait()


@contextmanager
def receiving(answer=accept):
    with Receiver(answer) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.01]).start()
        try:
            yield receiver
        finally:
            receiver.closing.set()
            receiver.shutdown()
