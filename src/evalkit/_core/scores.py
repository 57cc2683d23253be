"""Checked scores: of unknown kind, probabilities, decision values, or from logits."""

from collections.abc import Callable
from typing import Literal, NoReturn, TypeAlias

import numpy as np

from .._base.blocks import extremes, map_blocks
from .._base.caching import cached_property
from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Array
from .._inputs.errors import EVALUATE_WITH, place_of, reject
from .._inputs.numbers import checked_range
from .arithmetic import dot

# What the rows of a matrix sum to. "fixed" is for the logarithms of probabilities, for percentages
# and for decision values beside their negatives: a column then ranks the rows as probabilities do.
RowSums: TypeAlias = Literal["one", "fixed", "free"]
# What scores were declared to be. "unchecked" is for what release 0.1 stored.
Kind: TypeAlias = Literal["proba", "score", "unchecked"]

_LEAST_ROUNDING, _MOST_ROUNDING = 0.005, 0.05
# From so many classes on, exponentials are most of the work, and their roundings tend to cancel.
MANY_CLASSES = 64
# float32 holds the exponentials of such a highest logit and of all that matter below it.
_MODERATE_LOGIT = 32


class Scores:
    """A vector or matrix of scores that holds no NaN, with the name that messages use for it.

    `kind` is what they were declared to be, and None leaves that to their range.
    """

    __slots__ = ("_row_sums", "high", "kind", "low", "name", "values")

    def __init__(
        self,
        values: Array,
        name: str,
        kind: Kind | None = None,
        span: tuple[float, float] | None = None,
    ) -> None:
        self.values, self.name, self.kind = values, name, kind
        if span is None:
            span = checked_range(values, name, infinite=True)
        self.low, self.high = span
        self._row_sums: RowSums | None = None

    def as_kind(self, kind: Kind | None) -> "Scores":
        """The same scores under a declaration, with what is known of them."""
        if kind == self.kind:
            return self
        declared = Scores(self.values, self.name, kind, (self.low, self.high))
        declared._row_sums = self._row_sums
        return declared

    def are_probabilities(self) -> bool:
        """Whether all scores lie in [0, 1], and were not declared to be something else."""
        return bool(self.low >= 0 and self.high <= 1) and self.kind != "score"

    def has_fractions(self) -> bool:
        """Whether some score lies strictly between 0 and 1. The first rows usually tell."""
        return any(((part > 0) & (part < 1)).any() for part in (self.values[:100], self.values))

    @property
    def row_sums(self) -> RowSums:
        """What every row of a matrix sums to, apart from rounding to decimals or to bfloat16."""
        if self._row_sums is None:
            self._row_sums = self._find_row_sums()
        return self._row_sums

    def require_probabilities(self) -> None:
        """Refuse scores outside [0, 1], and rows that do not sum to 1."""
        self.require_unit_range()
        if self._row_sums == "one" or self.kind == "unchecked":
            return
        if self.values.ndim == 2 and self.row_sums != "one":
            raise AmbiguousInputError(
                say(
                    "{}, so they are not the probabilities of classes; divide each row by its "
                    "sum, or for logits {}{input:logit}.",
                    self.sums_finding(),
                    EVALUATE_WITH,
                )
            )

    def require_unit_range(self) -> None:
        if not self.are_probabilities():
            reject_improbable(self.values, self.name)

    def check_row_sums(self) -> None:
        """Refuse a matrix whose columns rank the rows otherwise than its softmax would."""
        if self.kind is None and self.row_sums == "free":
            raise AmbiguousInputError(
                say(
                    "{}, and how they rank depends on what they are. For logits, {}{input:logit}; "
                    "to rank them as they are, {input:score}.",
                    self.sums_finding(),
                    EVALUATE_WITH,
                )
            )

    def of_one_class(self, column: int) -> "Scores":
        """One of two classes' scores: its column if the other follows from it, or else its lead."""
        if self.kind == "unchecked" or self.row_sums != "free":
            return Scores(self.values[:, column], self.name)
        if self.are_probabilities():
            self.check_row_sums()
        return Scores(self.lead(column), self.name, "score")

    def lead(self, column: int) -> Array:
        """How far one of two columns lies above the other. Equal infinities tie."""
        own, other = (self.values[:, at].astype(np.float64) for at in (column, 1 - column))
        with np.errstate(invalid="ignore", over="ignore"):
            return np.where(own == other, 0.0, own - other)

    def sums_finding(self) -> str:
        """The start of a message, with the first row that does not sum to 1."""
        sums = self._sums()
        row = int(self._misses(sums, 1).argmax())
        place = place_of(self.name, row, len(sums))
        return say("The rows of {} do not all sum to 1 ({:.4g} {})", self.name, sums[row], place)

    def floats(self, block: slice) -> Array:
        """A block of rows as float64."""
        return self.values[block].astype(np.float64, copy=False)

    def _find_row_sums(self) -> RowSums:
        if self.high <= 0:
            return "free" if self._misses(self._sums(np.exp), 1).any() else "fixed"
        if self.low < 0:
            are_opposite = self.values.shape[1] == 2 and not self._sums().any()
            return "fixed" if are_opposite else "free"
        total = 1 if self.high <= 1 else 100
        sums = self._sums()
        least, most = extremes(sums)
        is_close = max(total - least, most - total) <= total * _LEAST_ROUNDING
        if not is_close and self._misses(sums, total).any():
            return "free"
        return "one" if total == 1 else "fixed"

    def _sums(self, term: Callable[[Array], Array] = np.asarray) -> Array:
        n_rows, width = self.values.shape
        ones = np.ones(width)

        def of_block(block: slice) -> Array:
            with np.errstate(all="ignore"):
                return np.asarray(dot(term(self.floats(block)), ones))

        return np.concatenate(map_blocks(of_block, n_rows, width))

    def _misses(self, sums: Array, total: float) -> Array:
        """Which sums lie further from `total` than the rounding of their terms explains."""
        width, gaps = self.values.shape[1], abs(sums / total - 1)
        misses: Array = ~(gaps <= min(max(_LEAST_ROUNDING, 0.000501 * width), _MOST_ROUNDING))
        if misses.any() and 0 <= self.low <= self.high <= total:
            hundredths = self.values[misses] * (100 / total)
            if np.allclose(hundredths, hundredths.round(), 0, 1e-4):
                misses = ~(gaps <= min(0.00501 * width, _MOST_ROUNDING))
        return misses


