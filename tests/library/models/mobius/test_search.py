import json
import tracemalloc
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

from toruscast.circular.angles import TURN, Angles, difference, wrap
from toruscast.data.examples import example_series
from toruscast.data.observations import Pairs
from toruscast.data.pairing import pair
from toruscast.models.losses import Loss
from toruscast.models.mobius import (
    MobiusModel,
    MobiusParameters,
    curve,
    fit_mobius,
    search,
    search_many,
)
from toruscast.models.mobius.branch_cut import emptiest_arc
from toruscast.models.mobius.chart import Guesses
from toruscast.models.mobius.objective import Samples, evaluate
from toruscast.models.mobius.starts import papers_starts
from toruscast.models.options import FitOptions, ModelOptions
from toruscast.models.training import Training

pytestmark = pytest.mark.filterwarnings("error")

CASES = json.loads((Path(__file__).parents[2] / "reference/optima.json").read_text())["cases"]
LOSSES = ["geometric", "torus", "absolute"]
AT_NORTH = FitOptions(branch_cut=0)
TRUTH = MobiusParameters(phi0=1, b1=0.3, b2=-3.5, b3=0.4, b4=0.5, theta0=2, eta=0.7)


def sample(rows=91, noise=0.4, truth=TRUTH, cut=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = Angles(*wrap(rng.vonmises(0, 1, (2, rows))))
    return Pairs(x, Angles(*wrap(curve(truth, x, cut) + rng.normal(0, noise, (2, rows)))))


def loss_at(values, pairs, name="geometric", cut=0.0):
    return Loss(name).mean(curve(MobiusParameters.from_array(values), pairs.x, cut), pairs.y)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_search_does_as_well_as_a_thousand_random_starts(case):
    pairs = Pairs(Angles.from_degrees(**case["x"]), Angles.from_degrees(**case["y"]))
    found = search(pairs, AT_NORTH)
    assert found.loss <= case["best_loss"] * 1.001
    assert found.loss == pytest.approx(loss_at(found.parameters.to_array(), pairs), rel=1e-9)
    assert found.report.converged
    assert 1 <= found.report.reached_best <= found.report.starts


@pytest.mark.parametrize("seed", range(24))
def test_noise_free_data_give_back_all_seven_parameters(seed):
    rng = np.random.default_rng(seed)
    beta, gamma = rng.choice([0.1, 0.5, 0.95, 1.1, 2, 8], 2) * np.exp(1j * rng.uniform(0, TURN, 2))
    phi0, theta0, eta = rng.uniform([0, 0, -4.9], [TURN, TURN, 4.9])
    truth = MobiusParameters.of([phi0, beta.real, beta.imag, gamma.real, gamma.imag, theta0, eta])
    options = FitOptions(branch_cut=0, loss=LOSSES[seed % 3])
    found = search(sample(60, 0, truth, seed=seed), options)
    np.testing.assert_allclose(found.parameters.to_array(), truth.to_array(), atol=1e-7)


@pytest.mark.parametrize("name", LOSSES)
def test_the_objective_has_the_value_and_gradient_of_the_loss(name):
    pairs = sample()
    samples = Samples.stack([(pairs, 1.0)])
    guess = papers_starts(1, 0, samples.centres)
    there = evaluate(Loss(name), samples.columns, guess, lambda: None)

    def loss(step):
        moved = guess._replace(points=guess.points + step)
        return loss_at(moved.to_paper(samples.centres)[0], pairs, name, cut=1.0)

    assert there.value[0] == pytest.approx(loss(0), rel=1e-12)
    expected = [(loss(step) - loss(-step)) / 2e-6 for step in 1e-6 * np.eye(7)]
    np.testing.assert_allclose(there.gradient[0], expected, atol=1e-8)


def test_a_quick_search_ends_at_or_next_to_the_lowest_minimum():
    samples = [pair(example_series(40, seed), timedelta(hours=6)) for seed in range(4)]
    quick, thorough = (
        [optimum.loss for optimum in search_many(samples, ModelOptions(), quick=each)]
        for each in (True, False)
    )
    assert quick == pytest.approx(thorough, rel=0.01)


def test_the_papers_parameters_survive_the_searchs_coordinates():
    values = np.random.default_rng(0).uniform([0, -2, -2, -2, -2, 0, -5], 5, (50, 7))
    back = Guesses.from_paper(values, np.array([2.5]), np.zeros(len(values), int)).to_paper(
        np.array([2.5])
    )
    np.testing.assert_allclose(back, values, atol=1e-12)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("rows", [91, 7000])
def test_another_optimiser_cannot_improve_on_the_result(name, rows):
    pairs = sample(rows)
    found = search(pairs, FitOptions(branch_cut=0, loss=name))
    polished = minimize(loss_at, found.parameters.to_array(), (pairs, name), method="L-BFGS-B")
    assert found.loss == pytest.approx(polished.fun, rel=1e-8)
    assert found.loss <= loss_at(TRUTH.to_array(), pairs, name)


def test_a_narrow_swing_through_outliers_is_found():
    pairs = sample(noise=0.1)
    tau = TRUTH.eta * pairs.x.phi - pairs.x.theta
    beta = -0.998 * np.exp(1j * (tau[0] + 0.001))
    truth = TRUTH.model_copy(update={"b1": beta.real, "b2": beta.imag})
    pairs = sample(noise=0.1, truth=truth)
    assert abs(difference(*pairs.y.phi[:2])) > 1.5
    assert search(pairs, AT_NORTH).loss <= loss_at(truth.to_array(), pairs)


def test_rotating_the_predictors_and_the_cut_rotates_the_fit():
    pairs = sample()
    moved = Pairs(Angles(wrap(pairs.x.phi + 1), wrap(pairs.x.theta - 2)), pairs.y)
    expected = search(pairs, AT_NORTH).parameters.rotated(1, -2)
    found = search(moved, FitOptions(branch_cut=1)).parameters
    np.testing.assert_allclose(found.to_array(), expected.to_array(), atol=1e-3)


def test_rotating_the_responses_rotates_only_the_offsets_under_the_torus_loss():
    pairs, options = sample(), FitOptions(branch_cut=0, loss="torus")
    moved = Pairs(pairs.x, Angles(wrap(pairs.y.phi + 1), wrap(pairs.y.theta + 2)))
    before, after = (search(some, options).parameters.to_array() for some in (pairs, moved))
    np.testing.assert_allclose(after - before, [1, 0, 0, 0, 0, 2, 0], atol=1e-3)


def test_the_emptiest_arc_may_span_north():
    assert emptiest_arc(np.radians([100, 180, 300])) == pytest.approx(np.radians(20))
    assert emptiest_arc(np.radians([350, 10, 30])) == pytest.approx(np.radians(190))


def test_the_default_cut_is_whichever_of_the_two_fits_better():
    emptiest = emptiest_arc(sample().x.phi)
    assert search(sample(cut=0), FitOptions()).branch_cut == 0
    assert search(sample(cut=emptiest), FitOptions()).branch_cut == emptiest


def test_a_tie_goes_to_the_emptiest_arc():
    pairs = sample(noise=0, truth=TRUTH.model_copy(update={"eta": 2.0}))
    assert search(pairs, FitOptions()).branch_cut == emptiest_arc(pairs.x.phi)


def test_random_starts_come_on_top_and_follow_the_seed():
    pairs = sample()
    plain = search(pairs, AT_NORTH)
    first, again, other = (
        search(pairs, FitOptions(branch_cut=0, starts=200, seed=seed)) for seed in (1, 1, 2)
    )
    assert first[:4] == again[:4]
    assert first.report != other.report
    assert first.report.starts == plain.report.starts + 200
    assert first.report.reached_best > plain.report.reached_best
    assert first.loss <= plain.loss * (1 + 1e-9)


def test_a_batch_of_unequal_samples_gives_what_each_gives_alone():
    samples = [sample(rows, seed=rows) for rows in (40, 91, 9, 300)]
    together = search_many(samples, FitOptions())
    for pairs, found in zip(samples, together, strict=True):
        alone = search(pairs, FitOptions())
        assert found.branch_cut == alone.branch_cut
        assert found.loss == pytest.approx(alone.loss, rel=1e-6)
    assert search_many([], FitOptions()) == []


def test_many_rows_in_sorted_order_are_fitted_in_little_memory():
    pairs = sample(100_000)
    pairs = pairs.take(np.argsort(pairs.x.phi))
    tracemalloc.start()
    model = fit_mobius(Training(pairs), FitOptions(loss="torus"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_allclose(model.parameters.to_array(), TRUTH.to_array(), atol=0.05)
    assert peak < 600 * len(pairs)


@pytest.mark.parametrize("seed", range(60))
def test_degenerate_data_give_a_valid_model_whose_loss_is_that_of_its_predictions(seed):
    rng = np.random.default_rng(seed)
    rows = rng.choice([8, 30])
    x = Angles(*wrap(rng.choice([1e-6, 0.05, 3], (2, 1)) * rng.normal(size=(2, rows))))
    b1, b3 = rng.choice([0, 1, -1, 0.5, 1e10], 2)
    truth = MobiusParameters.of([0, b1, 0, b3, 0, 0, rng.choice([0, 1, 0.7])])
    y = Angles(*wrap(curve(truth, x) + rng.choice([0, 0.3, 9]) * rng.normal(size=(2, rows))))
    model = fit_mobius(Training(Pairs(x, y)), FitOptions(loss=LOSSES[seed % 3]))
    assert MobiusModel.model_validate_json(model.to_json()) == model
    actual = Loss(model.options.loss).mean(model.respond(x), y)
    assert model.loss == pytest.approx(actual, rel=1e-4, abs=1e-10)
    assert model.standard_errors or model.uncertainty.note


@pytest.mark.parametrize("bootstrap", [0, 5])
def test_progress_only_rises_and_ends_near_one(bootstrap):
    shares = []
    fit_mobius(Training(sample(4000)), FitOptions(bootstrap=bootstrap), shares.append)
    assert (np.diff(shares) > -1e-12).all()
    assert 0 <= shares[0] < 0.9 < shares[-1] <= 1


def test_raising_from_progress_stops_the_search():
    def cancel(share):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        search(sample(), FitOptions(starts=10_000), cancel)
