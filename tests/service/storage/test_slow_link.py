"""Redis behind a slow link. It is scaled down: a transfer takes longer than timeout and lease."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from tests.service.requests import create_dataset, ok, pairs, problem, result
from tests.service.stack import DURABLE, WAIT, outside_redis, serving

pytestmark = pytest.mark.slow

BYTES_PER_SECOND = 50_000
# Some 170 kB in one chunk, since random angles hardly compress.
PAIRS = pairs(5600)


@contextmanager
def slow_link(port, bytes_per_second):
    """A proxy on loopback. Gives its port, and an event that freezes it while cleared."""
    flowing = threading.Event()
    flowing.set()

    def pump(source, target, wire):
        with suppress(OSError):
            while block := source.recv(bytes_per_second // 50):
                flowing.wait()
                with wire:
                    time.sleep(len(block) / bytes_per_second)
                target.sendall(block)
                time.sleep(1e-4)
            target.shutdown(socket.SHUT_WR)

    up, down = threading.Lock(), threading.Lock()

    class Relay(BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=pump, args=(self.request, server, up), daemon=True).start()
                pump(server, self.request, down)

    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy.server_address[1], flowing
        finally:
            proxy.shutdown()


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slow")
    with (
        outside_redis(folder, *DURABLE) as redis_port,
        slow_link(redis_port, BYTES_PER_SECOND) as (port, flowing),
        serving(folder, redis_url=f"redis://127.0.0.1:{port}", workers=1, lease_seconds=2) as stack,
    ):
        yield stack.http, flowing


def test_data_that_takes_longer_than_the_timeout_is_written_read_and_fitted(linked):
    http, _ = linked
    dataset = create_dataset(http, pairs=PAIRS)
    rows = ok(http.get(f"/v1/datasets/{dataset}/observations"))
    assert rows["x"]["phi"] == pytest.approx(PAIRS["x"]["phi"])
    job = http.post("/v1/fits", json={"dataset": dataset, "model": "anchored"}, headers=WAIT)
    assert (result(job)["n"], ok(job)["retries"]) == (5600, 0)


def test_a_frozen_link_fails_a_large_write_without_waiting_for_its_whole_allowance(linked):
    http, flowing = linked
    flowing.clear()
    try:
        # At the slowest pace that is allowed, this write would be given over 40 s.
        refused = http.post("/v1/datasets", json={"pairs": pairs(20_000)}, timeout=20)
        assert "Redis is not answering" in problem(refused, 503)
    finally:
        flowing.set()
