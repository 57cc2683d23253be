"""`functools.cached_property` without its lock."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, Self, TypeVar

if TYPE_CHECKING:
    from functools import cached_property
else:
    Owner = TypeVar("Owner")
    Value = TypeVar("Value")

    class cached_property(Generic[Owner, Value]):
        """In Python 3.11 all instances share one lock, which costs time and queues up threads."""

        def __init__(self, compute: Callable[[Owner], Value]) -> None:
            self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

        def __get__(self, instance: Owner | None, owner: type | None = None) -> Value | Self:
            if instance is None:
                return self
            value = instance.__dict__[self._name] = self._compute(instance)
            return value


__all__ = ["cached_property"]
