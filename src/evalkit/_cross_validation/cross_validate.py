"""`cross_validate`."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from .._engine.row_options import on_rows
from .._engine.run import compute, demands_for, read
from .._folds import Folds, FoldsLike
from .._inference.cautions import failures
from .._inference.reporting import Census, Measured, build_report, entry_of
from .._inputs.errors import ArgumentError, listing
from .._inputs.labels import Coded
from .._inputs.lazy import computed
from .._inputs.options import check_flag
from .._inputs.tables import length_of, take_rows
from .._inputs.weights import Weights, pair_rows
from .._models import DECISIONS, PREDICTIONS, PROBABILITIES, Model, method_for
from .._optional import with_progress
from .._problem.demands import demands_of
from .._problem.options import as_options
from .._registry import Metric, Metrics
from .._results.estimate import Estimate
from .._results.report import Report
from .._tuning.fitted import require_weight
from .._typing import Array, Data, InputKind, Label, TaskName
from .._warnings import UndefinedMetricWarning, held_back, warn, warning_once
from .fitting import check_model, fit_folds, trained_part
from .misleading import misleading_means
from .outputs import read_outputs
from .provenance import provenance_of
from .scoring import FoldValues, Tested
from .splits import Gap, make_folds
from .target import Target, read_target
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
    gap: Gap = 0,
    stratify: bool = True,
    task: TaskName | None = None,
    input: InputKind | None = None,
    threshold: float | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    sample_weight: Data = None,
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
        As for `evaluate`. Each gets the kind of prediction that it needs.
    folds : int, array-like, "loo", splitter or (train, test) pairs, default 5
        A count deals shuffled rows into folds. "loo" leaves out one row, group or time at a time.
    groups : array-like, optional
        Each row's user, patient or site. No fold has a group on both sides.
    time : array-like, optional
        Each row's time, as a number or date. Every fold trains strictly before it tests, and rows
        of the first block of time are never tested.
    gap : number or timedelta, default 0
        In the units of `time`: training rows lie more than this before the test rows.
    stratify : bool, default True
        Whether a count of folds spreads each class evenly. It has no effect with `time`.
    task, pos_label, labels
        As for `evaluate`.
    input : {"label", "proba", "score", "logit"}, optional
        What a function returns, or the ``predict`` of a model that has no other method.
    threshold : float, optional
        Metrics of labels then read the scores at this threshold, and not ``predict``.
    sample_weight : array-like, optional
        A weight for each row, for both the fit and the metrics.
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
        a column for each of `classes`. `to_dict`, `to_pandas` and `to_polars` export the scores.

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
    X, y, sample_weight, groups, time = computed(X, y, sample_weight, groups, time)
    check_model(model, sample_weight is not None)
    check_flag("stratify", stratify)
    if not (n_jobs is None or (isinstance(n_jobs, (int, np.integer)) and n_jobs)):
        raise ArgumentError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    if input is not None and (hasattr(model, PROBABILITIES) or hasattr(model, DECISIONS)):
        raise ValueError("The model's methods say what they predict; leave out input.")
    demands = demands_for(metrics)
    options = as_options(
        task=task, input=input, threshold=threshold, pos_label=pos_label, labels=labels
    )
    n_rows = length_of(y, "y")
    weights = pair_rows(("y", "X"), (y, X), (n_rows, length_of(X, "X")), sample_weight)
    target = read_target(y, model, options, demands)
    _rehearse(y, demands.metrics, target)
    strata = target.strata if stratify else np.zeros(n_rows, np.uint8)
    parts, kind_of_folds = make_folds(folds, X, y, strata, groups, time, gap, seed)
    cautions = []
    if trained := trained_part(model):
        cautions.append(
            f"{trained} is already fitted and stays so in every fold, so it may have seen the "
            "tested rows; pass a model that is not fitted, or score this one on new rows."
        )
        warn(cautions[0])

    outputs, remarks = _predict(model, X, y, weights, parts, n_jobs, target, demands.metrics)
    with warning_once():
        rows, fold_ids = parts.pool([np.full(len(test), n) for n, test in enumerate(parts.tests())])
        by_fold = Coded(list(range(len(parts))), fold_ids)
        pooled = Tested(take_rows(y, rows), weights.as_given(rows), outputs, by_fold, target)
        beside = ("y", y), ("X", X)
        chosen = {key: on_rows(m, n_rows, rows, beside) for key, m in demands.metrics.items()}
        scored = pooled.score(chosen or pooled.default_metrics())

    if said := [*misleading_means(scored), *failures(found.job for found in scored.values())]:
        is_undefined = any(found.n_undefined for found in scored.values())
        warn(" ".join(said), UndefinedMetricWarning if is_undefined else UserWarning)
    tested = np.bincount(rows, minlength=n_rows) > 0
    if n_untested := n_rows - np.count_nonzero(tested):
        remarks.append(f"Never tested, so in no score: {n_untested:,} of the rows")
    return CrossValidation(
        tested,
        target.classes,
        _pooled_report(scored, target, tested, weights, remarks),
        {key: found.values for key, found in scored.items()},
        fold_ids,
        _best_scores(outputs, target),
        outputs.get(PREDICTIONS),
        kind_of_folds,
        [*cautions, *said],
        provenance_of(y, input, {key: found.job.metric for key, found in scored.items()}),
    )


def _rehearse(y: Data, chosen: dict[str, Metric], target: Target) -> None:
    """Raise now what the metrics of labels would raise after the last fit."""
    if of_labels := {k: m for k, m in chosen.items() if m.needs == "label" and m._plan}:
        options = replace(target.options, input="label", threshold=None)
        with held_back():
            compute(read(y, y, None, options, demands_of(of_labels), ("y", "y")))


def _predict(
    model: Model,
    X: Data,
    y: Data,
    weights: Weights,
    parts: Folds,
    n_jobs: int | None,
    target: Target,
    chosen: dict[str, Metric],
) -> tuple[dict[str, Data], list[str]]:
    """Each method's output on the tested rows, and a note on classes that some fit never saw."""
    for number, (train, test) in enumerate(parts if weights.has_zero else ()):
        require_weight(weights, train, f"the training rows of fold {number}")
        require_weight(weights, test, f"the test rows of fold {number}")
    fits = fit_folds(model, X, y, weights.as_given(), parts, n_jobs)
    by_method, unseen = defaultdict(list), dict[Label, None]()
    for number, (fit, (train, test)) in enumerate(
        zip(with_progress(fits, len(parts), "fold"), parts)
    ):
        present = target.classes_in(train)
        unseen |= dict.fromkeys(c for c in target.classes_in(test) if c not in present)
        try:
            outputs = read_outputs(fit, target, list(present), len(test))
        except ValueError as error:
            raise ValueError(f"In fold {number}, {error}") from error
        for method, output in outputs.items():
            by_method[method].append(output)
        for metric in chosen.values():  # a method that is lacking should not wait for the last fit
            method_for(
                metric,
                outputs,
                has_threshold=target.options.threshold is not None,
                has_pairwise_decisions=fit.has_pairwise_decisions,
            )
    pooled = {m: parts.pool(found)[1] for m, found in by_method.items() if len(found) == len(parts)}
    if not unseen:
        return pooled, []
    return pooled, [f"Tested in a fold that never trained on it: {listing([*unseen])}"]


