"""`calibrate`, and the calibrator that it returns."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, Self, Unpack

import numpy as np

from ..._base.plain import Reader
from ..._base.progress import progress_bar
from ..._base.typing import Array, Data
from ..._core.arithmetic import ignoring_underflow
from ..._core.scores import LinkedScores, Scores
from ..._inputs.numbers import checked_range
from ..._inputs.options import check_choice
from ..._reading.options import Declared
from ..._results.display import Section
from ..folds import Folds, FoldsLike
from ..keywords import taking_options
from ..predictions import as_predictions
from .calibration_methods import METHODS, MethodName, Parameters, methods_for
from .class_columns import (
    Columns,
    ScoreKind,
    as_score_kind,
    read_columns,
    read_scores,
    scale_of_runs,
)
from .fitted import (
    PLAIN_ROWS,
    UNASKED,
    Fitted,
    cross_fit,
    fitted_fields,
    folds_of,
    format_scores,
    read_fitted,
)
from .probabilities import OF_LABELS, as_given, held_out_losses, logits_of, read_truth

_INPUTS: tuple[ScoreKind, ...] = ("proba", "score", "logit")
_REPORTED = ["log_loss", "brier", "ece"]
_LEAST_SHOWN = 5e-5
_MOST_REMEMBERED = 64

# Beyond this a logit is certain at any temperature worth fitting, and an infinite one has no slope.
_LARGEST_LOGIT = 1e4
# A gain in total log likelihood that the best of several methods seldom reaches by luck.
_CONVINCING_GAIN = 2.0
# The gain that a method needs over the others. Two flatten the lowest risks, which the loss hardly
# sees, and must not win by luck. The logistic curve yields a near tie to its special case.
_HANDICAPS = {"logistic": 0.25, "sigmoid": _CONVINCING_GAIN, "isotonic": _CONVINCING_GAIN}


def _as_input(scores: Scores, columns: Columns) -> Array:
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
        calibrated = method.predict(_as_input(scores, self._columns), self.parameters)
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
        heading = [self._title("Calibration"), method]
        change = self.after["log_loss"] - (self.before or self.after)["log_loss"]
        if self.method == "none" and self.tried and abs(change) > _LEAST_SHOWN:
            heading.append("Each fold chose for itself, and some chose another method")
        return [heading, table]

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        columns, kind = read_columns(stored), stored.choice("input", _INPUTS)
        width = len(columns.classes)
        method = stored.choice("method", tuple(methods_for(kind)))
        return cls(
            *read_fitted(stored, () if columns.is_binary else (width,)),
            method,
            METHODS[method].read(stored.nested("parameters"), width),
            kind,
            stored.scores("before", _REPORTED) if kind != "score" else None,
            stored.scores("after", _REPORTED),
            stored.scores("tried"),
            columns,
            stored.flag("has_columns"),
        )


class _Calibration(NamedTuple):
    """`tried` has each method's out-of-fold log loss, if the method was chosen by it."""

    method: MethodName
    parameters: Parameters
    tried: dict[str, float]


