"""The one function that decides what the data means. docs/input.md states its rules."""

from dataclasses import replace

from .._base.messages import Advice, AmbiguousInputError, Option, joined, message_of, say
from .._base.typing import TaskName
from .._core.finish import ColumnNames
from .._inputs.indicators import reads_as_lists
from .._registry import resolve, with_first_defaults
from .composite import read_composite
from .demands import Demands, demands_of
from .doubts import contradictions, doubts_about, hint_for_error
from .facts import ArgumentFacts, Facts
from .graded import read_graded
from .one_label import read_one_label, rounded_ratings
from .options import Options
from .padding import under_conventions
from .problem import Prediction, Problem
from .score_classes import (
    check_predictions,
    has_threshold,
    kind_of_scores,
    predicts_greater,
    threshold_note,
    threshold_of,
)
from .soft_truth import read_soft_truth
from .tasks import (
    check_long_table,
    check_task,
    default_metrics,
    guess_task,
    has_amounts,
    implies_classes,
    read_ranking,
    refuse_ties,
    task_without_data,
)


def interpret(options: Options, facts: Facts, demands: Demands) -> Problem:
    """Settle the task, the classes, the kind of prediction and the rule from scores to labels.

    It reads no rows and issues no warning. It raises where the facts contradict the options or the
    metrics, and where they leave a question open that no later rows could settle.
    """
    demands = demands.by_code(options.class_names)
    if options.task == "graded":
        return read_graded(options, facts, demands)
    if options.is_composite:
        return read_composite(options, facts, demands, interpret)
    is_padded, is_one_hot = facts.truth.has_ignored, facts.one_hot_classes is not None
    if is_padded or is_one_hot:
        options = under_conventions(options, is_padded=is_padded, is_one_hot=is_one_hot)
    try:
        if facts.truth.is_soft:
            problem = read_soft_truth(options, facts, demands)
            return replace(problem, doubts=tuple(contradictions(problem, facts)))
        task = _task_of(options, facts, demands)
        may_become_amounts = _may_become_amounts(task, options, facts, demands)
        if task not in ("regression", "ranking"):
            demands = demands.of_classifier()
        check_task(task, options, demands)
        problem = _read(task, options, facts, demands)
        if may_become_amounts:
            problem = replace(problem, is_settled=False)
        if not demands.metrics and facts.prediction is not None:
            problem = _with_default_metrics(problem, facts, facts.prediction)
    except ValueError as error:
        if hint := hint_for_error(options, facts):
            raise AmbiguousInputError(joined([message_of(error), hint])) from None
        raise
    doubts = options.refuse(doubts_about(problem, facts))
    if options.input == "logit":
        doubts += tuple(contradictions(problem, facts))
    return replace(problem, doubts=doubts) if doubts and facts.is_complete else problem


def _task_of(options: Options, facts: Facts, demands: Demands) -> TaskName:
    if facts.is_long:
        check_long_table(options, demands)
        return "ranking"
    if not facts.has_scored_items:
        refuse_ties(options)
    if demands.rankings and facts.truth.classes is not None:  # gathered only beside class scores
        is_binary = facts.prediction is not None and facts.prediction.width == 2
        return options.task or ("binary" if is_binary else "multiclass")
    if task := task_without_data(options, demands):
        return task
    if has_amounts(options, facts, demands):
        return "regression"
    demands = demands.of_classifier()
    task = guess_task(options, facts, demands)
    if task == "binary" and len(rounded_ratings(options, facts, demands) or ()) > 2:
        return "multiclass"  # the declared scale has ratings that the truth happens to lack
    return task


def _read(task: TaskName, options: Options, facts: Facts, demands: Demands) -> Problem:
    width = 0 if facts.prediction is None else facts.prediction.width
    if task == "ranking":
        return read_ranking(options, facts, demands)
    if task == "regression":
        notes = (f"Outputs: {facts.truth.width}",) if facts.truth.width > 1 else ()
        columns = ColumnNames(facts.truth.columns, (facts.prediction or facts.truth).columns)
        return Problem(
            options,
            demands,
            task,
            "value",
            width,
            notes=notes,
            columns=columns,
            is_of_batch=not facts.is_complete,
        )
    if task == "multilabel":
        problem = _read_multilabel(options, facts, demands)
    else:
        problem = read_one_label(task, options, facts, demands)
    if not facts.is_complete and _may_become_lists(problem, facts):
        return replace(problem, is_settled=False)
    return problem


