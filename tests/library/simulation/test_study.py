import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import stats

from toruscast.circular.angles import TURN, difference, wrap
from toruscast.errors import InputError
from toruscast.simulation import (
    Scenario,
    Study,
    StudyPart,
    StudyResult,
    merge_study,
    run_study,
    run_study_part,
    running,
    study_parts,
)
from toruscast.simulation.presets import PRESETS
from toruscast.simulation.results import summarise_estimates

TRUTH = {"phi0": 0, "b1": 0.3, "b2": -0.2, "b3": 1.7, "b4": 0.5, "theta0": 3, "eta": 0.7}
SCENARIO = {
    "parameters": TRUTH,
    "covariates": {"kind": "von_mises", "kappa": 0.5},
    "errors": {"kind": "cosine", "kappa1": 400, "kappa2": 400},
}


def study(**request):
    return Study.model_validate_json(json.dumps(request))


def test_a_scenario_adds_its_errors_to_the_papers_curve():
    scenario = Scenario(**SCENARIO, branch_cut=-np.pi)
    pairs = scenario.sample(5000, np.random.default_rng(0))
    # Equation 4.1 in complex numbers; NumPy's power has its cut at π.
    t = np.exp(1j * pairs.x.phi) ** 0.7 / np.exp(1j * pairs.x.theta)
    beta, gamma = 0.3 - 0.2j, 1.7 + 0.5j
    phi = (t + beta) / (1 + np.conj(beta) * t)
    theta = np.exp(3j) * (1 / t + gamma) / (1 + np.conj(gamma) / t)
    errors = difference(pairs.y, np.angle([phi, theta]))
    np.testing.assert_allclose(errors.mean(axis=1), 0, atol=0.003)
    np.testing.assert_allclose(errors.std(axis=1), 400**-0.5, rtol=0.04)


@pytest.mark.parametrize("branch_cut", [0, -2.5])
def test_a_design_of_ones_own_recovers_its_parameters(branch_cut):
    design = [{**SCENARIO, "branch_cut": branch_cut}]
    small, large = run_study(study(design=design, sample_sizes=[40, 640], replicates=20)).rows
    for name, truth in TRUTH.items():
        estimate = getattr(large.estimates, name)
        assert estimate.mean == pytest.approx(truth, abs=4 * estimate.monte_carlo_error)
        assert estimate.spread < 0.03
    assert small.curve_error.phi / large.curve_error.phi == pytest.approx(4, rel=0.35)
    assert small.search_misses == large.search_misses == 0


def test_table_2_comes_out_as_the_paper_prints_it():
    row = run_study(study(preset="table2", sample_sizes=[500], replicates=40)).rows[1]
    printed = [0.0023, 0.2961, -3.5120, 1.7182, 0.4987, 0.0116, 0.6997]
    for (_, estimate), mean in zip(row.estimates, printed, strict=True):
        assert estimate.mean == pytest.approx(mean, abs=3.5 * estimate.monte_carlo_error)
    assert row.estimates.b1.spread == pytest.approx(0.0072 * 1000**0.5, rel=0.3)


def test_table_5_shows_that_moving_the_cut_matters_when_the_curve_jumps_there():
    shares = []
    (row,) = run_study(study(preset="table5", replicates=3), progress=shares.append).rows
    placement = row.cut_placement
    assert [rotation.degrees for rotation in placement.rotations] == list(range(30, 360, 30))
    assert placement.share_within_five_percent == placement.share_stable == 0
    assert np.diff(shares).min() > -1e-12


def test_with_a_whole_eta_there_is_no_cut_to_move():
    errors = {"kind": "von_mises", "kappa": 100_000}
    design = [{**SCENARIO, "parameters": {**TRUTH, "phi0": 1, "eta": 2}, "errors": errors}]
    result = run_study(study(design=design, sample_sizes=[100], replicates=2, cut_placement=True))
    placement = result.rows[0].cut_placement
    assert placement.share_within_five_percent == placement.share_stable == 1
    for rotation in placement.rotations:
        assert max(rotation.percent_change.model_dump().values()) < 1
        assert rotation.prediction_change.phi < 0.1
    assert StudyResult.model_validate_json(result.model_dump_json()) == result


def test_a_fit_worse_than_the_truth_is_counted_as_a_miss(monkeypatch):
    search_many = running.search_many
    monkeypatch.setattr(
        running,
        "search_many",
        lambda *arguments: [found._replace(loss=1.0) for found in search_many(*arguments)],
    )
    (row,) = run_study(study(design=[SCENARIO], sample_sizes=[20], replicates=3)).rows
    assert row.search_misses == 3


def test_parts_run_in_any_order_and_sent_as_json_give_the_same_result():
    request = study(preset="table3", sample_sizes=[20, 30], replicates=3, seed=5)
    sent = [run_study_part(request, i).model_dump_json() for i in range(study_parts(request))[::-1]]
    merged = merge_study(request, [StudyPart.model_validate_json(part) for part in sent])
    assert merged == run_study(request)
    assert StudyResult.model_validate_json(merged.model_dump_json()) == merged
    assert [row.n for row in merged.rows] == [20, 20, 30, 30]


