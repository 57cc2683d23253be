import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics as sk

import evalkit as ek

import strategies as draws
from oracles import agree, assert_same, quietly

pytestmark = pytest.mark.usefixtures("both_paths")

RATES = [
    "precision_score",
    "recall_score",
    "f1_score",
    "fbeta_score",
    "jaccard_score",
    "precision_recall_fscore_support",
]
SINGLE = draws.binary_labels() | draws.multiclass_labels()
ANY_LABELS = SINGLE | draws.indicator_pairs()


def rate_options(data, name, n):
    fills = ["warn", 0, 1] if name == "jaccard_score" else ["warn", 0, 1, math.nan]
    options = {
        "sample_weight": data.draw(draws.weights(n, zeros=False)),
        "zero_division": data.draw(st.sampled_from(fills)),
    }
    if name in ("fbeta_score", "precision_recall_fscore_support"):
        options["beta"] = data.draw(st.sampled_from([0.5, 1, 3.0]))
    return options


@pytest.mark.parametrize("name", RATES)
@given(draws.binary_labels(), st.data())
def test_binary_rates(name, labels, data):
    true, predicted, pair = labels
    positive = data.draw(st.sampled_from(pair.tolist()))
    options = rate_options(data, name, len(true))
    agree(name, true, predicted, average="binary", pos_label=positive, **options)


@pytest.mark.parametrize("name", RATES)
@given(ANY_LABELS, st.sampled_from([None, "micro", "macro", "weighted", "samples"]), st.data())
def test_averaged_rates(name, labels, average, data):
    true, predicted, alphabet = labels
    if true.ndim == 2 and data.draw(st.booleans()):
        true, predicted = sparse.csr_array(true), sparse.coo_matrix(predicted)
    options = rate_options(data, name, true.shape[0])
    chosen = data.draw(draws.label_subsets(alphabet))
    agree(name, true, predicted, average=average, labels=chosen, **options)


@pytest.mark.parametrize("beta", [0, math.inf])
@given(draws.multiclass_labels())
def test_fbeta_at_its_ends(beta, labels):
    agree("fbeta_score", *labels[:2], beta=beta, average=None, same_warnings=False)


@pytest.mark.parametrize("name", ["accuracy_score", "zero_one_loss"])
@given(ANY_LABELS, st.booleans(), st.data())
def test_accuracy_and_error_rate(name, labels, normalize, data):
    weights = data.draw(draws.weights(len(labels[0])))
    agree(name, *labels[:2], normalize=normalize, sample_weight=weights)


@pytest.mark.parametrize("name", ["hamming_loss", "matthews_corrcoef", "balanced_accuracy_score"])
@given(ANY_LABELS, st.data())
def test_metrics_without_options(name, labels, data):
    agree(name, *labels[:2], sample_weight=data.draw(draws.weights(len(labels[0]))))


@given(SINGLE)
def test_adjusted_balanced_accuracy(labels):
    assume(len(set(labels[0])) > 1)
    agree("balanced_accuracy_score", *labels[:2], adjusted=True)


@given(ANY_LABELS, st.sampled_from([None, "true", "pred", "all"]), st.data())
def test_confusion_matrix(labels, normalize, data):
    true, predicted, alphabet = labels
    options = {
        "labels": data.draw(draws.label_subsets(alphabet)),
        "sample_weight": data.draw(draws.weights(len(true))),
    }
    agree("confusion_matrix", true, predicted, normalize=normalize, **options)


@pytest.mark.parametrize("weights", [None, [1, 2], [True, True], [1.0, 2.0]])
def test_confusion_matrix_dtype(weights):
    ours, theirs = (f.confusion_matrix([0, 1], [0, 1], sample_weight=weights) for f in (ek, sk))
    assert ours.dtype == theirs.dtype


def test_confusion_matrix_does_not_wrap_around():
    matrix = ek.confusion_matrix([0, 0, 1], [0, 0, 1], sample_weight=[2**63 - 1] * 3)
    assert matrix.tolist() == [[2.0**64, 0], [0, 2.0**63]]


@given(ANY_LABELS, st.booleans(), st.data())
def test_multilabel_confusion_matrix(labels, samplewise, data):
    true, predicted, alphabet = labels
    options = {
        "labels": data.draw(draws.label_subsets(alphabet)),
        "sample_weight": data.draw(draws.weights(len(true))),
    }
    agree("multilabel_confusion_matrix", true, predicted, samplewise=samplewise, **options)


