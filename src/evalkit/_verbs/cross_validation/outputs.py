"""One fold's predictions as arrays that line up with every other fold's."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..._base.messages import AmbiguousInputError, say
from ..._base.typing import Array, Data, Label, TaskName
from ..._inputs.column_names import chosen_names, classes_of_columns, in_order_of, named_classes
from ..._inputs.containers import as_array, flatten_column, is_sparse
from ..._inputs.errors import listing
from ..._inputs.labels import Coded, as_labels, positions
from ..._inputs.numbers import as_numbers, to_numeric
from ..._inputs.ragged import as_rows
from ..._inputs.weights import check_length
from ..._reading.arguments import Argument
from ..._reading.estimators import DECISIONS, PREDICTIONS, PROBABILITIES
from ..._reading.model_outputs import both_columns, one_matrix
from .target import Target


class OutputMean:
    """Several models' outputs as a running sum, and as votes for as long as they may be labels."""

    def __init__(self, method: str, target: Target) -> None:
        self._n_added, self._sum = 0, np.zeros(())
        has_classes = target.task in ("binary", "multiclass", "multilabel")
        self._are_labels = method == PREDICTIONS and has_classes
        self._are_labels &= target.options.input in (None, "label")
        self._codes: dict[Label, int] = {}
        # Each row's first label, its second and so on as they came up (or -1), and their votes.
        self._choices, self._votes = list[Array](), list[Array]()

    def add(self, output: Data) -> None:
        given = Argument(output.toarray() if is_sparse(output) else output, "the prediction")
        self._are_labels &= not given.has_fractions
        if self._are_labels and not given.width:
            self._vote(given.coded)
        if given.is_numeric:
            self._sum = self._sum + given.numbers.astype(np.float64)
        self._n_added += 1

    def _vote(self, chosen: Coded) -> None:
        codes = [self._codes.setdefault(label, len(self._codes)) for label in chosen.classes]
        own, is_left = np.take(codes, chosen.codes), np.ones(len(chosen.codes), bool)
        for choice, votes in zip(self._choices, self._votes):
            np.copyto(choice, own, where=is_left & (choice < 0))
            votes += (is_same := choice == own)
            is_left &= ~is_same
        if is_left.any():
            self._choices.append(np.where(is_left, own, -1))
            self._votes.append(is_left.astype(np.int32))

    def result(self) -> Array:
        """The mean, or the labels that most models chose; of equals, the earliest model's."""
        mean = self._sum / self._n_added
        if not self._are_labels:
            return mean
        if not self._votes:  # a 0/1 matrix, where half the models suffice for a label
            return (mean >= 0.5).astype(np.int64)
        best = np.argmax(self._votes, axis=0)[None]
        return as_labels(list(self._codes), np.take_along_axis(np.array(self._choices), best, 0)[0])


def require_averages(target: Target, option: str) -> None:
    """Refuse an option that averages predictions, where those are ranked lists."""
    if target.task == "ranking" and not target.is_long:
        raise ValueError(
            f"{option} averages the folds' predictions, and ranked lists have no mean; predict "
            "scores, with query= or task='multiclass'."
        )


def mean_of_repeats(output: Data, n_repeats: int, method: str, target: Target) -> Array:
    """Each row's average, from an output that has each row's repeats one after another."""
    average = OutputMean(method, target)
    for repeat in range(n_repeats):
        average.add(output[repeat::n_repeats])
    return average.result()


class FoldOutputs(NamedTuple):
    """Each method's output on some rows, and the classes that the model says it has."""

    by_method: dict[str, Data]
    classes: Data
    has_pairwise_decisions: bool = False  # which are then left out


def best_method(methods: Collection[str]) -> str:
    """The method that tells most: probabilities, then decision values, then predictions."""
    return next(method for method in (PROBABILITIES, DECISIONS, PREDICTIONS) if method in methods)