class LinkedScores(Scores):
    """Probabilities that keep their logits, from which logarithms come without rounding to 0 or 1.

    With `is_softmax` a row's columns compete. Otherwise each goes through the sigmoid. A log loss
    reads only the logits, so the probabilities of many classes are computed on first use.
    """

    def __init__(self, logits: Array, name: str, *, is_softmax: bool) -> None:
        self.name, self.kind, self.low, self.high = name, "proba", 0.0, 1.0
        self._given, self.is_softmax = logits, is_softmax
        self._row_sums = "one" if is_softmax else None
        if not is_softmax:
            return
        n_rows, width = logits.shape
        kept = np.empty_like(logits, np.float64) if width < MANY_CLASSES else None
        is_short = logits.dtype.kind == "f" and logits.itemsize <= 4

        def of_block(block: slice) -> tuple[Array, Array]:
            if kept is not None:
                return _softmax(logits[block], kept[block])
            return _totals_in_float32(logits[block]) if is_short else _softmax(logits[block], None)

        with np.errstate(all="ignore"):
            parts = map_blocks(of_block, n_rows, width)
        whole = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts))
        self._highest, self._totals = whole
        _refuse_infinite_ties(logits, self._highest, name)
        if kept is not None:
            self.values = kept

    @cached_property
    def logits(self) -> Array:
        """As float64, and under the softmax measured from each row's highest."""
        if not self.is_softmax:
            return self._given.astype(np.float64, copy=False)
        with np.errstate(all="ignore"):
            return _below(self._given, self._highest)

    @cached_property
    def values(self) -> Array:  # type: ignore[override]
        """The probabilities, to the precision of float64."""
        from scipy.special import expit

        given, probabilities = self._given, np.empty_like(self._given, np.float64)
        if not self.is_softmax:
            expit(self.logits, out=probabilities)
            return probabilities
        with np.errstate(all="ignore"):
            map_blocks(lambda block: _softmax(given[block], probabilities[block]), *given.shape)
        return probabilities

    def logs(self, block: slice, signs: Array | float = 1.0) -> Array:
        """A block's log probabilities. Under the sigmoid, a sign of -1 gives that of 1 - p."""
        from scipy.special import log_expit

        if self.is_softmax:
            return self._logs_of(self._given[block], block)
        logs: Array = log_expit(signs * self._given[block].astype(np.float64, copy=False))
        return logs

    def logs_at(self, block: slice, columns: Array) -> Array:
        """Under the softmax, the log probability of one column in each row of a block."""
        logits = self._given[block][np.arange(len(columns)), columns]
        return self._logs_of(logits[:, None], block)[:, 0]

    def _logs_of(self, logits: Array, block: slice) -> Array:
        with np.errstate(all="ignore"):
            logs: Array = _below(logits, self._highest[block]) - np.log(self._totals[block])
        return logs


