"""Net benefit against the threshold."""

from typing import TYPE_CHECKING, Unpack

import numpy as np

from .._base.typing import Data
from .._core.score_rows import AnyScoreRows, BinaryRows
from .._reading.options import Declared
from .._verbs.keywords import taking_options
from ..probabilistic._benefit import harm_of_false_alarm
from ._cases import ALL_THRESHOLDS, NOT_DRAWN, scored, to_draw
from ._drawing import axes_for, entry, finish, next_style, reference_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_THRESHOLDS = np.arange(500) / 500


@taking_options(NOT_DRAWN, ALL_THRESHOLDS)
def decision_curve(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
    **options: Unpack[Declared],
) -> "Axes":
    """Draw Vickers' decision curve: the net benefit of acting at each threshold of risk.

    A model is of use at the thresholds where it lies above both acting on all and acting on none.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,)
        Each row's true label, which is one of two classes. Or with `task` a mask or a sequence of
        such labels, whose elements are pooled.
    y_proba : array-like of shape (n_rows,) or (n_rows, 2), CrossValidation, or dict of them
        The positive class's probability, or a column for each class. A dict of each model's name to
        its probabilities draws the models together. A result of `cross_validate` stands for its
        `oof`.
    input : {"proba", "logit"}, optional
        What the predictions are: probabilities, or logits, which go through the sigmoid or, with a
        column for each class, the softmax. By default they must be probabilities.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.
    **options
        What the data means, such as `task`, `pos_label` and `labels`.
        ``help()`` lists each.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. Grey lines mark acting on all and acting on none.

    See Also
    --------
    evalkit.net_benefit : The value at one threshold.
    evalkit.plot.calibration : Shows whether the probabilities can be read as risks.
    evalkit.plot.thresholds : Draws other metrics against the threshold.

    References
    ----------
    Vickers and Elkin (2006). Decision curve analysis: a novel method for evaluating prediction
    models. Medical Decision Making.

    Examples
    --------
    >>> import evalkit as ek
    >>> ax = ek.plot.decision_curve([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.9])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['model', 'act on all', 'act on none']
    """
    predictions = to_draw(y_true, y_proba, "y_proba", sample_weight, options, has_one_label=True)
    jobs = scored(predictions, "net_benefit")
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
