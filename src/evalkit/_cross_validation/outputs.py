"""One fold's predictions as arrays that line up with every other fold's."""

import math
from typing import Any

import numpy as np

from .._inputs.containers import as_array, flatten_column, is_sparse
from .._inputs.errors import listing
from .._inputs.labels import positions
from .._inputs.numbers import to_numeric
from .._inputs.ragged import as_rows
from .._inputs.weights import check_length
from .._typing import Array, Label
from .fitting import Fit
from .target import Target


def read_outputs(fit: Fit, target: Target, present: list[Label], n_rows: int) -> dict[str, Array]:
    """Scores of classes get a column for each of `target.classes`, also those not `present`."""
    if not fit.outputs:
        raise ValueError("model has no predict, predict_proba or decision_function; give it one.")
    arrays = {}
    for method, output in fit.outputs.items():
        name = f"the output of {method}"
        if target.task == "multilabel" and method == "predict_proba":
            output = _by_label(output, fit.classes)
        array = _as_array(output, name, target.task)
        check_length("the test part", n_rows, name, len(array))
        if target.classes is not None and (method != "predict" or array.ndim == 2):
            own = present if fit.classes is None else np.asarray(fit.classes).tolist()
            if fit.classes is None and array.shape[1:] == (len(target.classes),):
                own = sorted(target.classes)
            is_decision = method == "decision_function"
            array = _by_class(to_numeric(array, name), own, target.classes, is_decision, name)
        arrays[method] = array
    return arrays


def _as_array(output: Any, name: str, task: str) -> Array:
    if task == "ranking" and not isinstance(output, np.ndarray):
        rows = as_rows(output, name)
        return np.fromiter(rows, object, len(rows))
    array = as_array(output.toarray() if is_sparse(output) else output, name)
    # Copied, since a model may hand out a buffer that it fills again.
    return (array if task == "ranking" else flatten_column(array)).copy()


def _by_label(output: Any, classes: Any) -> Any:
    """One matrix, from the matrix per label that some multilabel models give."""
    if not (isinstance(output, list) and np.ndim(output[0]) == 2):
        return output
    seen = [[0, 1]] * len(output) if classes is None else classes
    return np.column_stack([part[:, -1] * (own[-1] == 1) for part, own in zip(output, seen)])


def _by_class(
    scores: Array, own: list[Label], classes: list[Label], is_decision: bool, name: str
) -> Array:
    if scores.ndim == 1 and len(own) <= 2:
        other = np.negative(scores, dtype=np.float64) + (not is_decision)
        scores = np.column_stack([other, scores])[:, -len(own) :]
    at = positions(own, classes)
    if scores.shape[1:] != (len(own),) or -1 in at:
        raise ValueError(
            f"{name} has shape {scores.shape} for the classes {listing(own)}, and y has "
            f"{listing(classes)}; give one column for each class of y_train, in sorted order."
        )
    aligned = np.full((len(scores), len(classes)), -math.inf if is_decision else 0.0)
    aligned[:, at] = scores
    return aligned
