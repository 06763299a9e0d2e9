"""The lines for helper processes."""

import asyncio

import pytest

from toruscast_service.errors import BusyError
from toruscast_service.http import offload


def test_reading_never_crowds_out_writing_and_one_page_counts_once(monkeypatch):
    async def scenario():
        helpers, reads_may_end = offload.Offload(processes=2), asyncio.Event()

        async def held_while_reading(processes, work, args):
            if args == ("read",):
                await reads_may_end.wait()
            return work(*args)

        async def request(kind, pieces=1):
            offload.begin_request(writes=kind == "write")
            return await asyncio.gather(*(helpers.run(str, kind) for _ in range(pieces)))

        monkeypatch.setattr(offload, "_in_helper", held_while_reading)
        sizes = [200, *[1] * (offload.MAX_WAITING + 1)]
        reads = [asyncio.create_task(request("read", size)) for size in sizes]
        await asyncio.sleep(0.01)
        with pytest.raises(BusyError):
            await request("read")
        assert await request("write") == ["write"]
        reads_may_end.set()
        assert list(map(len, await asyncio.gather(*reads))) == sizes

    asyncio.run(asyncio.wait_for(scenario(), 60))
