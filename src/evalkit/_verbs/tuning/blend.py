"""`blend`."""

from dataclasses import replace

import numpy as np

from ..._base.progress import progress_bar
from ..._base.typing import Data, InputKind, Label, TaskName
from ..._base.warnings import held_back, warning_once
from ..._core.arithmetic import ignoring_underflow
from ..._engine.classification import OneLabel
from ..._engine.computing import read
from ..._engine.tasks import Task
from ..._inputs.lazy import computed
from ..._reading.demands import Demands, demands_of
from ..._reading.options import Options, Source, as_options
from ..._registry import MetricLike, keyed, require_direction
from ..._registry.direction import better_side
from ..folds import FoldsLike
from .blend_result import Blend, stack_predictions
from .blend_weights import WeightFinder
from .class_columns import Columns, as_score_kind, names_of_scores
from .fitted import cross_fit, fitted_fields, folds_of
from .mixture import Mixture, job_of, on_some_rows
from .named_models import argument, as_models, read_alike

MOST_MODELS = 500


@ignoring_underflow
@progress_bar("Blending")
def blend(
    y_true: Data,
    predictions: Data,
    metric: MetricLike,
    *,
    folds: FoldsLike | None = 5,
    task: TaskName | None = None,
    input: InputKind | None = None,
    threshold: float | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    seed: int = 0,
) -> Blend:
    """Find the weighted mean of several models' predictions that is best for a metric.

    The weights are not negative and sum to 1, and on these rows the blend is never worse than the
    best single model. They are solved for where the metric is the log loss or Brier score of one
    label's probabilities, or a squared error of one output. Otherwise they are searched for, and
    for a metric that moves in steps, such as AUC or F1, a better point may remain.

    Parameters
    ----------
    y_true : array-like
        Labels, numbers or an indicator matrix.
    predictions : dict or data frame
        Each model's out-of-fold predictions by name, all of one shape: probabilities, scores or
        numbers, but not labels. There may be from 2 to 500 models.
    metric : str, callable or Metric
        What to optimise: a name, a function of evalkit's or scikit-learn's, or the result of
        `evalkit.metric` or `row_metric`. It must have a direction or a target.
    folds : int, array-like, "loo", splitter, (train, test) pairs or None, default 5
        The folds for the out-of-fold score, for which the weights are found anew on each fold's
        training rows. Best are those that the models used. None leaves that score out.

        - A count deals shuffled rows into that many folds, with any classes spread evenly.
        - One id for each row holds out the rows of each id together, such as a patient's.
        - "loo" holds out each row by itself.
        - A splitter, such as scikit-learn's ``KFold(5)``, gives its own splits. If it needs groups,
          pass ``splitter.split(X, y, groups)``.
        - (train, test) pairs give each fold's rows, as positions or masks.
    task : {"binary", "multiclass", "multilabel", "regression"}, optional
        Needed only where the metric and the data leave it open; the error then says so. With the
        first two, a matrix as `y_true` is one-hot.
    input : {"proba", "score", "logit"}, optional
        What the predictions are: probabilities, scores on any scale, or logits. Logits are averaged
        as they are, so the blend is logits too, and only the metric sees them as probabilities. By
        default their values tell, and they are never taken for logits.
    threshold : float, optional
        For a metric of labels, a blend at or above it predicts the positive class. For logits it is
        a probability. By default 0.5, if the predictions are probabilities or logits.
    pos_label : label, optional
        The positive class of binary data. Not needed for 0/1, -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the columns of each model's predictions or of the rating scale.
        By default, the classes of `y_true`, sorted.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, leave with their weights and folds. It is
        never a class.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    seed : int, default 0
        The same seed deals the rows into the same folds, where `folds` is a count.

    Returns
    -------
    Blend
        The `weights` as fitted on all the rows, their `score` and, with folds, their `oof_score`.
        Its `predict` applies the weights to new predictions.

    See Also
    --------
    stack : A logistic model of several models' probabilities, which also calibrates them.
    cross_validate : Makes a model's out-of-fold predictions, and those for the test rows.

    References
    ----------
    Breiman, L. (1996). Stacked regressions. Machine Learning.

    Examples
    --------
    >>> import evalkit as ek
    >>> y = [10, 20, 30, 40, 50]
    >>> blended = ek.blend(y, {"low": [9, 19, 29, 39, 49], "high": [13, 23, 33, 43, 53]}, "rmse")
    >>> {name: round(weight, 4) for name, weight in blended.weights.items()}
    {'low': 0.75, 'high': 0.25}
    >>> blended.predict({"low": [59], "high": [63]}).round(4)
    array([60.])
    """
    key, found = keyed(metric)
    require_direction(found, "blend for")
    kind = as_score_kind(input, "blend")
    options = as_options(
        task=task,
        input=input,
        threshold=threshold,
        pos_label=pos_label,
        labels=labels,
        ignore_label=ignore_label,
    )
    y_true, predictions, sample_weight = computed(y_true, predictions, sample_weight)
    with warning_once():
        models = as_models(predictions)
        mixture = _read(y_true, models, sample_weight, options, demands_of({key: found}))
        seen = mixture.task.observations
        corners = np.eye(len(models))  # each gives all the weight to one model
        with seen.numbering_rows():
            alone = [mixture.job(corner).value for corner in corners]
    truth = mixture.task.true_classes()
    strata = np.zeros(seen.n_rows, np.uint8) if truth is None else truth.codes
    splits = None if folds is None else folds_of(folds, seen, strata, seed)

    with held_back():
        average = mixture.job(corners.mean(axis=0))
    finder = WeightFinder(mixture, average)
    weights = finder.on_all_rows(alone)
    held_out = oof_score = None
    with held_back():
        score = mixture.job(weights).value
        if splits is not None:
            _, held_out = cross_fit(splits, seen.weights, finder.on_some_rows, mixture.mix)
            tested = on_some_rows(mixture.task, held_out.rows)
            oof_score = job_of(tested, held_out.predictions).value
    width = mixture.stacked.shape[2] if mixture.stacked.ndim > 2 else 0
    return Blend(
        *fitted_fields(seen, held_out),
        key,
        dict(zip(models, weights.tolist())),
        score,
        oof_score,
        average.value,
        dict(zip(models, alone)),
        kind,
        better_side(found.greater_is_better, found.target),
        width,
        _columns_of(mixture.task),
        mixture.task.problem.prediction == "proba",
        names_of_scores(mixture.task),
    )


