"""How the values of many models vary together, from one test set to another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.typing import Array
from .._core.finish import OF_ALL_ROWS
from .._core.intervals import Intervals, about_their_mean, critical_value, symmetric
from .._core.label_rows import LabelRows
from .._core.parts.bundles import Bundle
from .._core.parts.resampling import ClusterSampler, Sampler
from .._core.sums import RowTerm, Sums
from .._engine.graded import GradedJob
from .._engine.jobs import BuiltInJob, Job
from .._results.difference import PairedMethod
from .bootstrap import replicate
from .design import Design
from .dirichlet import confusion_tables, dirichlet, has_thin_cell, is_tabled
from .influence import LinearSlopes, row_slopes
from .methods import (
    MANY_ROWS,
    closed_form,
    has_sure_influence,
    is_plain_auc,
    is_proportion,
    observed_in,
    thin_auc,
)

# A model's own interval may imply this many times its variance before the excess counts.
_USUAL_EXCESS = 2
_FEWEST_IN_A_BLOCK = 1024  # rows, for the product of matrices to run at full speed
_LONG_PRODUCT = 1000  # blocks of multiplications
# Its digits serve models that are no near copies, and values that are not minute.
_APART_IN_FLOAT32, _LEAST_IN_FLOAT32 = 1e-3, 1e-20


class Covariance(NamedTuple):
    """The covariances of the models' values, and what a test of them must allow for.

    `unseen` is each model's variance that its rows are too few to show, as where none is wrong.
    `step` is what one row adds to a count. `of_rows` is the share of `matrix` that is the luck of
    the tested rows, as opposed to the training rows.
    """

    matrix: Array
    degrees: float
    method: PairedMethod
    unseen: Array
    n_undefined: Array
    step: float = 0.0
    of_rows: float = 1.0


def summed_variances(matrix: Array) -> Array:
    """For each pair of models, the sum of their two variances."""
    return np.add.outer(matrix.diagonal(), matrix.diagonal())


def of_folds(values: Array, tested_per_trained: float, n_repeats: int) -> Covariance:
    """From each learner's line of values, with Nadeau and Bengio's allowance for shared rows."""
    is_scored = ~np.isnan(values).all(0)
    n_models, n_folds = len(values), int(np.count_nonzero(is_scored))
    share = 1 / max(n_folds, 1) + tested_per_trained
    matrix = _of_draws(values[:, is_scored])[0] if n_folds else np.full((n_models,) * 2, math.nan)
    of_rows = min(n_repeats / max(n_folds, 1) / share, 1.0)  # every repeat tests the same rows
    n_undefined = np.isnan(values).sum(1)
    unseen = np.zeros(n_models)
    return Covariance(matrix * share, n_folds - 1, "corrected_t", unseen, n_undefined, 0, of_rows)


def of_rows(jobs: Sequence[Job], bundle: Bundle, design: Design) -> Covariance:
    """From each row's influence on the one group of a bundle, or else from shared resamples."""
    first, sampler = jobs[0], design.sampler(bundle)
    n_units = sampler.n_counted(first.is_counted).item()
    slopes = None if design.forces_bootstrap else _slopes(jobs, bundle, design)
    method: PairedMethod = "delong" if is_plain_auc(first, design) else "influence"
    if slopes is not None:
        matrix, n_undefined = _products(slopes, sampler), np.zeros(len(jobs), np.intp)
    else:
        drawn = {own.job: own for own in replicate(jobs, bundle, design, is_accelerated=False)}
        matrix, n_undefined = _of_draws(np.concatenate([drawn[job].values for job in jobs]))
        method = "bootstrap"
    n_units = min(n_units, _n_telling(first, sampler))
    matrix = matrix * symmetric(0.0, 1.0, n_units, design.level).variance
    unseen, step = np.zeros(len(jobs)), 0.0
    if design.ci_method == "auto":
        reaches = np.array(
            [_own_reach(job, own, bundle, design) for job, own in zip(jobs, matrix.diagonal())]
        )
        own = (reaches / critical_value(design.level)) ** 2
        unseen = np.fmax(own - _USUAL_EXCESS * matrix.diagonal(), 0)
        is_counted = isinstance(first.rows, LabelRows) or is_proportion(first, design)
        if slopes is not None and is_counted and design.clusters is None:
            step = float(np.nan_to_num(np.ptp(slopes[0](slice(None)))))
    return Covariance(matrix, n_units - 1, method, unseen, n_undefined, step)


