"""Which quantile each predicted column holds, by its name or by how its values lie."""

import math
import re
from collections.abc import Sequence

import numpy as np

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Array
from .._inputs.errors import listing

_SIDES = (
    re.compile(r"lo|low|lower|lb|lwr|lcl|min|left"),
    re.compile(r"median|mid|middle"),
    re.compile(r"hi|high|higher|up|upper|ub|upr|ucl|max|right"),
)
_NUMBER = re.compile(r"0_\d+|\d*\.?\d+")
_PERCENT = re.compile(r"(?<![a-z])(q|p|quantile|percentile|pct)[ _-]?\d|\d ?%")
_ROUNDING = 0.0051  # a name may have only two digits of its level


def order_of_levels(levels: Sequence[float], names: Sequence[str] | None) -> list[int] | None:
    """The column of each level, if the names tell. Names of other levels are refused."""
    if names is None or len(names) != len(levels) or len(levels) < 2:
        return None
    ranks = np.argsort(np.argsort(levels, kind="stable"))
    readings = _readings(names)
    for named in readings:
        if np.allclose(np.sort(named), np.sort(levels), 0, _ROUNDING):
            return list(map(int, np.argsort(named, kind="stable")[ranks]))
    if readings:
        raise AmbiguousInputError(
            say(
                "The columns of y_pred are named {}, but {quantiles!s} lists {}; pass "
                "{quantiles}, or rename the columns.",
                listing(names),
                listing(levels),
                quantiles=readings[0].round(12).tolist(),
            )
        )
    sides = _sides(names)
    return None if sides is None else list(map(int, np.argsort(sides)[ranks]))


def order_of_bounds(names: Sequence[str] | None) -> list[int] | None:
    """The columns of the lower and of the upper bound, if the names tell."""
    if names is None or len(names) != 2:
        return None
    named = _sides(names) or next(iter(_readings(names)), None)
    return None if named is None else list(map(int, np.argsort(named)))


def _sides(names: Sequence[str]) -> list[int] | None:
    """Whether each is named as the low side, the middle or the high side, if all differ."""
    words = [set(re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)) for name in names]
    shared, sides = set.intersection(*words), []
    for own in words:
        found = {
            at for at, side in enumerate(_SIDES) for w in own - shared if side.fullmatch(w.lower())
        }
        if len(found) != 1:
            return None
        sides.append(found.pop())
    return sides if len(set(sides)) == len(sides) else None


def _readings(names: Sequence[str]) -> list[Array]:
    """The levels that names such as 0.1, "q10", "10%" and "q025" can stand for, likeliest first."""
    texts = [name.lower() for name in names]
    numbered = [text for text in texts if "median" not in text or _NUMBER.search(text)]
    found = [_NUMBER.findall(text) for text in numbered]
    if len(numbered) < len(texts) - 1 or len(set(map(len, found))) != 1:
        return []
    varying = [digits for digits in zip(*found) if len(set(digits)) == len(numbered)]
    if len(varying) != 1:
        return []
    numbers = np.array([float(digits.replace("_", ".")) for digits in varying[0]])
    is_whole = not (numbers % 1).any()
    if is_whole and numbers.min() <= 1 and numbers.max() - numbers.min() == len(numbers) - 1:
        return []  # they count the columns
    if numbers.max() <= 1:
        scaled = [numbers]
    elif all(_PERCENT.search(text) or _NUMBER.fullmatch(text) for text in numbered):
        as_decimals = np.array([float(f"0.{d}") if d.isdigit() else math.inf for d in varying[0]])
        scaled = [numbers / 100, numbers / 1000, as_decimals]
    else:
        return []
    is_numbered = np.isin(texts, numbered)
    readings = np.full((len(scaled), len(texts)), 0.5)
    readings[:, is_numbered] = scaled
    return [reading for reading in readings if reading.max() <= 1]
