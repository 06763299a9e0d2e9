"""Webhooks on a real service, sent to receivers on loopback."""

import asyncio
import base64
import os
import time
from unittest.mock import patch

import pytest

from tests.service.receiver import SECRET, accept, hang, receiving, refuse
from tests.service.requests import LONG_STUDY, create_dataset, fit, ok, pairs, problem, series
from tests.service.stack import TORUSCAST, WAIT, environment, eventually, frozen, running, serving
from toruscast.records import Record
from toruscast_service.errors import StorageFullError
from toruscast_service.settings import Settings
from toruscast_service.storage import events
from toruscast_service.storage.connection import Store

MEMORY = 16 * 2**20


@pytest.fixture(scope="module")
def proxy():
    with receiving() as started:
        yield started


@pytest.fixture(scope="module")
def stack(tmp_path_factory, proxy):
    settings = {"webhook_hosts": "127.0.0.1", "redis_memory": MEMORY, "log_level": "DEBUG"}
    with (
        patch.dict(os.environ, http_proxy=proxy.url, all_proxy=proxy.url, no_proxy=""),
        serving(tmp_path_factory.mktemp("webhooks"), workers=1, **settings) as started,
    ):
        yield started


@pytest.fixture
def receiver(http):
    with receiving() as started:
        yield started
        for webhook in ok(http.get("/v1/webhooks"))["items"]:
            assert http.delete(f"/v1/webhooks/{webhook['name']}").status_code == 204


class Numbered(Record):
    number: int
    padding: str


def emit(stack, count=1, padding=0, then=lambda transaction: None):
    """Commit so many `job.ended` events, as any role would."""

    async def change(transaction, number):
        events.emit(transaction, "job.ended", Numbered(number=number, padding="x" * padding))
        then(transaction)

    async def commit():
        store = Store(Settings(redis_url=stack.redis_url))
        try:
            for number in range(count):
                await store.transact(change, number)
        finally:
            await store.close()

    asyncio.run(commit())


def deliveries(http, name, **query):
    return ok(http.get(f"/v1/webhooks/{name}/deliveries", params=query))["items"]


def first_failure(http, name):
    return eventually(lambda: next((d for d in deliveries(http, name) if d["error"]), None))


def test_a_jobs_end_is_delivered_signed_and_past_any_proxy(http, receiver, proxy):
    receiver.subscribe(http, "desk", "job.ended")
    model = fit(http, pairs=pairs(), model="mobius")
    study = ok(http.post("/v1/simulations", json=LONG_STUDY), 202)["id"]
    ok(http.post(f"/v1/jobs/{study}/cancel"))

    by_kind = {event["data"]["kind"]: event["data"] for event in receiver.wait_for(2)}
    assert (by_kind["fit"]["status"], by_kind["fit"]["model_id"]) == (
        "succeeded",
        model["model_id"],
    )
    assert (by_kind["simulation"]["status"], by_kind["simulation"]["id"]) == ("cancelled", study)
    assert {c.headers["webhook-id"] for c in receiver.calls} == {e["id"] for e in receiver.events()}
    eventually(lambda: ok(http.get("/v1/webhooks/desk"))["delivered"] == 2)
    assert not proxy.calls


def test_a_webhook_gets_only_its_events_and_forecasters(http, receiver):
    receiver.subscribe(http, "one", "job.ended", forecasters=["buoy-1"])
    receiver.subscribe(http, "other", "job.ended", forecasters=["buoy", "buoy-10"])
    receiver.subscribe(http, "memory", "memory.short")
    settings = {"dataset": create_dataset(http, series=series(10)), "leads": ["PT1H"]}
    created = http.put("/v1/forecasters/buoy-1", json=settings | {"schedule": "P1D"})
    ok(http.get(f"/v1/jobs/{ok(created, 201)['refit_job']}", headers=WAIT))
    fit(http, pairs=pairs(), model="mobius")

    assert [d["event"]["data"]["forecaster"] for d in deliveries(http, "one")] == ["buoy-1"]
    assert deliveries(http, "other") == deliveries(http, "memory") == []


def test_an_event_goes_only_with_its_cause(stack, http, receiver):
    receiver.subscribe(http, "desk", "job.ended")
    stack.redis().config_set("maxmemory", 1)
    try:
        with pytest.raises(StorageFullError):
            emit(stack, then=lambda transaction: transaction.needs_room())
        assert deliveries(http, "desk") == []
        emit(stack)
        receiver.wait_for(1)
    finally:
        stack.redis().config_set("maxmemory", MEMORY)


