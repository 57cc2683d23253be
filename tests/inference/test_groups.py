"""`by=` gives what a loop of direct calls gives."""

import datetime as dt
import math
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

import evalkit as ek
from evalkit._registry import options_of
from evalkit._results import report as report_module

from oracles import quietly
from samples import CASES, Case

VARIANTS = [
    (Case("auc", "binary"), {"max_fpr": 0.3}),
    (Case("auc", "multiclass"), {"multi_class": "ovo"}),
    (Case("auc", "multiclass"), {"multi_class": "ovo", "average": "weighted"}),
    (Case("auc", "multiclass"), {"average": "weighted"}),
    (Case("auc", "multiclass"), {"average": "micro"}),
    (Case("auc", "multiclass"), {"labels": [2, 0, 1]}),
    (Case("auc", "binary"), {"pos_label": 0}),
    (Case("auc", "multilabel"), {"average": "micro"}),
    (Case("average_precision", "multilabel"), {"average": "samples"}),
    (Case("accuracy", "multiclass"), {"normalize": False}),
    (Case("accuracy", "multilabel"), {"normalize": False}),
    (Case("log_loss", "binary"), {"normalize": False}),
    (Case("balanced_accuracy", "multiclass"), {"adjusted": True}),
    (Case("f1", "multiclass"), {"average": "weighted", "labels": [2, 7, 0]}),
    (Case("f1", "multiclass"), {"zero_division": math.nan}),
    (Case("precision", "binary"), {"zero_division": 1}),
    (Case("jaccard", "multilabel"), {"average": "samples"}),
    (Case("kappa", "multiclass"), {"weights": "linear"}),
    (Case("r2", "outputs"), {"multioutput": "variance_weighted"}),
    (Case("rmse", "outputs"), {"multioutput": [1, 0, 3]}),
    (Case("d2_pinball", "values"), {"alpha": 1}),
    (Case("d2_pinball", "values"), {"alpha": 0}),
    (Case("d2_tweedie", "values"), {"power": 0}),
    (Case("d2_tweedie", "values"), {"power": -1}),
    (Case("map@K", "queries"), {"empty": "skip"}),
]


def direct(case, metric, true, predicted, weights):
    """The direct call with the whole data's labels; NaN where it only puts in a stand-in."""
    if weights is not None and not weights.any():
        return math.nan
    known = options_of(metric._record)
    options = known | metric._options
    if "labels" in known and options["labels"] is None and case.form in ("binary", "multiclass"):
        metric = ek.metric(metric, labels=[0, 1] if case.form == "binary" else [0, 1, 2])
    if options.get("zero_division") == "warn" and options.get("average") == "binary":
        metric = ek.metric(metric, zero_division=math.nan)
    if case == ("average_precision", "binary") and not np.average(true, weights=weights):
        return math.nan
    if case in (("average_precision", "multiclass"), ("ks", "multiclass")):
        true = np.eye(3)[true]
    return quietly(metric, true, predicted, sample_weight=weights)


@pytest.mark.usefixtures("both_paths")
@pytest.mark.parametrize(("case", "options"), [(c, {}) for c in CASES] + VARIANTS, ids=repr)
@settings(max_examples=settings().max_examples // 4)
@given(seed=st.integers(0, 10**6), n_groups=st.sampled_from([3, 14]), weighted=st.booleans())
def test_groups_equal_a_loop_of_direct_calls(case, options, seed, n_groups, weighted):
    metric, (true, predicted) = ek.metric(case.metric, **options), case.data(seed, 40)
    rng = np.random.default_rng(seed)
    by = rng.integers(n_groups, size=40)
    weights = rng.integers(4, size=40) / 4 if weighted else None
    report = quietly(ek.evaluate, true, predicted, {"m": metric}, by=by, sample_weight=weights)

    expected = {
        key: direct(case, metric, true[at], predicted[at], weights[at] if weighted else None)
        for key in np.unique(by).tolist()
        for at in [by == key]
    }
    found = {key: group["m"] for key, group in report.groups.items()}
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True)
    assert [group.n_rows for group in report.groups.values()] == [sum(by == k) for k in expected]
    defined = [value for value in expected.values() if value == value]
    assert report.mean["m"] == pytest.approx(np.mean(defined or math.nan), abs=1e-9, nan_ok=True)
    assert report.mean["m"].n_undefined == len(expected) - len(defined)
    pooled = quietly(metric, true, predicted, sample_weight=weights)
    assert report["m"] == pytest.approx(pooled, nan_ok=True)


TRUE = np.array([0, 1, 1, 0, 0, 1])
SCORES = np.array([0.2, 0.9, 0.3, 0.4, 0.1, 0.7])
COUNTRY, YEAR = ["JP", "JP", "US", "US", "FR", "FR"], [1, 2, 1, 1, 2, 2]


def accuracies(by):
    groups = ek.evaluate(TRUE, SCORES, "accuracy", by=by).groups
    return [(key, group["accuracy"]) for key, group in groups.items()]


