"""The verb that tests whether models differ."""

from collections.abc import Hashable

import numpy as np

from ._engine.jobs import Job
from ._engine.run import compute, demands_for, read
from ._inference.cautions import failures, thin_data, warn_once, weak_intervals
from ._inference.design import as_design
from ._inference.paired import holm, paired_method, paired_tests
from ._inference.reporting import census_of, heading
from ._inputs.errors import ArgumentError
from ._inputs.lazy import computed
from ._inputs.pairing import warn_if_models_differ
from ._inputs.tables import named_columns
from ._problem.options import as_options
from ._registry import Metrics
from ._results.comparison import Comparison, Difference
from ._results.estimate import Estimates
from ._results.formatting import format_title, units_of
from ._typing import CiMethod, Data, InputKind, Label, TaskName, Ties
from ._warnings import warning_once


def compare(
    y_true: Data,
    predictions: Data,
    metric: Metrics,
    *,
    task: TaskName | None = None,
    input: InputKind | None = None,
    threshold: float | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    query: Data = None,
    ties: Ties = "average",
    sample_weight: Data = None,
    ci: float = 0.95,
    ci_method: CiMethod = "auto",
    clusters: Data = None,
    n_resamples: int = 1000,
    seed: int = 0,
) -> Comparison:
    """Test whether models differ from a baseline, from their predictions for the same rows.

    Unweighted binary AUC takes DeLong's paired test, and unweighted accuracy and error rate take
    McNemar's exact test with Tango's score interval. Everything else takes a paired bootstrap.

    Parameters
    ----------
    y_true : array-like
        The truth, as for `evaluate`.
    predictions : dict of name to array-like, or data frame
        Two or more models' predictions. The first is the baseline.
    metric : metric
        A name, one of evalkit's functions, or the result of `metric`.
    task, input, threshold, pos_label, labels, ignore_label, query, ties, sample_weight : optional
        How to read the data, as for `evaluate`. They hold for every model.
    ci : float, default 0.95
        The level of the intervals. A model is called better where its adjusted p-value is below
        ``1 - ci``.
    ci_method, clusters, n_resamples, seed : optional
        How to resample, as for `evaluate`.

    Returns
    -------
    Comparison
        A mapping from each model but the baseline to its `difference` (model minus baseline),
        `low`, `high`, `stderr`, `p_value`, `p_adjusted`, `method` and `n_undefined`. It prints
        which model is better, or that the data cannot tell.

    Examples
    --------
    >>> import evalkit as ek
    >>> y_true = [0, 1] * 20
    >>> models = {"old": [0, 0] * 8 + [0, 1] * 12, "new": [0, 1] * 20}
    >>> comparison = ek.compare(y_true, models, "accuracy")
    >>> comparison["new"].difference, comparison["new"].method
    (0.2, 'mcnemar')
    >>> print(str(comparison).splitlines()[-1])
    new is better than old: its accuracy is 0.2000 higher (p = 0.0078).
    """
    design, demands = as_design(ci, ci_method, n_resamples, seed), demands_for(metric or [])
    if (n_metrics := len(demands.metrics)) > 1:
        raise ValueError(f"metric holds {n_metrics} metrics; compare on one in each call.")
    options = as_options(
        task=task,
        input=input,
        threshold=threshold,
        pos_label=pos_label,
        labels=labels,
        ignore_label=ignore_label,
        ties=ties,
    )
    y_true, predictions, sample_weight, clusters, query = computed(
        y_true, predictions, sample_weight, clusters, query
    )
    models = _as_models(predictions)
    jobs: dict[Hashable, Job] = {}
    with warning_once():
        for name, y_pred in models.items():
            try:
                data = read(y_true, y_pred, sample_weight, options, demands, query=query)
                (jobs[name],) = compute(data)
            except ValueError as error:
                if type(error) not in (ValueError, ArgumentError):
                    raise
                raise type(error)(f"With predictions[{name!r}] as y_pred: {error}") from error
    _require_one_task(jobs)

    baseline, *others = jobs.values()
    task = baseline.task.problem.task
    named = [(f"predictions[{name!r}]", y_pred) for name, y_pred in models.items()]
    warn_if_models_differ(named, are_queries=task == "ranking" and query is None)
    if clusters is not None:
        design = design.with_clusters(baseline.task.groups(clusters, "clusters").keys)
    method, tests = paired_method(baseline, design), paired_tests(baseline, others, design)
    span = baseline.metric.bounds[1] - baseline.metric.bounds[0]
    differences, estimates = {}, {}
    for name, test, p_adjusted in zip(list(jobs)[1:], tests, holm([t.p_value for t in tests])):
        low, high, stderr, _, _, n_undefined = test.intervals.settled(
            test.difference, (-span, span)
        )
        numbers = test.difference, float(low), float(high), float(stderr)
        differences[name] = Difference(*numbers, test.p_value, p_adjusted, method, int(n_undefined))
        # Equal values with no spread are an answer, not a weakness.
        if test.difference or stderr or n_undefined:
            columns = (np.array([number]) for number in (*numbers, int(n_undefined)))
            estimates[f"the difference of {name}"] = Estimates._make([*columns, method, None])
    cautions = [*thin_data([baseline], design), *weak_intervals(estimates, design)]
    warn_once([], [*cautions, *dict.fromkeys(failures(jobs.values()))])

    census, problems = census_of(baseline.task), [job.task.problem for job in jobs.values()]
    notes = [format_title(task, census.n_rows), *heading(problems, census)]
    if method == "bootstrap":
        notes.append(design.describe(units_of(task)))
    if baseline.note:
        notes.append(f"Classes: {baseline.note}")
    scores = {name: job.value for name, job in jobs.items()}
    direction = baseline.metric.greater_is_better
    return Comparison(differences, scores, baseline.key, direction, design.level, notes)


def _as_models(predictions: Data) -> dict[Hashable, Data]:
    models = named_columns(predictions)
    if models is None or len(models) < 2:
        raise ArgumentError(
            "predictions must name two or more models, the baseline first, "
            'as in {"old": old_scores, "new": new_scores}.'
        )
    return models


def _require_one_task(jobs: dict[Hashable, Job]) -> None:
    (first, task), *others = ((name, job.task.problem.task) for name, job in jobs.items())
    for name, other_task in others:
        if other_task != task:
            raise ValueError(
                f"predictions[{first!r}] reads as {task} but predictions[{name!r}] as "
                f"{other_task}; say which with task=."
            )
