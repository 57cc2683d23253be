"""The curves of a ranking: ROC, precision-recall and cumulative gains."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np

from .._base.typing import Array, Data, Label, Numbers
from .._core.finish import mean_of_defined
from .._core.score_rows import AnyScoreRows, BinaryRows
from .._core.sorted_counts import SortedCounts
from .._engine.computing import demands_for
from .._engine.jobs import Job
from .._reading.options import Declared
from .._verbs.keywords import taking_options
from .._verbs.predictions import Predictions
from ..probabilistic._areas import precision_area, roc_area
from ..probabilistic._operating_points import top_lift
from ._cases import ALL_THRESHOLDS, NOT_DRAWN, by_class, case_in, scored, to_draw
from ._drawing import (
    GREY,
    LineStyle,
    axes_for,
    entry,
    finish,
    next_style,
    reference_line,
    thin,
    unit_square,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# With more curves than this, only the weakest classes are named.
_MOST_NAMED, _WEAKEST_NAMED = 8, 4


class _Curve(NamedTuple):
    metric: str
    abbreviation: str
    area: Callable[[SortedCounts], Numbers]
    # From the running tp and fp, and the whole weight of the positives and of the negatives.
    points: Callable[[Array, Array, Numbers, Numbers], tuple[Array, Array]]
    drawstyle: str


class _Line(NamedTuple):
    """One class's curve, its area, and the class's share of the rows."""

    x: Array
    y: Array
    area: float
    share: float


def _roc_points(tp: Array, fp: Array, positive: Numbers, negative: Numbers) -> tuple[Array, Array]:
    return fp / negative, tp / positive


def _precision_points(tp: Array, fp: Array, positive: Numbers, _: Numbers) -> tuple[Array, Array]:
    start = int(tp[0] + fp[0] == 0)  # where nothing is taken yet, the first step's precision holds
    precision = tp[start:] / (tp + fp)[start:]
    return tp / positive, np.append(precision[:start], precision)


def _gain_points(tp: Array, fp: Array, positive: Numbers, negative: Numbers) -> tuple[Array, Array]:
    return (tp + fp) / (positive + negative), tp / positive


_GAINS = _Curve("lift@10%", "lift@10%", partial(top_lift, share=0.1), _gain_points, "default")
_ROC = _Curve("auc", "AUC", roc_area, _roc_points, "default")
# Steps, since the area under them is the average precision; straight lines would flatter it.
_PRECISION = _Curve("average_precision", "AP", precision_area, _precision_points, "steps-pre")


@taking_options(NOT_DRAWN, ALL_THRESHOLDS)
def roc(
    y_true: Data,
    y_score: Data,
    *,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
    **options: Unpack[Declared],
) -> "Axes":
    """Draw the true against the false positive rate, with the AUC in the legend.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or for multilabel data a matrix of 0 and 1. Or with `task` a mask or
        a sequence of labels, whose elements are pooled.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes), CrossValidation, or dict of them
        The positive class's score, or a column of scores for each class. Multiclass and multilabel
        data get a curve for each class against the rest. Beyond eight curves the legend names only
        the four weakest classes, or with several models none. A dict of each model's name to its
        scores draws the models together. A result of `cross_validate` stands for its `oof`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    **options
        What the data means, such as `task`, `input`, `pos_label` and `labels`.
        ``help()`` lists each.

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
    return draw_roc(to_draw(y_true, y_score, "y_score", sample_weight, options), ax)


def draw_roc(predictions: Predictions, ax: "Axes | None") -> "Axes":
    ax, _ = _draw(_ROC, predictions, ax)
    reference_line(ax, [0, 1], [0, 1], "chance")
    return finish(ax, "False positive rate", "True positive rate", "lower right")


