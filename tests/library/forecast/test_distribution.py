import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import stats

from toruscast.forecast.distribution import Distribution, ErrorCurve, widen
from toruscast.forecast.error_table import UNIFORM, ErrorTable
from toruscast.forecast.rings import RING_EDGES, clockwise_chance, unwarp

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


def one(table, log_factor=None, rings=None):
    return Distribution(np.zeros(1), [table], np.zeros(1, int), log_factor, rings)


def rings_of(errors):
    sides = [np.histogram(side * errors, RING_EDGES)[0] for side in (-1, 1)]
    return np.array([sides]) / len(errors)


def two_peaks(rows, seed=0):
    random = np.random.default_rng(seed)
    return random.vonmises(np.where(random.random(rows) < 0.7, -0.1, 1.5), 20)


def largest_gap(distribution, errors):
    at = np.linspace(-np.pi, np.pi, 41)
    return np.abs(ErrorCurve(distribution).below(at)[0] - (errors[:, None] <= at).mean(0)).max()


def test_skewed_errors_with_two_peaks_are_reproduced():
    errors = two_peaks(100_000)
    # The valley between the peaks lies within one interval of the table, which holds a tenth.
    assert largest_gap(one(ErrorTable.of(errors)), errors) < 0.1 / 2
    assert largest_gap(one(UNIFORM, rings=rings_of(errors)), errors) < 0.035
    assert largest_gap(one(ErrorTable.symmetric(np.abs(errors))), errors) > 0.1


def test_a_table_of_warped_errors_recalibrates_wrong_rings():
    errors = two_peaks(100_000)
    wrong = rings_of(np.append(1.3 * errors, np.linspace(-3, 3, 9000)))
    table = ErrorTable.of(unwarp(errors, wrong), clockwise_chance(errors, wrong))
    before, after = (largest_gap(one(each, rings=wrong), errors) for each in (UNIFORM, table))
    assert after < before / 2


def test_a_skew_that_the_rings_give_is_not_counted_twice():
    errors = two_peaks(50_000)
    rings = np.repeat(rings_of(errors), len(errors), axis=0)
    table = ErrorTable.of(unwarp(errors, rings), clockwise_chance(errors, rings))
    assert table.clockwise == pytest.approx([0.5] * 15, abs=0.04)


@pytest.mark.parametrize("seed", range(10))
def test_arcs_quantiles_and_probabilities_agree(seed):
    random = np.random.default_rng(seed)
    tables = [ErrorTable.of(two_peaks(rows, seed)) for rows in (7, 3000)]
    rings = random.dirichlet(np.ones(34), (2, 5)).reshape(2, 5, 2, 17) if seed % 2 else None
    distribution = Distribution(
        np.zeros((2, 5)), tables, np.array([[0], [1]]), random.normal(0, 1, (2, 5)), rings
    )
    curve, width = ErrorCurve(distribution), distribution.half_width(0.8)[..., None]
    assert curve.below(width) - curve.below(-width) == pytest.approx(0.8)
    levels = np.array([0.01, 0.3, 0.5, 0.8, 0.99])
    assert np.allclose(curve.below(curve.quantile(levels)), levels)


def test_rows_with_and_without_rings_keep_their_arcs_when_joined():
    errors = two_peaks(1000)
    plain, ringed = one(ErrorTable.of(errors / 3)), one(UNIFORM, np.ones(1), rings_of(errors))
    widths = [each.half_width(0.9)[0] for each in (plain, ringed)]
    for joined in (Distribution.stack([plain, ringed]), Distribution.concatenate([plain, ringed])):
        assert joined.half_width(0.9).ravel() == pytest.approx(widths)
    assert joined.take(np.array([1])).half_width(0.9) == pytest.approx(widths[1])
    for chosen in (0, 1):
        mixed = plain.where(np.array([chosen], bool), ringed)
        assert mixed.half_width(0.9) == pytest.approx(widths[chosen])
