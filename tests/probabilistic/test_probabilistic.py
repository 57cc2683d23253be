import functools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics as sk

import evalkit as ek
from evalkit._core import score_rows

import strategies as draws
from oracles import agree, assert_same, quietly
from samples import cases

pytestmark = pytest.mark.usefixtures("both_paths")


@st.composite
def binary(draw, scores=draws.scores, zeros=True):
    pair = draw(st.sampled_from(draws.PAIRS))
    true = pair[draw(draws.covering_codes(draw(draws.SIZES), 2))]
    return true, draw(scores(len(true))), draw(draws.weights(len(true), zeros)), pair.tolist()


@st.composite
def multiclass(draw, fewest=3):
    size, alphabet = draw(st.integers(fewest, 5)), draw(st.sampled_from(draws.ALPHABETS))
    true = alphabet[draw(draws.covering_codes(draw(draws.SIZES), size))]
    weights = draw(draws.weights(len(true), zeros=False))
    return true, draw(draws.probability_rows(len(true), size)), weights


@st.composite
def multilabel(draw):
    true = draw(draws.indicator_pairs())[0]
    return true, draw(draws.scores(true.shape)), draw(draws.weights(len(true), zeros=False))


@given(binary(zeros=False), st.sampled_from([None, 1.0, 0.5, 0.3, 0.01]))
def test_binary_auc(sample, max_fpr):
    true, scores, weights, _ = sample
    agree("roc_auc_score", true, scores, sample_weight=weights, max_fpr=max_fpr)


@given(binary(), st.booleans())
def test_binary_average_precision(sample, first):
    true, scores, weights, pair = sample
    options = {"sample_weight": weights, "pos_label": pair[first]}
    agree("average_precision_score", true, scores, same_warnings=False, **options)


@given(multiclass(), st.sampled_from([None, "micro", "macro", "weighted", "samples"]))
def test_one_vs_rest(sample, average):
    true, scores, weights = sample
    agree("roc_auc_score", true, scores, multi_class="ovr", average=average, sample_weight=weights)
    agree("average_precision_score", true, scores, average=average, sample_weight=weights)


@given(multiclass(), st.sampled_from(["micro", "macro", "weighted"]), st.data())
def test_one_vs_one(sample, average, data):
    true, scores, _ = sample
    options = {"multi_class": "ovo", "average": average}
    agree("roc_auc_score", true, scores, **options)
    if average != "micro":
        times = data.draw(draws.codes(len(true), 3))
        assume(len(set(true[times > 0])) > 1)
        repeated = true.repeat(times), scores.repeat(times, axis=0)
        expected = sk.roc_auc_score(*repeated, labels=np.unique(true), **options)
        assert_same(ek.roc_auc_score(true, scores, sample_weight=times, **options), expected)


@given(multilabel(), st.sampled_from([None, "micro", "macro", "weighted", "samples"]), st.data())
def test_multilabel_areas(sample, average, data):
    true, scores, weights = sample
    options = {"average": average, "sample_weight": weights, "same_warnings": False}
    agree("roc_auc_score", true, scores, max_fpr=data.draw(st.sampled_from([None, 0.4])), **options)
    agree("average_precision_score", true, scores, **options)
    dense, thin = (
        quietly(ek.roc_auc_score, t, scores, average=average)
        for t in (true, sparse.csc_array(true))
    )
    assert_same(thin, dense)


@pytest.mark.parametrize("name", ["roc_curve", "precision_recall_curve", "det_curve"])
@given(binary(zeros=False), st.booleans(), st.booleans())
@pytest.mark.newest_oracle
def test_curves(name, sample, first, drop):
    true, scores, weights, pair = sample
    agree(name, true, scores, pos_label=pair[first], sample_weight=weights, drop_intermediate=drop)
    agree(name, true, scores)


@pytest.mark.parametrize("name", ["confusion_matrix_at_thresholds", "roc_curve"])
@given(binary(), multiclass())
@pytest.mark.newest_oracle
def test_curves_with_zero_weights_and_of_one_class_among_many(name, sample, many):
    agree(name, sample[0], sample[1], sample_weight=sample[2], pos_label=sample[3][1])
    agree(name, many[0], many[1][:, 0], pos_label=many[0].tolist()[0])


def test_options_by_position_still_work():
    with pytest.warns(FutureWarning, match="by name"):
        tp = ek.confusion_matrix_at_thresholds(["a", "b"], [2, 1], "a", [3, 1])[3]
    assert tp.tolist() == [3, 3]


