"""Columns read through their own codes give what the same values in a list give."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evalkit as ek
from evalkit._inputs import categories, containers
from evalkit._inputs.labels import encode

pytestmark = pytest.mark.usefixtures("both_paths")

WORDS = ["pear", "", "Apple", "a\0b", "a\0c", "éclair", "a word of over twelve bytes"]
LEVELS = ["unused", *WORDS]


def in_chunks(values):
    parts = values[:1], [], values[1:]
    return pa.chunked_array([pa.array(part, pa.string()).dictionary_encode() for part in parts])


def with_repeated_levels(values):
    codes = [
        v if v is None else LEVELS.index(v) + len(LEVELS) * (i % 2) for i, v in enumerate(values)
    ]
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), LEVELS * 2)


CONTAINERS = {
    "pandas categorical": lambda v: pd.Series(pd.Categorical(v, LEVELS)),
    "pandas bare categorical": lambda v: pd.Categorical(v, LEVELS),
    "pandas index": lambda v: pd.CategoricalIndex(v, LEVELS),
    "pandas strings": lambda v: pd.Series(v, dtype="string[pyarrow]"),
    "pandas Arrow dictionary": lambda v: pd.Series(pd.arrays.ArrowExtensionArray(in_chunks(v))),
    "polars strings": lambda v: pl.Series(v, dtype=pl.String),
    "polars categorical": lambda v: pl.Series(["unused", *v], dtype=pl.Categorical)[1:],
    "polars enum": lambda v: pl.Series(v, dtype=pl.Enum(sorted(LEVELS))),
    "Arrow strings": lambda v: pa.array(["unused", *v], pa.string())[1:],
    "Arrow large strings": lambda v: pa.chunked_array([v[:1], v[1:]], pa.large_string()),
    "Arrow string views": lambda v: pa.array(v, pa.string_view()),
    "Arrow chunks": in_chunks,
    "Arrow repeated levels": with_repeated_levels,
}
each_container = pytest.mark.parametrize("make", CONTAINERS.values(), ids=CONTAINERS)
kinds = st.sampled_from(list(CONTAINERS.values()))


@each_container
@given(values=st.lists(st.sampled_from(WORDS), min_size=1, max_size=60))
def test_codes_equal_those_of_the_plain_values(make, values):
    column = categories.as_categorical(make(values))
    assert np.asarray(column).tolist() == values
    found, expected = categories.encode_column(column, "y"), encode(np.array(values, object), "y")
    assert found.classes == expected.classes
    assert found.codes.tolist() == expected.codes.tolist()


@pytest.mark.filterwarnings("ignore::evalkit.UndefinedMetricWarning")
@given(first=kinds, second=kinds, seed=st.integers(0, 99))
def test_two_sides_with_different_categories(first, second, seed):
    rng = np.random.default_rng(seed)
    y, p, by = ([WORDS[at] for at in rng.integers(low, low + 4, size=40)] for low in (0, 2, 3))
    options = {"metrics": ["f1", "mcc"], "ignore_label": "pear"}
    found = ek.evaluate(first(y), second(p), by=first(by), **options)
    assert found.to_dict() == ek.evaluate(y, p, by=by, **options).to_dict()
    assert ek.macro_f1(first(y), second(p)) == ek.macro_f1(y, p)


@each_container
def test_no_verb_converts_the_rows(make, monkeypatch):
    def only_short(data, name, convert=containers.to_numpy):
        assert len(data) < 40, name
        return convert(data, name)

    monkeypatch.setattr(containers, "to_numpy", only_short)
    y, p = make(WORDS[:4] * 10), make(WORDS[:2] * 20)
    keys = make([word for word in WORDS[:5] for _ in range(8)])
    assert ek.accuracy_score(y, p) == 0.5
    assert ek.cohen_kappa_score(y, p) == pytest.approx(1 / 3)
    with pytest.warns(UserWarning, match="clusters"):
        report = ek.evaluate(y, p, "accuracy", by=keys, clusters=keys, ci=0.9, n_resamples=20)
    assert report["accuracy"] == 0.5
    accumulator = ek.Accumulator("accuracy", ignore_label=WORDS[3])
    accumulator.update(y, p, by=keys)
    assert accumulator.result()["accuracy"] == pytest.approx(2 / 3)


@each_container
def test_a_null_is_refused_with_its_row(make):
    with pytest.raises(ValueError, match="y_pred has a missing value at row 2"):
        ek.accuracy_score(WORDS[:4], make(["pear", "", None, "pear"]))


def test_a_null_among_the_levels_is_refused_only_if_a_row_has_it():
    levels = pa.array(["a", None, "b"])
    assert ek.accuracy_score(pa.DictionaryArray.from_arrays([0, 2], levels), ["a", "a"]) == 0.5
    with pytest.raises(ValueError, match="missing value at row 1"):
        ek.accuracy_score(pa.DictionaryArray.from_arrays([0, 1], levels), ["a", "a"])


def test_a_level_that_is_no_label_is_refused_with_its_row():
    assert ek.accuracy_score(pd.Categorical([1.0, 2.0], [0.5, 1.0, 2.0]), [1, 1]) == 0.5
    with pytest.raises(ValueError, match=r"not a label at row 2 \(0.5\)"):
        ek.accuracy_score(pd.Categorical([1.0, 1.0, 0.5]), [1, 1, 1])


def test_levels_keep_their_type():
    days = [datetime.datetime(2024, 1, day) for day in (2, 1, 2, 1)]
    report = ek.evaluate(pd.Categorical([7, 7, 3, 3]), [7, 3, 3, 3], "mae", by=pd.Categorical(days))
    assert {key: group["mae"] for key, group in report.groups.items()} == {days[1]: 2, days[0]: 0}


def test_chunks_whose_levels_together_outgrow_their_index():
    narrow = pa.array(range(100), pa.int8())
    words = [[f"{side}{number}" for number in range(100)] for side in "ab"]
    column = pa.chunked_array([pa.DictionaryArray.from_arrays(narrow, own) for own in words])
    assert ek.accuracy_score(column, words[0] + words[1]) == 1


@pytest.mark.parametrize("n_levels", [3, 200])
def test_polars_texts_that_the_sample_misses(n_levels, monkeypatch):
    monkeypatch.setattr(categories, "_SAMPLED_ROWS", 30)
    values = [f"id {number % n_levels}" for number in range(601)] + ["rare"]
    assert np.asarray(categories.as_categorical(pl.Series(values))).tolist() == values


@given(st.sets(st.integers(-(2**63), 2**63 - 1), min_size=3, max_size=60), st.booleans())
def test_scattered_ids_are_coded_as_by_sorting(ids, is_unsigned):
    values = np.random.default_rng(0).choice(np.array(list(ids)), 400)
    values = values.view(np.uint64) if is_unsigned else values
    classes, codes = np.unique(values, return_inverse=True)
    found = encode(values, "id")
    assert (found.classes, found.codes.tolist()) == (classes.tolist(), codes.tolist())


KEYS = pl.DataFrame({"a": [1, 1, 1, 1], "b": ["x", "x", "y", "y"]})
STRUCTS = KEYS.to_struct()


@pytest.mark.parametrize(
    "keys",
    [
        STRUCTS,
        STRUCTS.to_arrow(),
        pa.chunked_array([STRUCTS[:1].to_arrow(), STRUCTS[1:].to_arrow()]),
        KEYS.to_dicts(),
        pd.Series(KEYS.to_dicts()),
    ],
    ids=type,
)
def test_the_fields_of_structs_are_the_columns_of_a_key(keys):
    y, p = [1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6]
    assert ek.evaluate(y, p, "mrr@2", query=keys)["mrr@2"] == 0.75
    assert list(ek.evaluate(y, p, "auc", by=keys).groups) == [(1, "x"), (1, "y")]


def test_records_with_other_fields_are_no_keys():
    with pytest.raises(ValueError, match="by has a key with other fields at row 1"):
        ek.evaluate([0, 1], [0, 1], "accuracy", by=[{"a": 1}, {"b": 1}])


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="this polars has no such type")
def test_ids_of_128_bits():
    ids = pl.Series([2**100, 2**100 + 1], dtype=pl.Int128)
    assert ek.accuracy_score(ids, [2**100] * 2) == 0.5
