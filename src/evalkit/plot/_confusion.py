"""The confusion matrix as a picture."""

import math
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np

from .._base.typing import Array, Data
from .._core.label_rows import LabelRows, MultilabelRows
from .._inputs.class_names import named
from .._inputs.containers import ordered_categories
from .._inputs.options import check_choice
from .._reading.options import Declared
from .._verbs.keywords import taking_options
from .._verbs.predictions import Predictions
from ._cases import NOT_DRAWN, case_in, scored, to_draw
from ._drawing import AS_TYPED, axes_for, finish, room_in, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CLASSES = 2_000
_MOST_WITH_NUMBERS, _MOST_TICKS = 20, 60
_FITTINGS = 2
_SCALES = {
    None: "{}s",
    "true": "Share of the true class",
    "pred": "Share of the predicted class",
    "all": "Share of all {}s",
}


@taking_options(NOT_DRAWN)
def confusion(
    y_true: Data,
    y_pred: Data,
    *,
    normalize: Literal["true", "pred", "all"] | None = None,
    sample_weight: Data = None,
    ax: "Axes | None" = None,
    **options: Unpack[Declared],
) -> "Axes":
    """Draw the confusion matrix, with the truth in rows and the accuracy in the title.

    There may be up to 2,000 classes, and the cells show their numbers for up to 20.

    Parameters
    ----------
    y_true : array-like of shape (n_rows,) or (n_rows, n_classes)
        Each row's true label, or a one-hot matrix. Or with `task` a mask or a sequence of labels,
        whose elements are counted.
    y_pred : array-like of shape (n_rows,) or (n_rows, n_classes), or CrossValidation
        One model's predicted labels, its scores for the positive class, or a column of scores for
        each class. Of more than two classes, the one with the highest score is predicted. A result
        of `cross_validate` brings the labels that its models predicted.
    normalize : {"true", "pred", "all"}, optional
        Show shares in place of counts: "true" of each true class, which is a row, "pred" of each
        predicted class, which is a column, and "all" of the whole.
    labels : array-like or dict, optional
        Every class, in the order to show, which is also that of any columns of scores. By default
        the classes are sorted, or shown in the order of an ordered categorical `y_true`. A dict
        from code to name has the names shown.
    sample_weight : array-like of shape (n_rows,), optional
        A weight for each row: finite, not negative and not all zero. A weight of 2 counts as the
        row twice. By default all rows count alike.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure whose size suits the number of classes.
    **options
        What the data means, such as `task`, `input`, `threshold` and `pos_label`.
        ``help()`` lists each.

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
    predictions = to_draw(
        y_true, y_pred, "y_pred", sample_weight, options, n_models="one", has_one_label=True
    )
    return draw_confusion(predictions, ax, normalize)


def draw_confusion(
    predictions: Predictions,
    ax: "Axes | None",
    normalize: Literal["true", "pred", "all"] | None = None,
) -> "Axes":
    (job,) = scored(predictions, "accuracy").values()
    options = job.task.problem.options
    order = options.listed_classes or ordered_categories(predictions.truth)
    assert isinstance(job.rows, (LabelRows, MultilabelRows))
    pairs = job.rows.pair_counts()
    is_complete = order and {*order, options.ignore_label} >= set(pairs.classes)
    pairs = pairs.select(order if is_complete else None)
    if (size := len(pairs.classes)) > MOST_CLASSES:
        raise ValueError(
            f"There are {size:,} classes, and a picture has room for {MOST_CLASSES:,}; merge some, "
            "or use classification_report."
        )
    matrix = pairs.matrix(normalize)
    scale = _SCALES[normalize].format(case_in(predictions)).capitalize()
    scale = "Weight" if normalize is None and predictions.weights is not None else scale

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
    names, room = list(map(shorten, named(pairs.classes, options.class_names))), math.inf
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
    angle = 90 if is_crowded else 0
    ax.set_xticks(places, names[::step], fontsize=size, rotation=angle, **AS_TYPED)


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
