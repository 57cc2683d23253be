"""Soft truth: each row has a share of every class, as after mixup or from a teacher.

Such a matrix is also what a regression with several outputs has, so it is read as classes only
where a metric or an option says that the model is a classifier.
"""

from .._base.messages import Advice, say
from .._base.typing import Label
from .._core.score_arguments import check_shares, swapped_error
from .._core.scores import reject_improbable
from .._inputs.classes import check_one_per_column
from .._inputs.column_names import chosen_names, in_column_order
from .._registry import resolve
from .arguments import Argument
from .demands import Demands, demands_of
from .facts import ArgumentFacts, Facts
from .observations import Observations
from .options import Options
from .problem import Problem, ScoreClasses
from .score_classes import check_predictions, has_own_option
from .tasks import check_task, implies_classes, task_without_data


def all_take_soft_truth(demands: Demands) -> bool:
    """Whether metrics are named, and none of them has a use for several labels in a row."""
    metrics = demands.metrics.values()
    return bool(metrics) and all(metric._record.takes_soft_truth for metric in metrics)


def is_soft(true: Argument, options: Options, demands: Demands) -> bool:
    """Whether the truth is meant as shares of classes."""
    if true.container not in ("array", "nested") or not (true.width and true.has_fractions):
        return False
    task = task_without_data(options, demands)
    if task not in (None, "binary", "multiclass") or not implies_classes(options, demands):
        return False
    is_asked_for = any(metric._record.takes_soft_truth for metric in demands.metrics.values())
    return is_asked_for or (true.scores.are_probabilities() and true.scores.row_sums == "one")


def facts_of_soft_truth(
    seen: Observations, options: Options, demands: Demands, is_complete: bool
) -> Facts:
    """What the rows show, once the truth is checked to be shares."""
    true, predicted = seen.true, seen.predicted
    check_shares(true.scores)
    for key, metric in demands.metrics.items():
        if not metric._record.takes_soft_truth:
            raise ValueError(_not_for_soft_truth(key, true.name, metric.needs == "value"))
    columns = [chosen_names(given) for _, given in seen.given[:2]] or [None, None]
    truth = ArgumentFacts(true.name, width=true.width, columns=columns[0], is_soft=True)
    if predicted.container not in ("array", "nested") or predicted.width != true.width:
        raise ValueError(
            f"{true.name} holds shares of {true.width:,} classes, so {predicted.name} needs a "
            "column of probabilities or logits for each of them."
        )
    low, high = predicted.span
    prediction = ArgumentFacts(predicted.name, width=true.width, columns=columns[1])
    prediction = prediction._replace(has_fractions=predicted.has_fractions, low=low, high=high)
    if prediction.is_within_unit:
        prediction = prediction._replace(row_sums=predicted.scores.row_sums)
    elif options.input in (None, "proba"):
        reject_improbable(predicted.numbers, predicted.name)
    return Facts(truth, prediction, n_rows=seen.n_rows, is_complete=is_complete)


def read_soft_truth(options: Options, facts: Facts, demands: Demands) -> Problem:
    """The reading of such a truth. `classes` are those of its columns."""
    truth, prediction = facts.truth, facts.prediction
    assert prediction is not None
    if not demands.metrics:
        demands = demands_of(resolve("log_loss"))
    for metric in demands.metrics.values():
        if has_own_option(metric, "labels") or has_own_option(metric, "pos_label"):
            raise ValueError(
                f"Soft truth has a column for each class, so {metric.name} has no use for labels "
                "or pos_label of its own; leave them out."
            )
    if options.task == "binary" and truth.width > 2:
        text = "Binary data has two classes, but {} has {:,} columns; pass {task:multiclass}."
        raise ValueError(say(text, truth.name, truth.width))
    task = options.task or ("binary" if truth.width == 2 else "multiclass")
    check_task(task, options, demands)
    check_predictions(task, options, demands, prediction, has_scores=options.input != "label")
    if facts.is_complete and options.input is None and not prediction.has_fractions:
        raise swapped_error(truth.name, prediction.name)
    listed: list[Label] = options.labels or [*(truth.columns or range(truth.width))]
    check_one_per_column(listed, truth.name, truth.width)
    classes, columns = (
        in_column_order(listed, side.columns, options.class_names) for side in (truth, prediction)
    )
    return Problem(
        options,
        demands,
        task,
        options.input or "proba",
        truth.width,
        classes=classes,
        scores=ScoreClasses(columns),
        notes=(f"Soft truth: each row has a share of {truth.width:,} classes",),
        has_soft_truth=True,
    )


def _not_for_soft_truth(key: str, name: str, reads_numbers: bool) -> str:
    found = f"The rows of {name} sum to 1 as soft truth does, which only log_loss takes."
    if reads_numbers:
        return say("{} Compute {} by itself, on probabilities and without {input}.", found, key)
    way = Advice(f", as in {name}.argmax(axis=1)")
    return say("{} For {}, pass each row's likeliest class as the truth{}.", found, key, way)
