"""`risk_table`: cut the rows into bands of risk, and count the events in each."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from numbers import Integral, Real
from typing import TypeAlias, Unpack

import numpy as np

from ..._base.messages import Advice, say
from ..._base.typing import Array, Data
from ..._base.warnings import warn_undefined
from ..._core.arithmetic import ignoring_underflow, per_entry, ratio, sum_before, total
from ..._core.intervals import ROUNDING, critical_value, symmetric, wilson_limits
from ..._core.parts.bundles import Partition, Width
from ..._core.score_rows import BinaryRows, require_two_classes
from ..._engine.classification import Classification
from ..._engine.tasks import Task
from ..._inference.design import Design, as_design, check_sampling
from ..._inference.events import trials_of
from ..._inference.influence import degrees_of
from ..._inference.reporting import heading, row_counts_of
from ..._inputs.errors import ArgumentError
from ..._inputs.labels import Coded, starts_run
from ..._inputs.lazy import computed
from ..._reading.demands import demands_of
from ..._reading.options import WITHOUT_BOXES, WITHOUT_MASKS, WITHOUT_QUERIES, Declared
from ..._registry import RECORDS, Metric
from ..._registry.records import Choice
from ..._results.formatting import count_of
from ..keywords import taking_options
from ..predictions import ALONE, Predictions, as_predictions
from .risk_result import RiskTable

# How many, or the risks between them, in rising order.
Bands: TypeAlias = int | tuple[float, ...]

N_BANDS, _MOST_BANDS = 10, 10_000
# A fraction of a band, so that rounding in the weights cannot push a row on an edge into the last.
_ROUNDING = 1e-9
_KEY = "risk_table"
# The rows are read as these metrics read them, and messages name the table.
_OF_PROBABILITIES, _OF_SCORES = (
    demands_of({_KEY: Metric(Choice(RECORDS[name]._replace(name=_KEY), {}), None)})
    for name in ("oe_ratio", "average_precision")
)


@taking_options(
    WITHOUT_QUERIES,
    WITHOUT_MASKS,
    WITHOUT_BOXES,
    threshold="it shows every level of risk, and cuts them by bands",
)
def risk_table(
    y_true: Data,
    y_proba: Data,
    bands: int | Sequence[float] = N_BANDS,
    *,
    sample_weight: Data = None,
    ci: float = 0.95,
    clusters: Data = None,
    time: Data = None,
    **options: Unpack[Declared],
) -> RiskTable:
    """Count the observed and the expected events in each band of risk, the highest first.

    It is also known as a decile, gains or lift table. Equal risks always share a band, so the order
    of the rows changes nothing.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true label of each row. There may be at most two classes.
    y_proba : array-like of shape (n_rows,) or (n_rows, 2), or CrossValidation
        The positive class's probability, or both classes'. Or a result of `cross_validate`, beside
        the whole truth and whole side columns. It brings its options and weights, and for the
        intervals its groups or times.
    bands : int or list of float, default 10
        A number of bands of about equal weight, up to 10,000. Tied rows go together to the band in
        which their middle lies, which can leave fewer bands. Or the risks at which to cut, such as
        ``[0.05, 0.2]``: a band holds its lower edge, and an empty one is left out.
    input : {"proba", "logit", "score"}, optional
        What `y_proba` holds; by default, probabilities. Logits are shown and cut as probabilities.
        Scores on any other scale, higher for more risk, get a table without expected events.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. Bands, events and rates go by
        weight, and a row of weight 0 is left out. By default, each row counts once.
    ci : float, default 0.95
        The level of each rate's interval, which is Wilson's. With weights, clusters or time it is
        taken on as many plain rows as would give the rate its variance.
    clusters : array-like, optional
        Each row's user, patient or site, where rows are not independent.
    time : array-like, optional
        Each row's date or step, where rows depend on their neighbours. The rows are cut into ten
        blocks of time, which then count as clusters. It excludes `clusters`.
    **options
        What the data means, such as `pos_label` and `labels`. ``help()`` lists each.

    Returns
    -------
    RiskTable
        It prints as a table, and has an array for each column, such as `n_rows`, `observed`,
        `expected`, `rate`, `lift` and `capture`. `to_dict`, `to_pandas` and `to_polars` export it.

    See Also
    --------
    oe_ratio, calibration_intercept, calibration_slope : Calibration as single numbers.
    lift_at_top, recall_at_top : Lift and capture at an exact share of the rows, which splits ties.
    plot.calibration : Draws the rates against the probabilities.

    References
    ----------
    Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for proportions with small expected
    number of positive counts estimated from survey data. Survey Methodology.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.risk_table([0, 0, 0, 1, 0, 1, 1, 1] * 25, ([0.1] * 4 + [0.9] * 4) * 25, bands=2)
    Risk table, 200 rows in 2 bands, highest risk first
    Positive class: 1 (100 rows, 50.0%)
    <BLANKLINE>
    band   risk  rows  observed  expected   rate    95% interval  lift  capture
    1     0.900   100        75      90.0  75.0%  65.7% to 82.5%  1.50    75.0%
    2     0.100   100        25      10.0  25.0%  17.5% to 34.3%  0.50   100.0%
    all           200       100     100.0  50.0%
    """
    checked, design = as_bands(bands), as_design(ci, "auto", 2, 0)
    check_sampling(design, sample_weight, clusters, time)
    y_true, y_proba, sample_weight, clusters, time = computed(
        y_true, y_proba, sample_weight, clusters, time
    )
    predictions = as_predictions(
        y_true, y_proba, options, argument="y_proba", sample_weight=sample_weight
    )
    return risk_table_of(predictions, ALONE, checked, design, clusters, time)


def as_bands(given: Data) -> Bands:
    """Check the argument `bands`."""
    if isinstance(given, Integral) and given is not True and 1 <= int(given) <= _MOST_BANDS:
        return int(given)
    edges = list(given) if np.ndim(np.asarray(given, object)) == 1 else []
    if 0 < len(edges) <= _MOST_BANDS and all(isinstance(e, Real) and e == e for e in edges):
        return tuple(sorted(map(float, edges)))
    text = (
        "{bands!s} must be a whole number from 1 to {:,}, or a list of the risks at which to cut, "
        "such as {bands}; it is {!r:.60}."
    )
    raise ArgumentError(say(text, _MOST_BANDS, given, bands=[0.05, 0.2]))


@ignoring_underflow
def risk_table_of(
    predictions: Predictions,
    name: Hashable,
    bands: Bands,
    design: Design,
    clusters: Data,
    time: Data,
) -> RiskTable:
    """One model's table."""
    task, rows, to_risk = _read(predictions, name)
    design = predictions.design(design, task, clusters, time)
    keys, positive, negative = rows.sorted_counts().joined()
    risks, sizes = (to_risk or _as_floats)(keys), positive + negative
    if to_risk and isinstance(bands, tuple):
        bands = _as_edges_of_risk(bands, rows.scores.values.dtype)
    starts = np.flatnonzero(starts_run(_bands_of(risks, sizes, bands)))
    lasts = np.append(starts[1:], len(keys)) - 1
    weight, observed = np.add.reduceat(sizes, starts), np.add.reduceat(positive, starts)
    expected = np.add.reduceat(sizes * risks, starts) if to_risk else weight * math.nan
    rate, capture = observed / weight, observed.cumsum()
    if not capture[-1]:
        warn_undefined("y_true has no event, so lift and capture are NaN.")
    if design.clusters is None and rows.weights.values is None:
        n_rows, trials, z = weight, weight, critical_value(design.level)
    else:
        of_rows = len(starts) - keys[lasts][::-1].searchsorted(rows.scores.values, "right")
        n_rows, trials, z = _evidence(rows, Coded([*range(len(starts))], of_rows), rate, design)
    low, high = wilson_limits(rate, trials, z)
    unit = rows.sorted_counts().unit
    if math.isinf(float(total(weight)) * float(unit)):
        raise ValueError(
            "sample_weight adds up to more than a float holds, so the events cannot be counted; "
            "divide it by its largest value."
        )
    return RiskTable(
        risks[lasts],
        risks[starts],
        n_rows.astype(np.int64),
        weight * unit,
        observed * unit,
        expected * unit,
        expected / weight,
        rate,
        np.clip(low, 0, rate),
        np.clip(high, rate, 1),
        ratio(rate, capture[-1] / total(weight)),
        ratio(capture, capture[-1]),
        design.level,
        _heading(predictions, task, design, int(n_rows.sum()), len(starts), bands),
    )


