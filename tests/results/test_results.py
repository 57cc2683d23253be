import datetime as dt
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk

import evalkit as ek
from evalkit._results.formatting import format_number
from evalkit._stored import restore

from oracles import quietly

STORED = Path(__file__).parents[1] / "stored"


def make_report():
    true, scores = ["ill", "well", "ill", "well"], [0.9, 0.6, 0.6, 0.1]
    return ek.evaluate(true, scores, ["auc", "error_rate"], pos_label="ill", sample_weight=[1] * 4)


PRINTED = """\
Binary classification, 4 rows
Positive class: 'ill' (2 rows, 50.0%)
Threshold: positive where score >= 0.5
Weighted by sample_weight

metric       value  better
auc         0.8750  higher
error_rate  0.2500  lower"""


def test_report_prints_as_a_table():
    assert str(make_report()) == repr(make_report()) == PRINTED


def test_estimates_are_floats():
    report = make_report()
    auc = report["auc"]
    assert (auc.low, auc.high, auc.stderr, auc.method, auc.n_undefined) == (None,) * 5
    assert json.dumps(dict(report)) == '{"auc": 0.875, "error_rate": 0.25}'


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0.0000"),
        (-0.5, "-0.5000"),
        (3.2e-7, "3.200e-07"),
        (123456.78, "123,456.8"),
        (float("nan"), "nan"),
    ],
)
def test_numbers_keep_their_significant_digits(value, text):
    assert format_number(value) == text


def make_grouped(ci=0.9):
    true, scores = [0, 1, 1, 0, 1, 0, 0], [0.1, 0.8, 0.3, 0.4, 0.9, 0.2, 0.7]
    by = {"shop": list("aaaaabb"), "day": [dt.date(2024, 5, 1)] * 7}
    options = {"ci": ci, "ci_method": "delong" if ci else "auto"}
    return quietly(ek.evaluate, true, scores, ["auc", "accuracy"], by=by, **options)


PRINTED_GROUPS = """\
Binary classification, 7 rows
Positive class: 1 (3 rows, 42.9%)
Threshold: positive where score >= 0.5

metric     value      90% interval  method  better
auc       0.8333  0.5168 to 1.0000  delong  higher
accuracy  0.7143  0.4087 to 0.9004  wilson  higher

shop, day      rows                        auc                   accuracy
a, 2024-05-01     5  0.8333 (0.4456 to 1.0000)  0.8000 (0.4353 to 0.9540)
b, 2024-05-01     2                        nan  0.5000 (0.1209 to 0.8791)
mean of 2            0.8333 (0.4456 to 1.0000)  0.6500 (0.2071 to 1.0000)
undefined in                                 1                          0"""
# The stored samples keep the limits of the mean that they were stored with.
STORED_GROUPS = PRINTED_GROUPS.replace(
    "(0.4456 to 1.0000)  0.6500 (0.2071 to 1.0000)", "(0.0000 to 1.0000)  0.6500 (0.0000 to 1.0000)"
)


def make_comparison():
    old, new = [0, 0] * 8 + [0, 1] * 12, [0, 1] * 20
    return ek.compare(new, {"old": old, "new": new, "same": old}, "accuracy")


PRINTED_COMPARISON = """\
Binary classification, 40 rows
Positive class: 1 (20 rows, 50.0%)
Metric: accuracy, higher is better; McNemar's exact test, with Holm's adjustment

model  accuracy  difference        95% interval       p  adjusted p
old      0.8000    baseline
new      1.0000     +0.2000  +0.0949 to +0.3476  0.0078      0.0156
same     0.8000     +0.0000  -0.0876 to +0.0876  1.0000      1.0000

new is better than old: its accuracy is 0.2000 higher (adjusted p = 0.0156).
The data cannot tell whether same or old is better (adjusted p = 1.0000)."""


def test_groups_and_comparisons_print_as_tables():
    assert str(make_grouped()) == PRINTED_GROUPS
    assert str(make_comparison()) == PRINTED_COMPARISON


@pytest.mark.parametrize("ci", [None, 0.9])
def test_one_long_table(ci):
    report = make_grouped(ci)
    plain = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert plain == report.to_dict()
    assert list(plain)[:6] == ["metric", "group", "value", "low", "high", "method"]
    assert plain["metric"] == ["auc"] * 4 + ["accuracy"] * 4
    assert plain["scope"] == ["pooled", "mean", "group", "group"] * 2
    assert plain["group"][:4] == [None, None, ["a", "2024-05-01"], ["b", "2024-05-01"]]
    assert plain["value"] == pytest.approx([10 / 12, 5 / 6, 5 / 6, None, 5 / 7, 0.65, 0.8, 0.5])
    assert plain["n_rows"][:4] == [7, 7, 5, 2]
    parts = [report, report.mean, *report.groups.values()]
    assert plain["low"] == [part[name].low for name in report for part in parts]
    assert plain["method"] == [part[name].method for name in report for part in parts]

    pandas, polars = report.to_pandas(), report.to_polars()
    assert list(pandas) == polars.columns == list(plain)
    for name in ("value", "low", "high", "stderr"):
        expected = np.array(plain[name], float)
        np.testing.assert_array_equal(pandas[name], expected)
        np.testing.assert_array_equal(polars[name], expected)
    assert pandas.group[2] == ("a", dt.date(2024, 5, 1))
    assert polars["group"][2] == {"shop": "a", "day": dt.date(2024, 5, 1)}
    assert parts[2].to_polars()["group"].len() == len(parts[2].to_pandas()) == 2


