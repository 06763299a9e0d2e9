"""Limit what a client's connection can hold: uvicorn bounds neither headers nor a stall."""

import asyncio
from typing import Any, cast

from starlette.exceptions import HTTPException
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from toruscast_service.http.problems import problem_for
from toruscast_service.settings import Settings, open_file_limit

MAX_HEADER_BYTES = 32 * 1024
MAX_HEADERS = 100
MIN_BYTES_PER_SECOND = 500
_MAX_PIPELINED = 16
_CONNECTIONS_BESIDES_WAITING = 2000
# The kernel takes more of an answer only in large steps, so a slow reader seems to stall.
_LONGER_FOR_ANSWERS = 3

_LARGE_HEADERS = (
    f"A request may have {MAX_HEADERS} headers, of {MAX_HEADER_BYTES // 1024} kB in all with its "
    "URL; send fewer or shorter ones."
)
_STALLED = (
    "The request stalled; send its headers at once, and its body at "
    f"{MIN_BYTES_PER_SECOND} bytes a second or more."
)


class BoundedConnection(HttpToolsProtocol):
    def __init__(self, settings: Settings, **options: Any) -> None:
        super().__init__(**options)
        self._settings = settings
        self._header_bytes = 0
        self._moved_bytes = 0
        self._unsent_bytes = 0
        self._stalled_seconds = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(1, self._check_pace)
        # Each connection may need a file for its body too, and Redis needs its share.
        wanted = self._settings.max_waiting_clients + _CONNECTIONS_BESIDES_WAITING
        if len(self.connections) > min(wanted, open_file_limit() // 3):
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # In pieces, so that the parser never takes in more of a header than is allowed.
        while data and not self.transport.is_closing():
            room = MAX_HEADER_BYTES - self._header_bytes
            if room == 0:
                return self._close_with(431, _LARGE_HEADERS)
            piece, data = data[:room], data[room:]
            self._header_bytes += len(piece)
            super().data_received(piece)
        return None

    def on_header(self, name: bytes, value: bytes) -> None:
        super().on_header(name, value)
        if len(self.headers) > MAX_HEADERS or len(self.pipeline) > _MAX_PIPELINED:
            self._close_with(431, _LARGE_HEADERS)
            raise ValueError("Raised to stop the parser")

    def on_headers_complete(self) -> None:
        self._header_bytes = self._stalled_seconds = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        if not self.cycle.response_complete:
            self._moved_bytes += len(body)
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        self._close_with(400, "This is not a well-formed HTTP request.")

    @property
    def _in_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    @property
    def _waits_for_client(self) -> bool:
        if self.transport.get_write_buffer_size():
            return True
        if not self._in_request:
            # Between requests, uvicorn's own timer runs until the first byte comes.
            return self.timeout_keep_alive_task is None
        held_up_by_us = self.flow.read_paused or self.cycle.waiting_for_100_continue
        return self.cycle.more_body and not held_up_by_us

    def _check_pace(self) -> None:
        self._timer = self.loop.call_later(1, self._check_pace)
        unsent, patience = self.transport.get_write_buffer_size(), self._settings.stall_seconds
        self._moved_bytes += abs(unsent - self._unsent_bytes)
        self._unsent_bytes = unsent
        if self._moved_bytes >= MIN_BYTES_PER_SECOND * patience or not self._waits_for_client:
            self._moved_bytes = self._stalled_seconds = 0
        elif self._stalled_seconds >= patience * (_LONGER_FOR_ANSWERS if unsent else 1):
            self._close_with(408, _STALLED)
        else:
            self._stalled_seconds += 1

    def _make_room(self) -> None:
        """Close the connection that has stalled longest, or an idle one, or else this one."""
        others = cast(set[BoundedConnection], self.connections) - {self}
        spare = [each for each in others if each._waits_for_client or not each._in_request]
        chosen = max(
            spare, key=lambda each: (each._stalled_seconds, not each._in_request), default=self
        )
        self.connections.discard(chosen)
        chosen._close_with(429, "The service has too many connections; try again shortly.")

    def _close_with(self, status: int, detail: str) -> None:
        """Close at once. Say why, unless the client would take it for another request's answer."""
        if self._in_request:
            unanswered = self.cycle.more_body and not (self.cycle.response_started or self.pipeline)
        else:
            unanswered = self.scope is not (self.cycle and self.cycle.scope) or status == 400
        if unanswered and not self.transport.is_closing():
            response = problem_for(HTTPException(status, detail))
            headers = (*response.raw_headers, (b"connection", b"close"))
            lines = [STATUS_LINE[status], *(b"%s: %s\r\n" % header for header in headers)]
            self.transport.write(b"".join([*lines, b"\r\n", response.body]))
        self.transport.close()
        if self.transport.get_write_buffer_size():
            self.transport.abort()