def test_a_row_depends_on_the_seed_and_not_on_the_other_rows():
    def last_row(sizes, seed):
        return run_study(study(preset="table3", sample_sizes=sizes, replicates=3, seed=seed)).rows[
            -1
        ]

    assert last_row([20, 30], seed=1) == last_row([30], seed=1) != last_row([30], seed=2)


def test_no_two_replicates_of_a_row_share_their_data():
    request = study(design=[SCENARIO], sample_sizes=[20_000], replicates=10)
    parts = [run_study_part(request, index) for index in range(study_parts(request))]
    assert len(parts) > 1
    assert len({fit.estimates for part in parts for fit in part.replicates}) == 10


def test_merging_needs_each_part_once():
    request = study(preset="table3", sample_sizes=[20], replicates=2)
    first = run_study_part(request, 0)
    with pytest.raises(InputError, match="parts 0 to 1"):
        merge_study(request, [first, first])


def test_progress_rises_to_one_and_can_stop_the_study():
    request, shares = study(preset="table3", sample_sizes=[20], replicates=2), []
    run_study(request, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1

    def cancel(share):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        run_study(request, progress=cancel)


@pytest.mark.parametrize(
    ("preset", "rows"), [("table1", 9), ("table2", 9), ("table3", 4), ("table4", 10), ("table5", 1)]
)
def test_a_preset_alone_asks_for_the_papers_whole_table(preset, rows):
    request = study(preset=preset)
    assert len(request.cells) == rows
    assert sum(len(batch.replicates) for batch in request.batches) == rows * 1000


def test_a_preset_is_the_same_as_its_design_written_out():
    design = [scenario.model_dump() for scenario in PRESETS["table3"].design]
    common = {"sample_sizes": [25], "replicates": 2}
    written, preset = study(design=design, **common), study(preset="table3", **common)
    assert run_study(written).rows == run_study(preset).rows


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({}, "either a `preset`"),
        ({"preset": "table1", "design": [SCENARIO]}, "not both"),
        ({"design": [SCENARIO]}, "needs `sample_sizes`"),
        ({"preset": "table6"}, "table5"),
        ({"preset": "table1", "sample_sizes": [7]}, "greater than or equal to 8"),
        ({"preset": "table1", "replicates": 1}, "replicates"),
        ({"preset": "table1", "replicates": 100_000}, "too large.*the limit is"),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(request_, message):
    with pytest.raises(ValidationError, match=message):
        study(**request_)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    sizes=st.lists(st.integers(8, 8000), min_size=2, max_size=10),
    scenarios=st.integers(3, 20),
    cut_placement=st.booleans(),
)
def test_the_largest_study_allowed_has_at_most_2000_parts(sizes, scenarios, cut_placement):
    request = {"design": [SCENARIO] * scenarios, "sample_sizes": sizes}
    request["cut_placement"] = cut_placement
    with pytest.raises(ValidationError) as refusal:
        study(**request, replicates=100_000)
    advised = int(re.search(r"at most ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    assert study_parts(study(**request, replicates=advised)) <= 2000
    with pytest.raises(ValidationError, match="too large"):
        study(**request, replicates=advised + 1)


def test_a_summary_of_plain_numbers():
    estimate = summarise_estimates(np.array([1.0, 2, 3, 4, 40]), truth=2.5, circular=False)
    assert (estimate.mean, estimate.median) == (10, 3)
    assert estimate.spread == pytest.approx((1130 / 4) ** 0.5)
    assert estimate.monte_carlo_error == pytest.approx(stats.sem([1, 2, 3, 4, 40]))
    assert estimate.robust_spread == pytest.approx(
        stats.iqr([1, 2, 3, 4, 40], scale="normal"), 1e-4
    )


@settings(derandomize=True, deadline=None)
@given(truth=st.floats(-TURN, TURN))
def test_angles_are_summarised_on_the_circle_wherever_they_wrap(truth):
    values = wrap(truth + np.radians([-15, -5, 5]))
    estimate = summarise_estimates(values, truth, circular=True)
    summary = [estimate.mean - truth, estimate.median - truth, estimate.spread]
    np.testing.assert_allclose(np.degrees(summary), [-5, -5, 10])


def test_angles_opposite_the_truth_keep_their_small_spread():
    estimate = summarise_estimates(np.radians([171, 181, 191]), truth=0, circular=True)
    np.testing.assert_allclose(np.degrees([estimate.mean, estimate.spread]), [-179, 10])


def test_a_study_is_validated_and_planned_without_scipy():
    script = (
        "import sys; from toruscast.simulation import Study, StudyResult, study_parts;"
        "study_parts(Study(preset='table3')); sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
