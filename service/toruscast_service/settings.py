"""What an operator can set. Each field is read from `TORUSCAST_<NAME>` in the environment."""

import os
import re
import resource
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ByteSize,
    Field,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from toruscast_service.errors import StartupError

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# The most that macOS grants. It starts a process with 256, and Linux often with 1,024.
_OPEN_FILES = 10_240


def open_file_limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def raise_open_file_limit() -> None:
    """Make room for the sockets of many clients and the pipes of many workers."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


def _split_on_commas(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _as_browsers_send_it(origin: str) -> str:
    named = re.fullmatch(r"(https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d+)?)/?", origin.lower())
    if named is None:
        raise ValueError(f"{origin!r} is not an origin; name each, as in https://desk.example.org")
    return named[1].removesuffix(":443" if named[1].startswith("https") else ":80")


def _as_in_a_url(host: str) -> str:
    written = f"[{host}]" if host.count(":") > 1 and "[" not in host else host
    if not re.fullmatch(r"([\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?", written.lower(), re.ASCII):
        raise ValueError("name each host alone or with a port, as in desk.example.org:8443")
    return written.lower()


_Host = Annotated[str, AfterValidator(_as_in_a_url)]
_Origin = Annotated[str, AfterValidator(_as_browsers_send_it)]
_CommaSeparated = BeforeValidator(_split_on_commas)
_Lifetime = Annotated[timedelta, Field(ge=timedelta(seconds=1), le=timedelta(days=36_600))]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TORUSCAST_", env_ignore_empty=True, frozen=True)

    redis_url: SecretStr | None = None
    redis_memory: ByteSize = ByteSize(2 * 2**30)
    accept_data_loss: bool = False

    read_keys: Annotated[tuple[SecretStr, ...], NoDecode, _CommaSeparated] = ()
    write_keys: Annotated[tuple[SecretStr, ...], NoDecode, _CommaSeparated] = ()
    keys_file: Path | None = None
    allowed_hosts: Annotated[tuple[str, ...], NoDecode, _CommaSeparated] = ()
    cors_origins: Annotated[tuple[_Origin, ...], NoDecode, _CommaSeparated] = ()
    webhook_hosts: Annotated[tuple[_Host, ...], NoDecode, _CommaSeparated] = ()

    workers: PositiveInt = _CORES
    max_body_size: ByteSize = ByteSize(128 * 2**20)
    stall_seconds: PositiveInt = 20
    max_queue_depth: PositiveInt = 10_000
    max_waiting_clients: PositiveInt = 500

    lease_seconds: Annotated[float, Field(ge=2, le=3600)] = 10
    job_seconds: Annotated[float, Field(gt=0, le=7 * 24 * 3600)] = 900
    job_tries: PositiveInt = 5
    keep_jobs: _Lifetime = timedelta(days=7)
    keep_idempotency_keys: _Lifetime = timedelta(days=1)

    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @property
    def redis_address(self) -> str:
        if self.redis_url is None:
            raise StartupError(
                "TORUSCAST_REDIS_URL is not set; set it to your Redis, "
                "or run `toruscast serve`, which starts one."
            )
        return self.redis_url.get_secret_value()


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        raise StartupError(f"TORUSCAST_{str(first['loc'][0]).upper()}: {first['msg']}.") from None
