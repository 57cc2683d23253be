"""The confusion matrix as a picture."""

import math
from typing import TYPE_CHECKING, Literal

import numpy as np

from .._base.typing import Array, Data, InputKind, Label, TaskName
from .._core.label_rows import LabelRows, MultilabelRows
from .._inputs.containers import ordered_categories
from .._inputs.options import check_choice
from .._reading.options import Source, as_options
from ._drawing import AS_TYPED, axes_for, finish, room_in, shorten
from ._reading import scored

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CLASSES = 2_000
_MOST_WITH_NUMBERS, _MOST_TICKS = 20, 60
_FITTINGS = 2
_SCALES = {
    None: "Rows",
    "true": "Share of the true class",
    "pred": "Share of the predicted class",
    "all": "Share of all rows",
}


def confusion(
    y_true: Data,
    y_pred: Data,
    *,
    normalize: Literal["true", "pred", "all"] | None = None,
    task: TaskName | None = None,
    threshold: float | None = None,
    input: InputKind | None = None,
    pos_label: Label | None = None,
    labels: Data = None,
    ignore_label: Label | None = None,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the confusion matrix, with the truth in rows and the accuracy in the title.

    There may be up to 2,000 classes, and the cells show their numbers for up to 20.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or a one-hot matrix.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_classes)
        One model's predicted labels, its scores for the positive class, or a column of scores for
        each class. Of more than two classes, the one with the highest score is predicted.
    normalize : {"true", "pred", "all"}, optional
        Show shares in place of counts: "true" of each true class, which is a row, "pred" of each
        predicted class, which is a column, and "all" of the whole.
    task : {"binary", "multiclass"}, optional
        Whether a row has one of two classes or one of many. By default the data tells.
    threshold : float, optional
        For two classes, a score at or above it predicts the positive one. For logits it is a
        probability. By default 0.5 for probabilities and logits; other scores need one.
    input : {"label", "proba", "score", "logit"}, optional
        What the predictions are: labels, probabilities, scores on any scale, or logits, which go
        through the sigmoid or, with a column for each class, the softmax. By default their values
        tell, and they are never taken for logits.
    pos_label : label, optional
        The positive one of two classes, whose score a single column holds. Not needed for 0/1,
        -1/+1 or booleans.
    labels : array-like, optional
        Every class, in the order to show, which is also that of any columns of scores. By default
        the classes are sorted, or shown in the order of an ordered categorical `y_true`.
    ignore_label : label, optional
        Rows with this truth, such as the padding -100, are left out with their weights. By default
        none are.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure whose size suits the number of classes.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on. Colour follows the square root of a cell's value, so that
        errors show.

    See Also
    --------
    evalkit.confusion_matrix : The same counts, as an array.
    evalkit.classification_report : Each class's precision, recall and F1, for any number of
        classes.

    Examples
    --------
    >>> import evalkit as ek
    >>> ek.plot.confusion(["cat", "dog", "dog"], ["cat", "cat", "dog"]).get_title()
    'Accuracy 0.667'
    """
    check_choice("normalize", normalize, tuple(_SCALES))
    options = as_options(
        input=input,
        pos_label=pos_label,
        labels=labels,
        ignore_label=ignore_label,
        task=task,
        threshold=threshold,
        source=Source(has_one_label=True),
    )
    (job,) = scored("accuracy", y_true, {"": y_pred}, sample_weight, options).values()
    order = ordered_categories(y_true) if labels is None else options.listed_classes
    assert isinstance(job.rows, (LabelRows, MultilabelRows))
    pairs = job.rows.pair_counts()
    is_complete = order and {*order, job.task.problem.options.ignore_label} >= set(pairs.classes)
    pairs = pairs.select(order if is_complete else None)
    if (size := len(pairs.classes)) > MOST_CLASSES:
        raise ValueError(
            f"There are {size:,} classes, and a picture has room for {MOST_CLASSES:,}; merge some, "
            "or use classification_report."
        )
    matrix = pairs.matrix(normalize)
    scale = "Weight" if normalize is None and sample_weight is not None else _SCALES[normalize]

    side = min(4 + 0.14 * size, 11)
    ax = axes_for(ax, (side + 1, side))
    # On a linear scale the diagonal would wash out the errors, which are what one looks for.
    from matplotlib.colors import PowerNorm

    image = ax.imshow(matrix, cmap="Blues", norm=PowerNorm(0.5, 0, matrix.max()))
    ax.figure.colorbar(image, ax=ax, label=scale, shrink=0.8)
    ax.grid(False)
    ax.set_title(f"Accuracy {job.value:.3f}")
    finish(ax, "Predicted class", "True class", None)
    # The names take room from the matrix, which leaves less for each, so they are fitted twice.
    names, room = list(map(shorten, pairs.classes)), math.inf
    for _ in range(_FITTINGS):
        room = min(room, min(room_in(ax)) / size)  # points for each class
        _name_classes(ax, names, room)
    if size <= _MOST_WITH_NUMBERS:
        _write_numbers(ax, matrix, normalize is not None, room)
    return ax


def _name_classes(ax: "Axes", names: list[str], room: float) -> None:
    step = max(math.ceil(len(names) / _MOST_TICKS), math.ceil(7 / room))
    places, size = range(0, len(names), step), min(10, 0.72 * room * step)
    is_crowded = 0.65 * size * max(map(len, names)) > room * step
    ax.set_yticks(places, names[::step], fontsize=size, **AS_TYPED)
    ax.set_xticks(
        places, names[::step], fontsize=size, rotation=90 if is_crowded else 0, **AS_TYPED
    )


def _write_numbers(ax: "Axes", matrix: Array, are_shares: bool, room: float) -> None:
    if are_shares:
        form = ".2f"
    elif (matrix % 1).any() or matrix.max() >= 1e10:
        form = ".3g"
    else:
        form = ",.0f"
    size = min(11, 1.3 * room / max(len(format(value, form)) for value in matrix.flat))
    for (row, column), value in np.ndenumerate(matrix):
        # Under the square root, 0.36 of the greatest value is 0.6 of the way to the darkest blue.
        colour = "white" if value > 0.36 * matrix.max() else "black"
        text = format(value, form)
        ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
