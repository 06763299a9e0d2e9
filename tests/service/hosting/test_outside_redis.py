"""A Redis that the operator runs: which are refused, and how each is reached."""

import os
import shutil
import subprocess

import pytest
import redis
from kombu.exceptions import OperationalError

from tests.service.stack import DURABLE, eventually, free_port, outside_redis, run
from toruscast_service.errors import StartupError
from toruscast_service.hosting.redis_binary import redis_server
from toruscast_service.settings import Settings
from toruscast_service.storage.broker import RUN_STEP, create_celery
from toruscast_service.storage.durability import require_durable_redis


def settings_for(port, **more):
    return Settings(redis_url=f"redis://127.0.0.1:{port}", **more)


def send_a_message(url):
    with create_celery(Settings(redis_url=url)) as celery:
        celery.send_task(RUN_STEP, queue="messages")


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ((), "appendonly yes"),
        ((*DURABLE, "--maxmemory-policy", "allkeys-lru"), "maxmemory-policy noeviction"),
    ],
)
def test_one_that_could_lose_data_is_refused_unless_that_is_accepted(tmp_path, options, remedy):
    with outside_redis(tmp_path, *options) as port:
        with pytest.raises(StartupError, match=f"{remedy}.*TORUSCAST_ACCEPT_DATA_LOSS"):
            require_durable_redis(settings_for(port))
        require_durable_redis(settings_for(port, accept_data_loss=True))


def test_serve_stops_when_its_redis_is_refused(tmp_path):
    with outside_redis(tmp_path) as port:
        refused = run("serve", "--port", free_port(), redis_url=f"redis://127.0.0.1:{port}")
    assert refused.returncode == os.EX_CONFIG
    assert "appendonly yes" in refused.stderr


def test_a_wrong_password_is_refused(tmp_path):
    with (
        outside_redis(tmp_path, *DURABLE, "--requirepass", "right") as port,
        pytest.raises(StartupError, match="password"),
    ):
        require_durable_redis(Settings(redis_url=f"redis://:wrong@127.0.0.1:{port}"))


def test_one_that_is_still_loading_its_log_is_waited_for(tmp_path):
    with outside_redis(tmp_path, *DURABLE) as port:
        pipeline = redis.Redis("127.0.0.1", port).pipeline(transaction=False)
        for number in range(5000):
            pipeline.set(str(number), "")
        pipeline.execute()
    with outside_redis(tmp_path, *DURABLE, "--key-load-delay", "200") as port:
        require_durable_redis(settings_for(port))
        assert redis.Redis("127.0.0.1", port).info()["loading"] == 0


def test_celery_reaches_the_same_database_as_the_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("redis")
    options = ("--requirepass", "p@ss/word", "--unixsocket", folder / "socket")
    with outside_redis(folder, *options) as port:
        eventually((folder / "socket").exists)
        for url in (
            f"redis://:p%40ss%2Fword@127.0.0.1:{port}/1",
            f"redis://default:p%40ss%2Fword@127.0.0.1:{port}?db=2",
            f"unix://{folder}/socket?db=3&password=p%40ss%2Fword",
        ):
            send_a_message(url)
            assert redis.Redis.from_url(url).llen("messages") == 1


def speaks_tls():
    asked = [redis_server(), "--tls-port", "0", "--no-such-option"]
    return "no-such-option" in subprocess.run(asked, capture_output=True, text=True).stderr


def test_celery_checks_the_servers_certificate(tmp_path):
    if not (shutil.which("openssl") and speaks_tls()):
        pytest.skip("needs openssl, and a Redis built with TLS")
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    tls = ("--tls-port", port, "--tls-key-file", key, "--tls-cert-file", certificate)
    with outside_redis(tmp_path, *tls, "--tls-auth-clients", "no"):
        trusted = f"rediss://127.0.0.1:{port}?ssl_ca_certs={certificate}"
        eventually(redis.Redis.from_url(trusted).ping)
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            send_a_message(f"rediss://127.0.0.1:{port}/1")
        send_a_message(trusted)
        assert redis.Redis.from_url(trusted).llen("messages") == 1
