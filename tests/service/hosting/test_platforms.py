"""The service under conditions that other systems and library versions bring."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.service.requests import create_dataset, fit, ok, pairs
from tests.service.stack import eventually, serving

# As on macOS, though there the limit may be raised.
SPAWNING_WITH_FEW_FILES = """
    import resource
    from billiard import context
    context._default_context._default_context = context.SpawnContext()
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
"""
SWALLOWING_CANCELLATION = """
    import asyncio, contextlib
    from redis.asyncio.client import PubSub

    async def get_message(self, original=PubSub.get_message, **options):
        with contextlib.suppress(asyncio.CancelledError):
            return await original(self, **options)

    PubSub.get_message = get_message
"""


def test_spawned_workers_run_jobs_with_256_open_files(tmp_path):
    with serving(tmp_path, prelude=SPAWNING_WITH_FEW_FILES, workers=1) as stack:
        http = stack.http
        assert fit(http, pairs=pairs())["n"] == 91
        assert fit(http, pairs=pairs(60), model="mobius", bootstrap=100)["n"] == 60
        commands = [" ".join(child.cmdline()) for child in stack.child("quick").children()]
        assert any("spawn_main" in command for command in commands)

        # A page reads all its records at once, each over a connection to Redis.
        for _ in range(100):
            create_dataset(http, pairs=pairs(20))
        with ThreadPoolExecutor(4) as clients:
            pages = list(clients.map(http.get, 4 * ["/v1/datasets?limit=200"]))
        assert [len(ok(page)["items"]) for page in pages] == 4 * [100]
    finished = [json.loads(line) for line in stack.log().splitlines() if "Finished step" in line]
    assert [entry["role"] for entry in finished] == 2 * ["worker"]


def test_the_api_exits_though_redis_py_swallows_a_cancellation(tmp_path):
    with serving(tmp_path, prelude=SWALLOWING_CANCELLATION, workers=1) as stack:
        eventually(lambda: stack.redis().pubsub_numsub("toruscast:changes")[0][1])
        api = stack.child("api")
        api.terminate()
        assert psutil.wait_procs([api], timeout=30)[1] == []
