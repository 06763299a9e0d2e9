"""Datasets as stations: their names and positions, and appends to many at once."""

import pytest

from tests.service.requests import create_dataset, fit, hourly, ok, problem, rows, runs, series
from tests.service.stack import WAIT
from toruscast_service.models.storage import MODELS, StoredModel
from toruscast_service.storage.keys import key
from toruscast_service.storage.snapshots import Packed

FEED = series(3, seed=9)
FIRST, REST = rows(FEED, slice(40)), rows(FEED, slice(40, None))
FILE = b"time,MWD,station,lat,lon\n2024-01-01T00:00Z,10,42040,29.2,271.8\n"


def details(dataset):
    return dataset["name"], dataset["latitude"], dataset["longitude"]


def test_a_name_and_position_come_from_the_file_the_form_or_a_patch(http):
    def upload(**form):
        return ok(http.post("/v1/datasets/upload", files={"file": FILE}, data=form), 201)

    assert details(upload()) == ("42040", 29.2, -88.2)
    dataset = upload(name="Luke", latitude=-1, longitude=2)
    assert details(dataset) == ("Luke", -1, 2)
    path = f"/v1/datasets/{dataset['id']}"
    assert details(ok(http.patch(path, json={"name": None, "latitude": 3}))) == (None, 3, 2)
    assert ok(http.get(f"{path}/observations"))["latitude"] == 3
    assert details(ok(http.post(f"{path}/upload", files={"file": FILE}))) == ("42040", 3, 2)
    refusal = http.patch(path, json={"name": "a\nb", "latitude": 91, "nmae": 1}).json()
    assert {fault["field"] for fault in refusal["errors"]} == {"name", "latitude", "nmae"}


def test_the_latitude_reaches_a_model_and_its_neighbour(stack, http):
    dataset = create_dataset(http, series=FEED, latitude=-35)
    model = fit(http, dataset=dataset, lead="PT1H", neighbours={"n": FEED | {"latitude": -36}})
    record = stack.redis().hget(MODELS.key(model["model_id"]), "record")
    snapshot = StoredModel.model_validate_json(record).data
    contents = {each: stack.redis().hget(key("chunk", each), "rows") for each in snapshot.chunk_ids}
    fitted = Packed(snapshot, contents).series()
    assert (fitted.latitude, fitted.neighbours["n"].latitude) == (-35, -36)


def test_lists_are_filtered_across_pages(http):
    names = ["Røst one", "Utsira", "RØST two", "Heidrun", "Ekofisk", "røst three"]
    for name in names:
        create_dataset(http, series=FIRST, name=name)
    first = ok(http.get("/v1/datasets", params={"name": "røst", "limit": 2}))
    rest = ok(http.get("/v1/datasets", params={"name": "røst", "cursor": first["next_cursor"]}))
    assert [[each["name"] for each in page["items"]] for page in (first, rest)] == [
        ["røst three", "RØST two"],
        ["Røst one"],
    ]
    assert rest["next_cursor"] is None
    job = ok(http.post("/v1/fits", json={"series": FEED, "lead": "PT1H"}, headers=WAIT))["id"]
    for query, is_listed in [("state=succeeded&kind=fit", True), ("state=failed", False)]:
        assert (
            job in [each["id"] for each in ok(http.get(f"/v1/jobs?{query}"))["items"]]
        ) == is_listed


def test_an_append_takes_the_body_of_a_create_as_a_whole(http):
    path = f"/v1/datasets/{create_dataset(http, series=FIRST | {'latitude': 60})}/observations"
    body = {"series": REST, "guidance": {"model": runs(3, seed=9)}, "name": "Pier", "longitude": 5}
    backwards = body["guidance"]["model"] | {"theta_direction": "to", "phi_direction": "to"}
    assert "model" in problem(http.post(path, json=body | {"guidance": {"model": backwards}}))
    assert "km from" in problem(http.post(path, json=body | {"latitude": -60}), 409)
    assert ok(http.get(path))["time"] == FIRST["time"]
    edited = ok(http.post(path, json=body))
    assert (edited["added"], details(edited)) == (len(REST["time"]), ("Pier", 60, 5))
    assert edited["guidance"]["model"]["rows"] == len(backwards["valid"])
    assert ok(http.post(path, json=body | {"name": "Other"}))["revision"] == edited["revision"]


def test_a_round_goes_to_each_station_in_order(http):
    one, other = (create_dataset(http, series=hourly([10], [20])) for _ in range(2))
    sent = [(one, 11), (other, 12), (one, 13)]
    body = {"appends": [{"dataset": d, "series": hourly([phi], [20], 1)} for d, phi in sent]}
    assert ok(http.post("/v1/observations?dry_run=true", json=body))["appends"][2]["added"] == 1
    answer = ok(http.post("/v1/observations", json=body))["appends"]
    assert [(a["dataset"], a["added"], a["changed"]) for a in answer] == [
        (one, 1, 0),
        (other, 1, 0),
        (one, 0, 1),
    ]
    assert ok(http.get(f"/v1/datasets/{one}/observations"))["phi"] == [10, 13]


def test_a_round_names_each_refused_station_and_stores_the_others(http):
    good, unreadable, swapped = (create_dataset(http, series=FIRST) for _ in range(3))
    turned = FIRST | {"theta_direction": "to"}
    sent = [("gone", REST), (unreadable, REST | {"phi": "x"}), (good, REST), (swapped, turned)]
    body = {"appends": [{"dataset": dataset, "series": each} for dataset, each in sent]}
    answer = http.post("/v1/observations", json=body)
    assert problem(answer, 409).startswith("3 of 4")
    assert [(e["field"], e["type"].rpartition(":")[2]) for e in answer.json()["errors"]] == [
        ("appends[0]", "not-found"),
        ("appends[1]", "invalid-input"),
        ("appends[3]", "other-data"),
    ]
    revisions = [ok(http.get(f"/v1/datasets/{each}"))["revision"] for each, _ in sent[1:]]
    assert revisions == [1, 2, 1]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"appends": [{"series": REST}]}, "appends[0].dataset"),
        ({"appends": [{"dataset": "x"}] * 5001}, "appends"),
    ],
)
def test_a_round_that_cannot_be_told_apart_is_refused_whole(http, body, field):
    refusal = http.post("/v1/observations", json=body)
    assert (refusal.status_code, refusal.json()["errors"][0]["field"]) == (422, field)
