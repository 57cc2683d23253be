"""Intervals for metrics of labels, from confusion matrices that the counts make plausible.

Unlike a resample, such a matrix can fill a cell that these rows happened to leave empty.
"""

from functools import partial

import numpy as np

from .. import _blocks
from .._core.arithmetic import sum_by
from .._core.counts import PairCounts
from .._core.label_rows import LabelRows, TabledRows
from .._core.parts.bundles import Bundle
from .._core.parts.label_parts import LabelParts
from .._engine.jobs import Job, finish_parts
from .._typing import Array
from .._warnings import held_back
from .design import Design
from .intervals import Intervals, percentile

# Spread over all the cells. With two classes that is Jeffreys' half a row in each.
_PRIOR_ROWS = 2


def table_of(rows: LabelRows, bundle: Bundle) -> Array:
    """Each group's confusion matrix, with the truth in its lines."""

    def count() -> Array:
        size, pairs = len(rows.classes), LabelParts(rows, bundle.observed()).pair_counts()
        cells = np.broadcast_to(pairs.true * size + pairs.predicted, pairs.weight.shape)
        return sum_by(cells, pairs.weight, size * size).reshape(-1, size, size)

    return bundle.once((rows, "table"), count)


def dirichlet(job: Job, value: Array, bundle: Bundle, design: Design, stream: int) -> Intervals:
    """The quantiles of the metric over those matrices."""
    rows, plan = job.rows, job.plan
    assert isinstance(rows, LabelRows)
    assert plan is not None
    size, n_rows = len(rows.classes), bundle.sizes()
    shapes = table_of(rows, bundle).reshape(len(n_rows), -1) + _PRIOR_ROWS / size**2
    true, predicted = np.divmod(np.arange(size * size), size)

    def draw(some: slice) -> TabledRows:
        rng = np.random.default_rng([some.start, stream, design.seed])
        cells = rng.standard_gamma(shapes, (some.stop - some.start, *shapes.shape))
        cells *= n_rows[:, None] / cells.sum(-1, keepdims=True)
        return TabledRows(PairCounts(rows.classes, true, predicted, cells))

    runs = _blocks.slices(design.n_resamples, max(1, _blocks.SIZE // shapes.size))
    values = np.empty((len(n_rows), design.n_resamples))
    with held_back():
        for some in runs:
            # The other metrics share the draws, if those fit in one block.
            tables = (
                bundle.once((rows, "drawn"), partial(draw, some)) if len(runs) == 1 else draw(some)
            )
            weight = np.ones((some.stop - some.start, len(n_rows)))
            values[:, some] = finish_parts(plan, plan.reduce(tables), weight).T
    return percentile(value, values, n_rows, design.level)
