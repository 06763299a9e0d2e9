import json
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from toruscast.circular.angles import TURN, Angles, difference, wrap
from toruscast.models.mobius import MobiusModel, MobiusParameters, curve

VALUES = json.loads((Path(__file__).parents[2] / "reference/values.json").read_text())
X = Angles(*np.random.default_rng(0).uniform(0, TURN, (2, 40)))
TABLE_2 = MobiusParameters(phi0=0, b1=0.3, b2=-3.5, b3=1.7, b4=0.5, theta0=0, eta=0.7)

any_parameters = st.lists(st.floats(-6, 6), min_size=7, max_size=7).map(MobiusParameters.of)
any_angle = st.floats(-TURN, TURN)
seeded = settings(derandomize=True, deadline=None, max_examples=60)


def assert_same_directions(actual, expected, atol=1e-8):
    np.testing.assert_allclose(difference(actual, expected), 0, atol=atol)


def test_the_curve_matches_the_reference():
    for case in VALUES["model"]:
        x = Angles(np.array(case["x"]["phi"]), np.array(case["x"]["theta"]))
        predicted = curve(MobiusParameters.of(case["parameters"]), x)
        assert_same_directions(predicted, [*case["predicted"].values()], atol=1e-10)


@seeded
@given(any_parameters)
def test_equation_4_1_maps_the_torus_to_itself_and_is_the_curve(p):
    z, w = np.exp(1j * p.eta * X.phi), np.exp(1j * X.theta)
    first = np.exp(1j * p.phi0) * (z + w * p.beta) / (w + p.beta.conjugate() * z)
    second = np.exp(1j * p.theta0) * (w + z * p.gamma) / (z + p.gamma.conjugate() * w)
    predicted = np.array(curve(p, X))
    np.testing.assert_allclose(np.exp(1j * predicted), [first, second], atol=1e-8)
    assert ((predicted >= 0) & (predicted < TURN)).all()


@seeded
@given(any_parameters, any_angle, any_angle)
def test_rotated_parameters_predict_the_same_from_rotated_predictors(parameters, phi, theta):
    moved = Angles(wrap(X.phi + phi), wrap(X.theta + theta))
    assert_same_directions(curve(parameters.rotated(phi, theta), moved, phi), curve(parameters, X))


def test_the_prediction_jumps_at_the_cut_and_nowhere_else():
    def jump(at, cut):
        phi, _ = curve(TABLE_2, Angles(np.array([at - 1e-9, at + 1e-9]), np.ones(2)), cut)
        return abs(difference(*phi))

    assert jump(at=2.0, cut=2.0) > 0.5
    assert jump(at=0.0, cut=2.0) < 1e-7


def test_whole_turns_of_the_predictors_change_nothing():
    assert_same_directions(curve(TABLE_2, Angles(X.phi - TURN, X.theta + TURN)), curve(TABLE_2, X))


def test_a_unit_coefficient_predicts_a_constant_and_is_finite_at_its_pole():
    parameters = MobiusParameters.of([0.5, 0, 1, -1, 0, 0, 1])
    assert_same_directions(curve(parameters, X).phi, 0.5 + np.pi / 2)
    assert np.isfinite(curve(parameters, Angles(np.zeros(1), np.zeros(1)))).all()


def test_a_row_without_a_predictor_gets_no_prediction():
    predicted = curve(TABLE_2, Angles(np.array([np.nan, 1, 1]), np.array([1, np.nan, 1])))
    assert np.isnan(predicted).tolist() == [[True, True, False]] * 2


def test_a_model_from_given_parameters_survives_json_and_predicts():
    model = MobiusModel.from_parameters(TABLE_2, branch_cut=1.0, lead=timedelta(hours=6))
    loaded = MobiusModel.model_validate_json(model.to_json())
    assert loaded == model
    assert (loaded.loss, loaded.standard_errors, loaded.search) == (None, None, None)
    np.testing.assert_array_equal(loaded.predict(X).angles, curve(TABLE_2, X, 1.0))


@pytest.mark.parametrize("eta", [float("nan"), 1e300, True, "1"])
def test_a_parameter_that_is_not_a_usable_number_is_refused_by_name(eta):
    with pytest.raises(ValidationError, match="eta"):
        MobiusParameters(**TABLE_2.model_dump() | {"eta": eta})
