"""Seeded work for a real stack, the faults that strike it, and an account of what came of both.

The work goes in batches, one for each fault. A batch opens with a long fit, so that a slot is
known to be busy, and a client repeats each request until it gets a 2xx, as the docs tell it to.
A webhook hears of it all, through a receiver that refuses some of its calls.
"""

import operator
import random
import secrets
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from tests.service.receiver import receiving
from tests.service.requests import create_dataset, ok, pairs, result, rows, series
from tests.service.stack import WAIT, eventually, frozen

LONG_FIT = {"model": "mobius", "bootstrap": 600}
_HISTORY_ROWS = 600
_RUN_HOURS = 6
_REFUSED_SHARE = 0.1
_LONGEST_WAIT_SECONDS = 180
_OF_ONE_RUN = ("model_id", "created_at", "dataset")


def kill_a_child(stack, pause):
    stack.busiest_child("bulk").kill()


def kill_a_worker(stack, pause):
    stack.child("bulk").kill()


def kill_both_workers(stack, pause):
    for lane in ("quick", "bulk"):
        stack.child(lane).kill()


def kill_the_api(stack, pause):
    stack.child("api").kill()


def kill_the_scheduler_and_a_child(stack, pause):
    """Work that goes well needs no scheduler, so it is given something to recover."""
    kill_a_child(stack, pause)
    stack.child("scheduler").kill()


def kill_redis(stack, pause):
    stack.child("redis").kill()


def kill_redis_with_one_slot_busy(stack, pause):
    """Strikes before the rest of its batch is sent, so the other slots are free."""
    kill_redis(stack, pause)


def keep_redis_down(stack, pause):
    with stack.without_redis():
        time.sleep(pause)


def freeze_redis(stack, pause):
    with frozen(stack.child("redis")):
        time.sleep(pause)


def freeze_a_worker(stack, pause):
    worker = stack.child("bulk")
    with frozen(worker, *worker.children()):
        time.sleep(pause)


FAULTS = (
    kill_a_child,
    kill_a_worker,
    kill_both_workers,
    kill_the_api,
    kill_the_scheduler_and_a_child,
    kill_redis,
    kill_redis_with_one_slot_busy,
    keep_redis_down,
    freeze_redis,
    freeze_a_worker,
)


@dataclass(frozen=True)
class Batch:
    jobs: list[tuple[str, dict]]
    """A route and a body each. The first is the long fit."""
    appends: list[dict]
    runs: list[dict]
    """One to send after each append."""


@dataclass(frozen=True)
class Workload:
    history: dict
    batches: list[Batch]

    @property
    def jobs(self):
        return [job for batch in self.batches for job in batch.jobs]

    @property
    def appends(self):
        return [append for batch in self.batches for append in batch.appends]

    @property
    def runs(self):
        return [run for batch in self.batches for run in batch.runs]