def _slopes(jobs: Sequence[Job], bundle: Bundle, design: Design) -> list[RowTerm] | None:
    """Each model's influence, if every one's stands for resampling."""

    def is_sure(job: Job) -> bool:
        if isinstance(job.summary, Sums) or is_plain_auc(job, design):
            return True
        if isinstance(job.rows, LabelRows) and bundle.sizes().item() >= MANY_ROWS:
            return True  # thin cells are allowed for in `_own_reach`
        return bool(has_sure_influence(job, bundle, design).all())

    if not all(map(is_sure, jobs)):
        return None
    found = [row_slopes(jobs[0], bundle)]  # alone, since it prepares what the rest share
    if found[0] is not None:
        work = 0 if isinstance(found[0], LinearSlopes) else bundle.index.size * len(jobs)
        # Each has a bundle of its own, so that what it sorted is not kept.
        found += blocks.map_items(lambda job: row_slopes(job, bundle.afresh()), jobs[1:], work)
    known = [own for own in found if own is not None]
    return known if len(known) == len(jobs) else None


def _products(slopes: Sequence[RowTerm], sampler: Sampler) -> Array:
    """The sums over the units of the products of the models' influences."""
    bundle = sampler.bundle
    weights = bundle.row_weights
    if isinstance(sampler, ClusterSampler):
        every = slice(None)
        shares = np.concatenate(
            [sampler.by_unit(own(every).reshape(weights.shape) * weights) for own in slopes]
        )
        return np.asarray(shares @ shares.T)
    if len(slopes) ** 2 * weights.size > _LONG_PRODUCT * blocks.SIZE:
        matrix = _products_of_rows(slopes, bundle, np.float32)  # which is twice as fast
        both = summed_variances(matrix)
        are_apart = (both - 2 * matrix > _APART_IN_FLOAT32 * both) | np.eye(len(slopes), dtype=bool)
        if are_apart.all() and both.min() > _LEAST_IN_FLOAT32:
            return matrix
    return _products_of_rows(slopes, bundle, np.float64)


def _products_of_rows(slopes: Sequence[RowTerm], bundle: Bundle, dtype: type) -> Array:
    weights, n_models = bundle.row_weights, len(slopes)
    step = max(16 * blocks.SIZE // n_models, _FEWEST_IN_A_BLOCK)
    room: Array = np.empty((n_models, min(step, weights.size)), dtype)
    matrix = np.zeros((n_models, n_models))
    for block in blocks.slices(weights.size, step):
        shares = room[:, : block.stop - block.start]
        for line, own in zip(shares, slopes):
            if isinstance(own, LinearSlopes):  # whose factor can wait
                np.subtract(own.terms[0, 0, block], own.mean.item(), out=line, casting="unsafe")
            else:
                line[:] = own(block)
        if not bundle.is_plain:
            shares *= weights[:, block]
        matrix += shares @ shares.T
    factors = np.array(
        [own.factor.item() if isinstance(own, LinearSlopes) else 1 for own in slopes]
    )
    return np.asarray(matrix * np.outer(factors, factors))


def _of_draws(values: Array) -> tuple[Array, Array]:
    """The covariances of lines of values, and how many of each line are undefined."""
    centred, n_defined = about_their_mean(values)
    centred /= np.sqrt(np.asarray(n_defined) - 1.0)[:, None]
    return centred @ centred.T, values.shape[1] - np.asarray(n_defined, np.intp)


def _n_telling(job: Job, sampler: Sampler) -> float:
    """The units with the rarer of two classes, if the metric needs both: they make the variance."""
    truth = job.task.true_classes()
    if truth is None or len(truth.classes) != 2:
        return math.inf
    if job.statistic is OF_ALL_ROWS or isinstance(job.summary, Sums):
        return math.inf
    counts = [sampler.n_counted(truth.codes == code).item() for code in range(2)]
    return float(min(filter(None, counts), default=math.inf))


def _own_reach(job: Job, variance: float, bundle: Bundle, design: Design) -> float:
    """How far a model's own interval reaches, where it may allow for what no row shows."""
    if not isinstance(job, BuiltInJob):
        return 0.0
    if job.plan.statistic == "largest":
        return math.inf
    rows, is_few = job.rows, bundle.sizes().item() < MANY_ROWS
    if isinstance(rows, LabelRows):  # of many rows too, a model may call only a few positive
        if job.statistic is OF_ALL_ROWS and not is_few:
            return 0.0
        if is_tabled(rows) and not is_proportion(job, design):
            if not has_thin_cell(confusion_tables(rows, bundle)).any():
                return 0.0
            value = observed_in(job, bundle).value
            return _reach(value, dirichlet(job, value, bundle, design))
    elif not is_few:
        return 0.0
    if job.statistic == "auc" and not design.has_plain_rows(job):
        value = observed_in(job, bundle).value
        thin = thin_auc(job, value, variance, bundle, design)
        return _reach(value, thin[0]) if thin else 0.0
    if not (isinstance(job, GradedJob) or is_proportion(job, design) or is_plain_auc(job, design)):
        return 0.0
    found = closed_form(job, observed := observed_in(job, bundle), bundle, design)
    assert found is not None
    return _reach(observed.value * (-1) ** job.plan.is_negated, found.intervals)


def _reach(value: Array, intervals: Intervals) -> float:
    return float(np.fmax(value - intervals.low, intervals.high - value).item())
