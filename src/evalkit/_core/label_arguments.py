"""From a metric's arguments to rows of labels."""

from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Data, LabelList
from .._inputs.categories import as_categorical, encode_column
from .._inputs.classes import holds_padding
from .._inputs.containers import as_array, flatten_column, is_plain_vector, is_sparse
from .._inputs.errors import ArgumentError
from .._inputs.indicators import (
    LIKE_TAGS,
    Indicators,
    are_label_lists,
    are_like_tags,
    as_indicators,
    from_label_lists,
    refuse_padded_lists,
)
from .._inputs.labels import Coded, encode
from .._inputs.pairing import NAMES, paired
from .._inputs.ratings import as_ratings
from .._inputs.weights import Weights, pair_rows
from .label_rows import LabelRows, MultilabelRows, refuse_multilabel


def as_targets(data: Data, name: str) -> Coded | Indicators:
    """A column of labels, or an indicator matrix."""
    if is_plain_vector(data):
        return encode(data, name)
    if is_sparse(data):
        return as_indicators(data, name)
    if (column := as_categorical(data)) is not None:
        coded = encode_column(column, name)
    elif (array := flatten_column(as_array(data, name))).ndim == 2:
        return as_indicators(array, name)
    else:
        coded = encode(array, name)
    if isinstance(coded.classes[0], bytes):
        raise ArgumentError(f"{name} holds bytes; decode them to strings, as with .astype(str).")
    return coded


def count_rows(targets: Coded | Indicators) -> int:
    return len(targets.codes) if isinstance(targets, Coded) else targets.n_rows


def combine(
    truth: Coded | Indicators,
    prediction: Coded | Indicators,
    weights: Weights,
    names: tuple[str, str] = NAMES,
) -> LabelRows | MultilabelRows:
    """Rows from a truth and a prediction of the same form."""
    if isinstance(truth, Coded) and isinstance(prediction, Coded):
        return LabelRows(truth, prediction, weights, names)
    if isinstance(truth, Indicators) and isinstance(prediction, Indicators):
        return MultilabelRows(range(truth.n_columns), truth, prediction, weights)
    matrix, column = names if isinstance(truth, Indicators) else names[::-1]
    raise ValueError(
        say(
            "{} is a matrix but {} has one label per row; give both the same form, for one-hot "
            "rows with {}.",
            matrix,
            column,
            Advice(f"{matrix}.argmax(axis=1)", say("{task:multiclass}")),
        )
    )


def label_rows(
    y_true: Data, y_pred: Data, sample_weight: Data, names: tuple[str, str] = NAMES
) -> LabelRows | MultilabelRows:
    """Check and code two columns of labels or two indicator matrices."""
    y_true, y_pred, sample_weight = paired(y_true, y_pred, sample_weight)
    truth, prediction = as_targets(y_true, names[0]), as_targets(y_pred, names[1])
    lengths = count_rows(truth), count_rows(prediction)
    weights = pair_rows(names, (y_true, y_pred), lengths, sample_weight)
    return combine(truth, prediction, weights, names)


def single_label_rows(
    y_true: Data, y_pred: Data, sample_weight: Data, names: tuple[str, str] = NAMES
) -> LabelRows:
    """Check and code two columns of labels."""
    rows = label_rows(y_true, y_pred, sample_weight, names)
    if not isinstance(rows, LabelRows):
        refuse_multilabel()
    return rows


def rating_rows(y_true: Data, y_pred: Data, sample_weight: Data, has_scale: bool) -> LabelRows:
    """Check and code two columns of ordinal ratings."""
    y_true, y_pred, sample_weight = paired(y_true, y_pred, sample_weight)
    truth, prediction = as_ratings(y_true, y_pred, has_scale)
    if not has_scale:
        _refuse_padding(truth)
    lengths = len(truth.codes), len(prediction.codes)
    return LabelRows(truth, prediction, pair_rows(NAMES, (y_true, y_pred), lengths, sample_weight))


def any_label_rows(
    y_true: Data, y_pred: Data, sample_weight: Data, labels: LabelList | None
) -> LabelRows | MultilabelRows:
    """As `label_rows`, but also taking per-record lists of labels."""
    y_true, y_pred, sample_weight = paired(y_true, y_pred, sample_weight)
    if are_label_lists(y_true, y_pred, labels_given=labels is not None):
        if are_like_tags(y_true, y_pred):
            raise AmbiguousInputError(LIKE_TAGS)
        classes, true, predicted = from_label_lists(y_true, y_pred)
        weights = pair_rows(NAMES, (y_true, y_pred), (true.n_rows, predicted.n_rows), sample_weight)
        rows = MultilabelRows(classes, true, predicted, weights, "lists")
        if labels is None:
            refuse_padded_lists(classes)
        return rows
    plain = label_rows(y_true, y_pred, sample_weight)
    if labels is None and isinstance(plain, LabelRows):
        _refuse_padding(plain.truth)
    return plain


def _refuse_padding(truth: Coded) -> None:
    """A direct call has no report in which to count rows that it left out."""
    if holds_padding(truth.classes):
        raise AmbiguousInputError(
            say(
                "y_true holds -100 beside class codes. If it is padding, drop those rows, or use "
                "evaluate, which does; if it is a class, list them all in {labels}."
            )
        )
