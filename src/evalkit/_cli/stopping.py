"""A command that is stopped leaves no copy of the data."""

import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_STATUS_OF_SIGNALS = 128  # plus the signal's number, as shells report it


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Within, a signal to stop unwinds as Ctrl-C does, and then exits with its own status."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        is_unwinding = bool(received) and sys.exception() is not None
        received.append(number)
        if not is_unwinding:  # a closed terminal can send two, and the second must not interrupt
            raise KeyboardInterrupt

    # A signal stays ignored under nohup, and a program that embeds us keeps its own handlers.
    usual = {
        number: handler
        for number in _SIGNALS
        if threading.current_thread() is threading.main_thread()
        and (handler := signal.getsignal(number)) in (signal.SIG_DFL, signal.default_int_handler)
    }
    try:
        for number in usual:
            signal.signal(number, stop)
        yield
    except KeyboardInterrupt:
        received.append(signal.SIGINT)
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        if received:  # whatever was raised, as DuckDB turns the interrupt into an error of its own
            sys.exit(_STATUS_OF_SIGNALS + received[0])


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder for copies of the data, which is removed in the end."""
    folder = tempfile.mkdtemp(prefix="evalkit-")
    try:
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    finally:  # in case a signal came during the removal
        shutil.rmtree(folder, ignore_errors=True)
