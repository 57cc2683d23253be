import math
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as sk

import evalkit as ek
from evalkit._inputs.indicators import are_like_tags

import strategies as draws
from oracles import agree, assert_same, quietly

pytestmark = pytest.mark.usefixtures("both_paths")

RECORDS = st.lists(st.lists(st.sampled_from("abcde"), max_size=4), min_size=1, max_size=12)


def looped_qwk(true, predicted, weights):
    observed = sum(w * (t - p) ** 2 for t, p, w in zip(true, predicted, weights))
    expected = sum(
        u * v * (t - p) ** 2 for t, u in zip(true, weights) for p, v in zip(predicted, weights)
    )
    return 1 - observed * sum(weights) / expected if expected else math.nan


def f1_of_sets(true, predicted):
    return 2 * len(true & predicted) / (len(true) + len(predicted)) if true or predicted else 1


@given(draws.multiclass_labels(), st.sampled_from([None, "linear", "quadratic"]), st.data())
@pytest.mark.newest_oracle
def test_cohen_kappa(labels, weighting, data):
    true, predicted, alphabet = labels
    options = {
        "labels": data.draw(draws.label_subsets(alphabet)),
        "sample_weight": data.draw(draws.weights(len(true))),
        "replace_undefined_by": data.draw(st.sampled_from([math.nan, 0.0])),
    }
    with mock.patch.object(ek, "cohen_kappa_score", partial(ek.cohen_kappa_score, spacing="rank")):
        agree("cohen_kappa_score", true, predicted, weights=weighting, **options)


def test_cohen_kappa_keeps_a_gap_between_ratings():
    ratings = [1, 2, 5, 5], [1, 5, 5, 2]
    whole_scale = ek.cohen_kappa_score(*ratings, weights="quadratic", labels=range(1, 6))
    assert whole_scale == pytest.approx(ek.cohen_kappa_score(*ratings, weights="quadratic"))
    assert whole_scale == pytest.approx(ek.quadratic_weighted_kappa(*ratings))
    assert ek.cohen_kappa_score(*ratings) == pytest.approx(0.2)


@given(draws.SIZES, st.sampled_from([0, -3, 10**9, 2**62]), st.data())
def test_qwk_spaces_ratings_by_value(n, offset, data):
    ratings = draws.vectors(n, st.sampled_from([0, 1, 2, 6, 7]), np.int64)
    true, predicted, weights = data.draw(ratings), data.draw(ratings), data.draw(draws.weights(n))
    expected = looped_qwk(true, predicted, [1] * n if weights is None else weights)
    ours = quietly(
        ek.quadratic_weighted_kappa, true + offset, predicted + offset, sample_weight=weights
    )
    assert_same(ours, expected)


SCALE = ["poor", "fair", "good", "great"]


@pytest.mark.parametrize(
    "ordered",
    [
        lambda words: pd.Series(pd.Categorical(words, SCALE, ordered=True)),
        lambda words: pd.Categorical(words, SCALE, ordered=True),
        lambda words: pl.Series(words, dtype=pl.Enum(SCALE)),
        lambda words: pa.array(pd.Categorical(words, SCALE, ordered=True)),
        lambda words: pa.chunked_array([pa.array(pd.Categorical(words, SCALE, ordered=True))]),
    ],
)
def test_qwk_spaces_ordered_categories_by_position(ordered):
    true, predicted = [0, 1, 3, 3, 0], [1, 1, 3, 0, 0]
    words = [[SCALE[code] for code in codes] for codes in (true, predicted)]
    expected = pytest.approx(looped_qwk(true, predicted, [1] * 5))
    assert ek.quadratic_weighted_kappa(ordered(words[0]), ordered(words[1])) == expected
    assert ek.quadratic_weighted_kappa(words[0], ordered(words[1])) == expected
    assert ek.evaluate(ordered(words[0]), words[1], "qwk")["qwk"] == expected
    assert ek.quadratic_weighted_kappa(*words, labels=SCALE) == expected


def test_qwk_takes_half_steps_where_the_truth_has_them():
    true, predicted = [0.5, 1, 2.5, 3], [1, 1.5, 2.5, 2]
    expected = pytest.approx(looped_qwk(true, predicted, [1] * 4))
    assert ek.quadratic_weighted_kappa(true, predicted) == expected
    assert ek.evaluate(true, predicted, "qwk")["qwk"] == expected


@pytest.mark.parametrize(
    ("true", "predicted", "labels", "message"),
    [
        (["a", "b"], ["b", "a"], None, "have no order"),
        ([1, 2, 3], [1, 2, 4], [1, 2, 3], "y_pred has a label outside labels at row 2"),
        ([1, 5, 3], [1, 2, 3], [1, 2, 3], "y_true has a label outside labels at row 1"),
        ([1, 2, 3], [1, 2.5, 3], None, "y_pred has a fractional rating at row 1"),
        ([1, 2.5, 3], [1, 2.5, 2.9], None, "y_pred has a fractional rating at row 2"),
        (
            pd.Categorical(["a"], ["a", "b"], ordered=True),
            pd.Categorical(["a"], ["b", "a"], ordered=True),
            None,
            "y_true is ordered as",
        ),
    ],
)
def test_qwk_refuses_what_has_no_scale(true, predicted, labels, message):
    with pytest.raises(ValueError, match=message):
        ek.quadratic_weighted_kappa(true, predicted, labels=labels)