def _read(
    y_true: Data, models: dict[str, Data], weights: Data, options: Options, demands: Demands
) -> Mixture:
    """Read each model as `evaluate` would, though never as labels, which have no mean."""
    if len(models) > MOST_MODELS:
        raise ValueError(
            f"predictions has {len(models):,} models, over the limit of {MOST_MODELS}; pass one "
            "entry for each model, and not one for each row."
        )
    # One column against ratings is a regressor's output, whatever its values.
    has_scores = demands.classes and not demands.ratings
    options = replace(options, source=Source(has_scores=has_scores, may_round=True))
    read_models = read_alike(
        models,
        options,
        lambda name, given, own: read(y_true, given, weights, own, demands, ("y_true", name)),
    )
    tasks = dict(zip(map(argument, models), read_models))
    for name, task in tasks.items():
        if task.problem.task == "ranking":
            raise ValueError(
                "blend takes no queries or ranked lists; a metric at K serves only for a matrix of "
                "class scores. Blend for a metric of rows, such as 'auc'."
            )
        if task.problem.prediction == "label":
            raise ValueError(
                f"{name} holds labels, which have no mean; pass probabilities, scores or a "
                "regressor's numbers."
            )
    # Beside scores on another scale, probabilities are just scores.
    task = max(tasks.values(), key=lambda own: own.problem.prediction == "score")
    with task.observations.numbering_rows():
        stacked = stack_predictions(
            {n: own.observations.predicted.numbers for n, own in tasks.items()}
        )
    return Mixture(task, stacked)


def _columns_of(task: Task) -> Columns | None:
    """The classes, where the predictions are their scores."""
    problem = task.problem
    classes = problem.scores.columns or problem.classes or []
    if not isinstance(task, OneLabel) or problem.prediction == "value" or len(classes) < 2:
        return None
    positive = classes.index(problem.pos_label) if problem.pos_label in classes else 0
    return Columns(classes, positive, names_of_scores(task))
