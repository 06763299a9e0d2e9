"""No Docker engine is needed: the file is validated, and its commands run as plain processes."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from tests.service.receiver import receiving
from tests.service.requests import fit, pairs
from tests.service.stack import TORUSCAST, connect, environment, eventually, free_port, run, running
from toruscast_service.hosting.redis_binary import redis_server

ROOT = Path(__file__).parents[3]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
KEY = "compose-key-0123456789"


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs `docker-compose` on PATH")
def test_compose_reads_the_file_without_a_key_and_finds_the_one_that_the_docs_save(tmp_path):
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)

    def api_key():
        # Every command, such as `exec`, `cp` and `down`, begins by reading the file like this.
        command = ["docker-compose", "config"]
        config = subprocess.check_output(command, cwd=tmp_path, env=environment())
        return yaml.safe_load(config)["services"]["api"]["environment"]["TORUSCAST_WRITE_KEYS"]

    assert api_key() == ""
    saving = re.search(r"^    (.*>> \.env.*)$", (ROOT / "docs/operations.md").read_text(), re.M)
    subprocess.run(["sh", "-c", saving[1]], cwd=tmp_path, check=True)
    assert re.fullmatch("[0-9a-f]{48}", api_key())


def test_its_api_refuses_to_start_with_no_key():
    refused = run(*SERVICES["api"]["command"][1:], write_keys="", read_keys="")
    assert refused.returncode == os.EX_CONFIG
    assert "TORUSCAST_WRITE_KEYS" in refused.stderr


def test_redis_is_private_and_nothing_runs_as_root():
    assert "ports" not in SERVICES["redis"]
    assert SERVICES["redis"]["volumes"] == ["redis-data:/data"]
    assert SERVICES["redis"]["user"] == "redis"
    assert "\nUSER toruscast\n" in (ROOT / "Dockerfile").read_text()


def test_its_commands_make_a_working_service_that_passes_its_health_checks(tmp_path):
    port, redis_port = free_port(), free_port()
    programs = {"toruscast": TORUSCAST, "python": sys.executable, "redis-server": redis_server()}
    programs["redis-cli"] = programs["redis-server"].removesuffix("server") + "cli"

    def local(text):
        """With variables at their defaults, and addresses on this machine's loopback."""
        text = text.replace("${TORUSCAST_WEBHOOK_HOSTS:-}", "127.0.0.1")
        text = re.sub(r"\$\{\w+:-(.*)\}", r"\1", text.replace("${TORUSCAST_WRITE_KEYS:-}", KEY))
        text = text.replace("redis:6379", f"127.0.0.1:{redis_port}").replace("0.0.0.0", "127.0.0.1")
        return re.sub(r"\b8000\b", str(port), text)

    def process(name, command):
        program, *words = command
        on_loopback = {
            "redis-server": ["--bind", "127.0.0.1", "--port", redis_port, "--dir", tmp_path],
            "redis-cli": ["-p", redis_port],
        }.get(program, [])
        settings = {k: local(v) for k, v in SERVICES[name].get("environment", {}).items()}
        command = [programs[program], *map(str, on_loopback), *map(local, words)]
        return {"command": command, "env": environment() | settings}

    def healthy(name):
        check = process(name, SERVICES[name]["healthcheck"]["test"][1:])
        return subprocess.run(check["command"], env=check["env"]).returncode == 0

    with ExitStack() as started:
        started.enter_context(running(**process("redis", SERVICES["redis"]["command"])))
        eventually(lambda: healthy("redis"))
        assert not healthy("worker")
        for name in ("api", "worker", "scheduler"):
            started.enter_context(running(**process(name, SERVICES[name]["command"])))
        http = started.enter_context(connect(port, headers={"Authorization": f"Bearer {KEY}"}))
        eventually(lambda: http.get("/health/ready").status_code == 200)
        eventually(lambda: all(map(healthy, SERVICES)))
        receiver = started.enter_context(receiving())
        receiver.subscribe(http, "desk", "job.ended")
        assert fit(http, pairs=pairs())["n"] == 91
        receiver.wait_for(1)
    assert "default" in SERVICES["scheduler"]["networks"]
