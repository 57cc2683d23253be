"""From a metric's arguments to rows of scores, with each column assigned to its class."""

from enum import Enum

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Array, Data, Label, LabelList
from .._base.warnings import warn
from .._inputs.class_names import ClassNames, class_names_of
from .._inputs.classes import (
    NAME_THE_COLUMNS,
    Guess,
    as_label_list,
    check_covered,
    check_pos_label,
    codes_among,
    column_classes,
    mark_class,
    positive_class,
)
from .._inputs.column_names import (
    chosen_names,
    in_column_order,
    named_classes,
    refuse_other_class,
    title_of,
)
from .._inputs.containers import as_array, flatten_column, is_plain_vector, is_sparse
from .._inputs.errors import EVALUATE_WITH, listing, reject
from .._inputs.indicators import Indicators, as_indicators, holds_collections
from .._inputs.labels import Coded
from .._inputs.numbers import as_numbers, checked_range, is_real_type, to_numeric
from .._inputs.own_arrays import is_bare
from .._inputs.pairing import paired
from .._inputs.weights import Weights, pair_rows
from .label_arguments import as_targets, count_rows
from .score_rows import AnyScoreRows, BinaryRows, ClassRows, IndicatorRows, SoftRows
from .scores import Scores


class _NoLabels(Enum):
    """In place of `labels` for a function that has no such argument: what its errors advise."""

    METRIC = "use evaluate, which can name the columns with labels="
    CURVE = "pass the positive class's column alone, and name that class in pos_label="


def check_scores(
    y_true: Data, y_score: Data, sample_weight: Data, name: str
) -> tuple[Coded | Indicators, Scores, Weights]:
    """Check the three arguments of a metric of scores."""
    y_true, y_score, sample_weight = paired(y_true, y_score, sample_weight)
    truth, values = as_targets(y_true, "y_true"), as_numbers(y_score, name)
    lengths = count_rows(truth), len(values)
    weights = pair_rows(("y_true", name), (y_true, y_score), lengths, sample_weight)
    return truth, Scores(values, name), weights


def one_class_rows(
    truth: Coded,
    scores: Scores,
    weights: Weights,
    positive: Label,
    title: str | None,
    class_names: ClassNames | None = None,
) -> BinaryRows:
    """One column of scores as those of `positive`, unless its `title` names the other class."""
    is_positive = mark_class(truth, positive)
    refuse_other_class(title, scores.values, is_positive, truth.classes, positive, class_names)
    return BinaryRows(is_positive, scores, weights)


def arrange(
    truth: Coded | Indicators,
    scores: Scores,
    weights: Weights,
    pos_label: Label | None,
    labels: list[Label] | _NoLabels | None,
    guess: Guess,
    title: str | None = None,
    class_names: ClassNames | None = None,
) -> AnyScoreRows:
    """Decide which class each column of scores speaks of. `title` is a single column's name."""
    takes_labels, remedy = True, NAME_THE_COLUMNS
    if isinstance(labels, _NoLabels):
        takes_labels, remedy = False, labels.value
        labels = None
    if isinstance(truth, Indicators):
        refuse_pos_label(pos_label, "multilabel")
        return IndicatorRows(truth, scores, weights, range(truth.n_columns))
    if scores.values.ndim == 1:
        if labels is not None:
            check_covered(truth, labels, "y_true")
        classes = truth.classes if labels is None else sorted(labels)
        if len(classes) > 2:
            raise ValueError(
                f"{'y_true' if labels is None else 'labels'} has {len(classes):,} classes "
                f"({listing(classes)}) but {scores.name} has one score per row; give a matrix "
                "with one column per class."
            )
        if guess == "greater" and len(classes) == 1 and not takes_labels:
            guess = "never"  # so that the error asks for pos_label, and not for labels
        scored = positive_class(classes, pos_label, guess)
        return one_class_rows(truth, scores, weights, scored, title, class_names)
    n_columns = scores.values.shape[1]
    classes = column_classes(truth.classes, labels, n_columns, scores.name, pos_label, remedy)
    positive = 0
    if len(classes) == 2:
        # Each column names its class, so only a caller that allows no guess needs pos_label.
        guess = "never" if guess == "never" else "greater"
        positive = classes.index(positive_class(sorted(classes), pos_label, guess))
    else:
        refuse_pos_label(pos_label, "multiclass")
    return ClassRows(classes, codes_among(truth, classes, "y_true"), scores, weights, positive)


