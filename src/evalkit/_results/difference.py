"""One model against the baseline, and what to conclude from that."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Label
from .display import to_html
from .formatting import Grid, format_number

PairedMethod: TypeAlias = Literal["delong", "mcnemar", "bootstrap", "influence", "corrected_t"]
Verdict: TypeAlias = Literal["better", "worse", "unclear"]


@dataclass(frozen=True)
class Difference(Pickled):
    """A model's value minus the baseline's, on the same rows.

    For a metric with a target, it is the model's distance from that minus the baseline's.

    Attributes
    ----------
    difference, low, high, stderr : float
        The difference, its interval and its standard error.
    p_value : float
        Two-sided, against the two being equally good.
    p_adjusted : float
        With Holm's adjustment for all the models, and within a group for all the groups too. On a
        leaderboard, it and the interval allow for every pair of models.
    method : str
        The test: "delong" for binary AUC, "mcnemar" for accuracy and error rate, "bootstrap" from
        paired resamples, "influence" from each row's effect on the values, or "corrected_t" on the
        folds of a cross-validation.
    n_undefined : int
        The number of resamples, or folds, in which the metric was undefined for either model.
    verdict : {"better", "worse", "unclear"}
        Of the model against the baseline, by `p_adjusted`. "unclear" does not mean equal. On all
        the rows, a model whose value is undefined is worse than one that has a value.
    no_worse : bool
        Whether the interval rules out a loss above the comparison's `margin`. This and `verdict`
        are None only in a difference that was pickled without them, apart from its comparison.

    Examples
    --------
    >>> import evalkit as ek
    >>> models = {"old": [0] * 40, "new": [0, 1] * 20}
    >>> found: ek.Difference = ek.compare([0, 1] * 20, models, "accuracy")["new"]
    >>> found.difference, found.method, found.verdict
    (0.5, 'mcnemar', 'better')
    """

    _kind = "difference"

    difference: float
    low: float
    high: float
    stderr: float
    p_value: float
    p_adjusted: float
    method: PairedMethod
    n_undefined: int
    # These follow from the rest, and from the comparison's level and margin.
    verdict: Verdict | None = field(default=None, compare=False)
    no_worse: bool | None = field(default=None, compare=False)

    def _repr_html_(self) -> str:
        cells = format_difference(self.difference, self.low, self.high)
        cells += [*map(format_p, (self.p_value, self.p_adjusted)), self.method, self.verdict or ""]
        header = ["difference", "interval", "p", "adjusted p", "method", "verdict"]
        return to_html([Grid([header, cells], ">>>><<")])


class Clustering(NamedTuple):
    """How many clusters some rows are in. More rows make more of them, but no more blocks."""

    n_clusters: int
    are_blocks: bool


class Outcome(NamedTuple):
    """One metric on one set of rows: every model's value, and the others' differences."""

    scores: dict[Hashable, float]
    differences: dict[Hashable, Difference]
    n_rows: int | None
    clustering: Clustering | None = None


class Compared(NamedTuple):
    """All that a comparison holds of one metric. `note` tells of any average over classes.

    With a `target`, the differences are in the distance from it, of which less is better.
    """

    greater_is_better: bool
    margin: float
    note: str
    pooled: Outcome
    groups: list[Outcome] | None
    target: float | None = None


class GroupKeys(NamedTuple):
    """The names of the key's columns, each group's key, and what its rows are called."""

    names: list[str]
    keys: list[Label]
    units: str


def decided(
    difference: float,
    limits: tuple[float, float],
    p_adjusted: float,
    greater_is_better: bool,
    level: float,
    margin: float,
) -> tuple[Verdict, bool]:
    """The verdict, and whether the interval rules out a loss above the margin."""
    if math.isnan(difference):
        return "unclear", False
    no_worse = greatest_loss(*limits, greater_is_better) <= margin
    if p_adjusted >= 1 - level:
        return "unclear", no_worse
    return "better" if (difference > 0) == greater_is_better else "worse", no_worse


def greatest_loss(low: float, high: float, greater_is_better: bool) -> float:
    """How much worse than the baseline an interval allows the model to be."""
    return -low if greater_is_better else high


def format_difference(difference: float, low: float, high: float) -> list[str]:
    """The cells of a difference and of its interval, with their signs.

    A number that is merely near 0 keeps the others' decimals, unless they would show nothing of it.
    """
    numbers = difference, low, high
    is_ordinary = any(0.001 <= abs(own) < 1000 for own in numbers)
    middle, *limits = (
        f"{own:+.4f}" if is_ordinary and 5e-5 < abs(own) < 1 else format_number(own, "+")
        for own in numbers
    )
    return [middle, " to ".join(limits)]


def note_on_classes(note: str) -> list[str]:
    """Any line of a heading on how a metric was averaged over classes."""
    return [f"Classes: {note}"] if note else []


def format_p(p_value: float) -> str:
    return "< 0.0001" if p_value < 1e-4 else f"{p_value:.4f}"


keep_former_names(globals())
