"""`query=`: ranking metrics from a row for each query and item."""

import itertools
import json
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

import evalkit as ek

pytestmark = pytest.mark.filterwarnings(
    "ignore:Every query has no relevant", "ignore:Undefined, so"
)

FORMS = [
    "map@{}",
    "map@{}(denominator=relevant)",
    "ndcg@{}",
    "ndcg@{}(gain=exponential)",
    "precision@{}",
    "recall@{}(empty=one)",
    "mrr@{}",
    "hit_rate@{}",
]


def at(k):
    return [form.format(k) for form in FORMS]


def as_lists(grades, scores, query):
    """By a stable sort of each query's rows."""
    actual, predicted = [], []
    for key in np.unique(query):
        rows = np.flatnonzero(query == key).tolist()
        actual.append({row: grades[row].item() for row in rows})
        retrieved = [row for row in rows if scores[row] > -np.inf]
        predicted.append(sorted(retrieved, key=lambda row: -scores[row].item()))
    return actual, predicted


def table(seed=0, n=300, n_queries=12):
    rng = np.random.default_rng(seed)
    query, grade = rng.integers(n_queries, size=n), rng.choice(3, n, p=[0.7, 0.2, 0.1])
    scores = {name: (grade + rng.normal(size=n)).round(1) for name in ("score", "other")}
    sides = {"weight": 1.0 + query % 3, "country": np.where(query % 2, "fr", "jp")}
    return pd.DataFrame(
        {"user": [f"u{key:02}" for key in query], "grade": grade, **scores, **sides}
    )


GRADES = st.sampled_from(
    [[0, 1], [0, 0, 0, 1, 2, 3], [0, 0.5, 2.5], [-1, 0, 1], [0, 900], [False, True]]
)


@pytest.mark.usefixtures("both_paths")
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.uint8, bool])
@given(seed=st.integers(0, 999), k=st.integers(1, 12), grades=GRADES, n_queries=st.integers(1, 30))
def test_in_the_tables_order_it_equals_the_lists(dtype, seed, k, grades, n_queries):
    rng = np.random.default_rng(seed)
    query = (rng.random(200) ** 3 * n_queries).astype(int) * 10**12  # one is far the longest
    grade, score = rng.choice(grades, 200), rng.integers(rng.choice([2, 9, 250]), size=200)
    score = score.astype(dtype)
    if score.dtype.kind == "f":
        score = (
            rng.choice([-np.inf, np.inf, -4, 0], 200, p=[0.1, 0.02, 0.4, 0.48]).astype(dtype)
            + score
        )
    found = ek.evaluate(grade, score, at(k), query=query, ties="first")
    expected = ek.evaluate(*as_lists(grade, score, query), at(k))
    assert (dict(found), found.n_rows) == (
        pytest.approx(dict(expected), nan_ok=True),
        expected.n_rows,
    )


@given(
    rows=st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from([-np.inf, 0, 1, 1])), min_size=1, max_size=6
    ),
    k=st.integers(1, 6),
)
def test_tied_scores_give_the_mean_over_all_their_orders(rows, k):
    orders = np.array(list(itertools.permutations(rows)))
    query = np.arange(len(orders)).repeat(len(rows))
    expected = ek.evaluate(*as_lists(*orders.reshape(-1, 2).T, query), at(k))
    found = ek.evaluate(*orders[0].T, at(k), query=[0] * len(rows))
    assert dict(found) == pytest.approx(dict(expected), abs=1e-12, nan_ok=True)


@pytest.mark.usefixtures("both_paths")
@given(seed=st.integers(0, 999), k=st.integers(1, 30))
def test_a_query_scores_as_it_does_alone_in_any_order(seed, k):
    t = table(seed, 120, 4).round({"score": 0})
    report = ek.evaluate(t.grade, t.score, at(k), query=t.user, by=t.user)
    for user, own in t.sample(frac=1, random_state=seed).groupby("user"):
        alone = ek.evaluate(own.grade, own.score, [*at(k), "dcg"], query=own.user)
        if own.grade.any():
            assert dict(report.groups[user]) == pytest.approx({key: alone[key] for key in report})


def test_a_constant_model_scores_as_chance_does_in_one_huge_query():
    n = 100_000
    grade = np.arange(n) == 0
    report = ek.evaluate(
        grade, np.zeros(n), [f"mrr@{n}", f"map@{n}", "hit_rate@10"], query=np.ones(n)
    )
    chance = np.mean(1 / np.arange(1, n + 1))
    assert list(report.values()) == pytest.approx([chance, chance, 10 / n], rel=1e-10)


