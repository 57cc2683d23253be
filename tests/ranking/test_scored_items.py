"""Judgements and runs as dicts of dicts, as BEIR and pytrec_eval hold them."""

import itertools
import json
import math
import pickle
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import evalkit as ek

AT_K = ["map", "ndcg", "precision", "recall", "mrr", "hit_rate"]
METRICS = [f"{name}@5" for name in AT_K]


def collection(seed, n_queries=40, n_scores=6):
    """Negative grades, queries with nothing relevant, unjudged and unretrieved documents, ties."""
    rng, qrels, run = np.random.default_rng(seed), {}, {}
    for query in range(n_queries):
        judged, found = (rng.permutation(30)[: rng.integers(1, n)] for n in (12, 30))
        qrels[f"q{query}"] = {f"d{doc}": int(rng.integers(-1, 4)) for doc in judged}
        run[f"q{query}"] = {f"d{doc}": rng.integers(n_scores) / 7 - 0.5 for doc in found}
    return qrels, run


def of_long_table(qrels, run, metrics, **options):
    rows = [
        (query, judged.get(doc, 0), run.get(query, {}).get(doc, -math.inf))
        for query, judged in qrels.items()
        for doc in run.get(query, {}) | judged
    ]
    query, grade, score = map(list, zip(*rows))
    return dict(ek.evaluate(grade, score, metrics, query=query, **options))


@pytest.mark.parametrize("ties", ["average", "first"])
@pytest.mark.parametrize(("seed", "n_queries"), [(0, 3), (1, 40), (2, 300)])
def test_dicts_give_the_values_of_a_long_table(seed, n_queries, ties):
    qrels, run = collection(seed, n_queries)
    metrics = [*METRICS, *(f"{name}(min_grade=2)" for name in METRICS)]
    expected = of_long_table(qrels, run, metrics, ties=ties)
    assert dict(ek.evaluate(qrels, run, metrics, ties=ties)) == pytest.approx(expected)
    for name in AT_K:
        value = getattr(ek, f"{name}_at_k")(qrels, run, 5, ties=ties)
        assert value == pytest.approx(expected[f"{name}@5"])


@pytest.mark.parametrize("seed", range(6))
def test_each_query_has_pytrec_evals_values(seed):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    qrels, run = collection(seed, 30 + 50 * seed, 3 + 20 * (seed % 2))
    rng, level, k = np.random.default_rng(seed), 1 + seed % 3, 1 + 2 * seed
    # Scores that differ only in double precision are tied there.
    run = {q: {d: s * (1 + 1e-12 * rng.random()) for d, s in own.items()} for q, own in run.items()}
    options = {"ties": "trec", "empty": "zero", "average": False}
    ours = {
        f"ndcg_cut_{k}": ek.ndcg_at_k(qrels, run, k, **options),
        f"P_{k}": ek.precision_at_k(qrels, run, k, min_grade=level, **options),
        f"recall_{k}": ek.recall_at_k(qrels, run, k, min_grade=level, **options),
        f"success_{k}": ek.hit_rate_at_k(qrels, run, k, min_grade=level, **options),
        "recip_rank": ek.mrr_at_k(qrels, run, 99, min_grade=level, **options),
        "map": ek.map_at_k(qrels, run, 99, min_grade=level, denominator="relevant", **options),
    }
    # pytrec_eval can crash on a query whose grades are all negative.
    qrels = {query: judged | {"other": 0} for query, judged in qrels.items()}
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(ours), level).evaluate(run)
    for name, values in ours.items():
        assert values == pytest.approx([theirs[query][name] for query in qrels]), name


def test_ties_are_the_mean_over_their_orders():
    qrels, scores = [{"a": 2, "c": 1, "z": 1}], {"a": 1.0, "b": 1.0, "c": 1.0, "d": 2.0}
    orders = [["d", *order] for order in itertools.permutations("abc")]
    expected = np.mean([ek.ndcg_at_k(qrels, [order], 3) for order in orders])
    assert ek.ndcg_at_k(qrels, [scores], 3) == pytest.approx(expected)


