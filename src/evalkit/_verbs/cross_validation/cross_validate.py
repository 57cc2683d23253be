"""`cross_validate`."""

from dataclasses import replace
from typing import Literal, Unpack

import numpy as np

from ..._base.typing import Data
from ..._base.warnings import held_back
from ..._engine.computing import compute, demands_for, read
from ..._inputs.errors import ArgumentError
from ..._inputs.labels import distinct
from ..._inputs.lazy import computed
from ..._inputs.options import as_count, check_choice, check_flag
from ..._inputs.tables import length_of
from ..._inputs.weights import pair_rows
from ..._reading.demands import demands_of
from ..._reading.estimators import Model, gives_scores
from ..._reading.options import WITHOUT_BOXES, WITHOUT_MASKS, Declared, as_options
from ..._registry import Metric, Metrics
from ..folds import FoldsLike
from ..keywords import taking_options
from .boosters import check_booster
from .clock import Duration
from .fitting import Training
from .model_checks import check_model, check_new_rows, check_no_ranker
from .outputs import require_averages
from .run import Run, fingerprint
from .splits import structure_of
from .summary import summarise
from .target import Target, read_grades, read_target
from .training import Fitter
from .validation_result import CrossValidation


@taking_options(
    WITHOUT_MASKS,
    WITHOUT_BOXES,
    item_sep="the model is fitted to y as it is, so split the texts first",
    ignore_label="the model would be fitted to those rows, so drop them",
)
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
    shuffle: Literal["auto", True] = "auto",
    sample_weight: Data = None,
    X_test: Data = None,
    early_stopping: int | None = None,
    stop_on: Literal["inner", "fold"] = "inner",
    keep_models: bool = False,
    n_jobs: int | None = None,
    seed: int = 0,
    **options: Unpack[Declared],
) -> CrossValidation:
    """Fit a fresh copy of a model on each fold, and score it on the rows left out.

    Parameters
    ----------
    model : object or function
        An object with ``fit`` and any of ``predict``, ``predict_proba`` and ``decision_function``,
        or a ``function(X_train, y_train, X_test)`` that returns predictions. It is left as it is.
        One whose copies stay fitted is refused. A function's scores of classes have a column for
        each, in sorted order or named after it.
    X : array, sparse matrix, data frame or list
        The features, which reach the model in the same kind of container.
    y : array-like
        Labels, numbers or an indicator matrix. For ranking, each row's relevant items, or with
        `query` its grade.
    metrics : metric, list of metrics or dict of key to metric, optional
        Each is a name, a function of evalkit's or scikit-learn's, or the result of `metric`. By
        default, a set that suits the task. On multiclass data "auc" is one-vs-rest, and rates such
        as "f1" are macro averages. Each gets the kind of prediction that it needs. With `time`, the
        history of "mase" and "rmsse" is by default each fold's training rows.
    folds : int, array-like, "loo", splitter or (train, test) pairs, default 5
        How to split the rows. Folds of your own are refused if they break `groups`, `time` or
        `query`. Without those three, copies of a row, such as oversampling makes, count as a group.

        - A count deals shuffled rows into that many folds. With `groups` or `query` it deals those
          whole, and with `time` it cuts consecutive blocks.
        - One id for each row holds out the rows of each id together.
        - "loo" holds out one row, group, query or time at a time.
        - A splitter, such as scikit-learn's ``KFold(5)``, gets `X` and `y`, and `groups` if it
          takes them.
        - (train, test) pairs give each fold's rows, as positions or masks.
    groups : array-like, or data frame, dict or list of columns, optional
        Each row's user, patient or site. No fold has a group on both sides, and a search within the
        model gets them too if its splitter takes groups.
    time : array-like, optional
        Each row's time, as a number, a date or ISO 8601 text. Every fold trains strictly before it
        tests, so the earliest rows are never tested.
    gap : number or timedelta, default 0
        Training rows lie more than this before the test rows. It is in the units of `time`: a
        number for numbers, and a timedelta for dates.
    horizon : number or timedelta, optional
        The length of time that each fold tests, in the units of `time`. The folds, which must be a
        count, then test the last spans of this length. By default they test blocks of about equally
        many rows.
    query : array-like, or data frame, dict or list of columns, optional
        Each row's query, for a table with a row per query and item, in any order. `y` is then the
        item's grade. No query is split, and a ranker's ``fit`` gets them as ``group``, ``qid`` or
        ``group_id``. Weights, groups and times must be constant within a query.
    repeats : int, default 1
        How often to deal the rows into folds, each time anew. The result's `pooled` is then the
        mean of the repeats' own. More than 1 needs a count as `folds`, and no `time`.
    stratify : bool, default True
        Whether a count of folds spreads each class evenly. It has no effect with `time` or `query`.
    shuffle : "auto" or True, default "auto"
        A count of folds shuffles the rows. By default that is refused where `X` or `y` has a sorted
        index of dates, and none of `time`, `groups` and `query` is given. True shuffles those too.
    input : {"label", "proba", "score", "logit"}, optional
        What a function returns, or the ``predict`` of a model that has no other method: labels,
        probabilities, scores on any scale, or logits, which go through the sigmoid or, with a
        column for each class, the softmax. By default its values tell, and it is never taken for
        logits.
    threshold : float, optional
        A score at or above it predicts the positive class. For logits it is a probability. By
        default metrics of labels read the output of ``predict``, and cut it at 0.5 if it is
        probabilities or logits.
    pos_label : label, optional
        The positive class of binary data. Not needed for 0/1, -1/+1 or booleans, nor where the
        model scores both classes and no metric depends on which is positive.
    labels : array-like, optional
        Every class, in the order of the columns of the result's `oof` or of the rating scale. By
        default, the classes of `y`, sorted. A -100 among class codes is refused unless listed here.
    sample_weight : array-like, optional
        A non-negative weight for each row. The metrics use it, and so does the fit: it goes as
        ``sample_weight=`` to the function, to ``fit``, or to the last step of a pipeline.
    X_test : array, sparse matrix, data frame or list, optional
        More rows for every fold's model to predict, with the columns of `X`. The result's
        `test_pred` is the mean of those predictions. A function is called a second time for them.
        With `time`, or folds that each train on earlier rows alone, one more fit to all the rows
        predicts them instead.
    early_stopping : int, optional
        For LightGBM, XGBoost and CatBoost, bare, last in a pipeline or within a
        ``TransformedTargetRegressor``: stop once the first metric has not improved for this many
        rounds, and predict with the best round. The loss decides between rounds that it ties.
    stop_on : {"inner", "fold"}, default "inner"
        The rows that `early_stopping` watches. "inner" is a tenth of each fold's training rows,
        which nothing is fitted to: whole groups, and with `time` the latest. "fold" is the tested
        rows, which makes the scores optimistic.
    keep_models : bool, default False
        Whether to keep each fold's fitted model, in the result's `models`. A function leaves none
        to keep.
    n_jobs : int, optional
        The number of folds to fit at once, or -1 for one on each core, which needs the extra
        `parallel`. By default they are fitted one after another.
    seed : int, default 0
        The same seed gives the same folds, and the same rows to stop on. It does not seed the
        model.
    **options
        What the data means, such as `task` and `ties`. ``help()`` lists each.

    Returns
    -------
    CrossValidation
        The scores, as `pooled`, `mean`, `std` and `folds`, and the out-of-fold predictions, as
        `oof`. It prints as a table.

    See Also
    --------
    evaluate : Scores predictions that are already made.
    compare : Tests whether one cross-validated model is better than another.
    blend : Weights for several models' `oof` and `test_pred`.

    References
    ----------
    Stone, M. (1974). Cross-validatory choice and assessment of statistical predictions. Journal of
    the Royal Statistical Society, Series B.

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
    fold_ids = folds if hasattr(folds, "shape") or isinstance(folds, list) else None
    X, y, sample_weight, groups, time, query, fold_ids = computed(
        X, y, sample_weight, groups, time, query, fold_ids
    )
    folds, (X_test,) = folds if fold_ids is None else fold_ids, computed(X_test)
    check_model(model, sample_weight is not None)
    check_flag("stratify", stratify)
    shuffles, repeats = _as_shuffle(shuffle), as_count("repeats", repeats)
    if not (n_jobs is None or (isinstance(n_jobs, (int, np.integer)) and n_jobs)):
        raise ArgumentError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    if options.get("input") is not None and gives_scores(model):
        raise ValueError("The model's methods say what they predict; leave out input.")
    check_flag("keep_models", keep_models)
    if keep_models and not hasattr(model, "fit"):
        raise ValueError("A function leaves no fitted model to keep; leave out keep_models.")
    patience = _as_patience(early_stopping, stop_on, model)
    demands = demands_for(metrics, has_history=True)
    declared = as_options(**options).in_terms_of(y)
    n_rows = length_of(y, "y")
    weights = pair_rows(("y", "X"), (y, X), (n_rows, length_of(X, "X")), sample_weight)
    if query is None:
        check_no_ranker(model)
        target = read_target(y, model, declared, demands)
        _rehearse(y, demands.metrics, target)
    else:
        target = read_grades(y, query, sample_weight, model, declared, demands)
    if repeats > 1:
        require_averages(target, "repeats")
    if X_test is not None:
        require_averages(target, "X_test")
        check_new_rows(model, X, X_test)
    structure = structure_of(X, y, target.strata, stratify, groups, time, gap, query)
    parts, kind_of_folds = structure.folds(folds, horizon, repeats, seed, shuffles)

    training = Training(
        model,
        X,
        y,
        weights=weights.as_given(),
        groups=structure.groups_as_given,
        queries=None if structure.queries is None else structure.queries.codes,
        X_test=X_test,
        keeps_models=bool(keep_models),
    )
    queries, together = training.queries, structure.groups or structure.copies
    tests = parts.tests()
    run = Run(
        target,
        parts,
        kind_of_folds,
        repeats,
        *parts.pool([np.full(len(test), number) for number, test in enumerate(tests)]),
        sizes=[len(test if queries is None else distinct(queries[test])) for test in tests],
        n_trained=parts.training_sizes(queries),
        metrics=demands.metrics,
        is_weighted=training.weights is not None,
        weights=training.weights,
        queries=queries,
        groups=None if together is None or together is structure.queries else together.codes,
        times=None if structure.clock is None else structure.clock.times.copy(),
        truth=fingerprint(y),
        beside=structure.beside,
    )
    fitted = Fitter(training, weights, structure, run).predict(patience, stop_on, seed, n_jobs)
    return summarise(run, fitted, keeps_models=bool(keep_models))


def _as_shuffle(shuffle: object) -> bool:
    if isinstance(shuffle, str) and shuffle == "auto":
        return False
    if not (isinstance(shuffle, (bool, np.bool_)) and shuffle):
        raise ArgumentError(
            f"shuffle must be True or 'auto', not {shuffle!r:.60}; for folds that keep the rows' "
            "order, pass time=, or each row's fold as folds."
        )
    return True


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
