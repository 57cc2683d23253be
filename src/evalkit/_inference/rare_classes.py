"""What rare classes do to a mean over classes, and no resample can show."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._base.typing import Array, Numbers
from .._base.warnings import held_back
from .._core.arithmetic import dot, per_entry, ratio, total
from .._core.box_criteria import is_within
from .._core.finish import ClassMean, mean_of_defined
from .._core.intervals import ROOT_BIAS, Intervals, gamma_limit, student
from .._core.parts.bundles import Bundle, Draw
from .._engine.detection import BoxJob, criterion_of
from .._engine.jobs import Job
from .._inputs.labels import distinct, positions
from .bootstrap import Replicates
from .design import Design

# The moments of Kolmogorov's distribution: of the widest gap between two samples of one source,
# over sqrt(1 / positives + 1 / negatives).
_KS_MEAN = math.sqrt(math.pi / 2) * math.log(2)
_KS_VARIANCE = math.pi**2 / 12 - _KS_MEAN**2
# Resamples show too little of the bias of a class with fewer units than this. In simulations,
# intervals of average precision began to miss once over a tenth of the classes were so rare.
FEWEST_OF_A_CLASS, _BEARABLE_SHARE = 5, 0.1
_HARMLESS_BIAS = 0.25  # in standard errors; it takes under a point from a coverage of 95%


def _least_ks(
    value: Array,
    n_positive: Array,
    n_rows: Array,
    weights: Numbers,
    stderr: Numbers | None,
    level: float,
) -> Array:
    """The least true value that chance could raise to `value`, a weighted mean over classes.

    `n_positive` is groups by classes. `stderr` is for rows with weights or clusters, and scales
    the chance by how much more they vary than plain rows would.
    """
    scales = np.sqrt(ratio(1, n_positive) + ratio(1, per_entry(n_rows) - n_positive))
    shares = np.isfinite(scales) * weights
    scales = np.nan_to_num(scales * ratio(shares, per_entry(total(shares))))
    squares = dot(scales, scales)
    margin = gamma_limit(
        _KS_MEAN * total(scales), _KS_VARIANCE * squares, (1 - level) / 2, is_upper=True
    )
    if stderr is not None:
        margin *= np.fmax(ratio(2 * stderr, np.sqrt(squares * (1 - value**2))), 1)
    # Where the classes truly lie L apart, chance shrinks by sqrt(1 - L²). So L solves
    # value - L = margin * sqrt(1 - L²).
    least: Array = (value - margin * np.sqrt(1 + margin**2 - value**2)) / (1 + margin**2)
    return least


class Allowance(NamedTuple):
    """Wider intervals, the groups that they serve, and the bias allowed for below and above."""

    intervals: Intervals
    where: Array | bool
    bias: Array


def are_too_rare(job: Job, summary: Any, bundle: Bundle, design: Design) -> Array:
    """Mark the groups in which rare classes raise the value by more than any method allows for."""
    if isinstance(job, BoxJob):
        sizes = _units_with_boxes(job, bundle, design)
    elif (
        mean := job.statistic == "inflated" and _class_mean(job, summary)
    ) and mean.weights is None:
        sizes = _rows_of_classes(job, mean, bundle)
    else:
        return np.zeros(len(bundle.groups), bool)
    n_rare = total((sizes > 0) & (sizes < FEWEST_OF_A_CLASS))
    return np.asarray(n_rare > _BEARABLE_SHARE * total(sizes > 0))


def allowing_for_bias(
    drawn: Replicates, value: Array, summary: Any, bundle: Bundle, design: Design
) -> Allowance | None:
    """What few rows in a class call for, if the metric is one that they bias."""
    job, plan = drawn.job, drawn.job.plan
    mean = _class_mean(job, summary)
    if plan is None or (mean is None and job.statistic != "ks"):
        return None
    sign = -1 if plan.is_negated else 1
    value, replicates = sign * value, sign * drawn.values
    plain = student(value, replicates, drawn.n_units, design.level)
    lower = upper = value - ROOT_BIAS * (mean_of_defined(replicates) - value)
    sizes = None if mean is None else _rows_of_classes(job, mean, bundle)
    if mean is not None and sizes is not None:
        bounds = sorted(sign * bound for bound in plan.bounds)
        low, high = _unbiased_range(mean, value, sizes, drawn.n_units / bundle.sizes(), bounds)
        lower, upper = np.fmin(lower, low), np.fmax(upper, high)
    lower, upper = np.fmin(lower, value), np.fmax(upper, value)
    reach = (plain.high - plain.low) / 2
    found = plain._replace(low=lower - reach, high=upper + reach)
    matters: Array | bool = upper - lower > _HARMLESS_BIAS * plain.stderr
    if (rows := job.binary_rows) is not None:
        sizes = per_entry(dot(bundle.gather(rows.is_positive) != 0, bundle.counts))
    if job.statistic == "ks" and sizes is not None:
        weights = 1.0 if mean is None or mean.weights is None else _by_group(mean.weights, bundle)
        stderr = None if design.has_plain_rows(job) else plain.stderr
        least = _least_ks(value, sizes, bundle.sizes(), weights, stderr, design.level)
        found, matters = found._replace(low=np.fmin(found.low, least)), True
    bias = np.where(matters, [value - reach - found.low, found.high - reach - value], 0.0)
    if plan.is_negated:
        found, bias = found.negated(), bias[::-1]
    return Allowance(found, matters, np.nan_to_num(bias))


def _unbiased_range(
    mean: ClassMean, value: Array, sizes: Array, units_per_row: Array, bounds: list[float]
) -> tuple[Array, Array]:
    """Where the value would lie without the bias of its classes, and with those that no row has."""
    raised, (least, most) = value, bounds
    if mean.ceiling is not None:
        # Classes that truly differ keep the ceiling above the mean however many rows there are,
        # but a class's bias is under 1 / its units.
        units = sizes * per_entry(units_per_row)
        weights = None if mean.weights is None else np.reshape(mean.weights, sizes.shape)
        most_bias = mean_of_defined(np.minimum(ratio(1, units), 1), weights)
        raised = value + np.minimum(np.fmax(np.ravel(mean.ceiling) - value, 0), most_bias)
    unseen = _unseen_share(sizes) if mean.weights is None else 0.0
    return raised + unseen * (least - raised), raised + unseen * (most - raised)


def _unseen_share(sizes: Array) -> Array:
    """The share of all the classes that no row has, by Chao's bias-corrected estimate."""
    once, twice = total(sizes == 1), total(sizes == 2)
    n_unseen = once * (once - 1) / (2 * (twice + 1))
    return np.asarray(ratio(n_unseen, n_unseen + total(sizes > 0)))


