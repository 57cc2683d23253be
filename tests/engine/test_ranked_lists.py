"""Ranked lists are scored right or refused: empty queries, ties, padding, grades and keys."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics as sk

import evalkit as ek

AT_3 = [f"{name}@3" for name in ("map", "ndcg", "precision", "recall", "mrr", "hit_rate")]
COLUMNS = {"query": "user", "item": "item", "score": "score"}


def in_batches(true, predicted, metrics, sample_weight=None, **options):
    """Two halves, the first of which has been stored."""
    half, parts = len(true) // 2, []
    for rows in (slice(half), slice(half, None)):
        weights = None if sample_weight is None else sample_weight[rows]
        parts.append(ek.Accumulator(metrics, **options))
        parts[-1].update(true[rows], predicted[rows], weights)
    return (ek.from_dict(json.loads(json.dumps(parts[0].to_dict()))) + parts[1]).result()


VERBS = pytest.mark.parametrize("verb", [ek.evaluate, in_batches])


def called(true, predicted, name, **options):
    return {name: ek.metric(name, **options)(true, predicted)}


@VERBS
@pytest.mark.parametrize("scale", [None, 1, 0.3, 1e200])
def test_the_report_counts_queries_without_items_on_either_side(verb, scale):
    true, ranked = [[1], [], [2], [], [3], []], [[1], [4], [], [], [5, 3], [6]]
    weights = scale and np.array([1, 7, 2, 7, 1, 7]) * scale
    report = verb(true, ranked, ["mrr@3", "recall@3"], sample_weight=weights)
    assert list(report.values()) == pytest.approx([1.5 / 4, 2 / 4] if scale else [1.5 / 3, 2 / 3])
    assert str(report).count("Left out for having no relevant item: 3 queries\n") == 1
    assert str(report).count("Scored 0 for having no recommendations: 1 query\n") == 1


def test_a_long_table_counts_them_too_in_every_group():
    grade, score = [1, 0, 0, 0, 1, 1, 0], [2, 1, 2, 1, -np.inf, 1, 2]
    keys = {"query": list("aabbcdd"), "by": list("xxxxyyy")}
    report = ek.evaluate(grade, score, {"mrr@2": "mrr@2", "ndcg": "ndcg(empty=skip)"}, **keys)
    assert dict(report) == pytest.approx({"mrr@2": 0.5, "ndcg": (1 + 1 / np.log2(3)) / 3})
    assert [group["mrr@2"] for group in report.groups.values()] == [1, 0.25]
    assert "relevant item: 1 query\nScored 0 for having no recommendations: 1 query" in str(report)
    zero = ek.evaluate(grade, score, "mrr@2(empty='zero')", **keys)
    assert list(zero.values()) == [1.5 / 4]
    assert "Left out" not in str(zero)


@VERBS
@pytest.mark.parametrize(
    ("name", "stand_in"),
    [
        ("ndcg_score", 0),
        ("label_ranking_average_precision_score", 1),
        ("label_ranking_loss", 0),
    ],
)
def test_scikit_learns_stand_ins_are_kept_and_counted(verb, name, stand_in):
    true = np.array([[1, 0, 0], [0, 0, 0], [0, 1, 1], [0, 0, 1]])
    scores = np.array([[0.2, 0.7, 0.1], [0.5, 0.3, 0.2], [0.6, 0.3, 0.1], [0.1, 0.3, 0.6]])
    theirs, has_some = getattr(sk, name), true.any(axis=1)
    assert getattr(ek, name)(true, scores) == pytest.approx(theirs(true, scores))
    report = verb(true, scores, {"left": ek.metric(name, empty="skip"), "kept": name})
    assert report["left"] == pytest.approx(theirs(true[has_some], scores[has_some]))
    assert report["kept"] == pytest.approx(theirs(true, scores))
    assert f"Scored {stand_in}, unless empty='skip', for having" in str(report)


def test_queries_that_are_left_out_are_no_evidence():
    true, ranked = [[1]] * 12 + [[]] * 300, [[1]] * 312
    found = ek.evaluate(true, ranked, "mrr@1", ci=0.95, n_resamples=100)["mrr@1"]
    assert found.low == pytest.approx(12 / (12 + 1.96**2), abs=1e-4)  # Wilson's, for 12 of 12
    worse = [[]] * 6 + ranked[6:]
    compared = ek.compare(true, {"old": ranked, "new": worse}, "mrr@1", n_resamples=100)
    assert compared["new"].difference == -0.5
    assert "no recommendations: 6 queries (for new)" in str(compared)


def tied_table(seed=0):
    rng = np.random.default_rng(seed)
    grade = rng.choice(3, 120, p=[0.7, 0.2, 0.1])
    score = rng.choice([-np.inf, 0, 1, 2], 120)
    table = pd.DataFrame({"user": rng.integers(9, size=120), "grade": grade, "score": score})
    return table.assign(item=[f"i{row}" for row in table.index]).sort_values("grade")[::-1]


@pytest.mark.filterwarnings("ignore:Too few queries")
@pytest.mark.parametrize("ties", ["average", "first"])
@pytest.mark.parametrize("seed", range(3))
def test_from_table_agrees_with_query(ties, seed):
    t, metrics = tied_table(seed), [*AT_3, "map@50", "mrr@1"]
    lists = ek.from_table(t[t.grade > 0], t, **COLUMNS, grade="grade", ties=ties)
    expected = pytest.approx(dict(ek.evaluate(t.grade, t.score, metrics, query=t.user, ties=ties)))
    assert dict(ek.evaluate(*lists, metrics)) == expected
    assert (
        dict(ek.evaluate(*map(pd.Series, pickle.loads(pickle.dumps(lists))), metrics)) == expected
    )
    kept = in_batches(*(list(side.values()) for side in lists), metrics, ci=0.9, n_resamples=2)
    assert dict(kept) == expected
    assert ek.ndcg_at_k(*lists, 3) == pytest.approx(expected.expected["ndcg@3"])


def test_a_plain_copy_of_tied_lists_owes_nothing_to_the_tables_order():
    t = tied_table()
    assert ek.from_table(t, t, **COLUMNS) == ek.from_table(t, t[::-1], **COLUMNS)


def test_ties_hold_when_a_list_is_edited_and_repeats_share_nothing():
    scored = {"user": [1] * 6, "item": list("sabcsa"), "score": [9, 5, 5, 5, 5, 5]}
    actual, predicted = ek.from_table({"user": [1], "item": ["a"]}, scored, **COLUMNS)
    assert ek.mrr_at_k(actual, predicted) == pytest.approx((1 / 2 + 1 / 3 + 1 / 4) / 3)
    assert ek.mrr_at_k(actual, predicted, ignore_label="b") == pytest.approx((1 / 2 + 1 / 3) / 2)
    predicted[1] = predicted[1][1:].copy()
    predicted[1].remove("c")
    assert ek.mrr_at_k(actual, predicted) == pytest.approx((1 + 1 / 2) / 2)


def test_a_metric_of_your_own_is_refused_only_ties_that_matter():
    own = ek.metric(lambda true, ranked: len(ranked[1]), greater_is_better=True, needs="ranking")
    scored = {"user": [1] * 3, "item": list("abc"), "score": [2, 1, 1]}

    def score(items, **options):
        truth = {"user": [1] * len(items), "item": items}
        return list(ek.evaluate(*ek.from_table(truth, scored, **COLUMNS, **options), own).values())

    assert score(["a"]) == score(["b", "c"]) == score(["b"], ties="first") == [3]
    with pytest.raises(ValueError, match="ties='first' to from_table"):
        score(["b"])


TRUE, RANKED = [[14, 17, 12], [15], [], [13]], [[14, 19], [18, 15], [11], []]


def padded(rows, filler, width, side="right"):
    fills = [[filler] * (width - len(row)) for row in rows]
    return [row + fill if side == "right" else fill + row for row, fill in zip(rows, fills)]


@pytest.mark.parametrize("verb", [ek.evaluate, in_batches, called])
@pytest.mark.parametrize("container", [list, np.array, pd.DataFrame])
@pytest.mark.parametrize(
    ("filler", "side"), [(-1, "right"), (-100, "left"), (-1.0, "right"), (0, "right"), (99, "left")]
)
def test_padding_is_refused_until_it_is_declared(verb, container, filler, side):
    data = container(padded(TRUE, filler, 3, side)), container(padded(RANKED, filler, 4, side))
    with pytest.raises(ek.AmbiguousInputError, match=f"ignore_label={filler}") as caught:
        verb(*data, "map@3")
    assert caught.value.options == ("ignore_label",)
    own = verb(*data, f"map@3(ignore_label={filler})")
    shared = verb(*data, "map@3", ignore_label=filler)
    assert [*own.values(), *shared.values()] == pytest.approx([(1 / 3 + 1 / 2) / 3] * 2)


def test_a_metric_of_your_own_gets_the_lists_without_padding():
    def n_items(true, ranked):
        return sum(map(len, [*true.values(), *ranked.values()]))

    own = ek.metric(n_items, greater_is_better=True, needs="ranking")
    true, ranked = {"u": {3: 2, -1: 1}, "v": {4, -1}}, {"v": [-1, -1], "u": np.array([3, -1])}
    assert ek.evaluate(true, ranked, own, ignore_label=-1)["n_items"] == 3


def test_padding_of_text_and_of_another_type():
    true, ranked = [["a", "", ""], ["b", "c", ""]], [["x", "a", ""], ["", "", ""]]
    with pytest.raises(ek.AmbiguousInputError, match="ignore_label=''"):
        ek.recall_at_k(true, ranked)
    assert ek.recall_at_k(true, ranked, ignore_label="") == 0.5
    for filler in ("-1", "<pad>"):
        with pytest.raises(ek.AmbiguousInputError, match=f"ignore_label='{filler}'"):
            ek.recall_at_k([["a", filler]], [["b", filler]])
    assert ek.recall_at_k([["-1", "-2"]], [["b", "-1"]]) == 0.5
    assert ek.recall_at_k([["a", -1]], [[-1, "a"]], 1, ignore_label=-1) == 1
    with pytest.raises(ValueError, match="can never be equal"):
        ek.recall_at_k([[3, -1]], [[3, -1]], ignore_label="-1")
    with pytest.raises(ValueError, match="must be one item"):
        ek.recall_at_k([[3]], [[3]], ignore_label=[-1])
    with pytest.raises(ValueError, match="pass ignore_label= to evaluate itself"):
        ek.evaluate([1, -1], [0.2, 0.4], "map@3(ignore_label=-1)", query=[1, 1])


def test_padding_is_refused_only_where_it_changes_the_result():
    true, ranked = padded([[14, 17], [15]], -1, 3), [[14, 19], [18, 11]]
    assert ek.hit_rate_at_k(true, ranked) == 0.5
    with pytest.raises(ek.AmbiguousInputError):
        ek.recall_at_k(true, ranked)
    assert ek.recall_at_k(TRUE, padded(RANKED, -1, 4)) == pytest.approx(4 / 9)
    with pytest.raises(ek.AmbiguousInputError):
        ek.recall_at_k(TRUE, padded(RANKED, -1, 4, "left"), 2)


def test_negative_ids_are_items():
    assert ek.recall_at_k([[-1, -2], [3]], [[-1, 5], [-7, 3]]) == 0.75
    assert ek.recall_at_k([[-8_123_456, 4]], [[-8_123_456]]) == 0.5
    assert ek.recall_at_k([[-1, 4]], [[-1]], ignore_label=-100) == 0.5


@pytest.mark.parametrize("verb", [ek.evaluate, in_batches, called])
@pytest.mark.parametrize(
    ("grades", "scores"),
    [
        (np.array([[0, 2, 0, 1], [3, 0, 0, 0]]), np.array([[1, 4, 2, 3], [40, 7, 7, 2]])),
        ([[0, 1, 0, 1], [1, 0, 0, 0]], [[1, 4, 2, 3], [4, 3, 1, 2]]),
        ([[0, 80, 0, 0], [0, 0, 35, 0]], [[1, 4, 2, 3], [4, 3, 1, 2]]),
        ([[2, 0, 0, -1], [1, 1, 0, 0]], [[1, 4, 2, 3], [4, 3, 1, 2]]),
        ([[2, 0, 1], [1, 0]], [[0.3, 0.1, 0.2], [0.5, -np.inf]]),
        (np.array([[0.5, 1], [2, 0]]), np.array([[1, 2], [2, 1]])),
        ([[1, 2, 3], [3, 1, 2]] * 5, [[2, 1, 3]] * 10),
        (sparse.csr_array([[0, 2, 0], [1, 0, 0]]), np.array([[0.1, 0.7, 0.2], [0.5, 0.3, 0.2]])),
        (sparse.csr_array([[0, 2, 0], [1, 0, 0]]), np.array([[0, 9, 0], [4, 1, 1]])),
    ],
)
def test_grades_and_scores_are_not_read_as_items(verb, grades, scores):
    if verb is in_batches and sparse.issparse(grades):
        verb = ek.evaluate
    with pytest.raises(ValueError, match=r"ndcg_score.*query="):
        verb(grades, scores, "ndcg@2")


def test_a_dense_matrix_of_grades_beside_ranked_lists():
    grades, ranked = [[0, 0, 3, 0, 1], [0, 2, 0, 0, 0]], [[2, 0], [3, 4]]
    with pytest.raises(ek.AmbiguousInputError, match="csr_array"):
        ek.recall_at_k(grades, ranked)
    assert ek.recall_at_k(sparse.csr_array(grades), ranked) == 0.25


@pytest.mark.parametrize(("n_items", "width"), [(10, 3), (20, 5), (50, 10), (1000, 10)])
def test_matrices_of_items_pass_even_with_chance_repeats(n_items, width):
    true, ranked = np.random.default_rng(0).integers(n_items, size=(2, 200, width))
    assert ek.map_at_k(true, ranked) == ek.map_at_k(list(map(set, true)), ranked)


@pytest.mark.parametrize(
    "call",
    [
        lambda true, ranked: ek.map_at_k(true, ranked, 2),
        lambda true, ranked: ek.evaluate(true, ranked, "map@2")["map@2"],
        lambda true, ranked: in_batches(true, ranked, "map@2")["map@2"],
        lambda true, ranked: in_batches(true, ranked, None, task="ranking")["map@2"],
    ],
)
def test_series_of_other_queries_are_refused(call):
    true, ranked = pd.Series([[1], [2]], ["ann", "bo"]), pd.Series([[1, 5], [6, 2]], ["ann", "cy"])
    with pytest.raises(ek.AmbiguousInputError, match="different keys"):
        call(true, ranked)
    assert call(true, ranked.to_numpy()) == call(true, ranked.set_axis(true.index)) == 0.75


def test_named_documents_pair_by_name():
    grades = pd.DataFrame({"a": [2, 0], "b": [0, 1]})
    scores = pd.DataFrame({"b": [0.1, 0.8], "a": [0.9, 0.2]})
    assert ek.ndcg_score(grades, scores) == ek.evaluate(grades, scores, "ndcg")["ndcg"] == 1
