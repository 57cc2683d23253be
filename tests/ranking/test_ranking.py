import functools
import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import evalkit as ek
from evalkit._core import query_rows

import strategies as draws
from oracles import agree, assert_same, quietly

pytestmark = pytest.mark.usefixtures("both_paths")

ITEMS = st.integers(0, 9)
QUERIES = st.lists(
    st.tuples(st.dictionaries(ITEMS, st.integers(-1, 3)), st.lists(ITEMS, max_size=9)),
    min_size=1,
    max_size=15,
)
AT_K = [
    (ek.map_at_k, {}),
    (ek.map_at_k, {"denominator": "relevant"}),
    (ek.precision_at_k, {}),
    (ek.recall_at_k, {}),
    (ek.mrr_at_k, {}),
    (ek.hit_rate_at_k, {}),
    (ek.ndcg_at_k, {}),
    (ek.ndcg_at_k, {"gain": "exponential"}),
]


def looped(grades, ranked, k):
    """One query's value for each entry of AT_K."""
    relevant = {item: grade for item, grade in grades.items() if grade > 0}
    if not relevant:
        return [math.nan] * len(AT_K)
    ranks = sorted(ranked.index(item) + 1 for item in relevant if item in ranked[:k])
    precisions = sum(found / rank for found, rank in enumerate(ranks, 1))

    def ndcg(gain):
        best = sorted(relevant.values(), reverse=True)[:k]
        found = sum(gain(relevant[ranked[rank - 1]]) / math.log2(rank + 1) for rank in ranks)
        return found / sum(gain(grade) / math.log2(r + 1) for r, grade in enumerate(best, 1))

    return [
        precisions / min(len(relevant), k),
        precisions / len(relevant),
        len(ranks) / k,
        len(ranks) / len(relevant),
        1 / ranks[0] if ranks else 0,
        float(bool(ranks)),
        ndcg(lambda grade: grade),
        ndcg(lambda grade: 2**grade - 1),
    ]


@pytest.mark.parametrize("longest_compared", [0, 32], ids=["searched", "compared"])
@given(QUERIES, st.integers(1, 10), st.data())
def test_at_k_against_plain_loops(longest_compared, queries, k, data):
    actual, predicted = zip(*queries)
    weights = data.draw(draws.weights(len(queries)))
    expected = np.array([looped(*query, k) for query in queries], float).T
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(query_rows, "LONGEST_COMPARED_LIST", longest_compared)
        for (function, options), values in zip(AT_K, expected):
            assert_same(quietly(function, actual, predicted, k, average=False, **options), values)
            mean = quietly(function, actual, predicted, k, sample_weight=weights, **options)
            counted = ~np.isnan(values) * (1 if weights is None else np.asarray(weights))
            total = np.nan_to_num(values) @ counted
            assert_same(mean, total / counted.sum() if counted.any() else math.nan)


@given(
    st.lists(st.tuples(st.lists(ITEMS, min_size=1), st.lists(ITEMS)), min_size=1, max_size=9),
    st.sampled_from([int, str, float, lambda i: i - 25, lambda i: i * 2**59, lambda i: 2**63 + i]),
    st.sampled_from([list, tuple, np.array, pd.Series]),
)
def test_items_of_any_type_in_any_collection(queries, rename, container):
    queries = [*queries, ([1], [2, 1]), ([3, 4], [])]  # so that it is not like grades or padding
    expected = np.mean([looped(dict.fromkeys(a, 1), p, 5)[0] for a, p in queries])
    actual, predicted = ([container([*map(rename, row)]) for row in side] for side in zip(*queries))
    assert_same(ek.map_at_k(actual, predicted, 5), expected)
    assert_same(ek.map_at_k([set(row) for row in actual], predicted, 5), expected)


ACTUAL, PREDICTED = [[0], [4, 7]], [[3, 0, 9], [7, -1, 4]]
MATRIX = sparse.coo_array(([1, 1, 1, 0], ([0, 1, 1, 1], [0, 4, 7, 2])), shape=(2, 8))


@pytest.mark.parametrize(
    "predicted", [list, np.array, pd.DataFrame, pd.Series, pl.Series, pa.array]
)
@pytest.mark.parametrize(
    "actual",
    [
        *(MATRIX.asformat(layout) for layout in ("coo", "csr", "csc", "dok")),
        pd.Series(ACTUAL),
        pl.Series(ACTUAL),
        pa.array(ACTUAL),
        [{0: 2, 3: 0}, {4, 7}],
        [range(1), frozenset([4, 7])],
    ],
    ids=lambda actual: type(actual).__name__,
)
def test_containers(actual, predicted):
    assert ek.map_at_k(actual, predicted(PREDICTED), 3) == pytest.approx(2 / 3)


def test_dicts_pair_by_query():
    actual, predicted = {"u": [1], "v": [2]}, {"v": [9, 2], "u": [1]}
    assert ek.map_at_k(actual, predicted, average=False).tolist() == [1, 0.5]
    assert ek.map_at_k(actual, predicted, sample_weight={"v": 3, "u": 1}) == 0.625


def test_queries_with_nothing_relevant():
    queries = [[1], []], [[9, 1], [5]]
    assert ek.map_at_k(*queries) == 0.5
    assert ek.map_at_k(*queries, empty="zero") == 0.25
    assert ek.map_at_k(*queries, empty="one") == 0.75
    assert_same(ek.map_at_k(*queries, average=False), [0.5, math.nan])
    for average in (True, False):
        with pytest.raises(ValueError, match="actual has no relevant item at row 1"):
            ek.map_at_k(*queries, empty="raise", average=average)
    with pytest.warns(ek.UndefinedMetricWarning, match="Every query"):
        assert math.isnan(ek.map_at_k([[]], [[1]]))


