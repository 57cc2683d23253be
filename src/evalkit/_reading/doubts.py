"""Readings that are right for some callers and wrong for others. Each names what settles it.

Until the facts are complete, a doubt counts only where no later batch could remove it.
"""

from collections.abc import Iterator

from .._base.messages import Advice, say
from .._base.typing import Label, TaskName
from .._inputs.classes import PADDING, are_codes_beside_padding
from .._inputs.column_names import classes_of_columns
from .._inputs.errors import listing
from .._inputs.indicators import LIKE_TAGS
from .._inputs.numbers import as_number
from .._registry import Metric
from .facts import ArgumentFacts, Facts
from .options import Options
from .padding import doubt_of_padded_rows, padding_hint
from .problem import Problem

# So many logits do not all fall within [0, 1] by chance.
ROWS_TO_TELL = 20


def doubts_about(problem: Problem, facts: Facts) -> Iterator[str]:
    """What keeps a reading from being the only sensible one."""
    if facts.truth.classes is not None or facts.truth.has_ignored:
        yield from _padding(problem, facts)
    if (prediction := facts.prediction) is None:
        return
    for side in (facts.truth, prediction):
        if side.are_columns_reordered:
            yield (
                f"The columns of {side.name} come in another order in some batches; select them in "
                "one order for all."
            )
    if problem.has_one_label and prediction.width:
        yield from _order_of_categories(problem, facts, prediction)
        yield from _rows_of_unknown_scale(problem, facts, prediction)
    elif problem.has_one_label:
        yield from _hard_probabilities(problem, facts, prediction)
        yield from _one_column_read_both_ways(problem, prediction)
    elif problem.task == "multilabel":
        yield from _one_hot_truth(problem, facts, prediction)
        yield from _lists_that_are_no_sets(problem, facts)
    elif problem.task == "regression" and facts.truth.are_like_batches and facts.is_complete:
        yield from _batches_of_numbers(problem, facts)


def contradictions(problem: Problem, facts: Facts) -> Iterator[str]:
    """The warnings for data that seems to contradict an option, which is followed all the same."""
    if (prediction := facts.prediction) is None or not facts.is_complete:
        return
    if problem.options.input == "logit" and prediction.is_within_unit and prediction.has_fractions:
        # A fresh network's logits often lie there, but unlike shares they do not sum to 1.
        are_shares = (problem.has_one_label or problem.has_soft_truth) and prediction.width
        if prediction.row_sums == "one" if are_shares else facts.n_rows >= ROWS_TO_TELL:
            yield unlike_logits(prediction.name)


def unlike_logits(name: str) -> str:
    """The warning for declared logits that look like probabilities."""
    return say(
        "{} is read as logits, as {input:logit} says, but it lies within [0, 1] as probabilities "
        "do; if it holds those, pass {input:proba}.",
        name,
    )


def hint_for_error(options: Options, facts: Facts) -> str | None:
    """Another reading, under which the error that this one met may not arise."""
    if facts.truth.is_one_hot and leaves_one_hot_open(options):
        task = _task_of_one_hot(facts.truth)
        return say("If the rows of {} are one-hot, pass {task}.", facts.truth.name, task=task)
    if facts.truth.are_like_tags:
        return LIKE_TAGS
    classes, prediction = facts.truth.classes, facts.prediction
    is_padded = facts.truth.has_ignored and options.ignore_label == PADDING
    if is_padded and classes and prediction and prediction.width == len(classes) + 1:
        return say(
            "-100 is padding, as with {ignore_label}; it has no column unless {labels!s} lists it.",
            ignore_label=PADDING,
        )
    return padding_hint(options, facts)


def _padding(problem: Problem, facts: Facts) -> Iterator[str]:
    options, truth, prediction = problem.options, facts.truth, facts.prediction
    if truth.has_ignored and options.ignore_label == PADDING and not truth.n_axes:
        classes = [] if truth.classes is None else truth.classes.sorted()
        is_amount = problem.task == "regression" and facts.is_complete
        if is_amount or not are_codes_beside_padding(classes):
            yield say(
                "{} holds -100, which could be padding or a value like the others; pass "
                "{ignore_label}, or else {task:regression} or the classes in {labels}.",
                truth.name,
                ignore_label=PADDING,
            )
    if problem.has_one_label:
        if doubt := doubt_of_padded_rows(options, facts):
            yield doubt
    elif problem.task == "regression" and prediction and prediction.is_within_unit:
        hint = padding_hint(options, facts)
        if hint and facts.is_complete:
            yield hint + say(" If it holds amounts, pass {task:regression}.")


