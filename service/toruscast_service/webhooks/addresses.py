"""Which URLs may be sent to, and how much of one may be shown.

One parser, the sender's own, reads a URL for the check and for the sending, so they cannot differ.
"""

from collections.abc import Collection

import httpx

from toruscast.errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HIDDEN = "***"


def allowed_url(text: str, hosts: Collection[str]) -> httpx.URL:
    """The URL, if `hosts` has its host, either alone or with its port."""
    url = _parsed(text)
    host = url.raw_host.decode().lower()
    host = f"[{host}]" if ":" in host else host
    with_port = f"{host}:{url.port or _DEFAULT_PORTS[url.scheme]}"
    if host not in hosts and with_port not in hosts:
        raise InputError(
            f"url: nothing may be sent to {with_port}; the operator must add it to "
            "TORUSCAST_WEBHOOK_HOSTS, for both the API and the scheduler."
        )
    return url


def _parsed(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        usable = url.scheme in _DEFAULT_PORTS and url.host and url.raw_host.isascii()
    except (httpx.InvalidURL, ValueError):
        usable = False
    if not usable or not (url.port is None or 0 < url.port < 2**16):
        raise InputError("url: this is not a whole URL, such as https://desk.example.org/events.")
    if url.username == _HIDDEN or url.path == f"/{_HIDDEN}":
        raise InputError(f"url: `{_HIDDEN}` stands for what GET does not show; send the whole URL.")
    return url


def shown(text: str) -> str:
    """Without its user, password, path and query, since any of them may be a token."""
    url = httpx.URL(text)
    login = f"{_HIDDEN}@" if url.userinfo else ""
    rest = "" if url.raw_path == b"/" else _HIDDEN
    return f"{url.scheme}://{login}{url.netloc.decode()}/{rest}"
