"""`evalkit libsvm`."""

import math
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._evaluate import evaluate
from .._inputs.errors import listing
from .._inputs.labels import distinct
from .._results.display import Section
from .._results.formatting import Grid, format_number
from .._results.report import Report
from .._typing import Array, TaskName
from ..confusion import precision_recall_fscore_support
from .files import open_text
from .options import LibsvmOptions
from .output import describe, print_json
from .wording import in_command_terms

_RATES = ("precision", "recall", "f1")


class _ClassRates(NamedTuple):
    precision: float
    recall: float
    f1: float
    n_rows: int


def run(options: LibsvmOptions) -> None:
    """Print the scores of a predictions file against the labels of its test file."""
    true = _read(Path(options.test), is_test=True)[1][:, 0]
    order, output = _read(Path(options.predictions), is_test=False)
    if len(true) != len(output):
        raise ValueError(
            f"{options.test} has {len(true):,} examples but {options.predictions} has "
            f"{len(output):,} predictions; pass the file that they were made from."
        )
    task = options.task or _task_of(true, output[:, 0], order)
    classes: dict[str, _ClassRates]
    with in_command_terms():
        if task == "regression":
            report, classes = evaluate(true, output[:, 0], ["mse", "rmse", "mae", "r2"]), {}
            line = f"Mean squared error = {report['mse']:g}"
        else:
            report, classes = _classify(true, output, order, task, options.pos_label)
            n_right = round(report["accuracy"] * len(true))
            line = f"Accuracy = {report['accuracy'] * 100:g}% ({n_right}/{len(true)})"
    if options.json:
        described = describe(report)
        if classes:
            described["classes"] = {label: found._asdict() for label, found in classes.items()}
        print_json(described)
        return
    lines = [
        [label, *map(format_number, rates), f"{n_rows:,}"]
        for label, (*rates, n_rows) in classes.items()
    ]
    tables: list[Section] = [Grid([["class", *_RATES, "rows"], *lines], "<>>>>")] if lines else []
    print(report, *tables, line, sep="\n\n")


def _read(path: Path, *, is_test: bool) -> tuple[list[float] | None, Array]:
    """The order of the labels if a line gives it, and a row of numbers for each example."""
    order, rows = None, list[list[float]]()
    with open_text(path) as text:
        for number, line in enumerate(text, 1):
            cells = line.partition("#")[0].split(maxsplit=1 if is_test else -1)[
                : 1 if is_test else None
            ]
            is_header = not (is_test or rows or order) and cells[:1] == ["labels"]
            try:
                values = [float(cell) for cell in (cells[1:] if is_header else cells)]
            except ValueError:
                values = [math.nan]
            width = 1 + len(order or ())
            if is_header and len(values) > 1 and all(map(math.isfinite, values)):
                order = values
            elif cells and (len(values) != width or not all(map(math.isfinite, values))):
                wanted = "one number" if width == 1 else f"a label and {width - 1} probabilities"
                what = "start with one numeric label" if is_test else f"hold {wanted}"
                raise ValueError(
                    f"Line {number} of {path} should {what}, but is {line.strip()!r:.60}; pass the "
                    "test file and then the predictions, as LIBSVM or SVMlight has them."
                )
            elif cells:
                rows.append(values)
    if not rows:
        raise ValueError(f"{path} has no examples.")
    return order, np.array(rows)


def _task_of(true: Array, predicted: Array, order: list[float] | None) -> TaskName:
    if order is not None:
        return "binary" if len(order) == 2 else "multiclass"
    classes, both = distinct(true), distinct(np.append(true, predicted))
    if len(classes) <= 2 < len(both) or (len(both) == 2 and (both % 1).any()):
        others = "" if (both % 1).any() else " or --task multiclass"
        raise ValueError(
            f"The labels are {listing(_whole(classes).tolist())} but the predictions are other "
            "numbers, which could be decision values or a regression; pass --task binary or "
            f"--task regression{others}."
        )
    return "regression" if (both % 1).any() else "binary" if len(both) <= 2 else "multiclass"


def _whole(values: Array) -> Array:
    return values if (values % 1).any() or abs(values).max() > 2**53 else values.astype(np.int64)


def _classify(
    true: Array, output: Array, order: list[float] | None, task: TaskName, pos_label: float | None
) -> tuple[Report, dict[str, _ClassRates]]:
    """The report, and each class's rates. Labels are the file's own, not the likeliest class."""
    true, predicted, scores = _whole(true), _whole(output[:, 0]), None
    labels = None if order is None else _whole(np.array(order)).tolist()
    classes = sorted({*distinct(true).tolist(), *(labels or ())})
    if labels is not None:
        # A class that training never saw has no column, and so a probability of 0.
        labels += [label for label in classes if label not in labels]
        scores = np.pad(output[:, 1:], [(0, 0), (0, len(labels) + 1 - output.shape[1])])
        task = "multiclass" if len(labels) > 2 else task
    elif (
        task == "binary"
        and len(both := distinct(np.append(true, predicted))) <= 2
        and not (both % 1).any()
    ):
        classes = _whole(both).tolist()
    elif task == "binary":
        classes = classes if len(classes) > 1 else sorted({-1, 1} if classes[0] else {0, 1})
        if len(classes) > 2:
            raise ValueError(
                f"The labels are {listing(classes)}, but decision values tell two apart."
            )
        labels, scores = classes, np.column_stack([-output[:, 0], output[:, 0]])
        predicted = np.where(output[:, 0] > 0, classes[1], classes[0])  # as SVMlight has it
    if task == "binary" and pos_label is None:
        pos_label = classes[-1] if len(classes) > 1 or classes[0] > 0 else None
    positive = None if pos_label is None else _whole(np.array([pos_label])).item()
    score = partial(evaluate, true, task=task, pos_label=positive)
    report = score(predicted, ["accuracy", *_RATES], input="label")
    if scores is not None:
        if order is None:
            of_scores = score(scores, ["auc"], input="score", labels=labels)
        else:
            of_scores = score(scores, ["auc", "log_loss"], input="proba", labels=labels)
        report._entries |= of_scores._entries
    return report, _rates_of_classes(true, predicted)


def _rates_of_classes(true: Array, predicted: Array) -> dict[str, _ClassRates]:
    seen = distinct(np.append(true, predicted)).tolist()
    columns = precision_recall_fscore_support(true, predicted, labels=seen, zero_division=0)
    return {
        str(label): _ClassRates(precision, recall, f1, int(n_rows))
        for label, (precision, recall, f1, n_rows) in zip(seen, np.array(columns).T.tolist())
    }
