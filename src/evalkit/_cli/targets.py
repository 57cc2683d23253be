"""The files that --plot and --html name."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from .._base.writing import write_whole
from ..plot._report.write_report import check_path
from . import figure
from .options import TableOptions
from .sheets.parts import files_in, is_part
from .sources import STANDARD_INPUT


def check_outputs(options: TableOptions) -> None:
    """Refuse before any table is read what would fail after, or would replace an input."""
    if options.plot is not None:
        figure.check_target(options.plot)
    if options.html is not None:
        check_path(options.html)
    for flag, path in (("--plot", options.plot), ("--html", options.html)):
        if path is None or not os.path.exists(path):
            continue
        target = os.stat(path)
        if stat.S_ISREG(target.st_mode) or stat.S_ISFIFO(target.st_mode):  # a terminal is both
            for name in filter(None, (options.file, options.submission)):
                if any(os.path.samestat(target, own) for own in _files_read(name)):
                    title = "standard input" if name == STANDARD_INPUT else f"the input {name}"
                    raise ValueError(
                        f"{flag} is {path!r}, which would replace {title}; name another file."
                    )


def _files_read(name: str) -> Iterator[os.stat_result]:
    if name == STANDARD_INPUT:
        with suppress(AttributeError, OSError):  # it may be closed, or no file
            yield os.fstat(sys.stdin.fileno())
    elif os.path.isdir(name):
        yield from (own.path.stat() for own in files_in(Path(name), {}) if is_part(own.path))
    else:
        yield os.stat(name)


def write_outputs(
    options: TableOptions,
    panels: Callable[[], list[figure.Panel]],
    write_html: Callable[[str], None],
) -> None:
    """The plot is drawn first and written last, so that a refusal replaces neither file."""
    picture = b"" if options.plot is None else figure.drawn(panels(), options.plot)
    # Either may be a pipe whose reader has left, which must not change the exit status.
    if options.html is not None:
        with suppress(BrokenPipeError):
            write_html(options.html)
    if options.plot is not None:
        with suppress(BrokenPipeError):
            write_whole(Path(options.plot), picture)