def _read(
    predictions: Predictions, name: Hashable
) -> tuple[Task, BinaryRows, Callable[[Array], Array] | None]:
    """The rows as they rank, and what makes probabilities of their scores, if anything does."""
    from scipy.special import expit

    if predictions.query is not None:
        raise ValueError(say("A risk table is of single rows, so it takes no {query!s}."))
    are_scores = predictions.options(name, _OF_SCORES).input == "score"
    task = predictions.task(name, _OF_SCORES if are_scores else _OF_PROBABILITIES)
    assert isinstance(task, Classification)
    with predictions.naming(name), task.observations.numbering_rows():
        rows = task.score_rows(_KEY, "margins")  # logits keep apart what would round to 0 or 1
        require_two_classes(rows, "A risk table")
        is_logit = task.problem.prediction == "logit"
        if not (are_scores or is_logit):
            rows.scores.require_probabilities()
        ranked = rows.ranked()
    assert isinstance(ranked, BinaryRows)
    if is_logit:
        return task, ranked, lambda logits: expit(_as_floats(logits))
    return task, ranked, None if are_scores else _as_floats


def _as_floats(scores: Array) -> Array:
    return scores.astype(np.float64, copy=False)


def _as_edges_of_risk(edges: tuple[float, ...], dtype: np.dtype) -> tuple[float, ...]:
    """Lowered a little, so that a risk that only rounding keeps from an edge lies on it."""
    if not 0 <= edges[0] <= edges[-1] <= 1:
        text = "{} has an edge outside [0, 1]; cut at probabilities, such as 0.05 for 5%."
        raise ValueError(say(text, Advice("bands", "--risk-table")))
    rounding = max(ROUNDING, float(np.finfo(dtype).eps) / 2 if dtype.kind == "f" else 0)
    return tuple(edge * (1 - rounding) for edge in edges)


