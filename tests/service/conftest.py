import pytest

from tests.service.stack import serving


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One service for the tests that do it no harm. Webhooks may go to loopback."""
    with serving(tmp_path_factory.mktemp("stack"), webhook_hosts="127.0.0.1") as started:
        yield started


@pytest.fixture
def http(stack):
    return stack.http