@taking_options(PLAIN_ROWS, OF_LABELS)
@ignoring_underflow
@progress_bar("Calibrating")
def calibrate(
    y_true: Data,
    y_proba: Data,
    method: MethodName | Literal["auto"] = "auto",
    *,
    folds: FoldsLike | None = UNASKED,
    sample_weight: Data = None,
    seed: int = 0,
    **options: Unpack[Declared],
) -> Calibrator:
    """Fit a correction that makes probabilities match the frequency of what they predict.

    Parameters
    ----------
    y_true : array-like
        One label for each row, or one-hot rows.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes), or CrossValidation
        The positive class's probability or every class's, for rows that the model was not trained
        on. A result of `cross_validate` brings its classes, kind, weights and folds.
    method : str, default "auto"
        The form of the correction. With more than two classes, "sigmoid" and "isotonic" fit each
        class against the rest, and every method rescales the rows to sum to 1.

        - "auto" takes the method with the lowest out-of-fold log loss. It keeps "none" unless the
          gain, summed over the rows, is above 2. "sigmoid" and "isotonic" need that gain over the
          other methods, and "logistic" one of 0.25.
        - "none" corrects nothing.
        - "temperature" divides the logits by a constant, for too much or too little confidence.
        - "power" gives ``p ** a``, for probabilities that are all too high or all too low.
        - "clip" keeps p within ``[c, 1 - c]``, for a few confident mistakes.
        - "logistic" is a logistic curve of the log odds, for a model trained on resampled or
          reweighted classes. With more than two, they share the slope and each has an intercept.
        - "sigmoid" is Platt's logistic curve of the input as given, for decision values.
        - "isotonic" fits any rising curve, and needs thousands of rows.
    folds : int, array-like, "loo", splitter, (train, test) pairs or None, default 5
        The folds for the out-of-fold scores and for "auto". None needs a named method, and scores
        it in sample.

        - The default is 5, or beside a result of `cross_validate` the folds of that run.
        - A count deals shuffled rows into that many folds, with each class spread evenly.
        - One id for each row holds out the rows of each id together, such as a patient's.
        - "loo" holds out each row by itself.
        - A splitter, such as scikit-learn's ``KFold(5)``, gives its own splits. If it needs groups,
          pass ``splitter.split(X, y, groups)``.
        - (train, test) pairs give each fold's rows, as positions or masks.
    input : {"proba", "score", "logit"}, optional
        What `y_proba` holds, here and for the result's `predict`. "proba" is probabilities. "score"
        is decision values of any range, which only "sigmoid" and "isotonic" take, so "auto" chooses
        between those. "logit" is a network's raw output, which every method takes. By default
        what a run says that it holds, or else "proba".
    sample_weight : array-like, optional
        A non-negative weight for each row. "logistic" and "sigmoid" read the weights as counts of
        rows, unless their mean is below 0.1.
    seed : int, default 0
        The same seed gives the same folds: those of a count, and those within each training part,
        on which the method of "auto" is chosen.
    **options
        What the data means, as for `evaluate`.

    Returns
    -------
    Calibrator
        The `method` and its `parameters` as fitted on all the rows, with the scores `before` and
        `after`. Its `predict` corrects new probabilities.

    See Also
    --------
    calibration_curve : Shows how far probabilities are from frequencies, and changes nothing.
    expected_calibration_error : That distance as one number.
    stack : Combines several models' probabilities, and calibrates them as it does so.

    References
    ----------
    Platt, J. (1999). Probabilistic outputs for support vector machines and comparisons to
    regularized likelihood methods. Advances in Large Margin Classifiers.

    Zadrozny, B. and Elkan, C. (2002). Transforming classifier scores into accurate multiclass
    probability estimates. KDD.

    Guo, C., Pleiss, G., Sun, Y. and Weinberger, K. Q. (2017). On calibration of modern neural
    networks. ICML.

    Examples
    --------
    >>> import evalkit as ek
    >>> overconfident = [0.01] * 50 + [0.99] * 50
    >>> fitted = ek.calibrate([0] * 40 + [1] * 50 + [0] * 10, overconfident, method="temperature")
    >>> fitted.predict([0.01, 0.99]).round(3)
    array([0.2, 0.8])
    """
    check_choice("method", method, ("auto", *METHODS))
    if method == "auto" and folds is None:
        raise ValueError("method='auto' chooses out of fold; give folds, or name a method.")
    given = as_predictions(
        y_true, y_proba, options, argument="y_proba", sample_weight=sample_weight
    )
    task = read_scores("calibrate", given, assumed="proba")
    kind = as_score_kind(task.problem.options.input, "calibrate") or "proba"
    methods = methods_for(kind)
    if method not in ("auto", *methods):
        raise ValueError(
            f"method={method!r} needs probabilities; with input='score' use 'sigmoid', "
            "'isotonic' or 'auto'."
        )
    truth, seen = read_truth(task), task.observations
    with seen.numbering_rows():
        values = _as_input(task.scores(), truth.columns)
    strata = truth.strata
    splits = None if folds is None else folds_of(folds, given, seen, strata, seed)

    known: dict[bytes, dict[MethodName, Parameters]] = {}

    def fit_each(rows: Array, names: Iterable[MethodName]) -> dict[MethodName, Parameters]:
        """The choices of "auto" ask for most fits twice, as for the rows outside two folds."""
        key = hashlib.sha256(rows.astype(np.min_scalar_type(len(values))).data).digest()
        found = known.setdefault(key, {}) if len(known) < _MOST_REMEMBERED else known.get(key, {})
        if missing := [name for name in names if name not in found]:
            own, own_truth = values[rows], truth.take(rows)
            found |= {name: methods[name].fit(own, own_truth) for name in missing}
        return found

    def fit(rows: Array, among: Folds | None) -> _Calibration:
        """Fit on some rows. "auto" first chooses the method by the folds `among` them."""
        if method != "auto":
            return _Calibration(method, methods[method].fit(values[rows], truth.take(rows)), {})
        assert among is not None

        def try_each(train: Array, test: Array) -> Iterator[Array]:
            fits, unseen = fit_each(rows[train], methods), values[rows[test]]
            return (own.predict(unseen, fits[name]) for name, own in methods.items())

        own_truth = truth.take(rows)
        tried = held_out_losses(own_truth, among, list(methods), try_each)
        chosen = _choose(tried, own_truth.effective_size())
        return _Calibration(chosen, fit_each(rows, [chosen])[chosen], dict(tried.items()))

    def predict(fitted: _Calibration, rows: Array) -> Array:
        return methods[fitted.method].predict(values[rows], fitted.parameters)

    def fit_in_fold(train: Array) -> _Calibration:
        assert splits is not None
        return fit(train, splits.within(train, strata, seed) if method == "auto" else None)

    held_out = None
    if splits is not None:
        _, held_out = cross_fit(splits, truth.weights, fit_in_fold, predict)
    all_rows = np.arange(len(values))
    fitted = fit(all_rows, splits)
    if held_out is None:
        rows, calibrated = all_rows, predict(fitted, all_rows)
    else:
        rows, calibrated = held_out.rows, held_out.predictions
    tested, before = truth.take(rows), None
    if kind != "score":
        before = tested.scores(_REPORTED, values[rows], are_logits=kind == "logit")
    return Calibrator(
        *fitted_fields(seen, held_out),
        fitted.method,
        fitted.parameters,
        kind,
        before,
        tested.scores(_REPORTED, calibrated),
        fitted.tried,
        truth.columns._replace(scale=scale_of_runs(given)).fitted_on(given),
        task.problem.width > 0,
    )


def _choose(losses: dict[MethodName, float], n_rows: float) -> MethodName:
    """The method to use, given each one's out-of-fold log loss."""
    best = min(losses, key=lambda name: losses[name] + _HANDICAPS.get(name, 0) / n_rows)
    gain = (losses.get("none", np.inf) - losses[best]) * n_rows
    return best if gain > _CONVINCING_GAIN else "none"
