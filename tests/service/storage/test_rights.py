"""A Redis user with too few rights. `.ci/run` repeats this on Redis 6.2 and on Valkey."""

import asyncio
import os
from contextlib import contextmanager
from pathlib import Path

import pytest
import redis
from redis.exceptions import NoPermissionError

from tests.service.requests import fit, ok, pairs, problem, result
from tests.service.stack import DURABLE, WAIT, eventually, frozen, outside_redis, run, serving
from toruscast_service.errors import StartupError
from toruscast_service.settings import Settings
from toruscast_service.storage.connection import Store
from toruscast_service.storage.durability import require_durable_redis
from toruscast_service.storage.rights import GRANT


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with outside_redis(tmp_path_factory.mktemp("redis"), *DURABLE) as port:
        yield port


@pytest.fixture(scope="module")
def admin(port):
    return redis.Redis("127.0.0.1", port, protocol=2)


def grant(admin, user, rules):
    admin.execute_command(f"ACL SETUSER {user} reset resetchannels on >secret {GRANT} {rules}")
    return f"redis://{user}:secret@127.0.0.1:{admin.get_connection_kwargs()['port']}"


@pytest.fixture(scope="module")
def stack(admin, tmp_path_factory):
    url = grant(admin, "service", "")
    with serving(tmp_path_factory.mktemp("stack"), redis_url=url, workers=1) as started:
        yield started


@contextmanager
def withdrawn(admin, rules):
    grant(admin, "service", rules)
    try:
        yield
    finally:
        grant(admin, "service", "")


def contents(admin):
    keys = [key for key in admin.keys("toruscast:*") if b":alive:" not in key]
    return {key: admin.dump(key) for key in keys}


def test_the_documented_rights_are_enough(stack, admin):
    assert GRANT in (Path(__file__).parents[3] / "docs/operations.md").read_text()
    assert fit(stack.http, pairs=pairs())["n"] == 91
    assert stack.metric("redis_up") == 1
    # redis-py offers its name by CLIENT, which Redis 6.2 counts as dangerous, and can do without.
    assert {refusal["object"] for refusal in admin.acl_log()} <= {"client"}


@pytest.mark.parametrize(
    ("rules", "remedy"),
    [
        ("resetchannels", "`&toruscast:*`"),
        ("-publish -zadd", "`+zadd +publish`"),
        ("-@scripting", "`+script +evalsha`"),
        ("resetkeys ~toruscast:*", "`~_kombu.*`"),
        ("resetkeys", "`~toruscast:* ~_kombu.*`"),
        ("-info", "`+info`"),
        ("-multi", "`+multi`"),
        ("-exec", "`+exec`"),
        ("-@all", GRANT),
    ],
)
def test_a_start_names_the_rights_to_grant_and_writes_nothing(admin, rules, remedy):
    with pytest.raises(StartupError) as refusal:
        require_durable_redis(Settings(redis_url=grant(admin, "newcomer", rules)))
    assert remedy in str(refusal.value)
    assert not admin.keys("*scratch*")


def test_a_role_exits_when_it_may_not_publish(admin):
    refused = run("scheduler", redis_url=grant(admin, "newcomer", "resetchannels"))
    assert refused.returncode == os.EX_CONFIG
    assert "&toruscast:*" in refused.stderr


@pytest.mark.parametrize(
    "rules",
    [
        *("resetchannels", "-publish", "-hincrby", "-hset", "-zadd", "-set"),
        "resetkeys ~toruscast:[^i]* ~toruscast:idempotency:* ~_kombu.*",
    ],
)
def test_a_write_that_loses_a_right_leaves_nothing_and_its_repeat_makes_one(stack, admin, rules):
    request = {"json": {"pairs": pairs(seed=len(rules))}, "headers": {"Idempotency-Key": rules}}
    before, datasets = contents(admin), admin.zcard("toruscast:index:dataset")
    with withdrawn(admin, rules):
        assert "lacks a right" in problem(stack.http.post("/v1/datasets", **request), 503)
        assert contents(admin) == before
    ok(stack.http.post("/v1/datasets", **request), 201)
    assert admin.zcard("toruscast:index:dataset") == datasets + 1


@pytest.mark.parametrize("rules", ["-del", "-zrem", "-hincrby"])
def test_a_delete_that_loses_a_right_deletes_nothing(stack, admin, rules):
    empty = contents(admin)
    dataset = ok(stack.http.post("/v1/datasets", json={"pairs": pairs(seed=99)}), 201)["id"]
    before = contents(admin)
    with withdrawn(admin, rules):
        problem(stack.http.delete(f"/v1/datasets/{dataset}"), 503)
        assert contents(admin) == before
    assert stack.http.delete(f"/v1/datasets/{dataset}").status_code == 204
    assert contents(admin).keys() == empty.keys()


def test_a_worker_that_loses_a_right_leaves_its_step_in_line(stack, admin):
    with frozen(stack.child("quick")):
        job = stack.http.post("/v1/fits", json={"pairs": pairs()}).headers["Location"]
        grant(admin, "service", "-hsetnx")
    with withdrawn(admin, "-hsetnx"):
        eventually(lambda: "no right to run HSETNX" in stack.log())
        assert ok(stack.http.get(job))["status"] == "queued"
    finished = stack.http.get(job, headers=WAIT)
    assert (result(finished)["n"], ok(finished)["retries"]) == (91, 0)


def test_each_key_of_one_command_is_checked(admin):
    async def change(transaction):
        transaction.write("SET", "toruscast:first", 1)
        transaction.write("DEL", "toruscast:second", "foreign")

    async def commit():
        store = Store(Settings(redis_url=grant(admin, "newcomer", "")))
        with pytest.raises(NoPermissionError):
            await store.transact(change)
        await store.close()

    asyncio.run(commit())
    assert not admin.exists("toruscast:first")
