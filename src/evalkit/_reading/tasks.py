"""Which task it is, what options each task has a use for, and its default metrics."""

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, Option, joined, say
from .._base.typing import TaskName
from .._inputs.classes import standard_pair
from .._inputs.errors import listing
from .._inputs.labels import check_comparable
from .._registry import Metric
from .class_set import ClassSet
from .demands import Demands
from .facts import ArgumentFacts, Facts
from .options import COMPOSITE_ROWS, Options
from .problem import Problem

_TIE_NOTES = {
    "average": "Tied scores share their places",
    "first": "Tied scores keep the order of their rows",
    "trec": "Tied scores go by falling id, as in trec_eval",
}
# How many predictions the default metrics of ranked lists look at, at most.
DEFAULT_DEPTH = 10

# More distinct whole numbers than this are taken for classes only if they are numbered like them.
_FEW_CLASSES = 20

# For each task, how a message names it and the options that it would ignore.
_UNUSED_OPTIONS: dict[TaskName, tuple[str, tuple[str, ...]]] = {
    "binary": ("binary data", ("item_sep",)),
    "multiclass": ("multiclass data", ("threshold", "pos_label", "item_sep")),
    "multilabel": ("multilabel data", ("pos_label", "ignore_label")),
    "regression": ("regression", ("threshold", "pos_label", "labels", "input", "item_sep")),
    "ranking": ("ranking", ("threshold", "pos_label", "labels")),
    "segmentation": ("segmentation", ("item_sep",)),
    "tokens": ("tokens", ("item_sep",)),
    "graded": ("graded rows", ()),  # it has a use for none, as `settle_graded` says
    "detection": (
        "detection",
        ("threshold", "pos_label", "ignore_label", "input", "class_axis", "item_sep"),
    ),
}
_OF_LABELS = ["accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc"]
_OF_LABEL_SETS = ["micro_f1", "macro_f1", "mean_f1", "accuracy", "hamming_loss"]
_OF_VALUES = ["rmse", "mae", "median_ae", "r2"]
_AT_K = ["map", "ndcg", "precision", "recall", "mrr", "hit_rate"]


def read_ranking(options: Options, facts: Facts, demands: Demands) -> Problem:
    """Refuse the options that this form of the data would ignore."""
    if facts.is_long:
        return Problem(options, demands, "ranking", "ranking", notes=(_TIE_NOTES[options.ties],))
    are_graded = [metric.needs != "ranking" for metric in demands.metrics.values()]
    notes: tuple[str, ...] = ()
    if options.ignore_label is not None:
        if any(are_graded):
            template = (
                "{ignore_label!s} has no meaning for matrices of grades; leave it out, or pass a "
                "row per query and item with {query}."
            )
            raise ValueError(say(template))
        notes = (f"Ignored in the lists: {options.ignore_label!r}",)
    if facts.has_scored_items:
        notes += (_TIE_NOTES[options.ties],)
    if n_unjudged := facts.n_unjudged:
        noun = "query" if n_unjudged == 1 else "queries"
        notes += (f"Left out for having no judgements: {n_unjudged:,} {noun}",)
    if options.input is not None and not (are_graded and all(are_graded)):
        template = "{input} has no meaning for ranking without {query}; leave it out."
        raise ValueError(say(template, input=options.input))
    return Problem(options, demands, "ranking", "ranking", notes=notes)


def query_for_other_task(options: Options) -> ValueError:
    """The error for `query` beside a task that is not ranking."""
    template = "{query!s} is for ranking, but {task!s} is {!r}; leave out one."
    return ValueError(say(template, options.task))


def refuse_ties(options: Options) -> None:
    """Refuse a rule for ties, where the data is no long table."""
    _refuse_ties_by_id(options)
    if options.ties == "first":
        template = "{ties!s} has no meaning without {query}; leave it out{}."
        raise ValueError(say(template, Advice(", or give it to from_table")))


