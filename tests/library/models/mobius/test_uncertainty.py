from datetime import timedelta

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.optimize import minimize
from scipy.signal import lfilter
from scipy.stats import t

from toruscast.circular.angles import TURN, Angles, difference, wrap
from toruscast.data.examples import example_series
from toruscast.data.observations import Pairs
from toruscast.data.pairing import pair
from toruscast.models.losses import Loss
from toruscast.models.mobius import (
    PARAMETER_NAMES,
    MobiusModel,
    MobiusParameters,
    curve,
    fit_mobius,
)
from toruscast.models.mobius.sandwich import Linearised
from toruscast.models.options import FitOptions
from toruscast.models.training import Training
from toruscast.models.uncertainty import (
    block_length,
    bootstrap_spread,
    covariance_of_sum,
    resample_rows,
    student_spread,
)
from toruscast.simulation.presets import PRESETS

TRUTH = MobiusParameters(phi0=0, b1=0.3, b2=-3.5, b3=1.7, b4=0.5, theta0=3, eta=0.7)


def sample(rows=300, seed=0, truth=TRUTH, noise=0.5):
    rng = np.random.default_rng(seed)
    x = Angles(*wrap(rng.vonmises(0, 1, (2, rows))))
    return Pairs(x, Angles(*wrap(curve(truth, x) + rng.normal(0, noise, (2, rows)))))


def fit(pairs, **options):
    return fit_mobius(Training(pairs), FitOptions(branch_cut=0, loss="torus", **options))


def errors(model):
    return np.array([error for _, error in model.standard_errors])


def test_block_length_is_near_the_known_optimum_for_an_autoregression():
    rows, rho = 50_000, 0.8
    white = np.random.default_rng(0).normal(size=(rows, 2))
    series = np.column_stack([white[:, 0], lfilter([1], [1, -rho], white[:, 1])])
    optimum = (6 * rows * rho**2 / (1 - rho**2) ** 2) ** (1 / 3)
    assert block_length(series) == pytest.approx(optimum, rel=0.2)
    assert block_length(white) < optimum / 10


def test_block_length_leaves_several_blocks_and_copes_with_constants():
    assert block_length(np.arange(80.0)[:, None]) == 10
    assert block_length(np.zeros((80, 2))) == 1


def test_resamples_are_runs_that_use_every_row_equally():
    rows = np.array(list(resample_rows(10, 4, 4000, seed=0)))
    assert rows.shape == (4000, 10)
    assert (np.diff(rows)[:, [0, 1, 2, 4, 5, 6, 8]] % 10 == 1).all()
    np.testing.assert_allclose(np.bincount(rows.ravel()), 4000, rtol=0.05)


@pytest.mark.parametrize("block", [1, 5])
def test_variance_of_a_sum_is_newey_and_wests(block):
    series = np.random.default_rng(0).normal(size=(30, 3))
    bartlett = toeplitz(np.maximum(1 - np.arange(30) / block, 0))
    np.testing.assert_allclose(covariance_of_sum(series, block), series.T @ bartlett @ series)


def test_angles_are_summarised_across_north():
    refits = np.linspace(-0.2, 0.2, 401)
    both = np.column_stack([wrap(refits), refits])
    spread = bootstrap_spread(np.array([TURN - 0.01, 0]), both, np.array([True, False]))
    np.testing.assert_allclose(spread.errors, refits.std(ddof=1))
    np.testing.assert_allclose(spread.lower, [TURN - 0.19, -0.19])
    np.testing.assert_allclose(spread.upper, [TURN + 0.19, 0.19])


def test_an_angles_interval_goes_round_once_at_most():
    spread = student_spread(np.zeros(2), 100 * np.eye(2), np.full(2, 20), np.array([True, False]))
    np.testing.assert_allclose(spread.upper, [np.pi, 10 * t.ppf(0.975, 20)], rtol=1e-3)


