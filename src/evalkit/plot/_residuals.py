"""A regressor's errors against its predictions."""

from typing import TYPE_CHECKING, Unpack

import numpy as np

from .._base.typing import Array, Data
from .._core.value_rows import ValueRows
from .._engine.jobs import Job
from .._reading.options import WITHOUT_MASKS, Declared
from .._results.formatting import format_number
from .._verbs.keywords import taking_options
from .._verbs.predictions import Predictions
from ._cases import NOT_DRAWN, scored, to_draw
from ._drawing import axes_for, entry, finish, next_style, reference_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SAMPLED = 5000
_GRID = 150  # cells along each axis, in which outlying points are looked for
_MOST_BINS, _ROWS_PER_BIN = 20, 15  # of the running mean
_OF_CLASSES = dict.fromkeys(["threshold", "pos_label", "labels"], "it draws numbers, not classes")


@taking_options(NOT_DRAWN, WITHOUT_MASKS, _OF_CLASSES)
def residuals(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
    **options: Unpack[Declared],
) -> "Axes":
    """Draw each row's error against its prediction, with their running mean and the RMSE.

    Of long data, a sample shows the density, and every outlying point is still drawn.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        The true values, which must be finite.
    y_pred : array-like of shape (n_rows,), CrossValidation, or dict of them
        The predicted values, which must be finite. A dict of each model's name to its predictions
        draws the models together. A result of `cross_validate` stands for its `oof`.
    input : {"proba", "logit"}, optional
        Says that the predictions are a classifier's probabilities or logits, for a truth of 0
        and 1. Logits are drawn as probabilities. By default the numbers are drawn as they are.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. The RMSE and the running mean
        are weighted, and rows of zero weight are not drawn. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    **options
        What the data means, such as `task` and `ignore_label`. ``help()`` lists each.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. A residual is the truth minus the prediction, so a point above
        zero was predicted too low.

    See Also
    --------
    evalkit.root_mean_squared_error : The RMSE in the legend.
    evalkit.mean_error : The bias over all rows, with the opposite sign to a residual.
    evalkit.find_slices : Looks among the features for where the errors are large.

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.residuals([1, 2, 3], [1.5, 2.5, 2.5])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['RMSE 0.5000', 'no error']
    """
    predictions = to_draw(y_true, y_pred, "y_pred", sample_weight, options, takes_composite=False)
    return draw_residuals(predictions, ax)


def draw_residuals(predictions: Predictions, ax: "Axes | None") -> "Axes":
    jobs = scored(predictions, "rmse")
    rows_of = {model: _one_output(job) for model, job in jobs.items()}
    ax = axes_for(ax, (6.4, 4.4))
    for model, job in jobs.items():
        rows, style = rows_of[model].weighing_rows(), next_style(ax, marker=True)
        x = rows.predicted.astype(np.float64, copy=False)
        y = rows.true - x
        shown = _representatives(x, y)
        opacity = float(np.clip(12 / np.sqrt(len(shown)), 0.25, 0.7))
        colour, marker = style["color"], style["marker"]
        ax.scatter(x[shown], y[shown], 12, alpha=opacity, color=colour, marker=marker, linewidths=0)
        label = entry(model, value=f"RMSE {format_number(job.value)}")
        trend = _running_mean(x, y, rows.weights.values)
        style["label"], style["markersize"] = label, 5
        ax.plot(*trend, markeredgecolor="black", markeredgewidth=0.6, **style)
    reference_line(ax, [0, 1], [0, 0], "no error", ax.get_yaxis_transform())
    return finish(ax, "Predicted value", "Residual (true − predicted)", "upper left")


def _one_output(job: Job) -> ValueRows:
    assert isinstance(job.rows, ValueRows)
    job.rows.require_one_output("a plot of residuals")
    return job.rows


def _representatives(x: Array, y: Array) -> Array:
    """A random sample, and a row from each cell of a fine grid that the sample left empty."""
    if len(x) <= 2 * _MOST_SAMPLED:
        return np.arange(len(x))
    column, row = (
        ((v - v.min()) / (np.ptp(v) or 1) * (_GRID - 1)).astype(np.int32) for v in (x, y)
    )
    cell = column * _GRID + row
    sample = np.random.default_rng(0).choice(len(x), _MOST_SAMPLED, replace=False)
    example = np.full(_GRID * _GRID, -1)
    example[cell] = np.arange(len(x))
    example[cell[sample]] = -1
    return np.concatenate([sample, example[example >= 0]])


def _running_mean(x: Array, y: Array, weight: Array | None) -> tuple[Array, Array]:
    """The means of both in bins with equally many rows."""
    n_bins = int(np.clip(len(x) // _ROWS_PER_BIN, 1, _MOST_BINS))
    edges = np.quantile(x[:: 1 + len(x) // 100_000], np.arange(1, n_bins) / n_bins)
    bins = edges.searchsorted(x)
    totals = np.bincount(bins, weight)
    is_used = totals > 0

    def mean_in_bins(values: Array) -> Array:
        sums = np.bincount(bins, values if weight is None else values * weight)
        return sums[is_used] / totals[is_used]

    return mean_in_bins(x), mean_in_bins(y)