def _refuse_ties_by_id(options: Options) -> None:
    if options.ties == "trec":
        template = "{ties:trec} orders items by their ids, and so needs dicts of item to score."
        raise ValueError(say(template))


def check_long_table(options: Options, demands: Demands) -> None:
    """Refuse what cannot be meant for a row per query and item."""
    _refuse_ties_by_id(options)
    if options.task not in (None, "ranking"):
        raise query_for_other_task(options)
    if options.item_sep is not None:
        raise ValueError(say("{item_sep!s} has no meaning with {query!s}; leave out one."))
    for key, metric in demands.metrics.items():
        if metric._record.is_ranking:
            continue
        if metric._plan is None and metric.needs == "score":
            remedy = "make it with needs='ranking' to get each query's grades and ranked rows"
        elif metric._record.reads == "row order":
            remedy = "it reads a matrix with a column for each label, so pivot the table"
        else:
            naming = Advice("pass the queries as ", "name the column of queries with ")
            remedy = say("for its value in each query and their mean, {}{by}", naming)
        template = "{query!s} has no meaning for {}, which is no metric of queries; {}."
        raise ValueError(say(template, key, remedy))


def task_without_data(options: Options, demands: Demands) -> TaskName | None:
    """The task, where the options or the metrics tell it."""
    if options.task is not None:
        return options.task
    if demands.rankings:
        return "ranking"
    is_of_classifier = options.input is not None or options.source.is_classifier
    if demands.values and not (demands.classes or is_of_classifier):
        return "regression"
    has_label_sets = demands.records or (demands.classes and options.item_sep is not None)
    if options.source.has_one_label is False or (has_label_sets and not options.has_one_label):
        return "multilabel"
    return None


def implies_classes(options: Options, demands: Demands) -> bool:
    """Whether some option or metric makes sense only for a classifier."""
    # Scores of any kind may also be set against amounts.
    says_kind = (options.has_scores or options.input is not None) and not demands.amounts
    return (
        demands.classes
        or says_kind
        or options.threshold is not None
        or options.has_one_label
        or options.source.is_classifier
        or options.pos_label is not None
        or options.known_classes is not None
    )


def may_rank_classes(options: Options, demands: Demands) -> bool:
    """Whether the metrics of ranked lists would take one true class a row, and class scores."""
    records = [metric._record for metric in demands.metrics.values()]
    are_able = all(record.ranks_classes for record in records if record.is_ranking)
    return demands.rankings and are_able and options.task != "ranking"


def has_amounts(options: Options, facts: Facts, demands: Demands) -> bool:
    """Whether the truth is amounts, for metrics that take those as well as classes."""
    truth, prediction = facts.truth, facts.prediction
    if not demands.amounts or implies_classes(options, demands):
        return False
    if truth.classes is None:
        return truth.has_fractions
    if not truth.is_numeric or (prediction is not None and prediction.width):
        return False
    n_values = len(truth.classes)
    return n_values > 2 or (n_values == 1 and standard_pair(truth.classes.sorted()) is None)


def check_task(task: TaskName, options: Options, demands: Demands) -> None:
    """Refuse a metric of another task, and an option that this one would ignore."""
    for metric in demands.metrics.values():
        if not _suits(task, metric):
            if task == "detection" and metric._plan is not None:
                raise ValueError(
                    f"{metric._record.name} is not a metric for detection; ask for one such as "
                    "'box_ap', 'box_ap50' or 'box_ar100'."
                )
            raise ValueError(
                say(
                    "{} is not a metric for {} data; {}, or change {task}.",
                    metric._record.name,
                    task,
                    Advice("evaluate it in a call of its own", "run it by itself"),
                )
            )
    title, unused = _UNUSED_OPTIONS[task]
    for option in unused:
        if option == "input" and _all_take_amounts(demands) and options.input != "label":
            continue
        if getattr(options, option) is not None:
            raise ValueError(
                say("{} has no meaning for {}; leave it out.", Option(option, is_bare=True), title)
            )
    if task == "ranking" and options.input == "label":
        raise ValueError(say("{input:label} has no meaning for ranking; leave it out."))


