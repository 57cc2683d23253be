"""`stack`."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np

from ..._base.progress import progress_bar
from ..._base.typing import Array, Data
from ..._base.warnings import warning_once
from ..._core.arithmetic import ignoring_underflow
from ..._core.scores import LinkedScores, Scores
from ..._engine.classification import Classification
from ..._inputs.options import check_choice
from ..._reading.options import (
    WITHOUT_BOXES,
    WITHOUT_MASKS,
    WITHOUT_QUERIES,
    Declared,
)
from ..folds import Folds, FoldsLike
from ..keywords import taking_options
from ..predictions import Predictions, as_predictions
from . import stack_model
from .class_columns import ScoreKind, as_score_kind, read_scores, scored_classes
from .fitted import UNASKED, cross_fit, fitted_fields, folds_of
from .named_models import argument, as_texts
from .probabilities import held_out_losses, logits_of, read_truth
from .stack_result import REPORTED, Stack, as_probabilities


@taking_options(
    WITHOUT_QUERIES,
    WITHOUT_MASKS,
    WITHOUT_BOXES,
    task="each row has one class",
    threshold="it gives probabilities, and no labels",
)
@ignoring_underflow
@progress_bar("Stacking")
def stack(
    y_true: Data,
    predictions: Data,
    *,
    folds: FoldsLike = UNASKED,
    sample_weight: Data = None,
    seed: int = 0,
    **options: Unpack[Declared],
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
        There must be two models or more. Results of `cross_validate` bring their classes, kind,
        weights and folds.
    folds : int, array-like, "loo", splitter or (train, test) pairs, default 5
        The folds for the out-of-fold scores and the penalty. Best are those that the models used.

        - The default is 5, or beside a result of `cross_validate` the folds of that run.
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
    sample_weight : array-like, optional
        A non-negative weight for each row.
    seed : int, default 0
        The same seed gives the same folds: those of a count, and those within each training part,
        on which the penalty is chosen.
    **options
        What the data means, as for `evaluate`.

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
    check_choice("input", as_score_kind(options.get("input"), "stack"), ("proba", "logit", None))
    given = as_predictions(
        y_true,
        predictions,
        options,
        argument="predictions",
        n_models="several",
        sample_weight=sample_weight,
    )
    models = as_texts(given.models)
    with warning_once():
        tasks, kind = _read(given)
    truth, seen = read_truth(tasks[0]), tasks[0].observations
    with seen.numbering_rows():
        checked = [task.scores() for task in tasks]
        values = as_probabilities(checked, truth.columns)
    features = stack_model.as_features(values)
    strata = truth.strata
    splits = folds_of(folds, given, seen, strata, seed)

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
        models,
        penalty,
        tested.scores(REPORTED, held_out.predictions),
        tested.scores(REPORTED, np.mean(singles, 0)),
        dict(zip(models, map(alone, checked, singles))),
        kind,
        coefficients,
        truth.columns,
        checked[0].values.ndim == 2,
    )


def _read(given: Predictions) -> tuple[list[Classification], ScoreKind | None]:
    """Each model's scores in the first one's order, and the kind that `predict` is to expect."""
    tasks: list[Classification] = []
    for name in given.models:
        classes = scored_classes(tasks[0].problem) if tasks else None
        tasks.append(read_scores("stack", given, name, classes=classes))
        if tasks[-1].problem.options.input == "score":
            raise ValueError(
                f"{argument(name)} holds a run's margins, and stack needs probabilities; pass the "
                "oof_proba that calibrate makes of it beside the others' oof, or use blend."
            )
    kinds = {task.problem.options.input for task in tasks}
    return tasks, as_score_kind(kinds.pop(), "stack") if len(kinds) == 1 else "proba"
