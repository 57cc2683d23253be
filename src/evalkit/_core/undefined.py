"""What takes the place of an undefined value, and how a report tells what a mean left out."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from .._base.messages import Advice
from .._base.typing import Array, Label, Numbers
from .._inputs.errors import ArgumentError, listing
from .sums import Sums

# What 0 / 0 gives. "auto" is NaN, and "warn" is scikit-learn's stand-in with a warning.
ZeroDivision: TypeAlias = Literal["auto", "warn"] | float

ANOTHER_VALUE = Advice(" Choose another value, or silence this, with zero_division=.")


class Undefined(NamedTuple):
    """The checked option `zero_division`."""

    fill: float
    is_auto: bool = False
    is_stand_in: bool = False

    @property
    def warns(self) -> bool:
        """Whether the caller left the value open, and so should hear of it."""
        return self.is_auto or self.is_stand_in


_AUTO = Undefined(math.nan, is_auto=True)
_WARN_OF_ZERO, _WARN_OF_NAN = (Undefined(fill, is_stand_in=True) for fill in (0.0, math.nan))


def as_undefined(zero_division: ZeroDivision, stand_in: float = 0.0) -> Undefined:
    """Check the option. `stand_in` is the value of "warn": 0 or NaN."""
    if isinstance(zero_division, str):
        if zero_division == "auto":
            return _AUTO
        if zero_division == "warn":
            return _WARN_OF_NAN if math.isnan(stand_in) else _WARN_OF_ZERO
    elif isinstance(zero_division, (int, float, np.number)):
        fill = float(zero_division)
        if fill in (0, 1) or math.isnan(fill):
            return Undefined(fill)
    raise ArgumentError(
        f"zero_division must be 'auto', 'warn', 0, 1 or NaN, not {zero_division!r}."
    )


def some_of(names: Sequence[Label], is_marked: Array, plural: str = "classes") -> str:
    """Such as "1 of 3 classes ('owl')", or "" if none is marked."""
    if not np.count_nonzero(is_marked):
        return ""
    marked = [names[at] for at in np.flatnonzero(is_marked).tolist()]
    return f"{len(marked):,} of {len(names):,} {plural} ({listing(marked, 3)})"


def some_rows(sums: Sums, part: Numbers) -> str:
    """Such as "2 of 90 rows", in the caller's weights, or "" if the part of them is nothing."""
    if not part:
        return ""
    return f"{float(part * sums.unit):,.10g} of {float(sums.weight * sums.unit):,.10g} rows"


def left_out(title: str, which: str, why: str) -> str:
    """The line of a report's heading on what a mean left out, if anything."""
    return which and f"{title} leaves {which} out of its mean: {why}"