@pytest.mark.parametrize("name", ["geometric", "torus", "absolute"])
def test_scores_and_hessian_are_the_derivatives_of_the_loss(name):
    pairs, loss, steps = sample(40), Loss(name), 1e-5 * np.eye(7)

    def total(step):
        moved = MobiusParameters.from_array(TRUTH.to_array() + step)
        return 40 * loss.mean(curve(moved, pairs.x, 1.0), pairs.y)

    def gradient(at):
        return np.array([total(at + step) - total(at - step) for step in steps]) / 2e-5

    local = Linearised.at(TRUTH, 1.0, pairs, loss)
    np.testing.assert_allclose(local.scores().sum(axis=0), gradient(0), rtol=1e-5, atol=1e-7)
    expected = np.array([gradient(step) - gradient(-step) for step in steps]) / 2e-5
    np.testing.assert_allclose(local.hessian(np.full(2, 1e-6)), expected, rtol=1e-3, atol=1e-3)


def test_sandwich_errors_match_the_spread_over_replicates_and_intervals_cover():
    models = [fit(sample(seed=seed)) for seed in range(200)]
    estimates = np.array([model.parameters.to_array() for model in models])
    estimates[:, 0] = np.unwrap(estimates[:, 0])
    reported = np.mean([errors(model) for model in models], axis=0)
    np.testing.assert_allclose(reported, estimates.std(axis=0), rtol=0.2)
    etas = [model.intervals.eta for model in models]
    assert 0.9 <= np.mean([eta.lower <= TRUTH.eta <= eta.upper for eta in etas]) <= 0.99


def test_the_bootstrap_agrees_with_the_sandwich_on_a_regular_problem():
    pairs = sample(500)
    model = fit(pairs, bootstrap=150)
    assert (model.uncertainty.method, model.uncertainty.resamples) == ("bootstrap", 150)
    np.testing.assert_allclose(errors(model), errors(fit(pairs)), rtol=0.25)
    for (_, estimate), (_, ends) in zip(model.parameters, model.intervals, strict=True):
        assert ends.lower < estimate < ends.upper
    assert MobiusModel.model_validate_json(model.to_json()) == model


def test_the_bootstrap_follows_the_seed():
    first, again, other = (errors(fit(sample(50), bootstrap=8, seed=seed)) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()


@pytest.mark.parametrize("bootstrap", [0, 60])
def test_repeating_each_row_of_a_series_hardly_shrinks_the_errors(bootstrap):
    pairs = sample(200)
    x, y = (angles.take(np.repeat(np.arange(200), 6)) for angles in (pairs.x, pairs.y))
    model = fit(Pairs(x, y, np.arange(1200).astype("datetime64[h]")), bootstrap=bootstrap)
    assert model.uncertainty.block_length > 6
    # Taken as independent, six copies would give 0.41.
    assert 0.75 < np.mean(errors(model) / errors(fit(pairs))) < 1.25


def test_parameters_that_the_data_leave_open_get_a_reason_instead_of_errors():
    x = Angles(np.tile([1.0, 2.0], 10), np.tile([0.5, 3.0], 10))
    model = fit(Pairs(x, curve(TRUTH, x)))
    assert (model.standard_errors, model.intervals) == (None, None)
    assert "do not determine" in model.uncertainty.note


def test_a_fit_next_to_the_unit_circle_says_so():
    truth = TRUTH.model_copy(update={"b3": 0.98, "b4": 0.0})
    how = fit(sample(100, truth=truth, noise=0.1)).uncertainty
    assert "close to 1" in how.note


def test_a_real_swing_at_both_edges_is_not_taken_for_a_constant():
    truth = TRUTH.model_copy(update={"b1": 0.93, "b2": 0.0, "b3": 0.0, "b4": -0.93})
    model = fit(sample(1000, truth=truth, noise=0.1))
    assert model.intervals.eta.lower < truth.eta < model.intervals.eta.upper
    assert model.standard_errors.eta < 0.05


def test_on_weather_the_default_is_not_far_below_a_bootstrap_and_refits_nothing():
    pairs, ratios = pair(example_series(days=40), timedelta(hours=6)), []
    for first in range(0, 900, 150):
        window = Training(pairs.take(slice(first, first + 150)))
        default, refitted = (fit_mobius(window, FitOptions(bootstrap=n)) for n in (0, 30))
        assert default.uncertainty.resamples == 0
        ratios.append(errors(default) / errors(refitted))
    assert 0.7 < np.median(ratios) < 1.5


def test_fixed_parameters_keep_no_error_among_rivals():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, TURN, (2, 60)), wrap(rng.vonmises(1, 50, (2, 60)))
    model = fit(Pairs(Angles(*x), Angles(*y)), fixed={"eta": 0.7})
    assert model.uncertainty.note
    assert [name for name, error in model.standard_errors if error == 0] == ["eta"]