def _by_group(values: Numbers, bundle: Bundle) -> Array:
    return np.reshape(values, (len(bundle.groups), -1))


def _class_mean(job: Job, summary: Any) -> ClassMean | None:
    describe = job.plan and job.plan.class_mean
    return None if describe is None else describe(summary)


def _rows_of_classes(job: Job, mean: ClassMean, bundle: Bundle) -> Array:
    """How many rows each class's value rests on, whatever they weigh, as groups by classes."""
    if bundle.weights is not None:
        with held_back():
            _, summary = job.on_parts(Draw(bundle, (bundle.counts / bundle.weights)[None]))
        mean = _class_mean(job, summary) or mean
    return np.rint(_by_group(mean.evidence, bundle))


def _units_with_boxes(job: BoxJob, bundle: Bundle, design: Design) -> Array:
    """How many images or clusters have a true box that counts, as groups by classes."""
    criterion, matches = criterion_of(job.metric), job.matches
    image, code, area = matches.truths
    n_groups, n_classes = len(bundle.groups), max(len(matches.classes), 1)
    group_of, is_row = np.full(matches.n_images, -1), bundle.counts > 0
    group_of[bundle.index[is_row]] = is_row.nonzero()[0]
    counts = is_within(area, criterion.area) & (group_of[image] >= 0)
    if criterion.labels is not None:
        counts &= np.isin(code, positions(criterion.labels, matches.classes))
    image, code = image[counts], code[counts]
    unit = image if design.clusters is None else design.clusters.codes[image]
    pairs = distinct((group_of[image] * n_classes + code) * matches.n_images + unit)
    sizes = np.bincount(pairs // matches.n_images, minlength=n_groups * n_classes)
    return sizes.reshape(n_groups, n_classes)
