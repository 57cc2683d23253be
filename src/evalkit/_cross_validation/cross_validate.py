"""`cross_validate`."""

from dataclasses import replace
from typing import Literal

import numpy as np

from .._engine.run import compute, demands_for, read
from .._folds import FoldsLike
from .._inputs.errors import ArgumentError
from .._inputs.lazy import computed
from .._inputs.options import as_count, check_choice, check_flag
from .._inputs.tables import length_of
from .._inputs.weights import pair_rows
from .._models import DECISIONS, PROBABILITIES, Model
from .._problem.demands import demands_of
from .._problem.options import as_options
from .._registry import Metric, Metrics
from .._typing import Data, InputKind, Label, TaskName, Ties
from .._warnings import held_back, warn
from .averaging import require_averages
from .boosters import check_booster
from .clock import Duration
from .fitting import Training
from .model_checks import check_model, check_new_rows, check_no_ranker, trained_part
from .predictions import Run
from .splits import structure_of
from .summary import summarise
from .target import Target, read_grades, read_target
from .validation_result import CrossValidation


def cross_validate(
    model: Model,
    X: Data,
    y: Data,
    metrics: Metrics | None = None,
    *,
    folds: FoldsLike = 5,
    groups: Data = None,
    time: Data = None,
    gap: Duration = 0,
    horizon: Duration | None = None,
    query: Data = None,
    repeats: int = 1,
    stratify: bool = True,
    task: TaskName | None = None,
    input: InputKind | None = None,
    threshold: float | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ties: Ties = "average",
    sample_weight: Data = None,
    X_test: Data = None,
    early_stopping: int | None = None,
    stop_on: Literal["inner", "fold"] = "inner",
    keep_models: bool = False,
    n_jobs: int | None = None,
    seed: int = 0,
) -> CrossValidation:
    """Fit a fresh copy of a model on each fold, and score it on the rows left out.

    Parameters
    ----------
    model : object or function
        An object with ``fit`` and any of ``predict``, ``predict_proba`` and
        ``decision_function``, or a ``function(X_train, y_train, X_test)`` that returns
        predictions. It is left as it is.
    X : array, sparse matrix, data frame or list
        The features, which reach the model in the same kind of container.
    y : array-like
        Labels, numbers or an indicator matrix.
    metrics : metric, list of metrics or dict of key to metric, optional
        As for `evaluate`. Each gets the kind of prediction that it needs. With `time`, the history
        of "mase" and "rmsse" is by default each fold's training rows.
    folds : int, array-like, "loo", splitter or (train, test) pairs, default 5
        A count deals shuffled rows into folds. "loo" leaves out one row, group or time at a time.
    groups : array-like, optional
        Each row's user, patient or site. No fold has a group on both sides, and a search within the
        model gets them too if its splitter takes groups.
    time : array-like, optional
        Each row's time, as a number or date. Every fold trains strictly before it tests, and rows
        of the first block of time are never tested.
    gap : number or timedelta, default 0
        In the units of `time`: training rows lie more than this before the test rows.
    horizon : number or timedelta, optional
        In the same units: the folds test the last spans of this length, one each.
    query : array-like, optional
        Each row's query, for ranking: `y` is then the item's grade. No query is split, and a
        ranker's ``fit`` gets them as ``group`` or ``qid``.
    repeats : int, default 1
        How often to deal the rows into a count of folds, each time anew.
    stratify : bool, default True
        Whether a count of folds spreads each class evenly. It has no effect with `time`.
    task, pos_label, labels, ties
        As for `evaluate`.
    input : {"label", "proba", "score", "logit"}, optional
        What a function returns, or the ``predict`` of a model that has no other method.
    threshold : float, optional
        Metrics of labels then read the scores at this threshold, and not ``predict``.
    sample_weight : array-like, optional
        A weight for each row, for both the fit and the metrics.
    X_test : array, sparse matrix, data frame or list, optional
        More rows for every fold's model to predict. A function is called a second time for them.
    early_stopping : int, optional
        For LightGBM and XGBoost, bare or last in a pipeline: stop once the first metric has not
        improved for this many rounds, and predict with the best round.
    stop_on : {"inner", "fold"}, default "inner"
        "inner" watches a tenth of each fold's training rows, which nothing is fitted to: whole
        groups, and with `time` the latest. "fold" watches the tested rows, and so is optimistic.
    keep_models : bool, default False
        Whether to keep each fold's fitted model.
    n_jobs : int, optional
        The number of folds to fit at once, or -1 for one on each core. Needs the extra `parallel`.
    seed : int, default 0
        The same seed gives the same folds.

    Returns
    -------
    CrossValidation
        `pooled` and `mean` are reports, `std` a dict and `folds` a list of reports. `tested` masks
        the rows that some fold tested. For those rows, in order, `fold_ids` has the fold's number,
        `oof_pred` the output of ``predict``, and `oof` the probabilities, or else decision values,
        or else predictions. `oof` is one column where there is a positive class, and otherwise has
        a column for each of `classes`. With `repeats`, it is each row's mean, which `pooled`
        scores, and `fold_ids` and `oof_pred` are the first repeat's. `test_pred` is the folds' mean
        for `X_test`, shaped like `oof`. `models` and `best_rounds` have an entry for each fold.
        `to_dict`, `to_pandas` and `to_polars` export the scores.

    See Also
    --------
    blend : Weights for several models' `oof` and `test_pred`.

    Examples
    --------
    >>> import numpy as np
    >>> import evalkit as ek
    >>> def line(X_train, y_train, X_test):
    ...     return np.polyval(np.polyfit(X_train, y_train, 1), X_test)
    >>> x = np.arange(20.0)
    >>> result = ek.cross_validate(line, x, 3 * x + (-1) ** x, "mae", folds=x // 5)
    >>> result
    Regression, 20 rows, 4 folds
    <BLANKLINE>
    metric  pooled    mean     std  better
    mae     1.0206  1.0206  0.0084  lower
    >>> result.oof.shape
    (20,)
    """
    X, y, sample_weight, groups, time, query, X_test = computed(
        X, y, sample_weight, groups, time, query, X_test
    )
    check_model(model, sample_weight is not None)
    check_flag("stratify", stratify)
    repeats = as_count("repeats", repeats)
    if not (n_jobs is None or (isinstance(n_jobs, (int, np.integer)) and n_jobs)):
        raise ArgumentError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    if input is not None and (hasattr(model, PROBABILITIES) or hasattr(model, DECISIONS)):
        raise ValueError("The model's methods say what they predict; leave out input.")
    check_flag("keep_models", keep_models)
    if keep_models and not hasattr(model, "fit"):
        raise ValueError("A function leaves no fitted model to keep; leave out keep_models.")
    patience = _as_patience(early_stopping, stop_on, model)
    demands = demands_for(metrics, has_history=True)
    options = as_options(
        task=task, input=input, threshold=threshold, pos_label=pos_label, labels=labels, ties=ties
    )
    n_rows = length_of(y, "y")
    weights = pair_rows(("y", "X"), (y, X), (n_rows, length_of(X, "X")), sample_weight)
    if query is None:
        check_no_ranker(model)
        target = read_target(y, model, options, demands)
        _rehearse(y, demands.metrics, target)
    else:
        target = read_grades(y, query, sample_weight, model, options, demands)
    if repeats > 1:
        require_averages(target, "repeats")
    if X_test is not None:
        require_averages(target, "X_test")
        check_new_rows(model, X, X_test)
    strata = target.strata if stratify and query is None else np.zeros(n_rows, np.uint8)
    structure = structure_of(X, y, strata, groups, time, gap, query)
    parts, kind_of_folds = structure.folds(folds, horizon, repeats, seed)
    cautions = []
    if trained := trained_part(model):
        cautions.append(
            f"{trained} is already fitted and stays so in every fold, so it may have seen the "
            "tested rows; pass a model that is not fitted, or score this one on new rows."
        )
        warn(cautions[0])

    queries = structure.queries and structure.queries.codes
    given = weights.as_given(), structure.groups_as_given, queries, X_test, bool(keep_models)
    run = Run(Training(model, X, y, *given), weights, target, structure, parts, demands.metrics)
    return summarise(
        run, run.predict(patience, stop_on, seed, n_jobs), repeats, kind_of_folds, cautions
    )


def _as_patience(early_stopping: int | None, stop_on: str, model: Model) -> int | None:
    check_choice("stop_on", stop_on, ("inner", "fold"))
    if early_stopping is None:
        if stop_on == "fold":
            raise ValueError("stop_on has no meaning without early_stopping; leave it out.")
        return None
    if isinstance(early_stopping, bool):
        raise ArgumentError(
            "early_stopping is the number of rounds to wait for a gain, such as 50."
        )
    check_booster(model)
    return as_count("early_stopping", early_stopping)


def _rehearse(y: Data, chosen: dict[str, Metric], target: Target) -> None:
    """Raise now what the metrics of labels would raise after the last fit."""
    if of_labels := {k: m for k, m in chosen.items() if m.needs == "label" and m._plan}:
        options = replace(target.options, input="label", threshold=None)
        with held_back():
            compute(read(y, y, None, options, demands_of(of_labels), ("y", "y")))
