"""A loss for each row, which the search adds up in place of computing the metric."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core.parts.bundles import Bundle
from .._engine.jobs import Job
from .._engine.run import compute, demands_for, task_of
from .._inference.influence import row_slopes
from .._messages import Advice, say
from .._problem.gathering import facts_of
from .._problem.interpret import interpret
from .._problem.options import Options
from .._problem.problem import Problem
from .._typing import Array
from .._warnings import held_back


class Losses(NamedTuple):
    """Each row's weighted loss. Signed ones lie around zero, and are bad on either side of it."""

    values: Array
    are_signed: bool


def default_loss(problem: Problem) -> str:
    """The metric that is the mean of each row's own loss, as far as the predictions allow one."""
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


def row_losses(job: Job, bundle: Bundle) -> Losses:
    """How much each row of a bundle worsens the metric, or if that is unknown the default loss."""
    with np.errstate(all="ignore"), held_back():
        losses = _influence(job, bundle)
        if losses is None and (stand_in := _stand_in(job)) is not None:
            losses = _influence(stand_in, bundle)
    if losses is None:
        raise ValueError(
            say(
                "{} does not tell how much each row adds to it, and these predictions have no "
                "other loss that does; choose another metric{}.",
                job.key,
                Advice(", or make one with row_metric"),
            )
        )
    return losses


def _influence(job: Job, bundle: Bundle) -> Losses | None:
    if (slopes := row_slopes(job, bundle)) is None:
        return None
    losses, weights = slopes(slice(None)).ravel(), bundle.row_weights.ravel()
    target = job.metric.target
    if target is not None:
        losses = losses + (job.on_parts(bundle.observed())[0].item() - target) / weights.sum()
    losses = losses * weights
    if not np.isfinite(losses).all():
        return None
    losses /= abs(losses).max() or 1.0
    return Losses(-losses if job.metric.greater_is_better else losses, target is not None)


def _stand_in(job: Job) -> Job | None:
    """A job of the default loss on the same rows, if they have one."""
    problem, seen = job.task.problem, job.task.observations
    options = replace(problem.options, task=problem.task)
    if problem.prediction == "value":
        options = Options(task="regression")
    try:
        reading = interpret(options, facts_of(seen, options, demands_for(None)), demands_for(None))
        demands = demands_for(default_loss(reading))
        return compute(
            task_of(interpret(options, facts_of(seen, options, demands), demands), seen)
        )[0]
    except ValueError:  # a metric of one's own may read what no built-in one can
        return None