@given(st.integers(1, 9), st.sampled_from([1, -1, 0]), st.data())
def test_trapezoid(n, direction, data):
    x, y = (data.draw(draws.vectors(n, st.integers(-9, 9))) for _ in range(2))
    agree("auc", np.sort(x)[::direction] if direction else x, y)


def test_trapezoid_of_unsigned_and_undefined_curves():
    assert ek.auc(np.array([200, 100, 0], np.uint8), np.array([200, 200, 200], np.uint8)) == 40_000
    with pytest.warns(ek.UndefinedMetricWarning, match="NaN throughout"):
        assert math.isnan(ek.auc([0, 1], [math.nan, math.nan]))
    with pytest.raises(ValueError, match="y has a missing value at row 1"):
        ek.auc([0, 1], [0, math.nan])


@given(
    binary(draws.probabilities, zeros=False), st.booleans(), st.sampled_from(["auto", True, False])
)
@pytest.mark.newest_oracle
def test_binary_losses(sample, flag, halve):
    true, p, weights, pair = sample
    agree("log_loss", true, p, sample_weight=weights, normalize=flag)
    agree("d2_log_loss_score", true, p, sample_weight=weights)
    for pos_label in (None, pair[flag]):
        options = {"sample_weight": weights, "pos_label": pos_label}
        agree("brier_score_loss", true, p, scale_by_half=halve, **options)
        agree("d2_brier_score", true, p, **options)


@pytest.mark.parametrize(
    "name", ["log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score"]
)
@given(multiclass(fewest=2))
@pytest.mark.newest_oracle
def test_losses_of_a_matrix(name, sample):
    true, p, weights = sample
    agree(name, true, p, sample_weight=weights)
    agree(name, (true[:, None] == np.unique(true)).astype(int), p, sample_weight=weights)
    if p.shape[1] > 2:
        kept = true != true[0]
        agree(name, true[kept], p[kept], labels=np.unique(true))


@given(binary(), multiclass())
def test_hinge_loss(sample, many):
    agree("hinge_loss", sample[0], sample[1], sample_weight=sample[2])
    agree("hinge_loss", many[0], 9 * many[1] - 2, sample_weight=many[2])


@pytest.mark.parametrize("case", cases("label", forms=["binary"]), ids=repr)
@pytest.mark.newest_oracle
def test_every_count_metric_at_thresholds_takes_one_sort(case, monkeypatch):
    rng = np.random.default_rng(0)
    true, scores, weights = rng.integers(2, size=50), rng.integers(9, size=50), rng.random(50)
    sorts = []
    sort_counts = score_rows.sort_counts
    monkeypatch.setattr(score_rows, "sort_counts", lambda *a: sorts.append(1) or sort_counts(*a))
    ours = quietly(ek.metric_at_thresholds, true, scores, case.metric, sample_weight=weights)
    assert len(sorts) == 1
    assert_same(
        ours, quietly(sk.metric_at_thresholds, true, scores, case.metric, sample_weight=weights)
    )


@given(
    draws.SIZES,
    st.sampled_from(
        [
            ("f1_score", {"pos_label": 0}),
            ("precision_score", {"average": None, "zero_division": 1}),
            ("recall_score", {"average": "weighted", "labels": [1]}),
            ("cohen_kappa_score", {"weights": "linear"}),
            ("accuracy_score", {"normalize": False}),
            ("precision_recall_fscore_support", {"labels": [0, 1]}),
            ("brier_score_loss", {}),
        ]
    ),
    st.data(),
)
@pytest.mark.newest_oracle
def test_metric_at_thresholds(n, chosen, data):
    (name, params), true = chosen, data.draw(draws.covering_codes(n, 2))
    scores = data.draw(draws.vectors(n, st.integers(-2, 2)))
    options = {"sample_weight": data.draw(draws.weights(n, zeros=False)), "metric_params": params}
    ours, theirs = (
        quietly(library.metric_at_thresholds, true, scores, getattr(library, name), **options)
        for library in (ek, sk)
    )
    assert_same(ours, theirs)


def test_metric_at_thresholds_predicts_in_the_callers_labels():
    true, scores = np.array([0, 1, 0, 1, 1]), [0.1, 0.4, 0.4, 0.8, 0.2]
    expected = ek.metric_at_thresholds(true, scores, functools.partial(ek.fbeta_score, beta=2))
    f2 = ek.metric("fbeta", beta=2)
    assert_same(ek.metric_at_thresholds(2 * true - 1, scores, f2), expected)
    words = np.array(["well", "ill"])[true]
    assert_same(
        ek.metric_at_thresholds(words, scores, f2, metric_params={"pos_label": "ill"}), expected
    )
    with pytest.raises(ValueError, match="pos_label"):
        ek.metric_at_thresholds(words, scores, "accuracy")


