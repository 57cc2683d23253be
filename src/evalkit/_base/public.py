"""Give public functions a public address."""

import importlib
from collections.abc import Callable
from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Make a module the home of the functions in its `__all__`.

    A pickle names a function by its module, as when a fitted search holds a scorer. Naming the
    public module keeps such pickles valid however the private files are rearranged.
    """
    for name in namespace["__all__"]:
        namespace[name].__module__ = namespace["__name__"]


def defer(
    namespace: dict[str, Any], **homes: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`, which import each name from its home when asked.

    A name that is its own home is a module.
    """
    package = namespace["__name__"]

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        home = importlib.import_module(homes[name], package)
        if homes[name] == f".{name}":
            return home
        namespace[name] = getattr(home, name)
        namespace[name].__module__ = package
        return namespace[name]

    return load, lambda: sorted({*namespace, *homes})
