import copy
import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import evalkit as ek
from evalkit._verbs.streaming import kept_rows as tables
from evalkit._verbs.streaming import piles

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=600)
P = ((Y + RNG.normal(size=600) + 3) / 7).clip(0.01, 0.99).round(2)
BY = RNG.integers(3, size=600)


def fed(metrics, *columns, n_batches=7, clusters=None, **options):
    accumulator = ek.Accumulator(metrics, **options)
    for rows in np.array_split(np.arange(len(columns[0])), n_batches):
        batch = (None if column is None else column[rows] for column in columns)
        accumulator.update(*batch, clusters=None if clusters is None else clusters[rows])
    return accumulator


def through_json(accumulator):
    return ek.from_dict(json.loads(json.dumps(accumulator.to_dict(), allow_nan=False)))


def test_it_prints_what_evaluate_prints_at_any_time():
    accumulator, metrics = ek.Accumulator(["auc", "f1", "log_loss"]), ["auc", "f1", "log_loss"]
    for stop in (200, 400, 600):
        rows = slice(stop - 200, stop)
        accumulator.update(Y[rows], P[rows], by=pd.Series(BY[rows], name="site"))
        expected = ek.evaluate(Y[:stop], P[:stop], metrics, by=pd.Series(BY[:stop], name="site"))
        assert str(accumulator.result()) == str(expected)
    assert repr(accumulator) == "<Accumulator of 'auc', 'f1', 'log_loss': 600 rows>"
    accumulator.reset()
    with pytest.raises(ValueError, match="No rows"):
        accumulator.result()
    accumulator.update([0, 1], [0.2, 0.9])
    assert accumulator.result()["f1"] == 1


@pytest.mark.parametrize("by", [None, BY])
def test_closed_form_intervals_need_no_rows(by):
    metrics = ["auc", "accuracy", "precision"]
    accumulator = through_json(fed(metrics, Y, P, None, by, ci=0.9))
    assert str(accumulator.result()) == str(ek.evaluate(Y, P, metrics, by=by, ci=0.9))
    many = sum([accumulator] * 100)
    assert len(pickle.dumps(many)) < 1.1 * len(pickle.dumps(accumulator))
    expected = ek.evaluate(np.tile(Y, 100), np.tile(P, 100), "auc", ci=0.9)["auc"]
    assert many.result()["auc"].stderr == pytest.approx(expected.stderr)


def test_metrics_of_labels_bootstrap_their_cells():
    assert str(fed("mcc", Y, P, ci=0.9).result()) == str(ek.evaluate(Y, P, "mcc", ci=0.9))
    found, expected = (
        fed("mcc", Y, P, None, BY, ci=0.9).result(),
        ek.evaluate(Y, P, "mcc", by=BY, ci=0.9),
    )
    assert found.groups[1]["mcc"].stderr == pytest.approx(expected.groups[1]["mcc"].stderr, rel=0.1)


def first_error(y_true, y_pred, sample_weight=None):
    return y_pred[0] - y_true[0] + len(y_true)


@pytest.mark.parametrize(
    ("metrics", "weights", "options"),
    [
        (["log_loss", "f1"], None, {"ci": 0.9, "n_resamples": 50}),
        (["auc", "f1"], P, {"ci": 0.9, "n_resamples": 50}),
        ("f1", None, {"ci": 0.9, "n_resamples": 50, "clusters": np.arange(600) % 40}),
        ([ek.metric(first_error, greater_is_better=False, needs="score"), "f1"], P, {}),
    ],
    ids=["loss", "weights", "clusters", "own"],
)
def test_what_needs_the_rows_keeps_them(metrics, weights, options):
    accumulator = pickle.loads(pickle.dumps(fed(metrics, Y, P, weights, **options)))
    expected = ek.evaluate(Y, P, metrics, sample_weight=weights, **options)
    assert accumulator.result().to_dict() == expected.to_dict()


def test_queries_by_key_or_sparse_and_with_intervals():
    actual, ranked = {q: {q % 3, 4} for q in range(30)}, {q: [4 * (q % 2), 1] for q in range(30)}
    matrix = sparse.csr_array([[int(item in row) for item in range(5)] for row in actual.values()])
    for options in ({}, {"ci": 0.9, "n_resamples": 50}):
        accumulator = ek.Accumulator("map@2", **options)
        accumulator.update(
            {q: actual[q] for q in range(10)}, {q: ranked[q] for q in range(9, -1, -1)}
        )
        accumulator.update(matrix[10:], np.array(list(ranked.values()))[10:])
        assert str(through_json(accumulator).result()) == str(
            ek.evaluate(actual, ranked, "map@2", **options)
        )


