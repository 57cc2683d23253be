"""Open a user's file as text."""

import codecs
import functools
import gzip
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO


def is_gzipped(path: Path) -> bool:
    """Whether the name says so."""
    return path.suffix.lower() == ".gz"


@contextmanager
def open_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """The text, without any byte order mark and with every line ending as a newline."""
    try:
        codec = "utf-8-sig" if is_utf8(encoding) else encoding
        with (gzip.open if is_gzipped(path) else open)(path, "rt", encoding=codec) as text:
            yield text
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text; name its encoding, as in --encoding cp1252 for "
            "Windows or --encoding utf-16 for Excel's Unicode text."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}); copy it again.") from error


def is_utf8(encoding: str) -> bool:
    """Whether a name means UTF-8."""
    try:
        return codecs.lookup(encoding).name.startswith("utf-8")
    except LookupError:
        raise ValueError(f"--encoding {encoding} is unknown; try cp1252 or utf-16.") from None


@functools.lru_cache(maxsize=1 << 16)
def fold(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
