"""API keys, their scopes, and their rotation."""

import base64
import hashlib
import hmac
import logging
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from toruscast_service.errors import StartupError, UnauthorizedError
from toruscast_service.settings import Settings

MIN_KEY_LENGTH = 16
_REREAD_SECONDS = 1

log = logging.getLogger(__name__)


class Caller(NamedTuple):
    """The holder of a key, known by its digest so that the key itself goes nowhere."""

    digest: bytes
    may_write: bool


_ANYONE = Caller(b"", may_write=True)


class Keyring:
    def __init__(self, settings: Settings) -> None:
        self._fixed = [
            _caller(key.get_secret_value(), may_write, f"TORUSCAST_{scope}_KEYS")
            for scope, keys, may_write in (
                ("READ", settings.read_keys, False),
                ("WRITE", settings.write_keys, True),
            )
            for key in keys
        ]
        self._file = settings.keys_file
        self._from_file = _read(self._file) if self._file else []
        self._read_at = time.monotonic()
        # Decided once, so that emptying the file locks everyone out rather than letting all in.
        self.required = bool(self._fixed or self._file)

    def identify(self, authorization: bytes) -> Caller:
        if not self.required:
            return _ANYONE
        self._reread()
        digest = hashlib.sha256(_presented_key(authorization)).digest()
        known = (*self._fixed, *self._from_file)
        matches = [caller for caller in known if hmac.compare_digest(caller.digest, digest)]
        if not matches:
            raise UnauthorizedError(
                "Authorization: the key is missing or unknown; send `Bearer KEY`, "
                "or in a browser give the key as the password."
            )
        return max(matches)

    def _reread(self) -> None:
        if self._file is None or time.monotonic() < self._read_at + _REREAD_SECONDS:
            return
        self._read_at = time.monotonic()
        try:
            self._from_file = _read(self._file)
        except StartupError as error:
            log.error("The keys stay as they were. %s", error)


def _presented_key(authorization: bytes) -> bytes:
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(credentials).partition(b":")
            return password or user
    return b""


def _read(path: Path) -> list[Caller]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise StartupError(f"TORUSCAST_KEYS_FILE cannot be read: {error}.") from None
    callers = []
    for number, line in enumerate(lines, start=1):
        place = f"TORUSCAST_KEYS_FILE, line {number}"
        match line.split():
            case ["read" | "write" as scope, key]:
                callers.append(_caller(key, scope == "write", place))
            case [first, *_] if not first.startswith("#"):
                raise StartupError(f"{place}: write `read KEY` or `write KEY`.")
    return callers


def _caller(key: str, may_write: bool, place: str) -> Caller:
    if len(key) < MIN_KEY_LENGTH:
        raise StartupError(
            f"{place}: a key needs at least {MIN_KEY_LENGTH} characters; "
            "`openssl rand -hex 24` makes one."
        )
    return Caller(hashlib.sha256(key.encode()).digest(), may_write)


def keyring_for(settings: Settings, host: str) -> Keyring:
    """The keys for a service that listens on `host`. Beyond loopback there must be some."""
    keyring = Keyring(settings)
    if not keyring.required and not _is_loopback(host):
        raise StartupError(
            f"Listening on {host} would open the service to anyone who can reach it; "
            "set TORUSCAST_WRITE_KEYS or TORUSCAST_KEYS_FILE first."
        )
    return keyring


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ip_address(host).is_loopback
    return False
