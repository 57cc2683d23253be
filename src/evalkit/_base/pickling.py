"""How an object goes into a pickle: as its kind, a format number and plain data."""

import dataclasses
import importlib
import sys
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

Reduced: TypeAlias = tuple[Callable[[str, int, Any], Any], tuple[str, int, Any]]

# The one private address that new pickles name. It knows every class, so it lies above them all and
# is reached as a pickle reaches it, by name. Importing evalkit has loaded it.
ADDRESS = "evalkit._stored"


class Pickled:
    """What users may pickle. Its class is not named there, and so is free to move and to change.

    `_kind` is its line in `_stored.FORMATS`. It writes and reads only today's format, which for a
    dataclass is by default its fields without their leading underscores.
    """

    __slots__ = ()
    _kind: ClassVar[str]

    def _to_stored(self) -> Any:
        return {key: getattr(self, name) for name, key in _keys_of(type(self)).items()}

    @classmethod
    def _from_stored(cls, state: Any) -> Self:
        # A field that is newer than the pickle keeps its default.
        return cls(**{name: state[key] for name, key in _keys_of(cls).items() if key in state})

    def __reduce__(self) -> Reduced:
        return reduced(self._kind, self._to_stored())


class PickledError(Pickled, Exception):
    """An error of a private class, which is pickled on its way out of a worker process."""

    def _to_stored(self) -> dict[str, Any]:
        return {"args": self.args, "attributes": vars(self)}

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> Self:
        error = cls(*state["args"])
        vars(error).update(state["attributes"])
        return error


def _keys_of(dataclass: Any) -> dict[str, str]:
    return {field.name: field.name.lstrip("_") for field in dataclasses.fields(dataclass)}


def format_of(kind: str) -> int:
    """The number of the format that is written today."""
    number: int = sys.modules[ADDRESS].FORMATS[kind].number
    return number


def reduced(kind: str, state: object) -> Reduced:
    """What `__reduce__` returns."""
    stored = sys.modules[ADDRESS]
    return stored.restore, (kind, stored.FORMATS[kind].number, state)


def keep_former_names(namespace: dict[str, Any]) -> None:
    """Have a module answer for the names that old pickles seek in it; see `_stored.addresses`."""

    def find(name: str) -> object:
        return importlib.import_module(f"{ADDRESS}.addresses").find(namespace["__name__"], name)

    namespace["__getattr__"] = find
