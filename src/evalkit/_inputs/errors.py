"""Error messages that name the argument, the first bad row and the remedy."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import NoReturn

import numpy as np

from .._typing import Array

_kept_rows: ContextVar[Array | None] = ContextVar("kept_rows", default=None)
_UNCHANGED = nullcontext()


class ArgumentError(ValueError, TypeError):
    """An argument of the wrong kind. Code written for scikit-learn catches either base."""


@contextmanager
def _renumbered(kept: Array) -> Iterator[None]:
    token = _kept_rows.set(kept)
    try:
        yield
    finally:
        _kept_rows.reset(token)


def numbering_rows_as(kept: Array | None) -> AbstractContextManager[None]:
    """Within, a message about rows taken from the positions `kept` names those positions."""
    return _UNCHANGED if kept is None else _renumbered(kept)


def callers_row(row: int, n_rows: int) -> int:
    """The number that the caller knows one of `n_rows` rows by."""
    kept = _kept_rows.get()
    return int(kept[row]) if kept is not None and len(kept) == n_rows else int(row)


def is_missing(value: object) -> bool:
    """Whether a Python object is None, NaN, NaT, pandas.NA or masked."""
    return (
        value is None
        or value is getattr(sys.modules.get("pandas"), "NA", None)
        or value is getattr(sys.modules.get("numpy.ma"), "masked", None)
        or (np.ndim(differs := value != value) == 0 and bool(differs))
    )


def reject(
    name: str, values: Array, bad: Array, problem: str, remedy: str, lengths: Array | None = None
) -> NoReturn:
    """Raise for the first of `values` marked in `bad`.

    `lengths` gives the size of each row where `values` is several rows laid end to end.
    """
    position = int(bad.argmax())
    if lengths is not None:
        place = f"row {np.searchsorted(lengths.cumsum(), position, side='right')}"
    elif values.ndim == 2:
        row, column = divmod(position, values.shape[1])
        place = f"row {callers_row(row, len(values))}, column {column}"
    else:
        place = f"row {callers_row(position, len(values))}"
    value = values.item(position)
    if is_missing(value):
        problem, remedy = "a missing value", "fill it in, or drop that row from every argument"
    raise ValueError(f"{name} has {problem} at {place} ({value!r:.60}); {remedy}.")


def listing(values: Sequence[object], most: int = 8) -> str:
    """The first few values, for a message."""
    shown = ", ".join(f"{value!r:.40}" for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
