from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.library.data.test_guidance import START, hours, wind_runs
from toruscast.circular.angles import Angles
from toruscast.data.guidance import ALWAYS
from toruscast.data.merging import merge_guidance
from toruscast.errors import InputError

RUN = [(0, 5, 6, 10), (0, 5, 12, 20)]


def known(guidance):
    return ((guidance.known - START) / np.timedelta64(1, "h")).tolist()


@pytest.mark.parametrize(
    ("sent", "delay_stated", "expected", "counts"),
    [
        ([(0, 9, 6, 10), (0, 9, 12, 20)], False, [5, 5], (0, 0, 2)),
        ([(0, 9, 18, 30)], False, [9, 9, 9], (1, 0, 0)),
        ([(0, 9, 6, 11)], False, [9, 9], (0, 1, 0)),
        ([(0, 9, 6, 10), (3, 9, 6, 10)], False, [5, 5, 9], (1, 0, 1)),
        ([(0, 2, 6, 10), (0, 2, 12, 20)], True, [2, 2], (0, 0, 2)),
        ([(0, 2, 6, 10)], True, [5, 5], (0, 0, 1)),
        ([(0, 8, 6, 10)], True, [8, 8], (0, 0, 1)),
    ],
)
def test_when_a_run_that_is_sent_again_is_known(sent, delay_stated, expected, counts):
    new = replace(wind_runs(sent), delay_stated=delay_stated)
    merged, told = merge_guidance(wind_runs(RUN), new)
    assert known(merged) == expected
    assert (told.added, told.changed, told.unchanged) == counts


def test_the_other_direction_is_not_known_before_it_came():
    wind = wind_runs(RUN)
    waves = replace(wind, known=hours([8, 8]), angles=Angles(*wind.angles[::-1]))
    merged, _ = merge_guidance(wind, waves)
    assert merged.angles.complete.all()
    assert np.isnan(merged.raw(0, hours([7, 8]), timedelta(hours=1))).tolist() == [True, False]


def test_a_hindcast_and_real_runs_do_not_mix():
    runs = wind_runs(RUN)
    hindcast = replace(runs, issued=np.full(2, ALWAYS), known=np.full(2, ALWAYS))
    for pair in ((runs, hindcast), (hindcast, runs)):
        with pytest.raises(InputError, match="another source"):
            merge_guidance(*pair)
    assert merge_guidance(wind_runs([]), hindcast)[0].hindcast


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(3, 6), st.integers(1, 3)), max_size=12))
def test_no_value_is_known_before_it_arrived(posts):
    merged, arrived = wind_runs([]), {}
    for arrival, (issued, valid, degrees) in enumerate(posts, 3):
        merged, _ = merge_guidance(merged, wind_runs([(issued, arrival, valid, degrees)]))
        if arrived.get((issued, valid), (None,))[0] != degrees:
            arrived[issued, valid] = degrees, arrival
    expected = np.reshape([arrived[key] for key in sorted(arrived)], (-1, 2))
    np.testing.assert_allclose(np.degrees(merged.angles.theta), expected[:, 0])
    assert (known(merged) >= expected[:, 1]).all()