def _all_take_amounts(demands: Demands) -> bool:
    return demands.amounts and all(m._record.takes_amounts for m in demands.metrics.values())


def _suits(task: TaskName, metric: Metric) -> bool:
    if task == "graded" or metric.needs == "grade":
        return task == "graded" and metric.needs == "grade"
    if task == "detection" or metric.needs == "boxes":
        return task == "detection" and metric.needs == "boxes"
    if task in COMPOSITE_ROWS:
        return metric.needs != "value" and not metric._record.is_ranking
    if task == "regression":
        return metric.needs == "value" or metric._record.takes_amounts
    if task == "ranking":  # a function of the user's own may read grades and scores
        return metric._record.is_ranking or metric._record.plan is None
    return not metric._record.is_ranking or (task != "multilabel" and metric._record.ranks_classes)


def default_metrics(
    task: TaskName, prediction: ArgumentFacts, *, scores: bool, probabilities: bool, labels: bool
) -> list[str]:
    """A sensible set for the task, as far as the prediction yields what each metric needs."""
    if task == "regression":
        return _OF_VALUES
    if task == "ranking":
        depth = min(max(prediction.longest_list, 1), DEFAULT_DEPTH)
        return [f"{name}@{depth}" for name in _AT_K]
    names: list[str] = []
    if scores:
        names += ["auc"] if task == "multiclass" else ["auc", "average_precision"]
    if probabilities and task != "multilabel":
        names += ["log_loss", "brier"]
    if labels:
        names += _OF_LABEL_SETS if task == "multilabel" else _OF_LABELS
    return names


def classes_of_rows(options: Options, facts: Facts) -> ClassSet:
    """The classes of data with one label per row: as declared, or else as seen."""
    known, seen = options.known_classes, facts.truth.classes
    assert seen is not None
    if known is not None and options.labels is not None and facts.truth.container == "array":
        return known  # a row with any other label was refused when the facts were gathered
    if known is not None:  # the truth may have a class that a model never saw
        whose = "labels" if options.labels else "the model"
        check_comparable([seen.lowest], [known.lowest], (facts.truth.name, whose))
        return known.union(seen, facts.truth.name)
    if facts.one_hot_classes is not None:
        return ClassSet(sorted(c for c in facts.one_hot_classes if c != options.ignore_label))
    return seen


def guess_task(options: Options, facts: Facts, demands: Demands) -> TaskName:
    """The task that the data implies, where nothing else does."""
    truth, has_classes = facts.truth, implies_classes(options, demands)
    prediction = facts.prediction or truth
    if truth.container in ("keyed", "dicts"):
        return "ranking"
    if truth.container == "sparse":
        is_alike = prediction.container != "nested" and prediction.width == truth.width
        return "multilabel" if has_classes or is_alike else "ranking"
    is_table = facts.prediction is None or _are_rows_of_tables(truth, prediction)
    if truth.holds_collections and not is_table:
        if has_classes or prediction.container == "sets":
            return "multilabel"
        if not prediction.holds_collections:
            return "ranking"
        if options.item_sep is not None:
            raise _ambiguous("The texts could be of labels or items", "multilabel", "ranking")
        reason = (
            "Unless they are batches to concatenate, the lists could be of labels, items or tags"
        )
        raise _ambiguous(reason, "multilabel", "ranking", "tokens")
    if truth.has_fractions and not has_classes:
        return "regression"
    if truth.width:
        if has_classes or truth.is_indicator:
            return "multilabel"
        if prediction.has_fractions or facts.prediction is None:
            return "regression"
        raise _ambiguous(
            f"{truth.name} is a matrix of whole numbers", "regression", "ranking", "tokens"
        )
    if prediction.width:
        return "binary" if prediction.width == 2 else "multiclass"
    if truth.has_fractions:  # ratings in half steps
        return "multiclass"
    classes = classes_of_rows(options, facts)
    if len(classes) <= 2 and _is_binary(options, facts, demands, classes, has_classes):
        return "binary"
    if has_classes or not truth.is_numeric:
        return "multiclass"
    return _task_of_whole_numbers(facts, classes)


