"""The curves of a ranking: ROC, precision-recall and cumulative gains."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._base.typing import Array, Data, InputKind, Label, Numbers, TaskName
from .._core.score_rows import AnyScoreRows, BinaryRows
from .._core.sorted_counts import SortedCounts
from .._reading.options import Options, as_options
from ..probabilistic._areas import precision_area, roc_area
from ..probabilistic._operating_points import top_lift
from ._drawing import (
    GREY,
    LineStyle,
    axes_for,
    entry,
    finish,
    models_in,
    next_style,
    reference_line,
    thin,
    unit_square,
)
from ._reading import scored

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With more curves than this, only the weakest classes are named.
_MOST_NAMED, _WEAKEST_NAMED = 8, 4


class _Curve(NamedTuple):
    metric: str
    abbreviation: str
    area: Callable[[SortedCounts], Numbers]
    points: Callable[[Array, Array], tuple[Array, Array]]  # from the running tp and fp
    drawstyle: str


def _roc_points(tp: Array, fp: Array) -> tuple[Array, Array]:
    return np.append(0, fp / fp[-1]), np.append(0, tp / tp[-1])


def _precision_points(tp: Array, fp: Array) -> tuple[Array, Array]:
    precision = tp / (tp + fp)
    return np.append(0, tp / tp[-1]), np.append(precision[0], precision)


def _gain_points(tp: Array, fp: Array) -> tuple[Array, Array]:
    return np.append(0, (tp + fp) / (tp[-1] + fp[-1])), np.append(0, tp / tp[-1])


_GAINS = _Curve("lift@10%", "lift@10%", partial(top_lift, share=0.1), _gain_points, "default")
_ROC = _Curve("auc", "AUC", roc_area, _roc_points, "default")
# Steps, since the area under them is the average precision; straight lines would flatter it.
_PRECISION = _Curve("average_precision", "AP", precision_area, _precision_points, "steps-pre")


def roc(
    y_true: Data,
    y_score: Data,
    *,
    task: TaskName | None = None,
    input: InputKind | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the true against the false positive rate, with the AUC in the legend.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or for multilabel data a matrix of 0 and 1.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes), or dict of them
        The positive class's score, or a column of scores for each class. Multiclass and multilabel
        data get a curve for each class against the rest. Beyond eight curves the legend names only
        the four weakest classes, or with several models none. A dict of each model's name to its
        scores draws the models together.
    task : {"binary", "multiclass", "multilabel"}, optional
        Whether a row has one of two classes, one of many, or any number of labels. With the first
        two, a matrix as `y_true` is one-hot. By default the data tells.
    input : {"proba", "score", "logit"}, optional
        What the predictions are: probabilities, scores on any scale, or logits, which go through
        the sigmoid or, with a column for each class, the softmax. By default their values tell, and
        they are never taken for logits.
    pos_label : label, optional
        The positive one of two classes, whose score a single column holds. Not needed for 0/1,
        -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the predictions' columns. By default, the classes of `y_true`,
        sorted.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, are left out with their weights. By default
        none are. It is not for multilabel data.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. A dotted diagonal marks chance.

    See Also
    --------
    evalkit.roc_curve : The points of the curve, as arrays.
    evalkit.roc_auc_score : The area under it.
    evalkit.plot.precision_recall : Shows more where positives are rare.

    References
    ----------
    Fawcett (2006). An introduction to ROC analysis. Pattern Recognition Letters.

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.roc([0, 0, 1, 1], {"old": [0.1, 0.6, 0.5, 0.9], "new": [0, 1, 2, 3]})
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['old (AUC 0.750)', 'new (AUC 1.000)', 'chance']
    """
    options = as_options(
        task=task, input=input, pos_label=pos_label, labels=labels, ignore_label=ignore_label
    )
    ax, _ = _draw(_ROC, ax, y_true, y_score, sample_weight, options)
    reference_line(ax, [0, 1], [0, 1], "chance")
    return finish(ax, "False positive rate", "True positive rate", "lower right")