@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize(("name", "lowest"), [("ndcg", 0), ("dcg", -1)])
def test_dcg_equals_scikit_learns_on_the_matrices(name, lowest, k):
    rng = np.random.default_rng(0)
    grades, scores = rng.integers(lowest, 3, (20, 9)), rng.integers(4, size=(20, 9))
    grades[0], weights, rows = 0, rng.random(20), rng.permutation(180)
    report = ek.evaluate(
        grades.ravel()[rows],
        scores.ravel()[rows],
        {"it": ek.metric(name, k=k), "map": "map@2"},
        query=rows // 9,
        sample_weight=weights[rows // 9],
    )
    expected = getattr(sk, f"{name}_score")(grades, scores, k=k, sample_weight=weights)
    assert report["it"] == pytest.approx(expected)


def test_weights_groups_clusters_and_intervals_are_those_of_the_queries():
    t = table(n=2000, n_queries=90)
    users = t.groupby("user").first().reset_index()
    lists = {
        m: as_lists(*(t[c].to_numpy() for c in ("grade", m, "user"))) for m in ("score", "other")
    }

    def sides(rows):
        return {"sample_weight": rows.weight, "clusters": rows.user, "ci": 0.9, "n_resamples": 200}

    long = {"query": t.user, "ties": "first", **sides(t)}
    found = ek.evaluate(t.grade, t.score, "map@5", by=t.country, **long)
    expected = ek.evaluate(*lists["score"], "map@5", by=users.country, **sides(users))
    pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas())
    found = ek.compare(t.grade, t[["score", "other"]], "ndcg@5", **long)["other"]
    models = {name: ranked for name, (_, ranked) in lists.items()}
    expected = ek.compare(lists["score"][0], models, "ndcg@5", **sides(users))["other"]
    assert (found.low, found.p_value) == pytest.approx((expected.low, expected.p_value))


def test_the_default_metrics_and_the_heading():
    report = ek.evaluate([1, 0, 0, 1, 0], [3, 2, 1, 5, 4], query=list("aaabb"))
    assert list(report)[:2] == ["map@3", "ndcg@3"]
    assert str(report).splitlines()[:2] == ["Ranking, 2 queries", "Tied scores share their places"]


def test_a_query_may_have_several_columns_in_any_container():
    t = table()
    frame, keys = pl.from_pandas(t), t.user + (t.other > 0).astype(str)
    both = frame.select("user", pl.col("other") > 0)
    found = ek.evaluate(frame["grade"], frame["score"], at(3), query=both)
    assert dict(found) == pytest.approx(dict(ek.evaluate(t.grade, t.score, at(3), query=keys)))


def test_padding_leaves_before_the_queries_are_formed():
    data = [0, -1, 1, -1], [0.9, 0.8, 0.7, 0.1]
    report = ek.evaluate(*data, "mrr@2", query=[1, 1, 1, 2], by=list("aaab"), ignore_label=-1)
    assert (report["mrr@2"], report.n_rows, report.n_ignored, list(report.groups)) == (
        0.5,
        1,
        2,
        ["a"],
    )


def test_a_metric_of_your_own_gets_positions_in_the_table():
    def first_price(actual, predicted, price):
        assert all(set(grades) <= set(ranked) for grades, ranked in zip(actual, predicted))
        return np.mean([price[ranked[0]] for ranked in predicted])

    price = [1, 2, 4, 8, 16]
    own = ek.metric(first_price, name="own", greater_is_better=True, needs="ranking", price=price)
    data, keys = ([-1, 0, 1, 1, 0], [9, 5, 5, 7, 6], own), list("aabab")
    report = ek.evaluate(*data, query=keys, by=keys, ignore_label=-1)
    assert [report["own"], *(group["own"] for group in report.groups.values())] == [12, 8, 16]
    with pytest.raises(ValueError, match="ties='first'"):
        ek.evaluate(*data, query=[0] * 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sample_weight": [1, 1, 2, 3]}, "sample_weight differs .* query 'b'"),
        ({"by": [1, 2, 3, 3]}, "by differs .* query 'a'"),
        ({"clusters": [1, 2, 3, 3], "ci": 0.9}, "clusters differs .* query 'a'"),
        ({"query": ["a", None, "b", "b"]}, "query has a missing value at row 1"),
        ({"query": ["a", "b"]}, "4 rows but query has 2"),
        ({"query": "user"}, "pass the column itself"),
        ({"y_pred": [0.1, np.nan, 0, 0]}, "y_pred has a missing value at row 1"),
        ({"y_true": [1, np.inf, 0, 0]}, "y_true has an infinite value at row 1"),
        ({"y_true": list("xyxy")}, "y_true has a value that is not a real number"),
        ({"y_pred": np.eye(4)}, "one score in each row"),
        ({"y_true": [{1}] * 4}, "one grade in each row"),
        ({"y_true": [1, 0, -1, 0], "metrics": "ndcg"}, "out of range at row 2"),
        ({"metrics": "auc"}, "by="),
        ({"task": "binary", "metrics": None}, "query is for ranking"),
        ({"threshold": 0.5}, "threshold has no meaning"),
        ({"input": "label"}, "no meaning for ranking"),
        ({"input": "proba", "y_pred": [-np.inf, 0, 1, 2]}, "row 3"),
        ({"ties": "last"}, "ties must be"),
        ({"query": None, "ties": "first", "metrics": "auc"}, "without query="),
        ({"query": None}, "query="),
        ({"query": None, "by": list("aabb")}, "query="),
        ({"query": None, "y_pred": np.full((4, 1), 0.5)}, "query="),
        ({"query": None, "metrics": "ndcg"}, "query="),
    ],
)
@pytest.mark.parametrize("in_a_batch", [False, True])
def test_refusals(changes, message, in_a_batch):
    data = {"y_true": [1, 0, 0, 1], "y_pred": [0.9, 0.2, 0.4, 0.3], "query": list("aabb")}
    arguments = {**data, "metrics": "map@2", **changes}

    def run():
        if not in_a_batch:
            return ek.evaluate(**arguments)
        names = {*data, "sample_weight", "by", "clusters"} & arguments.keys()
        batch = {name: arguments.pop(name) for name in names}
        return ek.Accumulator(**arguments).update(**batch)

    with pytest.raises(ValueError, match=message):
        run()


