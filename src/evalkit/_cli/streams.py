"""Standard output and error, whose reader may leave early, as `head` does."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

from .._base.messages import printable


class _Stream:
    """What nobody reads is dropped, so that the command goes on to its own exit status."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
        return len(text)


@contextmanager
def outliving_readers() -> Iterator[None]:
    """Within, printing is unbuffered, and does not fail for a closed pipe or a missing letter."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of some label
        sys.stdout.reconfigure(errors="backslashreplace")
    out, err = (cast(TextIO, _Stream(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        yield


def tell(kind: str, text: object) -> None:
    """Print a line to standard error."""
    print(f"evalkit: {kind}: {printable(str(text))}", file=sys.stderr)
