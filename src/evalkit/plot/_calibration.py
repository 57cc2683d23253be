"""The reliability diagram."""

from typing import TYPE_CHECKING, Literal

import numpy as np

from .._base.typing import Array, Data, InputKind, Label
from .._core.arithmetic import ratio
from .._core.intervals import wilson
from .._core.score_rows import BinaryRows, ClassRows, Forecasts
from .._inference.design import optional_design
from .._inputs.options import check_choice
from .._reading.options import Source, as_options
from .._registry import metric
from ..probabilistic._calibration import Strategy, binned_forecasts
from ._drawing import axes_for, entry, finish, models_in, next_style, reference_line, unit_square
from ._reading import scored

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A bin of equal width hides what the model does once it has this share of the weight.
_CROWDED = 0.75
# From this ratio of the highest bin's risk to the lowest's, linear axes pile the low ones up.
_WIDE_RATIO = 30
# Lower risks than this share of the highest are drawn on a linear stretch, which reaches 0.
_LEAST_ON_LOG = 1e-4


def calibration(
    y_true: Data,
    y_proba: Data,
    *,
    n_bins: int = 10,
    strategy: Literal["auto", "uniform", "quantile"] = "auto",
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
    strategy : {"auto", "uniform", "quantile"}, default "auto"
        "uniform" gives bins of equal width, and "quantile" bins of about equal weight. Equal
        probabilities always share a bin. "auto" is "uniform", unless over three quarters of some
        model's weight would then share one bin, as with rare events. Its bins then follow the rows
        and the events expected of them, and the axes fit the bins, on a log scale if they span
        orders of magnitude. Its ECE is always that of the uniform bins.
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
    check_choice("strategy", strategy, ("auto", "uniform", "quantile"))
    binning: Strategy = "uniform" if strategy == "auto" else strategy
    ece = metric("ece", n_bins=n_bins, strategy=binning)
    jobs = scored(ece, y_true, models_in(y_proba, "y_proba"), sample_weight, options)
    weights = (job.summary.weight for job in jobs.values())
    follows_data = strategy == "auto" and n_bins > 1 and any(map(_is_crowded, weights))
    ax = axes_for(ax)
    for model, job in jobs.items():
        assert isinstance(job.rows, (BinaryRows, ClassRows))
        given = job.rows.forecasts()
        binned = (
            _following(n_bins, given) if follows_data else binned_forecasts(n_bins, binning, given)
        )
        weight, x, y, n_rows = _points(*binned)
        style = next_style(ax, marker=True)
        style["markersize"] = 3
        style["label"] = entry(model, value=f"ECE {job.value:.3f}")
        ax.plot(x, y, **style)
        if design is not None:
            low, high = wilson(np.clip(y, 0, 1), n_rows, design.level)[:2]
            ax.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
            ax.vlines(x, low, high, color=style["color"], alpha=0.35, linewidth=0.8)
        sizes = 10 + 200 * weight / weight.sum()
        ax.scatter(x, y, sizes, color=style["color"], marker=style["marker"], zorder=3)
    reference_line(ax, [0, 1], [0, 1], "perfectly calibrated")
    _frame(ax, follows_data)
    if isinstance(job.rows, ClassRows) and len(job.rows.classes) > 2:
        return finish(ax, "Probability of the likeliest class", "Share that is right", "upper left")
    return finish(ax, "Predicted probability", "Observed share of positives", "upper left")


def _is_crowded(in_bins: Array) -> bool:
    return bool(in_bins.max() > _CROWDED * in_bins.sum())


def _following(n_bins: int, given: Forecasts) -> tuple[Array, Forecasts]:
    """Bins alike in their share of the rows plus their share of the rarer outcome, as predicted.

    Plain quantiles would put the few rows of high risk, and so most of the events, in one bin.
    """
    mean = float(np.average(given.probability, weights=given.weight))

    def stress(probability: Array) -> Array:
        risk = probability if mean <= 0.5 else 1 - probability
        stressed: Array = 1 + risk / max(min(mean, 1 - mean), np.finfo(float).eps)
        return stressed

    stressed = given._replace(weight=given.weight * stress(given.probability))
    bins, ordered = binned_forecasts(n_bins, "quantile", stressed)
    return bins, ordered._replace(weight=ordered.weight / stress(ordered.probability))


def _points(bins: Array, forecasts: Forecasts) -> tuple[Array, Array, Array, Array]:
    """Each filled bin's weight, mean probability, share of events and rows' worth, after Kish."""
    probability, happened, weight = forecasts
    sums = np.array([np.bincount(bins, weight * t) for t in (1, probability, happened, weight)])
    in_bin, predicted, observed, squares = sums[:, sums[0] > 0]
    return in_bin, predicted / in_bin, observed / in_bin, ratio(in_bin**2, squares)


def _frame(ax: "Axes", follows_data: bool) -> None:
    """Give both axes one scale, which holds the curves of any earlier call too."""
    curves = [line.get_xydata() for line in ax.get_lines() if line.get_gid() == "series"]
    points = np.concatenate(curves)
    low, high, risks = points.min(), points.max(), points[:, 0]
    least = max(risks.min(where=risks > 0, initial=1.0), _LEAST_ON_LOG * high)
    is_wide = np.median(risks) < 0.1 and high > _WIDE_RATIO * least
    if (follows_data and is_wide) or ax.get_xscale() == "symlog":
        # A bin without events lies at 0, which a plain log scale would lose.
        linear_below = 10 ** np.floor(np.log10(least))
        for set_scale in (ax.set_xscale, ax.set_yscale):
            set_scale("symlog", linthresh=linear_below, linscale=0.4)
        limits = (-0.2 * linear_below if low < linear_below else low / 1.5), min(1.5 * high, 1.2)
    elif follows_data and high > low:
        margin = 0.15 * (high - low)
        limits = max(low - margin, -margin / 6), min(high + margin, 1 + margin / 6)
    else:
        unit_square(ax)
        return
    ax.set(xlim=limits, ylim=limits)
