"""The package's warning class, and warnings that point at the caller's line."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_PACKAGE = os.path.dirname(__file__) + os.sep
_held: ContextVar[dict[str, type[Warning]] | None] = ContextVar("held", default=None)


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on this data, as when its denominator is zero.

    Examples
    --------
    >>> import warnings
    >>> import evalkit as ek
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", ek.UndefinedMetricWarning)
    ...     ek.roc_auc_score([1, 1], [0.3, 0.8])
    nan
    """

    __module__ = "evalkit"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning attributed to the nearest frame outside the package."""
    if (held := _held.get()) is not None:
        held[message] = category
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(message: str) -> None:
    """Issue an UndefinedMetricWarning."""
    warn(message, UndefinedMetricWarning)


@contextmanager
def held_back() -> Iterator[dict[str, type[Warning]]]:
    """Collect the package's warnings instead of issuing them. Other threads are unaffected."""
    held: dict[str, type[Warning]] = {}
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)
