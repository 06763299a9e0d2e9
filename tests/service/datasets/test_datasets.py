import gzip
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.service.requests import create_dataset, fit, hourly, ok, pairs, problem, rows, series
from tests.service.stack import eventually

NDBC = b"""\
#YY  MM DD hh mm WDIR WSPD  WVHT MWD
#yr  mo dy hr mn degT m/s      m degT
2024 01 01 02 00   99  5.0  1.20 999
2024 01 01 01 00  360  4.0  1.10  45
2024 01 01 00 00  350  3.0  1.00  40
"""


class Dataset:
    def __init__(self, http, body):
        self.http = http
        self.id = create_dataset(http, series=body)
        self.path = f"/v1/datasets/{self.id}"

    def append(self, body):
        return ok(self.http.post(f"{self.path}/observations", json=body))

    def correct(self, body):
        return ok(self.http.post(f"{self.path}/corrections", json=body))

    def read(self, **query):
        return ok(self.http.get(f"{self.path}/observations", params=query))


def counts(answer):
    return answer["added"], answer["changed"], answer["unchanged"], answer["revision"]


def chunks(stack):
    return set(stack.redis().keys("toruscast:chunk:*"))


@pytest.mark.parametrize("content", [NDBC, gzip.compress(NDBC)], ids=["plain", "gzip"])
def test_an_upload_reads_back_oldest_first_with_fillers_missing(http, content):
    created = http.post("/v1/datasets/upload", files={"file": content})
    assert ok(created, 201)["rows"] == 2
    assert created.json()["quality"]["left_out"] == {"filler": 1}
    read = ok(http.get(f"{created.headers['Location']}/observations"))
    assert read["time"] == [f"2024-01-01T0{hour}:00:00Z" for hour in range(3)]
    assert (read["phi"], read["theta"]) == ([40, 45, None], [350, 0, 99])
    assert read["covariates"]["wind_speed"] == [3, 4, 5]


def test_an_upload_takes_column_names_and_conventions(http):
    file = b"when;sea;air\n2024-01-01 01:00;90,5;10\n"
    form = {"time": "when", "phi": "sea", "theta": "air", "phi_direction": "to", "timezone": "CET"}
    created = http.post("/v1/datasets/upload", files={"file": file}, data=form)
    assert ok(created, 201)["phi_direction"] == "to"
    read = ok(http.get(f"{created.headers['Location']}/observations"))
    assert (read["time"], read["phi"]) == (["2024-01-01T00:00:00Z"], [270.5])
    assert read["phi_direction"] == "from"

    refused = http.post("/v1/datasets/upload", files={"file": file})
    assert "sea" in problem(refused)
    unknown = http.post("/v1/datasets/upload", files={"file": file}, data=form | {"colour": "red"})
    assert "colour" in problem(unknown)


def test_a_repeated_upload_is_the_same_dataset_whatever_the_file_is_called(http):
    def upload(name, content):
        headers = {"Idempotency-Key": "one-upload"}
        return http.post("/v1/datasets/upload", files={"file": (name, content)}, headers=headers)

    assert ok(upload("a.txt", NDBC), 201)["id"] == ok(upload("b.txt", NDBC), 201)["id"]
    assert "Idempotency-Key" in problem(upload("a.txt", NDBC.replace(b"45", b"46")))


def test_what_is_read_can_be_sent_back_unchanged(http):
    body = series(200)
    dataset = Dataset(http, body)
    read = dataset.read()
    assert {name: read[name] for name in body} == body
    assert counts(dataset.append(read)) == (0, 0, len(body["time"]), 1)
    assert (
        dataset.read(start=body["time"][3000], end=body["time"][3002])["time"]
        == body["time"][3000:3002]
    )


def test_pairs_read_back_and_take_no_appends(http):
    body = pairs(3000)
    path = f"/v1/datasets/{create_dataset(http, pairs=body)}/observations"
    assert ok(http.get(path))["y"]["theta"] == pytest.approx(body["y"]["theta"])
    assert "pairs" in problem(http.post(path, json=hourly([1], [2])))


def test_a_later_value_wins_but_a_missing_one_erases_nothing(http):
    dataset = Dataset(http, hourly([10, 20, 30], [110, 120, 130]))
    overlap = hourly([None, 35, 40], [120, None, 140], start=1)
    assert counts(dataset.append(overlap)) == (1, 1, 1, 2)
    assert counts(dataset.append(overlap)) == (0, 0, 3, 2)
    assert (dataset.read()["phi"], dataset.read()["theta"]) == (
        [10, 20, 35, 40],
        [110, 120, 130, 140],
    )


def test_a_file_appends_like_json(http):
    dataset = Dataset(http, hourly([40], [350]))
    answer = ok(http.post(f"{dataset.path}/upload", files={"file": NDBC}))
    assert (answer["added"], answer["rows"]) == (2, 2)
    assert "wind_speed" in answer["covariates"]


def test_corrections_outlast_the_raw_feed(http):
    feed = hourly([10, 20, 30], [110, 120, 130], covariates={"wind_speed": [5, 6, 7]})
    dataset = Dataset(http, feed)
    by_hand = {"units": "degrees", "time": feed["time"][:0:-1], "phi": [33, None]}
    assert counts(dataset.correct(by_hand)) == (0, 2, 0, 2)
    assert counts(dataset.correct(by_hand)) == (0, 0, 2, 2)
    dataset.correct(
        {"units": "degrees", "time": feed["time"][:1], "covariates": {"wind_speed": [None]}}
    )

    dataset.append(hourly([5], [105], start=-1))
    assert counts(dataset.append(feed))[:2] == (0, 0)

    read = dataset.read()
    assert (read["phi"], read["theta"]) == ([5, 10, None, 33], [105, 110, 120, 130])
    assert read["covariates"]["wind_speed"] == [None, None, 6, 7]


