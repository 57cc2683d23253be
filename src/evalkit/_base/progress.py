"""Progress bars, where tqdm is installed and a person may be watching."""

import importlib
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from .messages import printable

_SECONDS_BEFORE_PROGRESS, _SECONDS_BETWEEN_DRAWINGS = 2.0, 0.25
_BAR, _CLOCK = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}", "{desc}: {elapsed}"


@dataclass
class _Work:
    title: str
    total: float | None
    done: float = 0
    part: "_Work | None" = None  # that is being done within it

    def shown(self) -> "_Work":
        """The outermost work whose end is known, or else the innermost."""
        part = self.part
        return self if self.total or part is None else part.shown()


_current: ContextVar[_Work | None] = ContextVar("current", default=None)


def is_watched() -> bool:
    """Whether a person may be reading stderr, on a terminal or in a notebook."""
    return "ipykernel.zmqshell" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def progress_bar(title: str, total: float | None = None) -> Iterator[None]:
    """Show work that has taken a while. It also serves as a decorator.

    `advance` moves the bar towards `total`. Without one, a clock runs, or any bar within shows.
    """
    outer, watcher = _current.get(), None
    if outer is None and not is_watched():
        yield
        return
    work, is_over = _Work(title, total), threading.Event()
    token = _current.set(work)
    try:
        if outer is not None:
            outer.part = work
        else:  # a thread draws, so that one long step shows too, and quick work imports nothing
            watcher = threading.Thread(target=_draw, args=(work, is_over), daemon=True)
            watcher.start()
        yield
    finally:
        _current.reset(token)
        is_over.set()
        if outer is not None:
            outer.part = None
        elif watcher is not None and watcher.is_alive():
            watcher.join()


def _draw(work: _Work, is_over: threading.Event) -> None:
    if is_over.wait(_SECONDS_BEFORE_PROGRESS):
        return
    try:
        tqdm = importlib.import_module("tqdm").tqdm
    except ImportError:
        return
    while not is_over.is_set():
        shown = work.shown()
        title = work.title if shown is work else f"{work.title}, {shown.title}"
        with tqdm(
            desc=printable(title),
            total=shown.total,
            initial=min(shown.done, shown.total or 0),
            bar_format=_BAR if shown.total else _CLOCK,
            leave=False,
            miniters=0,
            smoothing=0,
        ) as bar:
            while not is_over.wait(_SECONDS_BETWEEN_DRAWINGS) and work.shown() is shown:
                bar.update(min(shown.done, shown.total or 0) - bar.n)


def advance(amount: float = 1) -> None:
    """Move the current `progress_bar`, if there is one, from any of the call's threads."""
    if (work := _current.get()) is not None:
        work.done += amount
