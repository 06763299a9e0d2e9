"""Data in any form gives what the library's own types give, in the form in which it came."""

import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import toruscast
from toruscast import Angles, FitOptions, InputError, Pairs, fit, run_backtest
from toruscast.api.plain_series import load_plain_series
from toruscast.data.examples import example_guidance, example_guidance_csv


def apart(a, b):
    return np.abs((np.asarray(a) - np.asarray(b) + 180) % 360 - 180)


def test_a_frame_gives_what_a_series_gives(series, frame, model):
    own = fit(series, FitOptions(lead="PT6H")).predict(series)
    table = model.predict(frame, units="degrees").to_frame()
    assert table.index.equals(frame.index)
    assert_allclose(table[["phi", "theta"]].T, np.degrees(own.angles), atol=1e-3)
    assert_allclose(table[["phi_arc", "theta_arc"]].T, np.degrees(own.arcs), atol=1e-2)
    assert table.valid_time.iloc[-1] == pd.Timestamp("2025-01-01T06:00Z")


FORMS = {
    "a time column": lambda frame: frame.rename_axis("time").reset_index(),
    "a zone": lambda frame: frame.tz_localize("UTC").tz_convert("Europe/Oslo"),
    "nullable numbers": lambda frame: frame.astype("Float64"),
    "a dict": lambda frame: frame.rename_axis("time").reset_index().to_dict("list"),
    "a Dataset": lambda frame: frame.rename_axis("time").to_xarray(),
    "a Dataset, newest first": lambda frame: frame.rename_axis("time")[::-1].to_xarray(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_series_is_read_alike(frame, model, form):
    expected = np.asarray(model.predict(frame))
    found = np.asarray(model.predict(FORMS[form](frame), units="degrees"))
    assert_allclose(found[::-1] if "newest" in form else found, expected)


def test_files_and_what_read_file_returns(model, frame, tmp_path):
    (path := tmp_path / "buoy.txt").write_bytes(toruscast.example_ndbc(days=30))
    loaded = toruscast.read_file(path)
    for data in (path, loaded):
        assert_allclose(model.predict(data), model.predict(frame), atol=1e-6)
    assert fit(loaded, lead="6h").parameters == fit(loaded.data, lead="PT6H").parameters


@settings(max_examples=15, deadline=None, derandomize=True)
@given(rows=st.lists(st.integers(0, 59), min_size=1, max_size=80), as_text=st.booleans())
def test_rows_come_back_as_they_were_given(frame, model, rows, as_text):
    sent = frame.iloc[rows]
    expected = model.predict(frame.iloc[sorted(set(rows))]).to_frame().loc[sent.index]
    if as_text:
        sent = sent.reset_index(drop=True).assign(time=sent.index.astype(str))
    table = model.predict(sent).to_frame()
    assert table.index.equals(sent.index)
    assert_allclose(table.iloc[:, :4], expected.iloc[:, :4])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), direction=st.sampled_from(["from", "to"]), zoned=st.booleans())
def test_the_quick_way_to_load_a_plain_frame_agrees_with_the_reader(frame, seed, direction, zoned):
    rng = np.random.default_rng(seed)
    sent = frame.iloc[rng.integers(40, size=30), rng.permutation(5)[: rng.integers(4, 6)]].copy()
    for odd in rng.choice([0, np.nan, 99, -99, 360, 999, 99.9, 1e5], 2):
        sent.iloc[rng.integers(30), rng.integers(4)] = odd
    sent = sent.tz_localize("Asia/Kolkata") if zoned else sent
    options = toruscast.ReadOptions(units="degrees", theta_direction=direction)
    quick, read = load_plain_series(sent, options), toruscast.read_frame(sent, options)
    assume(quick)
    pd.testing.assert_frame_equal(quick.data.to_frame(), read.data.to_frame(), check_exact=True)
    assert quick.data.description == read.data.description
    assert (quick.quality.notes, quick.quality.missing) == (
        read.quality.notes,
        read.quality.missing,
    )


def test_a_row_without_a_time_keeps_its_place(frame, model):
    sent = frame.set_axis(frame.index.where(np.arange(len(frame)) != 3))
    table = model.predict(sent).to_frame()
    assert len(table) == len(frame)
    assert table.iloc[3].isna().all()
    assert table.iloc[4].notna().all()


