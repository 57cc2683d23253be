"""Where to put a boundary between two scores, and how to print one."""

import math
from collections.abc import Iterable
from typing import Any

from .._inputs.containers import EXACT_INTEGERS
from .._results.display import Section
from .._results.formatting import Grid
from .._typing import Array

_MOST_LINES = 20


def boundary(descending: Array, n_above: int) -> Any:
    """A threshold that exactly the first `n_above` of some distinct scores reach.

    It lies midway between two scores if it can, and also separates them in their own dtype, which
    is how numpy compares a float32 array with a Python float.
    """
    if n_above in (0, len(descending)):
        return -math.inf if n_above else math.inf
    high, low = descending.item(n_above - 1), descending.item(n_above)
    if descending.dtype.kind != "f":
        return (high + low) / 2 if max(high, -low) < EXACT_INTEGERS // 2 else high
    if math.isinf(high) and math.isinf(low):
        return 0.0
    if math.isinf(high) or math.isinf(low):
        return high
    middle = high / 2 + low / 2
    return middle if low < float(descending.dtype.type(middle)) <= high else high


def format_boundary(value: Any) -> str:
    """Six significant digits, or all of an integer's."""
    return str(value) if isinstance(value, int) else f"{value:.6g}"


def format_spread(values: Array) -> str:
    """The range of the folds' boundaries."""
    return " to ".join(map(format_boundary, (min(values.tolist()), max(values.tolist()))))


def format_boundaries(
    titles: tuple[str, str],
    names: Iterable[str],
    values: Array,
    by_fold: Array | None,
    attribute: str,
) -> list[Section]:
    """The first boundaries, each with the folds' range; `attribute` is where to find the rest."""
    rows = [[*titles, "" if by_fold is None else "the folds chose"]]
    for at, name in zip(range(_MOST_LINES), names):
        spread = "" if by_fold is None else format_spread(by_fold[:, at])
        rows.append([name, format_boundary(values.item(at)), spread])
    n_left = len(values) - _MOST_LINES
    return [Grid(rows, "<><"), *[[f"and {n_left:,} more, in .{attribute}"]] * (n_left > 0)]
