"""The earlier formats of thresholds, cuts, calibrators, stacks and blends."""

from collections.abc import Mapping

from .._base.plain import Plain

# What format 2 added, at what the printed form of format 1 said.
_ADDED: dict[str, Plain] = {"input": None, "n_ignored": 0, "digits": 6, "reaches_infinity": False}


def migrate(number: int, stored: Mapping[str, Plain]) -> Mapping[str, Plain]:
    """The stored dict with the entries that later formats added."""
    if number > 1:
        return stored
    entries = _ADDED | dict(stored)
    if isinstance(columns := entries.get("columns"), Mapping):
        entries["columns"] = {"names": None, **columns}
    return entries
