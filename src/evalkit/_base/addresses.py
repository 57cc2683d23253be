"""How a cross-validation is pickled."""

import sys
from collections.abc import Callable
from typing import TypeAlias, TypeVar

Restorer = TypeVar("Restorer", bound=Callable[..., object])
Result = TypeVar("Result")
_State = TypeVar("_State")

# What `__reduce__` returns: the function that restores a result, then its format number and state.
Pickled: TypeAlias = tuple[Callable[[int, _State], Result], tuple[int, _State]]


def at_stored_address(function: Restorer) -> Restorer:
    """Have new pickles name a moved function as the old ones do, so that the list never grows."""
    function.__module__ = "evalkit._validation.cross.result"
    vars(sys.modules[function.__module__])[function.__name__] = function
    return function


def check_format(found: int, newest: int, what: str) -> None:
    """Refuse something stored by a later release."""
    if found > newest:
        raise ValueError(f"This {what} is stored in format {found}; upgrade evalkit to open it.")