def workload(jobs, batches, seed):
    """So many jobs, as many appends of one row each, and as many of a weather model's runs."""
    feed = series(days=30 + jobs // 20, seed=seed)

    def job(number, place):
        own = seed * jobs + number
        if place == 1:
            study = {"preset": "table2", "sample_sizes": [50], "replicates": 6, "seed": own}
            return "/v1/simulations", study
        options = LONG_FIT if place == 0 else {"model": "mobius"}
        return "/v1/fits", {"pairs": pairs(60, own)} | options

    def model_run(number):
        issued, *valid = feed["time"][_HISTORY_ROWS + number :][: 1 + _RUN_HOURS]
        phi, theta = np.random.default_rng([seed, number]).integers(0, 360, (2, _RUN_HOURS))
        columns = {"valid": valid, "phi": phi.tolist(), "theta": theta.tolist()}
        return {"units": "degrees", "issued": [issued] * _RUN_HOURS, "delay": "PT1H"} | columns

    def batch(numbers):
        return Batch(
            [job(number, place) for place, number in enumerate(numbers)],
            [rows(feed, slice(_HISTORY_ROWS + n, _HISTORY_ROWS + n + 1)) for n in numbers],
            [model_run(number) for number in numbers],
        )

    shares = np.array_split(np.arange(jobs), batches)
    return Workload(rows(feed, slice(_HISTORY_ROWS)), [batch(share.tolist()) for share in shares])


@dataclass
class Outcome:
    jobs: list[dict] = field(default_factory=list)
    """Each job as it ended, in the workload's order."""
    observations: dict = field(default_factory=dict)
    forecasts: dict = field(default_factory=dict)
    runs: dict = field(default_factory=dict)
    events: list[dict] = field(default_factory=list)
    """Those that the receiver accepted with a good signature, once for each id."""
    repeats: int = 0
    """How often an event came again after it had been accepted."""
    endings: int = 0
    """How many times a job was counted as ended."""
    models: int = 0
    seconds_to_recover: dict = field(default_factory=lambda: defaultdict(list))
    """For each kind of fault: from its end until all of its batch was done."""

    @property
    def results(self):
        results = (job.get("result") or {} for job in self.jobs)
        return [{k: v for k, v in each.items() if k not in _OF_ONE_RUN} for each in results]

    def told(self, event_type, field):
        """How many events of a type there were for each value of a field."""
        return Counter(event["data"][field] for event in self.events if event["type"] == event_type)


def run(stack, work, faults=(), *, seed=0, pause=lambda fault: 0):
    """Send the work, with one of `faults` in each batch. Those that last do so for `pause`."""
    http, whims = stack.http, random.Random(seed)
    dataset = create_dataset(http, series=work.history)
    forecaster, webhook = _paused_forecaster(http, dataset), f"/v1/webhooks/{dataset}"
    with receiving(
        lambda call: call.reply(503 if whims.random() < _REFUSED_SHARE else 204)
    ) as desk:
        desk.subscribe(http, dataset, "job.ended", "forecast.issued")
        outcome = _send(stack, work, dataset, faults, random.Random(seed), pause)
        eventually(lambda: ok(http.get(webhook))["pending"] == 0, _LONGEST_WAIT_SECONDS)
        http.delete(webhook)
    outcome.events = desk.events()
    outcome.repeats = sum(call.status == 204 for call in desk.calls) - len(outcome.events)
    outcome.observations = ok(http.get(f"/v1/datasets/{dataset}/observations"))
    outcome.runs = ok(http.get(f"/v1/datasets/{dataset}/guidance/model"))
    outcome.forecasts = ok(http.get(f"{forecaster}/forecasts?start=2000-01-01T00:00:00Z"))
    return outcome


def _send(stack, work, dataset, faults, rng, pause):
    http, outcome = stack.http, Outcome()
    endings, models = stack.metric("jobs_total"), _count_models(http)
    accepted = []
    for batch, fault in zip(work.batches, faults or [None] * len(work.batches), strict=True):
        ids = [_submit(http, *batch.jobs[0])]
        if fault is not None:
            until_running(http, ids[0])
        with ThreadPoolExecutor(2) as senders:
            if fault is kill_redis_with_one_slot_busy:
                fault(stack, 0)
            appending = senders.submit(_append_all, http, dataset, batch)
            submitting = senders.submit(_submit_all, http, batch.jobs[1:])
            if fault not in (None, kill_redis_with_one_slot_busy):
                time.sleep(rng.uniform(0, 0.01 * len(batch.jobs)))
                fault(stack, pause(fault))
            fault_ended = time.monotonic()
            ids += submitting.result()
            appending.result()
        for job_id in ids:
            _ended(http, job_id)
        outcome.seconds_to_recover[fault].append(time.monotonic() - fault_ended)
        accepted += ids
    # Read again, so that a later fault cannot have undone an earlier job unseen.
    outcome.jobs = [_ended(http, job_id) for job_id in accepted]
    outcome.endings = round(stack.metric("jobs_total") - endings)
    outcome.models = _count_models(http) - models
    return outcome


def damage(work, outcome, undisturbed):
    """Counts that are all 0 if the promise held."""
    fits = sum(route == "/v1/fits" for route, _ in work.jobs)
    sent = {time for append in work.appends for time in append["time"]}
    run_rows = {row for model_run in work.runs for row in _run_rows(model_run)}
    ended, jobs = outcome.told("job.ended", "id"), Counter(job.get("id") for job in outcome.jobs)
    issued = outcome.told("forecast.issued", "observed_at")
    recorded = Counter(outcome.forecasts["observed_at"])
    return {
        "jobs lost or failed": sum(job.get("status") != "succeeded" for job in outcome.jobs),
        "endings beyond one a job": outcome.endings - len(work.jobs),
        "models beyond one a fit": outcome.models - fits,
        "results that differ": sum(map(operator.ne, outcome.results, undisturbed.results)),
        "rows lost": len(sent - set(outcome.observations["time"])),
        "columns of rows that differ": _differing(outcome.observations, undisturbed.observations),
        "columns of forecasts that differ": _differing(outcome.forecasts, undisturbed.forecasts),
        "rows of runs lost or changed": len(run_rows ^ _run_rows(outcome.runs)),
        "events lost": (jobs - ended).total() + (recorded - issued).total(),
        "events beyond one a cause": (ended - jobs).total() + (issued - recorded).total(),
    }


def _run_rows(runs):
    phi, theta = (np.round(runs[name], 2) % 360 for name in ("phi", "theta"))
    return set(zip(runs["issued"], runs["valid"], phi, theta, strict=True))


def _differing(columns, expected):
    return sum(columns[name] != values for name, values in expected.items())


def _paused_forecaster(http, dataset):
    """It keeps its first version, so the forecasts that appends record do not depend on timing."""
    path = f"/v1/forecasters/{dataset}"
    settings = {"dataset": dataset, "leads": ["PT3H"], "schedule": "P1D", "paused": True}
    refit = ok(http.put(path, json=settings), 201)["refit_job"]
    assert result(http.get(f"/v1/jobs/{refit}", headers=WAIT))["went_live"]
    return path


def _count_models(http):
    count, query = 0, {"limit": 200}
    while True:
        page = ok(http.get("/v1/models", params=query))
        count, query["cursor"] = count + len(page["items"]), page["next_cursor"]
        if page["next_cursor"] is None:
            return count


def _answer(http, method, path, **request):
    """The first answer that does not say to try again."""

    def attempt():
        response = http.request(method, path, **request)
        return response.status_code != 503 and response

    return eventually(attempt, _LONGEST_WAIT_SECONDS)


def _submit(http, route, body):
    once = {"Idempotency-Key": secrets.token_hex(8)}
    return ok(_answer(http, "POST", route, json=body, headers=once), 202)["id"]


def _submit_all(http, jobs):
    return [_submit(http, route, body) for route, body in jobs]


def _append_all(http, dataset, batch):
    for append, model_run in zip(batch.appends, batch.runs, strict=True):
        ok(_answer(http, "POST", f"/v1/datasets/{dataset}/observations", json=append))
        ok(_answer(http, "POST", f"/v1/datasets/{dataset}/guidance/model", json=model_run))


def until_running(http, job_id):
    eventually(lambda: http.get(f"/v1/jobs/{job_id}").json()["status"] != "queued")


def _ended(http, job_id):
    """The job once it has ended or the wait is over, or the 404 of one that was lost."""
    return _answer(http, "GET", f"/v1/jobs/{job_id}", headers=WAIT).json()
