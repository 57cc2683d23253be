"""Where to put a boundary between two scores, and how to print one."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..._base.plain import Reader
from ..._base.typing import Array, Numbers
from ..._core.arithmetic import at_least
from ..._inputs.containers import EXACT_INTEGERS
from ..._results.display import Section
from ..._results.formatting import Grid

_LARGEST = np.finfo(np.float64).max
_FEWEST_DIGITS, _ALL_DIGITS = 6, 17
_MOST_LINES = 20

# `boundary` or `logit_boundary`.
Placing = Callable[[Array, int], float]


class Logits(NamedTuple):
    """A fit's boundaries, and its folds'. They `are_shown` if no probabilities split rows alike."""

    chosen: Array
    by_fold: Array | None
    are_shown: bool


def finite(logits: Array) -> Array:
    """Infinite logits are probabilities of 0 and 1, which an infinite boundary lies beyond."""
    return np.clip(logits, -_LARGEST, _LARGEST)


def as_probabilities(boundaries: Numbers) -> Array:
    """The sigmoid. An infinite boundary means never or always on either scale, and so stays."""
    from scipy.special import expit

    return np.where(np.isinf(boundaries), boundaries, expit(boundaries))


def are_lost_in_rounding(
    logits: Array, boundaries: Numbers, split: Callable[[Array, Numbers], Array]
) -> bool:
    """Whether some row falls on another side of the boundaries once both are probabilities."""
    rounded = as_probabilities(boundaries)[()]
    return bool((split(logits, boundaries) != split(as_probabilities(logits), rounded)).any())


def read_logits(stored: Reader, chosen: Array, by_fold: Array | None) -> Logits | None:
    """The logits of these stored boundaries. Release 0.1 had none, and split the probabilities."""
    if not stored.holds("logits"):
        return None
    own = stored.nested("logits")
    return Logits(
        own.array("chosen", chosen.shape),
        None if by_fold is None else own.array("by_fold", by_fold.shape),
        own.flag("are_shown"),
    )


def boundary(descending: Array, n_above: int) -> float:
    """A threshold that exactly the first `n_above` of some distinct scores reach.

    It lies midway between two scores if it can, and also separates them in their own dtype, which
    is how numpy compares a float32 array with a Python float.
    """
    if n_above in (0, len(descending)):
        return -math.inf if n_above else math.inf
    high: float = descending.item(n_above - 1)
    low: float = descending.item(n_above)
    if descending.dtype.kind != "f":
        return (high + low) / 2 if max(high, -low) < EXACT_INTEGERS // 2 else high
    if math.isinf(high) and math.isinf(low):
        return 0.0
    if math.isinf(high):  # an infinite threshold would mean "never"
        largest = float(np.finfo(descending.dtype).max)
        return min(low + max(1.0, abs(low)), largest) if low < largest else high
    if math.isinf(low):
        return high
    middle = high / 2 + low / 2
    return middle if low < float(descending.dtype.type(middle)) <= high else high


def logit_boundary(descending: Array, n_above: int) -> float:
    """As `boundary`, for logits: midway between their probabilities, if those tell them apart."""
    from scipy.special import expit, logit

    if 0 < n_above < len(descending):
        high, low = descending[n_above - 1 : n_above + 1].tolist()
        middle = float(logit(expit(high) / 2 + expit(low) / 2))
        if low < middle <= high and expit(low) < expit(middle) <= expit(high):
            return middle
    return boundary(descending, n_above)


def reach(scores: Array, threshold: Numbers) -> Array:
    """Mark the scores that are at least one shared threshold, or their own column's."""
    if not isinstance(threshold, np.ndarray):
        return at_least(scores, threshold)
    return np.stack(list(map(at_least, scores.T, threshold.tolist())), 1)


def digits_needed(scores: Array, boundaries: Sequence[float], fewest: int = _FEWEST_DIGITS) -> int:
    """How many significant digits let each boundary, as printed, split the scores as it does."""

    def splits_alike(value: float, digits: int) -> bool:
        printed, wanted = float(format_boundary(value, digits)), at_least(scores, value)
        with np.errstate(over="ignore", under="ignore"):
            as_numpy_compares = scores >= printed
        return bool(((at_least(scores, printed) == wanted) & (as_numpy_compares == wanted)).all())

    rounded = [value for value in boundaries if not isinstance(value, int)]
    enough = (d for d in range(fewest, _ALL_DIGITS) if all(splits_alike(v, d) for v in rounded))
    return next(enough, _ALL_DIGITS)


def digits_to_decide(decide: Callable[[Array], Array], thresholds: Array) -> int:
    """How many significant digits let some thresholds, as printed, decide as they do."""
    wanted = decide(thresholds)
    for digits in range(_FEWEST_DIGITS, _ALL_DIGITS):
        printed = [float(format_boundary(value, digits)) for value in thresholds.tolist()]
        if (decide(np.array(printed)) == wanted).all():
            return digits
    return _ALL_DIGITS


def digits_for(scores: Array, threshold: Numbers) -> int:
    """`digits_needed` for one shared threshold, or for each column's own."""
    if not isinstance(threshold, np.ndarray):
        return digits_needed(scores, [threshold])
    return max(digits_needed(column, [own]) for column, own in zip(scores.T, threshold.tolist()))


def format_boundary(value: float, digits: int) -> str:
    """So many significant digits, or all of an integer's."""
    return str(value) if isinstance(value, int) else f"{value:.{digits}g}"


def format_spread(values: Array, digits: int) -> str:
    """The range of the folds' boundaries."""
    ends = min(values.tolist()), max(values.tolist())
    return " to ".join(format_boundary(end, digits) for end in ends)


def read_digits(stored: Reader) -> int:
    return stored.count("digits", _ALL_DIGITS + 1)


def format_boundaries(
    titles: tuple[str, str],
    names: Iterable[str],
    values: Array,
    by_fold: Array | None,
    attribute: str,
    digits: int,
) -> list[Section]:
    """The first boundaries, each with the folds' range; `attribute` is where to find the rest."""
    rows = [[*titles, "" if by_fold is None else "the folds chose"]]
    for at, name in zip(range(_MOST_LINES), names):
        spread = "" if by_fold is None else format_spread(by_fold[:, at], digits)
        rows.append([name, format_boundary(values.item(at), digits), spread])
    sections: list[Section] = [Grid(rows, "<><")]
    if (n_left := len(values) - _MOST_LINES) > 0:
        sections.append([f"and {n_left:,} more, in .{attribute}"])
    return sections
