"""`evalkit libsvm`."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.messages import AmbiguousInputError
from .._base.typing import Array, TaskName
from .._inputs.errors import listing
from .._inputs.labels import distinct
from .._reading.demands import demands_of
from .._reading.gathering import facts_of
from .._reading.observations import observe
from .._reading.options import as_options
from .._reading.tasks import guess_task
from .._registry import resolve
from .._results.formatting import Grid, format_number
from .._results.report import Report
from .._verbs.evaluate import evaluate
from ..confusion import precision_recall_fscore_support
from .files import open_lines
from .options import LibsvmOptions
from .output import describe, print_json
from .require import Gate, parse_requirements
from .sources import fetch, refuse_two_streams
from .stopping import scratch_folder
from .wording import Wording

_RATES = ("precision", "recall", "f1")
# What svm-predict -b 1 writes for a one-class model, whose normal examples are 1 and outliers -1.
_ONE_CLASS = ["label", "normal", "outlier"]
_WITH_UNLABELLED = [-1, 0, 1]  # the labels of a test file for SVMlight's transduction


class Examples(NamedTuple):
    """A row of numbers for each example, led by its label."""

    rows: Array
    order: list[float] | None  # of the labels, if a line gives it
    has_exponents: bool  # whether some label is written like 1.23457e+06

    @property
    def labels(self) -> Array:
        """The first column."""
        return self.rows[:, 0]


def read_examples(name: str, *, is_test: bool) -> Examples:
    """Read a file of predictions, or the labels of a test file."""
    order, rows, has_exponents = None, list[list[float]](), False
    with scratch_folder() as folder:
        file = fetch(name, folder / "examples")
        with open_lines(file) as lines:
            for number, line in enumerate(lines, 1):
                text = line.partition("#")[0]
                cells = text.split(maxsplit=1)[:1] if is_test else text.split()
                cells = ["labels", "1", "-1"] if cells == _ONE_CLASS else cells
                is_header = not (is_test or rows or order) and cells[:1] == ["labels"]
                values = _finite_numbers(cells[1:] if is_header else cells)
                width = 1 + len(order or ())
                if is_header and len(values) > 1:
                    order = values
                elif cells and (is_header or len(values) != width):
                    wanted = (
                        "one number" if width == 1 else f"a label and {width - 1} probabilities"
                    )
                    what = "start with one numeric label" if is_test else f"hold {wanted}"
                    raise ValueError(
                        f"Line {number} of {file} should {what}, but is {line.strip()!r:.60}; pass "
                        "the test file and then the predictions, as LIBSVM or SVMlight has them."
                    )
                elif cells:
                    rows.append(values)
                    has_exponents = has_exponents or "e+" in cells[0]
    if not rows:
        raise ValueError(f"{file} has no examples.")
    return Examples(np.array(rows), order, has_exponents)


def _finite_numbers(cells: list[str]) -> list[float]:
    """Empty unless every cell is one."""
    try:
        values = [float(cell) for cell in cells]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def as_printed(labels: Array, output: Examples) -> Array:
    """Labels as the predictions would show them: svm-predict may print just six digits."""
    if not output.has_exponents or (_to_six_digits(output.labels) != output.labels).any():
        return labels
    return _to_six_digits(labels)


def _to_six_digits(values: Array) -> Array:
    seen, codes = np.unique(values, return_inverse=True)
    return np.array([float(f"{value:g}") for value in seen.tolist()]).take(codes)


def with_whole_labels(output: Examples, true: Array) -> Examples:
    """Predicted classes with any digits that printing cut off, as far as the classes tell them."""
    classes = distinct(true) if output.order is None else np.array(output.order)
    printed = as_printed(classes, output)
    if (printed == classes).all():
        return output
    rows = output.rows.copy()
    for shown in distinct(output.labels).tolist():
        at, alike = np.flatnonzero(output.labels == shown), np.flatnonzero(printed == shown)
        if len(alike) > 1 and output.order is None:
            raise ValueError(
                f"The predictions are printed to six digits, so {shown:g} could be any of "
                f"{listing(classes[alike].astype(int).tolist())}; number the classes below a "
                "million, or run svm-predict with -b 1."
            )
        if len(alike):  # with probabilities, svm-predict names the likeliest class
            best = 0 if output.order is None else rows[np.ix_(at, alike + 1)].argmax(axis=1)
            rows[at, 0] = classes[alike[best]]
    return output._replace(rows=rows)


def run(options: LibsvmOptions) -> None:
    """Print the scores of a predictions file against the labels of its test file."""
    refuse_two_streams(options.test, options.predictions)
    rules = parse_requirements(options.require, Wording(options))
    true = read_examples(options.test, is_test=True).labels
    output = read_examples(options.predictions, is_test=False)
    if len(true) != len(output.rows):
        raise ValueError(
            f"{options.test} has {len(true):,} examples but {options.predictions} has "
            f"{len(output.rows):,} predictions; pass the file that they were made from."
        )
    classes: dict[str, list[float]]
    arguments = {"y_true": "TEST", "y_pred": "PREDICTIONS", "input": "--task"}
    with (wording := Wording(options, arguments=arguments)).applied():
        task = options.task or _task_of(as_printed(true, output), output)
        if task == "regression":
            report, classes = evaluate(true, output.labels, ["mse", "rmse", "mae", "r2"]), {}
            line = f"Mean squared error = {report['mse']:g}"
        else:
            rows, order, _ = with_whole_labels(output, true)
            report, classes = _classify(true, rows, order, task, options.pos_label)
            n_right = round(report["accuracy"] * report.n_rows)
            line = f"Accuracy = {report['accuracy'] * 100:g}% ({n_right}/{report.n_rows})"
    gate = Gate(rules, report, resolve([*report]))
    if options.json:
        described = describe(report)
        if classes:
            described["classes"] = {
                label: {**dict(zip(_RATES, rates)), "n_rows": int(n_rows)}
                for label, (*rates, n_rows) in classes.items()
            }
        print_json(described | gate.described())
    else:
        print(wording.text_of(report), *_tables(classes), line, *gate.texts(), sep="\n\n")
    gate.enforce()


def _tables(classes: dict[str, list[float]]) -> list[Grid]:
    lines = [
        [label, *map(format_number, rates), f"{n_rows:,.0f}"]
        for label, (*rates, n_rows) in classes.items()
    ]
    return [Grid([["class", *_RATES, "rows"], *lines], "<>>>>")] if lines else []


def _task_of(true: Array, output: Examples) -> TaskName:
    """As the library reads it, given what the format says and what it leaves open."""
    if output.order is not None:
        return "binary" if len(output.order) == 2 else "multiclass"
    classes, has_fractions = distinct(true), (output.labels % 1).any()
    if has_fractions and classes.tolist() == _WITH_UNLABELLED:
        raise AmbiguousInputError(
            "The labels are -1, 0 and 1, and in SVMlight 0 marks an example with no label; pass "
            "--task binary to leave those out, or --task regression."
        )
    # A classifier prints the labels themselves.
    are_labels = not has_fractions and np.isin(output.labels, classes).all()
    options, demands = as_options(input="label" if are_labels else None), demands_of({})
    observations = observe(_whole(true), _whole(output.labels), None, options)
    task = guess_task(options, facts_of(observations, options, demands), demands)
    if task == "binary" and has_fractions:
        raise AmbiguousInputError(
            f"The labels are {listing(_whole(classes).tolist())} but the predictions are other "
            "numbers, which could be decision values or a regression; pass --task binary or "
            "--task regression."
        )
    return task


def _whole(values: Array) -> Array:
    return values if (values % 1).any() or abs(values).max() > 2**53 else values.astype(np.int64)


def _classify(
    true: Array, output: Array, order: list[float] | None, task: TaskName, pos_label: float | None
) -> tuple[Report, dict[str, list[float]]]:
    """The report, and each class's rates and rows. Labels are the file's, not the likeliest."""
    true, predicted, scores = _whole(true), _whole(output[:, 0]), None
    labels = None if order is None else _whole(np.array(order)).tolist()
    classes = sorted({*distinct(true).tolist(), *(labels or ())})
    ignored = 0 if task == "binary" and order is None and classes == _WITH_UNLABELLED else None
    classes = [label for label in classes if label != ignored]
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
    score = partial(evaluate, true, task=task, pos_label=positive, ignore_label=ignored)
    report = score(predicted, ["accuracy", *_RATES], input="label")
    if scores is not None:
        if order is None:
            of_scores = score(scores, ["auc"], input="score", labels=labels)
        else:
            of_scores = score(scores, ["auc", "log_loss"], input="proba", labels=labels)
        report._entries |= of_scores._entries
    true, predicted = true[true != ignored], predicted[true != ignored]
    seen = distinct(np.append(true, predicted)).tolist()
    columns = precision_recall_fscore_support(true, predicted, labels=seen, zero_division=np.nan)
    return report, dict(zip(map(str, seen), np.array(columns).T.tolist()))
