"""The verb that tests whether models differ."""

from collections.abc import Hashable, Mapping
from typing import Unpack

from .._base.messages import AmbiguousInputError, Option, say
from .._base.typing import CiMethod, Data
from .._base.warnings import warning_once
from .._engine.computing import demands_for
from .._engine.jobs import Job
from .._inference.comparing import compare_jobs
from .._inference.design import Design, as_design, check_sampling
from .._inputs.lazy import computed
from .._inputs.options import as_real, for_each
from .._inputs.pairing import check_models_in_step
from .._reading.demands import Demands
from .._reading.options import DeclaredByModel
from .._registry import Metrics, require_direction
from .._results.comparison import Comparison
from .cross_validation.learners import are_learners, compare_learners
from .keywords import taking_options
from .predictions import Predictions, as_predictions


@taking_options()
def compare(
    y_true: Data,
    predictions: Data,
    metric: Metrics,
    *,
    query: Data = None,
    sample_weight: Data = None,
    by: Data = None,
    margin: float | Mapping[str, float] = 0,
    ci: float = 0.95,
    ci_method: CiMethod = "auto",
    clusters: Data = None,
    time: Data = None,
    n_resamples: int = 1000,
    seed: int = 0,
    **options: Unpack[DeclaredByModel],
) -> Comparison:
    """Test whether models differ from a baseline, from their predictions for the same rows.

    On independent rows without weights, binary AUC takes DeLong's paired test, and accuracy and
    error rate take McNemar's exact test. The rest take a paired bootstrap, or on many rows a closed
    form that stands for it. Results of `cross_validate`, and their unchanged `oof`, take a t test
    that is corrected for their overlapping training rows. The former refuse `clusters`, `time` and
    `ci_method`; beside the latter, those ask for a test of the rows.

    Parameters
    ----------
    y_true : array-like or None
        Labels, numbers, an indicator matrix, or each row's collection of labels or relevant items.
        Or a mask, a sequence of labels or a dict of boxes for each row. None for graded rows.
    predictions : dict of name to array-like, or data frame
        Two or more models' labels, scores, probabilities, numbers, ranked lists, masks or boxes. Or
        their results of `cross_validate` on the same folds. Or their grades, which in dicts pair by
        question. The first model is the baseline.
    metric : metric, list of metrics or dict of key to metric
        Each is a name from `list_metrics`, a function of evalkit's or scikit-learn's, or the result
        of `metric` or `row_metric`. It must have a direction or a target. Of a metric with a
        target, such as "bias", the difference is in the distance from that target.
    threshold : float, or dict of model to float, optional
        A score at or above it predicts the positive class. For logits it is a probability. By
        default, and for a model that the dict omits, 0.5 if the scores are probabilities or logits.
    query : array-like, or data frame, dict or list of columns, optional
        Each row's query, for a table with a row per query and item, in any order. `y_true` is then
        the item's grade, and a prediction its score, or -inf if it was not retrieved. Weights,
        groups and clusters must be constant within a query. Of graded rows, it is the question.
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
    **options
        What the data means, such as `task`, `input`, `pos_label` and `labels`.
        ``help()`` lists each.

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
    leaderboard : Ranks many models, of which none is the baseline.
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
    y_true, predictions, sample_weight, by, clusters, time, query = computed(
        y_true, predictions, sample_weight, by, clusters, time, query
    )
    given = as_predictions(
        y_true,
        predictions,
        options,
        argument="predictions",
        n_models="several",
        sample_weight=sample_weight,
        query=query,
        takes_composite=True,
    )
    return comparison_of(given, demands, design, by, clusters, time, as_margins(margin, demands))


def as_margins(margin: float | Mapping[str, float], demands: Demands) -> dict[str, float]:
    """The checked margin of each metric."""
    return {
        key: 0.0 if own is None else as_real("margin", own, 0)
        for key, own in for_each(margin, "margin", "metric", list(demands.metrics)).items()
    }


def comparison_of(
    predictions: Predictions,
    demands: Demands,
    design: Design,
    by: Data = None,
    clusters: Data = None,
    time: Data = None,
    margins: dict[str, float] | None = None,
) -> Comparison:
    """Each model against the first, by the learners' test if they were made out of fold."""
    margins = margins or dict.fromkeys(demands.metrics, 0.0)
    check_one_threshold(predictions, demands)
    with warning_once():
        if are_learners(predictions, design, clusters, time):
            return compare_learners(predictions, demands, by, margins, design.level)
        jobs, design = paired_jobs(predictions, demands, design, clusters, time)
    return compare_jobs(jobs, by, margins, design)


def check_one_threshold(predictions: Predictions, demands: Demands) -> None:
    """Refuse a threshold for each model where it is part of the metric."""
    models = predictions.models
    if demands.threshold and len({own.options.threshold for own in models.values()}) > 1:
        raise ValueError(
            say(
                "{threshold!s} also sets what a false alarm costs in net benefit, so values "
                "at different ones do not compare; pass one for all the models, or give the metric "
                "its own."
            )
        )


def paired_jobs(
    predictions: Predictions, demands: Demands, design: Design, clusters: Data, time: Data
) -> tuple[dict[Hashable, list[Job]], Design]:
    """Each model's jobs, which are of one task and the same rows, and how those were sampled."""
    models = predictions.models
    jobs = {name: predictions.jobs(name, demands) for name in models}
    _require_one_task(predictions, {name: own[0] for name, own in jobs.items()})
    baseline = next(iter(jobs.values()))[0].task
    if baseline.problem.task == "ranking" and predictions.query is None:
        named = [(f"{predictions.argument}[{n!r}]", own.values) for n, own in models.items()]
        check_models_in_step(named, are_queries=True)
    return jobs, predictions.design(design, baseline, clusters, time)


def _require_one_task(predictions: Predictions, jobs: dict[Hashable, Job]) -> None:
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
                    *(predictions.label(first), task, predictions.label(name), other_task, option),
                )
            )
