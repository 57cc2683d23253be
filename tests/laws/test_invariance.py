"""What must not change any metric's value."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalkit as ek

from oracles import assert_same, quietly
from samples import CASES, cases

pytestmark = pytest.mark.usefixtures("both_paths")
N_THREADS = 1  # test_same_bits_at_any_thread_count carries each law over to threads

every_metric = pytest.mark.parametrize("case", CASES, ids=repr)
SEEDS = st.integers(0, 2**32)
few = settings(max_examples=4)


def some_weights(seed, n=60, low=1):
    return np.random.default_rng(seed + 1).integers(low, 4, size=n)


@every_metric
@few
@given(SEEDS)
def test_row_order(case, seed):
    (true, predicted), weights = case.data(seed), some_weights(seed)
    order = np.random.default_rng(seed).permutation(len(true))
    shuffled = case.metric(true[order], predicted[order], sample_weight=weights[order])
    assert_same(shuffled, case.metric(true, predicted, sample_weight=weights))


@every_metric
@few
@given(SEEDS)
def test_weight_is_repetition_and_zero_is_removal(case, seed):
    (true, predicted), times = case.data(seed), some_weights(seed, low=0)
    repeated = case.metric(true.repeat(times, axis=0), predicted.repeat(times, axis=0))
    assert_same(case.metric(true, predicted, sample_weight=times), repeated)
    kept = times > 0
    assert_same(
        case.metric(true, predicted, sample_weight=kept), case.metric(true[kept], predicted[kept])
    )


@every_metric
def test_scale_and_dtype_of_weights(case):
    metric, data, weights = case.metric, case.data(), some_weights(0, low=0)
    expected = metric(*data, sample_weight=weights)
    for scale in (5e-324, 1e-200, 1e-10, 0.1, 1e18, 1e200, 5e307):
        assert_same(metric(*data, sample_weight=weights * scale), expected)
    for dtype, scale in (
        (np.uint8, 80),
        (np.float16, 2**14),
        (np.float32, 2**24),
        (np.int64, 2**61),
    ):
        assert_same(metric(*data, sample_weight=(weights * scale).astype(dtype)), expected)
    assert_same(metric(*data, sample_weight=np.full(60, 0.1)), metric(*data))


@pytest.mark.parametrize("case", cases(forms=["binary", "multiclass"]), ids=repr)
@pytest.mark.parametrize(
    "names",
    [
        np.array(["a", "b", "c"]),
        np.array(["a", "b", "c"], object),
        np.array(["a", "b", "c"], np.dtypes.StringDType()),
        np.array([2**60, 2**60 + 1, 2**60 + 2]),
        np.array([2**64 - 3, 2**64 - 2, 2**64 - 1], np.uint64),
        np.array([-127, 0, 127], np.int8),
        np.array([3, 4, 5], ">f4"),
    ],
    ids=lambda names: str(names.dtype),
)
def test_renamed_labels(case, names):
    true, predicted = case.data()
    renamed = names[true], names[predicted] if case.metric.needs == "label" else predicted
    options = {"labels": names[: true.max() + 1]}
    if case.form == "binary":
        options["pos_label"] = names[1]
    (ours,) = ek.evaluate(*renamed, case.metric, **options).values()
    assert_same(float(ours), case.metric(true, predicted))


@pytest.mark.parametrize("case", cases(forms=["binary"]), ids=repr)
def test_standard_labels_are_interchangeable(case):
    true, predicted = case.data()
    for convert in (lambda y: y == 1, lambda y: 2 * y - 1, lambda y: y.astype(np.float16)):
        converted = convert(predicted) if case.metric.needs == "label" else predicted
        assert_same(case.metric(convert(true), converted), case.metric(true, predicted))


@every_metric
def test_arithmetic_is_float64_whatever_the_dtype(case):
    true, predicted = case.data()
    expected = case.metric(true, predicted)
    is_whole = (predicted % 1 == 0).all()
    narrow = [np.uint8, np.int8, np.uint64, np.float16, np.float32, np.longdouble, object]
    of_true, of_predicted = (
        narrow if whole else narrow[3:] for whole in ((true % 1 == 0).all(), is_whole)
    )
    # Each type meets itself, where both sides can have it, and its neighbour.
    for at, true_type in enumerate(reversed(of_true)):
        for predicted_type in (of_predicted[~(step % len(of_predicted))] for step in (at, at + 1)):
            ours = case.metric(true.astype(true_type), predicted.astype(predicted_type))
            assert_same(ours, expected, rtol=1e-13)


RANK_CASES = [
    c for c in cases("score") if c.name != "hinge_loss" and repr(c) != "top_k_accuracy-binary"
]


@pytest.mark.parametrize("case", RANK_CASES, ids=repr)
def test_rank_metrics_see_only_the_order_of_scores(case):
    true, scores = case.data()
    levels, rank = np.unique(scores, return_inverse=True)
    rank, steps = rank.reshape(scores.shape), np.arange(len(levels))

    def declared(true, scores):
        """Many columns that are no probabilities could be logits, so AUC must be told."""
        return float(ek.evaluate(true, scores, "auc", input="score")["auc"])

    metric = declared if (case.name, case.form) == ("auc", "multiclass") else case.metric
    for relevelled in (
        steps.astype(np.uint8),
        2**62 + steps,
        np.uint64(2**63 - 4) + steps.astype(np.uint64),
        -(2**63) + steps,
        0.5 + steps * 2.0**-53,
        (steps - 3) * 5e-324,
        np.r_[-np.inf, steps[2:] - 4, np.inf],
    ):
        assert_same(quietly(metric, true, relevelled[rank]), case.metric(true, scores))


@every_metric
def test_input_is_untouched_and_may_be_strided_or_read_only(case):
    data = *case.data(), some_weights(0, low=0) * 0.5
    expected = case.metric(*data[:2], sample_weight=data[2])
    strided = [np.asfortranarray(array.repeat(2, axis=0)[::-1])[::-2] for array in data]
    for arrays in (data, strided):
        for array in arrays:
            array.flags.writeable = False
        assert_same(case.metric(*arrays[:2], sample_weight=arrays[2]), expected, rtol=1e-13)


@every_metric
def test_same_bits_at_any_thread_count(case, monkeypatch):
    data, weights = case.data(n=500), np.random.default_rng(0).random(500)
    values = set()
    for n_threads in "125":
        monkeypatch.setenv("EVALKIT_NUM_THREADS", n_threads)
        values.add(case.metric(*data, sample_weight=weights))
    assert len(values) == 1


@every_metric
def test_evaluate_gives_the_functions_value(case):
    data, weights = case.data(), some_weights(0)
    report = ek.evaluate(*data, [case.metric], sample_weight=weights)
    assert dict(report) == {case.metric.name: case.metric(*data, sample_weight=weights)}
