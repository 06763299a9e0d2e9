"""Find a Redis server to run, or install one, without root."""

import fcntl
import logging
import re
import shutil
import subprocess
from pathlib import Path

from platformdirs import user_cache_path

from toruscast_service.errors import StartupError
from toruscast_service.hosting import conda
from toruscast_service.storage.durability import MIN_VERSION

log = logging.getLogger(__name__)


def redis_server() -> str:
    for name in ("redis-server", "valkey-server"):
        if (found := shutil.which(name)) and _version(found) >= MIN_VERSION:
            return found
    return str(_installed(user_cache_path("toruscast", ensure_exists=True)))


def _version(program: str) -> tuple[int, ...]:
    said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    version = re.search(r"v=(\d+)\.(\d+)", said)
    return tuple(map(int, version.groups())) if version else ()


def _installed(cache: Path) -> Path:
    prefix = cache / "redis"
    finished = prefix / "installed"
    with (cache / "redis.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            log.info("Installing Redis from conda-forge into %s", prefix)
            try:
                conda.install("redis-server >=7", prefix)
            except Exception as error:  # Rattler's errors have no base of their own.
                raise StartupError(
                    f"Redis could not be installed ({error}). Put redis-server 6.2 or newer on "
                    "PATH, or set TORUSCAST_REDIS_URL."
                ) from error
            finished.touch()
    return prefix / "bin" / "redis-server"
