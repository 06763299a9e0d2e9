import threading
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import toruscast
from tests.service.replay import observations, runs
from tests.service.requests import LONG_STUDY, TRUTH, arc_between, equation_4_1
from toruscast.data.examples import example_guidance, example_guidance_csv, example_series
from toruscast.io import GuidanceOptions
from toruscast.plots import PlotKind
from toruscast_service.client import (
    Client,
    Corrections,
    DatasetChanges,
    ForecasterSettings,
    JobFailedError,
    RefusedError,
    pair_columns,
    series_columns,
    series_from_frame,
)


@pytest.fixture
def client(stack):
    with Client(stack.url) as opened:
        yield opened


def test_arrays_are_fitted_and_predicted(client):
    x = np.random.default_rng(0).uniform(0, 360, (2, 80))
    y = equation_4_1(*x, **TRUTH)
    x[0, 0] = np.nan

    model = client.fit(pair_columns(*x, *y, units="degrees"), toruscast.FitOptions(branch_cut=0))
    prediction = client.predict(model.model_id, *x, units="degrees")

    assert (model.n, prediction.phi[0]) == (79, None)
    assert arc_between(prediction.phi[1:], y[0, 1:]).max() < 1e-3
    assert client.model(model.model_id) == model
    assert model.model_id in [listed.model_id for listed in client.models()]
    copy = client.import_model(client.export_model(model.model_id))
    assert copy.parameters == model.parameters
    assert client.diagnostics(model.model_id).residuals.phi.mae < 1e-3


def test_a_frame_keeps_its_time_zone_and_its_gaps(client):
    frame = pd.DataFrame(
        {
            "waves": pd.array([10, None], dtype="Int64"),
            "theta": [99, 100],
            "wind_speed": [4.0, 5.0],
        },
        index=pd.date_range("2024-06-01 02:00", periods=2, freq="h", tz="Europe/Oslo"),
    )
    dataset = client.create_dataset(series_from_frame(frame, units="degrees", phi="waves"))
    read = client.observations(dataset.id)
    assert read.time == ["2024-06-01T00:00:00Z", "2024-06-01T01:00:00Z"]
    assert (read.phi, read.covariates) == ([10, None], {"wind_speed": [4, 5]})


def test_a_station_is_run_through_the_client(client):
    dataset = client.upload(toruscast.example_ndbc(days=30)).id
    settings = ForecasterSettings(dataset=dataset, leads=["PT6H"], schedule="P1D")
    client.wait(client.put_forecaster("by-client", settings).refit_job)
    time = np.datetime64("2025-01-01T01:00")

    assert client.append(dataset, series_columns(time, 200, 210, units="degrees")).added == 1
    forecast = client.forecast("by-client", level=0.5)

    assert forecast.valid_time == [forecast.observed_at + timedelta(hours=6)]
    assert client.recorded_forecasts("by-client").phi == pytest.approx(forecast.phi, abs=0.005)
    assert client.verification("by-client").leads[0].issued == 1
    retraction = Corrections(units="degrees", time=[forecast.observed_at], phi=[None])
    assert client.correct(dataset, retraction).changed == 1
    assert client.refit("by-client").version == 2
    assert client.roll_back("by-client", 1).version == 1
    assert client.pin("by-client", 2).pinned
    assert not client.unpin("by-client").pinned
    client.delete("forecasters", "by-client")
    assert "by-client" not in [forecaster.name for forecaster in client.forecasters()]


def test_a_file_is_appended_backtested_and_predicted_as_in_the_library(client):
    file = toruscast.example_ndbc(days=20)
    series, lines = toruscast.read_file(file).data, file.splitlines(keepends=True)
    dataset = client.upload(b"".join(lines[:-10])).id
    options = toruscast.BacktestOptions(leads=["PT6H"], window="P10D")

    assert client.append_file(dataset, file).added == 10
    assert client.backtest(dataset, options) == toruscast.run_backtest(series, options)
    model = client.fit(dataset, toruscast.FitOptions(lead="PT6H")).model_id
    prediction = client.predict_series(model, client.observations(dataset, units="radians"))
    expected = client.export_model(model).predict(series).angles.phi
    np.testing.assert_allclose(np.array(prediction.phi, float), expected, atol=1e-9)


def test_a_wind_mast_is_uploaded_in_parts_and_guarded_against_other_data(client):
    frame = pd.DataFrame(
        {"theta": np.random.default_rng(1).normal(0, 9, 300).cumsum().round() % 360},
        index=pd.date_range("2024-01-01", periods=300, freq="h", name="time"),
    )
    halves = [frame[:200].to_csv().encode(), frame[200:].to_csv().encode()]
    dataset = client.upload(halves)
    assert (dataset.rows, client.observations(dataset.id).phi) == (300, None)
    model = client.fit(dataset.id, toruscast.FitOptions(lead="PT1H")).model_id
    prediction = client.predict(model, theta=[200], units="degrees")
    assert prediction.phi is None
    assert arc_between(prediction.theta, 200) < 10

    turned = series_from_frame((frame + 90) % 360, units="degrees")
    with pytest.raises(RefusedError, match="409"):
        client.append(dataset.id, turned)
    assert client.append(dataset.id, turned, overwrite=True).changed == 300
    assert client.append_file(dataset.id, halves, overwrite=True, dry_run=True).changed == 300
    assert client.observations(dataset.id).theta == turned.theta


def test_refusals_timeouts_and_cancelled_jobs_raise(client):
    with pytest.raises(RefusedError, match="no dataset") as refusal:
        client.dataset("..")
    assert refusal.value.problem.status == 404
    job = client.start_simulation(toruscast.Study(**LONG_STUDY))
    with pytest.raises(TimeoutError):
        client.wait(job.id, timeout=0)
    client.cancel(job.id)
    with pytest.raises(JobFailedError, match="cancelled"):
        client.wait(job.id)


