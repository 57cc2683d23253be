"""The reliability diagram."""

from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple, Unpack

import numpy as np

from .._base.typing import Array, Data
from .._core.arithmetic import ratio
from .._core.intervals import wilson
from .._core.score_rows import BinaryRows, ClassRows, Forecasts
from .._engine.jobs import Job
from .._inference.design import Design, optional_design
from .._inputs.options import check_choice
from .._reading.options import Declared
from .._registry import Metric, metric
from .._verbs.keywords import taking_options
from .._verbs.predictions import Predictions
from ..probabilistic._calibration import Strategy, binned_forecasts
from ._cases import ALL_THRESHOLDS, NOT_DRAWN, ScoresByClass, by_class, case_in, scored, to_draw
from ._drawing import axes_for, entry, finish, next_style, reference_line, unit_square

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A bin of equal width hides what the model does once it has this share of the weight.
_CROWDED = 0.75
# From this ratio of the highest bin's risk to the lowest's, linear axes pile the low ones up.
_WIDE_RATIO = 30
# Lower risks than this share of the highest are drawn on a linear stretch, which reaches 0.
_LEAST_ON_LOG = 1e-4


class _Points(NamedTuple):
    """Each filled bin's weight, mean probability, share of events and rows' worth, after Kish."""

    weight: Array
    x: Array
    y: Array
    n_rows: Array


@taking_options(NOT_DRAWN, ALL_THRESHOLDS)
def calibration(
    y_true: Data,
    y_proba: Data,
    *,
    n_bins: int = 10,
    strategy: Literal["auto", "uniform", "quantile"] = "auto",
    ci: float | None = 0.95,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
    **options: Unpack[Declared],
) -> "Axes":
    """Draw how often things happen against their probability, with the ECE in the legend.

    A marker's size shows its bin's share of the rows, and a band how far chance could move it.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or a one-hot matrix. Or with `task` a mask or a sequence of labels,
        whose elements are pooled.
    y_proba : array-like of shape (n_rows,) or (n_rows, n_classes), CrossValidation, or dict of them
        The positive class's probability, or a column for each class. With more than two classes,
        each row's highest is judged. A dict of each model's name to its probabilities draws the
        models together. A result of `cross_validate` stands for its `oof`.
    n_bins : int, default 10
        The number of bins of probability, up to 10,000. An empty bin is not drawn.
    strategy : {"auto", "uniform", "quantile"}, default "auto"
        "uniform" gives bins of equal width, and "quantile" bins of about equal weight. Equal
        probabilities always share a bin. "auto" is "uniform", unless over three quarters of some
        model's weight would then share one bin, as with rare events. Its bins then follow the rows
        and the events expected of them, and the axes fit the bins, on a log scale if they span
        orders of magnitude. Its ECE is always that of the uniform bins. Masks and sequences, whose
        elements fill every bin, get uniform ones.
    ci : float or None, default 0.95
        The level of the band, which joins each bin's Wilson interval. None draws no band. Nor is
        there one for masks, sequences or a run with groups or times, whose cases are not
        independent.
    input : {"proba", "logit"}, optional
        What the predictions are: probabilities, or logits, which go through the sigmoid or, with a
        column for each class, the softmax. By default they must be probabilities.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    **options
        What the data means, such as `task`, `pos_label` and `labels`. ``help()`` lists each.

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
    design = optional_design(ci, "auto", 2, 0)
    check_choice("strategy", strategy, ("auto", "uniform", "quantile"))
    predictions = to_draw(y_true, y_proba, "y_proba", sample_weight, options, has_one_label=True)
    return draw_calibration(predictions, design, ax, n_bins, strategy)


def draw_calibration(
    predictions: Predictions,
    design: Design | None,
    ax: "Axes | None",
    n_bins: int = 10,
    strategy: Strategy | Literal["auto"] = "auto",
) -> "Axes":
    """Draw each model's reliability, with a band if the rows are independent."""
    binning: Strategy = "uniform" if strategy == "auto" else strategy
    ece, follows_data = metric("ece", n_bins=n_bins, strategy=binning), False
    curves: dict[Hashable, tuple[float, _Points]]
    if binning == "uniform" and (masks := by_class(predictions, ece)):
        curves, is_of_many = {model: _of_blocks(own, ece) for model, own in masks.items()}, True
    else:
        jobs = scored(predictions, ece)
        first = next(iter(jobs.values()))
        design = design and predictions.design(design, first.task, None, None)
        is_of_many = isinstance(first.rows, ClassRows) and len(first.rows.classes) > 2
        if strategy == "auto" and n_bins > 1 and case_in(predictions) == "row":
            in_bins = (job.summary.weight for job in jobs.values())
            follows_data = any(own.max() > _CROWDED * own.sum() for own in in_bins)
        binned = partial(binned_forecasts, n_bins, binning)
        binned = partial(_following, n_bins) if follows_data else binned
        curves = {
            model: (job.value, _points(_sums(*binned(_forecasts(job)))))
            for model, job in jobs.items()
        }
    ax = axes_for(ax)
    for model, (value, (weight, x, y, n_rows)) in curves.items():
        style = next_style(ax, marker=True)
        style["markersize"] = 3
        style["label"] = entry(model, value=f"ECE {value:.3f}")
        ax.plot(x, y, **style)
        if design is not None and has_band(predictions, design):
            low, high = wilson(np.clip(y, 0, 1), n_rows, design.level)[:2]
            ax.fill_between(x, low, high, color=style["color"], alpha=0.15, linewidth=0)
            ax.vlines(x, low, high, color=style["color"], alpha=0.35, linewidth=0.8)
        sizes = 10 + 200 * weight / weight.sum()
        ax.scatter(x, y, sizes, color=style["color"], marker=style["marker"], zorder=3)
    reference_line(ax, [0, 1], [0, 1], "perfectly calibrated")
    _frame(ax, follows_data)
    if is_of_many:
        return finish(ax, "Probability of the likeliest class", "Share that is right", "upper left")
    return finish(ax, "Predicted probability", "Observed share of positives", "upper left")


def has_band(predictions: Predictions, design: Design) -> bool:
    """Whether the cases are independent, as Wilson's interval takes them to be."""
    return design.clusters is None and case_in(predictions) == "row"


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


def _forecasts(job: Job) -> Forecasts:
    assert isinstance(job.rows, (BinaryRows, ClassRows))
    return job.rows.forecasts()


def _of_blocks(masks: ScoresByClass, ece: Metric) -> tuple[float, _Points]:
    """The ECE and the points, from bins of equal width, whose sums add up over the blocks."""
    plan = masks.problem.plan(ece)[0]
    parts = masks.in_blocks(plan.reduce)
    weight, predicted, observed = bins = parts[0]._make(np.sum(parts, 0))
    return float(plan.finish(bins)), _points(np.array([weight, predicted, observed, weight]))


def _sums(bins: Array, forecasts: Forecasts) -> Array:
    probability, happened, weight = forecasts
    return np.array([np.bincount(bins, weight * t) for t in (1, probability, happened, weight)])


def _points(sums: Array) -> _Points:
    """From each bin's weight, and its weighted sums of the probabilities, events and weights."""
    in_bin, predicted, observed, squares = sums[:, sums[0] > 0]
    return _Points(in_bin, predicted / in_bin, observed / in_bin, ratio(in_bin**2, squares))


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