def test_a_saved_model_remembers_columns_and_convention(frame, model):
    theirs = pd.DataFrame({"a": np.radians((frame.phi + 180) % 360), "b": np.radians(frame.theta)})
    theirs = theirs.join(frame.iloc[:, 2:])
    fitted = fit(theirs, lead="PT6H", phi="a", theta="b", units="radians", phi_direction="to")
    found = toruscast.load_model(fitted.to_json()).predict(theirs)
    expected = model.predict(frame)
    assert np.nanmax(apart(np.degrees(found.phi), expected.phi + 180)) < 1e-2
    assert_allclose(np.degrees(found.arcs), expected.arcs, atol=0.05)
    with pytest.raises(InputError, match="phi_direction"):
        fitted.predict(frame, units="degrees")


def test_a_file_is_read_as_the_earlier_one_was(frame, model, tmp_path):
    local = frame.rename(columns={"phi": "a", "theta": "b"}).shift(5, freq="h")
    local.rename_axis("time").to_csv(path := tmp_path / "local.csv")
    fitted = fit(path, lead="PT6H", phi="a", theta="b", timezone="+05:00")
    assert_array_equal(fitted.predict(path).valid_time, model.predict(frame).valid_time)
    assert fitted.predict(toruscast.example_ndbc(2)).valid_time[-1] == np.datetime64(
        "2025-01-01T06"
    )


def test_a_series_under_names_of_its_own_is_not_called_wind(frame):
    theirs = frame[["phi", "theta"]].rename(columns={"theta": "psi"}).reset_index(drop=True)
    fitted = fit(theirs, time=frame.index, theta="psi", lead="1h", units="degrees")
    assert fitted.labels.both == ("phi", "psi")
    assert fitted.predict(theirs, time=frame.index).to_frame().index.equals(theirs.index)


def test_units_that_the_data_states_outrank_those_remembered(frame, model):
    dataset = frame.rename_axis("time").to_xarray()
    for name in ("phi", "theta"):
        dataset[name] = np.radians(dataset[name]).assign_attrs(units="radians")
    assert_allclose(np.degrees(model.predict(dataset)), model.predict(frame), atol=1e-6)


def test_pairs_keep_their_names_index_and_range(dihedrals, sides, pair_model):
    table = pair_model.predict(dihedrals.iloc[:, ::-1]).to_frame()
    assert pair_model.labels.both == ("next_phi", "next_psi")
    assert table.index.equals(dihedrals.index)
    assert table[["phi", "theta"]].stack().between(-180, 180).all()
    assert apart(table[["phi", "theta"]], sides[0] + [30, -50]).mean() < 2
    assert (np.asarray(pair_model.predict(dihedrals, signed=False)) >= 0).all()


def test_every_form_of_pairs_is_read_alike(dihedrals, sides, pair_model):
    x, y = (side.to_numpy() for side in sides)
    named = dict(zip(("x_phi", "x_theta", "y_phi", "y_theta"), dihedrals, strict=True))
    for other in (
        fit(x, y.tolist(), units="degrees"),
        fit(dihedrals.to_numpy(), units="degrees"),
        fit(dihedrals, **named, units="degrees"),
        fit(Angles.from_degrees(*x.T), Angles.from_degrees(*y.T)),
    ):
        assert apart(other.predict(x, units="degrees"), pair_model.predict(dihedrals)).max() < 1e-2


@pytest.mark.parametrize(
    "row",
    [(-99, 120), ([-99], [120]), [[261, 120]], np.array([-99, 120]), {"phi": -99, "psi": 120}],
)
def test_one_row(pair_model, row):
    assert_allclose(pair_model.predict(row, units="degrees"), [[-69, 70]], atol=3)


def test_own_types_stay_in_radians(pair_model):
    x = Angles.from_degrees([10], [100])
    for data in (x, Pairs(x, x), Angles.from_degrees(10, 100)):
        assert_allclose(np.degrees(pair_model.predict(data).angles), [[40], [50]], atol=3)
    assert_allclose(pair_model.predict(x, units="degrees"), [[40, 50]], atol=3)
    assert pair_model.predict(Angles(*np.ones((2, 3, 4)))).arcs.phi.shape == (3, 4)


def test_the_newest_row_and_chosen_times(frame, model):
    last = np.asarray(model.predict(frame))[-1:]
    assert_allclose(model.predict_newest(frame), last)
    assert_allclose(model.predict(frame, start="2025-01-01T01:00+01:00"), last)
    assert_allclose(model.predict(frame, at=frame.index[-1:]), last)


