"""Rows that are already graded, through every verb."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import evalkit as ek

RNG = np.random.default_rng(0)
N = 300
TOPIC = RNG.choice([*"abc"], N)
RIGHT = RNG.random(N) < np.where(TOPIC == "b", 0.25, 0.85)
OTHER = RNG.random(N) < 0.75
MARKS = 11 - RNG.geometric(0.4, N).clip(max=10)
SAMPLES = RNG.random((N, 6)) < RNG.random((N, 1))
OF_TEN = ek.metric("mean", bounds=(1, 10))
AT_K = ["mean", "pass@1", "pass@4"]


def limits(found):
    return float(found), found.low, found.high


def interval(grades, metric="mean", **options):
    (found,) = ek.evaluate(None, grades, metric, ci=0.95, **options).values()
    return found


def assert_same(report, other):
    assert list(report) == list(other)
    for key in report:
        assert limits(report[key]) == pytest.approx(limits(other[key]), rel=1e-12)
    assert (report.task, report.n_rows) == (other.task, other.n_rows)


@pytest.mark.parametrize(
    "make",
    [list, np.asarray, pd.Series, pl.Series, pa.array, pd.array, pd.Categorical, pd.DataFrame],
)
@pytest.mark.parametrize("grades", [RIGHT, MARKS, MARKS / 7], ids=["0/1", "marks", "fractions"])
def test_the_mean_in_any_container(make, grades):
    report = ek.evaluate(None, make(grades), task="graded")
    assert report["mean"] == pytest.approx(grades.mean(), rel=1e-14)
    assert str(report).startswith("Graded answers, 300 questions\n\n")


def test_a_weighted_mean_and_a_direct_call():
    expected = np.average(MARKS, weights=OTHER)
    assert ek.evaluate(None, MARKS, "mean", sample_weight=OTHER)["mean"] == pytest.approx(expected)
    assert ek.metric("neg_mean")(None, MARKS, sample_weight=OTHER) == pytest.approx(-expected)


@pytest.mark.parametrize(("n", "k"), [(1, 1), (5, 1), (5, 5), (20, 7), (1000, 100)])
def test_pass_at_k_is_the_share_of_the_subsets_that_hold_a_pass(n, k):
    counts = np.unique(np.linspace(0, n, 21).astype(int))
    report = ek.evaluate(None, np.arange(n) < counts[:, None], f"pass@{k}", by=counts)
    for c in counts.tolist():
        exact = 1 - Fraction(math.comb(n - c, k), math.comb(n, k))
        assert report.groups[c][f"pass@{k}"] == pytest.approx(float(exact), rel=1e-13, abs=0)


def test_samples_in_any_layout_give_one_report():
    expected = ek.evaluate(None, SAMPLES, AT_K, ci=0.95)
    order = RNG.permutation(SAMPLES.size)
    assert_same(
        ek.evaluate(None, SAMPLES.ravel()[order], AT_K, query=order // 6, ci=0.95), expected
    )
    lists, names = SAMPLES.tolist(), [f"sample_{at}" for at in range(6)]
    for given in (
        lists,
        dict(enumerate(lists)),
        pl.Series(lists),
        pd.DataFrame(lists, None, names),
    ):
        assert_same(ek.evaluate(None, given, AT_K, ci=0.95), expected)


def test_each_question_counts_once_however_many_samples_it_has():
    long = ek.evaluate(None, [1, 1, 1, 0, 0, 0], ["mean", "pass@2"], query=[*"aaaabb"])
    ragged = ek.evaluate(None, [[1, 1, 1, 0], [0, 0]], ["mean", "pass@2"])
    assert dict(long) == dict(ragged) == {"mean": 0.375, "pass@2": 0.5}
    assert long.n_rows == 2


def test_passes_and_failures_have_wilsons_interval():
    found = interval(RIGHT.astype(float))
    expected = stats.binomtest(RIGHT.sum(), N).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected)
    assert found.method == "wilson"


def test_grades_at_the_two_bounds_have_jeffreys_interval():
    found = interval([1] * 3 + [10] * 37, OF_TEN)
    assert (found.low, found.high) == pytest.approx(
        1 + 9 * stats.beta(37.5, 3.5).ppf([0.025, 0.975])
    )


def test_the_interval_has_the_moments_of_a_bayesian_bootstrap():
    marks, rng = MARKS[:40], np.random.default_rng(1)
    means = rng.dirichlet([*[1] * 40, 0.5, 0.5], 40_000) @ [*marks, 1, 10]
    found = interval(marks, OF_TEN)
    centre, variance = (means.mean() - 1) / 9, means.var() / 81
    size = centre * (1 - centre) / variance - 1
    expected = stats.beta(centre * size, (1 - centre) * size, 1, 9).ppf([0.025, 0.975])
    assert (found.low, found.high) == pytest.approx(expected, abs=0.01)
    assert found.stderr == pytest.approx(marks.std() / 40**0.5)


@pytest.mark.parametrize("metric", [OF_TEN, "mean"], ids=["declared", "open"])
def test_skewed_marks_are_covered_within_their_bounds(metric):
    chances = np.array([*[0.5] * 8, 6, 90]) / 100
    marks = np.random.default_rng(2).choice(np.arange(1, 11), 30 * 1000, p=chances)
    groups = ek.evaluate(None, marks, metric, ci=0.95, by=np.arange(len(marks)) // 30).groups
    _, low, high = np.array([limits(own["mean"]) for own in groups.values()]).T
    true = chances @ np.arange(1, 11)
    assert np.mean((low <= true) & (true <= high)) >= 0.93
    assert 1 <= low.min() <= high.max() <= 10


def test_without_bounds_the_interval_follows_the_unit_and_is_no_narrower_than_students():
    grades = np.random.default_rng(3).normal(size=50)
    found, moved = interval(grades), interval(1e6 + 1e3 * grades)
    assert limits(moved) == pytest.approx([1e6 + 1e3 * own for own in limits(found)], rel=1e-12)
    low, high = stats.ttest_1samp(grades, 0).confidence_interval()
    assert (
        low - 0.2 * (high - low) < found.low <= low < high <= found.high < high + 0.2 * (high - low)
    )


@pytest.mark.parametrize("option", ["clusters", "time", "sample_weight"])
def test_a_perfect_score_is_not_certain_and_stays_within_one(option):
    found = interval(np.ones(100), **{option: 1 + np.arange(100) // 5})
    assert 0.7 < found.low < 0.98
    assert found.high == 1


def test_copies_within_clusters_add_no_certainty():
    plain = interval(MARKS, OF_TEN)
    copied = interval(MARKS.repeat(5), OF_TEN, clusters=np.arange(N).repeat(5))
    assert limits(copied) == pytest.approx(limits(plain), abs=0.003)


def test_a_row_without_weight_is_as_good_as_absent():
    weighted = interval([*MARKS * 3.5, -1e3], sample_weight=[1] * N + [0])
    assert limits(weighted) == pytest.approx(limits(interval(MARKS * 3.5)))


def test_a_group_has_the_interval_that_it_has_alone():
    groups = ek.evaluate(None, MARKS * 3.5, "mean", ci=0.95, by=TOPIC).groups
    for key, own in groups.items():
        assert limits(own["mean"]) == pytest.approx(limits(interval(MARKS[key == TOPIC] * 3.5)))


def test_the_mean_over_groups_of_passes_stays_within_one():
    right = np.arange(200) > 0
    assert ek.evaluate(None, right, "mean", ci=0.95, by=np.arange(200) % 20).mean["mean"].high <= 1


def test_a_negated_mean_has_the_mirrored_interval():
    value, low, high = limits(interval(MARKS, OF_TEN))
    assert limits(interval(MARKS, "neg_mean(bounds=(1, 10))")) == (-value, -high, -low)


def test_passes_are_compared_as_accuracy_is():
    models = {"old": RIGHT, "new": OTHER}
    assert (
        ek.compare(None, models, "mean")["new"] == ek.compare([True] * N, models, "accuracy")["new"]
    )


@pytest.mark.parametrize("step", [1, 0.5], ids=["0/1", "fractions"])
def test_the_direction_decides_the_verdict_and_not_the_difference(step):
    table = pd.DataFrame({"old": RIGHT, "new": RIGHT | OTHER}) * step
    higher, lower, negated = (
        ek.compare(None, table, metric)["new"]
        for metric in ("mean", ek.metric("mean", greater_is_better=False), "neg_mean")
    )
    assert (higher.verdict, lower.verdict, negated.verdict) == ("better", "worse", "better")
    assert higher.difference == lower.difference == -negated.difference > 0
    assert (negated.low, negated.high) == pytest.approx((-higher.high, -higher.low))


def test_marks_are_compared_by_the_paired_t_test_even_beside_passes():
    rng = np.random.default_rng(4)
    old, new = rng.integers(2, size=2000), rng.integers(-3, 5, 2000)
    found, expected = (
        ek.compare(None, {"old": old, "new": new}, "mean")["new"],
        stats.ttest_rel(new, old),
    )
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval())
    assert found.p_value == pytest.approx(expected.pvalue)


def test_dicts_pair_by_question():
    ids = [f"q{at}" for at in range(N)]
    expected = ek.compare(None, {"old": RIGHT, "new": OTHER}, "mean")["new"]
    backwards = dict(zip(ids[::-1], OTHER[::-1]))
    for old in (dict(zip(ids, RIGHT)), pd.Series(RIGHT, ids)):
        assert ek.compare(None, {"old": old, "new": backwards}, "mean")["new"] == expected


@pytest.mark.parametrize("make", [dict, pd.Series])
def test_models_that_answered_different_questions_are_refused(make):
    old, new = make(dict.fromkeys("abcdefghi", 1)), make(dict.fromkeys("abz", 0))
    lacks = (
        r"\['new'\] lacks 7 \('c', 'd', 'e', 'f', 'g' and 2 more\) and .*\['old'\] lacks 1 \('z'\)"
    )
    with pytest.raises(ValueError, match=lacks):
        ek.compare(None, {"old": old, "new": new}, "mean")


@pytest.mark.parametrize(
    ("grades", "options", "message"),
    [
        ([1, None, 0, math.nan], {}, "lacks 2 grades, in the rows 1, 3"),
        (pl.Series([True, None]), {}, "lacks 1 grade, at row 1"),
        (pd.Series([1, pd.NA], [7, 9], "Int8"), {}, "lacks 1 grade, for the question 9"),
        ({"a": [1, 0], "b": [], "c": None}, {}, "lacks 2 grades, for the questions 'b', 'c'"),
        ([[1, math.nan], [math.nan] * 2, [0, 0]], {}, "lacks 3 grades, in the rows 0, 1"),
        ([None, 1, None], {"query": [*"xyx"]}, "lacks 2 grades, for the question 'x'"),
        ([1, math.inf], {}, "1 grade that is infinite"),
        ([0, 5, -1], {"metrics": OF_TEN}, r"2 grades that are outside the bounds 1 to 10"),
        ([[1, 0.5]], {"metrics": "pass@1"}, r"neither 0 nor 1 \(0.5\)"),
        ([1, 0], {"metrics": "pass@2"}, "every question has one; name each row's question"),
        ({"a": [1, 0], "b": [1]}, {"metrics": "pass@2"}, "1 of 2 have fewer.* question 'b'"),
        (SAMPLES, {"query": TOPIC}, "leave out query"),
        (pd.DataFrame({"id": [1, 2], "score": [0, 1]}), {}, "Pass the column that has them"),
        (pd.Series([1, 0], pd.Index([7, 7], name="task")), {}, "pass the index as query="),
        ({"old": RIGHT, "new": OTHER}, {}, "For models use compare"),
        (RIGHT, {"threshold": 0.5}, "threshold has no meaning for graded rows"),
        (RIGHT, {"metrics": ["mean", "mae"]}, "mae is not a metric for graded data"),
        (RIGHT, {"metrics": "accuracy"}, "y_true is None; pass the truth"),
        (RIGHT, {"metrics": None}, "or task='graded'"),
    ],
)
def test_what_is_refused(grades, options, message):
    with pytest.raises(ValueError, match=message):
        ek.evaluate(None, grades, **{"metrics": "mean", **options})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ek.evaluate(RIGHT, OTHER, "mean"), "Graded rows have no truth"),
        (lambda: ek.blend(None, {"a": RIGHT, "b": OTHER}, "mean"), "needs a truth"),
        (lambda: ek.tune_threshold(None, RIGHT, "pass@1"), "needs a truth"),
        (lambda: ek.calibrate(None, RIGHT), "pass the truth"),
        (lambda: ek.cross_validate(lambda _, y, X: X, MARKS, RIGHT, "mean"), "needs a truth"),
        (lambda: ek.integrations.sklearn.scorer("mean"), "needs a truth"),
        (lambda: ek.plot.roc(None, RIGHT), "plot.intervals"),
        (lambda: ek.metric("pass@2", bounds=(0, 1)), "has its own bounds"),
        (lambda: ek.metric("mean", bounds=(10, 1)), r"bounds\[1\]"),
    ],
)
def test_the_other_verbs_say_why_not(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_metric_keeps_its_scale_and_its_plain_name():
    metric = pickle.loads(pickle.dumps(ek.metric(OF_TEN, greater_is_better=False)))
    assert (metric.name, metric.bounds, metric.greater_is_better) == ("mean", (1, 10), False)
    report = ek.evaluate(None, MARKS, metric, ci=0.9, by=TOPIC)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_numbered_questions_are_not_paired_across_a_gap():
    models = {"old": pd.Series(RIGHT)[:-1], "new": pd.Series(OTHER).drop(3)}
    with pytest.raises(ValueError, match=r"lacks 1 \(3\) and .* lacks 1 \(299\)"):
        ek.compare(None, models, "mean")


def test_a_skewed_difference_reaches_further_on_its_long_side():
    old, new = np.full(40, 9), np.array([1, 3, *[9, 10] * 19])
    found = ek.compare(None, {"old": old, "new": new}, "mean")["new"]
    assert found.low < stats.ttest_rel(new, old).confidence_interval().low - 0.1
    negated = ek.compare(None, {"old": old, "new": new}, "neg_mean")["new"]
    assert (negated.low, negated.high) == pytest.approx((-found.high, -found.low))


def test_a_leaderboard_of_passes_keeps_its_differences_within_one():
    models = {"none": np.zeros(30), "all": np.ones(30), "most": np.arange(30) > 0}
    board = ek.leaderboard(None, models, "mean")
    assert (list(board), board.contenders) == (["all", "most", "none"], ["all", "most"])
    assert board["none"].behind.low == -1


def test_the_weak_topic_is_found():
    assert [
        own.rule for own in ek.find_slices(None, RIGHT, {"t": TOPIC}, task="graded").slices
    ] == ["t = b"]
    errors = ek.metric("mean", greater_is_better=False)
    long = (~RIGHT).repeat(2), {"t": TOPIC.repeat(2)}, errors
    found = ek.find_slices(None, *long, query=np.arange(N).repeat(2))
    assert [(own.rule, own.n_rows) for own in found.slices] == [("t = b", np.sum(TOPIC == "b"))]


def test_the_html_report(tmp_path):
    models = {"old": MARKS, "new": np.where(TOPIC == "b", 1, MARKS)}
    path = ek.write_report(tmp_path / "r.html", None, models, task="graded", features={"t": TOPIC})
    page = path.read_text(encoding="utf-8")
    for words in (
        "Graded answers",
        "old is better than new",
        "new does worst where t = b",
        "The grades",
    ):
        assert words in page


@pytest.mark.parametrize("verb", [ek.compare, ek.leaderboard])
def test_a_series_out_of_step_with_a_dict_is_refused(verb):
    grades = pd.Series([1, 1, 1, 0, 0] * 8, [f"q{at}" for at in range(40)])
    with pytest.raises(ek.AmbiguousInputError, match="the same keys in another order"):
        verb(None, {"a": grades.to_dict(), "b": grades[::-1]}, "mean")
    for first, other in ((grades[::-1], grades.to_dict()), (grades.to_dict(), grades)):
        found = verb(None, {"a": first, "b": other}, "mean")
        assert repr(found) == repr(verb(None, {"a": grades, "b": grades}, "mean"))


def test_pass_at_k_needs_its_k():
    with pytest.raises(ValueError, match="pass@K needs k"):
        ek.evaluate(None, SAMPLES, "pass@k")
    given = ek.evaluate(None, SAMPLES, {"own": ek.metric("pass@K", k=2), "named": "pass@2"})
    assert given["own"] == given["named"]