@pytest.mark.parametrize(
    "last", [([[2], []], [[2, 0], [1]]), ([[1, 1]], [[0, 1]])], ids=["lists", "indicators"]
)
def test_rows_that_could_be_lists_or_indicators_wait_for_more(last):
    first = [[0, 1], [1, 0]], [[1, 0], [1, 0]]
    accumulator = ek.Accumulator("micro_f1")
    accumulator.update(*first)
    assert accumulator.result()["micro_f1"] == ek.micro_f1(*first)
    other = ek.Accumulator("micro_f1")
    other.update(*last)
    merged = [other + accumulator, accumulator + other]
    accumulator.update(*last)
    for found in (accumulator, *merged):
        assert found.result()["micro_f1"] == ek.micro_f1(first[0] + last[0], first[1] + last[1])


def test_ordered_categoricals_keep_their_scale():
    kind = pd.CategoricalDtype(["low", "mid", "high", "top"], ordered=True)
    true, predicted = (pd.Series(kind.categories[c], dtype=kind) for c in (BY, (BY + Y) % 3 + Y))
    found = through_json(fed("qwk", true, predicted)).result()["qwk"]
    assert found == pytest.approx(ek.quadratic_weighted_kappa(true, predicted))


@pytest.mark.parametrize("n_batches", [1, 3])
@pytest.mark.parametrize("others", [{}, {"arm": np.arange(600) % 2}])
@pytest.mark.parametrize(
    "metrics", [["accuracy", "auc", "brier"], ["median_ae", "mae"], ["f1"], ["auc"]]
)
def test_groups_in_an_order_of_their_own_keep_their_values(metrics, others, n_batches):
    levels = pd.Categorical.from_codes(BY, ["low", "mid", "high"], ordered=True)
    by = pd.DataFrame({"level": levels, **others})
    accumulator = ek.Accumulator(metrics)
    for rows in np.array_split(np.arange(600), n_batches):
        accumulator.update(Y[rows], P[rows], by=by.iloc[rows])
    expected = ek.evaluate(Y, P, metrics, by=by).groups
    for found in (accumulator.result().groups, through_json(accumulator).result().groups):
        assert list(found) == sorted(expected)
        for key in expected:
            assert dict(found[key]) == pytest.approx(dict(expected[key]))


def test_a_batch_without_weights_counts_once_and_one_may_weigh_nothing():
    accumulator = ek.Accumulator(["auc", "f1", "brier"])
    accumulator.update(Y[:9], P[:9], np.zeros(9))
    with pytest.raises(ValueError, match="zero everywhere"):
        accumulator.result()
    accumulator.update(Y[9:99], P[9:99])
    accumulator.update(Y[99:], P[99:], P[99:])
    weights = np.r_[np.zeros(9), np.ones(90), P[99:]]
    expected = ek.evaluate(Y, P, ["auc", "f1", "brier"], sample_weight=weights)
    assert dict(accumulator.result()) == pytest.approx(dict(expected))


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (([0, 1], [0.5, np.nan]), "missing value at row 1"),
        (([0, 1], [0.5, 1.5]), r"outside \[0, 1\]"),
        (([0, 1], [0.5]), "has 2 rows"),
        (([], [0.5]), "has 0 rows"),
        (([2, 2], [0.5, 0.6]), "labels seen are now 0, 1, 2"),
        ((["a"], [0.5]), "never be equal"),
        (([0], [[0.5, 0.5]]), "2 columns, but in the batches before it had 1"),
        (([0], [0.5], [-1]), "negative weight"),
        (([0], [0.5], None, ["x"]), "pass the same with each"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"ci": 0.9}], ids=["summaries", "rows"])
def test_a_bad_batch_changes_nothing(batch, message, options):
    accumulator = fed(["auc", "f1", "log_loss"], Y, P, **options)
    before = accumulator.to_dict()
    with pytest.raises(ValueError, match=message):
        accumulator.update(*batch)
    assert accumulator.to_dict() == before


@pytest.mark.parametrize(
    ("metrics", "options", "good", "bad", "message"),
    [
        ("f1", {}, ([0, 1], [0.2, 0.9]), ([0, 1], [-3.5, 0.2]), "threshold="),
        ("f1", {}, ([0, 1], [0.2, 0.9]), ([0, 1], [-3, 2]), "threshold="),
        ("f1", {"labels": [0, 1, 2]}, ([0], [2]), ([0], [3]), "outside labels"),
        ("f1", {"pos_label": "c"}, (["a"], ["a"]), (["b"], ["b"]), "pos_label is 'c'"),
        ("auc", {}, ([1], [0.2]), ([2], [0.2]), "pos_label=2"),
        ("log_loss", {}, ([5], [[0.2, 0.3, 0.5]]), ([6], [[2, -1, 0.0]]), "outside"),
        ("msle", {}, ([1], [1]), ([1], [-2]), "logarithmic"),
        ("median_ae", {}, ([1], [1]), ([1], [np.inf]), "infinite"),
        ("micro_f1", {}, ([{"a"}], [{"a"}]), ([{1}], [{1}]), "never be equal"),
        (None, {}, ([1], [1]), ([1], [None]), "missing"),
    ],
)
def test_what_no_later_batch_could_mend_is_refused_at_once(metrics, options, good, bad, message):
    accumulator = ek.Accumulator(metrics, **options)
    accumulator.update(*good)
    with pytest.raises(ValueError, match=message):
        accumulator.update(*bad)
    assert accumulator.n_rows == 1 + (len(good[0]) == 2)


