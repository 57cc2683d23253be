import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek
from evalkit._core.finish import SIGNED_UNIT, TypedPlan
from evalkit._core.sums import CoMoments, co_moments_of
from evalkit._core.value_rows import value_rows

from samples import trial_metric

pytestmark = pytest.mark.usefixtures("both_paths")

SEEDS = st.integers(0, 2**32)


def assert_agrees_with_numpy(found, x, y, weight):
    (xx, xy), (_, yy) = np.cov(x, y, aweights=weight, ddof=0) * weight.sum()
    means = np.average([x, y], -1, weight)
    ours = found.weight, found.x().mean(), found.y().mean()
    np.testing.assert_allclose(ours, [weight.sum(), *means], atol=1e-10)
    ours = found.x_squares, found.products, found.y_squares
    np.testing.assert_allclose(ours, [xx, xy, yy], atol=1e-10)


def merged(x, y, weight, cuts):
    blocks = zip(*(np.split(column, cuts, -1) for column in (x, y, weight)))
    return functools.reduce(CoMoments.merge, (co_moments_of(*block) for block in blocks))


@given(SEEDS, st.integers(1, 50), st.booleans())
def test_rows_agree_with_numpy(seed, n, is_weighted):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(3, 2, (2, n))
    weight = np.append(1, rng.integers(3, size=n - 1)) * 0.3 if is_weighted else np.ones(n)
    found = value_rows(x, y, weight if is_weighted else None).co_moments()
    assert_agrees_with_numpy(found, x, y, weight)


@given(SEEDS, st.sets(st.integers(1, 19)))
def test_any_split_merges_to_the_whole_for_each_output_and_weighting(seed, cuts):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(3, 2, (2, 2, 1, 20))
    weight = rng.integers(3, size=(3, 20)) * 0.3
    weight[:, 9] = 1
    assert_agrees_with_numpy(
        merged(x[0, 0], y[0, 0], weight[0], sorted(cuts)), x[0, 0], y[0, 0], weight[0]
    )
    fields = np.broadcast_arrays(*merged(x, y, weight, sorted(cuts)))
    for output, line in np.ndindex(2, 3):
        found = CoMoments(*(field[output, line] for field in fields))
        assert_agrees_with_numpy(found, x[output, 0], y[output, 0], weight[line])


@given(SEEDS, st.floats(-1e100, 1e100))
def test_a_constant_gives_exactly_zero(seed, constant):
    varying, weight = np.random.default_rng(seed).random((2, 20))
    x = np.full(20, constant)
    x[0], weight[0] = 5, 0
    found, mirrored = merged(x, varying, weight, [1, 7]), merged(varying, x, weight, [1, 7])
    assert found.products == found.x_squares == mirrored.products == mirrored.y_squares == 0


def test_small_differences_between_large_values_are_kept():
    x, y = np.random.default_rng(0).integers(9, size=(2, 40)) * 1.0
    near, far = (value_rows(x + at, y - at, None).co_moments() for at in (0, 2.0**52))
    assert far.products == pytest.approx(near.products, rel=1e-12)


def test_which_fields_scale_with_the_weights():
    x, y, weight = np.random.default_rng(0).random((3, 20))
    plain, scaled = (co_moments_of(x, y, weight * unit)._asdict() for unit in (1, 4))
    for name, value in plain.items():
        grows = name in ("weight", "x_squares", "y_squares", "products")
        assert scaled[name] == (4 * value if grows else value)


def test_a_correlation_serves_groups_and_refuses_bad_rows():
    def finish(found):
        return found.products / np.sqrt(found.x_squares * found.y_squares)

    plan = TypedPlan(lambda rows: rows.co_moments(), finish, SIGNED_UNIT)
    with trial_metric(plan, value_rows, "value", "values") as case:
        (x, y), by = case.data(), np.arange(60) % 7
        report = ek.evaluate(x, y, case.metric, by=by)
        for group in range(7):
            expected = np.corrcoef(x[by == group], y[by == group])[0, 1]
            assert report.groups[group]["trial"] == pytest.approx(expected)
        with pytest.raises(ValueError, match="y_pred has a missing value at row 1"):
            case.metric([1, 2], [1, np.nan])


def test_a_metric_of_co_moments_works_in_batches_with_weights_and_groups():
    def correlation(found):
        return found.products / np.sqrt(found.x_squares * found.y_squares)

    rng = np.random.default_rng(0)
    x, y, by = rng.normal(size=90), rng.normal(size=90), np.arange(90) % 2
    weight = rng.random(90) * np.repeat([1, 8, 64], 30)  # each batch has its own unit of weight
    plan = TypedPlan(lambda rows: rows.co_moments(), correlation, SIGNED_UNIT)
    with trial_metric(plan, value_rows, "value", "values"):
        accumulator = ek.Accumulator("trial")
        for rows in np.split(np.arange(90), 3):
            accumulator.update(x[rows], y[rows], weight[rows], by[rows])
            accumulator = ek.from_dict(accumulator.to_dict())
        report = accumulator.result()
    for found, rows in ((report, slice(None)), (report.groups[1], by == 1)):
        (xx, xy), (_, yy) = np.cov(x[rows], y[rows], aweights=weight[rows])
        assert found["trial"] == pytest.approx(xy / np.sqrt(xx * yy))
