"""What an append remembers of its dataset, and what it refuses."""

import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from tests.service.requests import alone, create_dataset, ok, problem, rows, series
from tests.service.stack import frozen

FEED = series(10, seed=31)
TIME = pd.DatetimeIndex(FEED["time"]).tz_localize(None)
WAVES, WIND = (np.array(FEED[name], float) for name in ("phi", "theta"))
SPEED = np.array(FEED["covariates"]["wind_speed"], float)


def csv(part=slice(None), time=TIME, **columns):
    return pd.DataFrame({"time": time, **columns})[part].to_csv(index=False).encode()


class Uploaded:
    def __init__(self, http, *files, **form):
        self.http = http
        self.created = ok(self._post("/v1/datasets", files, form), 201)
        self.path = f"/v1/datasets/{self.created['id']}"

    def _post(self, path, files, form):
        return self.http.post(f"{path}/upload", files=[("file", f) for f in files], data=form)

    def append(self, *files, **form):
        return self._post(self.path, files, form)

    def read(self):
        return ok(self.http.get(f"{self.path}/observations"))


def turned(body, degrees):
    return body | {"theta": [v if v is None else (v + degrees) % 360 for v in body["theta"]]}


@pytest.mark.parametrize(
    ("other", "word"),
    [
        (series(10, seed=32), "phi differs"),
        (turned(FEED, 180), "theta differs"),
        (FEED | {"covariates": {"wind_speed": (SPEED * 1.944).tolist()}}, "wind_speed differs"),
        (alone(FEED, "phi", minutes_later=-300), "5 h earlier"),
        (alone(FEED, "phi", minutes_later=330), "5.5 h later"),
        (alone(turned(FEED, 100), "theta", minutes_later=20), "nearest in time"),
    ],
    ids=[
        "another station",
        "going to",
        "knots",
        "another zone",
        "a zone between the rows",
        "another station at other minutes",
    ],
)
def test_other_data_is_refused_and_stores_nothing_unless_forced(http, other, word):
    path = f"/v1/datasets/{create_dataset(http, series=FEED)}/observations"
    before = ok(http.get(path))
    for query in ("", "?dry_run=true"):
        assert word in problem(http.post(path + query, json=other), 409)
    would = ok(http.post(f"{path}?overwrite=true", json=other | {"dry_run": True}))
    assert ok(http.get(path)) == before
    assert ok(http.post(path, json=other | {"overwrite": True})) == would
    assert ok(http.get(path)) != before


def test_a_rounded_feed_a_few_revisions_and_corrected_values_pass(http):
    path = f"/v1/datasets/{create_dataset(http, series=FEED)}"
    rounded = [value if value is None else round(value, -1) for value in FEED["theta"]]
    realtime = FEED | {"theta": rounded, "covariates": {"wind_speed": SPEED.round().tolist()}}
    assert ok(http.post(f"{path}/observations", json=realtime))["changed"] > 200
    ok(http.post(f"{path}/observations", json=alone(turned(FEED, 25), "theta", minutes_later=20)))
    revised = turned(rows(FEED, slice(5)), 90)
    assert ok(http.post(f"{path}/observations", json=revised))["changed"] == 5
    ok(http.post(f"{path}/corrections", json=turned(alone(FEED, "theta"), 90)))
    ok(http.post(f"{path}/observations", json=FEED))


def test_an_append_is_read_with_the_columns_and_units_of_the_dataset(http):
    columns = {"MWD": (WAVES + 70) % 360, "swell_dir": WAVES, "WDIR": WIND, "sst": SPEED + 9}
    first = csv(slice(100), **columns, **{"wind speed (kt)": SPEED})
    dataset = Uploaded(http, first, phi="swell_dir", covariates="sst")
    answer = ok(dataset.append(csv(**columns, **{"wind speed": SPEED})))
    assert (answer["changed"], answer["unchanged"]) == (0, 100)
    read = dataset.read()
    assert read["phi"] == FEED["phi"]
    np.testing.assert_allclose(read["covariates"]["sst"], SPEED + 9)
    np.testing.assert_allclose(read["covariates"]["wind_speed"], SPEED * 1852 / 3600, rtol=1e-4)