def test_a_refused_event_is_repeated_as_it_was_after_growing_pauses(stack, http, receiver):
    receiver.answer = lambda call: call.reply(500 if len(receiver.calls) < 3 else 204)
    receiver.subscribe(http, "desk", "job.ended")
    emit(stack)
    assert first_failure(http, "desk")["error"] == "The receiver answered 500."
    eventually(lambda: deliveries(http, "desk")[0]["status"] == "delivered")

    assert len({(call.headers["webhook-id"], call.body) for call in receiver.calls}) == 1
    first, _, third = (int(call.headers["webhook-timestamp"]) for call in receiver.calls)
    assert third - first >= 2
    assert deliveries(http, "desk")[0]["tries"] == 3
    assert ok(http.get("/v1/webhooks/desk"))["error"] is None


def test_deliveries_are_paged_newest_first_and_can_be_sent_again(stack, http, receiver):
    receiver.subscribe(http, "desk", "job.ended")
    emit(stack, 3)
    test = ok(http.post("/v1/webhooks/desk/test"), 202)
    eventually(lambda: ok(http.get("/v1/webhooks/desk"))["delivered"] == 4)
    page = ok(http.get("/v1/webhooks/desk/deliveries?limit=2"))
    listed = page["items"] + deliveries(http, "desk", cursor=page["next_cursor"])
    assert [d["event"]["data"].get("number") for d in listed] == [None, 2, 1, 0]

    path = f"/v1/webhooks/desk/deliveries/{test['id']}"
    ok(http.post(f"{path}/resend"), 202)
    eventually(lambda: ok(http.get(path))["tries"] == 2)
    assert receiver.calls[-1].headers["webhook-id"] == test["id"]
    assert "lists them" in problem(http.post(f"{path}0/resend"), 404)


def stream_for_ever(call):
    call.reply(200)
    while not call.server.closing.is_set():
        call.wfile.write(b"x" * 1000)


def test_a_silent_or_endless_receiver_keeps_no_other_waiting(stack, http, receiver):
    with receiving(hang) as silent, receiving(stream_for_ever) as endless:
        for name, each in {"a-silent": silent, "b-endless": endless, "desk": receiver}.items():
            each.subscribe(http, name, "job.ended")
        emit(stack, 100)
        receiver.wait_for(100)
        eventually(lambda: ok(http.get("/v1/webhooks/b-endless"))["delivered"] == 100)
        # By then, the silent one had hardly begun.
        assert len(silent.calls) <= 16
        error = eventually(lambda: ok(http.get("/v1/webhooks/a-silent"))["error"])
        assert "no answer within 10 s" in error


def test_a_redirect_is_not_followed(stack, http, receiver):
    with receiving() as elsewhere:
        receiver.answer = lambda call: call.reply(307, Location=elsewhere.url)
        receiver.subscribe(http, "desk", "job.ended")
        emit(stack)
        assert "redirects are not followed" in first_failure(http, "desk")["error"]
        assert not elsewhere.calls


def test_a_host_is_checked_when_it_is_set_and_again_when_it_is_sent_to(stack, http, receiver):
    other_name = f"http://localhost:{receiver.server_port}/"
    body = {"url": other_name, "events": ["job.ended"], "secret": SECRET}
    assert "TORUSCAST_WEBHOOK_HOSTS" in problem(http.put("/v1/webhooks/desk", json=body))

    # As if it had been set while that name was still allowed.
    receiver.subscribe(http, "desk", "job.ended")
    record = stack.redis().hget("toruscast:webhook:desk", "record")
    stack.redis().hset(
        "toruscast:webhook:desk", "record", record.replace(b"127.0.0.1", b"localhost")
    )
    emit(stack)
    assert "TORUSCAST_WEBHOOK_HOSTS" in first_failure(http, "desk")["error"]
    assert not receiver.calls


def test_secrets_are_used_but_never_shown_and_survive_a_put_of_the_view(stack, http, receiver):
    receiver.answer = refuse
    url = f"http://desk:hidden1@127.0.0.1:{receiver.server_port}/hidden2?key=hidden3"
    view = receiver.subscribe(http, "desk", "memory.short", url=url)
    changed = ok(http.put("/v1/webhooks/desk", json=view | {"events": ["job.ended"]}))
    emit(stack)
    first_failure(http, "desk")
    receiver.answer = accept
    receiver.wait_for(1)

    call = receiver.calls[-1]
    assert call.path == "/hidden2?key=hidden3"
    assert call.headers["Authorization"] == f"Basic {base64.b64encode(b'desk:hidden1').decode()}"
    bad = [{"secret": "hidden4"}, {"secret": "whsec_hidden5"}, {"url": "ftp://a/hidden6"}]
    refusals = [problem(http.put("/v1/webhooks/desk", json=view | each)) for each in bad]
    paths = "/v1/webhooks", "/v1/webhooks/desk/deliveries", "/metrics"
    said = str([view, changed, refusals, stack.log(), *(http.get(path).text for path in paths)])
    assert "hidden" not in said
    assert SECRET.removeprefix("whsec_")[:20] not in said


