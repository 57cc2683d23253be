"""`stack`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._folds import Folds, as_folds
from ..._typing import Array, Data, Label
from ..fitted import cross_fit
from ..probabilities import held_out_losses, read_truth
from . import model
from .stack_result import REPORTED, Stack, argument, as_models, as_probabilities


def stack(
    y_true: Data,
    predictions: Any,
    *,
    folds: Any = 5,
    pos_label: Label = None,
    labels: Data = None,
    sample_weight: Data = None,
    seed: int = 0,
) -> Stack:
    """Combine several models' probabilities with a regularised logistic model.

    It reads their log probabilities, and its penalty, chosen by out-of-fold log loss, shrinks it
    towards their plain average.

    Parameters
    ----------
    y_true : array-like
        One label per row.
    predictions : dict or data frame
        Each model's out-of-fold probabilities by name: the positive class's, or every class's.
    folds : int, array-like, "loo", splitter or (train, test) pairs, default 5
        For the out-of-fold scores and the penalty. Best are the folds that the models used.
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
    Stack
        With `predict(predictions)` and `penalty` as fitted on all rows, `models`, `oof_proba`,
        `tested`, `oof_score` (log loss), `oof_scores`, `average_scores`, `model_scores` and
        `to_dict()`. For `oof_proba`, the penalty is chosen within each training part.

    Examples
    --------
    >>> import evalkit as ek
    >>> good, useless = [0.3, 0.7] * 50, [0.2, 0.2, 0.8, 0.8] * 25
    >>> stacked = ek.stack([0, 1] * 50, {"good": good, "useless": useless})
    >>> stacked.oof_score < stacked.average_scores["log_loss"]
    True
    >>> stacked.predict({"good": [0.3, 0.7], "useless": [0.8, 0.2]}).round(1)
    array([0., 1.])
    """
    models = as_models(predictions)
    read = [
        read_truth(y_true, given, argument(name), pos_label, labels, sample_weight)
        for name, given in models.items()
    ]
    truth, first = read[0]
    values = as_probabilities([scores for _, scores in read], list(models.values()), truth.columns)
    features = model.as_features(values)
    parts = as_folds(folds, y_true, truth.codes, seed)

    def fit(rows: Array, among: Folds) -> tuple[float, Array]:
        part, own = truth.take(rows), features.take(rows, -1)

        def under_each_penalty(train: Array, test: Array) -> Iterator[Array]:
            path = model.fit(own.take(train, -1), part.take(train), model.PENALTIES)
            unseen = own.take(test, -1)
            return (model.predict(coefficients, unseen) for coefficients in path)

        losses = held_out_losses(part, among, model.PENALTIES, under_each_penalty)
        penalty = min(losses, key=losses.__getitem__)
        return penalty, next(model.fit(own, part, [penalty]))

    _, held_out = cross_fit(
        parts,
        truth.weights,
        lambda train: fit(train, parts.within(train, truth.codes, seed)),
        lambda fitted, test: model.predict(fitted[1], features.take(test, -1)),
    )
    penalty, coefficients = fit(np.arange(len(truth.codes)), parts)
    tested, singles = truth.take(held_out.rows), [p[held_out.rows] for p in values]
    return Stack(
        len(truth.codes),
        held_out,
        list(models),
        penalty,
        tested.scores(REPORTED, held_out.predictions),
        tested.scores(REPORTED, np.mean(singles, 0)),
        {name: tested.scores(REPORTED, p) for name, p in zip(models, singles)},
        coefficients,
        truth.columns,
        first.values.ndim == 2,
    )
