"""Every metric refuses bad input, naming the argument and the first bad row."""

import inspect

import numpy as np
import pandas as pd
import pytest

import evalkit as ek

from samples import CASES, cases

every_metric = pytest.mark.parametrize("case", CASES, ids=repr)


def names_of(case):
    return list(inspect.signature(case.metric._record.function).parameters)[:2]


def spoiled(array, value, dtype):
    array = array.astype(dtype)
    array.reshape(len(array), -1)[[7, 30], 0] = value
    return array


@every_metric
@pytest.mark.parametrize("side", [0, 1])
def test_missing_values(case, side):
    clean = case.data()[side]
    for bad in (
        spoiled(clean, np.nan, float),
        spoiled(clean, None, object),
        spoiled(clean, pd.NA, object),
        spoiled(clean, None, object).tolist(),
        np.ma.masked_array(clean, np.isnan(spoiled(clean, np.nan, float))),
    ):
        data = list(case.data())
        data[side] = bad
        with pytest.raises(
            ValueError, match=rf"^{names_of(case)[side]} has a missing value at row 7\b"
        ):
            case.metric(*data)
        with pytest.raises(ValueError, match=r"has a missing value at row 7\b"):
            ek.evaluate(*data, case.metric)


@every_metric
def test_a_missing_value_is_refused_even_in_a_row_without_weight(case):
    true, predicted = case.data()
    with pytest.raises(ValueError, match="missing value at row 7"):
        case.metric(true, spoiled(predicted, np.nan, float), sample_weight=np.arange(60) > 40)


@every_metric
def test_infinite_truth(case):
    true, predicted = case.data()
    with pytest.raises(ValueError, match=rf"^{names_of(case)[0]} has .* at row 7\b"):
        case.metric(spoiled(true, np.inf, float), predicted)


@pytest.mark.parametrize("case", cases("value", "label", "proba"), ids=repr)
def test_infinite_prediction(case):
    true, predicted = case.data()
    with pytest.raises(ValueError, match=rf"^{names_of(case)[1]} has .* at row 7\b"):
        case.metric(true, spoiled(predicted, np.inf, float))


@every_metric
def test_lengths_and_emptiness(case):
    true, predicted = case.data()
    first, second = names_of(case)
    with pytest.raises(ValueError, match=f"{first} has 60 rows but {second} has 59"):
        case.metric(true, predicted[1:])
    with pytest.raises(ValueError, match=f"{first} has 60 rows but {second} has 1,"):
        case.metric(true, predicted[:1])
    for empty in ([], true[:0]):
        with pytest.raises(ValueError, match=f"{first} is empty"):
            case.metric(empty, empty)


@every_metric
@pytest.mark.parametrize(
    "bad", [None, 3, "text", {1, 2}, iter([1, 2])], ids=lambda b: type(b).__name__
)
def test_what_is_not_an_array(case, bad):
    with pytest.raises(ValueError, match=f"^{names_of(case)[1]} is"):
        case.metric(case.data()[0], bad)


@every_metric
def test_bad_weights(case):
    ones = np.ones(60)
    for weights, message in (
        (spoiled(ones, -1, float), "sample_weight has a negative weight at row 7"),
        (spoiled(ones, np.nan, float), "sample_weight has a missing value at row 7"),
        (spoiled(ones, np.inf, float), "sample_weight has an infinite value at row 7"),
        (0 * ones, "sample_weight is zero everywhere"),
        (ones[1:], "sample_weight has 59"),
        (np.c_[ones, ones], "sample_weight has shape"),
    ):
        with pytest.raises(ValueError, match=message):
            case.metric(*case.data(), sample_weight=weights)


@pytest.mark.parametrize("case", cases("label"), ids=repr)
def test_scores_where_labels_are_wanted(case):
    true, predicted = case.data()
    with pytest.raises(ValueError, match=r"at row 7.* \(0.25\);.* (threshold|round)"):
        case.metric(true, spoiled(predicted, 0.25, float))


@pytest.mark.parametrize("case", cases("label", forms=["binary", "multiclass"]), ids=repr)
def test_text_against_numbers(case):
    true, predicted = case.data()
    with pytest.raises(ValueError, match="can never be equal"):
        case.metric(true, predicted.astype(str))
    with pytest.raises(ValueError, match=r"cannot be ordered .* at row 7"):
        case.metric(true, spoiled(predicted, "1", object).tolist())


@pytest.mark.parametrize("case", cases("proba"), ids=repr)
@pytest.mark.parametrize("value", [-1e-9, 1.000001])
def test_probabilities_outside_the_unit_interval(case, value):
    true, predicted = case.data()
    name = "y_prob" if case.name == "ece" else "y_proba"
    with pytest.raises(ValueError, match=rf"{name} has a value outside \[0, 1\] at row 7"):
        case.metric(true, spoiled(predicted, value, float))


@pytest.mark.parametrize("case", cases(forms=["binary"]), ids=repr)
def test_mistyped_pos_label(case):
    with pytest.raises(ValueError, match="pos_label is 2, but the labels seen are 0, 1"):
        ek.evaluate(*case.data(), case.metric, pos_label=2)


@every_metric
def test_options_of_the_wrong_kind(case):
    function = case.metric._record.function
    for name in list(inspect.signature(function).parameters)[2:]:
        if name not in ("y_pred", "pos_label", "ignore_label"):
            with pytest.raises(TypeError, match=name) as caught:
                function(*case.data(), **{**case.metric._options, name: "nonsense"})
            assert isinstance(caught.value, ValueError)
