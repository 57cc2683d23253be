"""What `tune_threshold` returns."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ...._base.plain import Reader
from ...._base.typing import Array, Data, Label, Score
from ...._base.warnings import held_back
from ...._core.counts import Layout
from ...._core.scores import LinkedScores, Scores
from ...._inputs.errors import listing
from ...._inputs.labels import as_labels
from ...._results.display import Section
from ..boundaries import (
    Logits,
    finite,
    format_boundaries,
    format_boundary,
    format_spread,
    reach,
    read_digits,
    read_logits,
)
from ..class_columns import Columns, ScoreKind, conversion_of, read_columns, read_kind
from ..fitted import Fitted, format_scores, read_fitted
from ..kinds import contradicts, other_kind_error
from ..probabilities import logits_of
from .class_rule import are_divided, compared, winning_columns

# The form of y_true: one label per row, a 0/1 column per label, or a list of labels per row.
_LAYOUTS: tuple[Layout, ...] = ("single", "columns", "lists")


@dataclass(frozen=True, eq=False, repr=False)
class TunedThreshold(Fitted):
    """A decision threshold and how well it does, as `tune_threshold` returns it.

    Attributes
    ----------
    metric : str
        The key of the metric that was optimised.
    threshold : float or ndarray of shape (n_columns,)
        A score at or above it predicts the positive class. With ``per_label=True`` there is one for
        each label. It is inf where predicting no positives is best, and -inf where predicting all
        is. For logits it is a probability, which rounds to 0 or 1 if they are very large.

        With more than two classes there is one for each of `classes`. They sum to 1, and a row
        gets the class with the greatest probability / threshold. Scores that are neither
        probabilities nor logits have theirs subtracted instead.
    logit_threshold : float, ndarray of shape (n_columns,), or None
        With ``input="logit"``, the threshold as a logit, which is what `predict` applies. With more
        than two classes, what is subtracted from each one's logit.
    classes : list
        The classes or labels, in the order of the scores' columns where those have no names.
    score : float
        The metric on the rows that the threshold was chosen on, which is optimistic.
    scores : dict of str to float
        On those rows, that metric and each one in `at_least` and `at_most`.
    untuned_score : float or None
        With more than two classes, the metric on those rows when the highest score is predicted.
        Tuning has gained something only if `oof_score` is better. None for other data.
    oof_score : float or None
        The metric of all the out-of-fold predictions together. None without folds.
    oof_scores : dict of str to float, or None
        On those predictions, each metric in `scores`. None without folds.
    oof_pred : ndarray, list of lists or None
        Each tested row's prediction at its fold's threshold, in the form that `predict` gives. None
        without folds.
    fold_thresholds : ndarray of shape (n_folds,) or (n_folds, n_columns), or None
        What each fold chose on its training rows. None without folds.
    input : {"proba", "score", "logit"} or None
        What the scores were declared to be, by the caller or their run, and so what `predict`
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
    tune_threshold : Makes one.
    from_dict : Opens what `to_dict` stored.

    Notes
    -----
    Reading `oof_pred` raises a ValueError if the folds test some row twice. Both it and `tested`
    raise one if the result was stored with ``out_of_fold=False``.

    Examples
    --------
    >>> import evalkit as ek
    >>> tuned: ek.TunedThreshold = ek.tune_threshold([0, 1], [0.25, 0.75])
    >>> tuned.threshold
    0.5
    """

    _kind: ClassVar[str] = "threshold"

    metric: str
    threshold: Score
    fold_thresholds: Array | None
    scores: dict[str, float]
    oof_scores: dict[str, float] | None
    input: ScoreKind | None
    _digits: int
    _reaches_infinity: bool  # whether a threshold of inf admits scores of inf, or means "never"
    _limits: str
    _layout: Layout
    _columns: Columns
    _logits: Logits | None
    _untuned_scores: dict[str, float] | None = None
    _absent: list[str] | None = None  # of many classes, those that had no weight in the truth

    @property
    def classes(self) -> list[Label]:
        """The classes or labels, in the order of the columns of scores."""
        return list(self._columns.classes)

    @property
    def untuned_score(self) -> float | None:
        """The metric of predicting the highest score; None unless there are over two classes."""
        return None if self._untuned_scores is None else self._untuned_scores[self.metric]

    @property
    def _has_many_classes(self) -> bool:
        return self._layout == "single" and not self._columns.is_binary

    @property
    def logit_threshold(self) -> Score | None:
        """The threshold on the logits themselves; None unless they were tuned on."""
        if self._logits is None:
            return None
        chosen = self._logits.chosen
        return chosen if chosen.ndim else float(chosen)

    @property
    def score(self) -> float:
        """The metric on the rows that the threshold was chosen on."""
        return self.scores[self.metric]

    @property
    def oof_score(self) -> float | None:
        """The metric of the pooled out-of-fold predictions; None without folds."""
        return None if self.oof_scores is None else self.oof_scores[self.metric]

    @property
    def oof_pred(self) -> Data:
        """Each tested row's prediction at its fold's threshold; None without folds."""
        marks = self._out_of_fold()
        return None if marks is None else self._as_given(marks)

    def predict(self, y_score: Data, *, input: ScoreKind | None = None) -> Data:
        """Turn scores into labels at the threshold.

        Parameters
        ----------
        y_score : array-like of shape (n_rows,) or (n_rows, n_columns)
            Scores of the kind that the threshold was tuned on: the positive class's, both classes',
            or a column for each class or label.
        input : {"proba", "score", "logit"}, optional
            What `y_score` holds, if not what the fit was made on. Logits become probabilities, or
            probabilities logits, as the fit needs; "score" takes the numbers as they are.

        Returns
        -------
        ndarray or list of lists
            One label for each row. For multilabel data, a 0/1 matrix, or each row's list of labels
            if `y_true` held lists or sets.

        Notes
        -----
        Without `input`, margins after a fit on probabilities, or the reverse, raise an
        AmbiguousInputError if that changes a label. So does the negative class's named column.
        """
        is_single, scale = self._layout == "single", self._columns.scale
        if is_single:
            self._columns.check_title(y_score, "y_score")
        declared = conversion_of(y_score, "y_score", self.input, scale, input)
        scores = self._checked(y_score, declared)
        marks = self._marks(scores)
        if declared is None and contradicts(scale, scores, has_one_label=is_single):
            with held_back():
                converted = self._checked(y_score, "logit" if scale == "proba" else "proba")
            if (marks != self._marks(converted)).any():
                raise other_kind_error(scale, scores)
        return self._as_given(marks)

    def _checked(self, y_score: Data, declared: ScoreKind | None) -> Scores:
        kind, scale = self.input, self._columns.scale
        if scale == "margin" and declared == "logit":
            declared = None
        elif scale is not None and declared in ("proba", "logit"):
            kind = "proba" if scale == "proba" else "logit"
        are_labels = self._layout != "single"
        return self._columns.check(y_score, "y_score", kind, declared, are_labels=are_labels)

    def _marks(self, scores: Scores) -> Array:
        is_single, threshold = self._layout == "single", self.logit_threshold
        if self._has_many_classes:
            divides = are_divided(self.input, self._columns.scale)
            values = scores.values if divides else compared(scores)
            return winning_columns(
                values, np.asarray(self.threshold if threshold is None else threshold), divides
            )
        # A fit on logits that release 0.1 stored has only the probability.
        if isinstance(scores, LinkedScores) and (threshold is not None or self.input is None):
            values = finite(logits_of(scores, self._columns) if is_single else scores.logits)
        else:
            values = self._columns.select(scores) if is_single else scores.values
        marks = reach(values, self.threshold if threshold is None else threshold)
        if not self._reaches_infinity:
            marks &= np.not_equal(self.threshold, math.inf)
        return marks

    def _as_given(self, marks: Array) -> Data:
        if self._has_many_classes:
            return as_labels(self._columns.classes, marks)
        if self._layout == "single":
            return as_labels(self._columns.negative_first(), marks)
        if self._layout == "columns":
            return marks.astype(np.int64)
        return [[self._columns.classes[at] for at in row.nonzero()[0]] for row in marks]

    def _sections(self) -> list[Section]:
        goal = f"{self.metric} with {self._limits}" if self._limits else self.metric
        sides = {"in sample": self.scores, "out of fold": self.oof_scores}
        scores = format_scores("metric", {"untuned": self._untuned_scores, **sides})
        threshold, by_fold = self.threshold, self.fold_thresholds
        quantity = "probability" if self.input == "logit" else "score"
        if self._columns.is_lead:
            quantity = "its score less the other's"
        if self._logits is not None and self._logits.are_shown:
            threshold, by_fold, quantity = self._logits.chosen[()], self._logits.by_fold, "logit"
        if isinstance(threshold, np.ndarray):
            noun = "class" if self._has_many_classes else "label"
            titles = noun, "logit" if quantity == "logit" else "threshold"
            attribute = "logit_threshold" if quantity == "logit" else "threshold"
            names = map(str, self._columns.class_names or self._columns.classes)
            each = format_boundaries(titles, names, threshold, by_fold, attribute, self._digits)
            heading = [self._title(f"Best thresholds for {goal}")]
            if self._has_many_classes:
                divides = quantity == "probability" or are_divided(self.input, self._columns.scale)
                rule = "probability /" if divides else f"{quantity} -"
                heading.append(f"Predict the class with the greatest {rule} threshold")
            if self._absent:
                heading.append(
                    f"No true rows of {listing(self._absent)}, which may now never be predicted"
                )
            return [heading, scores, *each]
        lines = self._rule(quantity, threshold, by_fold)
        return [[self._title(f"Best threshold for {goal}"), *lines], scores]

    def _rule(self, quantity: str, threshold: float, by_fold: Array | None) -> list[str]:
        what = "a label" if self._layout != "single" else repr(self._columns.negative_first()[1])
        if self._layout == "single" and self._columns.class_names:
            what += f" ({self._columns.class_names[self._columns.positive]!r})"
        at_infinity = "" if self._reaches_infinity else " (never)"
        extreme = {math.inf: at_infinity, -math.inf: " (always)"}.get(threshold, "")
        printed = format_boundary(threshold, self._digits)
        lines = [f"Predict {what} where {quantity} >= {printed}{extreme}"]
        if by_fold is not None:
            lines.append(f"The folds chose {format_spread(by_fold, self._digits)}")
        return lines

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        layout, columns = stored.choice("layout", _LAYOUTS), read_columns(stored)
        size, is_list = len(columns.classes), isinstance(stored.get("threshold"), list)
        has_many = layout == "single" and not columns.is_binary
        if has_many and not is_list:
            stored.refuse("columns", "of two classes")
        width = () if layout == "single" else (size,)
        shape = (size,) if has_many else width if is_list else ()
        shared = read_fitted(stored, width, n_codes=size if has_many else 2)
        is_divisor = has_many and are_divided(read_kind(stored), columns.scale)
        span = (math.ulp(0) if is_divisor else -math.inf, math.inf)
        threshold, scores = stored.array("threshold", shape, span), stored.scores("scores")
        by_fold = oof_scores = None
        if held_out := shared[-1]:
            by_fold = stored.array("fold_thresholds", (held_out.n_folds, *shape))
            oof_scores = stored.scores("oof_scores", list(scores))
        return cls(
            *shared,
            stored.text("metric", tuple(scores)),
            threshold if shape else threshold.item(),
            by_fold,
            scores,
            oof_scores,
            read_kind(stored),
            read_digits(stored),
            stored.flag("reaches_infinity"),
            stored.text("limits"),
            layout,
            columns,
            read_logits(stored, threshold, by_fold),
            stored.scores("untuned_scores", list(scores)) if has_many else None,
            stored.texts("absent") if stored.holds("absent") else None,
        )
