"""The commands that need no server."""

import json
import os
import pty
import re
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta
from importlib.metadata import version

import numpy as np
import pytest

import toruscast
from tests.service.requests import TRUTH, pairs
from tests.service.stack import TORUSCAST, run
from toruscast.data.examples import example_guidance, example_guidance_csv
from toruscast.io import GuidanceOptions, read_guidance
from toruscast.reports import model_summary


@pytest.fixture(scope="module")
def buoy(tmp_path_factory):
    path = tmp_path_factory.mktemp("buoy") / "buoy.txt"
    path.write_bytes(toruscast.example_ndbc(days=45))
    return path


def output(*arguments):
    finished = run(*arguments)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_a_saved_fit_predicts_as_the_library_does(buoy, tmp_path):
    saved, report = tmp_path / "model.json", tmp_path / "report.html"
    loaded = toruscast.read_file(buoy)
    series = loaded.data
    expected = toruscast.fit(series, toruscast.FitOptions(lead="PT6H"))

    table = output("fit", buoy, "--lead", "PT6H", "--output", saved, "--report", report)
    assert saved.read_text() == expected.to_json()
    assert f"{expected.validation.persistence.phi:.1f}°" in table
    assert "data:image/png" in report.read_text()

    forecast = expected.predict(series, level=0.8)
    printed = json.loads(output("predict", saved, buoy, "--level", 0.8, "--json"))
    assert printed["theta"][-1] == toruscast.from_radians(forecast.angles.theta[-1], "degrees")
    table = output("predict", saved, buoy, "--report", report)
    assert f"{round(printed['theta'][-1]) % 360}° ±" in table.split("2025-01-01T06:00Z")[1]
    assert "2025-01-01T06:00Z" in report.read_text()


def test_predict_gives_probabilities_in_its_table_and_as_json(buoy, tmp_path):
    series, saved = toruscast.read_file(buoy).data, tmp_path / "model.json"
    model = toruscast.fit(series, lead="PT6H", model="mobius")
    saved.write_text(model.to_json())
    events = [{"theta": [135, 225]}]
    expected = model.predict(series).events(events, "degrees")[0, -1]
    asked = "predict", saved, buoy, "--events", json.dumps(events)
    printed = json.loads(output(*asked, "--bins", 4, "--json"))
    found = printed["events"][0][-1], printed["probabilities"]["theta"][-1][2]
    assert found == pytest.approx((expected, expected))
    table = output(*asked)
    assert "Wind direction 135° to 225°" in table
    assert f"{expected:.0%}" in table.split("2025-01-01T06:00Z")[1]


def test_a_model_of_going_to_data_predicts_plain_angles_once_told_their_convention(buoy, tmp_path):
    saved, angles = tmp_path / "model.json", tmp_path / "angles.csv"
    output("fit", buoy, "--lead=PT1H", "--phi-direction=to", "--output", saved)
    angles.write_text("phi,theta\n100,110\n")
    assert "phi_direction" in run("predict", saved, angles).stderr
    printed = json.loads(output("predict", saved, angles, "--phi-direction=to", "--json"))
    assert printed["phi_direction"] == "to"
    assert printed["phi"] == pytest.approx([100], abs=20)


def test_a_saved_model_reads_the_columns_and_the_zone_that_it_was_fitted_with(tmp_path):
    saved, file = tmp_path / "model.json", tmp_path / "buoy.csv"
    frame = toruscast.example_series(days=10).to_frame("degrees").tz_convert(None)
    frame.assign(swell=(frame["phi"] + 90) % 360).to_csv(file)
    options = ["--phi=swell", "--timezone=+10:00"]
    output("fit", file, "--lead=PT1H", "--model=anchored", "--output", saved, *options)
    told = output("predict", saved, file, "--json", *options)
    assert output("predict", saved, file, "--json") == told


def test_a_file_of_one_direction_gets_that_forecast_or_the_reason_for_none(tmp_path):
    saved, file = tmp_path / "model.json", tmp_path / "mast.csv"
    series = toruscast.example_series(days=5)
    series.to_frame("degrees")["theta"].to_csv(file)
    anchored = toruscast.fit(series, lead="PT1H", model="anchored")
    saved.write_text(anchored.to_json())
    printed = json.loads(output("predict", saved, file, "--json"))
    expected = anchored.predict(file, partial=True).theta[-1]
    assert printed["theta"][-1] == pytest.approx(expected)

    waves = series.to_frame("degrees")["phi"]
    saved.write_text(toruscast.fit(waves, lead="PT1H", units="degrees").to_json())
    assert "phi: this model needs it" in run("predict", saved, file).stderr


