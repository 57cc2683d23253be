"""Optional packages, imported where they are used."""

import importlib
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import TypeVar

Item = TypeVar("Item")

_SECONDS_BEFORE_PROGRESS = 2


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module, or name the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module.partition('.')[0]}; install it, or evalkit with its extra "
            f'`{extra}`, as in pip install ".[{extra}]".'
        ) from error


def is_watched() -> bool:
    """Whether a person may be reading stderr, on a terminal or in a notebook."""
    return "ipykernel.zmqshell" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def with_progress(items: Iterable[Item], n_items: int, unit: str) -> Iterable[Item]:
    """The items, with a bar once they have taken a while, if tqdm is there and someone looks."""
    if not is_watched():
        return items
    try:
        tqdm = importlib.import_module("tqdm").tqdm
    except ImportError:
        return items
    bar: Iterable[Item] = tqdm(
        items, total=n_items, unit=unit, delay=_SECONDS_BEFORE_PROGRESS, leave=False
    )
    return bar