@pytest.mark.parametrize(
    "function",
    [
        ek.roc_auc_score,
        ek.average_precision_score,
        ek.log_loss,
        ek.brier_score_loss,
        ek.roc_curve,
        ek.precision_recall_curve,
        ek.det_curve,
        ek.confusion_matrix_at_thresholds,
    ],
)
def test_positive_class(function):
    true, p = np.array([1, 0, 0, 1, 0]), np.array([0.875, 0.75, 0.25, 0.5, 0.125])
    words, expected = np.array(["ok", "fraud"])[true], function(true, p)
    assert_same(function(words, p, pos_label="fraud"), expected)
    assert_same(function(words, np.c_[p, 1 - p], pos_label="fraud"), expected)
    assert_same(function(true, np.c_[1 - p, p]), expected)
    with pytest.raises(ValueError, match="'Fraud', but the labels seen are 'fraud', 'ok'"):
        function(words, p, pos_label="Fraud")


@pytest.mark.parametrize("label", [0, 1, -1, False, True, 1.0])
def test_one_class(label):
    true, p = [label] * 2, np.array([0.75, 0.5])
    truth = p if label == 1 else 1 - p
    for given_as in (p, np.c_[1 - p, p]):
        assert_same(ek.log_loss(true, given_as), -np.log(truth).mean())
        assert_same(ek.brier_score_loss(true, given_as), np.mean((1 - truth) ** 2))
        for function in (ek.roc_auc_score, ek.d2_log_loss_score, ek.d2_brier_score):
            with pytest.warns(ek.UndefinedMetricWarning):
                assert math.isnan(function(true, given_as))
    assert_same(ek.hinge_loss(true, p), np.mean(1 - p if label == 1 else 1 + p))


def test_one_unfamiliar_class_is_not_guessed():
    with pytest.raises(ValueError, match="could be the positive or the negative"):
        ek.log_loss(["ham", "ham"], [0.1, 0.2])
    assert ek.log_loss(["ham"], [0.5], labels=["ham", "spam"]) == math.log(2)


def test_labels_name_the_columns_in_the_order_given():
    true, p = cases("proba", forms=["multiclass"])[0].data()
    p = p + np.arange(3) * 1e-6  # top-k breaks ties by column
    order = [2, 0, 1]
    for function in (
        ek.log_loss,
        ek.brier_score_loss,
        ek.d2_log_loss_score,
        ek.d2_brier_score,
        ek.hinge_loss,
    ):
        with pytest.warns(UserWarning, match="labels is not sorted"):
            assert_same(function(true, p[:, order], labels=order), function(true, p))
    for function in (
        ek.top_k_accuracy_score,
        functools.partial(ek.roc_auc_score, multi_class="ovr"),
        functools.partial(ek.roc_auc_score, multi_class="ovo"),
    ):
        assert_same(function(true, p[:, order], labels=order), function(true, p))


def test_one_column_stays_the_greater_labels_whatever_the_order_of_labels():
    with pytest.warns(UserWarning, match="greater label's, 'spam'"):
        assert ek.log_loss(["spam"], [0.25], labels=["spam", "ham"]) == math.log(4)


def test_columns_named_in_another_order_are_read_by_name():
    table = pd.DataFrame([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]], columns=list("cab"))
    assert_same(ek.log_loss(list("cab"), table), -math.log(0.8))


def test_clipping():
    for dtype in (np.float16, np.float32, np.float64):
        assert ek.log_loss([1], np.zeros(1, dtype)) == pytest.approx(52 * math.log(2))
    assert ek.log_loss([1, 0], [0.0, 1.0], eps=1e-3) == pytest.approx(math.log(1000))
    assert ek.log_loss([1, 0], [0.0, 0.0], eps=0) == math.inf
    assert ek.log_loss([1, 0], [0.0, 0.0], eps=0, sample_weight=[0, 1]) == 0


def test_rows_that_miss_one_by_more_than_rounding_are_refused():
    assert ek.log_loss([0], [[0.333] * 3], labels=[0, 1, 2]) == pytest.approx(-math.log(0.333))
    with pytest.raises(ek.AmbiguousInputError, match=r"sum to 1 \(0.9 at row 1\)"):
        ek.log_loss([0, 1], [[0.5, 0.5], [0.4, 0.5]])


