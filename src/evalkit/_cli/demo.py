"""Evaluate the out-of-fold predictions that ship with the package."""

import csv
from importlib.resources import files

from .._evaluate import evaluate
from .._results.tables import format_table
from ..confusion import confusion_matrix

_CLASSES = ["benign", "malignant"]
_MODELS = {"logistic_regression": "Logistic regression", "random_forest": "Random forest"}
_INTRODUCTION = """\
Is a breast tumour malignant? Two models, each scored on patients that it did not train on.
Data: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian; UCI repository."""
_NEXT_STEP = """\
For your own model:
  import evalkit as ek
  print(ek.evaluate(y_true, model.predict_proba(X)))"""


def run_demo() -> None:
    """Print each model's report and confusion matrix."""
    text = files(__package__).joinpath("data", "breast_cancer.csv").read_text(encoding="utf-8")
    patients = list(csv.DictReader(text.splitlines()))
    truth = [patient["diagnosis"] for patient in patients]
    print(_INTRODUCTION)
    for column, title in _MODELS.items():
        risk = [float(patient[column]) for patient in patients]
        report = evaluate(truth, risk, pos_label=_CLASSES[1])
        assert report.threshold is not None
        predicted = [_CLASSES[p >= report.threshold] for p in risk]
        matrix = confusion_matrix(truth, predicted, labels=_CLASSES)
        lines = [["", *(f"predicted {name}" for name in _CLASSES)]]
        lines += [[f"true {name}", *map(str, row)] for name, row in zip(_CLASSES, matrix)]
        print(f"\n{title}\n{'=' * len(title)}\n{report}\n\n{format_table(lines, '<>>')}")
    print(f"\n{_NEXT_STEP}")
