"""Give public functions a public address."""

from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Make a module the home of the functions in its `__all__`.

    A pickle names a function by its module, as when a fitted search holds a scorer. Naming the
    public module keeps such pickles valid however the private files are rearranged.
    """
    for name in namespace["__all__"]:
        namespace[name].__module__ = namespace["__name__"]
