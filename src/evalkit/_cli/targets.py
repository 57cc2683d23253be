"""Whether --plot and --html name files that may be written."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .._base.optional import require
from .._base.writing import check_writable
from .options import FileOptions, TrecOptions
from .sheets.parts import files_in, is_part
from .sources import STANDARD_INPUT

_FORMATS = (".png", ".svg", ".pdf")


def check_outputs(options: FileOptions | TrecOptions) -> None:
    """Refuse before any table is read what would fail after, or would replace an input."""
    if options.plot is not None:
        require("matplotlib.figure", "plot", "--plot")
        if (plot := Path(options.plot)).suffix.lower() not in _FORMATS:
            endings = ", ".join(_FORMATS)
            raise ValueError(f"--plot is {options.plot!r}; end the name with one of {endings}.")
        check_writable(plot)
    if options.html is not None:
        from ..plot._report.write_report import check_path

        check_path(options.html)
    for flag, path in (("--plot", options.plot), ("--html", options.html)):
        if path is None or not os.path.exists(path):
            continue
        target = os.stat(path)
        if stat.S_ISREG(target.st_mode) or stat.S_ISFIFO(target.st_mode):  # a terminal is both
            for name in _inputs_of(options):
                if any(os.path.samestat(target, own) for own in _files_read(name)):
                    title = "standard input" if name == STANDARD_INPUT else f"the input {name}"
                    raise ValueError(
                        f"{flag} is {path!r}, which would replace {title}; name another file."
                    )


def _inputs_of(options: FileOptions | TrecOptions) -> list[str]:
    if isinstance(options, TrecOptions):
        return [options.qrels, *options.runs]
    return [*filter(None, (options.file, options.submission, *options.others))]


def _files_read(name: str) -> Iterator[os.stat_result]:
    if name == STANDARD_INPUT:
        with suppress(AttributeError, OSError):  # it may be closed, or no file
            yield os.fstat(sys.stdin.fileno())
    elif os.path.isdir(name):
        yield from (own.path.stat() for own in files_in(Path(name), {}) if is_part(own.path))
    else:
        yield os.stat(name)
