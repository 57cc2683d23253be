"""Precision, recall and F1 of the entities that sequences of tags spell."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, TypeAlias, get_args

from .._base.typing import Data, Label, LabelList, Score
from .._core.counts import ClassCounts
from .._core.finish import Rate, ZeroDivision
from .._core.label_rows import AnyLabelRows
from .._engine.direct import score_composite
from .._inputs.errors import ArgumentError
from .._inputs.options import check_choice
from .._inputs.tags import NO_TYPE, Scheme
from .._registry import register
from ..confusion._f_scores import F1
from ..confusion._per_class import RatePlan, rate_plan
from ..confusion._rates import PRECISION, RECALL

EntityAverage: TypeAlias = Literal["micro", "macro", "weighted", None]

_F1 = F1._replace(title="Entity F1", lacking="true or predicted entities")
_PRECISION = PRECISION._replace(title="Entity precision", lacking="predicted entities")
_RECALL = RECALL._replace(title="Entity recall", lacking="true entities")


def _plan(
    rate: Rate,
    scheme: Scheme | None,
    average: EntityAverage,
    types: Sequence[str] | None,
    zero_division: ZeroDivision,
) -> RatePlan:
    """That of the rate over the types of the spans. The task has cut those by the scheme."""
    check_choice("scheme", scheme, (*get_args(Scheme), None))
    check_choice("average", average, get_args(EntityAverage))
    picked: list[Label] | None = None
    if types is not None:
        is_list = hasattr(types, "__len__") and not isinstance(types, str) and len(types)
        if not (is_list and all(isinstance(name, str) and name for name in types)):
            raise ArgumentError(f'types must be a list such as ["PER", "LOC"], not {types!r:.60}.')
        picked = [*dict.fromkeys(map(str, types))]

    def reduce(rows: AnyLabelRows) -> ClassCounts:
        counts = rows.class_counts()
        return counts.select(picked or [name for name in counts.classes if name != NO_TYPE])

    return rate_plan(rate, None, None, average, zero_division)._replace(reduce=reduce)


@register(
    "entity_f1",
    partial(_plan, _F1),
    needs="label",
    greater_is_better=True,
    reads="entities",
    of_one_class="f1",
)
def entity_f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    scheme: Scheme | None = None,
    average: EntityAverage = "micro",
    types: Sequence[str] | None = None,
    labels: LabelList | None = None,
    ignore_label: Label | None = None,
    class_axis: int | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """The F1 of whole entities, as CoNLL and seqeval report it: 2 tp / (2 tp + fp + fn).

    An entity is right only if its first token, its last token and its type all are.

    Parameters
    ----------
    y_true : list of sequences, or array
        The tags of each sequence, such as "B-PER", "I-PER" and "O", or their codes.
    y_pred : list of sequences, or array
        A tag or a code for each token, or scores with an axis of classes.
    scheme : {"IOB2", "IOBES", "BILOU"}, optional
        Count only the entities that are well formed in this scheme. By default the rules are
        conlleval's, by which an "I-PER" that continues nothing begins an entity.
    average : {"micro", "macro", "weighted"} or None, default "micro"
        "micro" pools the entities of all types. "macro" is the mean over the types, and "weighted"
        weighs them by their true entities. None gives a value for each type.
    types : list of str, optional
        The types to score, such as ``["PER", "LOC"]``. By default all on either side, sorted.
    labels : dict or array-like, optional
        The tag of each code, such as a model's ``config.id2label``. Or beside tags and scores, the
        tag of each column.
    ignore_label : label, optional
        Tokens with this truth are skipped, so an entity goes on across them. Among codes it is
        -100 by default.
    class_axis : int, optional
        The axis of `y_pred` that has the classes, where 0 is that of the sequences. By default it
        is the one that `y_true` lacks.
    sample_weight : array-like, optional
        A non-negative weight for each sequence.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value where there are no true or predicted entities. "auto" gives NaN with a
        warning, and "warn" gives 0 with one.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better: an array with a value for each type if `average` is None.

    See Also
    --------
    entity_precision_score : The share of the predicted entities that are right.
    entity_recall_score : The share of the true entities that are found.
    evaluate : With ``"entity_f1"``: each type's value, intervals, groups and other metrics.

    Examples
    --------
    >>> import evalkit as ek
    >>> tags = [["B-PER", "I-PER", "O", "B-LOC"], ["B-ORG", "O"]]
    >>> predicted = [["B-PER", "I-PER", "O", "I-LOC"], ["O", "O"]]
    >>> round(ek.entity_f1_score(tags, predicted), 4)
    0.8
    >>> round(ek.entity_f1_score(tags, predicted, scheme="IOB2"), 4)
    0.5
    """
    own = {"scheme": scheme, "average": average, "types": types, "zero_division": zero_division}
    return score_composite(
        "entity_f1",
        own,
        y_true,
        y_pred,
        sample_weight,
        labels=labels,
        ignore_label=ignore_label,
        class_axis=class_axis,
    )


@register(
    "entity_precision",
    partial(_plan, _PRECISION),
    needs="label",
    greater_is_better=True,
    reads="entities",
    of_one_class="precision",
)
def entity_precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    scheme: Scheme | None = None,
    average: EntityAverage = "micro",
    types: Sequence[str] | None = None,
    labels: LabelList | None = None,
    ignore_label: Label | None = None,
    class_axis: int | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """The share of the predicted entities that are right: tp / (tp + fp).

    An entity is right only if its first token, its last token and its type all are.

    Parameters
    ----------
    y_true : list of sequences, or array
        The tags of each sequence, such as "B-PER", "I-PER" and "O", or their codes.
    y_pred : list of sequences, or array
        A tag or a code for each token, or scores with an axis of classes.
    scheme : {"IOB2", "IOBES", "BILOU"}, optional
        Count only the entities that are well formed in this scheme. By default the rules are
        conlleval's, by which an "I-PER" that continues nothing begins an entity.
    average : {"micro", "macro", "weighted"} or None, default "micro"
        "micro" pools the entities of all types. "macro" is the mean over the types, and "weighted"
        weighs them by their true entities. None gives a value for each type.
    types : list of str, optional
        The types to score, such as ``["PER", "LOC"]``. By default all on either side, sorted.
    labels : dict or array-like, optional
        The tag of each code, such as a model's ``config.id2label``. Or beside tags and scores, the
        tag of each column.
    ignore_label : label, optional
        Tokens with this truth are skipped, so an entity goes on across them. Among codes it is
        -100 by default.
    class_axis : int, optional
        The axis of `y_pred` that has the classes, where 0 is that of the sequences. By default it
        is the one that `y_true` lacks.
    sample_weight : array-like, optional
        A non-negative weight for each sequence.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value where there are no predicted entities. "auto" gives NaN with a
        warning, and "warn" gives 0 with one.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better: an array with a value for each type if `average` is None.

    See Also
    --------
    entity_recall_score : The share of the true entities that are found.
    entity_f1_score : The harmonic mean of both shares.
    evaluate : With ``"entity_precision"``: each type's value, intervals, groups and other metrics.

    Examples
    --------
    >>> import evalkit as ek
    >>> tags = [["B-PER", "I-PER", "O", "B-LOC"], ["B-ORG", "O"]]
    >>> predicted = [["B-PER", "I-PER", "O", "I-LOC"], ["O", "O"]]
    >>> round(ek.entity_precision_score(tags, predicted), 4)
    1.0
    >>> round(ek.entity_precision_score(tags, predicted, scheme="IOB2"), 4)
    1.0
    """
    own = {"scheme": scheme, "average": average, "types": types, "zero_division": zero_division}
    return score_composite(
        "entity_precision",
        own,
        y_true,
        y_pred,
        sample_weight,
        labels=labels,
        ignore_label=ignore_label,
        class_axis=class_axis,
    )


@register(
    "entity_recall",
    partial(_plan, _RECALL),
    needs="label",
    greater_is_better=True,
    reads="entities",
    of_one_class="recall",
)
def entity_recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    scheme: Scheme | None = None,
    average: EntityAverage = "micro",
    types: Sequence[str] | None = None,
    labels: LabelList | None = None,
    ignore_label: Label | None = None,
    class_axis: int | None = None,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "auto",
) -> Score:
    """The share of the true entities that are found: tp / (tp + fn).

    An entity is right only if its first token, its last token and its type all are.

    Parameters
    ----------
    y_true : list of sequences, or array
        The tags of each sequence, such as "B-PER", "I-PER" and "O", or their codes.
    y_pred : list of sequences, or array
        A tag or a code for each token, or scores with an axis of classes.
    scheme : {"IOB2", "IOBES", "BILOU"}, optional
        Count only the entities that are well formed in this scheme. By default the rules are
        conlleval's, by which an "I-PER" that continues nothing begins an entity.
    average : {"micro", "macro", "weighted"} or None, default "micro"
        "micro" pools the entities of all types. "macro" is the mean over the types, and "weighted"
        weighs them by their true entities. None gives a value for each type.
    types : list of str, optional
        The types to score, such as ``["PER", "LOC"]``. By default all on either side, sorted.
    labels : dict or array-like, optional
        The tag of each code, such as a model's ``config.id2label``. Or beside tags and scores, the
        tag of each column.
    ignore_label : label, optional
        Tokens with this truth are skipped, so an entity goes on across them. Among codes it is
        -100 by default.
    class_axis : int, optional
        The axis of `y_pred` that has the classes, where 0 is that of the sequences. By default it
        is the one that `y_true` lacks.
    sample_weight : array-like, optional
        A non-negative weight for each sequence.
    zero_division : {"auto", "warn", 0, 1, nan}, default "auto"
        The value where there are no true entities. "auto" gives NaN with a
        warning, and "warn" gives 0 with one.

    Returns
    -------
    float or ndarray
        From 0 to 1, higher is better: an array with a value for each type if `average` is None.

    See Also
    --------
    entity_precision_score : The share of the predicted entities that are right.
    entity_f1_score : The harmonic mean of both shares.
    evaluate : With ``"entity_recall"``: each type's value, intervals, groups and other metrics.

    Examples
    --------
    >>> import evalkit as ek
    >>> tags = [["B-PER", "I-PER", "O", "B-LOC"], ["B-ORG", "O"]]
    >>> predicted = [["B-PER", "I-PER", "O", "I-LOC"], ["O", "O"]]
    >>> round(ek.entity_recall_score(tags, predicted), 4)
    0.6667
    >>> round(ek.entity_recall_score(tags, predicted, scheme="IOB2"), 4)
    0.3333
    """
    own = {"scheme": scheme, "average": average, "types": types, "zero_division": zero_division}
    return score_composite(
        "entity_recall",
        own,
        y_true,
        y_pred,
        sample_weight,
        labels=labels,
        ignore_label=ignore_label,
        class_axis=class_axis,
    )


# Pickles name a function by its module, which must stay.
entity_f1_score.__module__ = entity_precision_score.__module__ = "evalkit"
entity_recall_score.__module__ = "evalkit"