def test_keywords_override_a_record_and_may_be_numpys(series):
    options = fit(series, FitOptions(lead="PT6H", seed=1), lead=np.timedelta64(3, "h")).options
    assert (options.lead, options.seed) == (timedelta(hours=3), 1)


def test_a_filler_in_a_frame_is_missing_and_warned_of(frame, model):
    spoilt = frame.assign(phi=frame.phi.mask(frame.index == frame.index[-1], 999))
    with pytest.warns(UserWarning, match="phi: 1 of its values") as caught:
        assert np.isnan(model.predict(spoilt).phi[-1])
    assert caught[0].filename == __file__


DEGREES = {"units": "degrees"}
MISTAKES = [
    ("set units", lambda f, x, m: fit(f, lead="PT6H")),
    ("set units", lambda f, x, m: m.predict(x)),
    ("look like degrees", lambda f, x, m: fit(x, x, units="radians")),
    ("look like radians", lambda f, x, m: m.predict(np.radians(f.iloc[:, :2]))),
    ("did you mean lead", lambda f, x, m: fit(f, laed="PT6H", **DEGREES)),
    ("did you mean level", lambda f, x, m: m.predict(f, levle=0.5)),
    ("no probability", lambda f, x, m: m.predict(f, level="90%")),
    ("units: Input should be", lambda f, x, m: fit(x, x, units="deg")),
    ("bare number", lambda f, x, m: fit(f, lead=6, **DEGREES)),
    ("give a lead", lambda f, x, m: fit(f, **DEGREES)),
    (r"fit\(X, y\)", lambda f, x, m: fit(x, **DEGREES)),
    (r"fit\(X, y\)", lambda f, x, m: fit(f.reset_index(drop=True), **DEGREES)),
    ("transpose", lambda f, x, m: fit(x.T, x.T, **DEGREES)),
    ("one response for each", lambda f, x, m: fit(x, x[1:], **DEGREES)),
    ("another order", lambda f, x, m: fit(f, f[::-1], **DEGREES)),
    ("use NaN for a gap", lambda f, x, m: m.predict([[999, 10]], **DEGREES)),
    ("side by side", lambda f, x, m: m.predict(270.0, **DEGREES)),
    ("not rows of numbers", lambda f, x, m: m.predict(object(), **DEGREES)),
    ("of one length", lambda f, x, m: m.predict(Angles(np.ones(2), np.ones(3)))),
    ("partial=True", lambda f, x, m: m.predict(f[["phi"]])),
    ("are pairs", lambda f, x, m: run_backtest(Pairs(Angles(*x.T), Angles(*x.T)))),
    ("read already", lambda f, x, m: fit(toruscast.example_series(9), lead="PT6H", phi="a")),
    ("looked up by time", lambda f, x, m: fit(x, x, neighbours={"a": f}, **DEGREES)),
    ("under a name", lambda f, x, m: m.predict(f, neighbours=f)),
]


@pytest.mark.parametrize(("remedy", "mistake"), MISTAKES)
def test_a_mistake_names_its_remedy(frame, sides, model, remedy, mistake):
    with pytest.raises(InputError, match=remedy):
        mistake(frame, sides[0].to_numpy(), model)


def test_a_neighbour_is_read_as_the_station_is(series, frame, model):
    upwind = frame[["phi", "theta"]].shift(-6, freq="h")
    helped = fit(frame, lead="PT6H", units="degrees", neighbours={"upwind": upwind})
    own = toruscast.Series(series.time - np.timedelta64(6, "h"), series.angles)
    expected = fit(replace(series, neighbours={"upwind": own}), lead="PT6H").validation.error.theta
    assert helped.validation.error.theta == pytest.approx(expected, rel=1e-3)
    assert expected < model.validation.error.theta
    outcome = upwind.theta.reindex(frame.index)
    errors = [
        np.nanmean(apart(helped.predict(frame, neighbours=neighbours).theta, outcome))
        for neighbours in ({"upwind": upwind}, None)
    ]
    assert errors[0] < errors[1]