def test_former_name_of_the_probabilities():
    with pytest.warns(FutureWarning, match="y_proba"):
        assert ek.log_loss([1], y_pred=[0.5]) == math.log(2)
    with pytest.raises(ValueError, match="two names"):
        ek.log_loss([1], [0.5], y_pred=[0.5])


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, ValueError),
        ({"multi_class": "ovr", "max_fpr": 0.5}, ValueError),
        ({"multi_class": "ovo", "average": None}, NotImplementedError),
        ({"multi_class": "ovr", "labels": [0, 1]}, ValueError),
        ({"multi_class": "ovr", "labels": [0, 1, 3]}, ValueError),
        ({"multi_class": "ovr", "labels": [0, 1, 1]}, ValueError),
    ],
)
def test_multiclass_auc_refuses_what_scikit_learn_does(options, error):
    for library in (ek, sk):
        with pytest.raises(error):
            library.roc_auc_score([0, 1, 2], np.eye(3), **options)


NO_POSITIVES = [[0, 0], [0, 0]], [[0.1, 0.2], [0.3, 0.4]]


@pytest.mark.parametrize(
    "function", [ek.recall_at_top, ek.lift_at_top, ek.recall_at_specificity, ek.ks_statistic]
)
def test_a_weighted_mean_without_positives_is_undefined(function):
    with pytest.warns(ek.UndefinedMetricWarning, match="it is NaN"):
        assert math.isnan(function(*NO_POSITIVES, average="weighted"))


def test_a_weighted_precision_or_area_without_positives_is_zero():
    assert ek.precision_at_top(*NO_POSITIVES, average="weighted") == 0
    for name in ("roc_auc_score", "average_precision_score"):
        for library in (ek, sk):
            assert quietly(getattr(library, name), *NO_POSITIVES, average="weighted") == 0


def test_the_warning_tells_what_a_weighted_area_without_positives_is():
    with pytest.warns(ek.UndefinedMetricWarning, match="weighted mean is 0"):
        ek.roc_auc_score(*NO_POSITIVES, average="weighted")


@pytest.mark.parametrize(
    ("true", "proba", "expected"),
    [([[1, 1, 1, 1]] * 3 + [[0, 1, 1, 1]], 0.25, 2.125), ([0, 1, 2, 3], 1.0, 3.0)],
    ids=["several true labels", "rows that sum to 4"],
)
@pytest.mark.newest_oracle
def test_brier_is_not_cut_off_at_its_usual_bound(true, proba, expected):
    data = true, np.full((4, 4), proba)
    for library in (ek, sk):
        assert quietly(library.brier_score_loss, *data) == expected
    found = quietly(ek.evaluate, *data, "brier", ci=0.95)["brier"]
    assert found.low <= found == expected <= found.high
    batches = ek.Accumulator("brier")
    quietly(batches.update, *data)
    assert quietly(batches.result)["brier"] == expected


@pytest.mark.parametrize(
    "function", [ek.binary_cross_entropy, ek.ks_statistic, ek.map_at_k, ek.average_precision_score]
)
def test_a_metric_without_labels_sends_an_absent_class_to_evaluate(function):
    with pytest.raises(ValueError, match="absent from y_true, use evaluate"):
        function([0, 1], [[0.2, 0.7, 0.1], [0.1, 0.2, 0.7]])


def test_the_remedies_for_an_absent_class_work():
    true, p = ["ham", "ham"], np.array([0.25, 0.5])
    with pytest.raises(ValueError, match="as in pos_label='ham'"):
        ek.binary_cross_entropy(true, p)
    assert_same(ek.binary_cross_entropy(true, p, pos_label="ham"), math.log(8) / 2)
    with pytest.raises(ValueError, match="column alone, and name that class in pos_label="):
        ek.precision_recall_curve(true, np.c_[p, 1 - p])
    assert_same(ek.precision_recall_curve(true, p, pos_label="ham")[1], np.array([1, 0.5, 0]))
    with pytest.raises(ValueError, match="absent from y_true, name the columns with labels="):
        ek.log_loss(true, np.c_[p, 1 - p])
    scores = [[0.2, 0.7, 0.1], [0.1, 0.2, 0.7]]
    assert ek.evaluate([0, 1], scores, "map@2", labels=[0, 1, 2])["map@2"] == 0.5
