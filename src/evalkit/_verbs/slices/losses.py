"""A loss for each row, which the search adds up in place of computing the metric."""

from typing import NamedTuple

import numpy as np

from ..._base.messages import Advice, say
from ..._base.typing import Array
from ..._base.warnings import held_back
from ..._core.finish import mean_of_defined
from ..._core.intervals import STEP
from ..._core.label_rows import LabelRows, MultilabelRows
from ..._core.parts.bundles import Bundle
from ..._core.parts.summaries import terms_of
from ..._core.sums import Sums
from ..._engine.computing import compute, demands_for, for_metrics
from ..._engine.jobs import Job
from ..._inference.grouped import estimate_groups
from ..._inference.influence import row_slopes
from ..._inputs.labels import Coded
from ..._inputs.numbers import is_real
from ..._reading.problem import Problem


class RowLosses(NamedTuple):
    """Each row's weighted loss. Signed ones lie around zero, and are bad on either side of it.

    `variances` has each row's own, where that is known and differs from row to row.
    """

    values: Array
    are_signed: bool
    variances: Array | None = None


def default_loss(problem: Problem) -> str:
    """The metric that is the mean of each row's own loss, as far as the predictions allow one."""
    if problem.options.is_composite or problem.task == "graded":
        return next(iter(problem.metrics))
    if problem.task == "ranking":
        return next(key for key in problem.metrics if key.startswith("ndcg"))
    if problem.task == "regression":
        return "mae"
    is_multilabel = problem.task == "multilabel"
    if problem.prediction in ("proba", "logit") and problem.options.threshold is None:
        return "binary_cross_entropy" if is_multilabel else "log_loss"
    if problem.demands.labels:
        return "hamming_loss" if is_multilabel else "error_rate"
    return "auc"


def row_losses(job: Job, bundle: Bundle) -> RowLosses:
    """How much each row of a bundle worsens the metric, or if that is unknown the default loss."""
    with np.errstate(all="ignore"), held_back():
        losses = _influence(job, bundle)
        if losses is None and (stand_in := _stand_in(job)) is not None:
            losses = _influence(stand_in, bundle)
    if losses is None:
        text = (
            "{} does not tell how much each row adds to it, and these predictions have no "
            "other loss that does; choose another metric{}."
        )
        raise ValueError(say(text, job.key, Advice(", or make one with row_metric")))
    return losses


def _influence(job: Job, bundle: Bundle) -> RowLosses | None:
    exact = row_slopes(job, bundle)
    if (slopes := _rough_slopes(job, bundle) if exact is None else exact(slice(None))) is None:
        return None
    losses, weights = slopes.ravel(), bundle.row_weights.ravel()
    target = job.metric.target
    if target is not None:
        losses = losses + (job.on_parts(bundle.observed())[0].item() - target) / weights.sum()
    losses = losses * weights
    if not np.isfinite(losses).all():
        return None
    losses /= abs(losses).max() or 1.0
    return RowLosses(-losses if job.metric.greater_is_better else losses, target is not None)


def _rough_slopes(job: Job, bundle: Bundle) -> Array | None:
    """Where classes, labels or outputs are too many for a slope each, all count alike.

    That serves to propose a rule, which the metric itself must then confirm.
    """
    if job.task.problem.options.is_composite:
        return _own_values(job, bundle)
    if isinstance(job.rows, (LabelRows, MultilabelRows)):
        if job.metric.target is not None:
            return None
        errors = bundle.gather(_errors(job.rows, is_ordinal=job.metric._is_ordinal))
        return -errors if job.metric.greater_is_better else errors
    return _slopes_of_outputs(job, bundle) if isinstance(job.summary, Sums) else None


def _own_values(job: Job, bundle: Bundle) -> Array:
    """The metric on each image or sequence by itself, less their mean. 0 where it is undefined."""
    searched = bundle.index[0]
    alone = np.full(job.task.observations.n_rows, len(searched))  # the last group is the rest
    alone[searched] = np.arange(len(searched))
    groups = Coded(list(range(len(searched) + 1)), alone)
    values = estimate_groups([job], groups, None)[job].values[:-1]
    return np.where(np.isnan(values), 0, values - mean_of_defined(values))


def _errors(rows: LabelRows | MultilabelRows, *, is_ordinal: bool) -> Array:
    """How many of each row's labels are wrong, or for a rating by how many places."""
    if isinstance(rows, MultilabelRows):
        outcomes = rows.record_outcomes(None)
        return np.add(outcomes.fp, outcomes.fn, dtype=np.float64)
    if is_ordinal and all(map(is_real, rows.classes)):
        return abs(rows.true.astype(np.float64) - rows.predicted)
    return 1.0 - rows.are_right()


def _slopes_of_outputs(job: Job, bundle: Bundle) -> Array:
    """Each kind of sum moves in all the outputs at once, so the formula runs twice for each."""
    plan, observed = job.plan, bundle.observed()
    assert plan is not None
    assert job.rows is not None
    (terms,) = terms_of(plan, job.rows, bundle)
    sums, slopes = observed.total(terms), np.zeros(observed.weights.shape)
    for kind in np.ndindex(sums.shape[:-3]):
        step = np.zeros(sums.shape)
        step[kind] = size = STEP * abs(sums[kind]).mean()
        up, down = (
            plan.finish(Sums(observed.weight, sums + move, bundle.unit)) for move in (step, -step)
        )
        if size:
            pooled = terms[kind].mean(0) - sums[kind].mean() / observed.weight.item()
            slopes += np.ravel(up - down)[0] / (2 * size) * pooled
    return slopes


def _stand_in(job: Job) -> Job | None:
    """A job of the default loss on the same rows, if they have one."""
    task = job.task
    try:
        loss = "mae"
        if task.problem.prediction != "value":
            loss = default_loss(for_metrics(task, demands_for(None)).problem)
        return compute(for_metrics(task, demands_for(loss)))[0]
    except ValueError:  # a metric of one's own may read what no built-in one can
        return None