def _read_multilabel(options: Options, facts: Facts, demands: Demands) -> Problem:
    truth, prediction = facts.truth, facts.prediction or facts.truth
    labels_given = options.labels is not None
    has_lists = facts.likeness is not None and reads_as_lists(
        facts.likeness, labels_given=labels_given
    )
    if not (has_lists or truth.width):
        if truth.holds_collections:
            raise ValueError(
                f"{truth.name} holds a list of labels in each row, and {prediction.name} does not; "
                f"give it lists too, or pass {truth.name} as a 0/1 matrix."
            )
        template = (
            "{} has one label per row, but this needs multilabel input: a 0/1 matrix, or a list or "
            "set of labels per row.{}"
        )
        splitting = say(" To split texts into labels, pass {item_sep}.", item_sep=" ")
        raise ValueError(say(template, truth.name, "" if truth.is_numeric else Advice(splitting)))
    if facts.prediction is None:
        return Problem(options, demands, "multilabel", "label")
    kind: Prediction = "label"
    could_be_scores = not has_lists and prediction.container != "sparse"
    if could_be_scores and options.input != "label":
        if options.has_scores or demands.scores or not prediction.is_indicator:
            kind = kind_of_scores(options, prediction)
    elif options.has_scores and not options.source.has_scores:
        option = Option("input" if options.threshold is None else "threshold", is_bare=True)
        raise ValueError(say("{} has no meaning for predicted labels; leave it out.", option))
    check_predictions("multilabel", options, demands, prediction, has_scores=kind != "label")
    problem = Problem(options, demands, "multilabel", kind, prediction.width, has_lists)
    if not demands.labels:
        return problem
    if kind == "label":
        return replace(problem, rule="given")
    threshold = threshold_of(kind, options, prediction)
    notes = (threshold_note(kind, threshold),)
    return replace(problem, rule="threshold", threshold=threshold, notes=notes)


def _may_become_amounts(task: TaskName, options: Options, facts: Facts, demands: Demands) -> bool:
    """A truth of 0 and 1 so far is amounts if a later batch has a fraction or a third value."""
    if facts.is_complete or not demands.amounts or task == "regression" or options.task:
        return False
    return facts.truth.is_numeric and not implies_classes(options, demands)


def _may_become_lists(problem: Problem, facts: Facts) -> bool:
    """Rows such as [3], or [0, 1] and [1, 0], are lists of labels if a longer one follows."""
    options = problem.options
    if problem.has_lists or facts.likeness is None or problem.prediction != "label":
        return False
    if options.has_one_label or options.ignore_label is not None or problem.demands.scores:
        return False
    return not facts.truth.width or facts.likeness == "either"


def _with_default_metrics(problem: Problem, facts: Facts, prediction: ArgumentFacts) -> Problem:
    options, kind = problem.options, problem.prediction
    has_scores = kind in ("proba", "score", "logit")
    has_labels = not has_scores or problem.task == "multiclass" or has_threshold(kind, options)
    has_labels |= predicts_greater(problem.task, kind, options, prediction)
    # How one column of many ranks the rows depends on what the scores are.
    is_unranked = problem.width > 2 and prediction.row_sums == "free" and options.input is None
    names = default_metrics(
        problem.task,
        prediction,
        scores=has_scores and not is_unranked,
        probabilities=kind in ("proba", "logit"),
        labels=has_labels,
    )
    metrics = resolve(names)
    if options.has_first_rules:
        metrics = {key: with_first_defaults(found) for key, found in metrics.items()}
    # A default mean over records does not say, as a named one does, that the data is multilabel.
    problem = _read(problem.task, options, facts, demands_of(metrics)._replace(records=False))
    if is_unranked:
        note = say("Scores are not probabilities: for AUC, pass {input:logit} or {input:score}")
    elif has_labels:
        return problem
    else:
        why = "not probabilities" if options.input == "score" else "outside [0, 1]"
        note = say("Scores are {}: pass {threshold} for metrics of labels", why)
    return replace(problem, notes=(*problem.notes, note))
