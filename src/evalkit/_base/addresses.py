"""The private addresses that users' pickles name, which must resolve in every release."""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TypeAlias, TypeVar

Restorer = TypeVar("Restorer", bound=Callable[..., object])
Result = TypeVar("Result")
_State = TypeVar("_State")

# What `__reduce__` returns: the function that restores a result, then its format number and state.
Pickled: TypeAlias = tuple[Callable[[int, _State], Result], tuple[int, _State]]

# The module that a pickle names, and the one that holds its functions now.
ADDRESSES = {
    "evalkit._core.row_means": "evalkit._core.row_means",
    "evalkit._cross_validation.relabelled": "evalkit._verbs.cross_validation.relabelled",
    "evalkit._inputs.box_rows": "evalkit._inputs.box_rows",
    "evalkit._registry": "evalkit._registry",
    "evalkit._results.comparison": "evalkit._results.comparison",
    "evalkit._results.difference": "evalkit._results.difference",
    "evalkit._results.estimate": "evalkit._results.estimate",
    "evalkit._results.report": "evalkit._results.report",
    "evalkit._results.gaps": "evalkit._results.gaps",
    "evalkit._slices.slices_result": "evalkit._verbs.slices.slices_result",
    "evalkit._validation.cross.result": "evalkit._verbs.cross_validation.validation_result",
    "evalkit._validation.leakage.result": "evalkit._verbs.leakage.findings",
    "evalkit.integrations._rounds": "evalkit.integrations._rounds",
    "evalkit.integrations._sklearn": "evalkit.integrations._sklearn",
}
_FORMER_PACKAGES = (
    "evalkit._cross_validation",
    "evalkit._slices",
    "evalkit._validation",
    "evalkit._validation.cross",
    "evalkit._validation.leakage",
)


class _Forwarder(ModuleType):
    """Stands at a former address, and imports the present module when a pickle asks."""

    def __getattr__(self, name: str) -> object:
        if not name.startswith(("_restore", "restore", "relabel")):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(ADDRESSES[self.__name__]), name)


def forward_former_addresses() -> None:
    """Make the addresses that no longer have a file importable."""
    for package in _FORMER_PACKAGES:
        sys.modules[package] = ModuleType(package)
    for address, home in ADDRESSES.items():
        if address != home:
            sys.modules[address] = _Forwarder(address)


def at_stored_address(function: Restorer) -> Restorer:
    """Have new pickles name a moved function as the old ones do, so that the list never grows."""
    (function.__module__,) = (old for old, home in ADDRESSES.items() if home == function.__module__)
    return function


def check_format(found: int, newest: int, what: str) -> None:
    """Refuse something stored by a later release."""
    if found > newest:
        raise ValueError(f"This {what} is stored in format {found}; upgrade evalkit to open it.")