def test_a_new_webhook_needs_a_secret_and_known_events(http, receiver):
    body = {"url": receiver.url, "events": ["job.ended"]}
    assert "openssl" in problem(http.put("/v1/webhooks/desk", json=body))
    unknown = body | {"secret": SECRET, "events": ["job.done"]}
    assert "job.ended" in problem(http.put("/v1/webhooks/desk", json=unknown))
    problem(http.get("/v1/webhooks/desk"), 404)


def test_a_dead_receivers_backlog_is_bounded_and_it_is_told_what_it_missed(stack, http, receiver):
    receiver.answer = refuse
    receiver.subscribe(http, "desk", "job.ended")
    emit(stack, 150, padding=20_000)
    view, redis = ok(http.get("/v1/webhooks/desk")), stack.redis()
    held = sum(redis.memory_usage(key, samples=0) for key in redis.keys("toruscast:outbox*"))
    assert held < 0.06 * MEMORY
    assert view["missed"] > 100
    eventually(lambda: stack.logged(level="ERROR", webhook="desk"))

    receiver.answer = accept
    ok(http.put("/v1/webhooks/desk", json=view))

    def told():
        return sum(event["data"]["count"] for event in receiver.events("webhook.missed"))

    eventually(lambda: told() == view["missed"])
    kept = 150 - view["missed"]
    numbers = [event["data"]["number"] for event in receiver.wait_for(kept, "job.ended")]
    assert sorted(numbers) == list(range(kept))


def test_only_recent_deliveries_are_kept_and_a_delete_leaves_nothing(stack, http, receiver):
    receiver.subscribe(http, "desk", "job.ended")
    emit(stack, 1030)
    eventually(lambda: ok(http.get("/v1/webhooks/desk"))["delivered"] == 1030)
    assert 1000 <= stack.redis().hlen("toruscast:outbox-bodies:desk") <= 1008
    assert stack.redis().hget("toruscast:outbox-counts:desk", "bytes") == b"0"

    with frozen(stack.child("scheduler")):
        emit(stack)
        assert http.delete("/v1/webhooks/desk").status_code == 204
    emit(stack)
    assert not stack.redis().keys("*outbox*") + stack.redis().keys("*listeners*")


def test_a_receiver_that_asks_for_a_pause_gets_it(stack, http, receiver):
    receiver.answer = lambda call: call.reply(429, Retry_After="600")
    receiver.subscribe(http, "desk", "job.ended")
    emit(stack)
    first_failure(http, "desk")
    receiver.answer = accept
    with receiving() as other:
        other.subscribe(http, "other", "job.ended")
        for count in (1, 2):
            emit(stack)
            other.wait_for(count)
    assert len(receiver.calls) == 1
    ok(http.post("/v1/webhooks/desk/test"), 202)
    receiver.wait_for(3, "job.ended")


def test_an_event_is_given_up_after_a_week_and_can_still_be_sent(stack, http, receiver):
    receiver.answer = refuse
    receiver.subscribe(http, "desk", "job.ended")
    with patch("time.time_ns", return_value=time.time_ns() - 8 * 86_400 * 10**9):
        emit(stack)
    delivery, view = first_failure(http, "desk"), ok(http.get("/v1/webhooks/desk"))
    assert (delivery["status"], view["failed"], view["pending"]) == ("failed", 1, 0)
    assert stack.metric("webhook_events_total", webhook="desk", status="failed") == 1

    receiver.answer = accept
    ok(http.post(f"/v1/webhooks/desk/deliveries/{delivery['id']}/resend"), 202)
    assert receiver.wait_for(1) == [delivery["event"]]


@pytest.mark.slow
def test_two_schedulers_send_each_event_once(stack, http, receiver):
    receiver.subscribe(http, "desk", "job.ended")
    settings = environment(redis_url=stack.redis_url, webhook_hosts="127.0.0.1")
    with running([TORUSCAST, "scheduler"], settings):
        eventually(lambda: stack.metric("schedulers_alive") == 2)
        emit(stack, 200)
        eventually(lambda: ok(http.get("/v1/webhooks/desk"))["pending"] == 0)
    assert len(receiver.calls) == len(receiver.events()) == 200


@pytest.mark.slow
def test_an_event_outlives_a_kill_of_its_sender_and_of_redis(stack, http, receiver):
    receiver.answer = hang
    receiver.subscribe(http, "desk", "job.ended")
    emit(stack)
    eventually(lambda: receiver.calls)
    receiver.answer = accept
    for role in ("scheduler", "redis"):
        stack.child(role).kill()
    (event,) = receiver.wait_for(1)
    assert receiver.calls[0].headers["webhook-id"] == event["id"]