def read_outputs(
    fit: FoldOutputs, target: Target, present: list[Label], n_rows: int
) -> dict[str, Data]:
    """Scores of classes get a column for each of `target.classes`, also those not `present`."""
    if not fit.by_method:
        raise ValueError("model has no predict, predict_proba or decision_function; give it one.")
    if target.is_long:
        return {PREDICTIONS: _one_score(fit, n_rows)}
    has_matrix_truth = target.task == "multilabel" or target.is_one_hot
    arrays = {}
    for method, output in fit.by_method.items():
        name = f"the output of {method}"
        if has_matrix_truth and method == PROBABILITIES:
            output = one_matrix(output, fit.classes)
        array = _as_array(in_order_of(target.columns, output), name, target.task)
        check_length("the test part", n_rows, name, array.shape[0])
        is_of_classes = method != PREDICTIONS or array.ndim == 2
        if target.classes is not None and is_of_classes and not has_matrix_truth:
            own = _classes_scored(output, array, fit, target, present, name)
            are_margins = method == DECISIONS or target.options.input in ("score", "logit")
            array = _by_class(to_numeric(array, name), own, target.classes, not are_margins, name)
        arrays[method] = array
    return arrays


def _classes_scored(
    output: Data, array: Array, fit: FoldOutputs, target: Target, present: list[Label], name: str
) -> list[Label]:
    """The class of each column: as the columns are named, as the model says, or else sorted."""
    assert target.classes is not None
    if fit.classes is not None:
        own: list[Label] = np.asarray(fit.classes).tolist()
        names = chosen_names(output)
        return (names and classes_of_columns(names, own)) or own
    own = sorted(target.classes) if array.shape[1:] == (len(target.classes),) else present
    if (names := chosen_names(output)) and (named := named_classes(names, own, name)):
        return named
    ordered = [level for level in target.options.labels or target.levels or () if level in own]
    if target.levels and array.ndim == 2 and ordered != own:
        text = (
            "y is ordered as {}, so the columns of {} could be in that order, or sorted as "
            "scikit-learn has them. Return a data frame whose columns are named after the "
            "classes; or if they are sorted, pass {labels}."
        )
        raise AmbiguousInputError(say(text, listing(ordered), name, labels=sorted(target.classes)))
    return own


def _one_score(fit: FoldOutputs, n_rows: int) -> Array:
    """What ranks the rows of a query. A classifier of grades gives its expected grade."""
    method = best_method(fit.by_method)
    scores = as_numbers(fit.by_method[method], name := f"the output of {method}")
    check_length("the test part", n_rows, name, len(scores))
    if scores.ndim == 1:
        return scores.copy()
    if method != PROBABILITIES or fit.classes is None:
        raise ValueError(f"{name} has shape {scores.shape}; with query, give one score a row.")
    expected: Array = scores @ np.asarray(fit.classes, np.float64)
    return expected


def _as_array(output: Data, name: str, task: TaskName) -> Data:
    """A copy, since a model may hand out a buffer that it fills again."""
    if is_sparse(output):
        if task == "multilabel" and (output.tocsr().data == 1).all():  # an indicator matrix
            return output.tocsr(copy=True)
        output = output.toarray()
    if task == "ranking" and not isinstance(output, np.ndarray):
        rows = as_rows(output, name)
        return np.fromiter(rows, object, len(rows))
    array = as_array(output, name)
    return (array if task == "ranking" else flatten_column(array)).copy()


def _by_class(
    scores: Array, own: list[Label], classes: list[Label], are_probabilities: bool, name: str
) -> Array:
    if scores.ndim == 1 and len(own) <= 2:
        scores = both_columns(scores, are_probabilities=are_probabilities)[:, -len(own) :]
    at = positions(own, classes)
    if scores.shape[1:] != (len(own),) or -1 in at:
        raise ValueError(
            f"{name} has shape {scores.shape} for the classes {listing(own)}, and y has "
            f"{listing(classes)}; give one column for each class of y_train, in sorted order."
        )
    aligned = np.full((len(scores), len(classes)), 0.0 if are_probabilities else -math.inf)
    aligned[:, at] = scores
    return aligned
