"""Intervals for metrics of labels, from confusion matrices that the counts make plausible.

Unlike a resample, such a matrix can fill a cell that these rows happened to leave empty.
"""

from functools import partial

import numpy as np

from .._base import blocks
from .._base.typing import Array, Numbers
from .._base.warnings import held_back
from .._core.arithmetic import line_totals, per_entry, sum_by
from .._core.counts import PairCounts
from .._core.intervals import FEW, Intervals, percentile
from .._core.label_rows import LabelRows, TabledRows
from .._core.parts.bundles import Bundle
from .._core.parts.label_parts import LabelParts
from .._core.parts.resampling import Sampler
from .._engine.jobs import BuiltInJob, Job, finish_parts
from .design import Design

# Spread over all the cells. With two classes that is Jeffreys' half a row in each.
_PRIOR_ROWS = 2
_MOST_CLASSES = 10


def is_tabled(rows: LabelRows) -> bool:
    """Whether the classes are few enough for every cell to be drawn."""
    return 1 < len(rows.classes) <= _MOST_CLASSES and rows.no_class is None


def has_thin_cell(table: Array) -> Array:
    """Mark the groups whose confusion matrix has a count that is too small to resample.

    With two classes that is any of the four cells. With more, a class's rows or the wrong ones.
    """
    if table.shape[-1] == 2:
        counts = table.reshape(len(table), -1)
    else:
        n_wrong = table.sum((1, 2)) - table.trace(axis1=1, axis2=2)
        counts = np.column_stack([line_totals(table), n_wrong])
    is_thin: Array = counts.min(-1) < FEW
    return is_thin


def confusion_tables(rows: LabelRows, bundle: Bundle) -> Array:
    """Each group's confusion matrix, with the truth in its lines, in rows that count equally."""

    def count() -> Array:
        size, pairs = len(rows.classes), LabelParts(rows, bundle.observed()).pair_counts()
        cells = np.broadcast_to(pairs.true * size + pairs.predicted, pairs.weight.shape)
        table = sum_by(cells, pairs.weight, size * size).reshape(-1, size, size)
        if bundle.weights is None:
            return table
        per_weight = Sampler(bundle, ()).n_units() / table.sum((1, 2))
        scaled: Array = table * per_weight[:, None, None]
        return scaled

    return bundle.once((rows, "table"), count)


def as_tables(rows: LabelRows, cells: Array, unit: Numbers = 1.0) -> TabledRows:
    """Confusion matrices of these rows' classes, from every cell's weight on the last axis."""
    size = len(rows.classes)
    true, predicted = np.divmod(np.arange(size * size), size)
    return TabledRows(PairCounts(rows.classes, true, predicted, cells, unit))


def _drawn_cells(rng: "np.random.Generator", shapes: Array, n_rows: Numbers, some: slice) -> Array:
    """Dirichlet draws that add up to each group's rows, as draws by groups by cells."""
    cells = rng.standard_gamma(shapes, (some.stop - some.start, *shapes.shape))
    cells *= per_entry(n_rows) / cells.sum(-1, keepdims=True)
    return cells


def _prior_of_present(table: Array) -> Array:
    """The prior for a mean over classes, which must not bring in one that a group lacks."""
    is_present = table.any(1) | table.any(2)
    is_present |= is_present.sum(-1, keepdims=True) < 2  # one class alone could show no error
    cells = is_present[:, :, None] & is_present[:, None, :]
    prior: Array = cells * (_PRIOR_ROWS / cells.sum((1, 2), keepdims=True))
    return prior


def dirichlet(job: BuiltInJob, value: Array, bundle: Bundle, design: Design) -> Intervals:
    """The quantiles of the metric over confusion matrices that are drawn around the counts."""
    rows, plan = job.rows, job.plan
    assert isinstance(rows, LabelRows)
    size, n_rows = len(rows.classes), bundle.sizes()
    table = confusion_tables(rows, bundle)
    prior = _prior_of_present(table) if plan.is_partial else _PRIOR_ROWS / size**2
    shapes = (table + prior).reshape(len(n_rows), -1)

    def draw(some: slice) -> TabledRows:
        rng = np.random.default_rng([some.start, design.stream, design.seed])
        return as_tables(rows, _drawn_cells(rng, shapes, n_rows, some))

    runs = blocks.slices(design.n_resamples, max(1, blocks.SIZE // shapes.size))
    values = np.empty((len(n_rows), design.n_resamples))
    with held_back():
        for some in runs:
            # The other metrics share the draws, if those fit in one block.
            key = rows, "drawn", plan.is_partial is None
            tables = bundle.once(key, partial(draw, some)) if len(runs) == 1 else draw(some)
            weight = np.ones((some.stop - some.start, len(n_rows)))
            values[:, some] = finish_parts(plan, plan.reduce(tables), weight).T
    return percentile(value, values, n_rows, design.level)


def paired_limits(
    baseline: BuiltInJob, other: Job, bundle: Bundle, design: Design
) -> tuple[float, float] | None:
    """Such limits for a difference. None unless the models disagree on few rows of some class."""
    first, second, plan = baseline.rows, other.rows, baseline.plan
    if not (isinstance(first, LabelRows) and isinstance(second, LabelRows)):
        return None
    if not is_tabled(first) or first.classes != second.classes or second.no_class is not None:
        return None
    size, n_rows = len(first.classes), Sampler(bundle, ()).n_units().item()
    codes = [bundle.gather(codes)[0] for codes in (first.true, first.predicted, second.predicted)]
    counts = np.bincount(np.ravel_multi_index(codes, [size] * 3), bundle.row_weights[0], size**3)
    counts *= n_rows / counts.sum()
    true, *predicted = np.unravel_index(np.arange(size**3), [size] * 3)
    if np.bincount(true, counts * (predicted[0] != predicted[1])).min() >= 2 * FEW:
        return None
    rng, moves = np.random.default_rng([design.stream, design.seed, 2]), []
    for some in blocks.slices(design.n_resamples, max(1, blocks.SIZE // len(counts))):
        cells = _drawn_cells(rng, counts[None] + 2 * _PRIOR_ROWS / len(counts), n_rows, some)
        tables = (TabledRows(PairCounts(first.classes, true, own, cells)) for own in predicted)
        with held_back():
            weight = np.ones((len(cells), 1))
            old, new = (finish_parts(plan, plan.reduce(own), weight) for own in tables)
        moves.append((new - old).ravel())
    draws = np.concatenate(moves)[None]
    found = percentile(draws.mean(-1), draws, np.array([n_rows]), design.level)
    return np.ravel(found.low).item(), np.ravel(found.high).item()
