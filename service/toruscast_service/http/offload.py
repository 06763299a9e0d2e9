"""Run heavy or risky work in a few helper processes, so that it never stalls a prediction."""

import resource
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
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
_TURNS_OF_A_REQUEST = 3


class _Claim:
    """One request's claim on the helper processes."""

    def __init__(self, writes: bool) -> None:
        self.writes = writes

    @cached_property
    def turns(self) -> anyio.Semaphore:
        """A page that needs hundreds of forecasts stands in line with only a few at a time."""
        return anyio.Semaphore(_TURNS_OF_A_REQUEST)


_claim: ContextVar[_Claim] = ContextVar("claim")


def begin_request(*, writes: bool) -> None:
    _claim.set(_Claim(writes))


class _Lane:
    def __init__(self, processes: int) -> None:
        self.places = anyio.CapacityLimiter(processes)
        # Never short, where anyio's default would be shared with every other lane.
        self.processes = anyio.CapacityLimiter(processes)
        self.claims: Counter[_Claim] = Counter()

    @contextmanager
    def admitted(self, claim: _Claim) -> Iterator[None]:
        if claim not in self.claims and len(self.claims) >= MAX_WAITING + self.places.total_tokens:
            raise BusyError("Too many files and plots are waiting their turn; try again shortly.")
        self.claims[claim] += 1
        try:
            yield
        finally:
            self.claims -= Counter([claim])


class Offload:
    """Requests that write have a line and processes of their own, so no reading delays them."""

    def __init__(self, processes: int) -> None:
        self._reading, self._writing = _Lane(processes), _Lane(processes)

    async def run(self, work: Callable[[*Args], T], *args: *Args, light: bool = False) -> T:
        if light:
            return work(*args)
        claim = _claim.get(None) or _Claim(writes=False)
        lane = self._writing if claim.writes else self._reading
        with lane.admitted(claim):
            async with claim.turns, lane.places:
                return await _in_helper(lane.processes, work, args)

    async def warm_up(self) -> None:
        await self.run(_import_heavy_modules)


async def _in_helper(
    processes: anyio.CapacityLimiter, work: Callable[[*Args], T], args: tuple[*Args]
) -> T:
    try:
        with anyio.fail_after(MAX_SECONDS):
            return await anyio.to_process.run_sync(
                _behind, work, args, cancellable=True, limiter=processes
            )
    except TimeoutError:
        raise TooLargeError(f"This took over {MAX_SECONDS} s; send less.") from None
    except anyio.BrokenWorkerProcess:
        raise UnavailableError(
            "The process that handled this request died; try again. "
            "If it was a file and this repeats, the file is damaged."
        ) from None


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
    for module in ("toruscast_service.api.app", "pandas", "toruscast.plots.fan"):
        import_module(module)
