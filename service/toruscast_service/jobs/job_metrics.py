"""Running counts of how jobs ended and how long they took, shared by all processes."""

from collections import Counter
from datetime import timedelta

from toruscast_service.storage.connection import Store
from toruscast_service.storage.keys import key
from toruscast_service.storage.transaction import Transaction

BUCKET_SECONDS = (0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, float("inf"))
_KEY = key("tallies")


def count_ending(transaction: Transaction, kind: str, ending: str, took: timedelta) -> None:
    seconds = max(took.total_seconds(), 0)
    bucket = next(bound for bound in BUCKET_SECONDS if seconds <= bound)
    transaction.write("HINCRBY", _KEY, f"{kind} {ending}", 1)
    transaction.write("HINCRBY", _KEY, f"{kind} {bucket}", 1)
    transaction.write("HINCRBY", _KEY, f"{kind} milliseconds", round(1000 * seconds))


async def read(store: Store) -> Counter[str]:
    """Counts under "KIND ENDING", "KIND BUCKET" and "KIND milliseconds"."""
    stored = await store.command("HGETALL", _KEY)
    return Counter({field.decode(): int(count) for field, count in stored.items()})
