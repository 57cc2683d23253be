"""The reliability diagram."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from .._core.arithmetic import ratio
from .._core.intervals import wilson
from .._core.score_rows import BinaryRows, ClassRows
from .._engine.jobs import Job
from .._inference.design import optional_design
from .._problem.options import Source, as_options
from .._registry import metric
from .._typing import Array, Data, InputKind, Label
from ..probabilistic._calibration import Strategy, binned_forecasts
from ._drawing import axes_for, entry, finish, models_in, next_style, reference_line, unit_square
from ._reading import scored

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def calibration(
    y_true: Data,
    y_proba: Data,
    *,
    n_bins: int = 10,
    strategy: Literal["uniform", "quantile"] = "uniform",
    ci: float | None = 0.95,
    input: InputKind | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how often things happen against their probability, with the ECE in the legend.

    A marker's size shows its bin's share of the rows, and a band how far chance could move it.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or a one-hot matrix.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes), or dict of them
        The positive class's probability, or a column for each class. With more than two classes,
        each row's highest is judged. A dict of each model's name to its probabilities draws the
        models together.
    n_bins : int, default 10
        The number of bins of probability, up to 10,000. An empty bin is not drawn.
    strategy : {"uniform", "quantile"}, default "uniform"
        "uniform" gives bins of equal width, and "quantile" bins of about equal weight. Equal
        probabilities always share a bin.
    ci : float or None, default 0.95
        The level of the band, which joins each bin's Wilson interval. None draws no band.
    input : {"proba", "logit"}, optional
        What the predictions are: probabilities, or logits, which go through the sigmoid or, with a
        column for each class, the softmax. By default they must be probabilities.
    pos_label : label, optional
        The positive one of two classes, whose score a single column holds. Not needed for 0/1,
        -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the predictions' columns. By default, the classes of `y_true`,
        sorted.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, are left out with their weights. By default
        none are.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. A dotted diagonal marks perfect calibration.

    See Also
    --------
    evalkit.calibration_curve : The points of the curve, as arrays.
    evalkit.expected_calibration_error : The ECE: the mean gap between the curve and the diagonal.
    evalkit.calibrate : Fits a correction to the probabilities.

    References
    ----------
    Niculescu-Mizil and Caruana (2005). Predicting good probabilities with supervised learning.
    International Conference on Machine Learning.

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.calibration([0, 0, 0, 1], [0.25] * 4)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['ECE 0.000', 'perfectly calibrated']
    """
    options = as_options(
        input=input,
        pos_label=pos_label,
        labels=labels,
        ignore_label=ignore_label,
        source=Source(has_one_label=True),
    )
    design = optional_design(ci, "auto", 2, 0)
    ece = metric("ece", n_bins=n_bins, strategy=strategy)
    jobs = scored(ece, y_true, models_in(y_proba, "y_proba"), sample_weight, options)
    ax = axes_for(ax)
    for model, job in jobs.items():
        bins = np.array(job.summary)
        weight, predicted, observed = bins[:, bins[0] > 0]
        x, y, style = predicted / weight, observed / weight, next_style(ax, marker=True)
        style["markersize"] = 3
        style["label"] = entry(model, value=f"ECE {job.value:.3f}")
        ax.plot(x, y, **style)
        if design is not None:
            n_rows = _effective_rows(job, n_bins, strategy)[bins[0] > 0]
            low, high = wilson(np.clip(y, 0, 1), n_rows, design.level)[:2]
            ax.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
            ax.vlines(x, low, high, color=style["color"], alpha=0.35, linewidth=0.8)
        sizes = 10 + 200 * weight / weight.sum()
        ax.scatter(x, y, sizes, color=style["color"], marker=style["marker"], zorder=3)
    reference_line(ax, [0, 1], [0, 1], "perfectly calibrated")
    unit_square(ax)
    if isinstance(job.rows, ClassRows) and len(job.rows.classes) > 2:
        return finish(ax, "Probability of the likeliest class", "Share that is right", "upper left")
    return finish(ax, "Predicted probability", "Observed share of positives", "upper left")


def _effective_rows(job: Job, n_bins: int, strategy: Strategy) -> Array:
    """How many equally heavy rows each bin is worth, after Kish."""
    assert isinstance(job.rows, (BinaryRows, ClassRows))
    if job.rows.weights.values is None:
        return np.asarray(job.summary.weight)
    bins, (_, _, weight) = binned_forecasts(n_bins, strategy, job.rows.forecasts())
    return ratio(np.bincount(bins, weight, n_bins) ** 2, np.bincount(bins, weight**2, n_bins))