@given(draws.multiclass_labels() | draws.indicator_pairs(), st.data())
def test_f1_averages(labels, data):
    true, predicted, alphabet = labels
    options = {
        "labels": data.draw(draws.label_subsets(alphabet)),
        "sample_weight": data.draw(draws.weights(len(true))),
        "zero_division": data.draw(st.sampled_from([0, 1])),
    }
    averages = {"macro": ek.macro_f1, "micro": ek.micro_f1, "samples": ek.mean_f1}
    for average, function in list(averages.items())[: true.ndim + 1]:
        expected = quietly(sk.f1_score, true, predicted, average=average, **options)
        assert_same(function(true, predicted, **options), expected)


@given(RECORDS, st.sampled_from([list, set, tuple, np.array]), st.data())
def test_label_lists_against_plain_loops(true, container, data):
    predicted = data.draw(st.permutations(true))
    predicted[0] = data.draw(st.lists(st.sampled_from("adz"), min_size=1))
    weights = data.draw(draws.weights(len(true)))
    given_as = [[container(row) for row in rows] for rows in (true, predicted)]
    if are_like_tags(*given_as):  # which are refused, with sets as the way out
        given_as = [list(map(set, rows)) for rows in given_as]
    per_record = [f1_of_sets(set(t), set(p)) for t, p in zip(true, predicted)]
    ours = ek.mean_f1(*given_as, sample_weight=weights)
    assert_same(ours, np.average(per_record, weights=weights))

    cells = [
        {(i, label) for i, row in enumerate(rows) for label in row} for rows in (true, predicted)
    ]
    assert_same(ek.micro_f1(*given_as), f1_of_sets(*cells))
    per_label = [
        f1_of_sets(*({cell for cell in side if cell[1] == label} for side in cells))
        for label in {label for side in cells for _, label in side}
    ]
    assert_same(ek.macro_f1(*given_as), np.mean(per_label))


@pytest.mark.parametrize("column", [pd.Series, pl.Series, pa.array])
def test_label_lists_in_columns(column):
    assert ek.mean_f1(column([[1, 2], [3]]), column([[1, 4], [3]])) == 0.75


def test_lists_that_could_be_indicators_or_labels():
    true, predicted = [[0, 1], [1, 0]], [[1, 0], [0, 1]]
    assert ek.mean_f1(true, predicted) == 0
    assert ek.mean_f1(true, predicted, labels=[0, 1]) == 1
    assert ek.mean_f1([set(row) for row in true], predicted) == 1
    assert ek.mean_f1(true, [[1, 2], [0, 1]]) == 0.75
    assert ek.micro_f1([[1, 0, 1], [0, 1, 1]], [[1, 1, 0], [0, 0, 1]], labels=[0, 2]) == 0.8


def test_records_without_any_label():
    assert ek.mean_f1([[], []], [[], []], zero_division=1) == 1
    assert ek.micro_f1([[], []], [["a"], []]) == 0
    assert ek.mean_f1([["a"], []], [["a"], []]) == 1
    with pytest.warns(ek.UndefinedMetricWarning, match="some records"):
        assert ek.mean_f1([["a"], []], [["a"], []], zero_division="warn") == 0.5


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        (["a b", "c"], ["a", "c"], "need multilabel"),
        ([[1], [2, None]], [[1], [2]], "y_true has a missing value at row 1"),
        ([[1], [2, 3]], [["1"], ["2"]], "can never be equal"),
        ([["a"], ["b", "c"]], [["a"], "b c"], "y_pred has a single value .* at row 1"),
        ([[0, 1], [1, 1]], [[0.2, 0.9], [0.6, 0.7]], "threshold them"),
        ([{"a"}], [{"a": 0.2}], "y_pred has a dict at row 0"),
    ],
)
def test_bad_label_lists(true, predicted, message):
    with pytest.raises(ValueError, match=message):
        ek.mean_f1(true, predicted)


@given(draws.multiclass_labels() | draws.indicator_pairs(), st.integers(0, 5), st.data())
def test_classification_report(labels, digits, data):
    true, predicted, alphabet = labels
    options = {
        "labels": data.draw(draws.label_subsets(alphabet)),
        "zero_division": data.draw(st.sampled_from(["warn", 1, math.nan])),
    }
    weights = data.draw(draws.weights(len(true), zeros=False))
    agree(
        "classification_report", true, predicted, output_dict=True, sample_weight=weights, **options
    )
    # With no row right, scikit-learn prints its counts as floats.
    assume((true == predicted).any())
    agree("classification_report", true, predicted, digits=digits, **options)


def test_classification_report_names():
    true, predicted = [0, 1, 2, 2], [0, 1, 1, 2]
    agree("classification_report", true, predicted, target_names=["x", "y", "a long class name"])
    agree("classification_report", true, predicted, sample_weight=[0.5, 1, 2, 1])
    agree("classification_report", true, predicted, target_names=["x", "y"])
    with pytest.raises(ValueError, match="3 names for 2 classes"):
        ek.classification_report(true, predicted, labels=[0, 1], target_names=["x", "y", "z"])


@given(draws.SIZES, st.integers(2, 5), st.integers(1, 5), st.booleans(), st.data())
def test_top_k_accuracy(n, n_classes, k, normalize, data):
    alphabet = data.draw(st.sampled_from(draws.ALPHABETS))[:n_classes]
    true = alphabet[data.draw(draws.codes(n, n_classes))]
    scores = data.draw(draws.scores(n if n_classes == 2 else (n, n_classes)))
    options = {"labels": alphabet, "sample_weight": data.draw(draws.weights(n))}
    agree("top_k_accuracy_score", true, scores, k=k, normalize=normalize, **options)
