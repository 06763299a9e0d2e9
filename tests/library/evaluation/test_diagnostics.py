import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from toruscast.circular.angles import TURN, Angles, difference, wrap
from toruscast.data.examples import example_series
from toruscast.data.observations import Pairs
from toruscast.evaluation.diagnostics import Diagnostics, cut_placement, diagnose
from toruscast.evaluation.diagnostics.fitted import Fitted
from toruscast.evaluation.diagnostics.notes import search_notes
from toruscast.evaluation.diagnostics.residuals import summarise
from toruscast.models.fitting import fit
from toruscast.models.mobius import MobiusModel, MobiusParameters, SearchReport
from toruscast.models.options import FitOptions

BIPARJOY = [6.2604, -0.6852, -0.3576, -0.0672, 0.1507, 3.6616, 1.1388]
AMPHAN = [4.1082, 0.9017, -0.7849, 0.2165, 0.2923, 2.6826, 1.1391]
TABLE_5 = [np.pi / 3, 1.3, 0.5, -0.7, 0.4, np.pi, 0.5]
TORUS_LOSS = FitOptions(model="mobius", loss="torus", branch_cut=0.0)


def given(values, cut=0.0):
    return MobiusModel.from_parameters(MobiusParameters.from_array(values), cut)


def simulate(model, phi, noise=0.0):
    rng = np.random.default_rng(0)
    x = Angles(wrap(phi), rng.uniform(0, TURN, len(phi)))
    return Pairs(x, Angles(*wrap(model.respond(x) + rng.normal(0, noise, (2, len(phi))))))


def all_round(n=240):
    return (np.arange(n) + 0.5) * TURN / n


def summary(predicted, observed, time=None, lead=None):
    predicted, observed = np.radians(predicted), np.radians(observed)
    angles = Angles(observed, observed)
    return summarise(predicted, observed, Pairs(angles, angles, time), lead)


def codes(diagnostics):
    return {note.code for note in diagnostics.notes}


def test_errors_take_the_short_way_round():
    errors = summary([357, 190], [3, 5])
    assert (errors.mae, errors.rmse) == pytest.approx((90.5, 123.8), abs=0.05)


def test_bias_is_a_mean_on_the_circle():
    assert summary([355, 5, 15], [0, 0, 0]).bias == pytest.approx(5)
    assert summary([45, 135, 225, 315], [0, 0, 0, 0]).bias is None


def test_bias_is_given_for_each_sector_of_a_predictor_that_has_rows():
    observed = np.repeat([0, 30, 359, 200], [5, 5, 5, 4])
    by_phi = summary(
        observed + np.repeat([1, -2, 3, 4], [5, 5, 5, 4]), observed
    ).bias_by_predictor.phi
    assert by_phi == pytest.approx([1, -2, *[None] * 9, 3])


@pytest.mark.parametrize("noise", [0, 1e-9, np.radians(0.2)])
def test_tiny_or_equal_residuals_give_finite_diagnostics(noise):
    model = given(TABLE_5)
    diagnostics = diagnose(model, simulate(model, all_round(), noise))
    assert Diagnostics.model_validate_json(diagnostics.model_dump_json()) == diagnostics
    expected = min(1e9, 1 / max(noise, 1e-9) ** 2)
    assert diagnostics.residuals.phi.concentration == pytest.approx(expected, rel=0.25)


def test_serial_correlation_goes_by_time_and_skips_gaps():
    rng = np.random.default_rng(0)
    errors = np.zeros(30_000)
    for hour in range(1, len(errors)):
        errors[hour] = 0.8 * errors[hour - 1] + rng.normal(0, 3)
    kept = np.flatnonzero(rng.random(len(errors)) < 0.6)
    time = (3600 * kept).astype("datetime64[s]")
    found = summary(errors[kept], np.zeros(len(kept)), time, timedelta(hours=3))
    assert found.serial_correlation == pytest.approx(0.8, abs=0.02)
    assert found.serial_correlation_at_lead == pytest.approx(0.8**3, abs=0.03)


@pytest.mark.parametrize(
    ("values", "moduli", "angles"),
    [(BIPARJOY, (0.77, 0.17), (208, 114, 94)), (AMPHAN, (1.20, 0.36), (319, 53, -95))],
)
def test_given_parameters_yield_the_figures_of_section_7_1(values, moduli, angles):
    diagnostics = diagnose(given(values), None)
    found = diagnostics.coefficients
    assert (found.beta.modulus, found.gamma.modulus) == pytest.approx(moduli, abs=0.005)
    arguments = found.beta.argument, found.gamma.argument, found.separation
    assert arguments == pytest.approx(angles, abs=0.5)
    assert diagnostics.residuals is diagnostics.branch_cut.placement is None
    assert codes(diagnostics) == {"no_data"}


def test_a_zero_coefficient_has_no_argument():
    found = diagnose(given([0, 0, 0, 0.5, 0, 0, 2]), None).coefficients
    assert (found.beta.argument, found.gamma.argument, found.separation) == (None, 0, None)


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ([0, 0.3, 0, 2, 0, 0, -0.02], "eta_near_0"),
        ([0, 0.3, 0, 2, 0, 0, 1], "eta_near_1"),
        ([0, 0.6, 0.8, 2, 0, 0, 2], "beta_near_unit_circle"),
        ([0, 0.3, 0, 0, -1.04, 0, 2], "gamma_near_unit_circle"),
    ],
)
def test_a_fit_at_the_edge_of_the_parameter_space_is_noted(values, code):
    assert codes(diagnose(given(values), None)) == {code, "no_data"}


