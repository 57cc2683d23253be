"""`stack`."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from ..._base.progress import progress_bar
from ..._base.typing import Array, Data, Label
from ..._base.warnings import warning_once
from ..._core.arithmetic import ignoring_underflow
from ..._core.scores import LinkedScores, Scores
from ..._inputs.lazy import computed
from ..._inputs.options import check_choice
from ..._reading.options import as_options
from ..folds import Folds, FoldsLike
from ..predictions import as_predictions
from . import stack_model
from .class_columns import as_score_kind, read_scores
from .fitted import cross_fit, fitted_fields, folds_of
from .named_models import as_models, read_alike
from .probabilities import held_out_losses, logits_of, read_truth
from .stack_result import REPORTED, Stack, as_probabilities


@ignoring_underflow
@progress_bar("Stacking")
def stack(
    y_true: Data,
    predictions: Data,
    *,
    folds: FoldsLike = 5,
    input: Literal["proba", "logit"] | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    seed: int = 0,
) -> Stack:
    """Combine several models' probabilities with a regularised logistic model.

    It reads their log probabilities, and its penalty, chosen by out-of-fold log loss, shrinks it
    towards their plain average.

    Parameters
    ----------
    y_true : array-like
        One label for each row, or one-hot rows.
    predictions : dict or data frame
        Each model's out-of-fold probabilities by name: the positive class's, or every class's.
        There must be two models or more.
    folds : int, array-like, "loo", splitter or (train, test) pairs, default 5
        The folds for the out-of-fold scores and the penalty. Best are those that the models used.

        - A count deals shuffled rows into that many folds, with each class spread evenly.
        - One id for each row holds out the rows of each id together, such as a patient's.
        - "loo" holds out each row by itself.
        - A splitter, such as scikit-learn's ``KFold(5)``, gives its own splits. If it needs groups,
          pass ``splitter.split(X, y, groups)``.
        - (train, test) pairs give each fold's rows, as positions or masks.
    input : {"proba", "logit"}, optional
        What every model's predictions are, here and for the result's `predict`: probabilities,
        which is the default, or logits, which go through the sigmoid or, with a column for each
        class, the softmax.
    pos_label : label, optional
        The positive class of binary data. Not needed for 0/1, -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the columns of each model's predictions. By default, the
        classes of `y_true`, sorted.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, leave with their weights and folds. It is
        never a class.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    seed : int, default 0
        The same seed gives the same folds: those of a count, and those within each training part,
        on which the penalty is chosen.

    Returns
    -------
    Stack
        The model as fitted on all the rows, with its `oof_scores` beside each single model's and
        the plain average's. Its `predict` combines new probabilities.

    See Also
    --------
    blend : A weighted mean, for any metric and for numbers too.
    calibrate : Corrects the probabilities of one model.
    cross_validate : Makes a model's out-of-fold probabilities.

    References
    ----------
    Wolpert, D. H. (1992). Stacked generalization. Neural Networks.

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
    as_score_kind(input, "stack")
    check_choice("input", input, ("proba", "logit", None))
    options = as_options(input=input, pos_label=pos_label, labels=labels, ignore_label=ignore_label)
    y_true, predictions, sample_weight = computed(y_true, predictions, sample_weight)
    with warning_once():
        models = as_models(predictions)
        tasks = read_alike(
            models,
            options,
            lambda name, given, own: read_scores(
                "stack",
                as_predictions(
                    y_true, given, own.declared(), argument=name, sample_weight=sample_weight
                ),
            ),
        )
    truth, seen = read_truth(tasks[0]), tasks[0].observations
    with seen.numbering_rows():
        checked = [task.scores() for task in tasks]
        values = as_probabilities(checked, truth.columns)
    features = stack_model.as_features(values)
    strata = truth.strata
    splits = folds_of(folds, seen, strata, seed)

    def fit(rows: Array, among: Folds) -> tuple[float, Array]:
        own_truth, own = truth.take(rows), features.take(rows, -1)

        def under_each_penalty(train: Array, test: Array) -> Iterator[Array]:
            path = stack_model.fit(
                own.take(train, -1), own_truth.take(train), stack_model.PENALTIES
            )
            unseen = own.take(test, -1)
            return (stack_model.predict(coefficients, unseen) for coefficients in path)

        losses = held_out_losses(own_truth, among, stack_model.PENALTIES, under_each_penalty)
        penalty = min(losses, key=losses.__getitem__)
        return penalty, next(stack_model.fit(own, own_truth, [penalty]))

    _, held_out = cross_fit(
        splits,
        truth.weights,
        lambda train: fit(train, splits.within(train, strata, seed)),
        lambda fitted, test: stack_model.predict(fitted[1], features.take(test, -1)),
    )
    penalty, coefficients = fit(np.arange(len(truth.codes)), splits)
    tested, singles = truth.take(held_out.rows), [p[held_out.rows] for p in values]

    def alone(scores: Scores, probabilities: Array) -> dict[str, float]:
        if not isinstance(scores, LinkedScores):
            return tested.scores(REPORTED, probabilities)
        logits = logits_of(scores, truth.columns)[held_out.rows]
        return tested.scores(REPORTED, logits, are_logits=True)

    return Stack(
        *fitted_fields(seen, held_out),
        list(models),
        penalty,
        tested.scores(REPORTED, held_out.predictions),
        tested.scores(REPORTED, np.mean(singles, 0)),
        dict(zip(models, map(alone, checked, singles))),
        input,
        coefficients,
        truth.columns,
        checked[0].values.ndim == 2,
    )