def _best_scores(outputs: dict[str, Data], target: Target) -> Data:
    scores = next(outputs[m] for m in (PROBABILITIES, DECISIONS, PREDICTIONS) if m in outputs)
    if target.classes is None or target.positive is None or scores.ndim == 1:
        return scores
    positive = target.classes.index(target.positive)
    if target.options.input == "logit":  # one column of logits is the log odds
        return np.subtract(scores[:, positive], scores[:, 1 - positive])
    return scores[:, positive].copy()


def _pooled_report(
    scored: dict[str, FoldValues],
    target: Target,
    tested: Array,
    weights: Weights,
    remarks: list[str],
) -> Report:
    """Its heading counts a row once, however often it was tested."""
    jobs = [found.job for found in scored.values()]
    measured = {job.key: Measured(entry_of(job, Estimate(job.value))) for job in jobs}
    # Metrics of values read any task as regression, so another reading says more.
    problems = sorted((job.task.problem for job in jobs), key=lambda p: p.task == "regression")
    n_positive = 0
    if target.positive in target.seen:
        n_positive = int(np.sum(target.strata[tested] == target.seen.index(target.positive)))
    census = Census(int(np.count_nonzero(tested)), 0, n_positive, weights.values is not None)
    return build_report(problems, census, measured, remarks=remarks)
