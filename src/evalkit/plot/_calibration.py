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
    y_true, input, pos_label, labels, ignore_label, sample_weight, ax
        As for `roc`.
    y_proba : array-like, or dict of model to array-like
        Probabilities. With more than two classes, each row's highest is judged.
    n_bins, strategy
        As for `expected_calibration_error`.
    ci : float or None, default 0.95
        The level of the band, which joins each bin's Wilson interval. None draws no band.

    Returns
    -------
    matplotlib Axes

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
