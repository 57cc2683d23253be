"""The verb that tests whether models differ."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

from .._base.messages import AmbiguousInputError, Option, say
from .._base.typing import BoxFormat, CiMethod, Data, InputKind, Label, TaskName, Ties
from .._base.warnings import warning_once
from .._engine.computing import compute, demands_for, read
from .._engine.jobs import Job
from .._inference.comparing import compare_jobs, model_named, naming_model
from .._inference.design import as_design, check_sampling, with_dependence
from .._inputs.column_names import in_one_order
from .._inputs.errors import ArgumentError
from .._inputs.lazy import computed
from .._inputs.options import as_real, for_each
from .._inputs.pairing import check_models_in_step
from .._inputs.tables import named_columns
from .._reading.composite import settle_composite
from .._reading.options import as_options
from .._registry import Metrics, require_direction, require_options
from .._results.comparison import Comparison
from .cross_validation.learners import compare_learners, refuse_beside_folds
from .cross_validation.validation_result import CrossValidation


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

    On independent rows without weights, binary AUC takes DeLong's paired test, and accuracy and
    error rate take McNemar's exact test. The rest take a paired bootstrap, or on many rows a closed
    form that stands for it. Results of `cross_validate` take a t test that is corrected for their
    overlapping training rows, and refuse `query`, `clusters`, `time` and `ci_method`.

    Parameters
    ----------
    y_true : array-like
        Labels, numbers, an indicator matrix, or each row's collection of labels or relevant items.
        Or a mask, a sequence of labels or a dict of boxes for each row.
    predictions : dict of name to array-like, or data frame
        Two or more models' labels, scores, probabilities, numbers, ranked lists, masks or boxes. Or
        their results of `cross_validate` on the same folds. The first model is the baseline.
    metric : metric, list of metrics or dict of key to metric
        Each is a name from `list_metrics`, a function of evalkit's or scikit-learn's, or the result
        of `metric` or `row_metric`. It must have a direction or a target. Of a metric with a
        target, such as "bias", the difference is in the distance from that target.
    task : str, optional
        "binary", "multiclass", "multilabel", "regression", "ranking", "segmentation", "tokens" or
        "detection". Needed only where the metrics and the data leave it open; the error then says
        so. With the first two, a matrix as `y_true` is one-hot. With the last three, a row is an
        image or a sequence, and weights, groups and resamples go by whole rows.
    input : {"label", "proba", "score", "logit"}, optional
        What each model's prediction holds: labels, probabilities, scores on any scale, or logits,
        which go through the sigmoid or, with a column for each class, the softmax. By default its
        values tell, and it is never taken for logits.
    threshold : float, or dict of model to float, optional
        A score at or above it predicts the positive class. For logits it is a probability. By
        default, and for a model that the dict omits, 0.5 if the scores are probabilities or logits.
    pos_label : label, optional
        The positive class of binary data. Not needed for 0/1, -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the predictions' columns or of the rating scale.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, are left out, with their weights and groups.
        It is never a class, and predicting it is a miss. In ranked lists it is the padding, such as
        -1.
    query : array-like, or data frame, dict or list of columns, optional
        Each row's query, for a table with a row per query and item, in any order. `y_true` is then
        the item's grade, and a prediction its score, or -inf if it was not retrieved. Weights,
        groups and clusters must be constant within a query.
    ties : {"average", "first"}, default "average"
        With `query`, whether a value is the mean over all orders of tied scores, or tied rows keep
        their order.
    class_axis : int, optional
        The axis of a prediction that has the classes of masks or tokens, where 0 is that of the
        rows. By default it is the one that `y_true` lacks.
    box_format : {"xyxy", "xywh", "cxcywh"}, default "xyxy"
        Whether a box in a dict is two corners, a corner and a size, or its centre and a size.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    by : array-like, or data frame, dict or list of columns, optional
        Each row's group, to compare the models within each too.
    margin : float, or dict of metric to float, default 0
        The greatest loss against the baseline that still counts as `no_worse`, in the metric's own
        units. It is 0 for a metric that the dict omits.
    ci : float, default 0.95
        The level of the intervals. A model is called better or worse where its p-value, with Holm's
        adjustment for the number of models, is below ``1 - ci``.
    ci_method : {"auto", "bootstrap", "delong"}, default "auto"
        "auto" chooses a test for each metric, and each difference names its `method`. "bootstrap"
        always resamples. "delong" never widens DeLong's interval for binary AUC, however few the
        rows, and takes no weights, clusters or time.
    clusters : array-like, optional
        Each row's user, patient or site, where rows are not independent. Each cluster is resampled
        whole. Of several columns the coarsest counts, and the others must nest in it.
    time : array-like, optional
        Each row's date or step, where rows depend on their neighbours. The rows are cut into ten
        blocks of time, which then count as clusters. It excludes `clusters`.
    n_resamples : int, default 1000
        The number of bootstrap resamples, up to a million.
    seed : int, default 0
        Seeds the resamples. The same seed gives the same intervals.

    Returns
    -------
    Comparison
        A mapping from each model but the baseline to its `difference` (model minus baseline) in the
        first metric, with `low`, `high`, `stderr`, `p_value`, `p_adjusted`, `method`, `verdict` and
        `no_worse`. `metrics` and `groups` hold the same for each metric and each group. It prints
        which model is better, or that the data cannot tell. A model whose value is undefined is
        worse than one that has a value.

    See Also
    --------
    evaluate : Gives one model's values, with their intervals.
    cross_validate : Gives the results by which to compare ways of training, not fitted models.
    Report.gaps : Compares groups of rows under one model.

    References
    ----------
    DeLong, E. R., DeLong, D. M. and Clarke-Pearson, D. L. (1988). Comparing the areas under two or
    more correlated receiver operating characteristic curves: a nonparametric approach. Biometrics,
    44(3), 837-845.

    McNemar, Q. (1947). Note on the sampling error of the difference between correlated proportions
    or percentages. Psychometrika, 12(2), 153-157.

    Nadeau, C. and Bengio, Y. (2003). Inference for the generalization error. Machine Learning,
    52(3), 239-281.

    Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal
    of Statistics, 6(2), 65-70.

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
    design = as_design(ci, ci_method, n_resamples, seed)
    # There is no default set to compare on, so None is refused as an empty list is.
    demands = demands_for([] if metric is None else metric, has_history=True, takes_composite=True)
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
    models = in_one_order(_as_models(predictions))
    of_models = {
        name: settle_composite(reading(threshold=own), demands, y_true)[0]
        for name, own in for_each(threshold, "threshold", "model", list(models)).items()
    }
    if demands.threshold and len({own.threshold for own in of_models.values()}) > 1:
        raise ValueError(
            say(
                "{threshold!s} also sets what a false alarm costs in net benefit, so values "
                "at different ones do not compare; pass one for all the models, or give the metric "
                "its own."
            )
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
    check_models_in_step(named, are_queries=baseline.problem.task == "ranking" and query is None)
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
            option = Option("labels" if problems[name].of_elements else "task")
            raise AmbiguousInputError(
                say(
                    "{} reads as {} but {} as {}; say which with {}.",
                    *(model_named(first), task, model_named(name), other_task, option),
                )
            )
