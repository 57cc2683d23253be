"""`calibrate`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._folds import Folds, as_folds
from ..._inputs.options import check_choice
from ..._typing import Array, Data, Label
from ..fitted import cross_fit
from ..probabilities import Truth, held_out_losses, read_truth
from .calibrator import INPUTS, REPORTED, Calibrator, as_input, candidates
from .methods import METHODS, Parameters

# A gain in total log likelihood that the best of several methods seldom reaches by luck.
_CONVINCING_GAIN = 2.0


def calibrate(
    y_true: Data,
    y_proba: Data,
    method: str = "auto",
    *,
    folds: Any = 5,
    input: str = "proba",
    pos_label: Label = None,
    labels: Data = None,
    sample_weight: Data = None,
    seed: int = 0,
) -> Calibrator:
    """Fit a correction that makes probabilities match the frequency of what they predict.

    Parameters
    ----------
    y_true : array-like
        One label per row.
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
    input : {"proba", "score"}, default "proba"
        "score" takes decision values of any range, for "sigmoid" and "isotonic".
    pos_label : label, optional
        The positive one of two classes. Required unless they are 0/1, -1/+1 or booleans.
    labels : array-like, optional
        The class of each column. By default, the classes of `y_true`, sorted.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    seed : int, default 0
        Shuffles the rows when `folds` is a count.

    Returns
    -------
    Calibrator
        With `method` and `parameters` as fitted on all rows, `predict(y_proba)`, `oof_proba`,
        `tested`, `before` and `after` (log loss, Brier and ECE), `tried` (each method's log loss,
        under "auto") and `to_dict()`. For `oof_proba`, "auto" chooses within each training part.

    Examples
    --------
    >>> import evalkit as ek
    >>> overconfident = [0.01] * 50 + [0.99] * 50
    >>> fitted = ek.calibrate([0] * 40 + [1] * 50 + [0] * 10, overconfident, method="temperature")
    >>> fitted.predict([0.01, 0.99]).round(3)
    array([0.2, 0.8])
    """
    check_choice("method", method, ("auto", *METHODS))
    check_choice("input", input, INPUTS)
    if method not in ("auto", *candidates(input)):
        raise ValueError(
            f"method={method!r} needs probabilities; with input='score' use 'sigmoid', "
            "'isotonic' or 'auto'."
        )
    if method == "auto" and folds is None:
        raise ValueError("method='auto' chooses out of fold; give folds, or name a method.")
    truth, scores = read_truth(y_true, y_proba, "y_proba", pos_label, labels, sample_weight)
    values = as_input(scores, truth.columns, input)
    parts = None if folds is None else as_folds(folds, y_true, truth.codes, seed)

    def fit(rows: Array, among: Folds | None) -> tuple[str, Parameters, dict[str, float]]:
        part, own = truth.take(rows), values[rows]
        chosen, tried = _choose(candidates(input), own, part, among) if among else (method, {})
        return chosen, METHODS[chosen].fit(own, part), tried

    def predict(model: tuple[str, Parameters, Any], rows: Array) -> Array:
        return METHODS[model[0]].predict(values[rows], model[1])

    rows, held_out = np.arange(len(values)), None
    if parts is not None:
        _, held_out = cross_fit(
            parts,
            truth.weights,
            lambda train: fit(
                train, parts.within(train, truth.codes, seed) if method == "auto" else None
            ),
            predict,
        )
    chosen, parameters, tried = model = fit(rows, parts if method == "auto" else None)
    rows, calibrated = held_out[1:] if held_out else (rows, predict(model, rows))
    tested = truth.take(rows)
    return Calibrator(
        len(values),
        held_out,
        chosen,
        parameters,
        input,
        tested.scores(REPORTED, values[rows]) if input == "proba" else None,
        tested.scores(REPORTED, calibrated),
        tried,
        truth.columns,
        scores.values.ndim == 2,
    )


def _choose(
    names: tuple[str, ...], values: Array, truth: Truth, folds: Folds
) -> tuple[str, dict[str, float]]:
    """The method to use, and each one's out-of-fold log loss."""

    def predict(train: Array, test: Array) -> Iterator[Array]:
        seen, part, unseen = values[train], truth.take(train), values[test]
        return (METHODS[name].predict(unseen, METHODS[name].fit(seen, part)) for name in names)

    losses = held_out_losses(truth, folds, names, predict)
    best = min(names, key=losses.__getitem__)
    gain = (losses.get("none", np.inf) - losses[best]) * truth.effective_size()
    return (best if gain > _CONVINCING_GAIN else "none"), losses
