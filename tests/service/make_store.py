"""Make a store in the present format from generated data: `python -m tests.service.make_store`.

Once a format has been released, never make its store again: old bytes must still open.
The store is kept as the Redis commands that rebuild it, which any version of Redis takes.
"""

import json
import tempfile
from datetime import datetime
from pathlib import Path

from tests.service.requests import (
    alone,
    create_dataset,
    fit,
    known_between,
    ok,
    pairs,
    result,
    rows,
    runs,
    series,
)
from tests.service.stack import WAIT, frozen, serving
from toruscast_service.storage.collection import FORMAT_VERSION

FOLDER = Path(__file__).with_name(f"format_{FORMAT_VERSION}")
CENTURY = "P36500D"
# Signs of life and Celery's messages are not part of the format.
_PASSING = (b"toruscast:alive:", b"toruscast:queue:")
_FEED = series(26, seed=61)


def fill(http):
    """Store a little of everything. Gives the requests whose answers must never change."""
    paired = create_dataset(http, pairs=pairs(40, seed=61))
    station = create_dataset(http, series=rows(_FEED, slice(-12)), name="Harbour", latitude=50.5)
    retraction = {"units": "degrees", "time": _FEED["time"][5:7], "phi": [None, 123]}
    ok(http.post(f"/v1/datasets/{station}/corrections", json=retraction))

    once = {"Idempotency-Key": "stored"}
    request = {"dataset": paired, "model": "mobius"}
    job = http.post("/v1/fits", json=request, headers=WAIT | once)
    mobius = f"/v1/models/{result(job)['model_id']}"
    anchored = fit(http, dataset=station, lead="PT3H", model="anchored")["model_id"]
    forecaster = _forecaster(http, station)

    reads = [
        *(
            f"/v1/datasets/{name}{part}"
            for name in (paired, station)
            for part in ("", "/observations")
        ),
        *(forecaster + part for part in ("", "/forecast", "/forecasts", "/verification")),
        *(mobius, f"/v1/models/{anchored}", job.headers["Location"]),
    ]
    return [
        *({"method": "GET", "url": path} for path in reads),
        _post(f"{mobius}/predict", {"units": "degrees", "x": pairs(5)["x"]}),
        _post(f"/v1/models/{anchored}/predict", {"series": rows(_FEED, slice(-30, None))}),
        _post("/v1/fits", request) | {"headers": once},
        # The corrected rows must not take their first values again.
        _post(f"/v1/datasets/{station}/observations", rows(_FEED, slice(4, 8))),
        *_guided_station(http),
    ]


def _post(path, body):
    return {"method": "POST", "url": path, "json": body}


def _forecaster(http, station):
    """Paused, with two versions that have each issued forecasts."""
    path = "/v1/forecasters/two-directions"
    settings = {"dataset": station, "leads": ["PT1H", "PT6H"], "schedule": "P1D", "paused": True}
    settings["watches"] = {"onshore": {"event": {"theta": [200, 250]}, "probability": 0.6}}
    refit = ok(http.put(path, json=settings), 201)["refit_job"]
    assert result(http.get(f"/v1/jobs/{refit}", headers=WAIT))["went_live"]
    for row in range(len(_FEED["time"]) - 12, len(_FEED["time"])):
        ok(http.post(f"/v1/datasets/{station}/observations", json=rows(_FEED, slice(row, row + 1))))
        if row == len(_FEED["time"]) - 6:
            assert result(http.post(f"{path}/refit", headers=WAIT))["went_live"]
    return path


def _guided_station(http):
    """Wind alone, with runs and a neighbour. One of its forecasts has been recorded twice."""
    wind, guidance = alone(_FEED, "theta"), runs(26, seed=61)
    del guidance["phi"]
    sooner = rows(wind, slice(3, None)) | {"time": wind["time"][:-3]}
    # The archive is short, so that the store stays small.
    first, last = (datetime.fromisoformat(wind["time"][row]) for row in (-300, -12))
    archive = {"ecmwf": known_between(guidance, first, last)}
    station = create_dataset(http, series=rows(wind, slice(-12)), guidance=archive)
    neighbours = {"upwind": create_dataset(http, series=sooner)}
    path, dataset = "/v1/forecasters/guided", f"/v1/datasets/{station}"
    settings = {"dataset": station, "leads": ["PT3H"], "schedule": "P1D", "paused": True}
    refit = ok(http.put(path, json=settings | {"neighbours": neighbours}), 201)["refit_job"]
    model = result(http.get(f"/v1/jobs/{refit}", headers=WAIT))["fits"][0]["model_id"]
    for row in range(len(wind["time"]) - 12, len(wind["time"])):
        ok(http.post(f"{dataset}/observations", json=rows(wind, slice(row, row + 1))))
    newer = known_between(guidance, last, datetime.fromisoformat(wind["time"][-1]))
    ok(http.post(f"{dataset}/guidance/ecmwf", json=newer))
    reads = [
        dataset,
        f"{dataset}/guidance/ecmwf?start={newer['issued'][-1]}",
        *(path + part for part in ("", "/forecast", "/forecasts", "/verification")),
    ]
    inputs = {"series": rows(wind, slice(-12, None)), "guidance": {"ecmwf": newer}}
    return [
        *({"method": "GET", "url": url} for url in reads),
        _post(f"/v1/models/{model}/predict", inputs | {"neighbours": neighbours}),
    ]


def commands(redis):
    """Each word is text, or bytes as {"hex": ...}."""
    for key in sorted(redis.keys("toruscast:*")):
        if key.startswith(_PASSING):
            continue
        match redis.type(key):
            case b"string":
                words = [b"SET", key, redis.get(key)]
            case b"hash":
                words = [b"HSET", key, *(w for pair in redis.hgetall(key).items() for w in pair)]
            case b"zset":
                scored = redis.zrange(key, 0, -1, withscores=True)
                words = [b"ZADD", key, *(w for m, score in scored for w in (b"%r" % score, m))]
            case other:
                raise ValueError(f"{key} is a {other}")
        yield [word.decode() if word.isascii() else {"hex": word.hex()} for word in words]


def write_lines(name, entries):
    (FOLDER / name).write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def main():
    FOLDER.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder), keep_jobs=CENTURY) as stack,
    ):
        http = stack.http
        answers = [
            {"request": r, "answer": http.request(**r).raise_for_status().json()}
            for r in fill(http)
        ]
        with frozen(stack.child("quick")):
            request = {"pairs": pairs(30, seed=62), "model": "mobius"}
            waiting = http.post("/v1/fits", json=request).headers["Location"]
            write_lines("store.jsonl", commands(stack.redis()))
        # Only what a better search could not change.
        ran = {"status": "succeeded", "result": {"model": "mobius", "n": 30}}
        answers.append(
            {"request": {"method": "GET", "url": waiting, "headers": WAIT}, "answer": ran}
        )
    for entry in answers:
        entry["answer"].pop("age_seconds", None)
    write_lines("answers.jsonl", answers)


if __name__ == "__main__":
    main()
