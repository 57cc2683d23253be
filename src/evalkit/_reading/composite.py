"""The tasks in which a row is an image or a sequence: when they apply, and what they refuse."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .._base.typing import Data, TaskName
from .._inputs.box_rows import holds_boxes
from .._inputs.labels import check_comparable
from .._registry import resolve
from .channels import read_channels
from .demands import Demands, demands_of
from .elements import has_elements, options_of_elements, with_padding
from .entities import (
    check_entity_options,
    check_tags,
    default_of_tokens,
    implies_tags,
    with_tags_seen,
)
from .facts import Facts
from .graded import settle_graded
from .mask_doubts import doubts_about_masks, lone_class_warning
from .options import COMPOSITE_ROWS, Options
from .problem import Problem
from .shifting import SHIFTED, check_shift_option, implies_sequences, metrics_of_language
from .tasks import check_task, query_for_other_task, refuse_ties

_OF_COCO = (
    "box_ap box_ap50 box_ap75 box_ap_small box_ap_medium box_ap_large "
    "box_ar1 box_ar10 box_ar100 box_ar_small box_ar_medium box_ar_large"
)
DEFAULT_METRICS: dict[TaskName, list[str]] = {
    "segmentation": ["iou", "dice", "accuracy"],
    "tokens": ["accuracy", "precision", "recall", "f1"],
    "detection": _OF_COCO.split(),
}


def settle_composite(
    options: Options, demands: Demands, y_true: Data = None
) -> tuple[Options, Demands]:
    """The options and the demands, with any composite task that they imply and its default metrics.

    That comes before the data is read, since such rows are reduced as they are read.
    """
    task = options.task
    check_entity_options(options, demands)
    if demands.grades or task == "graded":
        return settle_graded(options, demands)
    if task is None and (demands.boxes or options.box_format != "xyxy" or holds_boxes(y_true)):
        task = "detection"
    elif task is None and (
        implies_tags(options, demands, y_true) or implies_sequences(options, demands)
    ):
        task = "tokens"
    elif task is None and (demands.masks or options.class_axis is not None):
        task = "segmentation"
    if options.box_format != "xyxy" and task != "detection":
        raise ValueError(f"box_format has no meaning with task={task!r}; leave it out.")
    check_shift_option(task, options, demands)
    if task is None or task not in COMPOSITE_ROWS:
        if options.class_axis is not None:
            raise ValueError(f"class_axis has no meaning with task={task!r}; leave it out.")
        if demands.masks:
            raise ValueError(
                f"iou and dice are for masks, but task is {task!r}; ask for 'jaccard' and 'f1', or "
                "pass task='segmentation'."
            )
        return options, demands
    options = replace(options, task=task)
    if not demands.metrics:
        names = DEFAULT_METRICS[task] if options.shift is None else metrics_of_language(options)
        demands = demands_of(resolve(names, takes_composite=True))
        if task == "tokens" and not options.shift:
            demands = default_of_tokens(options, demands)
    check_task(task, options, demands)
    _check_own_options(options, demands)
    return options, demands


def _check_own_options(options: Options, demands: Demands) -> None:
    refuse_ties(options)
    for key, metric in demands.metrics.items():
        if not metric._record.is_composite:
            if metric._plan is not None and metric._plan.is_per_record:
                raise ValueError(
                    f"{key} is for multilabel rows; for the mean over the "
                    f"{COMPOSITE_ROWS[options.task]}s ask for \"dice(average='samples')\"."
                )
            continue
        for name in metric._record.options_of_data & metric._options.keys():
            if not np.array_equal(metric._options[name], options.declared()[name]):
                raise ValueError(
                    f"{name} is of the data, which all the metrics share; pass it beside them, and "
                    f"not within {key}."
                )


def refuse_query(options: Options, query: Data) -> None:
    """Refuse `query` beside composite rows, which are no long table."""
    if query is not None:
        raise query_for_other_task(options)


def read_composite(
    options: Options,
    facts: Facts,
    demands: Demands,
    read_rows: Callable[[Options, Facts, Demands], Problem],
) -> Problem:
    """The reading. `read_rows` gives that of masks' and sequences' elements, as plain rows."""
    task = options.task
    assert task is not None
    if task == "detection":
        check_box_labels(facts)
        return Problem(options, demands, task, "boxes")
    if facts.truth.n_channels:
        return read_channels(options, facts, demands, partial(read_composite, read_rows=read_rows))
    declared, (options, facts) = options, with_padding(options, facts)
    if not has_elements(options, facts):
        return Problem(options, demands, task, "label")
    demands = with_tags_seen(demands, facts)
    check_tags(options, facts, demands)
    own = read_rows(options_of_elements(options, facts, demands), facts, demands)
    doubts = options.refuse(doubts_about_masks(options, facts, own))
    return Problem(
        options,
        demands,
        task,
        own.prediction,
        threshold=own.threshold,
        notes=(SHIFTED, *own.notes) if options.shift else own.notes,
        doubts=(*own.doubts, *doubts, *lone_class_warning(declared, facts)),
        of_elements=own,
        may_be_one_image=facts.truth.may_be_one_image,
    )


def check_box_labels(facts: Facts) -> None:
    """Refuse text on one side and numbers on the other."""
    assert facts.prediction is not None
    true, found = facts.truth.classes, facts.prediction.classes
    if true is not None and found is not None:
        check_comparable([true.lowest], [found.lowest], (facts.truth.name, facts.prediction.name))