def _order_of_categories(
    problem: Problem, facts: Facts, prediction: ArgumentFacts
) -> Iterator[str]:
    """A model of the codes has its columns in the categories' order; one of the labels, sorted."""
    options, levels = problem.options, facts.truth.levels
    if levels is None or options.labels or options.source.classes or options.has_first_rules:
        return
    assert facts.truth.classes is not None
    if prediction.columns and classes_of_columns(prediction.columns, facts.truth.classes.sorted()):
        return
    if problem.scores.columns is None and (len(levels) != prediction.width or facts.is_complete):
        return
    scored = set(problem.scores.columns or levels)
    ordered = [level for level in levels if level in scored]
    if ordered != sorted(ordered) and len(ordered) == len(scored):
        yield say(
            "{} is ordered as {}, so the columns of {} could be in that order, or sorted as "
            "scikit-learn has them ({}); list their classes in {labels}.",
            facts.truth.name,
            listing(ordered),
            prediction.name,
            listing(sorted(ordered)),
        )


def compares_rows(metric: Metric) -> bool:
    """Whether a built-in metric ranks the rows by each column of scores."""
    return metric._plan is not None and metric.needs == "score" and metric._record.compares_rows


def _rows_of_unknown_scale(
    problem: Problem, facts: Facts, prediction: ArgumentFacts
) -> Iterator[str]:
    """A row of logits can be shifted at will, so one column of them ranks nothing."""
    if prediction.row_sums != "free" or problem.options.input is not None:
        return
    if prediction.width == 2:
        is_sure = facts.is_complete or facts.n_rows >= ROWS_TO_TELL
        if prediction.is_within_unit and is_sure:
            yield say(
                "The two columns of {} lie in [0, 1] but do not sum to 1; pass the positive "
                "class's column alone, or for their difference, {input:logit} or {input:score}.",
                prediction.name,
            )
    elif not prediction.is_within_unit:
        for metric in filter(compares_rows, problem.metrics.values()):
            yield say(
                "{} holds no probabilities, and {} depends on what it does hold. For logits or a "
                "booster's margins, pass {input:logit}; to rank them as they are, {input:score}.",
                prediction.name,
                metric.name,
            )


def _hard_probabilities(problem: Problem, facts: Facts, prediction: ArgumentFacts) -> Iterator[str]:
    """A tree's probabilities are 0 and 1, and mean the same as labels only if 1 is positive."""
    options, positive = problem.options, problem.pos_label
    if options.has_scores or options.input is not None or options.source.scores_greater_class:
        return
    is_hard = prediction.is_within_unit and not prediction.has_fractions
    if not (is_hard and facts.is_complete) or positive in (None, 1):
        return
    # A classifier of floats predicts floats, so beside those the type shows nothing.
    if problem.rule == "given" and prediction.is_float and not facts.truth.is_float:
        yield say(
            "{} holds only floats of 0 and 1. If they are the probabilities of the positive class, "
            "{!r}, pass {input:proba}; if they are labels, {input:label}.",
            prediction.name,
            positive,
        )
    # As labels, or as the codes of words, they would speak of the greater class.
    is_lesser = problem.classes is not None and positive != problem.classes[-1]
    may_be_labels = positive == 0 or not (facts.truth.is_numeric or prediction.is_float)
    if problem.prediction == "proba" and is_lesser and may_be_labels:
        yield say(
            "{} holds only 0 and 1. If they are the probabilities of the positive class, {!r}, "
            "pass {input:proba}; if they are labels, ask only for metrics of labels{}.",
            prediction.name,
            positive,
            Advice(", or pass the output of predict_proba"),
        )


def _one_column_read_both_ways(problem: Problem, prediction: ArgumentFacts) -> Iterator[str]:
    if not problem.own_scores or problem.options.source.scores_greater_class:
        return
    reader_of: dict[Label | None, str] = {}
    for key, metric in problem.metrics.items():
        if metric._record.reads_class_scores or metric.needs == "label":
            reader_of.setdefault(problem.scores_of(key).positive, key)
    if problem.options.pos_label is not None:
        reader_of.setdefault(problem.options.pos_label, say("{pos_label!s}"))
    reader_of.pop(None, None)
    if len(reader_of) > 1:
        (one, first), (other, second), *_ = reader_of.items()
        yield say(
            "The one column of {} would be the score of {!r} for {}, and of {!r} for {}. Name its "
            "class once, with {pos_label} beside the metrics and not within them, or pass one "
            "column per class.",
            *(prediction.name, one, first, other, second),
        )


