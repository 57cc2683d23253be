"""`cross_validate`."""

from collections import defaultdict
from typing import Any

import numpy as np

from .._engine.observations import Request
from .._engine.run import check_reading, resolve, run
from .._folds import Folds
from .._inputs.errors import ArgumentError, listing
from .._inputs.labels import Coded
from .._inputs.lazy import computed
from .._inputs.options import check_flag
from .._inputs.tables import length_of, take_rows
from .._inputs.weights import Weights, pair_rows
from .._optional import with_progress
from .._registry import Metric
from .._results.estimate import Estimate
from .._results.report import Entry, Report
from .._tuning.fitted import require_weight
from .._typing import Array, Data, Label
from .._warnings import UndefinedMetricWarning, held_back, warn
from .fitting import check_model, fit_folds
from .misleading import misleading_means
from .outputs import read_outputs
from .scoring import FoldValues, Scorer, method_for
from .splits import make_folds
from .target import Target, read_target
from .validation_result import CrossValidation


def cross_validate(
    model: Any,
    X: Data,
    y: Data,
    metrics: Any = None,
    *,
    folds: Any = 5,
    groups: Data = None,
    time: Data = None,
    gap: Any = 0,
    stratify: bool = True,
    task: str | None = None,
    threshold: float | None = None,
    pos_label: Label = None,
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
    chosen = {} if metrics is None else resolve(metrics)
    options = Request(y, y, None, *check_reading(task, threshold, pos_label, labels))
    n_rows = length_of(y, "y")
    weights = pair_rows(("y", "X"), (y, X), (n_rows, length_of(X, "X")), sample_weight)
    target = read_target(options, n_rows, model, chosen, task)
    _rehearse(y, chosen, target, options)
    strata = target.strata if stratify else np.zeros(n_rows, np.uint8)
    parts, kind_of_folds = make_folds(folds, X, y, strata, groups, time, gap, seed)

    outputs, notes = _predict(model, X, y, weights, parts, n_jobs, target, chosen, options)
    rows, fold_ids = parts.pool([np.full(len(test), n) for n, test in enumerate(parts.tests())])
    scorer = Scorer(take_rows(y, rows), weights.as_given(rows), outputs, target, options)
    coded = Coded(list(range(len(parts))), fold_ids)
    scored = {k: scorer.score(k, m, coded) for k, m in (chosen or scorer.default_metrics()).items()}

    if cautions := list(misleading_means(scored)):
        is_undefined = any(found.n_undefined for found in scored.values())
        warn(" ".join(cautions), UndefinedMetricWarning if is_undefined else UserWarning)
    tested = np.bincount(rows, minlength=n_rows) > 0
    if n_untested := n_rows - np.count_nonzero(tested):
        notes.append(f"Never tested, so in no score: {n_untested:,} of the rows")
    return CrossValidation(
        tested,
        target.classes,
        _pooled_report(scored, len(rows), notes),
        {key: found.values for key, found in scored.items()},
        fold_ids,
        _best_scores(outputs, target),
        outputs.get("predict"),
        kind_of_folds,
        cautions,
    )


def _rehearse(y: Data, chosen: dict[str, Metric], target: Target, options: Request) -> None:
    """Raise now what the metrics would raise after the last fit."""
    if not chosen or any(metric.needs in ("score", "proba") for metric in chosen.values()):
        target.require_positive()
    of_labels = {k: m for k, m in chosen.items() if m.needs == "label" and m._record.plan}
    if of_labels and target.task != "regression":
        with held_back():
            run(y, y, of_labels, target.task, None, target.positive, options.labels, None)


def _predict(
    model: Any,
    X: Data,
    y: Data,
    weights: Weights,
    parts: Folds,
    n_jobs: int | None,
    target: Target,
    chosen: dict[str, Metric],
    options: Request,
) -> tuple[dict[str, Array], list[str]]:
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
        for metric in chosen.values():
            method_for(metric, outputs, options.threshold is not None)
    pooled = {m: parts.pool(found)[1] for m, found in by_method.items() if len(found) == len(parts)}
    return pooled, [f"Tested in a fold that never trained on it: {listing([*unseen])}"] * bool(
        unseen
    )


def _best_scores(outputs: dict[str, Array], target: Target) -> Array:
    scores = next(
        outputs[m] for m in ("predict_proba", "decision_function", "predict") if m in outputs
    )
    if target.classes is None or target.positive is None or scores.ndim == 1:
        return scores
    return scores[:, target.classes.index(target.positive)].copy()


def _pooled_report(scored: dict[str, FoldValues], n_rows: int, notes: list[str]) -> Report:
    jobs = [found.job for found in scored.values()]
    entries = {j.key: Entry(Estimate(j.value), j.metric.greater_is_better, j.note) for j in jobs}
    # Metrics of values read any task as regression, so another reading says more.
    readings = sorted((job.task for job in jobs), key=lambda task: task.name == "regression")
    pos_label = next((r.pos_label for r in readings if r.pos_label is not None), None)
    threshold = next((r.threshold for r in readings if r.threshold is not None), None)
    notes = [*dict.fromkeys(note for reading in readings for note in reading.notes), *notes]
    return Report(entries, readings[0].name, n_rows, pos_label, threshold, notes)
