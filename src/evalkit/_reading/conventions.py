"""Two readings that need no option: -100 as padding, and one-hot rows beside a softmax.

They change which rows there are, so they are settled before the facts are gathered, which then
tell `interpret` of them.
"""

from dataclasses import replace

import numpy as np

from .._base.typing import Array, Data
from .._inputs.classes import PADDING, holds_padding
from .._inputs.pairing import NAMES
from .arguments import Argument
from .demands import Demands
from .doubts import leaves_one_hot_open
from .facts import Facts
from .gathering import ranks_classes
from .observations import Observations, observe
from .options import Options
from .padding import may_be_padded, under_conventions
from .shifting import refuse_sequences
from .soft_truth import all_take_soft_truth
from .tasks import implies_classes, task_without_data

_ROWS_TO_TELL = 4


def observe_by_convention(
    given: tuple[Data, Data, Data],
    options: Options,
    demands: Demands,
    names: tuple[str, str] = NAMES,
    *,
    is_batch: bool = False,
    before: Facts | None = None,
) -> Observations:
    """Pair the truth, the prediction and the weights. `before` is of the earlier batches."""
    if demands.shift:
        refuse_sequences(given[1])
    task = task_without_data(options, demands)
    if options.ignore_label is not None and (task == "ranking" or _has_dicts(given[0], names[0])):
        # In ranked lists it is an item, which the task takes out, and every row stays.
        seen = observe(*given, replace(options, ignore_label=None), names, is_batch=is_batch)
        if not ranks_classes(seen, options, demands):
            return seen
    seen = observe(*given, options, names, is_batch=is_batch)
    if task in ("regression", "multilabel", "graded") or seen.one_hot_classes or not seen.n_rows:
        return seen
    if task == "ranking" and not ranks_classes(seen, options, demands):
        return seen
    if seen.true.container not in ("array", "nested", "sparse"):
        return seen
    is_padded = is_one_hot = False
    if not seen.true.width:
        is_padded = _is_padded(seen, options, demands)
    elif task is None:
        if before:
            is_one_hot = bool(before.one_hot_classes) or before.truth.is_soft
        else:
            is_one_hot = _is_one_hot(seen, options, demands, is_batch)
    if not (is_padded or is_one_hot):
        return seen
    options = under_conventions(options, is_padded=is_padded, is_one_hot=is_one_hot)
    return observe(*given, options, names, is_batch=is_batch)


def _has_dicts(y_true: Data, name: str) -> bool:
    return Argument(y_true, name).container in ("keyed", "dicts")


def _is_padded(seen: Observations, options: Options, demands: Demands) -> bool:
    true, predicted = seen.true, seen.predicted
    if not true.is_numeric or true.has_fractions or true.coded.classes[0] != PADDING:
        return False
    if not holds_padding(true.coded.classes):
        return False
    if not may_be_padded(options) or predicted.container not in ("array", "nested"):
        return False
    if implies_classes(options, demands) or predicted.width:
        return True
    # Beside a regressor's fractions -100 is an amount, but those of two classes may be logits.
    classes = true.coded.classes
    if len(classes) > 1 and classes[-1] < 2:
        return True
    if not predicted.has_fractions:
        return not demands.amounts or len(classes) == 1
    return len(classes) == 1 and predicted.scores.are_probabilities()


def _is_one_hot(seen: Observations, options: Options, demands: Demands, is_batch: bool) -> bool:
    true, predicted = seen.true, seen.predicted
    if options.has_first_rules or not leaves_one_hot_open(options):
        return False
    # Such metrics have no value on multilabel data, so the scores need not tell.
    is_only_reading = all_take_soft_truth(demands)
    if options.input not in (None, "proba") and not is_only_reading:
        return False
    if predicted.container not in ("array", "nested") or predicted.width != true.width:
        return False
    if options.labels is not None and len(options.labels) != true.width:
        return False
    if is_only_reading:
        return _has_one_mark_a_row(true)
    if not predicted.has_fractions:
        return False
    # The first row spares multilabel data a pass over the others.
    if (
        abs(sum(predicted.numbers[0].tolist()) - 1) > 0.1
        or not predicted.scores.are_probabilities()
    ):
        return False
    first = predicted.scores.floats(slice(_ROWS_TO_TELL))
    if is_batch and len(first) < _ROWS_TO_TELL and not _cannot_be_chance(first):
        return False
    return _has_one_mark_a_row(true) and predicted.scores.row_sums == "one"


def _has_one_mark_a_row(true: Argument) -> bool:
    if true.container != "sparse" and (not true.is_numeric or true.indicators is None):
        return False
    return true.is_one_hot


def _cannot_be_chance(rows: Array) -> bool:
    """The first batch decides for all, and a few rows of round numbers can happen to sum to 1."""
    are_round = np.allclose(rows * 3600, np.round(rows * 3600), 0, 1e-3)
    return not are_round and np.allclose(rows.sum(axis=1), 1, 0, 1e-5)
