import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import evalkit as ek

TEXT_COLUMNS = [
    list,
    lambda v: np.array(v, np.dtypes.StringDType(na_object=None)),
    pd.Series,
    pd.Index,
    pd.Categorical,
    lambda v: pd.Series(v, dtype="string"),
    lambda v: pd.Series(v, dtype=object),
    pl.Series,
    lambda v: pl.Series(v, dtype=pl.Categorical),
    lambda v: pl.Series(v, dtype=pl.Enum(["z", "b", "a"])),
    pa.array,
    lambda v: pa.array(v).dictionary_encode(),
    lambda v: pa.chunked_array([v]).dictionary_encode(),
]
INTEGER_COLUMNS = [
    list,
    lambda v: np.array(v, object),
    lambda v: pd.Series(v, dtype="Int64"),
    lambda v: pd.Series(v, dtype="int64[pyarrow]"),
    lambda v: pd.DataFrame({"id": pd.array(v, dtype="UInt64")}),
    lambda v: pd.Series(v, dtype="Int64").astype("category"),
    pl.Series,
    lambda v: pl.DataFrame({"id": v}),
    pa.array,
]


@pytest.mark.parametrize("column", TEXT_COLUMNS)
def test_text_columns(column):
    assert ek.confusion_matrix(column(["b", "a", "b"]), ["b", "a", "a"]).tolist() == [
        [1, 0],
        [1, 1],
    ]
    with pytest.raises(ValueError, match="y_true has a missing value at row 1"):
        ek.accuracy_score(column(["b", None, "b"]), ["b", "a", "a"])


@pytest.mark.parametrize("column", INTEGER_COLUMNS)
def test_64_bit_integers_keep_their_identity(column):
    big = 2**60
    assert ek.accuracy_score(column([big + 1, big + 2]), column([big + 2, big + 2])) == 0.5
    assert ek.roc_auc_score([0, 1], column([big + 1, big + 2])) == 1
    with pytest.raises(ValueError, match="y_score has a missing value at row 1"):
        ek.roc_auc_score([0, 1], column([big, None]))


def test_integers_that_no_one_dtype_holds():
    assert ek.accuracy_score([-1, 2**63 + 1, 2**70], [-1, 2**63 + 2, 2**70 + 1]) == 1 / 3
    assert ek.accuracy_score(np.array([2**60 + 1, 5]), np.array([2**60, 5], np.uint64)) == 0.5
    assert ek.accuracy_score(np.array([2**60 + 1, 5]), np.array([2.0**60, 5])) == 0.5


def test_nan_beside_strings_is_not_a_class():
    for labels in (["a", np.nan], [np.nan, "a"]):
        with pytest.raises(ValueError, match="missing value"):
            ek.accuracy_score(labels, ["a", "a"])


def test_less_common_values():
    days = np.array(["2024-01-01", "2024-01-02"], "M8[D]")
    assert ek.accuracy_score(days, days[[0, 0]].astype("M8[ns]")) == 0.5
    assert ek.mean_absolute_error([Decimal("1.5"), Decimal(2)], pl.Series([Decimal(1)] * 2)) == 0.75
    assert ek.roc_auc_score(pd.Series([True, None, False]).dropna(), [0.8, 0.5]) == 1
    with pytest.raises(ValueError, match="not a real number"):
        ek.mean_absolute_error([datetime.timedelta(1)], [1])
    with pytest.raises(TypeError, match="bytes"):
        ek.accuracy_score([b"a"], [b"a"])


def test_shapes_that_fit_no_metric():
    with pytest.raises(ValueError, match=r"y_true has shape \(2, 2, 2\)"):
        ek.accuracy_score(np.ones((2, 2, 2)), np.ones((2, 2, 2)))
    with pytest.raises(ValueError, match="different lengths, first at row 2"):
        ek.f1_score([[1], [2], [1, 2]], [[1], [2], [1]], average="macro")
    with pytest.raises(ValueError, match="y_pred is a matrix but y_true has one label per row"):
        ek.accuracy_score([0, 1], np.eye(2))


def test_sparse_input_is_read_by_value_and_left_alone():
    matrix = sparse.csr_array(([1, 0, 0.5, 0.5], [1, 0, 0, 0], [0, 2, 4]), shape=(2, 2))
    assert ek.accuracy_score(matrix, [[0, 1], [1, 0]]) == 1
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 0, 0.5, 0.5], [1, 0, 0, 0])
    with pytest.raises(ValueError, match="y_true has a value that is not 0 or 1 at row 0"):
        ek.accuracy_score(2 * matrix, matrix)


def test_outputs_pair_by_their_names():
    table = pd.DataFrame({"width": [1, 2], "height": [30, 40]})
    assert ek.mean_absolute_error(table, table[["height", "width"]]) == 0


class OnlyAnArray:
    """Has a shape, but can be neither indexed nor iterated."""

    def __init__(self, values):
        self.values, self.shape = values, values.shape

    def __len__(self):
        return len(self.values)

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize(
    "score",
    [
        ek.log_loss,
        lambda y, p: ek.evaluate(y, p, "accuracy", by=y).to_floats(),
        lambda y, p: ek.tune_threshold(y, p, "f1", folds=None).threshold,
    ],
)
def test_what_only_converts_to_an_array(score):
    y, p = np.array([0, 1, 1, 0]), np.array([0.2, 0.7, 0.4, 0.3])
    assert score(OnlyAnArray(y), OnlyAnArray(p)) == score(y, p)