def _softmax(logits: Array, out: Array | None) -> tuple[Array, Array]:
    """Fill any `out`. Give each row's highest logit and sum of exp(logit - highest), as columns."""
    highest = logits.max(axis=1, keepdims=True).astype(np.float64)
    terms = _below(logits, highest)
    totals = np.exp(terms, out=terms).sum(axis=1, keepdims=True)
    if out is not None:
        np.divide(terms, totals, out=out)
    return highest, totals


def _totals_in_float32(logits: Array) -> tuple[Array, Array]:
    """Those columns from exponentials in float32, to about 1e-7 of what the lower logits add."""
    logits = logits.astype(np.float32, copy=False)
    top = np.arange(len(logits)), logits.argmax(axis=1)
    highest = logits[top][:, None]
    # A difference rounds in float32, unless both numbers are far from zero beside their distance.
    is_far = abs(highest) > _MODERATE_LOGIT
    terms = np.exp(logits - np.where(is_far, highest, 0) if is_far.any() else logits)
    terms[top] = 0  # its term is exactly 1, so that a small loss keeps its digits
    highest = highest.astype(np.float64)
    others = np.einsum("ij->i", terms, dtype=np.float64)[:, None]
    return highest, 1 + others * np.exp(np.where(is_far, 0, -highest))


def _below(logits: Array, highest: Array) -> Array:
    shifted: Array = logits - highest
    if np.count_nonzero(np.isinf(highest)):
        shifted[logits == highest] = 0
    return shifted


def _refuse_infinite_ties(logits: Array, highest: Array, name: str) -> None:
    if np.count_nonzero(np.isinf(highest)):
        is_open = np.isinf(highest) & (logits == highest)
        if (np.count_nonzero(is_open, axis=1) > 1).any():
            is_open &= is_open.cumsum(axis=1) > 1
            problem = "infinite logits that tie for the highest"
            reject(name, logits, is_open, problem, "they give no probabilities, so clip them")


def below_highest(logits: Array, name: str) -> Array:
    """Logits as float64, each row measured from its highest, which leaves the softmax as it is."""
    highest = logits.max(axis=1, keepdims=True).astype(np.float64)
    _refuse_infinite_ties(logits, highest, name)
    with np.errstate(invalid="ignore", over="ignore"):
        return _below(logits, highest)


def reject_improbable(values: Array, name: str) -> NoReturn:
    """Raise for the first value that cannot be a probability."""
    remedy = say(
        "pass probabilities{}, or apply a sigmoid or softmax first; {} {input:logit} or "
        "{input:score}",
        Advice(", as from predict_proba"),
        Advice("evaluate and the other verbs take", "or pass"),
    )
    reject(name, values, (values < 0) | (values > 1), "a value outside [0, 1]", remedy)
