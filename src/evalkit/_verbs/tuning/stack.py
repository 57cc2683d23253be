"""`stack`, and the model that it returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self, Unpack

import numpy as np

from ..._base.plain import Reader
from ..._base.progress import progress_bar
from ..._base.typing import Array, Data
from ..._base.warnings import warning_once
from ..._core.arithmetic import ignoring_underflow
from ..._core.scores import LinkedScores, Scores
from ..._engine.classification import Classification
from ..._inputs.options import check_choice
from ..._inputs.weights import check_length
from ..._reading.options import Declared
from ..._results.display import Section
from ..._results.formatting import Grid, format_number
from ..folds import Folds, FoldsLike
from ..keywords import taking_options
from ..predictions import Predictions, as_predictions
from . import stack_model
from .class_columns import (
    Columns,
    ScoreKind,
    as_score_kind,
    read_columns,
    read_kind,
    read_scores,
    scored_classes,
)
from .fitted import PLAIN_ROWS, UNASKED, Fitted, cross_fit, fitted_fields, folds_of, read_fitted
from .named_models import argument, as_texts, same_models
from .probabilities import OF_LABELS, as_given, held_out_losses, logits_of, read_truth

_REPORTED = ["log_loss", "brier", "auc"]
_LARGEST_COEFFICIENT = 1e100


def _as_probabilities(checked: list[Scores], columns: Columns) -> list[Array]:
    """Each model's probabilities of the positive class, or of every class."""
    first = checked[0]
    for scores in checked:
        scores.require_probabilities()
        check_length(first.name, len(first.values), scores.name, len(scores.values))
    return [columns.select(scores).astype(np.float64) for scores in checked]


@dataclass(frozen=True, eq=False, repr=False)
class Stack(Fitted):
    """A model of several models' probabilities and what it gains, as `stack` returns it.

    Attributes
    ----------
    models : list of str
        The models' names, in the order given.
    penalty : float
        How hard the fit on all the rows is pulled towards the plain average: 1, 10, 100 or 1000.
    oof_score : float
        The log loss of the out-of-fold probabilities.
    oof_scores : dict of str to float
        Their "log_loss", "brier" and "auc".
    average_scores : dict of str to float
        Those three metrics of the models' plain average, on the tested rows.
    model_scores : dict of str to dict
        Those three metrics of each model by itself, on the tested rows.
    oof_proba : ndarray
        Each tested row's probabilities from a fit that did not see it, with the columns of the
        first model's. For these, the penalty is chosen anew on each fold's training rows.
    input : {"proba", "logit"} or None
        What the predictions were declared to be, by the caller or their run, and so what `predict`
        takes. None means probabilities.
    tested : ndarray of bool
        For each row that was passed, whether some fold tested it. An ignored row is never tested.
    n_rows : int
        The number of rows that the fit was made on.
    n_ignored : int
        The number of further rows that `ignore_label` left out.

    See Also
    --------
    stack : Makes one.
    from_dict : Opens what `to_dict` stored.

    Notes
    -----
    Reading `oof_proba` raises a ValueError if the folds test some row twice. Both it and `tested`
    raise one if the result was stored with ``out_of_fold=False``.

    Examples
    --------
    >>> import evalkit as ek
    >>> stacked: ek.Stack = ek.stack([0, 1] * 9, {"a": [0.3, 0.7] * 9, "b": [0.4, 0.6] * 9})
    >>> stacked.models
    ['a', 'b']
    """

    _kind: ClassVar[str] = "stack"

    models: list[str]
    penalty: float
    oof_scores: dict[str, float]
    average_scores: dict[str, float]
    model_scores: dict[str, dict[str, float]]
    input: ScoreKind | None
    _coefficients: Array
    _columns: Columns
    _has_columns: bool

    @property
    def oof_score(self) -> float:
        """The log loss of the out-of-fold probabilities."""
        return self.oof_scores["log_loss"]

    @property
    def oof_proba(self) -> Array:
        """Each tested row's probabilities from a fit that did not see it."""
        found = self._out_of_fold()
        assert found is not None  # a stack always has folds
        return as_given(found, self._columns, self._has_columns)

    @ignoring_underflow
    def predict(self, predictions: Data, *, input: ScoreKind | None = None) -> Array:
        """Combine the same models' predictions for new rows.

        Parameters
        ----------
        predictions : dict or data frame
            Each model's predictions under the name that it had in the fit, in any order. They are
            probabilities, or logits if the fit's `input` says so.
        input : {"proba", "score", "logit"}, optional
            What they hold, if not what the fit was made on. Logits become probabilities, or
            probabilities logits, as the fit needs; "score" takes the numbers as they are.

        Returns
        -------
        ndarray
            Probabilities in the shape of the first model's, at least 1e-12 away from 0 and 1.
        """
        checked = [
            self._columns.check(given, name, self.input, input)
            for name, given in same_models(predictions, self.models).items()
        ]
        values = _as_probabilities(checked, self._columns)
        combined = stack_model.predict(self._coefficients, stack_model.as_features(values))
        return as_given(combined, self._columns, checked[0].values.ndim == 2)

    def _sections(self) -> list[Section]:
        combined = [("plain average", self.average_scores), ("stack", self.oof_scores)]
        rows = [
            [name, *(format_number(scores[key]) for key in _REPORTED)]
            for name, scores in [*self.model_scores.items(), *combined]
        ]
        table = Grid([["out of fold", *_REPORTED], *rows], "<>>>")
        return [[self._title(f"Stack of {len(self.models)} models")], table]

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        columns = read_columns(stored)
        stored.labels("models")  # refuses fewer than two, or a repeat
        models = stored.texts("models")
        width, span = len(columns.classes), (-_LARGEST_COEFFICIENT, _LARGEST_COEFFICIENT)
        if not stored.has("held_out"):
            stored.refuse("held_out", "a dict")
        return cls(
            *read_fitted(stored, () if columns.is_binary else (width,)),
            models,
            float(stored.array("penalty", ())),
            stored.scores("oof_scores", _REPORTED),
            stored.scores("average_scores", _REPORTED),
            {name: stored.nested("model_scores").scores(name, _REPORTED) for name in models},
            read_kind(stored),
            stored.array("coefficients", (width, len(models) + 2), span).astype(np.float64),
            columns,
            stored.flag("has_columns"),
        )


@taking_options(PLAIN_ROWS, OF_LABELS)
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
        values = _as_probabilities(checked, truth.columns)
    features = stack_model.as_features(values)
    strata = truth.strata
    splits = folds_of(folds, given, seen, strata, seed)

    def fit(rows: Array, among: Folds) -> tuple[float, Array]:
        own_truth, own = truth.take(rows), features.take(rows, -1)

        def under_each_penalty(train: Array, test: Array) -> Iterator[Array]:
            trained, unseen = own.take(train, -1), own.take(test, -1)
            path = stack_model.fit(trained, own_truth.take(train), stack_model.PENALTIES)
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
            return tested.scores(_REPORTED, probabilities)
        logits = logits_of(scores, truth.columns)[held_out.rows]
        return tested.scores(_REPORTED, logits, are_logits=True)

    return Stack(
        *fitted_fields(seen, held_out),
        models,
        penalty,
        tested.scores(_REPORTED, held_out.predictions),
        tested.scores(_REPORTED, np.mean(singles, 0)),
        dict(zip(models, map(alone, checked, singles))),
        kind,
        coefficients,
        truth.columns.fitted_on(given),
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
