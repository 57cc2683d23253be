"""Readings that are right for some callers and wrong for others. Each names what settles it."""

from collections.abc import Iterator

from .._inputs.classes import misnamed_columns
from .._inputs.errors import listing
from .._typing import Label, TaskName
from .facts import Facts, Shown
from .options import Options
from .problem import Problem

_PADDING, _VOID = -100, 255  # of sequences in PyTorch, and of pixels in masks
_HIGHEST_CODE_BESIDE_VOID = 200


def doubts_about(problem: Problem, facts: Facts) -> Iterator[str]:
    """The warnings that go with a reading."""
    hint = padding_hint(problem.options, facts)
    if problem.has_one_label and hint:
        yield hint
    if (prediction := facts.prediction) is None:
        return
    if problem.task == "regression" and hint and prediction.is_within_unit:
        yield (
            f"{facts.truth.name} is read as amounts, though it looks like classes and padding. If "
            "it is, name the padding in ignore_label=; if not, pass task='regression'."
        )
    if prediction.are_columns_reordered:
        yield (
            f"The columns of {prediction.name} come in another order in some batches, and are read "
            "by position; select them in one order for all."
        )
    if problem.has_one_label:
        yield from _hard_probabilities(problem, facts, prediction)
        yield from _one_column_read_both_ways(problem, prediction)
        if prediction.columns is not None:
            views = (problem.scores, *problem.own_scores.values())
            found = (
                misnamed_columns(prediction.columns, v.columns or (), prediction.name)
                for v in views
            )
            yield from dict.fromkeys(filter(None, found))
    elif problem.task == "multilabel":
        yield from _one_hot_truth(problem, facts.truth)
        if facts.truth.are_like_tags and problem.has_lists:
            yield (
                f"The rows of {facts.truth.name} repeat labels, and are read as sets, in which "
                "places do not count. If they are sequences of tags, pass task='tokens'; if not, "
                "task='multilabel'."
            )


def padding_hint(options: Options, facts: Facts) -> str | None:
    """The doubt about a label that looks like padding and was not declared to be a class."""
    classes = facts.truth.classes
    if classes is None or not facts.truth.is_numeric or facts.one_hot_classes is not None:
        return None
    if not (classes.lowest == _PADDING or classes.highest == _VOID) or len(classes) < 2:
        return None
    if options.known_classes is not None:
        return None
    suspect: Label = _PADDING if classes.lowest == _PADDING else _VOID
    others = [label for label in classes if label != suspect]
    are_codes = not others[0] < 0 and others[-1] < 2 * len(others)
    if suspect == _PADDING:  # token ids need not be dense, but a scale from -100 to 100 is no ids
        is_suspect = are_codes or not (others[0] < 0 or -_PADDING in classes)
    else:  # 0 and 255 alone are the two classes of a binary mask
        is_suspect = are_codes and len(others) > 1 and others[-1] < _HIGHEST_CODE_BESIDE_VOID
    if not is_suspect:
        return None
    return (
        f"{facts.truth.name} holds {suspect} beside {listing(others, 4)}, and it counts as a "
        f"class. If it marks padding, pass ignore_label={suspect}; if it is a class, list them all "
        "in labels=."
    )


def _hard_probabilities(problem: Problem, facts: Facts, prediction: Shown) -> Iterator[str]:
    """A tree's probabilities are 0 and 1, and mean the same as labels only if 1 is positive."""
    options, positive = problem.options, problem.pos_label
    if options.has_scores or options.input is not None or options.source.scores_greater_class:
        return
    is_hard = prediction.is_within_unit and not (prediction.has_fractions or prediction.width)
    if not is_hard or positive in (None, 1):
        return
    if problem.rule == "given" and prediction.is_float:
        yield (
            f"{prediction.name} holds only floats of 0 and 1, and is read as labels. If they are "
            f"the probabilities of the positive class, {positive!r}, pass input='proba'; if they "
            "are labels, input='label'."
        )
    # As labels, or as the codes of words, they would speak of the greater class.
    is_lesser = problem.classes is not None and positive != problem.classes[-1]
    may_be_labels = positive == 0 or not (facts.truth.is_numeric or prediction.is_float)
    if problem.prediction == "proba" and is_lesser and may_be_labels:
        yield (
            f"{prediction.name} holds only 0 and 1, and is read as the probabilities of the "
            f"positive class, {positive!r}. If they are, pass input='proba'; if they are labels, "
            "pass the output of predict_proba instead."
        )


def _one_column_read_both_ways(problem: Problem, prediction: Shown) -> Iterator[str]:
    if prediction.width or not problem.own_scores or problem.options.source.scores_greater_class:
        return
    reader_of: dict[Label | None, str] = {}
    for key, metric in problem.metrics.items():
        if metric._record.reads_class_scores or metric.needs == "label":
            reader_of.setdefault(problem.own_scores.get(key, problem.scores).positive, key)
    if problem.options.pos_label is not None:
        reader_of.setdefault(problem.options.pos_label, "pos_label")
    if len(reader_of) > 1:
        (one, first), (other, second), *_ = reader_of.items()
        yield (
            f"The one column of {prediction.name} is read as the score of {one!r} for {first}, and "
            f"of {other!r} for {second}. Name its class once, with pos_label= beside the metrics "
            "and not within them, or pass one column per class."
        )


def _one_hot_truth(problem: Problem, truth: Shown) -> Iterator[str]:
    """Only a threshold or the sigmoid tells the two readings of one-hot rows apart."""
    options = problem.options
    is_declared = options.task or options.threshold is not None or problem.demands.records
    if is_declared or options.source.has_one_label is not None or not truth.is_one_hot:
        return
    if problem.rule == "threshold" or problem.prediction == "logit":
        yield one_hot_doubt(truth.name, "multiclass")


def one_hot_doubt(name: str, other_task: TaskName) -> str:
    """The warning for a truth that is read as multilabel, and could be of the other task."""
    return (
        f"Every row of {name} has exactly one label, and it is read as multilabel, each column by "
        f"itself. If it is one-hot, pass task={other_task!r}; if rows may have several labels, "
        "task='multilabel'."
    )
