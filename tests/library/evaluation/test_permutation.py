import numpy as np
import pytest
from scipy.signal import lfilter

from toruscast.circular.angles import Angles, wrap
from toruscast.data.examples import example_series
from toruscast.data.observations import Pairs
from toruscast.errors import InputError
from toruscast.evaluation.diagnostics import permutation_test
from toruscast.simulation.presets import PRESETS


def unrelated(seed, correlation=0):
    shocks = np.random.default_rng(seed).normal(0, np.sqrt(1 - correlation**2), (4, 300))
    angles = wrap(lfilter([1], [1, -correlation], shocks))
    time = np.arange(300).astype("datetime64[h]") if correlation else None
    return Pairs(Angles(*angles[:2]), Angles(*angles[2:]), time)


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_size_is_five_percent_for_independent_pairs_and_series(correlation):
    samples = (unrelated(seed, correlation) for seed in range(800))
    tests = [permutation_test(s, permutations=19, seed=k) for k, s in enumerate(samples)]
    assert 0.03 <= np.mean([test.p_value <= 0.05 for test in tests]) <= 0.07


@pytest.mark.parametrize("preset", PRESETS)
def test_each_of_the_papers_designs_is_found(preset):
    pairs = PRESETS[preset].design[0].sample(100, np.random.default_rng(0))
    assert permutation_test(pairs, permutations=199).p_value == 1 / 200


def test_a_series_is_paired_at_its_lead_and_shuffled_in_blocks():
    test = permutation_test(example_series(days=30), lead="PT6H")
    assert test.blocks == 6
    assert test.p_value < 0.01


def test_a_constant_response_has_no_relationship():
    assert permutation_test(Pairs(unrelated(0).x, Angles(*np.ones((2, 300))))).p_value == 1


@pytest.mark.parametrize("setting", [{"permutations": 0}, {"blocks": 2}, {"lead": 6}, {"seed": -1}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))}: "):
        permutation_test(unrelated(0), **setting)
