import json
from pathlib import Path

import numpy as np
import pytest

from toruscast.circular.angles import Angles
from toruscast.circular.link import phasor, sensitivity, turn
from toruscast.models.losses import SMOOTHING, Loss, sphere_square, torus_square

VALUES = json.loads((Path(__file__).parents[1] / "reference/values.json").read_text())
LOSSES = ["geometric", "torus", "absolute"]


def test_torus_squares_match_numerical_integration():
    for case in VALUES["torus_square"]:
        square = torus_square(np.array(case["angle"]), case["radius_ratio"])
        assert square == pytest.approx(case["value"], abs=1e-10)


def test_sphere_squares_match_numerical_integration():
    for case in VALUES["sphere_square"]:
        assert sphere_square(np.array(case["angle"])) == pytest.approx(case["value"], abs=1e-10)


@pytest.mark.parametrize("name", ["geometric", "torus"])
def test_losses_match_the_reference(name):
    for case in VALUES["model"]:
        predicted, observed = (Angles(*np.array([*case[k].values()])) for k in ("predicted", "y"))
        loss = Loss(name, case["radius_ratio"]).mean(predicted, observed)
        assert loss == pytest.approx(case[f"{name}_loss"], abs=1e-10)


def test_geometric_adds_the_square_of_the_angle_between_normals():
    predicted, observed = np.random.default_rng(0).uniform(0, 7, (2, 2, 200))

    def normal(phi, theta):
        return np.array([np.cos(phi) * np.cos(theta), np.sin(phi) * np.cos(theta), np.sin(theta)])

    between = np.arccos((normal(*predicted) * normal(*observed)).sum(axis=0))
    geometric, torus = (Loss(n).mean(Angles(*predicted), Angles(*observed)) for n in LOSSES[:2])
    assert geometric - torus == pytest.approx(sphere_square(between).mean(), abs=1e-12)


def test_absolute_is_the_error_across_north_less_the_smoothing():
    loss = Loss("absolute").mean(Angles.from_degrees([330], [5]), Angles.from_degrees([60], [5]))
    assert loss == pytest.approx(np.pi / 2 - SMOOTHING, abs=1e-3)


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("angle", [0, 1])
def test_slopes_are_the_derivatives_of_the_loss(name, angle):
    rng = np.random.default_rng(1)
    residual, normal = rng.uniform(-3.1, 3.1, (2, 500)), phasor(rng.uniform(0, 7, 500))
    step = 1e-6 * np.eye(2)[angle][:, None]
    here, up, down = (
        Loss(name, 0.8).both_angles(residual + shift, normal.real, normal.imag)
        for shift in (0, step, -step)
    )
    np.testing.assert_allclose(here.slope[angle], (up.value - down.value) / 2e-6, atol=1e-7)
    assert (here.weight >= 0).all()


@pytest.mark.parametrize("name", LOSSES)
def test_single_precision_is_kept_and_stays_finite_at_the_corners(name):
    corners = np.array([0, np.pi / 2, np.pi, -np.pi], np.float32)
    *residual, theta = np.meshgrid(corners, corners, corners)
    for part in Loss(name).both_angles(np.array(residual), np.cos(theta), np.sin(theta)):
        assert part.dtype == np.float32
        assert np.isfinite(part).all()


def test_the_link_turns_by_twice_the_argument():
    w = np.array([1, 1j, -1, -1j, 2 + 3j, -2 + 0.1j, -1e-3 - 5j])
    np.testing.assert_allclose(np.exp(1j * turn(w)), w / w.conj(), atol=1e-12)


def test_sensitivity_is_the_derivative_of_the_link():
    w = np.array([1 + 0j, 2 + 3j, -2 + 0.1j])
    by_real, by_imag = ((turn(w + step) - turn(w - step)) / 2e-6 for step in (1e-6, 1e-6j))
    np.testing.assert_allclose(sensitivity(w), by_real + 1j * by_imag, atol=1e-8)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_the_link_is_finite_where_it_has_no_direction(dtype):
    w = np.zeros(1, dtype)
    assert turn(w) == 0
    assert sensitivity(w) == 0
