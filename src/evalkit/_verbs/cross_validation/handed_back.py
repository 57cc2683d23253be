"""Whether a run's reading still holds for its `oof` or `test_pred`, beside the caller's truth."""

import math

import numpy as np

from ..._base.messages import AmbiguousInputError, Option, say
from ..._base.typing import Array, Data, Label
from ..._inputs.column_names import is_clearly_higher
from ..._inputs.containers import as_array
from ..._inputs.errors import listing
from ..._inputs.labels import encode, in_sorted_order
from ..._inputs.own_arrays import Origin
from ..._inputs.tables import take_rows
from ..._reading.arguments import Argument
from ..._reading.options import Options
from .run import Run, fingerprint

_LABELS_TO_TELL = 20
_ROWS_TO_TELL = 10_000
# In standard errors, so that a useless model, or a truth that was shuffled for a test, passes.
_CLEAR_GAIN = 4.0


def has_classes_of(run: Run, origin: Origin, y_true: Data, declared: Options) -> bool:
    """False for a truth in other codes, such as `y == 0`, of which its classes say nothing."""
    classes, true = run.target.classes, Argument(y_true, "y_true")
    if classes is None or (first := _first_labels(y_true)) is None:
        return True
    if set(classes).isdisjoint(first.tolist()):
        return False
    own, values = origin.classes, origin.values
    if own is None or true.n_rows != len(values):
        return True
    is_usual = own == sorted(classes)[-len(own) :]  # a plain array has the same order
    if first.dtype == bool and not isinstance(classes[0], bool):
        return is_usual and declared.pos_label in (None, *own)
    if is_usual:
        return True
    if origin.is_out_of_fold and run.truth is not None and true.n_rows == run.folds.n_rows:
        is_in_doubt = fingerprint(y_true) != run.truth
    else:
        is_other = as_array(y_true, "y_true") != own[0]
        is_in_doubt = values.ndim == 1 and is_clearly_higher(values, is_other)
    option = "pos_label" if values.ndim == 1 else "labels"
    if is_in_doubt and getattr(declared, option) is None:
        raise _coded_otherwise(own, option)
    return not is_in_doubt


def check_other_codes(origin: Origin, y_true: Data, declared: Options) -> None:
    """Refuse a truth in other codes, if the scores show that those sort otherwise than their own.

    `y.cat.codes`, `pd.factorize` and `y == "bad"` all may, and nothing else tells.
    """
    own, values = origin.classes, origin.values
    if own is None or type(values) is not np.ndarray or values.dtype.kind != "f":
        return
    option = "pos_label" if values.ndim == 1 else "labels"
    if getattr(declared, option) is not None or (first := _first_labels(y_true)) is None:
        return
    if first.dtype.kind not in "biuf" or _shares_codes(own, first.tolist()):
        return
    codes = as_array(y_true, "y_true")
    if len(codes) != len(values) or codes.dtype != first.dtype:
        return
    if codes.dtype.kind == "f" and (codes != codes.round()).any():
        return
    true = in_sorted_order(encode(codes, "y_true"))
    if _shares_codes(own, true.classes) or len(true.classes) != max(len(own), 2):
        return
    some = slice(None, None, 1 + len(values) // _ROWS_TO_TELL)
    scores = values[some] if values.ndim == 2 else np.outer(values[some], (-1, 1))
    if _fits_another_order(scores, true.codes[some]):
        raise _coded_otherwise(own, option)


def _first_labels(y_true: Data) -> Array | None:
    """Enough of a single column to tell its codes."""
    if (true := Argument(y_true, "y_true")).container != "array":
        return None
    first = as_array(take_rows(y_true, np.arange(min(true.n_rows, _LABELS_TO_TELL))), "y_true")
    return first if first.ndim == 1 else None


def _shares_codes(own: list[Label], labels: list[Label]) -> bool:
    """True equals 1, but `y == 0` is not in the codes of y."""
    spelled = {(label, isinstance(label, bool)) for label in own}
    return any((label, isinstance(label, bool)) in spelled for label in labels)


def _fits_another_order(scores: Array, codes: Array) -> bool:
    """Whether the rows' true columns are clearly higher once the codes are dealt anew."""
    from scipy.optimize import linear_sum_assignment

    if not np.isfinite(scores).all():
        return False
    # Centred, since a common class's column is high on every class's rows.
    scores, width = scores - scores.mean(axis=0, dtype=np.float64), scores.shape[1]
    np.add.at(sums := np.zeros((width, width)), codes, scores)
    rows, (_, best) = np.arange(len(codes)), linear_sum_assignment(sums, maximize=True)
    gains = scores[rows, best[codes]] - scores[rows, codes]
    luck = math.sqrt(2 * max(math.lgamma(width + 1) - math.log(2), 0))  # of the best of all orders
    return bool(gains.sum() > (_CLEAR_GAIN + luck) * math.sqrt(np.square(gains).sum()))


def _coded_otherwise(own: list[Label], option: str) -> AmbiguousInputError:
    text = (
        "These predictions are scores of {}, but y_true seems to be coded otherwise than the y "
        "that they were made for; pass it in that y's labels, or say which of its classes they "
        "score with {}."
    )
    if len(own) > 2:
        text += " That would reorder ratings too, so for those name the columns in a data frame."
    return AmbiguousInputError(say(text, listing(own), Option(option)))
