"""Request bodies, read as bytes so that large ones are parsed away from the event loop."""

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar, TypeVarTuple

import orjson
from fastapi import Depends, Header, Request
from pydantic import TypeAdapter

from toruscast.errors import InputError, TooLargeError
from toruscast_service.http.offload import LIGHT_BYTES
from toruscast_service.http.services import Services, Using
from toruscast_service.storage.idempotency import IdempotentRequest, create_once
from toruscast_service.storage.transaction import Transaction

T = TypeVar("T")
Args = TypeVarTuple("Args")

# Parsing takes about a hundred bytes a value, however briefly the value is written.
MAX_JSON_VALUES = 20_000_000


def documented_body(schema: Any, *, required: bool = True, **examples: Any) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads its body with `read_body`."""
    content = {
        "schema": TypeAdapter(schema).json_schema(ref_template="#/components/schemas/{model}"),
        "examples": {name: {"value": value} for name, value in examples.items()},
    }
    return {"requestBody": {"required": required, "content": {"application/json": content}}}


async def read_body(
    request: Request,
    services: Services,
    read: Callable[[bytes, *Args], T],
    *args: *Args,
    light_bytes: int = LIGHT_BYTES,
) -> T:
    body = await request.body()
    if len(body) <= light_bytes:
        return read(body, *args)
    return await services.offload.run(_read_large, body, read, args)


def _read_large(body: bytes, read: Callable[[bytes, *Args], T], args: tuple[*Args]) -> T:
    if body.count(b",") + body.count(b"[") + body.count(b"{") > MAX_JSON_VALUES:
        raise TooLargeError(
            f"The body holds more than {MAX_JSON_VALUES:,} values; send it in several appends."
        )
    return read(body, *args)


@dataclass(frozen=True)
class Creation:
    """A request that creates something, once for each `Idempotency-Key`."""

    request: Request
    services: Services
    idempotency_key: str | None

    async def read(self, read: Callable[[bytes], T]) -> T:
        return await read_body(self.request, self.services, read)

    async def once(
        self, create: Callable[[Transaction], Awaitable[str]], fingerprint: str | None = None
    ) -> str:
        """The id of the resource. The fingerprint is by default that of the JSON body."""
        repeatable = None
        if self.idempotency_key is not None:
            repeatable = IdempotentRequest(
                caller=self.request.scope["toruscast.caller"].digest.hex(),
                route=self.request.scope["path"],
                idempotency_key=self.idempotency_key,
                fingerprint=(fingerprint or await self.read(_fingerprint)) + self.request.url.query,
            )
        return await self.services.store.transact(create_once, repeatable, create)


async def _creation(
    request: Request,
    services: Using,
    idempotency_key: Annotated[
        str | None,
        Header(
            min_length=1,
            max_length=255,
            description="Repeating the request under this key gives the same resource.",
        ),
    ] = None,
) -> Creation:
    """A coroutine, since FastAPI would call the class itself on a thread."""
    return Creation(request, services, idempotency_key)


Creating = Annotated[Creation, Depends(_creation)]


def strict_json(body: bytes) -> Any:
    """Pydantic would also take NaN and Infinity."""
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"The body is not JSON ({error}); send null for a missing value."
        ) from None


def _fingerprint(body: bytes) -> str:
    """The same for the same fields, in any order and spacing."""
    return hashlib.sha256(orjson.dumps(strict_json(body), option=orjson.OPT_SORT_KEYS)).hexdigest()