def test_pairs_in_a_file_give_back_their_parameters(tmp_path):
    body, file = pairs(noise=0), tmp_path / "pairs.csv"
    columns = zip(*body["x"].values(), *body["y"].values(), strict=True)
    file.write_text("a,b,c,d\n" + "".join(",".join(map(str, row)) + "\n" for row in columns))
    names = ["--x-phi=a", "--x-theta=b", "--y-phi=c", "--y-theta=d", "--branch-cut=0"]
    fitted = json.loads(output("fit", file, *names, "--json"))
    assert fitted["parameters"] == pytest.approx(TRUTH, abs=1e-5)
    assert "−0.5000" in output("fit", file, *names)


def test_a_parameter_can_be_fixed(buoy):
    table = output("fit", buoy, "--lead=PT6H", "--fixed", "eta=1")
    assert re.search(r"eta +1\.0000 +fixed", table)


def test_several_files_are_fitted_as_one_and_their_columns_are_named(buoy, tmp_path):
    lines, halves = buoy.read_text().splitlines(keepends=True), [tmp_path / "a", tmp_path / "b"]
    halves[0].write_text("".join(lines[:500]))
    halves[1].write_text("".join(lines[:2] + lines[500:]))
    finished = run("fit", *halves, "--lead=PT6H")
    whole = toruscast.fit(toruscast.read_file(buoy).data, toruscast.FitOptions(lead="PT6H"))
    assert finished.stdout == f"{model_summary(whole)}\n"
    assert "Column for phi: 'MWD'" in finished.stderr


def test_one_direction_is_fitted_predicted_and_backtested(tmp_path):
    series, file, saved = toruscast.example_series(days=45), tmp_path / "mast.csv", tmp_path / "m"
    rows = zip(series.time, toruscast.from_radians(series.angles.theta, "degrees"), strict=True)
    file.write_text("time,wind_direction\n" + "".join(f"{time},{wind}\n" for time, wind in rows))
    for command in (
        ["fit", file, "--lead=PT6H", "--output", saved],
        ["predict", saved, file, "--report", tmp_path / "page.html"],
        ["backtest", file, "--leads=PT6H", "--window=P30D"],
    ):
        table = output(*command).lower()
        assert "wind direction" in table
        assert not re.search("wave|phi|nan", table)
    assert json.loads(output("predict", saved, file, "--json"))["phi"] is None


def test_runs_and_neighbours_are_fitted_predicted_and_backtested(buoy, tmp_path):
    series, saved = toruscast.read_file(buoy).data, tmp_path / "model.json"
    runs = example_guidance(series)
    files, early = [tmp_path / "early.csv", tmp_path / "late.csv"], runs.issued < series.time[500]
    for file, rows in zip(files, (early, ~early), strict=True):
        file.write_bytes(example_guidance_csv(runs.take(rows)))
    (tmp_path / "far.txt").write_bytes(toruscast.example_ndbc(days=45, seed=1))
    inputs = [f"--guidance=nwp={file}" for file in files]
    inputs += ["--delay=PT1H", "--delay=nwp=PT9H", f"--neighbour=far={tmp_path / 'far.txt'}"]
    runs = read_guidance(files, GuidanceOptions(delay="PT9H")).guidance
    far = toruscast.read_file(tmp_path / "far.txt").data
    series = replace(series, guidance={"nwp": runs}, neighbours={"far": far})

    table = output("fit", buoy, "--lead=PT12H", *inputs, "--output", saved)
    assert saved.read_text() == toruscast.fit(series, toruscast.FitOptions(lead="PT12H")).to_json()
    assert "nwp is used" in table
    assert "the neighbour far is" in table
    # The last row is at midnight, so the run of noon is the newest that is 9 hours old.
    assert "used its run of 2024-12-31T12:00Z" in output("predict", saved, buoy, *inputs)
    assert "lacked a run of nwp" in run("predict", saved, buoy, "--json").stderr
    assert "Skill over raw" in output("backtest", buoy, "--leads=PT12H", "--window=P30D", *inputs)


