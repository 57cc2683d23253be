"""The verb that tests whether models differ."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

from ._cross_validation.learners import compare_learners, refuse_beside_folds
from ._cross_validation.validation_result import CrossValidation
from ._engine.jobs import Job
from ._engine.run import compute, demands_for, read
from ._inference.comparing import compare_jobs, naming_model
from ._inference.design import as_design, check_sampling, with_dependence
from ._inputs.errors import ArgumentError
from ._inputs.lazy import computed
from ._inputs.options import as_real, for_each
from ._inputs.pairing import warn_if_models_differ
from ._inputs.tables import named_columns
from ._problem.composite import settle_composite
from ._problem.options import as_options
from ._registry import Metrics, require_direction, require_options
from ._results.comparison import Comparison
from ._typing import BoxFormat, CiMethod, Data, InputKind, Label, TaskName, Ties
from ._warnings import warning_once


def compare(
    y_true: Data,
    predictions: Data,
    metric: Metrics,
    *,
    task: TaskName | None = None,
    input: InputKind | None = None,
    threshold: float | Mapping[Any, float] | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    query: Data = None,
    ties: Ties = "average",
    class_axis: int | None = None,
    box_format: BoxFormat = "xyxy",
    sample_weight: Data = None,
    by: Data = None,
    margin: float | Mapping[str, float] = 0,
    ci: float = 0.95,
    ci_method: CiMethod = "auto",
    clusters: Data = None,
    time: Data = None,
    n_resamples: int = 1000,
    seed: int = 0,
) -> Comparison:
    """Test whether models differ from a baseline, from their predictions for the same rows.

    Unweighted binary AUC takes DeLong's paired test, and unweighted accuracy and error rate take
    McNemar's exact test. Other metrics take a paired bootstrap, or on many rows its limit. Results
    of `cross_validate` take a t test that is corrected for their overlapping training rows.

    Parameters
    ----------
    y_true : array-like
        The truth, as for `evaluate`.
    predictions : dict of name to array-like, or data frame
        Two or more models' predictions, or their results of `cross_validate` on the same folds.
        The first is the baseline.
    metric : metric, list of metrics or dict of key to metric
        Each is a name, one of evalkit's functions, or the result of `metric`. Of a metric with a
        target, such as "bias", the difference is in the distance from that target.
    task, input, pos_label, labels, ignore_label, query, ties, sample_weight : optional
        How to read the data, as for `evaluate`. They hold for every model.
    class_axis, box_format : optional
        How to read masks and boxes, as for `evaluate`. Whole images or sequences are resampled.
    threshold : float, or dict of model to float, optional
        A score at or above it predicts the positive class. A dict may omit some models.
    by : array-like, or data frame, dict or list of columns, optional
        Each row's group, to compare the models within each too.
    margin : float, or dict of metric to float, default 0
        The greatest loss against the baseline that still counts as `no_worse`.
    ci : float, default 0.95
        The level of the intervals. A model is called better or worse where its adjusted p-value is
        below ``1 - ci``.
    ci_method, clusters, time, n_resamples, seed : optional
        How to resample, and which rows depend on each other, as for `evaluate`.

    Returns
    -------
    Comparison
        A mapping from each model but the baseline to its `difference` (model minus baseline) in the
        first metric, with `low`, `high`, `stderr`, `p_value`, `p_adjusted`, `method`, `verdict` and
        `no_worse`. `metrics` and `groups` hold the same for each metric and each group. It prints
        which model is better, or that the data cannot tell.

    Examples
    --------
    >>> import evalkit as ek
    >>> y_true = [0, 1] * 20
    >>> models = {"old": [0, 0] * 8 + [0, 1] * 12, "new": [0, 1] * 20}
    >>> comparison = ek.compare(y_true, models, "accuracy")
    >>> comparison["new"].difference, comparison["new"].verdict
    (0.2, 'better')
    >>> print(str(comparison).splitlines()[-1])
    new is better than old: its accuracy is 0.2000 higher (p = 0.0078).
    """
    design, demands = (
        as_design(ci, ci_method, n_resamples, seed),
        demands_for(metric or [], has_history=True, takes_composite=True),
    )
    for found in demands.metrics.values():
        require_direction(found, "compare")
    check_sampling(design, sample_weight, clusters, time)
    reading = partial(
        as_options,
        task=task,
        input=input,
        pos_label=pos_label,
        labels=labels,
        ignore_label=ignore_label,
        ties=ties,
        class_axis=class_axis,
        box_format=box_format,
        takes_composite=True,
    )
    y_true, predictions, sample_weight, by, clusters, time, query = computed(
        y_true, predictions, sample_weight, by, clusters, time, query
    )
    models = _as_models(predictions)
    of_models = {
        name: settle_composite(reading(threshold=own), demands, y_true)[0]
        for name, own in for_each(threshold, "threshold", "model", list(models)).items()
    }
    if demands.threshold and len({own.threshold for own in of_models.values()}) > 1:
        raise ValueError(
            "threshold also sets what a false alarm costs in net benefit, so values at different "
            "ones do not compare; pass one for all the models, or give the metric its own."
        )
    margins = {
        key: 0.0 if own is None else as_real("margin", own, 0)
        for key, own in for_each(margin, "margin", "metric", list(demands.metrics)).items()
    }
    if _are_learners(models):
        if next(iter(of_models.values())).is_composite:
            raise ValueError(
                "cross_validate has one case a row, so its results have no masks or boxes; pass "
                "predictions."
            )
        unread = {"clusters": clusters, "time": time, "query": query}
        refuse_beside_folds([name for name, data in unread.items() if data is not None], design)
        with warning_once():
            return compare_learners(
                y_true, models, of_models, demands, sample_weight, by, margins, design
            )

    for found in demands.metrics.values():  # only a cross-validation has a history of its own
        require_options(found._record, found._options)
    jobs: dict[Hashable, list[Job]] = {}
    with warning_once():
        for name, y_pred in models.items():
            with naming_model(name):
                data = read(y_true, y_pred, sample_weight, of_models[name], demands, query=query)
                jobs[name] = compute(data)
    _require_one_task({name: own[0] for name, own in jobs.items()})
    baseline = next(iter(jobs.values()))[0].task
    named = [(f"predictions[{name!r}]", y_pred) for name, y_pred in models.items()]
    warn_if_models_differ(named, are_queries=baseline.problem.task == "ranking" and query is None)
    return compare_jobs(jobs, by, margins, with_dependence(design, baseline, clusters, time))


def _are_learners(models: dict[Hashable, Data]) -> bool:
    kinds = {isinstance(model, CrossValidation) for model in models.values()}
    if len(kinds) > 1:
        raise ArgumentError(
            "predictions mixes results of cross_validate with plain predictions; cross-validate "
            "every model on the same folds."
        )
    return kinds.pop()


def _as_models(predictions: Data) -> dict[Hashable, Data]:
    models = named_columns(predictions)
    if models is None or len(models) < 2:
        raise ArgumentError(
            "predictions must name two or more models, the baseline first, "
            'as in {"old": old_scores, "new": new_scores}.'
        )
    return models


def _require_one_task(jobs: dict[Hashable, Job]) -> None:
    problems = {name: job.task.problem for name, job in jobs.items()}
    (first, task), *others = (
        (name, (own.of_elements or own).task) for name, own in problems.items()
    )
    for name, other_task in others:
        if other_task != task:
            raise ValueError(
                f"predictions[{first!r}] reads as {task} but predictions[{name!r}] as "
                f"{other_task}; say which with "
                f"{'labels=' if problems[name].of_elements else 'task='}."
            )
