"""Which plots suit some predictions, for the HTML report and for the shell's --plot."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from .._core.label_rows import LabelRows
from .._engine.computing import demands_for
from .._engine.graded import Graded
from .._engine.tasks import Task
from .._inference.design import Design
from .._verbs.predictions import Predictions
from ._calibration import draw_calibration, has_band
from ._cases import scored
from ._confusion import MOST_CLASSES, draw_confusion
from ._curves import draw_precision_recall, draw_roc
from ._drawing import shorten
from ._grades import draw_grades, has_spread
from ._residuals import draw_residuals

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SQUARE, WIDE = (4.6, 3.9), 6.0
_MOST_NAMED_CLASSES = 12
_MOST_RANKED_CLASSES = 1000  # a curve for each token of a vocabulary would take many minutes
_RESIDUALS = (
    "Each dot is a row, and its height is how much too low the prediction was. The line is the "
    "mean error, and should stay near zero."
)
_GRADES = "How many of the questions got each grade. A few very poor ones can hide in a good mean."
_ROC = (
    "How many of the positives are found, for each rate of false alarms. The nearer to the top "
    "left, the better; the diagonal is guessing."
)
_PRECISION = (
    "How often an alarm is right (precision), for each share of the positives found (recall). "
    "The nearer to the top right, the better."
)
_CALIBRATION = "Whether a stated probability comes true that often."
_BAND = " Where the band misses the diagonal, the probabilities are off by more than chance."
_CONFUSION = "What each true class was predicted as. Only the diagonal is right."


class Picture(NamedTuple):
    """A plot that is yet to be drawn on some axes, its size in inches, and how to read it."""

    title: str
    caption: str
    draw: Callable[["Axes"], "Axes"]
    size: tuple[float, float] = SQUARE


def pictures_of(
    predictions: Predictions, tasks: dict[Hashable, Task], design: Design, leader: Hashable | None
) -> Iterator[Picture]:
    """The plots that suit every model as its task reads it, and any of the `leader` alone."""
    if any(own.problem.channels for own in tasks.values()):
        return
    problems = {name: own.problem.of_elements or own.problem for name, own in tasks.items()}
    first, kinds = next(iter(problems.values())), {own.prediction for own in problems.values()}
    if kinds == {"value"} and not any(problem.width for problem in problems.values()):
        yield Picture("Errors", _RESIDUALS, partial(draw_residuals, predictions), (WIDE, 3.9))
    graded = {name: own for name, own in tasks.items() if isinstance(own, Graded)}
    if has_spread(graded):
        yield Picture("The grades", _GRADES, partial(draw_grades, graded), (WIDE, 3.9))
    has_scores = kinds <= {"proba", "logit", "score"} and not first.has_soft_truth
    if has_scores and all(_ranks_cases(predictions, "auc", *named) for named in tasks.items()):
        yield Picture("ROC curve", _ROC, partial(draw_roc, predictions))
        if all(_ranks_cases(predictions, "average_precision", *named) for named in tasks.items()):
            draw = partial(draw_precision_recall, predictions)
            yield Picture("Precision and recall", _PRECISION, draw)
        if "score" not in kinds and first.has_one_label:
            caption = _CALIBRATION + _BAND * has_band(predictions, design)
            yield Picture("Calibration", caption, partial(draw_calibration, predictions, design))
    problem = problems.get(leader)
    if problem and problem.has_one_label and problem.rule not in (None, "nearest"):
        alone = predictions._replace(models={leader: predictions.models[leader]})
        rows = scored(alone, "accuracy")[leader].rows
        assert isinstance(rows, LabelRows)
        if len(rows.classes) <= MOST_CLASSES:
            title = of_model("Confusion matrix", leader, len(tasks))
            size = SQUARE if len(rows.classes) <= _MOST_NAMED_CLASSES else (8.0, 7.2)
            yield Picture(title, _CONFUSION, partial(draw_confusion, alone), size)


def of_model(title: str, name: Hashable, n_models: int) -> str:
    """The title of a picture that shows only one model."""
    return title if n_models == 1 else f"{title} of {shorten(name)}"


def _ranks_cases(predictions: Predictions, metric: str, name: Hashable, task: Task) -> bool:
    """Curves need a positive class. How one column of many ranks depends on the scores' kind."""
    problem, is_of_rows = task.problem.of_elements or task.problem, not task.problem.of_elements
    if not is_of_rows and problem.width > _MOST_RANKED_CLASSES:
        return False
    if problem.task == "binary" and is_of_rows:
        with suppress(ValueError):  # AUC of two columns needs none, but precision does
            return bool(predictions.task(name, demands_for(metric)))
        return False
    if problem.task == "binary":
        return problem.pos_label is not None
    if problem.task != "multiclass" or problem.prediction != "score" or problem.options.input:
        return True
    return is_of_rows and task.observations.predicted.scores.row_sums != "free"