def test_min_grade_is_the_same_as_dropping_the_lower_grades():
    qrels, run = collection(3)
    lists = {query: sorted(own, key=own.get, reverse=True) for query, own in run.items()}
    high = {q: {d: g for d, g in judged.items() if g >= 2} for q, judged in qrels.items()}
    found = ek.evaluate(qrels, lists, [f"{name}(min_grade=2)" for name in METRICS])
    assert list(found.values()) == pytest.approx(list(ek.evaluate(high, lists, METRICS).values()))
    assert ek.recall_at_k([{"a"}], [["a"]], min_grade=1) == 1
    assert ek.recall_at_k([{"a"}], [["a"]], min_grade=2, empty="zero") == 0
    with pytest.raises(ValueError, match="min_grade"):
        ek.recall_at_k(qrels, lists, min_grade=0)


def test_queries_on_one_side_are_counted():
    qrels = {"a": {"x": 1}, "b": {"x": 1}, "c": {"x": 0}}
    run = defaultdict(dict, {"z": {"x": 1.0}, "c": {"x": 1.0}, "a": {"x": 0.5, "y": 0.1}, "y": {}})
    report = ek.evaluate(qrels, run, "ndcg@10", sample_weight={"c": 1, "b": 1, "a": 3})
    assert report["ndcg@10"] == 0.75
    assert report.n_rows == 3
    for line in ("no judgements: 2 queries", "no relevant item: 1 query", "recommendations: 1 q"):
        assert line in str(report)
    assert ek.ndcg_at_k(qrels, run, average=False) == pytest.approx([1, 0, math.nan], nan_ok=True)
    assert "b" not in run


def test_a_run_of_some_queries_is_refused_with_two_ways_out():
    qrels, whole = collection(4)
    run = dict(itertools.islice(whole.items(), 20))
    for call in (ek.evaluate, ek.ndcg_at_k):
        with pytest.raises(ek.AmbiguousInputError, match="lacks 20 of the 40 queries"):
            call(qrels, run)
    options = {"k": 5, "empty": "zero"}
    part = ek.ndcg_at_k({q: qrels[q] for q in run if q in qrels}, run, **options)
    assert ek.ndcg_at_k(qrels, {q: {} for q in qrels} | run, **options) == pytest.approx(part / 2)


@pytest.mark.parametrize(
    "convert", [float, np.float32, lambda score: np.array(score), lambda score: round(score * 14)]
)
def test_scores_of_any_type_and_rows_in_any_container(convert):
    qrels, run = collection(5)
    expected = pytest.approx(dict(ek.evaluate(qrels, run, METRICS)))
    run = {query: {doc: convert(s) for doc, s in own.items()} for query, own in run.items()}
    for wrap in (dict, lambda rows: list(rows.values()), pd.Series):
        assert dict(ek.evaluate(wrap(qrels), wrap(run), METRICS)) == expected


def test_other_truths_integer_ids_and_items_that_are_out():
    run = {1: {7: 0.2, 8: 0.9, -1: 5.0, 9: -math.inf}, 2: []}
    for truth in ({1: {7, 9}, 2: {7}}, {1: [7, 9], 2: [7]}):
        assert ek.evaluate(truth, run, "recall@2", ignore_label=-1)["recall@2"] == 0.25
        assert ek.recall_at_k(truth, run, 9) == 0.25
    assert ek.recall_at_k({1: {7}}, {1: {}}) == 0


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ({"1": {"a": 0.5, "b": math.nan}}, "missing value at row 0"),
        ({"1": {"a": 0.5, "b": None}}, "missing value at row 0"),
        ({"1": {"a": 0.5, "b": "0.7"}}, "not a real number"),
        ({"1": {"a": "0.5"}}, "dict of item to a number|not a real number"),
        ({1: {"a": 0.5}}, "same ids, of the same type"),
        ({"1": {7: 0.5}}, "never be equal"),
        ({"1": dict(zip("abcde", range(1, 6)))}, "as ranks do"),
    ],
)
def test_bad_runs(run, message):
    calls = [ek.ndcg_at_k, ek.evaluate, ek.Accumulator("map@3").update]
    if message != "never be equal":  # the default set matches the two sides only at the end
        calls.append(ek.Accumulator().update)
    for call in calls:
        with pytest.raises(ValueError, match=message):
            call({"1": {"a": 1}}, run)


def test_mix_ups_of_the_arguments():
    qrels, run = collection(0)
    with pytest.raises(ek.AmbiguousInputError, match="swapped"):
        ek.ndcg_at_k(run, qrels)
    with pytest.raises(ValueError, match="use compare"):
        ek.evaluate(qrels, {"old": run, "new": run})
    with pytest.raises(ValueError, match="'ndcg@10'"):
        ek.evaluate(qrels, run, "ndcg")