@pytest.mark.parametrize(
    "by",
    [
        COUNTRY,
        [COUNTRY],
        np.array(COUNTRY),
        pd.Series(COUNTRY, dtype="category"),
        pl.Series(COUNTRY),
        pa.array(COUNTRY),
        pd.DataFrame({"country": COUNTRY}),
    ],
    ids=type,
)
def test_one_column(by):
    assert accuracies(by) == [("FR", 1), ("JP", 1), ("US", 0.5)]


@pytest.mark.parametrize(
    "by",
    [
        [COUNTRY, YEAR],
        list(zip(COUNTRY, YEAR)),
        {"country": COUNTRY, "year": YEAR},
        np.array([COUNTRY, YEAR], object).T,
        pd.MultiIndex.from_arrays([COUNTRY, YEAR]),
        *(
            kind({"country": COUNTRY, "year": YEAR})
            for kind in (pd.DataFrame, pl.DataFrame, pa.table)
        ),
    ],
    ids=type,
)
def test_several_columns(by):
    assert accuracies(by) == [(("FR", 2), 1), (("JP", 1), 1), (("JP", 2), 1), (("US", 1), 0.5)]


def test_keys_keep_their_type_and_order():
    days = [dt.date(2024, 1, year) for year in YEAR]
    assert accuracies(pl.Series(days)) == [(days[0], 2 / 3), (days[1], 1)]
    for unit in ("s", "ns"):
        times = np.array(days, f"M8[{unit}]")
        groups = ek.evaluate(TRUE, SCORES, "accuracy", by=times).groups
        assert groups[times[1]] == groups[pd.Timestamp(days[1])] == {"accuracy": 1}
    assert len(accuracies(np.array(YEAR, "M8[ns]"))) == 2
    ordered = pd.Categorical(COUNTRY, ["US", "DE", "JP", "FR"], ordered=True)
    assert accuracies(ordered) == [("US", 0.5), ("JP", 1), ("FR", 1)]
    assert accuracies(pd.cut(YEAR, [0, 1, 2]))[1] == (pd.Interval(1, 2), 1)
    assert accuracies(np.array(YEAR) + 2**60)[1] == (2**60 + 2, 1)
    assert accuracies(np.array(YEAR) / 2)[0] == (0.5, 2 / 3)


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("country", r"by is a string.*df\['country'\]"),
        (COUNTRY[:5], "y_true has 6 rows but by has 5"),
        ([*COUNTRY[:5], None], "by has a missing value at row 5"),
        ({"a": YEAR, "b": [1, math.nan] * 3}, r"by\['b'\] has a missing value at row 1"),
        (np.array(["2024", "NaT"] * 3, "M8[D]"), "by has a missing value at row 1"),
        ([(1, 2)] * 5 + [(1,)], "another length at row 5"),
        ({}, "no columns"),
    ],
)
def test_bad_groups(by, message):
    with pytest.raises(ValueError, match=message):
        accuracies(by)


@pytest.mark.parametrize("ci", [None, 0.95])
def test_undefined_groups_get_one_warning_in_all(ci):
    metrics = ["auc", "recall", "average_precision", "accuracy"]
    with warnings.catch_warnings(record=True, action="always") as caught:
        report = ek.evaluate(TRUE, SCORES, metrics, by=list("aabcca"), ci=ci)
    (warning,) = caught
    assert (warning.category, warning.filename) == (ek.UndefinedMetricWarning, __file__)
    assert "auc in 2 of 3 groups ('b', 'c'); recall in 1 of 3 groups ('c')" in str(warning.message)
    assert [mean.n_undefined for mean in report.mean.values()] == [2, 1, 1, 0]
    assert (report.mean["auc"], report.mean["recall"]) == (1, 0.5)


def test_a_class_absent_from_a_group_is_mentioned_where_it_counts_as_0():
    true = [0, 1, 2, 0, 1, 1]
    with_stand_in = {"macro_f1": ek.metric("macro_f1", zero_division="warn")}
    with pytest.warns(ek.UndefinedMetricWarning, match="some groups of macro_f1.*counts as 0"):
        report = ek.evaluate(true, true, with_stand_in, by=[0, 0, 0, 1, 1, 1])
    assert report.groups[1]["macro_f1"] == pytest.approx(2 / 3)


def test_the_scale_and_positive_class_come_from_all_rows():
    scale = ["low", "fair", "good", "top"]
    true, predicted = np.array(scale)[[[0, 1, 3, 3, 2, 0], [1, 1, 3, 0, 2, 0]]]
    report = ek.evaluate(true, predicted, "qwk", labels=scale, by=[0, 0, 0, 0, 1, 1])
    assert report.groups[0]["qwk"] == pytest.approx(
        ek.quadratic_weighted_kappa([0, 1, 3, 3], [1, 1, 3, 0])
    )
    report = ek.evaluate(["a", "b", "a"], [0.9, 0.3, 0.8], "brier", pos_label="a", by=[0, 1, 0])
    assert report.groups[1]["brier"] == pytest.approx(0.09)


