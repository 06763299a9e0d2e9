"""The real service, as processes that a test starts and stops."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import dedent

import httpx
import psutil
import redis
from prometheus_client.parser import text_string_to_metric_families

from toruscast_service.hosting.redis_binary import redis_server

TORUSCAST = str(Path(sys.executable).with_name("toruscast"))
PATIENCE_SECONDS = 60
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
WAIT = {"Prefer": f"wait={PATIENCE_SECONDS}"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def environment(**settings):
    """Ours, with these Toruscast settings and no others."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TORUSCAST_")}
    return inherited | {f"TORUSCAST_{name.upper()}": str(v) for name, v in settings.items()}


def run(*arguments, **settings):
    """Run a `toruscast` command to its end."""
    return subprocess.run(
        [TORUSCAST, *map(str, arguments)],
        env=environment(**settings),
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )


@contextmanager
def running(command, env=None, log=None):
    """A process that is stopped at the end of the block."""
    process = subprocess.Popen(list(map(str, command)), env=env, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        process.kill()
        process.wait()


@contextmanager
def frozen(*processes):
    """These processes stand still until the end of the block."""
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def outside_redis(folder, *options):
    """A Redis on loopback that is not `serve`'s own. Gives its port."""
    port = free_port()
    command = [redis_server(), "--bind", "127.0.0.1", "--port", port, "--dir", folder, *options]
    with running(command, log=subprocess.DEVNULL):
        eventually(lambda: _listens(port))
        yield port


def _listens(port):
    with socket.socket() as caller:
        return caller.connect_ex(("127.0.0.1", port)) == 0


def eventually(check, seconds=PATIENCE_SECONDS):
    """The first true answer of `check`. The time limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, redis.ConnectionError, redis.TimeoutError):
            if answer := check():
                return answer
        time.sleep(0.05)
    raise AssertionError(f"still not so after {seconds} s")


def connect(port, **options):
    url = f"http://127.0.0.1:{port}"
    return httpx.Client(base_url=url, timeout=2 * PATIENCE_SECONDS, trust_env=False, **options)


class Stack:
    def __init__(self, process, http, folder):
        self.process, self.http, self.folder = process, http, folder
        self.url = str(http.base_url)

    @property
    def redis_url(self):
        return (self.folder / "data/redis/url").read_text()

    def redis(self):
        return redis.Redis.from_url(self.redis_url, socket_timeout=5)

    def log(self):
        return (self.folder / "log").read_text()

    def logged(self, **fields):
        """The log's entries that have these fields."""
        whole_lines = self.log().split("\n")[:-1]
        return [entry for entry in map(json.loads, whole_lines) if fields.items() <= entry.items()]

    def metric(self, name, /, **labels):
        """The sum of a metric's samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = [s for f in families for s in f.samples if s.name == f"toruscast_{name}"]
        assert samples, f"there is no metric {name}"
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_until_ready(self):
        def ready():
            assert self.process.poll() is None, self.log()
            return self.http.get("/health/ready").status_code == 200

        eventually(ready)

    def child(self, word):
        """The child of `serve` that is `redis`, `api`, `scheduler`, `quick` or `bulk`."""

        def find():
            for child in psutil.Process(self.process.pid).children():
                with suppress(psutil.Error):
                    is_server = child.name().endswith("-server")
                    if word in (["redis"] if is_server else child.cmdline()):
                        return child
            return None

        return eventually(find)

    def busiest_child(self, lane):
        """The process of a lane's worker that is computing, if any is."""
        used = {}
        for child in self.child(lane).children():
            with suppress(psutil.NoSuchProcess):
                used[child] = child.cpu_times().user
        time.sleep(0.2)
        return max(used, key=lambda c: -1 if has_ended(c) else c.cpu_times().user - used[c])

    @contextmanager
    def without_redis(self):
        """Redis is killed, and `serve` is kept from starting another until the end of the block."""
        server = self.child("redis")
        with frozen(psutil.Process(self.process.pid)):
            server.kill()
            eventually(lambda: has_ended(server))
            yield


@contextmanager
def serving(folder, port=None, *, prelude=None, **settings):
    """`toruscast serve` on a data folder, ready for work. Each process first runs `prelude`."""
    port = port or free_port()
    command = [TORUSCAST, "serve", "--port", port, "--data-dir", folder / "data"]
    variables = environment(**{"workers": 2} | settings)
    if prelude:
        (folder / "sitecustomize.py").write_text(dedent(prelude))
        variables["PYTHONPATH"] = str(folder)
    with (
        (folder / "log").open("a") as log,
        running(command, variables, log) as process,
        connect(port) as http,
    ):
        stack = Stack(process, http, folder)
        stack.wait_until_ready()
        yield stack
