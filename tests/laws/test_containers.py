"""Every metric gives the same value from every container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import evalkit as ek

from oracles import assert_same
from samples import CASES, cases


def in_pandas(array):
    return pd.Series(array) if array.ndim == 1 else pd.DataFrame(array)


def in_arrow(array):
    if array.ndim == 1:
        return pa.chunked_array([array[:9], array[9:]])
    return pa.table({f"c{at}": column.copy() for at, column in enumerate(array.T)})


CONTAINERS = {
    "list": np.ndarray.tolist,
    "tuple": tuple,
    "masked": np.ma.masked_array,
    "pandas": in_pandas,
    "pandas-nullable": lambda array: in_pandas(array).convert_dtypes(),
    "pandas-arrow": lambda array: in_pandas(array).convert_dtypes(dtype_backend="pyarrow"),
    "pandas-categorical": lambda array: in_pandas(array).astype("category"),
    "pandas-object": lambda array: in_pandas(array).astype(object),
    "pandas-of-lists": lambda array: pd.Series(array.tolist()),
    "polars": lambda array: (
        pl.Series(array) if array.ndim == 1 else pl.DataFrame(array, orient="row")
    ),
    "polars-of-lists": lambda array: pl.Series(array.tolist()),
    "arrow": in_arrow,
    "arrow-of-lists": lambda array: pa.array(array.tolist()),
}


def check(case, convert):
    data = *case.data(), np.arange(60) % 4 * 0.5
    expected = case.metric(*data[:2], sample_weight=data[2])
    true, predicted, weights = map(convert, data)
    assert_same(case.metric(true, predicted, sample_weight=weights), expected, rtol=1e-13)
    (value,) = ek.evaluate(true, predicted, case.metric, sample_weight=weights).values()
    assert_same(float(value), expected, rtol=1e-13)


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_containers(case, subtests):
    for name, convert in CONTAINERS.items():
        with subtests.test(name):
            check(case, convert)


@pytest.mark.parametrize("case", cases(forms=["binary", "multiclass", "values"]), ids=repr)
def test_a_column_vector_pairs_row_by_row(case):
    true, predicted = case.data()
    expected = case.metric(true, predicted)
    assert case.metric(true[:, None], predicted) == expected
    assert case.metric(true, pd.DataFrame(predicted)) == expected


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_torch(case):
    torch = pytest.importorskip("torch")
    check(case, torch.tensor)
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        check(case, lambda array, dtype=dtype: torch.tensor(array, dtype=dtype, requires_grad=True))


@pytest.mark.parametrize("case", CASES, ids=repr)
def test_reordered_pandas_index(case):
    true, predicted = map(in_pandas, case.data())
    expected = case.metric(true, predicted)
    with pytest.raises(ek.AmbiguousInputError, match="same keys in another order"):
        case.metric(true, predicted.set_axis(true.index[::-1]))
    weights = pd.Series(range(1, len(true) + 1), true.index[::-1])
    with pytest.raises(ek.AmbiguousInputError, match="sample_weight hold the same keys"):
        case.metric(true, predicted, sample_weight=weights)
    assert case.metric(true, predicted.set_axis(true.index + 5)) == expected
    shifted = true.set_axis(true.index + 1), predicted.set_axis(true.index + 5)
    if case.form in ("queries", "grades"):
        with pytest.raises(ek.AmbiguousInputError, match="hold different keys"):
            case.metric(*shifted)
    else:
        assert case.metric(*shifted) == expected