def test_squares_that_leave_float64_are_refused():
    with pytest.raises(ValueError, match="rescale"):
        fed("r2", Y * 1e-170, P * 1e-170).result()


@pytest.mark.parametrize("metrics", [["auc", "f1", "rmse"], None])
def test_callers_may_reuse_their_buffers(metrics):
    accumulator, buffers = ek.Accumulator(metrics), [np.empty(100, c.dtype) for c in (Y, P, P, BY)]
    for start in range(0, 600, 100):
        for buffer, column in zip(buffers, (Y, P, P, BY)):
            buffer[:] = column[start : start + 100]
        accumulator.update(*buffers)
    assert str(accumulator.result()) == str(ek.evaluate(Y, P, metrics, sample_weight=P, by=BY))


def test_merging_leaves_both_sides_as_they_were():
    first, second = fed(["auc", "f1"], Y[:300], P[:300]), fed(["auc", "f1"], Y[300:], P[300:])
    before = first.to_dict(), second.to_dict()
    for made in (first + second, sum([first]), copy.copy(first)):
        made.update(Y, P)
    assert (first.to_dict(), second.to_dict()) == before


@pytest.mark.parametrize(
    ("metrics", "options", "name"),
    [
        ("f1", {}, "metrics"),
        (ek.metric("auc", max_fpr=0.5, name="auc"), {}, "metrics"),
        ("auc", {"pos_label": 0}, "pos_label"),
        ("auc", {"bins": 10}, "bins"),
        ("auc", {"ci": 0.9}, "ci"),
    ],
)
def test_different_settings_do_not_merge(metrics, options, name):
    with pytest.raises(ValueError, match=f"differ in {name}"):
        ek.Accumulator("auc") + ek.Accumulator(metrics, **options)


@pytest.mark.parametrize(
    ("metrics", "options", "message"),
    [
        ("f1", {"bins": 10}, "for AUC alone"),
        ("auc", {"bins": 10, "ci": 0.9}, "exact scores"),
        ("auc", {"bins": 10**9}, "limit"),
        ("auc", {"bins": [0.5, 0.1]}, "must rise"),
        (ek.metric("auc", multi_class="ovo"), {"bins": 10}, "leave out bins"),
        (["map@3", "rmse"], {}, "not a metric for ranking"),
        (["map@3", "f1"], {"task": "ranking"}, "not a metric for ranking"),
        ("rmse", {"threshold": 1}, "no meaning"),
    ],
)
def test_impossible_settings_are_refused_up_front(metrics, options, message):
    with pytest.raises(ValueError, match=message):
        ek.Accumulator(metrics, **options)


@pytest.mark.parametrize(
    ("metrics", "options", "decimals"),
    [(["f1", "log_loss", "ece", "r2"], {}, 15), ("auc", {"bins": 100}, 15), ("auc", {}, 2)],
    ids=["counts and losses", "bins", "tied scores"],
)
def test_memory_does_not_grow_with_the_rows(metrics, options, decimals):
    accumulator, rng = ek.Accumulator(metrics, **options), np.random.default_rng(0)
    accumulator.update(Y, P)
    tracemalloc.start()
    for _ in range(100):
        accumulator.update(rng.integers(2, size=20_000), rng.random(20_000).round(decimals))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2_000_000  # under a byte a row


def test_many_small_updates_move_each_row_only_a_few_times(monkeypatch):
    moved, join = [], tables.join
    monkeypatch.setattr(piles, "_LEAST_PILE", 1)
    monkeypatch.setattr(
        tables, "join", lambda parts: moved.extend(p.size for p in parts) or join(parts)
    )
    scores = np.random.default_rng(0).random(60_000)
    accumulator = fed("auc", np.tile(Y, 100), scores, n_batches=2000)
    assert 0 < sum(moved) < 3 * 60_000
    assert accumulator.result()["auc"] == ek.roc_auc_score(np.tile(Y, 100), scores)


def test_a_binned_auc_shows_and_exports_its_bracket():
    report = pickle.loads(
        pickle.dumps(
            ek.evaluate([0, 0, 1, 1], [0.1, 0.6, 0.7, 0.9], ["auc", "f1"], bins=4, by=[0] * 4)
        )
    )
    assert (report["auc"], report["f1"].bracket) == (0.875, None)
    assert report["auc"].bracket == report.groups[0]["auc"].bracket == pytest.approx((0.75, 1))
    assert "the exact value is 0.749999 to 1.000000" in str(report)
    assert report.to_pandas().bracket_low.tolist()[:3] == pytest.approx([0.75] * 3)
    assert report.to_dict()["bracket_high"] == [1] * 3 + [None] * 3


def test_json_cannot_hold_a_function():
    with pytest.raises(ValueError, match="pickle the accumulator"):
        ek.Accumulator(ek.metric(first_error, greater_is_better=False, needs="value")).to_dict()
