"""Put the columns of rows of numbers in the order in which a metric reads them."""

import math
from collections.abc import Sequence

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Array, Data
from .._inputs.containers import column_names
from .._inputs.errors import listing
from .finish import ColumnNames, Plan
from .value_rows import ValueRows

_SAMPLE = 1024  # rows, which show most inputs to be in order
# Separate models of close levels often cross, so those count only if nearly all their rows do.
_CLOSE, _NEARLY_ALL = 0.045, 0.95


def names_of(y_true: Data, y_pred: Data) -> ColumnNames:
    """The names of the columns of both, as text."""
    return ColumnNames(_as_text(y_true), _as_text(y_pred))


def _as_text(table: Data) -> list[str] | None:
    names = None if table is None else column_names(table)
    return None if names is None else list(map(str, names))


def arranged(
    plan: Plan, rows: ValueRows, names: ColumnNames, *, is_batch: bool = False
) -> ValueRows:
    """The rows with named columns in the plan's order. Quantiles must then mostly rise."""
    if plan.column_order is None or rows.n_outputs == 1:
        return rows
    if (order := plan.column_order(names)) is not None and order != sorted(order):
        rows = ValueRows(rows.true[:, order], rows.predicted[:, order], rows.weights)
    if plan.levels is not None and len(plan.levels) == rows.n_outputs:
        _refuse_crossing(rows.weighing_rows().predicted, plan.levels, is_batch)
    return rows


def _refuse_crossing(predicted: Array, levels: Sequence[float], is_batch: bool) -> None:
    n_rows, order = len(predicted), np.array(levels).argsort()
    sample = predicted[:: max(1, n_rows // _SAMPLE)]
    in_order = sample.take(order, 1)
    if 4 * np.count_nonzero(in_order[:, 1:] < in_order[:, :-1]) <= len(sample):
        return
    rising = np.array(levels)[order]
    for distance, share in ((_CLOSE, 0.5), (1e-12, _NEARLY_ALL)):
        above = rising.searchsorted(rising + distance)
        lower, upper = order[above < len(order)], order[above[above < len(order)]]
        # A few rows of one batch may cross by chance, where most of all the rows do not.
        most = max(share * n_rows, n_rows / 2 + 2 * math.sqrt(n_rows) * is_batch)
        is_suspect = (sample[:, lower] > sample[:, upper]).mean(0) > share / 2
        for low, high in zip(lower[is_suspect], upper[is_suspect]):
            if (n_crossed := np.count_nonzero(predicted[:, low] > predicted[:, high])) > most:
                raise AmbiguousInputError(
                    say(
                        "The quantiles in y_pred cross: that of {:g} is above that of {:g} in {:,} "
                        "of {:,} rows, so the columns seem not to be in the order {}. List the "
                        "level of each column in {quantiles}{}.",
                        levels[low],
                        levels[high],
                        n_crossed,
                        n_rows,
                        listing(levels),
                        Advice(", or if they do cross, sort each row with np.sort(y_pred)"),
                    )
                )
