"""Runs stored with a dataset, and runs and neighbours beside a request's own series."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.service.requests import (
    arc_between,
    create_dataset,
    fit,
    known_between,
    ok,
    pairs,
    problem,
    result,
    rows,
    runs,
    series,
    stamp,
)
from tests.service.stack import WAIT
from toruscast_service.storage.keys import key

FEED, RUNS = series(40, seed=7), runs(40, seed=7)
UPWIND = rows(FEED, slice(6, None)) | {"time": FEED["time"][:-6]}
FIT = {"lead": "PT12H", "model": "anchored"}


@pytest.fixture
def dataset(http):
    return f"/v1/datasets/{create_dataset(http, series=FEED)}"


@pytest.fixture(scope="module")
def model(stack):
    return fit(stack.http, series=FEED, guidance={"ecmwf": RUNS}, neighbours={"up": UPWIND}, **FIT)


def chunks(stack):
    return set(stack.redis().scan_iter(key("chunk", "*")))


@pytest.mark.parametrize("seed", range(2))
def test_runs_come_back_as_sent_in_whatever_batches(http, dataset, seed):
    rng = np.random.default_rng(seed)
    starts = np.unique(RUNS["issued"])
    for batch in (
        np.array_split(rng.permutation(starts), 4) if seed else np.array_split(starts, 5)[::-1]
    ):
        ok(http.post(f"{dataset}/guidance/ecmwf", json=rows(RUNS, np.isin(RUNS["issued"], batch))))
    stored = ok(http.get(f"{dataset}/guidance/ecmwf"))
    assert (stored["issued"], stored["valid"]) == (RUNS["issued"], RUNS["valid"])
    assert arc_between(stored["theta"], RUNS["theta"]).max() < 1e-9
    assert stored["covariates"] == RUNS["covariates"]

    before = ok(http.get(dataset))
    source = before["guidance"]["ecmwf"]
    assert (source["runs"], source["last_issued"], source["delay"]) == (
        len(starts),
        starts[-1],
        "PT6H",
    )
    again = ok(http.post(f"{dataset}/guidance/ecmwf", json=RUNS))
    assert (again["unchanged"], again["revision"]) == (len(RUNS["valid"]), before["revision"])


def test_a_new_run_touches_one_chunk_and_takes_the_delay_of_its_source(stack, http, dataset):
    newest = np.equal(RUNS["issued"], RUNS["issued"][-1])
    ok(http.post(f"{dataset}/guidance/gfs", json=rows(RUNS, ~newest) | {"delay": "PT5H"}))
    before = chunks(stack)
    added = ok(http.post(f"{dataset}/guidance/gfs", json=rows(RUNS, newest) | {"delay": None}))
    assert (added["added"], added["revision"]) == (newest.sum(), 3)
    assert len(chunks(stack) - before) == 1
    stored = ok(http.get(f"{dataset}/guidance/gfs", params={"start": RUNS["issued"][-1]}))
    known = datetime.fromisoformat(RUNS["issued"][-1]) + timedelta(hours=5)
    assert stored["known"] == [stamp(known)] * newest.sum()


def test_trimming_frees_old_runs_but_not_those_that_a_model_keeps(stack, http):
    feed, own = series(40, seed=71), runs(40, seed=71)
    dataset_id = create_dataset(http, series=feed)
    dataset, before = f"/v1/datasets/{dataset_id}", chunks(stack)
    ok(http.post(f"{dataset}/guidance/ecmwf", json=own))
    path = f"/v1/models/{fit(http, dataset=dataset_id, **FIT)['model_id']}"
    diagnostics = ok(http.get(f"{path}/diagnostics"))

    middle = own["issued"][len(own["issued"]) // 2]
    assert http.delete(f"{dataset}/guidance/ecmwf", params={"before": middle}).status_code == 204
    kept = [issued for issued in own["issued"] if issued >= middle]
    assert ok(http.get(f"{dataset}/guidance/ecmwf"))["issued"] == kept
    http.delete(f"{dataset}/guidance/ecmwf", params={"before": "2026-01-01T00:00Z"})
    assert ok(http.get(f"{dataset}/guidance/ecmwf"))["valid"] == []
    assert http.delete(f"{dataset}/guidance/ecmwf").status_code == 204
    assert "no source" in problem(http.get(f"{dataset}/guidance/ecmwf"), 404)
    assert ok(http.get(f"{path}/diagnostics")) == diagnostics
    http.delete(path)
    assert chunks(stack) <= before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"theta": [(angle + 180) % 360 for angle in RUNS["theta"]]}, "reversed"),
        ({"issued": RUNS["valid"], "valid": RUNS["issued"]}, "before its run"),
        ({name: ["201" + t[3:] for t in RUNS[name]] for name in ("issued", "valid")}, "overlap"),
        ({"issued": None, "delay": None}, "hindcast"),
        ({"theta": [1]}, "theta"),
    ],
)
def test_bad_runs_store_nothing(http, dataset, change, words):
    before = ok(http.get(dataset))
    assert words in problem(http.post(f"{dataset}/guidance/ecmwf", json=RUNS | change))
    assert ok(http.get(dataset)) == before
    inline = {"series": FEED, "guidance": {"ecmwf": RUNS | change}}
    for path, more in (("/v1/fits", FIT), ("/v1/datasets", {})):
        detail = problem(http.post(path, json=inline | more))
        assert words in detail
        assert "guidance.ecmwf" in detail


def test_a_reversed_feed_is_refused_once_its_earlier_runs_have_met_observations(http):
    first, later = (datetime.fromisoformat(FEED["time"][row]) for row in (-240, -120))
    path = f"/v1/datasets/{create_dataset(http, series=rows(FEED, slice(-240)))}"
    going_to = RUNS | {"theta": [(angle + 180) % 360 for angle in RUNS["theta"]]}
    unobserved = rows(going_to, np.array([stamp(first) < t < stamp(later) for t in RUNS["issued"]]))
    ok(http.post(f"{path}/guidance/feed", json=unobserved))
    ok(http.post(f"{path}/observations", json=rows(FEED, slice(-240, -120))))

    before = ok(http.get(path))
    issued = min(time for time in RUNS["issued"] if time > stamp(later))
    fresh = rows(going_to, np.equal(RUNS["issued"], issued))
    detail = problem(http.post(f"{path}/guidance/feed", json=fresh))
    assert "theta seems reversed" in detail
    assert unobserved["issued"][0] in detail
    assert ok(http.get(path)) == before
    for mended in (unobserved, fresh):
        ok(http.post(f"{path}/guidance/feed", json=mended | {"theta_direction": "to"}))


def test_the_limits_of_a_dataset(http, dataset):
    run = rows(RUNS, slice(-10, None))
    for number in range(8):
        ok(http.post(f"{dataset}/guidance/model-{number}", json=run))
    assert "at most 8" in problem(http.post(f"{dataset}/guidance/ninth", json=run), 413)
    hindcast = run | {"issued": None, "delay": None, "hindcast": True}
    assert "another source" in problem(http.post(f"{dataset}/guidance/model-0", json=hindcast))
    paired = create_dataset(http, pairs=pairs())
    assert "pairs" in problem(http.post(f"/v1/datasets/{paired}/guidance/ecmwf", json=run))
    for data in ({"pairs": pairs()}, {"dataset": paired}):
        assert "pairs" in problem(http.post("/v1/fits", json=data | {"guidance": {"a": run}}))


def test_stored_and_inline_inputs_give_the_same_fit(http, model):
    dataset = create_dataset(http, series=FEED, guidance={"ecmwf": RUNS})
    upwind = create_dataset(http, series=UPWIND)
    stored = fit(http, dataset=dataset, neighbours={"up": upwind}, **FIT)
    assert stored["blending"] == model["blending"]
    assert model["blending"]["theta"]["neighbours"] == ["up"]
    beside = model["validation"]["guidance"]["ecmwf"]["theta"]
    assert beside["mae"] < beside["raw"]["reference_mae"] < beside["persistence"]["reference_mae"]
    unknown = http.post("/v1/fits", json={"dataset": dataset, "neighbours": {"up": "x"}} | FIT)
    assert "neighbours.up" in problem(unknown, 404)

    options = {"leads": ["PT12H"], "window": "P30D", "step": "P10D", "model": "anchored"}
    request = {"dataset": dataset, "neighbours": {"up": UPWIND}} | options
    (lead,) = result(http.post("/v1/backtests", json=request, headers=WAIT))["leads"]
    assert lead["guidance"]["ecmwf"]["theta"]["raw"]["value"] > 0


def test_a_prediction_takes_any_of_its_inputs(http, model):
    def predict(**inputs):
        body = {"series": rows(FEED, slice(-300, -6))} | inputs
        return ok(http.post(f"/v1/models/{model['model_id']}/predict", json=body))

    whole = predict(guidance={"ecmwf": RUNS}, neighbours={"up": UPWIND})
    issue = datetime.fromisoformat(whole["time"][-1])
    assert whole["runs"]["ecmwf"][-1] == known_between(RUNS, None, issue)["issued"][-1]
    by_id = predict(
        guidance={"ecmwf": RUNS}, neighbours={"up": create_dataset(http, series=UPWIND)}
    )
    assert by_id == whole
    assert predict()["missing"].keys() >= {"guidance.ecmwf", "neighbours.up"}
    assert predict(guidance={"gfs": RUNS})["unverified"] == ["gfs"]


def test_a_fresh_run_counts_as_known_at_the_newest_row(http, model):
    now = datetime.now(UTC)
    recent = series(3, end=now)
    valid = [stamp(now + timedelta(hours=hours)) for hours in range(24)]

    def last_runs(**more):
        run = {"units": "degrees", "valid": valid, "theta": [90] * 24} | more
        body = {"series": recent, "guidance": {"ecmwf": run}}
        answer = ok(http.post(f"/v1/models/{model['model_id']}/predict", json=body))
        return answer["runs"].get("ecmwf", [])[-2:]

    assert last_runs() == [None, recent["time"][-1]]
    issued = stamp(now - timedelta(hours=7))
    assert last_runs(issued=issued) == [None, issued]
    assert last_runs(issued=issued, delay="PT8H") == []


def test_a_covariate_that_is_a_direction_keeps_its_unit(http):
    first = rows(FEED, slice(48))
    first["covariates"]["current_direction"] = [90] * 48
    path = f"/v1/datasets/{create_dataset(http, series=first)}/observations"
    more = {"time": FEED["time"][48:49], "phi": [1], "covariates": {"current_direction": [np.pi]}}
    ok(http.post(path, json={"units": "radians"} | more))
    for units, expected in (("degrees", [90, 180]), ("radians", [np.pi / 2, np.pi])):
        stored = ok(http.get(path, params={"units": units}))["covariates"]["current_direction"]
        assert stored[-2:] == pytest.approx(expected)


def table(header, issued, *directions):
    """A file of one run, with a row an hour from its issue time."""
    lines = (f"2024-12-31T{issued + hour:02}:00,{d},7" for hour, d in enumerate(directions))
    return "\n".join([header, *lines]).encode()


def test_files_are_read_as_the_earlier_ones_of_their_source(http, dataset):
    def upload(*files, **form):
        parts = [("file", content) for content in files]
        return http.post(f"{dataset}/guidance/own/upload", files=parts, data=form)

    header = "time,alpha,beta"
    first = {"theta": "alpha", "theta_direction": "to", "delay": "PT2H"}
    issued = "2024-12-31T00:00Z,2024-12-31T06:00Z"
    ok(upload(table(header, 0, 10, 20), table(header, 6, 30), issued=issued, **first))
    ok(upload(table(header, 12, 40), issued="2024-12-31T12:00Z"))
    other_layout = table("time,wind_direction,wind_speed", 18, 50)
    assert "theta_direction" in problem(upload(other_layout, issued="2024-12-31T18:00Z"))
    ok(upload(other_layout, issued="2024-12-31T18:00Z", theta_direction="from"))

    stored = ok(http.get(f"{dataset}/guidance/own"))
    assert stored["theta"] == pytest.approx([190, 200, 210, 220, 50])
    assert [time[11:13] for time in stored["known"]] == ["02", "02", "08", "14", "20"]

    stated = {"issued": "2024-12-31T18:00Z", "theta_direction": "from"}
    ok(upload(table(header, 20, 60), theta="alpha", timezone="+01:00", **stated))
    assert "timezone" in problem(upload(other_layout, **stated | {"issued": "2024-12-31T12:00Z"}))
