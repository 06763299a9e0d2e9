"""Run heavy or risky work in a few helper processes, so that it never stalls a prediction."""

import resource
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TypeVar, TypeVarTuple

import anyio
import anyio.to_process

from toruscast.errors import TooLargeError
from toruscast_service.errors import BusyError, UnavailableError
from toruscast_service.priority import AWAITED, run_in_background

T = TypeVar("T")
Args = TypeVarTuple("Args")

# Up to these sizes the work takes a few milliseconds, about the cost of the detour itself.
LIGHT_BYTES = 64 * 1024
LIGHT_ROWS = 8192

MAX_WAITING = 64
MAX_SECONDS = 120
MAX_MEMORY = 4 * 2**30


class Offload:
    def __init__(self, processes: int) -> None:
        self._places = anyio.CapacityLimiter(processes)
        # Never short, where anyio's default would be shared with every other `Offload`.
        self._processes = anyio.CapacityLimiter(processes)

    async def run(self, work: Callable[[*Args], T], *args: *Args, light: bool = False) -> T:
        if light:
            return work(*args)
        if self._places.statistics().tasks_waiting >= MAX_WAITING:
            raise BusyError("Too many files and plots are waiting their turn; try again shortly.")
        async with self._places:
            try:
                with anyio.fail_after(MAX_SECONDS):
                    return await anyio.to_process.run_sync(
                        _behind, work, args, cancellable=True, limiter=self._processes
                    )
            except TimeoutError:
                raise TooLargeError(f"This took over {MAX_SECONDS} s; send less.") from None
            except anyio.BrokenWorkerProcess:
                raise UnavailableError(
                    "The process that handled this request died; try again. "
                    "If it was a file and this repeats, the file is damaged."
                ) from None

    async def warm_up(self) -> None:
        await self.run(_import_heavy_modules)


def _behind(work: Callable[[*Args], T], args: tuple[*Args]) -> T:
    run_in_background(AWAITED)
    # A last line of defence, for a file that is far larger than its header admits.
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    try:
        return work(*args)
    except MemoryError:
        raise TooLargeError(
            f"This needs over {MAX_MEMORY >> 30} GB of memory; send less."
        ) from None


def _import_heavy_modules() -> None:
    for module in ("toruscast_service.api.app", "pandas"):
        import_module(module)
