"""What the scheduler does for forecasters."""

from toruscast_service.storage.chores import Chore

CHORES: tuple[Chore, ...] = ()
