"""Strike a real service with every fault, and count what it lost: `python -m benchmarks.faults`.

It runs on loopback with default settings, in a temporary folder, for about 10 minutes.
"""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import print_table
from tests.service import fault_run
from tests.service.fault_run import FAULTS, keep_redis_down
from tests.service.requests import create_dataset, fit, hourly, ok, pairs
from tests.service.stack import Stack, eventually, frozen, serving

OUTAGE_SECONDS = 60
# Longer than a lease, so that a frozen worker wakes to find its step given away.
FREEZE_SECONDS = 15


def strike(stack: Stack, jobs: int, rounds: int, seed: int) -> bool:
    faults = list(FAULTS) * rounds
    random.Random(seed).shuffle(faults)
    work = fault_run.workload(jobs, len(faults), seed)
    undisturbed = fault_run.run(stack, work)
    outcome = fault_run.run(
        stack,
        work,
        faults,
        seed=seed,
        pause=lambda fault: OUTAGE_SECONDS if fault is keep_redis_down else FREEZE_SECONDS,
    )
    damage = fault_run.damage(work, outcome, undisturbed)
    retried = sum(job.get("retries", 0) for job in outcome.jobs)
    print_table(
        f"{len(work.jobs)} jobs, and as many appends and runs, through {len(faults)} faults",
        ("Count", "Value"),
        [
            *damage.items(),
            ("steps that had to start again", retried),
            ("events delivered", len(outcome.events)),
            ("events that came again", outcome.repeats),
        ],
    )
    seconds = undisturbed.seconds_to_recover | outcome.seconds_to_recover
    print_table(
        "From the end of a fault until its whole batch was done",
        ("Fault", "Longest"),
        (
            (fault.__name__.replace("_", " ") if fault else "none", f"{max(seconds[fault]):.1f} s")
            for fault in (None, *FAULTS)
        ),
    )
    return not any(damage.values())


def slowest_refusal(stack: Stack, outage) -> float:
    """Of many requests at once, each of which must get a 503 with Retry-After."""
    http = stack.http
    dataset = create_dataset(http, series=hourly([10, 20], [30, 40]))
    model = fit(http, pairs=pairs())["model_id"]
    requests = 4 * [
        ("GET", "/health/ready", None),
        ("GET", "/v1/jobs", None),
        ("POST", "/v1/fits", {"pairs": pairs()}),
        ("POST", f"/v1/datasets/{dataset}/observations", hourly([50], [60], start=2)),
        ("POST", f"/v1/models/{model}/predict", {"units": "degrees", "x": pairs(1)["x"]}),
        ("PUT", "/v1/forecasters/a", {"dataset": dataset, "leads": ["PT1H"], "schedule": "P1D"}),
    ]

    def refusal(method: str, path: str, body: dict | None) -> float:
        response = http.request(method, path, json=body)
        assert (response.status_code, "Retry-After" in response.headers) == (503, True), path
        return response.elapsed.total_seconds()

    with outage, ThreadPoolExecutor(len(requests)) as clients:
        # The second volley finds no connection left open.
        slowest = max(max(clients.map(refusal, *zip(*requests, strict=True))) for _ in range(2))
    stack.wait_until_ready()
    return slowest


def seconds_to_cancel(stack: Stack, body: dict) -> float:
    """From the request until the worker logs that it has stopped computing."""
    job_id = ok(stack.http.post("/v1/fits", json=body), 202)["id"]
    fault_run.until_running(stack.http, job_id)
    time.sleep(0.7)
    asked = time.monotonic()
    ok(stack.http.post(f"/v1/jobs/{job_id}/cancel"))
    in_a_workers_entry = f'"job_id":"{job_id}"'
    eventually(lambda: in_a_workers_entry in stack.log())
    return time.monotonic() - asked


def time_promises(stack: Stack) -> None:
    long_fits = [
        {"pairs": pairs(2000), "model": "mobius", "bootstrap": 10_000},
        {"pairs": pairs(2000), "starts": 10_000},
        {"pairs": pairs(300_000)},
    ]
    times = {
        "503 with Redis down": slowest_refusal(stack, stack.without_redis()),
        "503 with Redis frozen": slowest_refusal(stack, frozen(stack.child("redis"))),
        "cancel stops a fit": max(seconds_to_cancel(stack, body) for body in 3 * long_fits),
    }
    print_table(
        "Refusing and cancelling",
        ("Promise", "Longest"),
        ((promise, f"{seconds:.2f} s") for promise, seconds in times.items()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3, help="how often each fault strikes")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder), webhook_hosts="127.0.0.1") as stack,
    ):
        time_promises(stack)
        if not strike(stack, given.jobs, given.rounds, given.seed):
            raise SystemExit(f"The promise was broken. The log ends:\n{stack.log()[-20_000:]}")


if __name__ == "__main__":
    main()
