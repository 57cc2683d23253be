"""What `tune_cuts` returns."""

from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from ..._base.plain import Reader
from ..._base.typing import Array, Data, Label
from ..._core.scores import LinkedScores
from ..._inputs.containers import as_column
from ..._inputs.labels import as_labels
from ..._inputs.numbers import checked_range, to_numeric
from ..._results.display import Section
from .boundaries import (
    Logits,
    as_probabilities,
    finite,
    format_boundaries,
    read_digits,
    read_logits,
)
from .class_columns import ScoreKind, as_scores, conversion_of, read_kind
from .fitted import Fitted, format_scores, read_fitted


def as_values(y_pred: Data, kind: ScoreKind | None, declared: ScoreKind | None = None) -> Array:
    """A regressor's finite output, or logits."""
    values = to_numeric(as_column(y_pred, "y_pred"), "y_pred")
    if kind or declared:
        scores = as_scores(values, "y_pred", kind, declared, is_softmax=False)
        values = finite(scores.logits) if isinstance(scores, LinkedScores) else scores.values
    checked_range(values, "y_pred")
    return values if values.dtype.kind == "f" else values.astype(np.float64)


def rate(cuts: Array, values: Array) -> Array:
    """Each value's position on the scale: the number of cuts that it reaches."""
    return cuts.searchsorted(values.astype(np.float64, copy=False), side="right")


@dataclass(frozen=True, eq=False, repr=False)
class TunedCuts(Fitted):
    """Cut points between ratings and how well they do, as `tune_cuts` returns them.

    Attributes
    ----------
    labels : list
        The ratings, from lowest to highest.
    cuts : ndarray of shape (n_ratings - 1,)
        In ascending order. A value at or above ``cuts[i]`` gets ``labels[i + 1]`` or a higher
        rating. A rating that is best never predicted has equal cuts on both sides, or an infinite
        one at an end of the scale. For logits they are probabilities, which round to 0 or 1 if the
        logits are very large.
    logit_cuts : ndarray of shape (n_ratings - 1,), or None
        With ``input="logit"``, the cuts as logits, which are what `predict` applies.
    score : float
        The quadratic weighted kappa on the rows that the cuts were chosen on, which is optimistic.
    oof_score : float or None
        The kappa of all the out-of-fold ratings together. None without folds.
    oof_pred : ndarray or None
        Each tested row's rating under its fold's cuts. None without folds.
    fold_cuts : ndarray of shape (n_folds, n_ratings - 1), or None
        What each fold chose on its training rows. None without folds.
    input : {"proba", "score", "logit"} or None
        What the predictions were declared to be, by the caller or their run, and so what `predict`
        takes. None if nothing was declared.
    tested : ndarray of bool or None
        For each row that was passed, whether some fold tested it. An ignored row is never tested.
        None without folds.
    n_rows : int
        The number of rows that the fit was made on.
    n_ignored : int
        The number of further rows that `ignore_label` left out.

    See Also
    --------
    tune_cuts : Makes one.
    from_dict : Opens what `to_dict` stored.

    Notes
    -----
    Reading `oof_pred` raises a ValueError if the folds test some row twice. Both it and `tested`
    raise one if the result was stored with ``out_of_fold=False``.

    Examples
    --------
    >>> import evalkit as ek
    >>> tuned: ek.TunedCuts = ek.tune_cuts([1, 2, 3], [0.0, 1.0, 2.0])
    >>> tuned.cuts
    array([0.5, 1.5])
    """

    _kind: ClassVar[str] = "cuts"

    labels: list[Label]
    cuts: Array
    fold_cuts: Array | None
    score: float
    oof_score: float | None
    input: ScoreKind | None
    _digits: int
    _logits: Logits | None

    @property
    def logit_cuts(self) -> Array | None:
        """The cuts on the logits themselves; None unless they were tuned on."""
        return None if self._logits is None else self._logits.chosen

    @property
    def oof_pred(self) -> Array | None:
        """Each tested row's rating under its fold's cuts; None without folds."""
        codes = self._out_of_fold()
        return None if codes is None else as_labels(self.labels, codes)

    def predict(self, y_pred: Data, *, input: ScoreKind | None = None) -> Array:
        """Turn a regressor's output into ratings.

        Parameters
        ----------
        y_pred : array-like
            One finite number for each row, of the kind that the cuts were tuned on.
        input : {"proba", "score", "logit"}, optional
            What `y_pred` holds, if not what the fit was made on. Logits become probabilities, or
            probabilities logits, as the fit needs; "score" takes the numbers as they are.

        Returns
        -------
        ndarray
            Each row's rating. It is ``labels[i + 1]`` or higher where the number is at least
            ``cuts[i]``.
        """
        declared = conversion_of(y_pred, "y_pred", self.input, None, input)
        values, cuts = as_values(y_pred, self.input, declared), self.logit_cuts
        if cuts is None and self.input == "logit":  # release 0.1 kept only the probabilities
            values = as_probabilities(values)
        return as_labels(self.labels, rate(self.cuts if cuts is None else cuts, values))

    def _sections(self) -> list[Section]:
        out_of_fold = None if self.oof_score is None else {"qwk": self.oof_score}
        sides = {"in sample": {"qwk": self.score}, "out of fold": out_of_fold}
        gaps = (f"{low} and {high}" for low, high in pairwise(self.labels))
        title, attribute, chosen, by_fold = "cut", "cuts", self.cuts, self.fold_cuts
        if self._logits is not None and self._logits.are_shown:
            title, attribute, (chosen, by_fold, _) = "logit", "logit_cuts", self._logits
        cuts = format_boundaries(("between", title), gaps, chosen, by_fold, attribute, self._digits)
        return [[self._title("Best cuts for qwk")], format_scores("metric", sides), *cuts]

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        labels = stored.labels("labels")
        n_rows, n_ignored, n_untested, held_out = read_fitted(stored, (), n_codes=len(labels))
        cuts = stored.array("cuts", (len(labels) - 1,)).astype(np.float64)
        if (cuts[1:] < cuts[:-1]).any():
            stored.refuse("cuts", "in ascending order")
        by_fold = oof_score = None
        if held_out:
            by_fold = stored.array("fold_cuts", (held_out.n_folds, len(cuts)))
            oof_score = float(stored.array("oof_score", (), None))
        return cls(
            n_rows,
            n_ignored,
            n_untested,
            held_out,
            labels,
            cuts,
            by_fold,
            float(stored.array("score", (), None)),
            oof_score,
            read_kind(stored),
            read_digits(stored),
            read_logits(stored, cuts, by_fold),
        )
