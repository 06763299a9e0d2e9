"""Work that the scheduler does again and again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

from toruscast_service.storage.connection import Store


@dataclass(frozen=True)
class Chore:
    """Each runs in a task of its own, and a run that fails is logged and tried again.

    Several schedulers may run one at once, so it must write by guarded transactions.
    """

    run: Callable[[Store, datetime], Awaitable[bool | None]]
    """Takes the time on Redis's clock. Gives True if more is waiting, to be run again at once."""
    pause_seconds: float = 0.5
    """From the end of one run to the start of the next."""
