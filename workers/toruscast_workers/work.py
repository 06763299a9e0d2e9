"""What a kind of job is handed, and what it hands back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from toruscast.progress import Progress
from toruscast.records import Record
from toruscast_service.jobs.steps import Step
from toruscast_service.storage.snapshots import Packed
from toruscast_service.storage.transaction import Transaction

Commit = Callable[[Transaction], Awaitable[Record]]
"""Adds what a step has made to the transaction that ends it, and gives the step's result."""


@dataclass(frozen=True)
class Work:
    step: Step
    data: Packed
    finished_parts: list[bytes]
    """For the last step: each part's result, in order."""
    progress: Progress


def only(result: Record) -> Commit:
    """The commit of a step that makes nothing but its result."""

    async def commit(transaction: Transaction) -> Record:
        return result

    return commit
