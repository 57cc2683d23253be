"""Types shared by the whole package."""

from typing import Any, Literal, Protocol, TypeAlias

from numpy.typing import NDArray

# An array of any dtype and shape.
Array: TypeAlias = NDArray[Any]

# One number, or one for each class, output, threshold or row. Formulas serve both.
Numbers: TypeAlias = float | Array

# Lists, numpy, pandas, polars, pyarrow, torch or scipy.sparse: they share no protocol.
Data: TypeAlias = Any

# A float unless an option asks for an array. Any spares callers a cast in the usual case.
Score: TypeAlias = float | Any

TaskName: TypeAlias = Literal["binary", "multiclass", "multilabel", "regression", "ranking"]

# What a classifier's predictions are, as `input=` declares it.
InputKind: TypeAlias = Literal["label", "proba", "score", "logit"]

# The kind of prediction that a metric reads.
Needs: TypeAlias = Literal["label", "score", "proba", "value", "ranking"]

# A metric's options by name. Each metric checks its own when its plan is made.
MetricOptions: TypeAlias = dict[str, Any]

CiMethod: TypeAlias = Literal["auto", "bootstrap"]


class Label(Protocol):
    """A class or a group's key: a number, a boolean, a string, a date, or a tuple of those."""

    def __hash__(self) -> int: ...

    def __lt__(self, other: Any, /) -> Any: ...