def _bands_of(risks: Array, sizes: Array, bands: Bands) -> Array:
    """A number for the band of each distinct risk, given in falling order with its weight."""
    if isinstance(bands, tuple):
        return np.searchsorted(bands, risks, "right")
    middles = (sum_before(sizes) + sizes / 2) * (bands / total(sizes))
    numbers: Array = np.minimum(middles + _ROUNDING, bands - 1).astype(np.intp)
    return numbers


def _evidence(
    rows: BinaryRows, bands: Coded, rate: Array, design: Design
) -> tuple[Array, Array, Array]:
    """Each band's rows, how many plain rows they are worth, and the critical value for those."""
    whole = Partition(len(bands.codes), rows.weights, bands)
    n_rows, of_rows, n_units, variance, degrees = np.empty((5, len(rate)))
    for some in whole.split(Width(), 1):
        bundle = whole.bundle(some)
        sampler, weight = design.sampler(bundle), per_entry(total(bundle.row_weights))
        slopes = (bundle.gather(rows.is_positive) - per_entry(rate[some])) / weight
        spread = sampler.spread(partial(_columns, slopes))
        n_rows[some], n_units[some] = bundle.sizes(), sampler.n_units()
        of_rows[some] = design.row_sampler(bundle).n_units()
        variance[some] = symmetric(0.0, spread.squares, n_units[some], design.level).variance
        with np.errstate(all="ignore"):
            degrees[some] = degrees_of(spread, n_units[some])
    trials = trials_of(rate, variance, n_units * math.nan)
    if rows.weights.values is None:  # no clusters are worth more than their rows
        trials = np.minimum(trials, n_rows)
    # A band with one outcome shows no variance, so its rows are worth what those of the others are.
    is_known = ~np.isnan(trials)
    worth = np.minimum(trials / of_rows, 1)[is_known].mean() if is_known.any() else 0
    # Nor does one that is a single cluster, and it is worth no more.
    guessed = np.maximum(worth * of_rows * ~np.isnan(variance), n_units)
    trials = np.where(is_known, trials, guessed)
    # Few events cost degrees of freedom, which under even weights Wilson's limits allow for.
    of_few = np.nan_to_num(ratio((1 - 2 * rate) ** 2, trials * rate * (1 - rate)))
    unsure = np.maximum(ratio(2, degrees) - of_few * of_rows / n_rows, 0)
    degrees = np.fmin(ratio(2, unsure), n_units - 1)
    return n_rows, trials, np.asarray(critical_value(design.level, degrees))


def _columns(lines: Array, block: slice) -> Array:
    return lines[:, block]


def _heading(
    predictions: Predictions, task: Task, design: Design, n_rows: int, n_bands: int, bands: Bands
) -> list[str]:
    lines = [
        f"Risk table, {count_of(n_rows, 'row')} in {count_of(n_bands, 'band')}, highest risk first",
        *heading([task.problem], row_counts_of(task)),
    ]
    if (run := predictions.run) is not None and predictions.are_runs:
        repeats = f"; each risk is the mean of {run.n_repeats:,} repeats" * (run.n_repeats > 1)
        lines.append(f"Out of fold: {len(run.sizes):,} {run.kind_of_folds}{repeats}")
    if isinstance(bands, int) and n_bands < bands:
        lines.append(f"Fewer bands than {bands:,}, as no row or tie is split between two")
    return [*lines, *design.describe("rows", is_resampled=False)]
