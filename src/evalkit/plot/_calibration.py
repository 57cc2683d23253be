"""The reliability diagram."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from .._core.score_rows import ClassRows
from .._problem.options import Source, as_options
from .._registry import metric
from .._typing import Data, InputKind, Label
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
    input: InputKind | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw how often things happen against their probability, with the ECE in the legend.

    A marker's size shows its bin's share of the rows.

    Parameters
    ----------
    y_true, input, pos_label, labels, ignore_label, sample_weight, ax
        As for `roc`.
    y_proba : array-like, or dict of model to array-like
        Probabilities. With more than two classes, each row's highest is judged.
    n_bins, strategy
        As for `expected_calibration_error`.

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
        sizes = 10 + 200 * weight / weight.sum()
        ax.scatter(x, y, sizes, color=style["color"], marker=style["marker"], zorder=3)
    reference_line(ax, [0, 1], [0, 1], "perfectly calibrated")
    unit_square(ax)
    if isinstance(job.rows, ClassRows) and len(job.rows.classes) > 2:
        return finish(ax, "Probability of the likeliest class", "Share that is right", "upper left")
    return finish(ax, "Predicted probability", "Observed share of positives", "upper left")
