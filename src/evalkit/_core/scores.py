"""Checked scores: of unknown kind, probabilities, decision values, or from logits."""

from typing import Literal, NoReturn

import numpy as np

from .._blocks import map_blocks
from .._inputs.errors import place_of, reject
from .._inputs.numbers import checked_range
from .._typing import Array
from .._warnings import warn, warn_ambiguous
from .arithmetic import dot


class Scores:
    """A vector or matrix of scores that holds no NaN, with the name that messages use for it.

    `kind` is what they were declared to be, and None leaves that to their range.
    """

    __slots__ = ("_are_sums_checked", "high", "kind", "low", "name", "values")

    def __init__(
        self,
        values: Array,
        name: str,
        kind: Literal["proba", "score"] | None = None,
        span: tuple[float, float] | None = None,
    ) -> None:
        self.values, self.name, self.kind = values, name, kind
        if span is None:
            span = checked_range(values, name, infinite=True)
        self.low, self.high = span
        self._are_sums_checked = kind == "score"

    def are_probabilities(self) -> bool:
        """Whether all scores lie in [0, 1], and were not declared to be something else."""
        return bool(self.low >= 0 and self.high <= 1) and self.kind != "score"

    def require_probabilities(self) -> None:
        """Refuse scores outside [0, 1], and warn about rows that do not sum to 1."""
        self.require_unit_range()
        if self.values.ndim == 2:
            self.check_row_sums()

    def require_unit_range(self) -> None:
        """Refuse scores outside [0, 1]."""
        if not self.are_probabilities():
            reject_improbable(self.values, self.name)

    def check_row_sums(self) -> None:
        """Warn, once, if a row misses 1 by more than three decimals or bfloat16 would explain."""
        if not self._are_sums_checked:
            self._warn_of_sums(self._row_sums(), "They are used as given")

    def check_one_column_suffices(self) -> None:
        """Warn, once, unless each of two columns follows from the other, so that one can be read.

        That holds for probabilities, their logarithms, and decision values with their negatives.
        """
        if self._are_sums_checked:
            return
        sums = self._row_sums()
        finite = sums[np.isfinite(sums)]
        if not len(finite) or np.ptp(finite) <= 2 * self._tolerance() * abs(finite[0]):
            return
        if self.high <= 0:
            with np.errstate(under="ignore"):
                if not self._misses_one(np.exp(self.floats(slice(None))).sum(axis=1)).any():
                    return
        self._warn_of_sums(sums, "Only the positive class's column is read")

    def floats(self, block: slice) -> Array:
        """A block of rows as float64."""
        return self.values[block].astype(np.float64, copy=False)

    def _row_sums(self) -> Array:
        n_rows, width = self.values.shape
        ones = np.ones(width)
        with np.errstate(all="ignore"):
            return np.concatenate(map_blocks(lambda b: dot(self.floats(b), ones), n_rows, width))

    def _tolerance(self) -> float:
        return min(max(0.005, 0.000501 * self.values.shape[1]), 0.05)

    def _misses_one(self, sums: Array) -> Array:
        return ~(abs(sums - 1) <= self._tolerance())

    def _warn_of_sums(self, sums: Array, consequence: str) -> None:
        self._are_sums_checked = True
        if not (is_off := self._misses_one(sums)).any():
            return
        row = int(is_off.argmax())
        place = place_of(self.name, row, len(sums))
        finding = (
            f"The rows of {self.name} do not all sum to 1 ({place.noun} {place.row} sums "
            f"to {sums[row]:.4g}). {consequence}; normalise them if they are class probabilities."
        )
        if self.kind == "proba":
            warn(finding)
        else:
            warn_ambiguous(
                f"{finding} For logits or decision values, evaluate with input='logit' or "
                "input='score'."
            )


class LinkedScores(Scores):
    """Probabilities that keep their logits, from which logarithms come without rounding to 0 or 1.

    With `is_softmax` a row's columns compete. Otherwise each goes through the sigmoid.
    """

    __slots__ = ("_log_totals", "is_softmax", "logits")

    def __init__(self, logits: Array, name: str, *, is_softmax: bool) -> None:
        from scipy.special import expit

        self._log_totals: Array | None = None
        self.is_softmax = is_softmax
        if is_softmax:
            self.logits = below_highest(logits, name)
            with np.errstate(under="ignore"):
                probabilities = np.exp(self.logits)
                totals = probabilities.sum(axis=1, keepdims=True)
                probabilities /= totals
            self._log_totals = np.log(totals)
        else:
            self.logits = logits.astype(np.float64, copy=False)
            probabilities = expit(self.logits)
        super().__init__(probabilities, name, "proba", (0.0, 1.0))
        self._are_sums_checked = True

    def logs(self, block: slice, signs: Array | float = 1.0) -> Array:
        """A block's log probabilities. Under the sigmoid, a sign of -1 gives that of 1 - p."""
        from scipy.special import log_expit

        if self._log_totals is None:
            logs: Array = log_expit(signs * self.logits[block])
        else:
            logs = self.logits[block] - self._log_totals[block]
        return logs


def below_highest(logits: Array, name: str) -> Array:
    """Logits as float64, each row measured from its highest, which leaves the softmax as it is."""
    highest = logits.max(axis=1, keepdims=True).astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        shifted: Array = logits - highest
    if np.isinf(highest).any():
        is_highest = logits == highest
        if (is_open := np.isinf(highest) & is_highest & (is_highest.cumsum(axis=1) > 1)).any():
            problem = "infinite logits that tie for the highest"
            reject(name, logits, is_open, problem, "they give no probabilities, so clip them")
        shifted[is_highest] = 0
    return shifted


def reject_improbable(values: Array, name: str) -> NoReturn:
    """Raise for the first value that cannot be a probability."""
    remedy = (
        "pass probabilities, as from predict_proba, or apply a sigmoid or softmax first; "
        "evaluate and the other verbs take input='logit' or input='score'"
    )
    reject(name, values, (values < 0) | (values > 1), "a value outside [0, 1]", remedy)