@pytest.mark.parametrize(
    "counts", [((3, 3), (150, 50)), ((6, 4), (5, 7)), ((19, 0), (20, 20))], ids=str
)
def test_the_mean_of_few_groups_combines_their_own_limits(counts):
    first, second = (np.repeat([1, 0], right_and_wrong) for right_and_wrong in counts)
    is_right, by = np.append(first, second), np.repeat([0, 1], [len(first), len(second)])
    report = quietly(ek.evaluate, np.ones_like(is_right), is_right, "accuracy", by=by, ci=0.9)
    reaches = [
        np.subtract(
            stats.binomtest(right, right + wrong).proportion_ci(0.9, "wilson"),
            right / (right + wrong),
        )
        for right, wrong in counts
    ]
    mean = report.mean["accuracy"]
    below, above = np.maximum(np.hypot(*reaches) / 2, stats.norm.ppf(0.95) * mean.stderr)
    assert (mean.low, mean.high) == pytest.approx((mean - below, mean + above), abs=1e-12)
    assert mean.stderr == pytest.approx(np.hypot(stats.sem(first), stats.sem(second)) / 2)


def test_the_mean_of_many_small_groups_has_welchs_interval():
    # Wilson's limits lean towards one half, so above the mean they would reach too short.
    sizes = np.arange(40) % 3 + 4
    by, is_right = np.arange(40).repeat(sizes), np.arange(sizes.sum()) % 9 > 0
    report = quietly(ek.evaluate, np.ones_like(is_right), is_right, "accuracy", by=by, ci=0.9)
    each = np.array([stats.sem(is_right[by == group] * 1.0) ** 2 for group in range(40)])
    degrees = each.sum() ** 2 / (each**2 / (sizes - 1)).sum()
    mean = report.mean["accuracy"]
    assert mean.high - mean == pytest.approx(stats.t.ppf(0.95, degrees) * each.sum() ** 0.5 / 40)
    assert mean - mean.low > mean.high - mean


def test_groups_of_very_different_scale():
    true, predicted = Case("r2", "values").data(n=20)
    by = np.arange(20) % 2
    plain = ek.evaluate(true, predicted, ["r2", "explained_variance"], by=by)
    scale = np.where(by, 1e-170, 1e170)
    scaled = ek.evaluate(true * scale, predicted * scale + 0, list(plain), by=by)
    assert dict(scaled.mean) == pytest.approx(dict(plain.mean))
    true, scores = Case("auc", "binary").data(n=20)
    plain = ek.evaluate(true, scores, ["auc", "mcc"], by=by)
    scaled = ek.evaluate(true, scores, list(plain), by=by, sample_weight=np.where(by, 1e-250, 1))
    assert dict(scaled.mean) == pytest.approx(dict(plain.mean))


def test_ragged_sparse_and_keyed_rows():
    true, predicted = [{"a"}, {"a", "b"}, {"c"}], [{"a"}, {"b"}, {"a"}]
    report = ek.evaluate(true, predicted, ["mean_f1", "micro_f1"], by=[0, 0, 1])
    assert dict(report.groups[0]) == pytest.approx({"mean_f1": 5 / 6, "micro_f1": 0.8})
    matrix = sparse.coo_array(np.eye(3, dtype=int))
    assert ek.evaluate(matrix, matrix, "micro_f1", by=[0, 0, 1]).mean["micro_f1"] == 1

    actual, ranked = {"u": [1], "v": [2]}, {"v": [9, 2], "u": [1]}
    report = ek.evaluate(actual, ranked, "mrr@2", by={"v": "new", "u": "old"})
    assert report.groups == {"new": {"mrr@2": 0.5}, "old": {"mrr@2": 1}}
    with pytest.raises(ek.AmbiguousInputError, match="another order"):
        ek.evaluate(actual, ranked, "mrr@2", by=pd.Series({"v": "new", "u": "old"}))
    with pytest.raises(ValueError, match="queries that by lacks"):
        ek.evaluate(actual, ranked, "mrr@2", by={"v": "new"})


def test_many_groups_are_cheap_until_read(monkeypatch):
    made, original = [], report_module.Report.__init__
    monkeypatch.setattr(
        report_module.Report, "__init__", lambda *a, **k: made.append(original(*a, **k))
    )
    true = np.arange(40_000) % 2
    report = ek.evaluate(true, true * 0.8 + 0.1, by=np.arange(40_000) // 4)
    assert len(str(report).splitlines()) < 45
    assert max(map(len, str(report).splitlines())) <= 100
    assert (len(report.groups), 9_999 in report.groups, len(made)) == (10_000, True, 1)
    assert (report.groups[17]["auc"], len(made)) == (1, 2)
    with pytest.raises(KeyError, match="not one of the groups"):
        report.groups["17"]


def test_yardsticks_values_per_fold(public_data):
    table = pd.read_csv(public_data / "hpc_cv.csv")
    report = ek.evaluate(table.obs, table.pred, "accuracy", by=table.Resample)
    published = [0.726, 0.712, 0.758, 0.712, 0.712, 0.697, 0.675, 0.721, 0.673, 0.699]
    assert [round(group["accuracy"], 3) for group in report.groups.values()] == published
