"""Allowed hosts, what is shown of a URL, and signatures. Nothing here opens a connection."""

import base64
from datetime import UTC, datetime

import pytest
import standardwebhooks
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from toruscast.errors import InputError
from toruscast_service.settings import Settings
from toruscast_service.webhooks.addresses import allowed_url, shown
from toruscast_service.webhooks.signing import signed_headers

HOSTS = Settings(webhook_hosts="Desk.example, pager.example:443, 127.0.0.1:9000, ::1").webhook_hosts


@pytest.mark.parametrize(
    "url",
    [
        "https://desk.example/events",
        "HTTP://DESK.example:8080",
        "https://user:word@pager.example/a?b=c",
        "http://127.0.0.1:9000/",
        "http://[::1]:81/",
    ],
)
def test_a_named_host_is_allowed_on_any_port_unless_one_is_named(url):
    assert allowed_url(url, HOSTS).host in url.lower()
    with pytest.raises(InputError, match="TORUSCAST_WEBHOOK_HOSTS"):
        allowed_url(url, Settings().webhook_hosts)


@pytest.mark.parametrize(
    "url",
    [
        "http://pager.example/",
        "http://127.0.0.1:9001/",
        "http://127.0.0.2:9000/",
        "https://desk.example.other.example/",
        "https://sub.desk.example/",
        "https://desk.example@other.example/",
        "https://other.example/desk.example",
        "https://other.example#@desk.example",
        "https://desk.example:99999/",
        "https://desk.example/***",
        "https://desk.example/\r\nX: y",
        "https://xn--/",
        "ftp://desk.example/",
        "desk.example/events",
        "",
    ],
)
def test_any_other_url_is_refused(url):
    with pytest.raises(InputError, match=r"^url: "):
        allowed_url(url, HOSTS)


@pytest.mark.parametrize("host", ["*", "*.example", "https://desk.example", "desk.example/events"])
def test_a_host_must_be_named_plainly(host):
    with pytest.raises(ValidationError, match="name each host"):
        Settings(webhook_hosts=host)


def test_only_the_scheme_host_and_port_are_shown():
    assert shown("https://u:token@desk.example:8443/token?token#token") == (
        "https://***@desk.example:8443/***"
    )
    assert shown("http://desk.example?token") == "http://desk.example/***"
    assert shown("http://[::1]:81") == "http://[::1]:81/"


@settings(derandomize=True, max_examples=50, deadline=None)
@given(key=st.binary(min_size=16, max_size=64), body=st.text(), padded=st.booleans())
def test_signatures_are_those_of_the_schemes_own_library(key, body, padded):
    secret, when = f"whsec_{base64.b64encode(key).decode()}", datetime(2025, 1, 1, tzinfo=UTC)
    written = secret if padded else secret.rstrip("=")
    headers = signed_headers(written, "evt_1", int(when.timestamp()), body.encode())
    assert headers["webhook-signature"] == standardwebhooks.Webhook(secret).sign(
        "evt_1", when, body
    )
