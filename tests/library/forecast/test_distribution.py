import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import stats

from toruscast.forecast.distribution import ErrorTable, widen

levels = st.floats(0, 1, exclude_min=True, exclude_max=True)


@pytest.mark.parametrize("level", [0.03, 0.33, 0.5, 0.75, 0.9, 0.96, 0.99])
def test_half_widths_are_the_quantiles_of_a_known_distribution(level):
    errors = np.abs(np.random.default_rng(0).vonmises(0, 4, 100_000))
    half_width = ErrorTable.of(errors).half_width(level)
    assert 2 * stats.vonmises(4).cdf(half_width) - 1 == pytest.approx(level, abs=0.004)


@pytest.mark.parametrize(("rows", "level"), [(10, 0.8), (10, 0.9), (30, 0.9), (30, 0.95)])
def test_arcs_from_few_errors_still_cover_new_ones(rows, level):
    samples = np.random.default_rng(1).uniform(0, 1, (1000, rows))
    # For uniform errors a half-width is its own coverage.
    coverage = np.mean([ErrorTable.of(errors).half_width(level) for errors in samples])
    assert coverage == pytest.approx(level, abs=0.012)


def test_a_level_beyond_the_evidence_opens_the_arc():
    table = ErrorTable.of(np.full(20, 0.1))
    assert table.half_width(0.9) == pytest.approx(0.1, rel=1e-3)
    assert table.half_width(0.9999) > 3


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, np.pi), min_size=1, max_size=50), levels, levels, st.floats(-1e9, 1e9))
def test_arcs_grow_with_the_level_and_never_pass_pi(errors, one, other, log_factor):
    table = ErrorTable.of(np.array(errors))
    low, high = (widen(table.half_width(level), log_factor) for level in sorted((one, other)))
    assert 0 <= low <= high <= np.pi


def test_small_arcs_scale_with_the_factor():
    assert widen(0.01, np.log(3)) == pytest.approx(0.03, rel=1e-3)


def test_a_table_whose_quantiles_fall_is_refused():
    table = ErrorTable.of(np.linspace(0, 1, 100))
    with pytest.raises(ValidationError, match="must not fall"):
        ErrorTable(rows=100, quantiles=table.quantiles[::-1])
