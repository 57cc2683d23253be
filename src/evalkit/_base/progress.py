"""Progress bars, where tqdm is installed and a person may be watching."""

import importlib
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import TypeVar

Item = TypeVar("Item")

_SECONDS_BEFORE_PROGRESS = 2
_move: ContextVar[Callable[[float], None] | None] = ContextVar("move", default=None)


def is_watched() -> bool:
    """Whether a person may be reading stderr, on a terminal or in a notebook."""
    return "ipykernel.zmqshell" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def _tqdm() -> ModuleType | None:
    """The module tqdm, if it is installed and a person may be watching."""
    try:
        return importlib.import_module("tqdm") if is_watched() else None
    except ImportError:
        return None


def with_progress(items: Iterable[Item], n_items: int, unit: str) -> Iterable[Item]:
    """The items, with a bar once they have taken a while."""
    if (tqdm := _tqdm()) is None:
        return items
    bar: Iterable[Item] = tqdm.tqdm(
        items, total=n_items, unit=unit, delay=_SECONDS_BEFORE_PROGRESS, leave=False
    )
    return bar


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[None]:
    """A bar for work that takes a while, which `advance` moves from any of the call's threads."""
    if (tqdm := _tqdm()) is None:
        yield
        return
    layout, lock = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}", threading.Lock()
    options = {"bar_format": layout, "delay": _SECONDS_BEFORE_PROGRESS, "leave": False}
    with tqdm.tqdm(desc=title, total=total, **options) as bar:

        def move(amount: float) -> None:
            with lock:
                bar.update(min(amount, total - bar.n))

        token = _move.set(move)
        try:
            yield
        finally:
            _move.reset(token)


def advance(amount: float) -> None:
    """Move the current `progress_bar`, if there is one, by this much of its total."""
    if (move := _move.get()) is not None:
        move(amount)
