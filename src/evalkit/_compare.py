"""The verb that tests whether models differ."""

from typing import Any

import numpy as np

from ._engine.jobs import Job
from ._engine.run import resolve, run
from ._inference.cautions import thin_data, warn_once, weak_intervals
from ._inference.design import as_design
from ._inference.paired import holm, paired_method, paired_tests
from ._inputs.errors import ArgumentError
from ._inputs.lazy import computed
from ._inputs.tables import named_columns
from ._inputs.weights import warn_if_reordered
from ._results.comparison import Comparison, Difference
from ._results.estimate import Estimates
from ._results.formatting import format_title, units_of
from ._typing import Data, Label


def compare(
    y_true: Data,
    predictions: Data,
    metric: Any,
    *,
    task: str | None = None,
    threshold: float | None = None,
    pos_label: Label = None,
    labels: Data = None,
    sample_weight: Data = None,
    ci: float = 0.95,
    ci_method: str = "auto",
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
    task, threshold, pos_label, labels, sample_weight : optional
        How to read the data, as for `evaluate`.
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
    design, chosen = as_design(ci, ci_method, n_resamples, seed), resolve(metric or [])
    if len(chosen) > 1:
        raise ValueError(f"metric holds {len(chosen)} metrics; compare on one in each call.")
    y_true, predictions, sample_weight, clusters = computed(
        y_true, predictions, sample_weight, clusters
    )
    models = _as_models(predictions)
    jobs: dict[Any, Job] = {}
    for name, y_pred in models.items():
        try:
            _, found = run(
                y_true, y_pred, chosen, task, threshold, pos_label, labels, sample_weight
            )
        except ValueError as error:
            if type(error) not in (ValueError, ArgumentError):
                raise
            raise type(error)(f"With predictions[{name!r}] as y_pred: {error}") from error
        jobs[name] = found[0]
    _require_one_task(jobs)

    baseline, *others = jobs.values()
    reading = baseline.task
    design = design.with_clusters(clusters, reading.request)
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
    warn_once([], [*thin_data([baseline], design), *weak_intervals(estimates, design)])

    notes = [format_title(reading.name, reading.request.true.n_rows)]
    notes += dict.fromkeys(note for job in jobs.values() for note in job.task.notes)
    if method == "bootstrap":
        notes.append(design.describe(units_of(reading.name)))
    if baseline.note:
        notes.append(f"Classes: {baseline.note}")
    scores = {name: job.value for name, job in jobs.items()}
    direction = baseline.metric.greater_is_better
    return Comparison(differences, scores, baseline.key, direction, design.level, notes)


def _as_models(predictions: Data) -> dict[Any, Data]:
    models = named_columns(predictions)
    if models is None or len(models) < 2:
        raise ArgumentError(
            "predictions must name two or more models, the baseline first, "
            'as in {"old": old_scores, "new": new_scores}.'
        )
    (first, baseline), *others = models.items()
    for name, other in others:
        warn_if_reordered(f"predictions[{first!r}]", baseline, f"predictions[{name!r}]", other)
    return models


def _require_one_task(jobs: dict[Any, Job]) -> None:
    (first, baseline), *others = jobs.items()
    for name, job in others:
        if job.task.name != baseline.task.name:
            raise ValueError(
                f"predictions[{first!r}] reads as {baseline.task.name} but predictions[{name!r}] "
                f"as {job.task.name}; say which with task=."
            )
