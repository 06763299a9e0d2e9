"""Clients that are slow, stall, or send too much at once."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from tests.service.requests import LONG_STUDY, fit, ok, pairs, problem
from tests.service.stack import PATIENCE_SECONDS, WAIT, eventually, frozen, serving

pytestmark = pytest.mark.slow

MB = 10**6
ONE_ROW = {"units": "degrees", "x": {"phi": [10], "theta": [20]}}
# So that the API takes 100 connections.
FEW_FILES = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (300, 300))"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    settings = {"stall_seconds": 3, "max_body_size": 8 * MB, "workers": 1}
    with serving(tmp_path_factory.mktemp("stalls"), prelude=FEW_FILES, **settings) as started:
        yield started


@pytest.fixture(scope="module")
def predict(stack):
    return f"/v1/models/{fit(stack.http, pairs=pairs())['model_id']}/predict"


@pytest.fixture
def send(stack):
    """Open a connection, and send these bytes on it."""
    with ExitStack() as sockets:

        def send(data):
            address = ("127.0.0.1", stack.http.base_url.port)
            client = sockets.enter_context(socket.create_connection(address, PATIENCE_SECONDS))
            with suppress(ConnectionError):
                client.sendall(data)
            return client

        yield send


def head(path, length):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def padded(body, size):
    return json.dumps(body).encode().ljust(size)


def status(client):
    return int(client.recv(12)[9:] or 0)


def until_closed(client):
    received = b""
    with suppress(ConnectionResetError):
        while block := client.recv(MB):
            received += block
    return received


def test_stalled_bodies_hold_no_memory_keep_nobody_waiting_and_are_closed(stack, predict, send):
    api = stack.child("api")
    before = api.memory_info().rss
    stalled = [send(head(predict, 8 * MB) + b" " * (4 * MB)) for _ in range(25)]
    ok(stack.http.post(predict, json=ONE_ROW))
    assert api.memory_info().rss - before < 30 * MB
    ok(stack.http.post(predict, content=padded(ONE_ROW, 8 * MB)))

    for client in stalled:
        headers, _, body = until_closed(client).partition(b"\r\n\r\n")
        assert headers.startswith(b"HTTP/1.1 408")
        assert "500 bytes a second" in json.loads(body)["detail"]


def test_bodies_past_the_room_on_disk_are_refused_and_the_room_comes_back(stack, predict, send):
    stalled = [send(head(predict, 8 * MB) + b" " * (7 * MB)) for _ in range(22)]
    ok(stack.http.post(predict, json=ONE_ROW))
    assert {status(client) for client in stalled} == {408, 429}
    eventually(lambda: stack.http.post(predict, content=padded(ONE_ROW, 8 * MB)).is_success)


def test_a_large_body_waits_while_others_fill_the_memory_but_a_small_one_does_not(stack, predict):
    http, fitting = stack.http, padded({"pairs": pairs()}, 8 * MB)
    with ThreadPoolExecutor(3) as pool:
        with frozen(stack.child("quick")):
            fits = [pool.submit(http.post, "/v1/fits", content=fitting, headers=WAIT) for _ in "ab"]
            eventually(lambda: stack.metric("queue_depth", lane="quick") == 2)
            large = pool.submit(http.post, predict, content=padded(ONE_ROW, MB))
            ok(http.post(predict, json=ONE_ROW))
            with pytest.raises(TimeoutError):
                large.result(1)
        assert [each.result().status_code for each in (*fits, large)] == [200, 200, 200]


def test_a_steady_upload_and_a_long_wait_go_on_while_stalls_are_closed(stack, predict, send):
    live = b"GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with frozen(stack.child("bulk")):
        job = stack.http.post("/v1/simulations", json=LONG_STUDY).headers["Location"]
        waiting = send(f"GET {job} HTTP/1.1\r\nHost: localhost\r\nPrefer: wait=6\r\n\r\n".encode())
        silent, half_head, trickle = send(b""), send(live[:30]), send(head(predict, 1000))
        refused_early, second_head = send(head("/nowhere", 1000)), send(live)
        body = padded(ONE_ROW, 120_000)
        steady = send(head(predict, len(body)))
        for start in range(0, len(body), 10_000):
            time.sleep(0.5)
            steady.sendall(body[start : start + 10_000])
            for client in (half_head, trickle, refused_early, second_head):
                with suppress(ConnectionError):
                    client.sendall(b"\r\n" if client is second_head else b"0")
        assert (status(steady), status(waiting)) == (200, 200)
        stack.http.post(f"{job}/cancel")

    assert until_closed(silent) == b""
    assert until_closed(half_head).startswith(b"HTTP/1.1 408")
    assert until_closed(trickle).startswith(b"HTTP/1.1 408")
    assert until_closed(refused_early).count(b"HTTP/1.1 ") == 1
    assert until_closed(second_head).count(b"HTTP/1.1 ") == 1


def test_an_answer_that_is_never_read_is_dropped(stack, send):
    script = b"GET /static-offline-docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: localhost\r\n\r\n"
    client, api = send(10 * script), stack.child("api")

    def is_open():
        return client.getsockname() in [each.raddr for each in api.net_connections()]

    eventually(is_open)
    eventually(lambda: not is_open())


def test_headers_past_the_limits_are_refused(stack, send):
    http = stack.http
    ok(http.get("/health/live", headers={"Cookie": "x" * 30_000}))
    assert "32 kB" in problem(http.get("/health/live", headers={"Cookie": "x" * 33_000}), 431)
    problem(http.get("/health/live", headers={f"X-{n}": "" for n in range(101)}), 431)
    assert status(send(b"GET /" + b"x" * 40_000)) == 431
    assert b"application/problem+json" in until_closed(send(b"not HTTP\r\n\r\n"))


def test_past_the_limit_on_connections_stalled_ones_make_room(stack, predict, send):
    for _ in range(320):
        send(b"GET / HTTP/1.1\r\nX: ")
    body = padded(ONE_ROW, 100)
    assert status(send(head(predict, len(body)) + body)) == 200
    assert len(stack.child("api").net_connections("tcp")) <= 101
