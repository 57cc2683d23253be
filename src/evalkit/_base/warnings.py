"""The package's warning classes, and warnings that point at the caller's line."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from .messages import printable

# These stand between the caller's line and ours: they wrap our functions, or call our metrics.
_GO_BETWEENS = (
    *("evalkit", "collections", "contextlib", "functools", "numpy", "scipy"),
    *("dask", "joblib", "lightgbm", "sklearn", "xgboost"),
)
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
    """Issue a warning attributed to the nearest line of the caller's own."""
    if (held := _held.get()) is not None:
        held[message] = category
        return
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _GO_BETWEENS:
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(message), category, stacklevel=level)


def warn_all(held: Mapping[str, type[Warning]]) -> None:
    """Issue the warnings that were held back."""
    for message, category in held.items():
        warn(message, category)


def warn_undefined(message: str) -> None:
    warn(message, UndefinedMetricWarning)


def warn_ambiguous(message: str) -> None:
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
    warn_all(held)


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
