"""What `y` is, settled before any fit so that a mistake costs no training time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._base.typing import Array, Data, Label, TaskName
from ..._base.warnings import held_back
from ..._engine.computing import read
from ..._inputs.classes import standard_pair
from ..._inputs.column_names import chosen_names, in_column_order
from ..._inputs.containers import ordered_categories
from ..._inputs.numbers import checked_range
from ..._inputs.tables import length_of
from ..._reading.demands import Demands
from ..._reading.estimators import Model, gives_scores, kind_of
from ..._reading.gathering import facts_of_truth
from ..._reading.interpret import interpret
from ..._reading.model_outputs import check_detector, refuse_padding
from ..._reading.observations import observe
from ..._reading.options import Options
from ..._reading.problem import Problem
from ..._reading.tasks import implies_classes, may_rank_classes, task_without_data


class Target(NamedTuple):
    """`options` has all that is known beforehand of the model's outputs.

    `classes` are those of the score columns, and `positive` is None until something names it.
    """

    options: Options
    task: TaskName
    model_kind: str | None
    strata: Array
    classes: list[Label] | None = None
    positive: Label | None = None
    seen: Sequence[Label] = ()  # the class of each stratum
    is_one_hot: bool = False
    is_long: bool = False  # each row is an item of some query
    columns: list[str] | None = None  # the names of those of y
    levels: list[Label] | None = None  # of an ordered categorical
    may_be_counts: bool = False  # only the look of its numbers says whether they are classes
    needs_both_columns: bool = False  # of scores, since one would be of an unnamed class

    def as_regression(self) -> "Target":
        options = replace(self.options, task="regression")
        return Target(options, "regression", self.model_kind, np.zeros_like(self.strata))

    def classes_in(self, rows: Array) -> dict[Label, None]:
        """The classes that occur in some rows, in sorted order."""
        codes = np.bincount(self.strata[rows]).nonzero()[0].tolist() if self.seen else []
        return dict.fromkeys(self.seen[code] for code in codes)


def read_grades(
    y: Data, query: Data, weights: Data, model: Model, options: Options, demands: Demands
) -> Target:
    """Interpret `y` as a long table's grades, with whatever `evaluate` would refuse of them."""
    scores = np.zeros(length_of(y, "y"))
    with held_back():
        task = read(y, scores, weights, options, demands, ("y", "y"), query=query)
    options = replace(options, input=None)  # only the order of the scores is read
    if (kind := kind_of(model)) != "classifier":
        return Target(options, "ranking", kind, scores.astype(np.uint8), is_long=True)
    seen, codes = task.observations.true.coded
    return Target(options, "ranking", kind, codes, seen=seen, is_long=True)


def read_target(y: Data, model: Model, options: Options, demands: Demands) -> Target:
    """Interpret `y` with what the model says of itself."""
    kind = kind_of(model)
    options = _with_model(options, demands, kind)
    observations = observe(y, y, None, options, ("y", "y"))
    true, one_stratum = observations.true, np.zeros(observations.n_rows, np.uint8)
    is_ranking = task_without_data(options, demands) == "ranking"
    if true.container in ("ragged", "sets", "dicts") and not is_ranking:
        raise ValueError(
            "y holds a collection in each row; pass multilabel data as a 0/1 matrix, or for "
            "ranked lists name a metric such as 'map@10'."
        )
    facts = facts_of_truth(observations, options, demands)
    either = None
    try:
        problem = interpret(options, facts, demands)
    except ValueError:
        if facts.truth.classes is None:
            raise
        # The error's advice, ignore_label, would leave padding in the training rows.
        refuse_padding(facts.truth.classes.sorted(), options, "y")
        if (either := _without_positive(y, observations.n_rows, model, options, demands)) is None:
            raise
        problem = either
    if problem.task == "regression":
        checked_range(true.numbers, "y")
    if problem.task == "multilabel":
        _ = true.targets  # refuses what is no indicator
        if kind == "classifier":  # it was fitted to each column by itself
            options = replace(options, source=options.source._replace(has_one_label=False))
    is_declared = options.task is not None or implies_classes(options, demands)
    is_open = not (is_declared or demands.metrics or facts.truth.width or _is_categorical(y))
    may_be_counts = is_open and facts.truth.is_numeric and problem.task != "binary"
    if not problem.has_one_label:
        target = Target(options, problem.task, kind, one_stratum, columns=chosen_names(y))
        return target._replace(may_be_counts=may_be_counts and problem.task == "regression")

    seen, one_hot_classes = true.coded.classes, observations.one_hot_classes
    classes = options.labels or one_hot_classes or standard_pair(seen) or seen
    if one_hot_classes:  # a model's outputs follow the columns that it was fitted on
        classes = in_column_order(classes, chosen_names(y), options.class_names)
    if len(classes) < 2:
        raise ValueError(f"y holds only {classes[0]!r}; a classifier needs two classes or more.")
    check_detector(model, seen, options)
    if is_declared:
        options = replace(options, source=options.source._replace(classes=classes))
    return Target(
        options,
        problem.task,
        kind,
        true.coded.codes,
        classes,
        problem.pos_label if either is None else None,
        seen,
        is_one_hot=one_hot_classes is not None,
        columns=chosen_names(y),
        levels=ordered_categories(y),
        may_be_counts=may_be_counts,
        needs_both_columns=either is not None,
    )


def _is_categorical(y: Data) -> bool:
    return str(getattr(y, "dtype", getattr(y, "type", ""))).startswith(("category", "dictionary"))


def _without_positive(
    y: Data, n_rows: int, model: Model, options: Options, demands: Demands
) -> Problem | None:
    """The reading of two classes with a column of scores each, if it needs no positive one."""
    if options.pos_label is not None or not (gives_scores(model) or kind_of(model) is None):
        return None
    try:
        with held_back():
            problem = read(y, np.full((n_rows, 2), 0.5), None, options, demands).problem
    except ValueError:
        return None
    return problem if problem.task == "binary" else None


def _with_model(options: Options, demands: Demands, kind: str | None) -> Options:
    if options.task is None and kind == "classifier" and may_rank_classes(options, demands):
        return replace(options, task="multiclass")
    if options.task is not None or demands.rankings:
        return options
    if kind == "classifier":
        return replace(options, source=options.source._replace(is_classifier=True))
    is_regression = kind == "regressor" and not implies_classes(options, demands)
    return replace(options, task="regression") if is_regression else options