def test_a_correction_needs_a_row(http):
    dataset = Dataset(http, hourly([10], [110]))
    stray = {"units": "degrees", "time": ["2023-01-01T00:00:00Z"], "phi": [1]}
    assert "2023-01-01" in problem(http.post(f"{dataset.path}/corrections", json=stray))


def test_appends_to_going_to_data_must_state_their_convention(http):
    dataset = Dataset(http, hourly([90], [10], phi_direction="to"))
    unstated = http.post(f"{dataset.path}/observations", json=hourly([100], [10], start=1))
    assert "phi_direction" in problem(unstated)
    assert "phi_direction" in problem(http.post(f"{dataset.path}/upload", files={"file": NDBC}))
    dataset.append(hourly([100], [10], start=1, phi_direction="to"))
    dataset.append(hourly([290], [10], start=2, phi_direction="from"))
    assert dataset.read()["phi"] == [270, 280, 290]


def test_a_file_keeps_the_zone_and_units_of_the_first_and_json_must_state_its_zone(http):
    file, form = b"time,phi,theta\n2024-01-01 11:00,1.5,2.5\n", {"timezone": "Australia/Sydney"}
    created = http.post(
        "/v1/datasets/upload", files={"file": file}, data=form | {"units": "radians"}
    )
    path = created.headers["Location"]

    def upload(**fields):
        return http.post(f"{path}/upload", files={"file": file}, data=fields)

    assert ok(upload())["unchanged"] == ok(upload(units="radians", **form))["unchanged"] == 1
    naive = hourly([10], [20]) | {"time": ["2024-01-01T12:00"]}
    assert "timezone" in problem(http.post(f"{path}/observations", json=naive))
    retraction = {"units": "degrees", "time": ["2024-01-01T11:00"], "phi": [None]}
    assert "timezone" in problem(http.post(f"{path}/corrections", json=retraction))
    assert ok(http.post(f"{path}/corrections", json=retraction | form))["changed"] == 1
    assert ok(http.post(f"{path}/observations", json=hourly([10], [20], start=1)))["added"] == 1
    assert "unit" in problem(http.get(f"{path}/observations?unit=radians"))


def test_an_observation_from_the_future_is_refused(http):
    dataset = Dataset(http, hourly([10], [110]))
    late = hourly([10], [110]) | {"time": ["2200-01-01T00:00:00Z"]}
    assert "future" in problem(http.post(f"{dataset.path}/observations", json=late))


def test_random_appends_agree_with_a_dictionary(http):
    rng = np.random.default_rng(5)
    dataset, expected = Dataset(http, hourly([100], [100], start=5000)), {5000: 100}
    for _ in range(25):
        start, length = int(rng.integers(0, 8000)), int(rng.choice([1, 7, 2500]))
        phi = [None if gap else int(v) for v, gap in rng.integers((10, 0), (360, 2), (length, 2))]
        phi[0] = 100
        dataset.append(hourly(phi, [100] * length, start, overwrite=True))
        for hour, value in enumerate(phi, start):
            expected[hour] = expected.get(hour) if value is None else value
    assert dataset.read()["phi"] == [expected[hour] for hour in sorted(expected)]


def test_concurrent_appends_lose_nothing(http):
    dataset = Dataset(http, hourly([0], [100]))
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda hour: dataset.append(hourly([hour], [100], hour)), range(1, 100)))
    assert dataset.read()["phi"] == list(range(100))


def test_an_append_rewrites_only_the_chunk_that_it_touches(stack):
    body = series(700, seed=21)
    dataset = Dataset(stack.http, rows(body, slice(-1)))
    before = chunks(stack)
    dataset.append(rows(body, slice(-1, None)))
    after = chunks(stack)
    assert (len(after - before), len(before - after)) == (1, 1)


def test_rows_live_as_long_as_something_refers_to_them(stack):
    http, before = stack.http, chunks(stack)
    body = series(20, seed=22)
    dataset = Dataset(http, body)
    model = f"/v1/models/{fit(http, dataset=dataset.id, lead='PT1H')['model_id']}"
    diagnostics = ok(http.get(f"{model}/diagnostics"))

    dataset.correct({"units": "degrees", "time": body["time"][:99], "phi": [None] * 99})
    assert http.delete(dataset.path).status_code == 204
    assert ok(http.get(f"{model}/diagnostics")) == diagnostics
    http.delete(model)
    assert chunks(stack) <= before


def test_only_what_has_a_ttl_expires(stack):
    http = stack.http
    kept, before = create_dataset(http, pairs=pairs()), chunks(stack)
    brief = create_dataset(http, pairs=pairs(seed=23), ttl="PT1S")
    model = fit(http, pairs=pairs(seed=24), ttl="PT1S")["model_id"]
    eventually(lambda: http.get(f"/v1/datasets/{brief}").status_code == 404)
    eventually(lambda: http.get(f"/v1/models/{model}").status_code == 404)
    assert ok(http.get(f"/v1/datasets/{kept}"))["expires_at"] is None
    assert chunks(stack) <= before


def test_pages_list_every_dataset_once_newest_first(http):
    created = [create_dataset(http, series=hourly([10 + n], [100])) for n in range(5)]
    listed, query = [], {"limit": 2}
    while True:
        page = ok(http.get("/v1/datasets", params=query))
        listed += [item["id"] for item in page["items"]]
        if page["next_cursor"] is None:
            break
        query["cursor"] = page["next_cursor"]
    assert listed[:5] == created[::-1]
    assert len(listed) == len(set(listed))
