"""Evaluate the out-of-fold predictions that ship with the package."""

import csv
from importlib.resources import files

from .._results.comparison import Comparison
from .._results.formatting import Grid
from .._results.report import Report
from .._verbs.compare import compare
from .._verbs.evaluate import evaluate
from .options import DemoOptions

_CLASSES = ["benign", "malignant"]
_MODELS = {"logistic_regression": "Logistic regression", "random_forest": "Random forest"}
_INTRODUCTION = """\
Is a breast tumour malignant? Two models, each scored on patients that it did not train on.
Data: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian; UCI repository."""
_NEXT_STEP = """\
For your own model:
  import evalkit as ek
  print(ek.evaluate(y_true, model.predict_proba(X), ci=0.95))"""


def run(options: DemoOptions) -> None:
    """Print each model's report and confusion matrix, and compare the two."""
    text = files(__package__).joinpath("data", "breast_cancer.csv").read_text(encoding="utf-8")
    patients = list(csv.DictReader(text.splitlines()))
    truth = [patient["diagnosis"] for patient in patients]
    risks = {title: [float(row[column]) for row in patients] for column, title in _MODELS.items()}
    print(_INTRODUCTION)
    for title, risk in risks.items():
        report = evaluate(truth, risk, pos_label=_CLASSES[1], ci=0.95)
        matrix = report.confusion_matrix
        assert matrix is not None
        lines = [["", *(f"predicted {name}" for name in _CLASSES)]]
        lines += [[f"true {name}", *map(str, row)] for name, row in zip(_CLASSES, matrix)]
        _print_section(title, report, Grid(lines, "<>>"))
    comparisons = (compare(truth, risks, m, pos_label=_CLASSES[1]) for m in ("auc", "accuracy"))
    _print_section("Which is better?", *comparisons)
    print(f"\n{_NEXT_STEP}")


def _print_section(title: str, *results: Report | Comparison | Grid) -> None:
    print(f"\n{title}\n{'=' * len(title)}")
    print(*results, sep="\n\n")