def leaves_one_hot_open(options: Options) -> bool:
    """Whether no option tells how a matrix of truth is to be read."""
    return not options.task and options.threshold is None and options.source.has_one_label is None


def _one_hot_truth(problem: Problem, facts: Facts, prediction: ArgumentFacts) -> Iterator[str]:
    """The two readings of one-hot rows differ by the threshold, and by the sigmoid."""
    if not (facts.truth.is_one_hot and facts.is_complete and leaves_one_hot_open(problem.options)):
        return
    metrics = problem.metrics.values()
    scores_each_label = any(metric._record.reads == "soft labels" for metric in metrics)
    if problem.demands.records or scores_each_label:
        return
    is_logit = problem.prediction == "logit"
    may_be_logits = is_logit or (problem.prediction == "score" and not problem.options.input)
    if (
        (problem.rule == "threshold" and not prediction.is_one_hot)
        or (may_be_logits and any(map(compares_rows, metrics)))
        or (is_logit and problem.demands.probabilities)
    ):
        yield one_hot_doubt(facts.truth.name, _task_of_one_hot(facts.truth))


def _task_of_one_hot(truth: ArgumentFacts) -> TaskName:
    return "binary" if truth.width == 2 else "multiclass"


def one_hot_doubt(name: str, other_task: TaskName) -> str:
    """The doubt about a truth that could be multilabel, or of the other task."""
    return say(
        "Every row of {} has exactly one label. If it is one-hot, pass {task}; if rows may have "
        "several labels, {task:multilabel}.",
        name,
        task=other_task,
    )


def _lists_that_are_no_sets(problem: Problem, facts: Facts) -> Iterator[str]:
    truth = facts.truth
    if truth.are_like_tags and problem.has_lists:
        yield LIKE_TAGS
    elif truth.are_like_batches and facts.is_complete:
        yield say(
            "{} is a list of {:,} arrays of {:,} labels. If they are batches, concatenate them; if "
            "each is one row's labels, pass {task:multilabel}.",
            truth.name,
            facts.n_rows,
            truth.width,
        )


def _batches_of_numbers(problem: Problem, facts: Facts) -> Iterator[str]:
    """A plain mean of errors is the same by outputs as by rows. Its root, or a ratio, is not."""
    is_settled = all(  # a history has a column for each output, and so tells what they are
        (metric._plan and metric._plan.is_plain_mean) or metric._record.is_scaled_by_history
        for metric in problem.metrics.values()
    )
    if facts.n_rows > 1 and not is_settled:
        yield (
            f"{facts.truth.name} is a list of {facts.n_rows:,} arrays of {facts.truth.width:,} "
            "numbers. If they are batches, concatenate them; if each is one row's outputs, stack "
            "them."
        )


def notes_on_labels(options: Options, facts: Facts) -> tuple[str, ...]:
    """A line for a report, where some predicted labels are no true class."""
    true, prediction = facts.truth.classes, facts.prediction
    if true is None or prediction is None or prediction.classes is None or not facts.is_complete:
        return ()
    predicted = prediction.classes
    if options.known_classes is not None or facts.truth.n_axes or predicted == true:
        return ()
    if len(true) == 1 or not (invented := sorted(true.lacking(predicted))):
        return ()
    names = facts.truth.name, prediction.name
    if len(invented) == len(predicted):
        sides = (
            f"{len(own):,} in {name} ({listing(own.sorted(), 4)})"
            for name, own in zip(names, (true, predicted))
        )
        return (f"No label is shared: {', '.join(sides)}",)
    if facts.truth.is_numeric and len(true) == len(predicted):
        shift = as_number(predicted.lowest) - as_number(true.lowest)
        if abs(shift) == 1 and as_number(predicted.highest) - as_number(true.highest) == shift:
            ends = [f"{own.lowest} to {own.highest}" for own in (true, predicted)]
            return (
                f"The {len(true):,} labels may be numbered one apart: {ends[0]} in {names[0]}, "
                f"{ends[1]} in {names[1]}",
            )
    count = f"{len(invented):,} labels are" if len(invented) > 1 else "1 label is"
    return (f"{count} only in {names[1]}: {listing(invented, 4)}",)