@given(draws.binary_labels(), st.sampled_from([np.nan, 1.0, {"LR+": 7, "LR-": 0.5}]), st.data())
@pytest.mark.newest_oracle
def test_class_likelihood_ratios(labels, fill, data):
    true, predicted, pair = labels
    options = {
        "labels": data.draw(st.permutations(pair.tolist())),
        "sample_weight": data.draw(draws.weights(len(true))),
    }
    agree("class_likelihood_ratios", true, predicted, replace_undefined_by=fill, **options)


@given(ANY_LABELS, st.data())
def test_specificity_npv_and_youden_follow_from_the_cells(labels, data):
    true, predicted, _ = labels
    weights = data.draw(draws.weights(len(true)))
    cells = quietly(sk.multilabel_confusion_matrix, true, predicted, sample_weight=weights)
    tn, fp, fn, tp = cells.reshape(-1, 4).T
    options = {"sample_weight": weights, "zero_division": math.nan}
    with np.errstate(invalid="ignore"):
        specificity, npv, youden = tn / (tn + fp), tn / (tn + fn), tp / (tp + fn) - fp / (tn + fp)
    assert_same(ek.specificity_score(true, predicted, average=None, **options), specificity)
    assert_same(ek.npv_score(true, predicted, average=None, **options), npv)
    if not np.isnan(youden).all():
        metric = ek.metric("youden_j", average="macro", zero_division=math.nan)
        assert_same(metric(true, predicted, sample_weight=weights), np.nanmean(youden))


@given(ANY_LABELS, st.data())
def test_true_negatives_survive_weights_of_any_size(labels, data):
    true, predicted, _ = labels
    sizes = st.sampled_from([1e-30, 0.1, 0.7, 4e13, 1e40])
    weights = data.draw(draws.vectors(len(true), sizes))
    if true.ndim == 1:
        classes = np.union1d(true, predicted)
        is_negative = (true[:, None] != classes) & (predicted[:, None] != classes)
    else:
        is_negative = (true == 0) & (predicted == 0)
    exact = [float(sum(map(Fraction, weights[column]))) for column in is_negative.T]
    ours = ek.multilabel_confusion_matrix(true, predicted, sample_weight=weights)[:, 0, 0]
    np.testing.assert_allclose(ours, exact, rtol=1e-11)


def test_mcc_with_huge_counts_and_one_dominant_weight():
    true, predicted = [0, 0, 1, 1], [0, 1, 0, 1]
    for tn, fp, fn, tp in ([14 * 10**9, 15 * 10**8, 25 * 10**8, 12 * 10**9], [10**15, 7, 4, 13]):
        exact = (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
        ours = ek.matthews_corrcoef(true, predicted, sample_weight=[tn, fp, fn, tp])
        assert ours == pytest.approx(exact, rel=1e-13)


@pytest.mark.parametrize("name", ["matthews_corrcoef", "cohen_kappa_score", "confusion_matrix"])
def test_more_classes_than_are_tabulated(name):
    rng = np.random.default_rng(0)
    true, predicted = rng.integers(300, size=(2, 900))
    predicted[::2] = true[::2]
    agree(name, true, predicted)
    agree(name, true, predicted, sample_weight=rng.random(900))


def test_minus_one_marks_an_absent_label():
    true, predicted = np.array([[1, -1], [-1, 1]]), np.array([[1, 1], [-1, 1]])
    assert ek.precision_score(true, predicted, average="micro") == 2 / 3


def test_warning_names_the_class_and_points_at_the_caller():
    with pytest.warns(ek.UndefinedMetricWarning, match="Precision is undefined for 'c'") as caught:
        ek.precision_score(["a", "b", "c"], ["a", "b", "b"], average="macro")
    assert [warning.filename for warning in caught] == [__file__]


def test_pos_label_beside_an_average_is_pointed_out():
    with pytest.warns(UserWarning, match="pos_label='a' has no effect"):
        ek.f1_score(["a", "b"], ["a", "b"], average="macro", pos_label="a")


def test_one_class():
    with pytest.warns(UserWarning, match="1 x 1"):
        assert ek.confusion_matrix([1, 1], [1, 1]).tolist() == [[2]]
    with pytest.warns(ek.UndefinedMetricWarning, match="Adjusted"):
        assert math.isnan(ek.balanced_accuracy_score([1, 1], [1, 1], adjusted=True))
    with pytest.warns(ek.UndefinedMetricWarning, match="no positives in y_true"):
        assert np.isnan(ek.class_likelihood_ratios([0, 0], [0, 0])).all()
    assert ek.specificity_score([0, 0], [0, 0]) == 1