def test_guidance_as_runs_a_frame_or_a_file(series, frame, model, tmp_path):
    (path := tmp_path / "runs.csv").write_bytes(example_guidance_csv(example_guidance(series)))
    loaded, table = toruscast.read_guidance(path), pd.read_csv(path, comment="#")
    guided = fit(frame, lead="PT6H", units="degrees", guidance={"ecmwf": table})
    assert guided.validation.error.theta < model.validation.error.theta
    expected = guided.predict(replace(series, guidance={"ecmwf": loaded[0]}), units="degrees")
    for source in (table, path, loaded, loaded[0]):
        assert_allclose(guided.predict(frame, guidance={"ecmwf": source}), expected, atol=1e-6)
    assert "ecmwf" in repr(guided.predict(frame))
    with pytest.raises(InputError, match="no overlap"):
        fit(frame.shift(-400, freq="D"), lead="PT6H", units="degrees", guidance={"ecmwf": path})


def test_checks_take_the_same_inputs(series, frame, model, sides, pair_model):
    ours, own = (toruscast.diagnose(model, data).residuals for data in (frame, series))
    assert ours.phi.mae == pytest.approx(own.phi.mae)
    assert toruscast.permutation_test(*sides, units="degrees", permutations=99).p_value == 0.01
    figure = toruscast.plot("qq", pair_model, *(side.to_numpy() for side in sides))
    assert figure.axes[0].get_xlim()[0] < 0
    assert "Next_psi" in toruscast.model_report(pair_model, None)


def test_the_frame_is_left_as_it_was(frame, model):
    sent = frame[::-1].copy()
    model.predict(sent)
    assert_array_equal(sent, frame[::-1])


def test_own_types_need_neither_pandas_nor_scikit_learn():
    script = """
import sys, toruscast
assert "numpy" not in sys.modules
series = toruscast.example_series(9)
toruscast.fit(series, lead="PT6H").predict(series)
assert not {"pandas", "matplotlib"} & sys.modules.keys()
from toruscast import *
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_start_without_an_offset_is_in_the_zone_of_the_data(frame, model):
    local, zone = frame.shift(freq="-5h"), {"timezone": "-05:00"}
    expected = np.asarray(model.predict(frame))[-2:]
    assert_allclose(model.predict(local, start=local.index[-2], **zone), expected)
    assert_allclose(model.predict(local, at=local.index[-2:], **zone), expected)


def test_a_model_of_one_direction_takes_one_column(frame):
    wind = fit(frame["theta"], lead="PT6H", units="degrees")
    variable = frame.rename_axis("time").to_xarray()["theta"]
    assert_allclose(wind.predict(variable), wind.predict(frame["theta"]))
    expected = wind.predict([[np.nan, 220], [np.nan, 230]], units="degrees").theta
    assert np.isfinite(expected).all()
    for given_as in ([220, 230], np.array([[220], [230]])):
        assert_array_equal(wind.predict(given_as, units="degrees").theta, expected)
    for given_as in (220, (np.nan, 220)):
        assert_allclose(wind.predict(given_as, units="degrees").theta, expected[:1])


def test_a_neighbour_s_file_is_not_taken_as_utc_beside_a_station_in_local_time(frame):
    content = frame.rename_axis("time").to_csv().encode()
    with pytest.raises(InputError, match=r"neighbours\.near: its times have no zone"):
        fit(content, lead="PT6H", timezone="-05:00", neighbours={"near": content})


def test_a_file_without_a_covariate_is_still_read_by_the_model_s_columns(frame):
    table = frame.rename_axis("time").assign(swell=(frame["phi"] + 90) % 360, sst=frame["pressure"])
    swell = fit(table.to_csv().encode(), lead="PT6H", phi="swell", covariates="sst")
    later = table.drop(columns="sst").to_csv().encode()
    assert swell.predict(later).layout.columns["phi"] == "swell"


def test_a_delay_is_referred_to_its_source(frame):
    with pytest.raises(InputError, match=r"GuidanceOptions\(delay="):
        fit(frame, lead="PT6H", units="degrees", delay="PT6H")


def test_a_wind_from_components_is_predicted_in_the_units_of_its_fit(frame):
    theta = np.radians(frame["theta"])
    components = pd.DataFrame({"u10": -5 * np.sin(theta), "v10": -5 * np.cos(theta)})
    predicted = fit(components, lead="PT1H", units="radians").predict(components)
    assert predicted.layout.units == "radians"
    assert np.nanmean(np.cos(predicted.theta - theta)) > 0.9


def test_frames_joined_under_keys_are_one_station_only_if_their_times_differ(frame, model):
    parts = pd.concat({"early": frame[:300], "late": frame[300:]})
    assert_allclose(model.predict(parts), model.predict(frame))
    with pytest.raises(InputError, match="several places"):
        model.predict(pd.concat({"here": frame, "there": frame.assign(phi=100.0)}))
