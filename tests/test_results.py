import json
import pickle
from pathlib import Path

import pytest
from sklearn import metrics as sk

import evalkit as ek
from evalkit._results.report import _restore_report
from evalkit._results.tables import format_number

STORED = Path(__file__).parent / "stored"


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


def storable():
    return {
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


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="upgrade evalkit"):
        _restore_report(99, {})