def test_a_rule_for_ties_needs_scores():
    with pytest.raises(ValueError, match="dicts of item to score"):
        ek.mrr_at_k([{"a"}], [["a"]], ties="first")
    with pytest.raises(ValueError, match="dicts of item to score"):
        ek.evaluate([1, 0], [0.5, 0.5], "mrr@2", query=[1, 1], ties="trec")
    with pytest.raises(ValueError, match="every query a dict"):
        ek.mrr_at_k([{"a"}, {"a"}], [{"a": 0.5}, ["a"]])


@pytest.mark.parametrize("options", [{"metrics": METRICS}, {}, {"metrics": "map@5", "ci": 0.9}])
@pytest.mark.parametrize("ties", ["average", "trec"])
def test_batches_and_checkpoints(options, ties):
    qrels, run = collection(6)
    run |= {"unjudged": {"d1": 0.5}}
    topic = {query: number % 2 for number, query in enumerate(qrels)}
    accumulator = ek.Accumulator(**options, ties=ties)
    for part in (list(run)[30:], list(run)[:30]):
        judged = {query: qrels[query] for query in part if query in qrels}
        by = {query: topic[query] for query in judged}
        accumulator.update(judged, {query: run[query] for query in part}, by=by)
        stored = json.loads(json.dumps(accumulator.to_dict()))
        accumulator = pickle.loads(pickle.dumps(ek.from_dict(stored)))
    found, expected = accumulator.result(), ek.evaluate(qrels, run, **options, ties=ties, by=topic)
    assert dict(found) == pytest.approx(dict(expected))
    assert dict(found.groups[1]) == pytest.approx(dict(expected.groups[1]))
    assert str(found).splitlines()[:4] == str(expected).splitlines()[:4]


def test_a_batch_beside_all_the_judgements_is_refused():
    qrels, run = collection(7, 3)
    with pytest.raises(ek.AmbiguousInputError, match="lacks 1 of the 3"):
        ek.Accumulator("ndcg@5").update(qrels, {query: run[query] for query in ("q0", "q1")})


def test_runs_are_compared_on_the_judged_queries():
    qrels, old = collection(8)
    new = dict(reversed(collection(9)[1].items())) | {"unjudged": {"d1": 0.5}}
    del old["q3"]
    comparison = ek.compare(qrels, {"old": old, "new": new}, "ndcg@5")
    before, after = (ek.ndcg_at_k(qrels, run, 5) for run in (old, new))
    assert comparison["new"].difference == pytest.approx(after - before)
    with pytest.raises(ValueError, match="two or more models"):
        ek.compare(qrels, old, "ndcg@5")


def test_slices_and_reports(tmp_path):
    qrels, run = collection(10, 200)
    features = pd.DataFrame({"language": ["en", "de"] * 100}, index=list(qrels))
    run |= {query: dict(qrels[query]) for query in features.index[::2]} | {"unjudged": {}}
    found = ek.find_slices(qrels, run, features, "ndcg@5")
    assert "de" in found.slices[0].rule
    pytest.importorskip("matplotlib")
    for given in (run, {"old": run, "new": collection(11, 200)[1]}):
        ek.write_report(tmp_path / "r.html", qrels, given, metrics="ndcg@5", features=features)
        assert f"{ek.ndcg_at_k(qrels, run, 5):.4f}" in (tmp_path / "r.html").read_text()


def test_a_metric_of_ones_own_gets_ranked_lists():
    qrels, run = collection(12)

    def first_is_relevant(actual, predicted):
        return np.mean([actual[query].get(own[0], 0) > 0 for query, own in predicted.items()])

    own = ek.metric(first_is_relevant, needs="ranking", greater_is_better=True)
    found = ek.evaluate(qrels, run | {"unjudged": {}}, own, ties="trec")["first_is_relevant"]
    assert found == pytest.approx(ek.precision_at_k(qrels, run, 1, ties="trec", empty="zero"))
    with pytest.raises(ValueError, match="pass ties='first' to keep"):
        ek.evaluate(qrels, run, own)


@pytest.mark.parametrize("seed", range(3))
def test_looking_up_texts_agrees_with_coding_other_ids(seed):
    sides = collection(seed, 10 + 100 * seed)
    numbered = [{q: {int(d[1:]): v for d, v in own.items()} for q, own in s.items()} for s in sides]
    assert dict(ek.evaluate(*sides, METRICS)) == pytest.approx(
        dict(ek.evaluate(*numbered, METRICS))
    )