def test_exports_keep_large_keys_and_infinite_limits():
    keys = [2**60 + 1, 2**60 + 2]
    report = quietly(ek.evaluate, [0.5, 1], [1, 3], "mae", by=keys, ci=0.9)
    assert report.to_dict()["high"][2:] == ["inf", "inf"]
    assert report.to_pandas().group.tolist() == report.to_polars()["group"].to_list()
    assert report.to_dict()["group"] == report.to_pandas().group.tolist() == [None, None, *keys]
    binned = ek.evaluate([0.5, 1], [1, 3], "mae", by=pd.cut([1, 2], [0, 1, 2]))
    assert binned.to_dict()["group"][3] == binned.to_polars()["group"][3] == "(1, 2]"
    assert make_report().to_polars().schema["low"] == pl.Float64


def test_a_comparison_exports_too():
    comparison = make_comparison()
    plain = comparison.to_dict()
    assert (plain["model"], plain["p_adjusted"]) == (["new", "same"], pytest.approx([2**-6, 1]))
    assert comparison.to_pandas().to_dict("list") == plain
    assert comparison.to_polars().to_dict(as_series=False) == plain


@pytest.mark.parametrize("package", ["pandas", "polars"])
def test_a_missing_package_names_its_extra(package, monkeypatch):
    report = make_report()
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=f"extra `{package}`"):
        getattr(report, f"to_{package}")()


def storable():
    return {
        "grouped": make_grouped(),
        "groups": make_grouped().groups,
        "mean": make_grouped().mean,
        "interval": make_grouped()["accuracy"],
        "comparison": make_comparison(),
        "difference": make_comparison()["new"],
        "report": make_report(),
        "estimate": make_report()["auc"],
        "metric": ek.metric("fbeta", beta=2),
        "own": ek.metric(sk.max_error, greater_is_better=False, needs="value", name="worst"),
        "function": ek.f1_score,
    }


@pytest.mark.parametrize("source", ["now", *sorted(path.name for path in STORED.glob("*.pickle"))])
def test_pickles_of_every_format_open_whole(source):
    stored = pickle.loads(
        pickle.dumps(storable()) if source == "now" else (STORED / source).read_bytes()
    )
    report = stored["report"]
    assert str(report) == PRINTED
    assert (report.task, report.n_rows, report.pos_label, report.threshold) == (
        "binary",
        4,
        "ill",
        0.5,
    )
    assert (stored["estimate"], stored["estimate"].low) == (0.875, None)
    assert (stored["metric"].name, stored["metric"]([0, 1, 1, 1], [1] * 4)) == (
        "fbeta(beta=2)",
        0.9375,
    )
    assert (stored["own"].name, stored["own"]([1], [4])) == ("worst", 3)
    assert stored["function"] is ek.f1_score
    printed = PRINTED_GROUPS if source == "now" else STORED_GROUPS
    assert (str(stored["grouped"]), stored["grouped"].ci) == (printed, 0.9)
    assert stored["groups"]["a", dt.date(2024, 5, 1)]["accuracy"].stderr == pytest.approx(
        0.032**0.5
    )
    assert stored["mean"].to_dict()["n_undefined"] == [1, 0]
    assert (round(stored["interval"].low, 4), stored["interval"].method) == (0.4087, "wilson")
    assert str(stored["comparison"]) == PRINTED_COMPARISON
    assert stored["difference"] == stored["comparison"]["new"]
    found = stored["comparison"].metrics[stored["comparison"].metric]["new"]
    assert (found.verdict, found.no_worse, stored["comparison"].groups) == ("better", True, None)


def test_a_stored_comparison_in_groups_opens_whole():
    stored = pickle.loads((STORED / "comparison" / "format-2.pickle").read_bytes())
    assert (list(stored.metrics), stored.margin) == (["accuracy", "error_rate"], 0.1)
    assert stored.groups["b"].metrics["error_rate"].scores == {"old": 0.5, "new": 0}
    assert "new is better in 2 of 2 groups (a, b)." in str(stored)


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="upgrade evalkit"):
        restore("report", 99, {})


@pytest.mark.parametrize("dtype", ["M8[D]", "M8[s]", "M8[ns]"])
def test_a_group_is_found_by_its_date_in_any_type(dtype):
    days = np.array(["2024-08-21", "2024-08-22", "2024-08-22"], dtype)
    groups = ek.evaluate([0, 1, 1], [0, 1, 0], "accuracy", by=days).groups
    keys = dt.date(2024, 8, 22), dt.datetime(2024, 8, 22), np.datetime64("2024-08-22", "ns")
    assert [groups[key].n_rows for key in keys] == [2, 2, 2]
    assert dt.datetime(2024, 8, 22, 1) not in groups


@pytest.mark.parametrize("dtype", ["m8[D]", "m8[M]", "m8[ns]"])
def test_a_group_is_found_by_its_duration(dtype):
    spans = np.array([1, 2000, 2000], dtype)
    groups = ek.evaluate([0, 1, 1], [0, 1, 0], "accuracy", by=spans).groups
    assert [groups[key].n_rows for key in (*spans, *groups)] == [1, 2, 2, 1, 2]
