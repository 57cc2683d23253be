"""`calibrate`."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from ..._core.arithmetic import ignoring_underflow
from ..._folds import Folds, FoldsLike
from ..._inputs.options import check_choice
from ..._problem.options import as_options
from ..._typing import Array, Data, Label
from ..class_columns import ScoreKind, as_score_kind, read_scores
from ..fitted import cross_fit, fitted_fields, folds_of
from ..probabilities import Truth, held_out_losses, read_truth
from .calibrator import INPUTS, REPORTED, Calibrator, as_input
from .methods import METHODS, Method, MethodName, Parameters, methods_for

# A gain in total log likelihood that the best of several methods seldom reaches by luck.
_CONVINCING_GAIN = 2.0


class _Fit(NamedTuple):
    """`tried` has each method's out-of-fold log loss, if the method was chosen by it."""

    method: MethodName
    parameters: Parameters
    tried: dict[str, float]


@ignoring_underflow
def calibrate(
    y_true: Data,
    y_proba: Data,
    method: MethodName | Literal["auto"] = "auto",
    *,
    folds: FoldsLike | None = 5,
    input: ScoreKind = "proba",
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    seed: int = 0,
) -> Calibrator:
    """Fit a correction that makes probabilities match the frequency of what they predict.

    Parameters
    ----------
    y_true : array-like
        One label per row, or one-hot rows.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes)
        The positive class's probability or every class's, for rows that the model was not
        trained on.
    method : {"auto", "none", "temperature", "power", "clip", "sigmoid", "isotonic"}
        "temperature" divides the logits by a constant, "power" gives ``p ** a``, "clip" keeps p
        within ``[c, 1 - c]``, "sigmoid" is Platt's method on the input as given, and "isotonic"
        fits any rising curve. "auto" takes the lowest out-of-fold log loss, but keeps "none"
        unless the gain, summed over the rows, is above 2.
    folds : int, array-like, "loo", splitter, (train, test) pairs or None, default 5
        For the out-of-fold scores and for "auto". None fits a named method and scores in sample.
    input : {"proba", "score", "logit"}, default "proba"
        What `y_proba` holds, here and for `predict`. "score" takes decision values of any range,
        for "sigmoid" and "isotonic". "logit" takes a network's raw output, for every method.
    pos_label : label, optional
        The positive one of two classes. Required unless they are 0/1, -1/+1 or booleans.
    labels : array-like, optional
        The class of each column. By default, the classes of `y_true`, sorted.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, are left out, with their weights and folds.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    seed : int, default 0
        Shuffles the rows when `folds` is a count.

    Returns
    -------
    Calibrator
        With `method` and `parameters` as fitted on all rows, `predict(y_proba)`, `oof_proba`,
        `tested`, `before` and `after` (log loss, Brier and ECE), `tried` (each method's log loss,
        under "auto") and `to_dict()`. For `oof_proba`, "auto" chooses on training rows alone.

    Examples
    --------
    >>> import evalkit as ek
    >>> overconfident = [0.01] * 50 + [0.99] * 50
    >>> fitted = ek.calibrate([0] * 40 + [1] * 50 + [0] * 10, overconfident, method="temperature")
    >>> fitted.predict([0.01, 0.99]).round(3)
    array([0.2, 0.8])
    """
    check_choice("method", method, ("auto", *METHODS))
    as_score_kind(input, "calibrate")
    check_choice("input", input, INPUTS)
    methods = methods_for(input)
    if method not in ("auto", *methods):
        raise ValueError(
            f"method={method!r} needs probabilities; with input='score' use 'sigmoid', "
            "'isotonic' or 'auto'."
        )
    if method == "auto" and folds is None:
        raise ValueError("method='auto' chooses out of fold; give folds, or name a method.")
    options = as_options(input=input, pos_label=pos_label, labels=labels, ignore_label=ignore_label)
    task = read_scores("calibrate", y_true, ("y_proba", y_proba), sample_weight, options)
    truth, seen = read_truth(task), task.observations
    with seen.numbering_rows():
        values = as_input(task.scores(), truth.columns)
    splits = None if folds is None else folds_of(folds, seen, truth.codes, seed)

    def fit(rows: Array, among: Folds | None) -> _Fit:
        """Fit on some rows. "auto" first chooses the method by the folds `among` them."""
        own_truth, own = truth.take(rows), values[rows]
        if method != "auto":
            return _Fit(method, methods[method].fit(own, own_truth), {})
        assert among is not None
        chosen, tried = _choose(methods, own, own_truth, among)
        return _Fit(chosen, methods[chosen].fit(own, own_truth), tried)

    def predict(fitted: _Fit, rows: Array) -> Array:
        return methods[fitted.method].predict(values[rows], fitted.parameters)

    rows, held_out = np.arange(len(values)), None
    if splits is not None:
        _, held_out = cross_fit(
            splits,
            truth.weights,
            lambda train: fit(
                train, splits.within(train, truth.codes, seed) if method == "auto" else None
            ),
            predict,
        )
    chosen, parameters, tried = fitted = fit(rows, splits)
    rows, calibrated = held_out[1:] if held_out else (rows, predict(fitted, rows))
    tested = truth.take(rows)
    return Calibrator(
        *fitted_fields(seen, held_out),
        chosen,
        parameters,
        input,
        None
        if input == "score"
        else tested.scores(REPORTED, values[rows], are_logits=input == "logit"),
        tested.scores(REPORTED, calibrated),
        tried,
        truth.columns,
        task.problem.width > 0,
    )


def _choose(
    methods: dict[MethodName, Method], values: Array, truth: Truth, folds: Folds
) -> tuple[MethodName, dict[str, float]]:
    """The method to use, and each one's out-of-fold log loss."""

    def predict(train: Array, test: Array) -> Iterator[Array]:
        seen, true, unseen = values[train], truth.take(train), values[test]
        return (method.predict(unseen, method.fit(seen, true)) for method in methods.values())

    losses = held_out_losses(truth, folds, list(methods), predict)
    best = min(methods, key=losses.__getitem__)
    gain = (losses.get("none", np.inf) - losses[best]) * truth.effective_size()
    return (best if gain > _CONVINCING_GAIN else "none"), dict(losses.items())
