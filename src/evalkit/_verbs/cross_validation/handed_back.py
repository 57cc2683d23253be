"""Whether a run's reading still holds for its `oof` or `test_pred`, beside the caller's truth."""

import numpy as np

from ..._base.messages import AmbiguousInputError, Option, say
from ..._base.typing import Data
from ..._inputs.column_names import is_clearly_higher
from ..._inputs.containers import as_array
from ..._inputs.own_arrays import Origin
from ..._inputs.tables import take_rows
from ..._reading.arguments import Argument
from ..._reading.options import Options
from .run import Run, fingerprint

_LABELS_TO_TELL = 20


def has_classes_of(run: Run, origin: Origin, y_true: Data, declared: Options) -> bool:
    """False for a truth in other codes, such as `y == 0`, of which its classes say nothing."""
    classes, true = run.target.classes, Argument(y_true, "y_true")
    if classes is None or true.container != "array":
        return True
    first = as_array(take_rows(y_true, np.arange(min(true.n_rows, _LABELS_TO_TELL))), "y_true")
    if first.ndim != 1:
        return True
    if set(classes).isdisjoint(first.tolist()):
        return False
    own, values = origin.classes, origin.values
    if own is None or own == sorted(classes)[-len(own) :] or true.n_rows != len(values):
        return True  # a plain array has the same order
    if first.dtype == bool and not isinstance(classes[0], bool):
        return False
    if origin.is_out_of_fold and run.truth is not None and true.n_rows == run.folds.n_rows:
        is_in_doubt = fingerprint(y_true) != run.truth
    else:
        is_other = as_array(y_true, "y_true") != own[0]
        is_in_doubt = values.ndim == 1 and is_clearly_higher(values, is_other)
    option = "pos_label" if values.ndim == 1 else "labels"
    if is_in_doubt and getattr(declared, option) is None:
        text = (
            "These predictions are a run's scores of {}, but y_true seems to be coded otherwise "
            "than that run's y; say which of its classes they score with {}."
        )
        raise AmbiguousInputError(say(text, ", ".join(map(repr, own)), Option(option)))
    return not is_in_doubt
