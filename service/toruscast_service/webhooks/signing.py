"""Signatures by the Standard Webhooks scheme."""

import base64
import hmac
import re
from contextlib import suppress

_SECRET = re.compile(r"whsec_([A-Za-z0-9+/]+)={0,2}")
_SHORTEST_KEY_BYTES = 16


def signing_key(secret: str) -> bytes:
    if written := _SECRET.fullmatch(secret):
        with suppress(ValueError):
            key = base64.b64decode(f"{written[1]}==")
            if len(key) >= _SHORTEST_KEY_BYTES:
                return key
    raise ValueError(
        f"this is not `whsec_` and then at least {_SHORTEST_KEY_BYTES} bytes in base64; "
        'make one with `echo "whsec_$(openssl rand -base64 32)"`'
    )


def signed_headers(secret: str, event_id: str, unix_seconds: int, body: bytes) -> dict[str, str]:
    signed = f"{event_id}.{unix_seconds}.".encode() + body
    signature = base64.b64encode(hmac.digest(signing_key(secret), signed, "sha256"))
    return {
        "webhook-id": event_id,
        "webhook-timestamp": str(unix_seconds),
        "webhook-signature": f"v1,{signature.decode()}",
    }