def test_a_file_for_each_run_takes_its_issue_time_and_a_hindcast_is_declared(buoy, tmp_path):
    saved, inputs = tmp_path / "model.json", ["--read=nwp.theta=dd", "--delay=PT3H"]
    for hour in ("12", "18"):
        (tmp_path / hour).write_text("time,dd\n2025-01-01T00:00Z,200\n2025-01-01T12:00Z,220\n")
        inputs += [f"--guidance=nwp={tmp_path / hour}", f"--issued=2024-12-31T{hour}:00Z"]
    table = output(
        "fit", buoy, "--lead=PT6H", f"--guidance=era={buoy}", "--hindcast=era", "--output", saved
    )
    assert "upper bound" in table
    table = output("predict", saved, buoy, *inputs)
    assert "used its run of 2024-12-31T18:00Z" in table
    assert "untested defaults" in table


def test_the_example_runs_belong_to_the_example_buoy():
    series = toruscast.read_file(output("example", "--days=5").encode()).data
    runs = read_guidance(output("example", "--days=5", "--guidance").encode()).guidance
    error = toruscast.difference(runs.raw(1, series.time, timedelta()), series.angles.theta)
    assert np.nanmedian(np.abs(error)) < np.radians(35)


def test_the_version_is_the_packages():
    assert output("--version") == f"toruscast {version('toruscast')}\n"


def test_a_backtest_prints_what_the_library_finds(buoy, tmp_path):
    options = toruscast.BacktestOptions(leads=["PT1H", "PT6H"], window="P30D")
    expected = toruscast.run_backtest(toruscast.read_file(buoy).data, options)
    command = ["backtest", buoy, "--leads", "PT1H,PT6H", "--window", "P30D"]
    assert output(*command, "--json").strip() == expected.model_dump_json()
    table = output(*command, "--report", tmp_path / "backtest.html")
    assert f"{expected.leads[1].scores.phi.mae:.1f}°" in table
    assert "data:image/png" in (tmp_path / "backtest.html").read_text()


def test_a_study_prints_what_the_library_finds(tmp_path):
    expected = toruscast.run_study(toruscast.Study(preset="table5", replicates=2))
    command = ["simulate", "--preset", "table5", "--replicates", 2]
    assert output(*command, "--json").strip() == expected.model_dump_json()
    table = output(*command, "--report", tmp_path / "study.html")
    for shown in (table, (tmp_path / "study.html").read_text()):
        assert f"{expected.rows[0].estimates.eta.mean:.4f}" in shown
        assert "330°" in shown


def test_a_terminal_shows_a_progress_bar():
    screen, terminal = pty.openpty()
    command = [TORUSCAST, "simulate", "--preset=table2", "--replicates=2", "--json"]
    environment = os.environ | {"TERM": "xterm"}
    finished = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, env=environment)
    assert b"Simulating" in os.read(screen, 4096)
    assert json.loads(finished.stdout)["study"]["replicates"] == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "missing.txt"], "missing.txt"),
        (["fit", "BUOY"], "lead"),
        (["fit", "BUOY", "--lead", "6h"], "PT6H"),
        (["fit", "BUOY", "--lead", "PT6H", "--phi", "waves"], "MWD"),
        (["fit", "BUOY", "--report", "no/such/folder.html"], "folder"),
        (["fit", "BUOY", "--fixed", "eta"], "eta=1"),
        (["fit", "BUOY", "--fixed", "zeta=1"], "zeta"),
        (["fit", "BUOY", "--guidance", "BUOY"], "NAME=FILE"),
        (["fit", "BUOY", "--guidance", "gfs=missing.csv"], "missing.csv"),
        (["fit", "BUOY", "--delay", "PT6H"], "--guidance"),
        (["fit", "BUOY", "--guidance", "gfs=BUOY", "--hindcast", "era"], "'era'"),
        (["fit", "BUOY", "--guidance", "gfs=BUOY", "--read", "gfs.dealy=PT1H"], "delay"),
        (["fit", "BUOY", "--neighbour", "east=BUOY", "--timezone", "UTC"], "east.timezone"),
        (["predict", "BUOY", "BUOY"], "model"),
        (["simulate", "--design", "BUOY"], "not JSON"),
        (["worker"], "TORUSCAST_REDIS_URL"),
    ],
)
def test_a_mistake_gives_one_line_and_a_failing_status(buoy, arguments, cause):
    finished = run(*(word.replace("BUOY", str(buoy)) for word in arguments))
    assert (finished.returncode > 0, finished.stdout) == (True, "")
    (line,) = finished.stderr.splitlines()
    assert cause in line


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "toruscast_service", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert "backtest" in finished.stdout
    assert not [name for name in ("numpy", "pydantic", "celery") if name in finished.stderr]
