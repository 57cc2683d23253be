"""Whether two metrics of the caller's own compute the same, though a pickle remade one of them."""

import dis
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

from ..._base.typing import Data
from ..._registry import Metric

_CONSTANTS = (str, bytes, int, float, complex, np.generic, type(None))


def is_same_metric(first: Metric, second: Metric) -> bool:
    """Whether they have the same code, and it reads the same values."""
    return repr(first) == repr(second) and _Comparison().is_same(first, second)


class _Comparison:
    def __init__(self) -> None:
        # A function may refer to itself. The objects are kept, so that no id is used again.
        self._met: dict[tuple[int, int], tuple[object, object]] = {}

    def is_same(self, first: Data, second: Data) -> bool:
        if first is second or (pair := (id(first), id(second))) in self._met:
            return True
        self._met[pair] = first, second
        if isinstance(first, _CONSTANTS) and isinstance(second, _CONSTANTS):
            return bool(first == second or (first != first and second != second))
        if type(first).__qualname__ != type(second).__qualname__:
            return False
        if isinstance(first, (set, frozenset)):
            return bool(first == second)
        own, theirs = _parts_of(first), _parts_of(second)
        if isinstance(own, Mapping):
            if own.keys() != theirs.keys():
                return False
            own, theirs = list(own.values()), [theirs[key] for key in own]
        return len(own) == len(theirs) and all(map(self.is_same, own, theirs))


def _parts_of(value: Data) -> Data:
    """A sequence or a mapping of all that decides what it does."""
    if isinstance(value, (list, tuple, Mapping)):
        return value
    if isinstance(value, Metric):
        return [value._choice.prefix, value._record.function, value._options]
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, value.__kwdefaults__, dict(_read_by(value))]
    if isinstance(value, CodeType):  # without its name and its place in a file
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, (type, ModuleType)):
        return [value.__name__]
    if hasattr(value, "__array__") and not callable(value):
        array = np.asarray(value)
        cells = array.tolist() if array.dtype == object else array.tobytes()
        axes = getattr(value, "axes", []) if hasattr(value, "iloc") else []
        return [array.shape, array.dtype.str, cells, axes]
    return [type(value).__call__ if callable(value) else None, _state_of(value)]


def _read_by(function: FunctionType) -> Iterator[tuple[str, object]]:
    """The variables outside it that it names."""
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):  # not yet assigned
            yield name, cell.cell_contents
    for name in _globals_in(function.__code__):
        if name in function.__globals__:
            yield name, function.__globals__[name]


def _globals_in(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_in(constant)


def _state_of(value: object) -> object:
    """What a pickle would keep of an object. One that has no pickle, such as a lock, has none."""
    try:
        reduced = value.__reduce_ex__(4)
    except TypeError:
        return None
    if isinstance(reduced, str):
        return reduced
    return [list(part) if isinstance(part, Iterator) else part for part in reduced[1:]]
