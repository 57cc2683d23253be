"""The rules that choose a task, and the rounding of a regressor's ratings."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import evalkit as ek
from evalkit._reading.class_set import ClassSet


def test_few_whole_numbers_are_classes_however_they_are_numbered():
    codes = np.arange(400)
    assert ek.evaluate(codes % 20 * 7 + 50, codes % 20 * 7 + 50).task == "multiclass"
    with pytest.raises(ValueError, match="21 different whole numbers"):
        ek.evaluate(codes % 21 * 7 + 50, codes % 21 * 7 + 50)


def test_many_class_codes_beside_fractions_are_a_regression():
    codes = np.arange(400)
    assert ek.evaluate(codes % 21, codes % 21 + 0.25).task == "regression"
    with pytest.raises(ValueError, match="look like classes"):
        ek.evaluate(codes % 20, codes % 20 + 0.25)


RATINGS = np.array([1, 2, 4, 4, 2, 1, 4, 2])
OUTPUT = np.array([-3.0, 1.5, 3.49, 7.2, 2.5, 1.0, 4.0, 2.49])


def accumulated(y, predicted, metrics, **options):
    accumulator = ek.Accumulator(metrics, **options)
    for row in range(len(y)):
        accumulator.update(y[row : row + 1], predicted[row : row + 1])
    return accumulator.result()


@pytest.mark.parametrize("evaluate", [ek.evaluate, accumulated])
@pytest.mark.parametrize(
    ("y", "options", "rounded", "scale"),
    [
        (RATINGS, {}, [1, 2, 3, 4, 3, 1, 4, 2], [1, 2, 3, 4]),
        (RATINGS, {"labels": [0, 1, 2, 4, 5]}, [0, 2, 4, 5, 2, 1, 4, 2], [0, 1, 2, 4, 5]),
        (pd.Categorical(RATINGS, range(1, 6), True), {}, [1, 2, 3, 5, 3, 1, 4, 2], range(1, 6)),
    ],
)
def test_qwk_rounds_a_regressor(evaluate, y, options, rounded, scale):
    report = evaluate(y, OUTPUT, ["qwk", "accuracy", "mae"], **options)
    kappa = sk.cohen_kappa_score(RATINGS, rounded, weights="quadratic", labels=list(scale))
    expected = [kappa, sk.accuracy_score(RATINGS, rounded), sk.mean_absolute_error(RATINGS, OUTPUT)]
    assert list(report.values()) == pytest.approx(expected)
    assert "nearest" in str(report)


def test_other_metrics_of_labels_do_not_round():
    with pytest.raises(ValueError, match="ask for qwk"):
        ek.evaluate(RATINGS, OUTPUT, "accuracy")
    with pytest.raises(ValueError, match="Binary data has two classes"):
        ek.evaluate(RATINGS, OUTPUT, "qwk", task="binary")


def test_a_class_set_grows_without_changing_or_copying_what_it_had():
    first = grown = ClassSet(list(range(1000)))
    for label in range(1000, 1300):
        grown = grown.union(ClassSet([5, label]), "y_true")
    assert (len(first), list(grown), grown.highest) == (1000, list(range(1300)), 1299)
    assert grown._layers[0] is first._layers[0]
    assert len(grown._layers) < 10
    assert grown.union(first, "y_true") is grown
