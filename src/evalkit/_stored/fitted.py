"""The earlier formats of thresholds, cuts, calibrators, stacks and blends."""

from collections.abc import Mapping

from .._base.plain import Plain

# What format 2 added, at what the printed form of format 1 said.
_ADDED: dict[str, Plain] = {"input": None, "n_ignored": 0, "digits": 6, "reaches_infinity": False}
# Format 2 added the first of these to the columns, and format 3 the others.
_ADDED_TO_COLUMNS: dict[str, Plain] = {"names": None, "is_lead": False, "has_first_rules": True}


def migrate(number: int, stored: Mapping[str, Plain]) -> dict[str, Plain]:
    """The stored dict with the entries that later formats added."""
    entries = {**(_ADDED if number == 1 else {}), **stored}
    if isinstance(columns := entries.get("columns"), Mapping):
        entries["columns"] = {**_ADDED_TO_COLUMNS, **columns}
    return entries