def score_rows(
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    name: str = "y_score",
    *,
    pos_label: Label | None = None,
    labels: LabelList | _NoLabels | None = _NoLabels.METRIC,
    guess: Guess = "greater",
) -> AnyScoreRows:
    """Check truth and scores, and arrange them. A function that has `labels` always passes it."""
    truth, scores, weights = check_scores(y_true, y_score, sample_weight, name)
    listed = labels if labels is None or isinstance(labels, _NoLabels) else as_label_list(labels)
    if is_bare(y_score):
        return arrange(truth, scores, weights, pos_label, listed, guess)
    class_names = class_names_of(labels)
    if isinstance(truth, Coded):
        listed = _classes_by_name(y_score, truth, scores, listed, class_names)
    return arrange(truth, scores, weights, pos_label, listed, guess, title_of(y_score), class_names)


def _classes_by_name(
    y_score: Data,
    truth: Coded,
    scores: Scores,
    listed: list[Label] | _NoLabels | None,
    class_names: ClassNames | None = None,
) -> list[Label] | _NoLabels | None:
    """The classes that name the columns, or else what the caller listed."""
    if scores.values.ndim == 1 or (names := chosen_names(y_score)) is None:
        return listed
    if not isinstance(listed, list):
        is_whole = len(names) == len(truth.classes) or scores.row_sums != "free"
        return (
            named_classes(names, truth.classes, scores.name, are_distributions=is_whole) or listed
        )
    return in_column_order(listed, names, class_names)


def label_score_rows(y_true: Data, y_score: Data, sample_weight: Data) -> IndicatorRows:
    """Check an indicator matrix, which may have a single column, and its scores."""
    y_true, y_score, sample_weight = paired(y_true, y_score, sample_weight)
    matrix = y_true if is_sparse(y_true) else as_array(y_true, "y_true")
    if matrix.ndim != 2:
        raise ValueError("y_true is a single column; pass a 0/1 matrix with one column per label.")
    truth = as_indicators(matrix, "y_true")
    values = to_numeric(as_array(y_score, "y_score"), "y_score")
    lengths = truth.n_rows, len(values)
    weights = pair_rows(("y_true", "y_score"), (y_true, y_score), lengths, sample_weight)
    return IndicatorRows(truth, Scores(values, "y_score"), weights, range(truth.n_columns))


def require_one_label(truth: Coded | Indicators) -> Coded:
    """Refuse multilabel truth, for what draws a single curve."""
    if isinstance(truth, Indicators):
        raise ValueError("y_true is a matrix, and a curve is of one class; pass one column of it.")
    return truth


def binary_rows(
    truth: Coded,
    scores: Scores,
    weights: Weights,
    pos_label: Label | None,
    guess: Guess = "never",
    y_score: Data = None,
) -> BinaryRows:
    """One class against the others, of which there may be many if `pos_label` names it.

    `y_score` is the scores as they were given, with any names.
    """
    title = title_of(y_score)
    if scores.values.ndim == 1 and pos_label is not None:
        check_pos_label(pos_label, truth.classes)
        return one_class_rows(truth, scores, weights, pos_label, title)
    if scores.values.shape[1:] > (2,) or len(truth.classes) > 2:
        raise ValueError(
            f"y_true has {len(truth.classes):,} classes and {scores.name} has shape "
            f"{scores.values.shape}, but a curve is of one class; pass that class's column of "
            "scores and name it in pos_label."
        )
    listed = _classes_by_name(y_score, truth, scores, _NoLabels.CURVE)
    rows = arrange(truth, scores, weights, pos_label, listed, guess, title).ranked()
    assert isinstance(rows, BinaryRows)
    return rows


