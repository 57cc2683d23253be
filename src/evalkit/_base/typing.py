"""Types shared by the whole package."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

# An array of any dtype and shape. This is `NDArray[Any]` without the import of `numpy.typing`.
Array: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]

# One number, or one for each class, output, threshold or row. Formulas serve both.
Numbers: TypeAlias = float | Array

# Lists, numpy, pandas, polars, pyarrow, torch or scipy.sparse: they share no protocol.
Data: TypeAlias = Any

# A float unless an option asks for an array. Any spares callers a cast in the usual case.
Score: TypeAlias = float | Any

# In a plain task a row is one case. A composite row is an image or a sequence, which holds many.
PlainTask: TypeAlias = Literal["binary", "multiclass", "multilabel", "regression", "ranking"]
_CompositeTask: TypeAlias = Literal["segmentation", "tokens", "detection"]
TaskName: TypeAlias = Literal[PlainTask, _CompositeTask, "graded"]

# A box as its two corners, as one corner and its size, or as its centre and its size.
BoxFormat: TypeAlias = Literal["xyxy", "xywh", "cxcywh"]

# What a classifier's predictions are, as `input=` declares it.
InputKind: TypeAlias = Literal["label", "proba", "score", "logit"]

# The kind of prediction that a metric reads.
Needs: TypeAlias = Literal["label", "score", "proba", "value", "ranking", "boxes", "grade"]

# A metric's options by name. Each metric checks its own when its plan is made.
MetricOptions: TypeAlias = dict[str, Any]

# In a long table, tied scores share their places, or keep the order of their rows.
Ties: TypeAlias = Literal["average", "first"]
# Where the scores come with their items, trec_eval's rule can order them by those.
ScoredTies: TypeAlias = Literal["average", "first", "trec"]

CiMethod: TypeAlias = Literal["auto", "bootstrap", "delong"]


class Label(Protocol):
    """A class or a group's key: a number, a boolean, a string, a date, or a tuple of those."""

    def __hash__(self) -> int: ...

    def __lt__(self, other: Any, /) -> Any: ...


class SupportsArray(Protocol):
    """An array or a column of numpy, pandas, polars, pyarrow or torch."""

    def __array__(self) -> Array: ...


# Classes in an order that the caller chose, or their names by code, as `labels=` takes them.
LabelList: TypeAlias = Sequence[Label] | SupportsArray | Mapping[Any, str]
