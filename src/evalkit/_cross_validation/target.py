"""What `y` is, decided before any fit so that a mistake costs no training time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._engine.classification import Multiclass, Multilabel
from .._engine.guess import guess_task
from .._engine.observations import Column, Request
from .._engine.tasks import Regression
from .._inputs.classes import check_covered, positive_class, standard_pair
from .._inputs.errors import listing
from .._inputs.indicators import holds_collections
from .._inputs.labels import Coded, encode
from .._inputs.numbers import checked_range
from .._inputs.ragged import as_rows
from .._registry import Metric
from .._typing import Array, Data, Label
from .fitting import kind_of


class Target(NamedTuple):
    """`classes` are those of the score columns; `positive` is None until something names it.

    Without `is_certain`, the task was read from `y` alone and the predictions may contradict it.
    """

    task: str
    strata: Array
    classes: list[Label] | None = None
    positive: Label = None
    is_certain: bool = True
    seen: Sequence[Label] = ()  # the class of each stratum

    def classes_in(self, rows: Array) -> dict[Label, None]:
        """The classes that occur in some rows, in sorted order."""
        codes = np.bincount(self.strata[rows]).nonzero()[0].tolist() if self.seen else []
        return dict.fromkeys(self.seen[code] for code in codes)

    def require_positive(self) -> None:
        """Ask for `pos_label` where two classes have no positive one."""
        if self.task == "binary" and self.classes is not None:
            positive_class(sorted(self.classes), self.positive, "never")


def read_target(
    request: Request, n_rows: int, model: Any, chosen: dict[str, Metric], task: str | None
) -> Target:
    """The task and the classes, from the options, the metrics, the model and `y`, in that order."""
    y, one_stratum = Column(request.true.given, "y"), np.zeros(n_rows, np.uint8)
    records = [metric._record for metric in chosen.values()]
    if task == "ranking" or any(record.is_ranking for record in records):
        return Target("ranking", one_stratum)
    if holds_collections(y.given) and not _is_table(y.given):
        raise ValueError(
            "y holds a collection in each row; pass multilabel data as a 0/1 matrix, or for "
            "ranked lists name a metric such as 'map@10'."
        )
    kind, needs = kind_of(model), {record.needs for record in records}
    options = request.threshold, request.pos_label, request.labels
    is_classification = bool(needs - {"value"}) or any(option is not None for option in options)
    is_certain = True
    if task is None and not is_classification and kind != "classifier":
        is_certain = bool(needs) or kind == "regressor"
        task = "regression" if is_certain else _task_of_truth(request)
    if task == "regression":
        Regression.check_options(request)
        checked_range(y.numbers, "y")
        return Target("regression", one_stratum, is_certain=is_certain)
    if y.array.ndim == 2 or task == "multilabel":
        Multilabel.check_options(request)
        _ = y.targets
        return Target("multilabel", one_stratum, is_certain=is_certain)
    has_ratings = any(record.name == "qwk" for record in records)
    truth = encode(y.array, "y", fractions=True) if has_ratings else y.coded
    return _one_label_a_row(truth, request, task)._replace(
        is_certain=is_certain, seen=truth.classes
    )


def _task_of_truth(request: Request) -> str:
    try:
        return guess_task(request, [])
    except ValueError:  # many whole numbers, which no fold could stratify: the predictions decide
        return "regression" if request.true.is_numeric else "multiclass"


def _is_table(y: Data) -> bool:
    rows = as_rows(y, "y")
    are_lists = all(isinstance(row, (list, tuple, np.ndarray)) for row in rows)
    return are_lists and len(set(map(len, rows))) == 1


def _one_label_a_row(truth: Coded, request: Request, task: str | None) -> Target:
    if request.labels is not None:
        check_covered(truth, request.labels, "y")
    classes = request.labels or standard_pair(truth.classes) or truth.classes
    if len(classes) < 2:
        raise ValueError(f"y holds only {classes[0]!r}; a classifier needs two classes or more.")
    if len(classes) > 2 and task == "binary":
        raise ValueError(f"y holds {listing(classes)}, which is not binary; leave out task=.")
    if len(classes) > 2 or task == "multiclass":
        Multiclass.check_options(request)
        return Target("multiclass", truth.codes, classes)
    positive = None
    if request.pos_label is not None or standard_pair(sorted(classes)):
        positive = positive_class(sorted(classes), request.pos_label, "never")
    return Target("binary", truth.codes, classes, positive)
