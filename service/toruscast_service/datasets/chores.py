"""What the scheduler does for datasets."""

from toruscast_service.storage.chores import Chore

CHORES: tuple[Chore, ...] = ()
