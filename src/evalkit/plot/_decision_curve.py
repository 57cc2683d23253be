"""Net benefit against the threshold."""

from typing import TYPE_CHECKING

import numpy as np

from .._core.score_rows import AnyScoreRows, BinaryRows
from .._problem.options import Source, as_options
from .._typing import Data, InputKind, Label
from ..probabilistic._benefit import harm_of_false_alarm
from ._drawing import axes_for, entry, finish, models_in, next_style, reference_line
from ._reading import scored

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_THRESHOLDS = np.arange(500) / 500


def decision_curve(
    y_true: Data,
    y_proba: Data,
    *,
    input: InputKind | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw Vickers' decision curve: the net benefit of acting at each threshold of risk.

    A model is of use at the thresholds where it lies above both acting on all and acting on none.

    Parameters
    ----------
    y_true : array-like
        One of two labels for each row.
    y_proba : array-like, or dict of model to array-like
        The positive class's probability, or both classes'.
    input : {"proba", "logit"}, optional
        What the predictions are. By default their values tell, and they are never taken for logits.
    pos_label : label, optional
        The positive one of two classes. Not needed for 0/1, -1/+1 or booleans.
    labels : array-like, optional
        The class of each column. By default, the classes of `y_true`, sorted.
    ignore_label : label, optional
        Rows with this truth are left out.
    sample_weight : array-like, optional
        A non-negative weight for each row.
    ax : matplotlib Axes, optional
        Where to draw; by default a new figure.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.decision_curve([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.9])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['model', 'act on all', 'act on none']
    """
    options = as_options(
        input=input,
        pos_label=pos_label,
        labels=labels,
        ignore_label=ignore_label,
        source=Source(has_one_label=True),
    )
    jobs = scored("net_benefit", y_true, models_in(y_proba, "y_proba"), sample_weight, options)
    ax, harm, highest = axes_for(ax), harm_of_false_alarm(_THRESHOLDS), 0.0
    for model, job in jobs.items():
        assert isinstance(job.rows, AnyScoreRows)
        rows = job.rows.ranked()
        assert isinstance(rows, BinaryRows)
        scores, positive, negative = rows.sorted_counts().joined()
        n_reached = np.searchsorted(-scores.astype(np.float64), -_THRESHOLDS, side="right")
        whole = positive.sum() + negative.sum()
        tp, fp = (np.append(0, side.cumsum())[n_reached] / whole for side in (positive, negative))
        ax.plot(_THRESHOLDS, tp - fp * harm, label=entry(model) or "model", **next_style(ax))
        highest = max(highest, float(scores[0]))
    share = float(tp[0])
    of_all = (share - (1 - share) * np.asarray(harm)).tolist()
    reference_line(ax, _THRESHOLDS.tolist(), of_all, "act on all", dashes="--")
    reference_line(ax, [0, 1], [0, 0], "act on none")
    # Far below zero nobody would act, and above the highest risk nobody is acted on.
    top = share or 1.0
    ax.set(xlim=(0, min(1.1 * max(highest, share, 0.01), 1)), ylim=(-0.25 * top, 1.1 * top))
    return finish(ax, "Threshold of risk", "Net benefit", "upper right")