def _are_rows_of_tables(truth: ArgumentFacts, prediction: ArgumentFacts) -> bool:
    """Whether lists are the rows of a column or a matrix, and not each row's labels or items."""
    if not (truth.is_table and prediction.is_table):
        return False
    if not truth.width:
        return not prediction.width or prediction.has_fractions
    is_indicator = truth.is_indicator and truth.width == prediction.width
    return truth.is_numeric and (prediction.has_fractions or truth.has_fractions or is_indicator)


def _is_binary(
    options: Options, facts: Facts, demands: Demands, classes: ClassSet, has_classes: bool
) -> bool:
    """Whether one column of predictions fits a truth of at most two classes."""
    truth, prediction = facts.truth, facts.prediction
    if prediction is None or options.has_scores or demands.scores or options.pos_label is not None:
        return True
    is_standard = standard_pair(classes.sorted()) is not None
    if prediction.classes is None:
        if is_standard or prediction.is_within_unit or has_classes or not truth.is_numeric:
            return True
        reason = f"{truth.name} holds only {listing(classes.sorted())}"
        raise _ambiguous(reason, "binary", "regression")
    if len(prediction.classes) <= 2 and len({*classes, *prediction.classes}) <= 2:
        return True
    if options.input == "label":
        return False
    if isinstance(classes.lowest, bool):
        return True
    if truth.is_numeric and (is_standard or not has_classes) and facts.is_complete:
        reason = (
            f"{truth.name} holds {listing(classes.sorted())} but {prediction.name} holds "
            f"{listing(prediction.classes.sorted())}"
        )
        raise _ambiguous(reason, "binary", "multiclass", "regression", or_input=True)
    return False


def _task_of_whole_numbers(facts: Facts, classes: ClassSet) -> TaskName:
    """Class codes or amounts, with no metric or option to tell."""
    truth, prediction = facts.truth, facts.prediction
    seen = np.array(classes.sorted())
    most_repeated = min(_FEW_CLASSES, facts.n_rows / 2)
    if prediction is not None and prediction.has_fractions:
        if not (len(classes) <= most_repeated and _are_numbered(seen.tolist())):
            return "regression"
        reason = (
            f"{truth.name} holds {listing(classes.sorted())}, which look like classes, but "
            f"{prediction.name} has fractions"
        )
        raise _ambiguous(reason, "regression", "multiclass")
    if prediction is not None and prediction.classes is not None:
        if not prediction.is_numeric:
            return "multiclass"  # whose check says that they can never be equal
        seen = np.union1d(seen, np.array(prediction.classes.sorted()))
    if _are_numbered(seen.tolist()) and len(seen) <= max(_FEW_CLASSES, facts.n_rows / 10):
        return "multiclass"
    if len(seen) == len(classes) <= most_repeated:
        return "multiclass"
    if prediction is None:  # no fold could stratify them, and the predictions will decide
        return "regression"
    reason = f"{truth.name} and {prediction.name} hold {len(seen):,} different whole numbers"
    raise _ambiguous(reason, "multiclass", "regression")


def _are_numbered(ascending: list[float]) -> bool:
    """Whether numbers run from about zero with few gaps, as class codes do."""
    return -1 <= ascending[0] <= 1 and ascending[-1] - ascending[0] < 2 * len(ascending)


def _ambiguous(reason: str, *tasks: TaskName, or_input: bool = False) -> AmbiguousInputError:
    choices = joined((say("{task}", task=task) for task in tasks), " or ")
    if or_input:
        choices += say(", or say what the predictions are with {input}")
    return AmbiguousInputError(say("{}, so the task is ambiguous; pass {}.", reason, choices))
