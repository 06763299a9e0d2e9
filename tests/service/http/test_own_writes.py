"""With several API processes, a read that follows an acknowledged write reflects it."""

import asyncio

from redis.asyncio import Redis

from tests.service.forecasters.conftest import station  # noqa: F401
from tests.service.requests import ok
from tests.service.stack import TORUSCAST, connect, environment, eventually, free_port, running
from toruscast_service.storage.changes import CHANNEL, Changes


def test_a_second_api_process_shows_every_change_at_once(stack, station):  # noqa: F811
    buoy, port = station(), free_port()
    with (
        running([TORUSCAST, "api", "--port", port], environment(redis_url=stack.redis_url)),
        connect(port) as other,
    ):
        path = f"{buoy.path}/forecast"
        assert eventually(lambda: ok(other.get(path)))["version"] == 1
        for version in (2, 3):
            newest = buoy.push()["time"][-1]
            assert ok(other.get(path))["observed_at"] == newest
            buoy.refit()
            assert ok(other.get(path))["version"] == version


def test_catching_up_waits_for_a_change_behind_a_backlog(stack):
    """A backlog of messages makes certain the race that is otherwise rare."""

    async def race():
        changes, listener = Changes(), Redis.from_url(stack.redis_url, protocol=2)
        listening = asyncio.create_task(changes.listen(listener))
        while not changes.listening:
            await asyncio.sleep(0.01)
        for _ in range(5):
            flag, writer = changes.flag("wanted"), stack.redis().pipeline(transaction=False)
            for key in [*["other"] * 500, "wanted"]:
                writer.publish(CHANNEL, key)
            writer.execute()
            assert not flag.is_set()
            await asyncio.gather(changes.catch_up(), changes.catch_up())
            assert flag.is_set()
        listening.cancel()
        await asyncio.gather(listening, return_exceptions=True)
        await asyncio.wait_for(listener.aclose(), 60)

    asyncio.run(race())