def test_a_second_feed_is_remembered_beside_the_first(http):
    def waves(part):
        return csv(part, TIME + pd.Timedelta(hours=10), swell=WAVES, MWD=(WAVES + 70) % 360)

    def wind(part):
        return csv(part, vane=np.radians(WIND))

    dataset = Uploaded(http, waves(slice(50)), phi="swell", timezone="Australia/Brisbane")
    assert dataset.read()["theta"] is None
    ok(dataset.append(wind(slice(50)), theta="vane", units="radians", timezone="UTC"))
    ok(dataset.append(wind(slice(100))))
    ok(dataset.append(waves(slice(100))))
    assert ok(dataset.append(waves(slice(None)), wind(slice(None))))["changed"] == 0

    read = dataset.read()
    assert (read["time"], read["phi"]) == (FEED["time"], FEED["phi"])
    assert read["theta"] == pytest.approx(FEED["theta"])
    assert "swell" in problem(dataset.append(csv(MWD=WAVES)))


def test_a_direction_that_was_added_as_going_to_must_be_stated_from_then_on(http):
    path = f"/v1/datasets/{create_dataset(http, series=alone(FEED, 'phi'))}/observations"
    wind = alone(FEED, "theta")
    assert ok(http.post(path, json=wind | {"theta_direction": "to"}))["theta_direction"] == "to"
    assert "theta_direction" in problem(http.post(path, json=wind))
    assert ok(http.post(path, json=alone(FEED, "phi")))["changed"] == 0


def test_another_station_is_refused_though_it_overlaps_nothing(http):
    def file(part, name):
        return csv(part, station=name, MWD=WAVES)

    dataset = Uploaded(http, file(slice(50), "North"))
    assert "South" in problem(dataset.append(file(slice(50, 60), "South")), 409)
    assert ok(dataset.append(file(slice(50, 60), "North")))["added"] == 10
    ok(dataset.append(file(slice(60, 70), "Renamed"), overwrite="true", dry_run="true"))
    problem(dataset.append(file(slice(60, 70), "Renamed")), 409)
    ok(dataset.append(file(slice(60, 70), "Renamed"), overwrite="true"))
    assert ok(dataset.append(file(slice(70, 80), "Renamed")))["added"] == 10


def test_the_grid_point_is_kept(http, tmp_path):
    def grid(part):
        values = (WAVES[part, None, None] + np.arange(4).reshape(2, 2)) % 360
        axes = {"time": TIME[part], "latitude": [60.0, 60.02], "longitude": [3.0, 3.04]}
        xr.Dataset({"mwd": (tuple(axes), values)}, axes).to_netcdf(tmp_path / "grid.nc")
        return (tmp_path / "grid.nc").read_bytes()

    dataset = Uploaded(http, grid(slice(50)), latitude=60, longitude=3)
    assert "km" in problem(dataset.append(grid(slice(None)), latitude=60, longitude=3.04), 409)
    ok(dataset.append(grid(slice(None))))
    assert dataset.read()["phi"] == FEED["phi"]


def test_several_files_are_merged_by_time(http):
    dataset = Uploaded(http, csv(slice(100, None), MWD=WAVES), csv(slice(120), MWD=WAVES))
    assert (dataset.created["measured"], dataset.read()["phi"]) == (["phi"], FEED["phi"])
    assert dataset.created["rows"] == np.isfinite(WAVES).sum()
    both = Uploaded(http, csv(MWD=WAVES), csv(WDIR=WIND))
    assert (both.read()["phi"], both.read()["theta"]) == (FEED["phi"], FEED["theta"])
    assert both.created["rows"] == np.isfinite(WAVES + WIND).sum()


def test_a_file_that_is_being_read_has_no_name_for_a_kill_to_leave_behind(stack):
    api, folder = stack.child("api"), Path(tempfile.gettempdir()).resolve()
    with ThreadPoolExecutor(1) as pool:
        with frozen(*api.children()):
            upload = pool.submit(Uploaded, stack.http, csv(MWD=WAVES) + b"\n" * 2**21)
            wait([upload], timeout=0.5)
            named = [file.path for file in api.open_files() if Path(file.path).parent == folder]
        assert (named, upload.result().read()["phi"]) == ([], FEED["phi"])