@pytest.mark.parametrize("concentration", [0, 3, 50])
def test_on_pure_noise_the_default_gives_eta_no_small_error(concentration):
    rng = np.random.default_rng(concentration)
    x, y = rng.uniform(0, TURN, (2, 100)), wrap(rng.vonmises(1, concentration, (2, 100)))
    model = fit_mobius(Training(Pairs(Angles(*x), Angles(*y))), FitOptions())
    assert model.standard_errors.eta > 1
    assert model.intervals.eta.upper - model.intervals.eta.lower > 4


def test_rows_from_two_curves_give_an_interval_that_holds_both():
    x = Angles(*np.random.default_rng(0).uniform(0, TURN, (2, 100)))
    curves = [curve(TRUTH.model_copy(update={"eta": eta}), x) for eta in (-2.0, 2.0)]
    pairs = Pairs(Angles(*np.hstack([x, x])), Angles(*np.hstack(curves)))
    eta = fit_mobius(Training(pairs), FitOptions(branch_cut=0)).intervals.eta
    assert eta.lower < -1.9 < 1.9 < eta.upper


def test_the_default_covers_every_parameter_of_table_2_and_no_more_widely_than_needed():
    rngs = map(np.random.default_rng, range(600))
    samples = [
        s.sample(500, rng) for s, rng in zip(PRESETS["table2"].design * 200, rngs, strict=True)
    ]
    models = [fit_mobius(Training(pairs), FitOptions(branch_cut=0)) for pairs in samples]
    ends = np.array([[(i.lower, i.upper) for _, i in model.intervals] for model in models])
    off, half_width = ends.mean(axis=2) - TRUTH.to_array(), np.diff(ends)[..., 0] / 2
    off[:, [0, 5]] = difference(ends.mean(axis=2)[:, [0, 5]], 0)
    coverage = (np.abs(off) <= half_width).mean(axis=0)
    assert coverage.min() >= 0.92
    assert coverage.max() <= 0.98
    assert np.mean([model.uncertainty.note is not None for model in models]) < 0.01


def test_the_covariance_is_that_of_the_estimates_over_replicates():
    models = [fit(sample(seed=seed)) for seed in range(100)]
    estimates = np.unwrap([model.parameters.to_array() for model in models], axis=0)
    mean = np.mean([model.covariance for model in models], axis=0)
    scale = np.sqrt(mean.diagonal())
    np.testing.assert_allclose(mean / np.outer(scale, scale), np.corrcoef(estimates.T), atol=0.3)
    np.testing.assert_allclose(np.diag(models[0].covariance), errors(models[0]) ** 2)


@pytest.mark.parametrize(
    "fixed",
    [{"eta": 1}, {"b1": 0, "theta0": 2.5}, {"phi0": 0.5, "b3": 1.5, "b4": 0, "eta": 0.5}],
    ids=str,
)
def test_fixed_parameters_stay_and_the_rest_reach_the_constrained_minimum(fixed):
    pairs = sample(100)
    model = fit(pairs, fixed=fixed)
    free = [name for name in PARAMETER_NAMES if name not in fixed]

    def loss(values):
        parameters = MobiusParameters(**fixed, **dict(zip(free, values.tolist(), strict=True)))
        return Loss("torus").mean(curve(parameters, pairs.x), pairs.y)

    found = np.array([getattr(model.parameters, name) for name in free])
    assert model.loss == pytest.approx(loss(found))
    assert model.loss <= minimize(loss, [getattr(TRUTH, name) for name in free]).fun * (1 + 1e-6)
    assert {name: getattr(model.parameters, name) for name in fixed} == fixed
    assert [name for name, error in model.standard_errors if error > 0] == free


def test_a_bootstrap_keeps_fixed_parameters_and_all_seven_can_be_fixed():
    model = fit(sample(50), fixed={"eta": 0.7, "phi0": 0.1}, bootstrap=5)
    assert (model.standard_errors.eta, model.standard_errors.phi0) == (0, 0)
    assert fit(sample(50), fixed=dict(TRUTH)).parameters == TRUTH


def test_one_resample_falls_back_on_the_sandwich_and_says_so():
    how = fit(sample(), bootstrap=1).uncertainty
    assert how.method == "sandwich"
    assert "at least 2" in how.note
