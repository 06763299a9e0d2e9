"""Starting, stopping, backing up and restoring `toruscast serve`."""

import os
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.service.fault_run import until_running
from tests.service.receiver import receiving
from tests.service.requests import LONG_STUDY, create_dataset, fit, ok, pairs, result
from tests.service.stack import WAIT, eventually, free_port, frozen, has_ended, run, serving

LONG_FIT = {"pairs": pairs(60), "model": "mobius", "bootstrap": 1000}


def family(stack):
    return psutil.Process(stack.process.pid).children(recursive=True)


def test_a_killed_service_starts_again_and_a_stopped_one_drains(tmp_path):
    folder, port = tmp_path / ('Île d\'Yeu "50%" #1?' + "-long" * 25), free_port()
    folder.mkdir()
    with serving(folder, port, lease_seconds=2) as stack:
        dataset = create_dataset(stack.http, pairs=pairs())
        interrupted = ok(stack.http.post("/v1/fits", json=LONG_FIT), 202)["id"]
        until_running(stack.http, interrupted)
        processes = family(stack)
        stack.process.kill()
        eventually(lambda: all(map(has_ended, processes)))

    with serving(folder, port, lease_seconds=2) as stack, ThreadPoolExecutor(1) as client:
        http = stack.http
        assert ok(http.get(f"/v1/datasets/{dataset}"))["rows"] == 91
        assert result(http.get(f"/v1/jobs/{interrupted}", headers=WAIT))["n"] == 60

        in_hand = ok(http.post("/v1/fits", json=LONG_FIT), 202)["id"]
        until_running(http, in_hand)
        waiting = client.submit(http.post, "/v1/simulations", json=LONG_STUDY, headers=WAIT)
        eventually(lambda: stack.metric("queue_depth", lane="bulk"))
        processes = family(stack)
        stack.process.terminate()

        assert ok(waiting.result(), 202)["status"] in ("queued", "running")
        assert stack.process.wait(60) == 0
        eventually(lambda: all(map(has_ended, processes)))
        assert stack.logged(job_id=in_hand)[-1]["message"] == "Finished step 0 of a fit"


def test_a_folder_in_use_is_refused(stack):
    refused = run("serve", "--port", free_port(), "--data-dir", stack.folder / "data")
    assert refused.returncode == os.EX_CONFIG
    assert "in use by another `toruscast serve`" in refused.stderr
    assert stack.redis().ping()


def test_a_port_in_use_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        refused = run("serve", "--port", listener.getsockname()[1], "--data-dir", tmp_path)
    assert refused.returncode == os.EX_CONFIG
    assert "choose another --port" in refused.stderr


@pytest.mark.parametrize(
    ("name", "value"), [("keep_idempotency_keys", "PT0S"), ("lease_seconds", "inf")]
)
def test_a_setting_out_of_range_is_refused_by_name(name, value):
    refused = run("scheduler", **{name: value})
    assert refused.returncode == os.EX_CONFIG
    assert f"TORUSCAST_{name.upper()}" in refused.stderr


@pytest.fixture
def receiver():
    with receiving() as started:
        yield started


def test_a_backup_restores_the_store_with_its_waiting_jobs_and_webhooks(stack, receiver, tmp_path):
    http, file = stack.http, tmp_path / "backup.rdb"
    dataset = create_dataset(http, pairs=pairs(seed=8))
    model = fit(http, dataset=dataset, model="mobius")
    paths = (f"/v1/datasets/{dataset}/observations", f"/v1/models/{model['model_id']}")
    receiver.subscribe(http, "desk", "job.ended")
    with frozen(stack.child("quick")):
        waiting = http.post("/v1/fits", json={"dataset": dataset, "model": "mobius"})
        assert run("backup", file, "--data-dir", stack.folder / "data").returncode == 0
        assert http.delete("/v1/webhooks/desk").status_code == 204
    later = create_dataset(http, pairs=pairs(seed=9))
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    assert run("restore", file, "--data-dir", tmp_path / "data").returncode == 0
    with serving(tmp_path, webhook_hosts="127.0.0.1") as restored:
        for path in paths:
            assert ok(restored.http.get(path)) == ok(http.get(path))
        assert restored.http.get(f"/v1/datasets/{later}").status_code == 404
        resumed = result(restored.http.get(waiting.headers["Location"], headers=WAIT))
        assert resumed["parameters"] == model["parameters"]
        eventually(lambda: ok(waiting, 202)["id"] in [e["data"]["id"] for e in receiver.events()])

    assert "holds a store" in run("restore", file, "--data-dir", tmp_path / "data").stderr
    assert "no `toruscast serve`" in run("backup", file, "--data-dir", tmp_path / "data").stderr
    file.write_bytes(file.read_bytes()[:-100])
    assert "not a whole backup" in run("restore", file, "--data-dir", tmp_path / "new").stderr
