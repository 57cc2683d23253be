"""What a plot draws: each model's rows, or of masks and sequences their elements."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from .._base.typing import Array, Data, Label
from .._base.warnings import warning_once
from .._core.score_rows import AnyScoreRows, IndicatorRows
from .._core.sorted_counts import SortedCounts
from .._core.sorting import sort_counts
from .._engine.classification import OneLabel
from .._engine.computing import compute, demands_for
from .._engine.elements import Elements
from .._engine.jobs import Job
from .._engine.tasks import Task
from .._inputs.errors import ArgumentError
from .._inputs.masks import Block, Masks, join_blocks
from .._reading.demands import Demands
from .._reading.observing_composite import as_observations, map_elements
from .._reading.options import WITHOUT_QUERIES, Declared, Source
from .._reading.problem import Problem
from .._registry import MetricLike
from .._results.formatting import case_of
from .._verbs.predictions import Predictions, as_predictions

_Part = TypeVar("_Part")

# Of masks with many classes, about this many scores are held at once.
_MOST_SCORES = 1 << 26
# The options that plots refuse, and why.
NOT_DRAWN = WITHOUT_QUERIES | {"box_format": "it is for boxes, which no plot draws"}
NOT_DRAWN |= {"scheme": "it is for entities, and this draws single tokens"}
ALL_THRESHOLDS = {"threshold": "it draws the scores, and turns none into labels"}


def to_draw(
    y_true: Data,
    given: Data,
    argument: str,
    sample_weight: Data,
    options: Declared,
    *,
    n_models: Literal["one", "any"] = "any",
    has_one_label: bool | None = None,
    takes_composite: bool = True,
) -> Predictions:
    """A plot's arguments. With `has_one_label` a matrix as the truth is one-hot."""
    if y_true is None:
        raise ArgumentError(
            "y_true is None, and this plot needs a truth. For rows that are already graded, draw "
            "the result of evaluate or compare with plot.intervals."
        )
    predictions = as_predictions(
        y_true,
        given,
        options,
        argument=argument,
        n_models=n_models,
        sample_weight=sample_weight,
        takes_composite=takes_composite,
    )
    source = Source(has_one_label=has_one_label)
    models = {
        name: model._replace(options=replace(model.options, source=source))
        for name, model in predictions.models.items()
    }
    return predictions._replace(models=models, query=None)  # a ranker's run is drawn row by row


def scored(predictions: Predictions, metric: MetricLike) -> dict[Hashable, Job]:
    """One metric on each model, with the checked cases behind it."""
    demands = demands_for(metric)
    with warning_once():
        return {name: _job(predictions, name, demands) for name in predictions.models}


def _job(predictions: Predictions, name: Hashable, demands: Demands) -> Job:
    run = predictions.scored_run(name)
    if demands.labels and run is not None:
        return predictions.job_of_rows(name, demands)  # the model's own labels, as in `pooled`
    task = _task(predictions, name, demands)
    with predictions.naming(name):
        cases = _elements(task, demands) if isinstance(task, Elements) else task
        return compute(cases, demands.metrics)[0]


def _task(predictions: Predictions, name: Hashable, demands: Demands) -> Task:
    """Masks that have been read for any metrics are not read again."""
    tasks, run = predictions.models[name].tasks, predictions.scored_run(name)
    if demands.probabilities and run is not None and run.kind == "score":
        raise ValueError(
            "This plot needs probabilities, and the run has margins; draw the oof_proba that "
            "calibrate makes of it."
        )
    is_read = tasks and isinstance(tasks[0], Elements)
    task = tasks[0] if is_read else predictions.task(name, demands)
    if task.problem.channels:
        raise ValueError(
            "The channels overlap or lack a background, so each is a binary mask with a plot of "
            "its own; pass one channel of both sides, as in masks[:, 0], without class_axis."
        )
    return task


def _elements(task: Elements, demands: Demands) -> Task:
    """Labels have been counted. Scores are laid end to end, and last only as long as the plot."""
    problem, masks = task.problem.of_elements, task.observations.contents
    if demands.labels or not isinstance(masks, Masks):
        problem, seen = task.labelled.problem, task.labelled.observations
    else:
        options = task.problem.options
        blocks = map_elements(lambda block, _: block, masks, options, options.ignore_label)
        seen = as_observations(join_blocks(blocks).cases, task.observations.weights)
    assert problem is not None
    return OneLabel(replace(problem, demands=demands), seen)


class ScoresByClass(NamedTuple):
    """Masks with scores for many classes, whose probabilities would be too large to hold whole."""

    task: Elements
    masks: Masks
    problem: Problem

    def in_blocks(self, work: Callable[[AnyScoreRows], _Part]) -> list[_Part]:
        """Apply `work` to the rows that the problem's one metric reads of each block."""
        (key,), options = self.problem.metrics, self.task.problem.options

        def of_block(block: Block, _: Array) -> list[_Part]:
            if not len(block.cases.true):
                return []
            weights = self.task.observations.weights.take(slice(block.first, None))
            seen = as_observations(block.cases, weights.take(slice(len(block.cases.lengths))))
            rows = OneLabel(self.problem, seen).rows(key)
            assert isinstance(rows, AnyScoreRows)
            return [work(rows)]

        parts = map_elements(of_block, self.masks, options, options.ignore_label)
        return [part for own in parts for part in own]

    def rankings(self) -> Iterator[tuple[Label, SortedCounts]]:
        """Each class against the rest, a few at a time."""
        weights, width = self.task.observations.weights, self.masks.width
        if weights.values is not None:
            of_blocks = self.in_blocks(lambda rows: rows.weights.of_rows(0))
            weights = weights._replace(values=np.concatenate(of_blocks))
        step = max(_MOST_SCORES * width // self.masks.size, 1)
        for start in range(0, width, step):
            parts = self.in_blocks(partial(_columns, slice(start, start + step)))
            for label in list(parts[0]):
                scores, marks = map(np.concatenate, zip(*(own.pop(label) for own in parts)))
                yield label, sort_counts(scores, marks.view(np.uint8), weights)


def _columns(chosen: slice, rows: AnyScoreRows) -> dict[Label, tuple[Array, Array]]:
    """Copies of some classes' scores and truth, so that the rest of the block can go."""
    ranked = rows.ranked()
    assert isinstance(ranked, IndicatorRows)
    columns = ranked.classes, ranked.scores.values.T, ranked.marks(slice(None)).T
    return {c: (s.copy(), m.copy()) for c, s, m in zip(*(own[chosen] for own in columns))}


def by_class(predictions: Predictions, metric: MetricLike) -> dict[Hashable, ScoresByClass]:
    """Every model's masks, if all have scores for more than two classes."""
    demands, found = demands_for(metric), {}
    with warning_once():
        for name in predictions.models:
            task = _task(predictions, name, demands)
            masks, problem = task.observations.contents, task.problem.of_elements
            if not (isinstance(task, Elements) and isinstance(masks, Masks) and masks.width > 2):
                return {}
            assert problem is not None
            found[name] = ScoresByClass(task, masks, replace(problem, demands=demands))
    return found


def case_in(predictions: Predictions) -> str:
    """What has been scored: each "row", "pixel" or "token"."""
    tasks = next(iter(predictions.models.values())).tasks
    return case_of(tasks[0].problem.task) if tasks else "row"
