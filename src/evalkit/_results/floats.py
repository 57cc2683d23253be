"""Estimates as a flat dict of floats, under keys that experiment trackers take."""

import re
from collections.abc import Hashable, Iterable

from .estimate import Estimate

# MLflow refuses these marks, whose meaning a key should keep.
_WORDS = {"@": "_at_", "%": "pct", "<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus"}
_LONGEST_NAME = 100  # MLflow takes keys of up to 250 characters


def as_floats(
    prefix: str, lines: Iterable[tuple[str, list[Hashable], Estimate]]
) -> dict[str, float]:
    """Name each number. A line has a metric's key, any class or group, and the estimate."""
    floats: dict[str, float] = {}
    for key, parts, estimate in lines:
        numbers = {"": float(estimate), "_low": estimate.low, "_high": estimate.high}
        known = {suffix: number for suffix, number in numbers.items() if number is not None}
        name = stem = prefix + "/".join(map(_plain, [key, *parts]))
        n_alike = 1
        while any(name + suffix in floats for suffix in known):
            n_alike += 1
            name = f"{stem}_{n_alike}"
        floats |= {name + suffix: number for suffix, number in known.items()}
    return floats


def _plain(name: Hashable) -> str:
    """Letters, digits, spaces and _-. only, and not dots alone, which would name a folder."""
    text = "_".join(map(str, name)) if isinstance(name, tuple) else str(name)
    text = re.sub("[<>]=?|[@%+]", lambda mark: _WORDS[mark[0]], text)
    text = "_".join(filter(None, (part.strip() for part in re.split(r"[^\w\-. ]+", text))))
    return text[:_LONGEST_NAME] if text.strip(".") else "_"
