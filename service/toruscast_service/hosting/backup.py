"""A backup is Redis's own snapshot: the whole store at one instant, taken without a pause."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from redis import Redis, RedisError, ResponseError

from toruscast.errors import InputError
from toruscast_service.hosting.own_redis import address_file, exclusive_use, redis_folder
from toruscast_service.hosting.redis_binary import redis_server
from toruscast_service.storage.durability import blocking_client

_POLL_SECONDS = 0.05


def back_up(data_dir: Path, file: Path) -> None:
    try:
        with blocking_client(address_file(data_dir).read_text()) as redis:
            saved = _save(redis)
    except (FileNotFoundError, RedisError) as error:
        raise InputError(
            f"--data-dir: no `toruscast serve` answers on {data_dir} ({error}). "
            "Start it, or copy the folder while it is stopped."
        ) from None
    snapshot = redis_folder(data_dir) / "dump.rdb"
    if not saved:
        raise OSError(f"Redis could not write {snapshot}; check that its disk has room.")
    try:
        _copy_whole(snapshot, file)
    finally:
        snapshot.unlink()


def _save(redis: Redis) -> bool:
    while not _begin_to_save(redis):
        time.sleep(_POLL_SECONDS)
    while (state := redis.info("persistence"))["rdb_bgsave_in_progress"]:
        time.sleep(_POLL_SECONDS)
    return bool(state["rdb_last_bgsave_status"] == "ok")


def _begin_to_save(redis: Redis) -> bool:
    """False while Redis is rewriting its log or saving for someone else."""
    try:
        return bool(redis.bgsave(schedule=False))
    except ResponseError as refusal:
        if "in progress" in str(refusal) or "Another child" in str(refusal):
            return False
        raise


def restore(file: Path, data_dir: Path) -> None:
    # Under this name the server checks a file, by the rules by which it would load it.
    check = ["redis-check-rdb", str(file.resolve())]
    if subprocess.run(check, executable=redis_server(), capture_output=True).returncode:
        raise InputError(
            f"{file} is not a whole backup, or a newer Redis than {redis_server()} made it."
        )
    with exclusive_use(data_dir):
        if any(redis_folder(data_dir).glob("appendonly*")):
            raise InputError(f"--data-dir: {data_dir} holds a store already; name a new folder.")
        # A Redis that keeps a log ignores dump.rdb, but a log may begin with a snapshot.
        _copy_whole(file, redis_folder(data_dir) / "appendonly.aof")


def _copy_whole(source: Path, target: Path) -> None:
    """A copy that fails leaves the target as it was."""
    with tempfile.TemporaryDirectory(dir=target.parent) as beside:
        copy = Path(shutil.copyfile(source, Path(beside, "copy")))
        copy.chmod(0o600)
        with copy.open("rb") as written:
            os.fsync(written.fileno())
        copy.replace(target)