def curve_rows(
    y_true: Data, y_score: Data, sample_weight: Data, pos_label: Label | None
) -> BinaryRows:
    """Check the arguments of a curve."""
    truth, scores, weights = check_scores(y_true, y_score, sample_weight, "y_score")
    return binary_rows(require_one_label(truth), scores, weights, pos_label, y_score=y_score)


def warn_if_unsorted(
    rows: AnyScoreRows, labels: LabelList | None, pos_label: Label | None = None
) -> None:
    """For the functions in which scikit-learn ignores the order of `labels`."""
    if labels is None or (listed := as_label_list(labels)) == sorted(listed):
        return
    if isinstance(rows, ClassRows) and rows.classes == listed:
        warn(
            f"labels is not sorted, and names the columns of {rows.scores.name} in the order "
            "given. scikit-learn reads the columns in sorted order, so its value differs."
        )
    elif isinstance(rows, BinaryRows) and pos_label is None:
        warn(
            f"labels is not sorted, but the single column of {rows.scores.name} is read as the "
            f"greater label's, {max(listed)!r}. Pass one column per class to choose the order."
        )


def refuse_pos_label(pos_label: Label | None, task: str) -> None:
    """Refuse any but the default of the functions that have one."""
    if pos_label is not None and pos_label != 1:
        raise ValueError(
            say(
                "{pos_label!s} is {!r}, but {} data has no one positive class; leave it out.",
                pos_label,
                task,
            )
        )


def check_shares(truth: Scores) -> None:
    """Refuse a soft truth whose rows do not sum to 1, apart from rounding."""
    values = truth.values
    if not truth.are_probabilities():
        remedy = "soft truth has a share of each class, so for a teacher's logits take the softmax"
        reject(truth.name, values, (values < 0) | (values > 1), "a value outside [0, 1]", remedy)
    if truth.row_sums != "one":
        raise ValueError(
            truth.sums_finding() + ", so they are not shares of the classes; divide each row by "
            "its sum, or for labels that do not compete use binary_cross_entropy."
        )


def swapped_error(true: str, predicted: str) -> AmbiguousInputError:
    """The refusal of a soft truth beside predictions that look like a truth."""
    text = (
        "{} holds probabilities and {} only 0 and 1, so they may be swapped; pass the truth first, "
        "or if the model is that certain, {}{input:proba}."
    )
    return AmbiguousInputError(say(text, true, predicted, EVALUATE_WITH))


def share_rows(y_true: Data, y_proba: Data, sample_weight: Data) -> SoftRows | None:
    """Check the arguments of a metric that takes soft truth, or give None for a truth of labels."""
    if is_plain_vector(y_true) or is_sparse(y_true):
        return None
    if len(getattr(y_true, "shape", ())) < 2 and not holds_collections(y_true):
        return None
    found = amount_rows(y_true, y_proba, sample_weight, "y_proba")
    if found is None or found[0].ndim < 2:
        return None
    truth, scores, weights = found
    if not (shares := Scores(truth, "y_true")).has_fractions():
        return None
    check_shares(shares)
    rows = SoftRows(truth, scores, weights)
    scores.require_probabilities()
    if not scores.has_fractions():
        raise swapped_error("y_true", scores.name)
    return rows


def amount_rows(
    y_true: Data, y_score: Data, sample_weight: Data, name: str
) -> tuple[Array, Scores, Weights] | None:
    """Check the arguments of a metric that takes amounts, or give None if the truth is classes."""
    y_true, y_score, sample_weight = paired(y_true, y_score, sample_weight)
    if is_sparse(y_true):
        return None
    true = flatten_column(as_array(y_true, "y_true"))
    if not is_real_type(type(true.item(0))):
        return None
    true, values = to_numeric(true, "y_true"), as_numbers(y_score, name)
    low, high = checked_range(true, "y_true")
    is_pair = (low < high or abs(low) <= 1) and not (low % 1 or high % 1)
    are_two = is_pair and ((true == low) | (true == high)).all()
    if are_two or true.ndim < values.ndim:
        return None
    weights = pair_rows(
        ("y_true", name), (y_true, y_score), (len(true), len(values)), sample_weight
    )
    return true, Scores(values, name), weights
