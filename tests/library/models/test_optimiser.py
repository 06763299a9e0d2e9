import numpy as np
import pytest

from toruscast.models.optimiser import Quadratic, minimise


def least_squares(residual, jacobian):
    return Quadratic(
        (residual**2).sum(axis=1) / 2, np.vecmat(residual, jacobian), jacobian.mT @ jacobian
    )


def rosenbrock(points, members):
    """Member k has its minimum at (k, k²)."""
    x, y = points.T
    jacobian = np.array([[-20 * x, 10 + 0 * x], [-1 + 0 * x, 0 * x]]).transpose(2, 0, 1)
    return least_squares(np.column_stack([10 * (y - x * x), members - x]), jacobian)


def test_each_problem_of_a_batch_reaches_its_own_minimum():
    starts = np.tile([-1.2, 1.0], (3, 1))
    found = minimise(rosenbrock, starts, tolerance=1e-12, max_steps=200)
    np.testing.assert_allclose(found.parameters, [[0, 0], [1, 1], [2, 4]], atol=1e-8)
    assert found.converged.all()
    assert (starts == [-1.2, 1.0]).all()


def test_running_out_of_steps_is_reported_and_never_raises_the_loss():
    starts = np.array([[-1.2, 1.0]])
    found = minimise(rosenbrock, starts, tolerance=1e-12, max_steps=2)
    assert not found.converged[0]
    assert found.value <= rosenbrock(starts, np.arange(1)).value


@pytest.mark.parametrize("warm", [False, True])
def test_a_parameter_without_effect_stays_put_while_the_rest_match_lstsq(warm):
    rng = np.random.default_rng(0)
    design, target = rng.normal(size=(30, 4)) * [1, 100, 0.01, 0], rng.normal(size=30)

    def objective(points, members):
        return least_squares(points @ design.T - target, design[None])

    found = minimise(objective, np.zeros((1, 4)), tolerance=1e-15, max_steps=50, warm=warm)
    np.testing.assert_allclose(found.parameters[0], np.linalg.lstsq(design, target)[0], rtol=1e-5)


def test_secant_updates_mend_a_curvature_that_is_far_too_high():
    def objective(points, members):
        return Quadratic(1 + points[:, 0] ** 2 / 2, points.copy(), np.full((1, 1, 1), 3.0))

    # Plain steps would shrink the distance by a third each, to 8e-3.
    found = minimise(objective, np.ones((1, 1)), tolerance=1e-14, max_steps=12)
    assert abs(found.parameters[0, 0]) < 1e-6


def test_dropped_problems_are_not_evaluated_again():
    evaluated = []

    def objective(points, members):
        evaluated.extend(members)
        return rosenbrock(points, members)

    found = minimise(
        objective,
        np.full((2, 2), 3.0),
        tolerance=1e-12,
        max_steps=200,
        contenders=lambda taken, members, value, promised: members == 1,
    )
    assert evaluated.count(0) == 1
    assert found.converged.tolist() == [False, True]
