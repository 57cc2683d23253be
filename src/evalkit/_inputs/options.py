"""Checks on options: the arguments that are not data.

Each takes whatever the caller passed, which need not be what the signature asked for.
"""

import math
import numbers
from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np

from .._base.messages import Option, say
from .errors import ArgumentError, listing

Name = TypeVar("Name", bound=Hashable)


def _must_be(name: str, wanted: str, value: object) -> str:
    return say("{} must be {}, not {!r}.", Option(name, is_bare=True), wanted, value)


def check_choice(name: str, value: object, choices: tuple[str | None, ...]) -> None:
    if not ((value is None or isinstance(value, str)) and value in choices):
        raise ArgumentError(_must_be(name, f"one of {listing(choices)}", value))


def check_name(name: object) -> None:
    """Require the optional name of a metric to be text."""
    if name is not None and not (isinstance(name, str) and name):
        raise ArgumentError(f"name must be a non-empty string, not {name!r}.")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, (bool, np.bool_)):
        raise ArgumentError(_must_be(name, "True or False", value))


def as_count(name: str, value: object, least: int = 1) -> int:
    if not isinstance(value, (int, np.integer)) or value < least:
        raise ArgumentError(_must_be(name, f"a whole number of {least} or more", value))
    return int(value)


def as_real(
    name: str,
    value: object,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    above: bool = False,
    nan: bool = False,
) -> float:
    """Require a number from `low` (or `above` it) to `high`, or NaN where `nan` allows."""
    if isinstance(value, (float, int, numbers.Real)) and not isinstance(value, bool):
        number = float(value)
        if (low <= number <= high and not (above and number == low)) or (nan and number != number):
            return number
    span = f"{'(' if above else '['}{low:g}, {high:g}]{' or NaN' if nan else ''}"
    raise ArgumentError(_must_be(name, f"a number in {span}", value))


def for_each(
    given: float | Mapping[Name, float] | None, option: str, kind: str, names: list[Name]
) -> dict[Name, float | None]:
    """One value for all the models or metrics, or a dict that has some of them."""
    if not isinstance(given, Mapping):
        return dict.fromkeys(names, given)
    if unknown := [name for name in given if name not in names]:
        raise ValueError(f"{option} has {unknown[0]!r}, but the {kind}s are {listing(names, 20)}.")
    return {name: given.get(name) for name in names}