@contextmanager
def unreliable_proxy(upstream):
    """Passes each POST on, but drops the first answer and turns the second into a 503."""
    answers = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answers.append(upstream.post(self.path, content=body, headers=dict(self.headers)))
            if len(answers) > 1:
                self.send_response(503 if len(answers) == 2 else answers[-1].status_code)
                self.end_headers()
                self.wfile.write(answers[-1].content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", answers
        server.shutdown()


def test_a_request_whose_answer_is_lost_creates_one_resource(http):
    with unreliable_proxy(http) as (url, answers), Client(url) as client:
        dataset = client.upload(toruscast.example_ndbc(days=2))
    assert [answer.json()["id"] for answer in answers] == [dataset.id] * 3


def test_runs_and_neighbours_go_through_the_client(client):
    weather = example_series(12, seed=3)
    guidance, rows = example_guidance(weather), observations(weather)
    dataset = client.create_dataset(rows).id
    assert client.add_guidance(dataset, "a.b", runs(guidance)).added == len(guidance)
    options = GuidanceOptions(delay="PT6H")
    client.upload_guidance(dataset, "file", example_guidance_csv(guidance), options)
    sent, read = (client.guidance(dataset, source) for source in ("a.b", "file"))
    assert sent.known == read.known
    assert arc_between(sent.theta, read.theta).max() < 1e-6

    client.trim_guidance(dataset, "a.b", sent.issued[-1])
    client.delete_guidance(dataset, "file")
    assert {name: s.runs for name, s in client.dataset(dataset).guidance.items()} == {"a.b": 1}

    inputs = {"guidance": {"ecmwf": runs(guidance)}, "neighbours": {"a": dataset, "b": rows}}
    model = client.fit(rows, toruscast.FitOptions(lead="PT3H", model="anchored"), **inputs)
    assert (
        client.predict_series(model.model_id, rows, **inputs).runs["ecmwf"][-1] == sent.issued[-1]
    )


def test_fixed_parameters_and_signed_angles(client):
    x = np.random.default_rng(1).uniform(0, 360, (2, 60))
    data = pair_columns(*x, *equation_4_1(*x, **TRUTH | {"eta": 1}), units="degrees")
    options = toruscast.FitOptions(fixed={"eta": 1})
    model = client.fit(data, options)
    assert (model.parameters.eta, model.parameters.b3) == (1, pytest.approx(TRUTH["b3"], abs=1e-3))
    kind = get_args(PlotKind)[0]
    plain, signed = (client.plot(model.model_id, kind, signed=s) for s in (False, True))
    assert plain != signed


def test_a_fleet_is_fed_exported_and_trimmed_through_the_client(client):
    weather = example_series(30, seed=5)
    guidance = example_guidance(weather)
    dataset = client.create_dataset(
        observations(weather), guidance={"gfs": runs(guidance)}, name="Fleet one", latitude=-40
    ).id
    settings = ForecasterSettings(dataset=dataset, leads=["PT6H"], schedule="P1D", window="P15D")
    client.wait(client.put_forecaster("of-a-fleet", settings).refit_job)
    row = series_columns(weather.time[-1] + 3600, 200, 210, units="degrees")
    with pytest.raises(RefusedError, match="1 of 2") as refusal:
        client.append_many({dataset: row, "gone": row})
    assert [fault.field for fault in refusal.value.problem.errors] == ["appends[1]"]
    assert client.append_many({dataset: row}).appends[0].unchanged == 1

    frame = client.observations_frame(dataset, units="radians")
    read = toruscast.read_frame(frame).data
    assert (read.latitude, str(frame["time"].dt.tz)) == (-40, "UTC")
    np.testing.assert_allclose(read.take(slice(-1)).angles, weather.angles, atol=1e-12)
    assert toruscast.fit(frame, lead="PT1H").predict(frame).to_frame()["phi"].max() < 2 * np.pi
    stored = toruscast.read_guidance(client.guidance_frame(dataset, "gfs")).guidance
    np.testing.assert_array_equal(stored.known, guidance.known)

    forecast = client.forecast("of-a-fleet", bins=4, events=[{"theta": [315, 45]}])
    assert forecast.events[0][0] == pytest.approx(forecast.probabilities.theta[0][0], abs=0.01)
    assert [each.phi for each in client.forecasts(name="A-FLEET")] == [forecast.phi]
    assert client.forecasts_frame(name="a-fleet")["phi"].tolist() == pytest.approx(forecast.phi)
    recorded = client.recorded_forecasts_frame("of-a-fleet")
    assert recorded["valid_time"].tolist() == forecast.valid_time
    assert client.export_recorded_forecasts("of-a-fleet", "netcdf").startswith(b"\x89HDF")
    client.delete_recorded_forecasts("of-a-fleet", end=forecast.valid_time[0])
    assert client.recorded_forecasts_frame("of-a-fleet").empty

    assert client.update_forecaster("of-a-fleet", paused=True).state == "paused"
    client.delete_observations(dataset, end=frame["time"][9])
    changed = client.update_dataset(dataset, DatasetChanges(keep_runs="P25D", latitude=None))
    assert (changed.start, changed.name, changed.latitude) == (frame["time"][9], "Fleet one", None)
    assert [each.id for each in client.datasets(name="fleet ONE")] == [dataset]
    assert client.memory().used > 0
    assert list(client.webhooks()) == []
    client.delete("forecasters", "of-a-fleet")
