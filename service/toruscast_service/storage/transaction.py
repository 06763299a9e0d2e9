"""An optimistic transaction: read, decide in Python, then write all or nothing.

It is WATCH and MULTI in one round trip, with two things that those lack: it can depend on one
field of a key, and it counts references to chunks.
"""

from typing import TYPE_CHECKING, Any

from toruscast_service.errors import BusyError, StorageFullError
from toruscast_service.storage.changes import CHANNEL
from toruscast_service.storage.room import Room

if TYPE_CHECKING:
    from toruscast_service.storage.connection import Store

Word = str | bytes | int | float


class ContendedError(Exception):
    """Something that the transaction read has changed, so it must start again."""


class Transaction:
    def __init__(self, store: "Store") -> None:
        self.store = store
        self.changed_keys: list[str] = []
        self.ready_steps: list[str] = []
        """The lane of each step that this transaction queues."""
        self._checks: list[tuple[Word, ...]] = []
        self._writes: list[tuple[Word, ...]] = []

    async def read(self, *command: Word) -> Any:
        """Run a command that gives one value, and commit only if it still gives the same."""
        answer = await self.store.command(*command)
        self.expect(answer, *command)
        return answer

    def expect(self, answer: Word | None, *command: Word) -> None:
        self._checks.append(("EXPECT", "" if answer is None else answer, *command))

    def needs_room(self, room: Room = Room.NEW_WORK) -> None:
        """Refuse the whole transaction if Redis is too full for this kind of write."""
        self._checks.append(("ROOM", room.value))

    def needs_place_in(self, queue: str) -> None:
        self._checks.append(("UNDER", self.store.settings.max_queue_depth, queue))

    def write(self, *command: Word) -> None:
        self._writes.append(command)

    def announce(self, changed_key: str) -> None:
        self.changed_keys.append(changed_key)
        self.write("PUBLISH", CHANNEL, changed_key)

    async def commit(self) -> None:
        if not self._writes:
            return
        operations = (*self._checks, *self._writes)
        words = [word for operation in operations for word in (len(operation), *operation)]
        outcome = await self.store.script("commit", args=words)
        if outcome == b"changed":
            raise ContendedError
        if outcome == b"busy":
            raise BusyError("The queue is full; try again when some jobs have ended.")
        if outcome != b"committed":
            raise StorageFullError(Room(float(outcome)).refusal)