def precision_recall(
    y_true: Data,
    y_score: Data,
    *,
    task: TaskName | None = None,
    input: InputKind | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw precision against recall, with the average precision in the legend.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or for multilabel data a matrix of 0 and 1.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes), or dict of them
        The positive class's score, or a column of scores for each class. Multiclass and multilabel
        data get a curve for each class against the rest. Beyond eight curves the legend names only
        the four weakest classes, or with several models none. A dict of each model's name to its
        scores draws the models together.
    task : {"binary", "multiclass", "multilabel"}, optional
        Whether a row has one of two classes, one of many, or any number of labels. With the first
        two, a matrix as `y_true` is one-hot. By default the data tells.
    input : {"proba", "score", "logit"}, optional
        What the predictions are: probabilities, scores on any scale, or logits, which go through
        the sigmoid or, with a column for each class, the softmax. By default their values tell, and
        they are never taken for logits.
    pos_label : label, optional
        The positive one of two classes, whose score a single column holds. Not needed for 0/1,
        -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the predictions' columns. By default, the classes of `y_true`,
        sorted.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, are left out with their weights. By default
        none are. It is not for multilabel data.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. A dotted line marks chance, which is the share of positives.

    See Also
    --------
    evalkit.precision_recall_curve : The points of the curve, as arrays.
    evalkit.average_precision_score : The area under its steps.
    evalkit.plot.roc : Does not depend on how common the positives are.

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.precision_recall([0, 0, 0, 1], [0.1, 0.6, 0.2, 0.5])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['AP 0.500', 'chance (0.25)']
    """
    options = as_options(
        task=task, input=input, pos_label=pos_label, labels=labels, ignore_label=ignore_label
    )
    ax, shares = _draw(_PRECISION, ax, y_true, y_score, sample_weight, options)
    chance = float(np.mean(shares))
    of_what = ", mean of the classes" if len(shares) > 1 else ""
    reference_line(ax, [0, 1], [chance, chance], f"chance ({chance:.2g}{of_what})")
    return finish(ax, "Recall", "Precision", "upper right" if len(shares) > _MOST_NAMED else "best")


def gains(
    y_true: Data,
    y_score: Data,
    *,
    task: TaskName | None = None,
    input: InputKind | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the share of the positives that is found against the share of the rows that is taken.

    The rows are taken from the highest score down. The legend has the lift in the top tenth.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or for multilabel data a matrix of 0 and 1.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes), or dict of them
        The positive class's score, or a column of scores for each class. Multiclass and multilabel
        data get a curve for each class against the rest. Beyond eight curves the legend names only
        the four weakest classes, or with several models none. A dict of each model's name to its
        scores draws the models together.
    task : {"binary", "multiclass", "multilabel"}, optional
        Whether a row has one of two classes, one of many, or any number of labels. With the first
        two, a matrix as `y_true` is one-hot. By default the data tells.
    input : {"proba", "score", "logit"}, optional
        What the predictions are: probabilities, scores on any scale, or logits, which go through
        the sigmoid or, with a column for each class, the softmax. By default their values tell, and
        they are never taken for logits.
    pos_label : label, optional
        The positive one of two classes, whose score a single column holds. Not needed for 0/1,
        -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order of the predictions' columns. By default, the classes of `y_true`,
        sorted.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, are left out with their weights. By default
        none are. It is not for multilabel data.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. A dotted diagonal marks chance, and for binary data a dashed
        line marks a perfect ranking.

    See Also
    --------
    evalkit.lift_at_top : The lift in any top share of the rows.
    evalkit.recall_at_top : The height of the curve at one share.
    evalkit.plot.roc : Has the share of the negatives taken along the x-axis.

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.gains([0, 0, 0, 1], [0.1, 0.2, 0.3, 0.9])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['lift@10% 4.000', 'chance', 'perfect']
    """
    options = as_options(
        task=task, input=input, pos_label=pos_label, labels=labels, ignore_label=ignore_label
    )
    ax, shares = _draw(_GAINS, ax, y_true, y_score, sample_weight, options)
    reference_line(ax, [0, 1], [0, 1], "chance")
    if len(shares) == 1:
        reference_line(ax, [0, shares[0], 1], [0, 1, 1], "perfect", dashes="--")
    x_label = "Share of the rows, highest scores first"
    return finish(ax, x_label, "Share of the positives found", "lower right")


def _draw(
    curve: _Curve,
    ax: "Axes | None",
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    options: Options,
) -> tuple["Axes", list[float]]:
    """The axes, and each class's share of the rows."""
    jobs = scored(curve.metric, y_true, models_in(y_score, "y_score"), sample_weight, options)
    ax = axes_for(ax)
    for model, job in jobs.items():
        assert isinstance(job.rows, AnyScoreRows)
        rows = job.rows.ranked()
        if isinstance(rows, BinaryRows):
            rankings: dict[Hashable, SortedCounts] = {"": rows.sorted_counts()}
        else:
            rankings = dict(zip(rows.classes, rows.column_counts()))
        areas = {name: float(curve.area(counts)) for name, counts in rankings.items()}
        named = list(areas)
        if len(areas) > 1 and len(areas) * len(jobs) > _MOST_NAMED:
            weakest_first = sorted(areas, key=lambda n: np.nan_to_num(areas[n], nan=np.inf))
            named = weakest_first[:_WEAKEST_NAMED] if len(jobs) == 1 else []
        for name in named:
            label = entry(model, name, value=f"{curve.abbreviation} {areas[name]:.3f}")
            _plot(ax, curve, rankings[name], {**next_style(ax), "label": label})
        if len(areas) > 1:
            others = [counts for name, counts in rankings.items() if name not in named]
            mean = f"mean {curve.abbreviation} {job.value:.3f}"
            _plot_rest(ax, curve, others, model, mean, is_overlaid=len(jobs) > 1)
    unit_square(ax)
    return ax, [float(c.positive / (c.positive + c.negative)) for c in rankings.values()]


def _plot(ax: "Axes", curve: _Curve, counts: SortedCounts, style: LineStyle) -> None:
    x = y = np.empty(0)
    if not np.isnan(curve.area(counts)):
        _, positive, negative = counts.joined()
        x, y = thin(*curve.points(positive.cumsum(), negative.cumsum()))
    ax.plot(x, y, drawstyle=curve.drawstyle, **style)


def _plot_rest(
    ax: "Axes",
    curve: _Curve,
    rankings: list[SortedCounts],
    model: Hashable,
    mean: str,
    is_overlaid: bool,
) -> None:
    """The classes that are not named, as faint lines under one entry, and the mean of all."""
    if not rankings:
        ax.plot([], [], linestyle="", label=entry(model, value=mean), gid="summary")
        return
    style: LineStyle = next_style(ax) if is_overlaid else {"color": GREY, "gid": "summary"}
    what = f"{len(rankings):,} {'classes' if is_overlaid else 'others'}"
    style["linewidth"] = 1
    ax.plot([], [], label=entry(model, what, value=f"{mean} of all"), **style)
    faint: LineStyle = {**style, "gid": None, "linewidth": 0.7, "alpha": 0.5, "zorder": 1.5}
    for counts in rankings:
        _plot(ax, curve, counts, faint)
