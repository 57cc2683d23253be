"""Test whether models differ from a baseline, on the same rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.arithmetic import dot, ignoring_underflow, ratio
from .._core.label_rows import LabelRows, MultilabelRows
from .._core.parts.score_parts import Ranks
from .._core.sums import Sums
from .._engine.jobs import Job
from .._results.comparison import PairedMethod
from .._typing import Array, Numbers
from .bootstrap import replicate, whole_bundle
from .design import Design, binary_rows
from .intervals import ROUNDING, Intervals, critical_value, placement_variance, student


class Test(NamedTuple):
    """A model's value minus the baseline's, with its interval and two-sided p-value."""

    difference: float
    intervals: Intervals
    p_value: float


def paired_method(job: Job, design: Design) -> PairedMethod:
    """McNemar's test needs a proportion of all the rows, which precision and recall are not."""
    method = design.method(job)
    if method == "wilson":
        return "mcnemar" if isinstance(job.summary, Sums) else "bootstrap"
    return method


@ignoring_underflow
def paired_tests(baseline: Job, others: Sequence[Job], design: Design) -> list[Test]:
    """Each of the others against the baseline."""
    method = paired_method(baseline, design)
    if method == "mcnemar":
        return [_mcnemar(baseline, job, design.level) for job in others]
    if method == "delong":
        placements = _placements(baseline)
        return [_delong(baseline, job, placements, design.level) for job in others]
    first, *rest = replicate([baseline, *others], whole_bundle(baseline), design)
    tests = []
    with np.errstate(all="ignore"):
        for job, values, n_units in rest:
            difference, replicates = _minus(job.value, baseline.value), _minus(values, first.values)
            intervals = student(difference, replicates[0], n_units[0], design.level)
            tests.append(_wald(float(difference), intervals, max(n_units[0] - 1, 1)))
    return tests


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down adjustment, which bounds the chance of any false alarm among the tests."""
    order = np.argsort(p_values)
    scaled = np.take(p_values, order) * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(map(float, adjusted))


def _minus(values: Numbers, baseline: Numbers) -> Array:
    """The difference, with rounding error as exactly none, so that it cannot look significant."""
    is_same = np.isclose(values, baseline, rtol=ROUNDING, atol=0)
    with np.errstate(invalid="ignore"):
        return np.where(is_same, 0.0, np.subtract(values, baseline))


def _wald(difference: float, intervals: Intervals, degrees: float) -> Test:
    from scipy.special import stdtr

    spread = math.sqrt(intervals.variance)
    if not difference or math.isnan(difference) or math.isnan(spread):
        p_value = 1.0
    elif spread <= abs(difference) * ROUNDING:
        # Every unit points the same way, which signs at random would do this often.
        p_value = min(1.0, 2 ** float(1 - intervals.n_units))
    else:
        p_value = 2 * float(stdtr(degrees, -abs(difference) / spread))
    return Test(difference, intervals, p_value)


def _placements(job: Job) -> Array:
    """For each row, how many of the other class outrank it."""
    rows = binary_rows(job)
    assert rows is not None
    scores, is_positive = rows.scores.values[None], rows.is_positive[None] != 0
    placements: Array = Ranks(scores, is_positive).outranked(np.ones(scores.shape))[0]
    return placements


def _delong(baseline: Job, job: Job, placements: Array, level: float) -> Test:
    rows = binary_rows(job)
    assert rows is not None
    is_positive = rows.is_positive != 0
    moves = _placements(job) - placements
    by_class = moves[~is_positive], moves[is_positive]
    centred = [own - ratio(own.sum(), len(own)) for own in by_class]
    n_negative, n_positive = map(len, by_class)
    of_negatives, of_positives = (dot(own, own) for own in centred)
    variance = placement_variance(of_negatives, of_positives, n_positive, n_negative)
    difference, stderr = float(_minus(job.value, baseline.value)), math.sqrt(variance)
    reach = critical_value(level) * stderr
    n_units = min(n_negative, n_positive)
    intervals = Intervals(difference - reach, difference + reach, stderr, variance, n_units, 0)
    return _wald(difference, intervals, math.inf)


def _are_right(job: Job) -> Array:
    assert isinstance(job.rows, (LabelRows, MultilabelRows))
    return job.rows.are_right()


def _mcnemar(baseline: Job, job: Job, level: float) -> Test:
    from scipy.special import bdtr

    was_right, is_right = _are_right(baseline), _are_right(job)
    gains = int(np.count_nonzero(is_right & ~was_right))
    losses = int(np.count_nonzero(was_right & ~is_right))
    if not job.metric.greater_is_better:  # the error rate
        gains, losses = losses, gains
    n_rows, z = len(is_right), float(critical_value(level))
    difference = (gains - losses) / n_rows
    variance = ((gains + losses) / n_rows - difference**2) / n_rows
    low, high = _tango_low(gains, losses, n_rows, z), -_tango_low(losses, gains, n_rows, z)
    p_value = 1.0 if abs(gains - losses) < 2 else 2 * bdtr(min(gains, losses), gains + losses, 0.5)
    intervals = Intervals(low, high, math.sqrt(variance), variance, n_rows, 0)
    return Test(difference, intervals, float(p_value))


def _tango_low(gains: int, losses: int, n_rows: int, z: float) -> float:
    """The lower limit of Tango's (1998) score interval for a difference of paired proportions."""
    from scipy.optimize import brentq

    def excess(delta: float) -> float:
        # `lost` is the likeliest share of losses if the true difference is delta.
        slope = (2 * n_rows - gains + losses) * delta - gains - losses
        root = math.sqrt(max(slope * slope + 8 * n_rows * losses * delta * (1 - delta), 0))
        lost = (root - slope) / (4 * n_rows)
        variance = n_rows * max(2 * lost + delta * (1 - delta), 0)
        return gains - losses - n_rows * delta - z * math.sqrt(variance)

    # At the observed difference itself the variance may vanish, and the excess with it.
    near = (gains - losses - 1e-4 * min(z * z, 1)) / n_rows
    if near <= -1 or excess(near) >= 0:
        return max(near, -1.0)
    return float(brentq(excess, -1, near, xtol=1e-15))