@taking_options(NOT_DRAWN, ALL_THRESHOLDS)
def precision_recall(
    y_true: Data,
    y_score: Data,
    *,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
    **options: Unpack[Declared],
) -> "Axes":
    """Draw precision against recall, with the average precision in the legend.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or for multilabel data a matrix of 0 and 1. Or with `task` a mask or
        a sequence of labels, whose elements are pooled.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes), CrossValidation, or dict of them
        The positive class's score, or a column of scores for each class. Multiclass and multilabel
        data get a curve for each class against the rest. Beyond eight curves the legend names only
        the four weakest classes, or with several models none. A dict of each model's name to its
        scores draws the models together. A result of `cross_validate` stands for its `oof`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    **options
        What the data means, such as `task`, `input`, `pos_label` and `labels`.
        ``help()`` lists each.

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
    return draw_precision_recall(to_draw(y_true, y_score, "y_score", sample_weight, options), ax)


def draw_precision_recall(predictions: Predictions, ax: "Axes | None") -> "Axes":
    ax, shares = _draw(_PRECISION, predictions, ax)
    chance = float(np.mean(shares))
    of_what = ", mean of the classes" if len(shares) > 1 else ""
    reference_line(ax, [0, 1], [chance, chance], f"chance ({chance:.2g}{of_what})")
    return finish(ax, "Recall", "Precision", "upper right" if len(shares) > _MOST_NAMED else "best")


@taking_options(NOT_DRAWN, ALL_THRESHOLDS)
def gains(
    y_true: Data,
    y_score: Data,
    *,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
    **options: Unpack[Declared],
) -> "Axes":
    """Draw the share of the positives that is found against the share of the rows that is taken.

    The rows are taken from the highest score down. The legend has the lift in the top tenth.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or for multilabel data a matrix of 0 and 1. Or with `task` a mask or
        a sequence of labels, whose elements are pooled.
    y_score : array-like of shape (n_rows,) or (n_rows, n_classes), CrossValidation, or dict of them
        The positive class's score, or a column of scores for each class. Multiclass and multilabel
        data get a curve for each class against the rest. Beyond eight curves the legend names only
        the four weakest classes, or with several models none. A dict of each model's name to its
        scores draws the models together. A result of `cross_validate` stands for its `oof`.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    **options
        What the data means, such as `task`, `input`, `pos_label` and `labels`.
        ``help()`` lists each.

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
    predictions = to_draw(y_true, y_score, "y_score", sample_weight, options)
    ax, shares = _draw(_GAINS, predictions, ax)
    reference_line(ax, [0, 1], [0, 1], "chance")
    if len(shares) == 1:
        reference_line(ax, [0, shares[0], 1], [0, 1, 1], "perfect", dashes="--")
    x_label = f"Share of the {case_in(predictions)}s, highest scores first"
    return finish(ax, x_label, "Share of the positives found", "lower right")


def _draw(curve: _Curve, predictions: Predictions, ax: "Axes | None") -> tuple["Axes", list[float]]:
    """The axes, and each class's share of the rows."""
    rankings: dict[Hashable, Iterable[tuple[Label, SortedCounts]]] = {
        model: own.rankings() for model, own in by_class(predictions, curve.metric).items()
    } or {model: _rankings(job) for model, job in scored(predictions, curve.metric).items()}
    name_of = predictions.options(next(iter(rankings)), demands_for(curve.metric)).name_of
    models = {
        model: {name_of(label): _line(curve, counts) for label, counts in own}
        for model, own in rankings.items()
    }
    ax = axes_for(ax)
    for model, lines in models.items():
        named = list(lines)
        if len(lines) > 1 and len(lines) * len(models) > _MOST_NAMED:
            weakest_first = sorted(lines, key=lambda n: np.nan_to_num(lines[n].area, nan=np.inf))
            named = weakest_first[:_WEAKEST_NAMED] if len(models) == 1 else []
        for name in named:
            x, y, area, _ = lines[name]
            style = next_style(ax)
            style["label"] = entry(model, name, value=f"{curve.abbreviation} {area:.3f}")
            ax.plot(x, y, drawstyle=curve.drawstyle, **style)
        if len(lines) > 1:
            others = [line for name, line in lines.items() if name not in named]
            areas = np.array([line.area for line in lines.values()])
            mean = f"mean {curve.abbreviation} {mean_of_defined(areas):.3f}"
            _plot_rest(ax, curve, others, model, mean, is_overlaid=len(models) > 1)
    unit_square(ax)
    return ax, [line.share for line in lines.values()]


def _rankings(job: Job) -> Iterable[tuple[Label, SortedCounts]]:
    assert isinstance(job.rows, AnyScoreRows)
    if isinstance(rows := job.rows.ranked(), BinaryRows):
        return [("", rows.sorted_counts())]
    return zip(rows.classes, rows.column_counts())


def _line(curve: _Curve, counts: SortedCounts) -> _Line:
    x = y = np.empty(0)
    totals = counts.positive, counts.negative
    if not np.isnan(area := float(curve.area(counts))):
        # Piece by piece, since all the points at once would take ten times the scores' memory.
        pieces = (counts.outcomes_around(at)[:2] for at in range(len(counts.pieces)))
        points = (curve.points(np.asarray(tp), np.asarray(fp), *totals) for tp, fp in pieces)
        x, y = thin(*np.hstack([thin(*own, span=(0, 1)) for own in points]))
    return _Line(x, y, area, float(counts.positive / sum(totals)))


def _plot_rest(
    ax: "Axes", curve: _Curve, lines: list[_Line], model: Hashable, mean: str, is_overlaid: bool
) -> None:
    """The classes that are not named, as faint lines under one entry, and the mean of all."""
    if not lines:
        ax.plot([], [], linestyle="", label=entry(model, value=mean), gid="summary")
        return
    style: LineStyle = next_style(ax) if is_overlaid else {"color": GREY, "gid": "summary"}
    what = f"{len(lines):,} {'classes' if is_overlaid else 'others'}"
    style["linewidth"] = 1
    ax.plot([], [], label=entry(model, what, value=f"{mean} of all"), **style)
    faint: LineStyle = {**style, "gid": None, "linewidth": 0.7, "alpha": 0.5, "zorder": 1.5}
    for x, y, *_ in lines:
        ax.plot(x, y, drawstyle=curve.drawstyle, **faint)
