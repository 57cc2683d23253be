from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import evalkit as ek
from evalkit._base import blocks
from evalkit._core import score_rows
from evalkit._core.sorting import sort_counts
from evalkit._inputs.weights import UNWEIGHTED, as_weights

import strategies as draws
from oracles import agree

DTYPES = hnp.floating_dtypes() | hnp.integer_dtypes() | hnp.unsigned_integer_dtypes()
NEIGHBOURS = st.sampled_from(
    [-np.inf, -1 - 2**-52, -1.0, -5e-324, -0.0, 0.0, 5e-324, 1.0, 1 + 2**-52, 1 + 2**-51, np.inf]
)


@pytest.mark.parametrize("block_size", [8, 32, 64, 1 << 17])
@given(draws.SIZES, st.data())
def test_key_sort_and_argsort_equal_a_plain_count(block_size, n, data):
    dtype = data.draw(DTYPES | hnp.boolean_dtypes())
    any_values = hnp.arrays(dtype, n, elements=hnp.from_dtype(dtype, allow_nan=False))
    scores = data.draw(any_values | draws.vectors(n, NEIGHBOURS))
    labels, weights = data.draw(draws.codes(n, 2)), data.draw(draws.weights(n))
    tally = Counter()
    for row, key in enumerate(zip(scores.tolist(), labels.tolist())):
        tally[key] += 1 if weights is None else weights[row]
    levels = sorted({score for score, _ in +tally}, reverse=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "SIZE", block_size)
        counts = sort_counts(scores, labels, UNWEIGHTED if weights is None else as_weights(weights))
        before, ranking = counts.misordered(), counts.joined()
    wrong = sum(
        tally[low, 1] * tally[high, 0] * (0.5 if low == high else 1)
        for at, high in enumerate(levels)
        for low in levels[at:]
    )
    assert before == counts.misordered() == pytest.approx(wrong, rel=1e-12)
    assert ranking.scores.tolist() == levels
    assert ranking.positive.tolist() == [tally[score, 1] for score in levels]
    assert ranking.negative.tolist() == [tally[score, 0] for score in levels]
    assert (counts.positive, counts.negative) == (ranking.positive.sum(), ranking.negative.sum())


@pytest.mark.parametrize("decimals", [0, 3, 17])
def test_at_the_real_block_size(decimals):
    rng = np.random.default_rng(0)
    true = rng.random(900_000) < 0.3
    scores = (rng.standard_normal(len(true)) + true).round(decimals)
    agree("roc_auc_score", true, scores)
    agree("average_precision_score", true, scores, sample_weight=rng.random(len(true)))


@pytest.mark.parametrize("n", [2, 200, 2049, 40_000])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", ">f8", "i1", "i8", "u8", "?"])
def test_the_area_from_ranks_or_keys_equals_that_from_counts(n, dtype):
    rng = np.random.default_rng(n)
    true = rng.permutation(n) % 3 == 0
    for shift in (0, 30):
        scores = (abs(rng.normal(true * 9, 20)) - shift).round(rng.choice([0, 3]))
        scores = (scores if "f" in dtype else scores.astype(int)).astype(dtype)
        if "f" in dtype:
            scores[rng.integers(n, size=8)] = [0.0, -0.0, np.inf, -np.inf if shift else 1] * 2
        for function in (ek.roc_auc_score, ek.average_precision_score):
            counted = function(true, scores, sample_weight=np.full(n, 2))
            assert function(true, scores) == pytest.approx(counted, rel=1e-13)


def test_a_range_of_keys_may_be_empty():
    true, scores = np.arange(5000) % 2, np.resize([-1.0, -1.0, 3.0], 5000)
    agree("roc_auc_score", np.tile(true, 20), np.tile(scores, 20), sample_weight=np.ones(100_000))


def test_more_ties_than_a_narrow_count_holds():
    scores = np.repeat([0.0, 1.0, 2.0], [70_000, 300, 1])
    tp = ek.confusion_matrix_at_thresholds(np.ones(len(scores)), scores)[3]
    assert tp.tolist() == [1, 301, 70_301]


@pytest.mark.usefixtures("both_paths")
@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@settings(max_examples=settings().max_examples // 4)
@given(st.integers(0, 999), st.booleans())
def test_narrow_floats_rank_exactly_as_their_float64_values(dtype, seed, is_weighted):
    rng = np.random.default_rng(seed)
    true, scores = np.arange(3000) % 3 == 0, rng.standard_normal(3000).astype(dtype)
    scores[:6] = 0.0, -0.0, np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal, 1, 1
    weights = rng.integers(4, size=3000) if is_weighted else None
    for function in (ek.roc_auc_score, ek.roc_curve, ek.precision_recall_curve):
        found, expected = (
            function(true, s, sample_weight=weights) for s in (scores, scores.astype(float))
        )
        np.testing.assert_equal(found, expected)


@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning")
@pytest.mark.usefixtures("both_paths")
@given(st.integers(0, 999), st.sampled_from(["f2", "f4", "f8", "i8", "u1", "?"]), st.booleans())
def test_counting_around_the_positives_equals_a_full_ranking(seed, dtype, is_weighted):
    rng = np.random.default_rng(seed)
    true = rng.random((40, 20)) < rng.choice([0.02, 0.3, 0.97])
    scores = rng.integers(rng.choice([2, 8, 200]), size=true.shape).astype(dtype)
    if scores.dtype.kind == "f":
        scores += rng.choice([-np.inf, -3, 0, np.inf], true.shape).astype(dtype)
    options = {
        "average": None,
        "sample_weight": rng.integers(3, size=40) / 7 if is_weighted else None,
    }
    areas = []
    for cells_per_positive in (0, 10**9):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(score_rows, "CELLS_PER_POSITIVE", cells_per_positive)
            areas.append(
                [
                    ek.roc_auc_score(true, scores, **options),
                    ek.roc_auc_score(true, scores, max_fpr=0.3, **options),
                    ek.average_precision_score(true, scores, **options),
                ]
            )
    np.testing.assert_allclose(*areas, atol=1e-14)


def test_many_classes():
    rng = np.random.default_rng(0)
    true, scores = np.arange(500) % 50, rng.dirichlet(np.ones(50), 500).astype(np.float32)
    agree("roc_auc_score", true, scores, multi_class="ovr", average="weighted")
    agree("average_precision_score", true, scores, sample_weight=rng.random(500))
