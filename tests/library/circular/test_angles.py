import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toruscast.circular.angles import (
    Angles,
    circular_mean,
    difference,
    from_radians,
    to_radians,
    wrap,
)

seeded = settings(derandomize=True, deadline=None)
any_angle = st.floats(-1e4, 1e4)


def test_a_hair_below_zero_is_zero_and_never_a_full_turn():
    assert wrap(-1e-17) == 0
    assert wrap(-1e-15, 360) == 0
    assert from_radians(-1e-15, "degrees") == 0
    assert from_radians(-1e-15, "radians") == 0


@pytest.mark.parametrize(("degrees", "shown"), [(359.96, 0), (359.94, 359.9), (-0.04, 0)])
def test_rounding_for_display_never_gives_360(degrees, shown):
    assert from_radians(math.radians(degrees), "degrees", decimals=1) == shown


@pytest.mark.parametrize(("one", "other"), [(0, 360), (-10, 350), (-360, 0)])
def test_two_names_for_one_direction_give_the_same_number(one, other):
    assert to_radians(one, "degrees") == to_radians(other, "degrees")


def test_tenths_of_a_degree_come_back_exactly():
    degrees = np.arange(3600) / 10
    assert (from_radians(to_radians(degrees, "degrees"), "degrees") == degrees).all()


def test_the_mean_crosses_north():
    assert math.degrees(circular_mean(np.radians([355, 5, 15]))) == pytest.approx(5)


def test_angles_that_cancel_have_no_mean():
    assert circular_mean(np.radians([45, 135, 225, 315])) is None


def test_differences_take_the_short_way_round():
    errors = np.degrees(difference(np.radians([357, 190]), np.radians([3, 5])))
    assert errors == pytest.approx([-6, -175])
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(123.8, abs=0.05)


def test_a_missing_angle_stays_missing_and_makes_its_row_incomplete():
    angles = Angles.from_degrees([10, np.nan, 30], [np.nan, 20, 40])
    assert angles.complete.tolist() == [False, False, True]
    assert np.isnan(from_radians(angles.phi, "degrees")).tolist() == [False, True, False]


@seeded
@given(any_angle)
def test_wrapping_keeps_the_direction(angle):
    wrapped = float(wrap(angle))
    assert 0 <= wrapped < math.tau
    assert math.remainder(wrapped - angle, math.tau) == pytest.approx(0, abs=1e-9)


@seeded
@given(any_angle, any_angle)
def test_a_difference_is_the_shortest_rotation(angle, reference):
    rotation = float(difference(angle, reference))
    assert abs(rotation) == pytest.approx(
        abs(math.remainder(angle - reference, math.tau)), abs=1e-9
    )
    assert math.remainder(reference + rotation - angle, math.tau) == pytest.approx(0, abs=1e-9)


@seeded
@given(any_angle, st.sampled_from([("degrees", 360), ("radians", math.tau)]), st.integers(0, 12))
def test_results_lie_below_a_full_turn_at_any_precision(angle, unit, decimals):
    units, turn = unit
    assert 0 <= from_radians(angle, units, decimals=decimals) < turn