@pytest.mark.parametrize(("eta", "degrees"), [(2, 0), (1.25, 90), (-0.1, 36)])
@pytest.mark.parametrize("cut", [0.0, 2.5, -1.0])
def test_a_plain_rotation_jumps_by_the_fraction_of_eta(eta, degrees, cut):
    size = diagnose(given([1, 0, 0, 0, 0, 2, eta], cut), None).branch_cut.jump.size
    assert (size.phi, size.theta) == pytest.approx((degrees, degrees), abs=1e-6)


def test_a_jump_that_the_data_lack_shows_as_a_step_in_the_residuals():
    pairs = simulate(given([1, 0, 0, 0, 0, 2, 1.25], cut=np.pi), all_round())
    jump = diagnose(given([1, 0, 0, 0, 0, 2, 1.25]), pairs).branch_cut.jump
    assert jump.share_near == pytest.approx(60 / 360)
    assert (jump.residual_step.phi, jump.residual_step.theta) == pytest.approx((-90, 90))


def test_a_whole_eta_is_the_same_at_every_placement_of_the_cut():
    pairs = simulate(given([*TABLE_5[:-1], 2]), all_round(), noise=1e-3)
    placement = cut_placement(pairs, 0.0, TORUS_LOSS)
    assert [rotation.degrees for rotation in placement.rotations] == list(range(30, 360, 30))
    assert placement.stable
    assert placement.within_five_percent


@pytest.mark.parametrize("cut", [0.0, 2.0])
def test_refits_map_back_exactly_whether_or_not_the_rows_cross_the_cut(cut):
    # The rows span 25°, so that each rotation carries all of them across the cut, or none.
    phi = cut + np.radians(np.linspace(122, 147, 200))
    placement = cut_placement(simulate(given(TABLE_5, cut), phi), cut, TORUS_LOSS)
    assert max(max(dict(r.percent_change).values()) for r in placement.rotations) < 0.1
    assert placement.largest_change < 0.01


def test_a_fractional_eta_on_rows_all_round_depends_on_the_cut():
    pairs = simulate(given(TABLE_5), all_round(), noise=0.2)
    diagnostics = diagnose(fit(pairs, TORUS_LOSS), pairs)
    assert not diagnostics.branch_cut.placement.stable
    assert codes(diagnostics) >= {"cut_matters", "jump_among_data"}
    assert diagnostics.residuals.phi.rmse == pytest.approx(np.degrees(0.2), rel=0.1)


def test_large_data_is_thinned_for_the_refits():
    pairs = simulate(given([*TABLE_5[:-1], 2]), all_round(20_000), noise=0.3)
    placement = cut_placement(pairs, 0.0, TORUS_LOSS)
    assert (placement.rows, placement.stable) == (1500, True)


def test_a_doubtful_search_is_noted():
    lone = SearchReport(starts=12, reached_best=1, converged=False)
    assert [note.code for note in search_notes(lone)] == ["not_converged", "lone_best_start"]
    assert not list(search_notes(SearchReport(starts=12, reached_best=5, converged=True)))


def test_anchored_has_residuals_but_no_branch_cut():
    series, shares = example_series(days=30), []
    model = fit(series, FitOptions(model="anchored", lead=timedelta(hours=6)))
    diagnostics = diagnose(model, series, progress=shares.append)
    assert diagnostics.branch_cut is diagnostics.coefficients is None
    assert diagnostics.n == model.n
    assert diagnostics.residuals.phi.mae == pytest.approx(model.validation.error.phi, rel=0.2)
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_predicting_in_chunks_gives_what_the_whole_series_does(monkeypatch):
    monkeypatch.setattr("toruscast.evaluation.diagnostics.fitted._CHUNK", 300)
    series, shares = example_series(days=45), []
    model = fit(series, FitOptions(model="anchored", lead=timedelta(hours=6)))
    pairs, predicted = Fitted.of(model, series, shares.append)
    whole = model.predict(series).angles.take(np.isin(series.time, pairs.time))
    np.testing.assert_array_equal(np.isnan(predicted), np.isnan(pairs.y))
    assert np.nanmax(np.abs(difference(predicted, whole))) < 1e-4
    assert len(shares) == 4


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, toruscast.evaluation.diagnostics, toruscast.plots, toruscast.reports;"
        "print({'matplotlib', 'scipy', 'jinja2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_model_in_format_1_is_diagnosed_on_the_pairs_that_it_learned_from():
    series = example_series(days=10)
    angles = np.array(series.angles)
    angles[0, :50] = angles[1, -50:] = np.nan
    series = replace(series, angles=Angles(*angles))
    model = fit(series, FitOptions(model="anchored", lead="PT6H"))
    both = ~np.isnan(series.angles).any(axis=0)
    older = diagnose(model.model_copy(update={"format_version": 1}), series)
    assert older.n == np.count_nonzero(both[:-6] & both[6:]) < diagnose(model, series).n