def test_a_query_without_a_relevant_item_is_named():
    accumulator = ek.Accumulator("map@2(empty='raise')")
    accumulator.update([0, 1], [0.5, 0.5], query=["a", "b"])
    with pytest.raises(ValueError, match="for the query 'a'"):
        accumulator.result()
    accumulator.update([1], [0.1], query=["a"])
    assert list(accumulator.result().values()) == [0.75]


@pytest.mark.parametrize("ties", ["average", "first"])
@pytest.mark.parametrize(
    "metrics", [at(2), None, ["ndcg", "map@1"]], ids=["at K", "default", "all"]
)
@given(seed=st.integers(0, 999), size=st.integers(20, 200))
def test_batches_join_a_query_that_is_split(ties, metrics, seed, size):
    t = table(seed).round({"score": seed % 2})
    t.loc[t.other < -1, "score"] = -np.inf
    parts = []
    for start in range(0, len(t), size):
        b, part = t[start : start + size], ek.Accumulator(metrics, ties=ties)
        part.update(b.grade, b.score, b.weight, b.country, query=b.user)
        parts.append(part)
    stored = ek.from_dict(json.loads(json.dumps(sum(parts[:-1]).to_dict())))
    found = (stored + pickle.loads(pickle.dumps(parts[-1]))).result()
    options = {"query": t.user, "ties": ties, "sample_weight": t.weight, "by": t.country}
    assert found.to_dict() == ek.evaluate(t.grade, t.score, metrics, **options).to_dict()


def test_batches_keep_only_the_rows_that_can_matter():
    rng, accumulator = np.random.default_rng(0), ek.Accumulator("ndcg@3")
    for _ in range(20):
        accumulator.update(rng.random(5000) < 0.001, rng.random(5000), query=np.arange(5000) % 10)
    assert len(pickle.dumps(accumulator)) < 5000
    assert (accumulator.n_rows, accumulator.result().n_rows) == (100_000, 10)


def test_batches_that_disagree_are_refused():
    accumulator = ek.Accumulator("mrr@1")
    accumulator.update([1, 0], [0.9, 0.8], [1, 1], query=["a", "a"])
    with pytest.raises(ValueError, match="Some batches have query"):
        accumulator.update([[1]], [[1]])
    with pytest.raises(ValueError, match="can never be equal"):
        accumulator.update([1], [0.5], query=[7])
    accumulator.update([0], [0.1], [2], query=["a"])
    with pytest.raises(ValueError, match="sample_weight differs"):
        ek.from_dict(accumulator.to_dict()).result()


def test_dask_partitions_may_split_queries():
    t = table(n=3000, n_queries=60)
    lazy = dd.from_pandas(t, npartitions=5)
    found, expected = (
        ek.evaluate(d.grade, d.score, "map@9", query=d.user, ci=0.9, n_resamples=100)
        for d in (lazy, t)
    )
    assert found.to_dict() == expected.to_dict()


def test_more_queries_than_sixteen_bits_hold():
    query = np.random.default_rng(0).permutation(np.arange(140_000) // 2)
    score = np.arange(140_000.0)
    is_last = score == pd.Series(score).groupby(query).transform("max")
    assert ek.evaluate(is_last == (query < 35_000), score, "mrr@2", query=query)["mrr@2"] == 0.75


@pytest.mark.usefixtures("both_paths")
def test_scores_that_only_64_bits_tell_apart():
    steps, query = np.arange(200), np.arange(200) % 2
    for score in (2**62 + steps, 1 + steps * 1e-15, -1e300 + steps * 1e290, steps * 1e-300):
        assert ek.evaluate(steps >= 198, score, "mrr@1", query=query)["mrr@1"] == 1
