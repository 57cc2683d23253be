"""What `calibrate` returns."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..._base.plain import Reader
from ..._base.typing import Array, Data
from ..._core.arithmetic import ignoring_underflow
from ..._core.scores import LinkedScores, Scores
from ..._inputs.numbers import checked_range
from ..._results.display import Section
from .calibration_methods import METHODS, MethodName, Parameters, methods_for
from .class_columns import Columns, ScoreKind, read_columns
from .fitted import Fitted, format_scores, read_fitted
from .probabilities import as_given, logits_of

INPUTS: tuple[ScoreKind, ...] = ("proba", "score", "logit")
REPORTED = ["log_loss", "brier", "ece"]

# Beyond this a logit is certain at any temperature worth fitting, and an infinite one has no slope.
_LARGEST_LOGIT = 1e4


def as_input(scores: Scores, columns: Columns) -> Array:
    """What a method reads: the positive class's values, or every class's."""
    if isinstance(scores, LinkedScores):
        return np.clip(logits_of(scores, columns), -_LARGEST_LOGIT, _LARGEST_LOGIT)
    if scores.kind == "score":
        checked_range(scores.values, scores.name)
    else:
        scores.require_probabilities()
    return columns.select(scores).astype(np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Calibrator(Fitted):
    """A fitted calibration and what it gains, as `calibrate` returns it.

    Attributes
    ----------
    method : {"none", "temperature", "power", "clip", "logistic", "sigmoid", "isotonic"}
        The method that was named, or that "auto" chose.
    parameters : dict
        As fitted on all the rows: "temperature"; "exponent" for the power; "margin" for the clip;
        "slope" and "intercept" for the logistic curve and the sigmoid; or "x" and "y", the corners
        of the isotonic curve. With more than two classes, the logistic curve has "slope" and
        "intercepts", one for each column, and the last two have "per_class", a list of such dicts.
    before : dict of str to float, or None
        The "log_loss", "brier" and "ece" of the input, on the same rows as `after`. None with
        ``input="score"``, since scores are not probabilities.
    after : dict of str to float
        Those three metrics of the out-of-fold probabilities. Without folds they are in sample.
    tried : dict of str to float
        Each method's out-of-fold log loss under "auto". It is empty if a method was named.
    oof_proba : ndarray or None
        Each tested row's probabilities from a fit that did not see it, with the columns of the
        input. For these, "auto" chooses anew on each fold's training rows. None without folds.
    input : {"proba", "score", "logit"}
        What the fit was made on, and so what `predict` takes.
    tested : ndarray of bool or None
        For each row that was passed, whether some fold tested it. An ignored row is never tested.
        None without folds.
    n_rows : int
        The number of rows that the fit was made on.
    n_ignored : int
        The number of further rows that `ignore_label` left out.

    See Also
    --------
    calibrate : Makes one.
    from_dict : Opens what `to_dict` stored.

    Notes
    -----
    Reading `oof_proba` raises a ValueError if the folds test some row twice. Both it and `tested`
    raise one if the result was stored with ``out_of_fold=False``.

    Examples
    --------
    >>> import evalkit as ek
    >>> fitted: ek.Calibrator = ek.calibrate([0, 1] * 9, [-1.0, 1.0] * 9, "none", input="logit")
    >>> fitted.predict([0.0])
    array([0.5])
    """

    _kind: ClassVar[str] = "calibration"

    method: MethodName
    parameters: Parameters
    input: ScoreKind
    before: dict[str, float] | None
    after: dict[str, float]
    tried: dict[str, float]
    _columns: Columns
    _has_columns: bool

    @property
    def oof_proba(self) -> Array | None:
        """Each tested row's probabilities from a fit that did not see it; None without folds."""
        found = self._out_of_fold()
        return None if found is None else as_given(found, self._columns, self._has_columns)

    @ignoring_underflow
    def predict(self, y_proba: Data, *, input: ScoreKind | None = None) -> Array:
        """Correct a model's output for new rows.

        Parameters
        ----------
        y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
            The positive class's values, or every class's: named, or in the order of `labels` or
            else sorted. They are probabilities, scores or logits, as the fit's `input` says. One
            column that is named after the negative class is refused.
        input : {"proba", "score", "logit"}, optional
            What `y_proba` holds, if not what the fit was made on. Logits become probabilities, or
            probabilities logits, as the fit needs; "score" takes the numbers as they are.

        Returns
        -------
        ndarray
            Probabilities in the shape of `y_proba`, at least 1e-12 away from 0 and 1.
        """
        self._columns.check_title(y_proba, "y_proba")
        scores = self._columns.check(y_proba, "y_proba", self.input, input)
        method = methods_for(self.input)[self.method]
        calibrated = method.predict(as_input(scores, self._columns), self.parameters)
        return as_given(calibrated, self._columns, scores.values.ndim == 2)

    def _sections(self) -> list[Section]:
        shown = [f"{k} = {v:.4g}" for k, v in self.parameters.items() if isinstance(v, float)]
        method = f"Method: {self.method}"
        if shown:
            method += f" ({', '.join(shown)})"
        if self.tried:
            method += ", chosen by out-of-fold log loss"
        sides = {"before": self.before, "after": self.after}
        table = format_scores("out of fold" if self._held_out else "in sample", sides)
        return [[self._title("Calibration"), method], table]

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        columns, kind = read_columns(stored), stored.choice("input", INPUTS)
        width = len(columns.classes)
        method = stored.choice("method", tuple(methods_for(kind)))
        return cls(
            *read_fitted(stored, () if columns.is_binary else (width,)),
            method,
            METHODS[method].read(stored.nested("parameters"), width),
            kind,
            stored.scores("before", REPORTED) if kind != "score" else None,
            stored.scores("after", REPORTED),
            stored.scores("tried"),
            columns,
            stored.flag("has_columns"),
        )