@pytest.mark.parametrize(
    ("actual", "predicted", "message"),
    [
        ([[1]], [["1"]], "can never be equal"),
        ([[1], [2]], [[1], [0.7, 0.2]], "predicted has a value that is not a label at row 1"),
        ([["a"]], ["a b"], "predicted has a single value .* row 0"),
        ([1, 2], [[1], [2]], "actual has a single value .* row 0"),
        ([[1], None], [[1], [2]], "actual has a missing value at row 1"),
        ([[1]], [{1, 2}], "no ranking"),
        ([{1: 1}, {2: math.nan}], [[1], [2]], "actual has a missing value at row 1"),
        ([{1: "high"}], [[1]], "not a real number"),
        ({"u": [1]}, [[1]], "two dicts or two lists"),
        ({"u": [1], "v": [1]}, {"u": [1]}, r"actual has queries that predicted lacks \('v'\)"),
        ({"u": [1]}, {"u": [1], "v": [1]}, r"predicted has queries that actual lacks \('v'\)"),
        (np.eye(3, dtype=int), [[1], [2], [0]], "dense matrix of 0 and 1"),
    ],
)
def test_bad_queries(actual, predicted, message):
    with pytest.raises(ValueError, match=message):
        ek.map_at_k(actual, predicted)


TRUTH = {"user": ["b", "a", "a", "a", "c"], "item": [1, 2, 3, 2, 4], "grade": [1, 2, 0, 2, 3]}
SCORED = {"user": ["a", "d", "a", "b", "a"], "item": [9, 1, 3, 1, 2], "s": [0, 5, 7, 1, 7]}
COLUMNS = {"query": "user", "item": "item", "score": "s"}


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_from_table(table):
    scored = table(SCORED | {"s": np.array(SCORED["s"], np.uint8)})
    actual, predicted = ek.ranking.from_table(table(TRUTH), scored, **COLUMNS, ties="first")
    assert actual == {"a": {2, 3}, "b": {1}, "c": {4}, "d": set()}
    assert predicted == {"a": [3, 2, 9], "b": [1], "c": [], "d": [1]}
    graded, _ = ek.ranking.from_table(table(TRUTH), scored, **COLUMNS, grade="grade")
    assert graded == {"a": {2: 2, 3: 0}, "b": {1: 1}, "c": {4: 3}, "d": {}}


@pytest.mark.parametrize(
    ("truth", "scored", "message"),
    [
        (TRUTH, {"user": ["a"], "item": [1]}, "scored has no column 's'; it has 'user', 'item'"),
        (TRUTH, SCORED | {"s": [1, 2, None, 4, 5]}, r"scored\['s'\] has a missing value at row 2"),
        (TRUTH, SCORED | {"user": [1, 2, 3, 4, 5]}, "can never be equal"),
        (TRUTH | {"grade": [1, 2, 0, 1, 3]}, SCORED, "different grade .* at row 3"),
        (TRUTH | {"item": [1]}, SCORED, "has 5 rows"),
        ([1, 2], SCORED, "pass a data frame"),
    ],
)
def test_bad_tables(truth, scored, message):
    with pytest.raises(ValueError, match=message):
        ek.ranking.from_table(truth, scored, **COLUMNS, grade="grade")


@given(st.integers(1, 15), st.integers(2, 6), st.none() | st.integers(1, 7), st.data())
def test_dcg_and_ndcg(n, width, k, data):
    grades = data.draw(draws.codes((n, width), 4)) - data.draw(st.sampled_from([0, 0.5]))
    scores = data.draw(draws.scores((n, width)))
    options = {"k": k, "sample_weight": data.draw(draws.weights(n))}
    agree("dcg_score", grades, scores, log_base=data.draw(st.sampled_from([2, 10])), **options)
    agree("ndcg_score", grades, scores, **options)
    untied = scores.argsort(axis=1)
    agree("ndcg_score", grades, untied, ignore_ties=True, **options)


def test_one_document_per_query():
    assert ek.ndcg_score([[2], [0]], [[0.3], [0.9]]) == 0.5


@pytest.mark.parametrize(
    "name", ["coverage_error", "label_ranking_average_precision_score", "label_ranking_loss"]
)
@given(draws.indicator_pairs(), st.data())
def test_label_ranking(name, labels, data):
    true = labels[0]
    scores, weights = data.draw(draws.scores(true.shape)), data.draw(draws.weights(len(true)))
    agree(name, true, scores, sample_weight=weights)
    assert getattr(ek, name)(sparse.csr_array(true), scores) == getattr(ek, name)(true, scores)


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        ([1, 0], [0.1, 0.2], "{1} has a single value"),
        ({"a": [1], "b": [2]}, {"a": [1]}, "{0} has queries that {1} lacks"),
        ({"a": [1]}, [[1]], "Only one of {0} and {1}"),
        ([{1: math.inf}], [[1]], "{0} has an infinite grade"),
    ],
)
def test_an_error_names_the_argument_of_the_function_that_was_called(true, predicted, message):
    with pytest.raises(ValueError, match=message.format("actual", "predicted")):
        ek.map_at_k(true, predicted, k=2)
    for verb in (functools.partial(ek.evaluate, metrics="map@2"), ek.Accumulator("map@2").update):
        with pytest.raises(ValueError, match=message.format("y_true", "y_pred")):
            verb(true, predicted)
