"""Results as frames, summaries and one-line reprs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import toruscast
from toruscast import InputError

BACKTEST = {"lead": "6h", "window": "20D", "step": "5D", "model": "anchored"}


def signed(degrees):
    return (degrees + 180) % 360 - 180


@pytest.fixture(scope="module")
def backtest(frame):
    return toruscast.run_backtest(frame, units="degrees", **BACKTEST)


@pytest.fixture(scope="module")
def study():
    return toruscast.run_study(toruscast.Study(preset="table2", sample_sizes=[30], replicates=2))


def test_residuals_of_pairs(sides, pair_model):
    table = pair_model.residuals(*sides).to_frame()
    assert table.index.equals(sides[0].index)
    expected = signed(np.asarray(pair_model.predict(sides[0])) - sides[1].to_numpy())
    assert_allclose(table[["phi", "theta"]], expected, atol=1e-9)
    assert_allclose(table.theta_observed, sides[1].next_psi)


def test_residuals_of_a_series(frame, model):
    table = model.residuals(frame[::-1]).to_frame()[::-1]
    later = frame.theta.shift(-6, freq="h").reindex(frame.index)
    expected = signed(model.predict(frame, partial=True).theta - later)
    assert_allclose(table.theta, expected, atol=1e-6)
    assert np.isnan(model.residuals(frame[:3]).theta).all()


def test_estimates(sides, pair_model):
    model = toruscast.fit(*sides, units="degrees", fixed={"eta": 1})
    table, covariance = model.to_frame(), model.to_frame("covariance")
    assert table.loc["eta", ["estimate", "standard_error"]].tolist() == [1, 0]
    assert_allclose(np.diag(covariance), table.standard_error**2)
    assert (table.estimate.between(table.lower, table.upper)).all()
    offsets = pair_model.to_frame().xs("offset", level="parameter").estimate
    assert_allclose(signed(np.degrees(offsets)), [30, -50], atol=3)
    errors = pair_model.to_frame("validation")
    assert_allclose(errors.loc["persistence"], [30, 50], atol=2)


def test_every_scored_row_adds_up_to_the_scores(frame, backtest):
    scores, rows = backtest.to_frame().set_index("angle"), backtest.to_frame("forecasts")
    folds = backtest.to_frame("folds")
    for angle in ("phi", "theta"):
        scored = rows.dropna(subset=angle)
        observed = frame[angle].tz_localize("UTC")[scored.valid_time].to_numpy()
        errors = np.abs(signed(scored[angle] - observed))
        assert len(scored) == scores.rows[angle]
        assert errors.mean() == pytest.approx(scores.mae[angle])
        assert (errors <= scored[f"{angle}_arc"]).mean() == pytest.approx(scores.coverage[angle])
    assert len(folds) == 2 * 2


def test_a_backtest_answers_in_the_units_of_its_data(frame, backtest):
    radians = frame.assign(phi=np.radians(signed(frame.phi)), theta=np.radians(signed(frame.theta)))
    result = toruscast.run_backtest(radians, units="radians", **BACKTEST)
    ours, theirs = result.to_frame(), backtest.to_frame()
    assert_allclose(np.degrees(ours.persistence_mae), theirs.persistence_mae)
    assert_allclose(ours.persistence_skill, theirs.persistence_skill, atol=1e-3)
    assert -np.pi <= result.to_frame("forecasts").theta.min() < 0


def test_a_sample_is_not_passed_off_as_every_row(series):
    with pytest.raises(InputError, match="every_row=True"):
        toruscast.run_backtest(series, **BACKTEST).to_frame("forecasts")


def test_a_study(study):
    table = study.to_frame().set_index("parameter")
    assert len(table) == 7 * len(study.rows)
    assert np.ravel(table.truth["eta"])[0] == study.rows[0].scenario.parameters.eta


def test_a_forecast_in_the_librarys_own_terms(series, frame, model):
    table = model.predict(series).to_frame("degrees").tz_localize(None).rename_axis(None)
    pd.testing.assert_frame_equal(table, model.predict(frame).to_frame(), atol=1e-6)


def test_summaries_and_reprs(series, frame, model, backtest, study):
    results = [model, model.predict(frame), model.predict(series), backtest, study]
    for result in results:
        assert "---" in str(result.summary())
        assert "<table" in result.summary()._repr_html_()
    for result in (*results, series, model.residuals(frame), toruscast.diagnose(model, frame)):
        assert str(result) == repr(result)
        assert len(repr(result)) < 150
        assert "\n" not in repr(result)
    assert f"{model.validation.error.phi:.1f}°" in str(model.summary())
