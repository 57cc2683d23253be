"""The package's warning classes, and warnings that point at the caller's line."""

import contextlib
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from .messages import printable

_NOT_THE_CALLERS = (os.path.dirname(os.path.dirname(__file__)) + os.sep, contextlib.__file__)
_held: ContextVar[dict[str, type[Warning]] | None] = ContextVar("held", default=None)
_is_muted = ContextVar("is_muted", default=False)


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


class AmbiguousInputWarning(UserWarning):
    """The data seems to contradict an option, which is followed all the same.

    Examples
    --------
    >>> import warnings
    >>> import evalkit as ek
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", ek.AmbiguousInputWarning)
    ...     ek.evaluate([0, 1], [[0.8, 0.2], [0.3, 0.7]], "accuracy", input="logit")["accuracy"]
    1.0
    """

    __module__ = "evalkit"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning attributed to the nearest frame outside the package."""
    if (held := _held.get()) is not None:
        held[message] = category
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_NOT_THE_CALLERS):
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), category, stacklevel=level)


def warn_undefined(message: str) -> None:
    """Issue an UndefinedMetricWarning."""
    warn(message, UndefinedMetricWarning)


def warn_ambiguous(message: str) -> None:
    """Issue an AmbiguousInputWarning."""
    warn(message, AmbiguousInputWarning)


@contextmanager
def held_back() -> Iterator[dict[str, type[Warning]]]:
    """Collect the package's warnings instead of issuing them. Other threads are unaffected."""
    held: dict[str, type[Warning]] = {}
    token = _held.set(held)
    try:
        yield held
    finally:
        _held.reset(token)


@contextmanager
def warning_once() -> Iterator[None]:
    """Issue each of the package's warnings once, at the end, however often it came up."""
    with held_back() as held:
        yield
    for message, category in held.items():
        warn(message, category)


class _MatchesWhileMuted(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_muted.get()


class _Muted(Warning, metaclass=_MatchesWhileMuted):
    """As the category of a filter, it matches every warning of the threads within `muted`."""


@contextmanager
def muted() -> Iterator[None]:
    """Ignore all warnings on this thread.

    `warnings.catch_warnings` would mute the other threads too, and two threads that use it at once
    can leave each other's filters behind.
    """
    filters, entry = warnings.filters, ("ignore", None, _Muted, None, 0)
    assert isinstance(filters, list)
    token = _is_muted.set(True)
    filters.insert(0, entry)
    try:
        yield
    finally:
        _is_muted.reset(token)
        with suppress(ValueError):  # the filters were reset meanwhile
            filters.remove(entry)
