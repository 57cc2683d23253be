"""Which class each column of scores speaks of, when fitting and again when predicting."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from ..._base.messages import AmbiguousInputError, say
from ..._base.plain import Reader
from ..._base.typing import Array, Data, InputKind, Label
from ..._base.warnings import warn_ambiguous
from ..._core.scores import LinkedScores, Scores
from ..._engine.classification import Classification, OneLabel
from ..._engine.tasks import Task
from ..._inputs.class_names import ClassNames, named
from ..._inputs.classes import codes_among
from ..._inputs.column_names import (
    chosen_names,
    classes_of_columns,
    fit_in_part,
    in_order_of,
    names_in_order,
    order_by_name,
    refuse_renamed_class,
    title_of,
)
from ..._inputs.containers import column_names
from ..._inputs.errors import ArgumentError, listing
from ..._inputs.labels import positions
from ..._inputs.numbers import as_numbers
from ..._inputs.options import check_choice
from ..._inputs.own_arrays import Origin, hand_out, origin_of
from ..._reading.demands import Demands, demands_of_verb
from ..._reading.doubts import unlike_logits
from ..._reading.estimators import DECISIONS
from ..._reading.options import Options
from ..._reading.problem import Problem
from ..cross_validation.run import Run
from ..cross_validation.validation_result import CrossValidation
from ..predictions import ALONE, Predictions
from .fitted import names_to_show, read_class_names
from .kinds import Scale, are_like_probabilities, read_scale

ScoreKind = Literal["proba", "score", "logit"]

_PLAIN = (None, "proba")  # the kinds whose rows are checked to sum to 1


class Columns(NamedTuple):
    """The classes in the order of a matrix's columns; of two, the position of the positive one.

    `names` are those of the table that the fit was made on, if it had any. With `is_lead`, it was
    made on the difference of two columns. `has_first_rules` marks a fit that release 0.1 stored.
    `title` names the positive class's column, and `scale` is what undeclared scores were like.
    """

    classes: list[Label]
    positive: int
    names: list[str] | None = None
    is_lead: bool = False
    has_first_rules: bool = False
    title: str | None = None
    scale: Scale | None = None
    needs_names: bool = False  # the fit saw columns in another order than a bare matrix would have
    class_names: list[str] | None = None  # where `labels` was a dict

    @property
    def _names_by_code(self) -> ClassNames:
        return dict(zip(self.classes, self.class_names or ()))

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    def negative_first(self) -> list[Label]:
        """Two classes, with the positive one second."""
        return self.classes if self.positive else self.classes[::-1]

    def fitted_on(self, predictions: Predictions) -> "Columns":
        """These, refusing bare matrices if the models' own columns were moved for the fit."""
        orders = _own_orders(predictions, self.classes, self._names_by_code)
        return self._replace(needs_names=any(order != self.classes for order in orders))

    def check(
        self,
        data: Data,
        name: str,
        kind: ScoreKind | None,
        declared: ScoreKind | None = None,
        *,
        are_labels: bool = False,
    ) -> Scores:
        """New scores, checked against the columns of the fit and in their order.

        Two classes may share one column. With `are_labels` the data is multilabel, and even two
        labels need a column each. Scores `declared` to be of another kind become the fit's `kind`.
        """
        declared = conversion_of(data, name, kind, self.scale, declared)
        self._check_own_class(data, name)
        values, width = as_numbers(data, name), len(self.classes)
        takes_vector = self.is_binary and not (are_labels or self.is_lead)
        if values.shape[1:] != (width,) and not (takes_vector and values.ndim == 1):
            one, many = ("label", "labels") if are_labels else ("class", "classes")
            either = "one score per row, or " if takes_vector else ""
            raise ValueError(
                f"{name} has shape {values.shape}, but the fit is for {width} {many}; pass "
                f"{either}one column per {one}."
            )
        if values.ndim == 2 and (order := self._order_among(chosen_names(data), name)):
            values = values[:, order]
        is_softmax = values.ndim == 2 and not are_labels
        scores = as_scores(values, name, kind, declared, is_softmax=is_softmax)
        return scores.as_kind("unchecked") if self.has_first_rules and kind in _PLAIN else scores

    def _check_own_class(self, data: Data, name: str) -> None:
        """Refuse a run's single column, if it scores the fit's negative class."""
        if self.is_binary and (origin := origin_of(data)) is not None:
            negative, positive = self.negative_first()
            if origin.classes == [negative]:
                raise ValueError(
                    f"{name} scores the class {negative!r}, but the fit reads the score of "
                    f"{positive!r}; pass 1 less those probabilities, or those margins negated."
                )

    def handed_out(self, scores: Array) -> Array:
        """A fit's output, known again by its classes where a bare array would be misread."""
        classes = self.classes if scores.ndim == 2 else [self.classes[self.positive]]
        # Words may have an order of their own in a categorical, or be coded in one.
        is_usual = classes == sorted(self.classes)[-len(classes) :]
        is_usual &= not isinstance(classes[0], str)
        return scores if is_usual else hand_out(Origin(scores, classes, None, False))

    def check_title(self, data: Data, name: str) -> None:
        """Refuse a single column that is named after the negative class."""
        self._check_own_class(data, name)
        if self.is_binary and not self.has_first_rules and (title := title_of(data)) is not None:
            pair = self.negative_first()
            for negative, positive in (pair, named(pair, self._names_by_code)):
                refuse_renamed_class(title, self.title, negative, positive, name)

    def _order_among(self, names: list[str] | None, name: str) -> list[int] | None:
        """Where each of the fit's columns stands, if their names tell."""
        if names is None and self.needs_names:
            raise AmbiguousInputError(
                f"The scores of this fit and a bare matrix may have their classes in different "
                f"orders, and {name} does not tell its own; pass a table whose columns are named "
                "after the classes, as in pandas.DataFrame(proba, columns=model.classes_), or a "
                "run's test_pred unchanged."
            )
        if names is None or names == self.names:
            return None
        if self.names and (order := order_by_name(self.names, names)):
            return order
        if found := classes_of_columns(names, self.classes, self._names_by_code):
            return positions(self.classes, found)
        expected = self.names or self.class_names or self.classes
        if fit_in_part(names, expected) and not self.has_first_rules:
            raise AmbiguousInputError(
                f"The columns of {name} are named {listing(names)}, which fits those of the fit "
                f"({listing(expected)}) only in part; rename them, or to read "
                "them by position, use .to_numpy()."
            )
        return None

    def select(self, scores: Scores) -> Array:
        """The positive class's scores, or every column where there are more than two classes."""
        values = scores.values
        if not (self.is_binary and values.ndim == 2):
            return values
        if self.is_lead:
            return scores.lead(self.positive)
        if scores.row_sums == "free" and not self.has_first_rules:
            raise AmbiguousInputError(
                scores.sums_finding() + ", so one column does not stand for both as it did in the "
                "fit; pass scores of the kind that it was made on."
            )
        return values[:, self.positive]


def conversion_of(
    data: Data, name: str, kind: ScoreKind | None, scale: Scale | None, declared: ScoreKind | None
) -> ScoreKind | None:
    """What new scores are `declared` to be, or else the kind of a run's own, if not the fit's."""
    if isinstance(data, CrossValidation):
        raise ArgumentError(
            f"{name} is a result of cross_validate, whose rows were fitted on; pass its test_pred."
        )
    if declared or (origin := origin_of(data)) is None or not isinstance(origin.run, Run):
        return declared
    own, fitted = origin.run.kind, scale or kind
    if (own, fitted) in (("score", "proba"), ("proba", "margin")):
        held, needed = ("margins", "probabilities")[:: 1 if own == "score" else -1]
        raise AmbiguousInputError(
            f"{name} holds a run's {held}, but the fit was made on {needed}; pass the test_pred "
            "of the run that it was made on."
        )
    if (own, fitted) in (("logit", "proba"), ("proba", "logit")):
        return "logit" if own == "logit" else "proba"
    return None


def scale_of_runs(predictions: Predictions) -> Scale | None:
    """That of margins, if they are what the models' runs gave and the caller said nothing else."""
    models = predictions.models.values()
    are_margins = all(m.run and m.run.method == DECISIONS and not m.options.input for m in models)
    return "margin" if are_margins else None


def _own_orders(
    predictions: Predictions, classes: list[Label], names: ClassNames
) -> Iterator[list[Label]]:
    """The orders in which the models' columns could come as bare matrices, where they are known."""
    of_tables: list[list[Label] | None] = []
    for model in predictions.models.values():
        if model.run is None:
            of_tables.append(classes_of_columns(chosen_names(model.values) or [], classes, names))
            continue
        if model.run.oof.ndim == 2 and model.run.target.classes:
            yield model.run.target.classes
        if model.run.target.model_kind == "classifier":
            yield sorted(classes)  # as its predict_proba has them
    if all(of_tables):  # a fit that was given a bare matrix takes them again
        yield from filter(None, of_tables)


def as_scores(
    values: Array,
    name: str,
    kind: ScoreKind | None,
    declared: ScoreKind | None = None,
    *,
    is_softmax: bool,
) -> Scores:
    """Scores of the `kind` that a fit was told of, with logits as probabilities.

    `declared` is what these ones hold, if not that; "score" takes them as they are.
    """
    check_choice("input", declared, (*get_args(ScoreKind), None))
    if declared not in (None, "score", kind):
        as_declared = as_scores(values, name, declared, is_softmax=is_softmax)
        return _converted(as_declared, kind, is_softmax)
    if kind == "logit":
        given = Scores(values, name)  # refuses NaN
        if declared != "score" and are_like_probabilities(given, has_one_label=is_softmax):
            warn_ambiguous(unlike_logits(name))
        return LinkedScores(values, name, is_softmax=is_softmax)
    scores = Scores(values, name, kind)
    if kind == "proba":
        scores.require_unit_range()
    return scores


def _converted(given: Scores, kind: ScoreKind | None, is_softmax: bool) -> Scores:
    """Logits as probabilities, or probabilities as logits."""
    from scipy.special import logit

    if kind == "proba":
        return Scores(given.values, given.name, kind)
    if kind != "logit":
        text = (
            "The fit was made on scores of no known scale, so {} cannot be converted to it; "
            "pass scores of that kind, and leave out {input!s}."
        )
        raise ValueError(say(text, given.name))
    if is_softmax:
        given.require_probabilities()
    with np.errstate(divide="ignore"):
        logits = (np.log if is_softmax else logit)(given.floats(slice(None)))
    return LinkedScores(logits, given.name, is_softmax=is_softmax)


def as_score_kind(kind: InputKind | None, verb: str) -> ScoreKind | None:
    """Refuse labels for a verb that needs scores."""
    if kind == "label":
        raise ValueError(
            f"{verb} needs scores, but the predictions are labels (input='label'); pass the output "
            "of predict_proba or decision_function."
        )
    return kind


def read_scores(
    verb: str,
    predictions: Predictions,
    name: Hashable = ALONE,
    *,
    has_one_label: bool = True,
    classes: list[Label] | None = None,
    assumed: ScoreKind | None = None,
    demands: Demands | None = None,
) -> Classification:
    """Interpret the truth and one model's scores, with any columns in the order of `classes`.

    Scores of no known kind are taken for the `assumed` one. A ranker's are read row by row.
    `demands` are for metrics of ratings, whose scale is read too.
    """
    predictions, demands = predictions._replace(query=None), demands or demands_of_verb(verb)
    with predictions.naming(name):
        options = predictions.options(name, demands)
    kind, run = as_score_kind(options.input or assumed, verb), predictions.models[name].run
    if has_one_label and run is not None and run.target.task == "multilabel":
        raise ValueError(
            f"{verb} is for one class a row, and the run is multilabel; pass one label at a time, "
            "as in y[:, 0] and run.oof[:, 0]."
        )
    source = options.source._replace(has_one_label=has_one_label, has_scores=True)
    options = replace(options, input=kind, threshold=None, source=source)
    task = read_in_order(predictions, name, demands, options, classes)
    assert isinstance(task, Classification)
    if task.problem.scores.is_reversed:
        text = (
            "The run's numbers fall with {!r}, its positive class; pass their negatives, as in "
            "-run.oof, with {pos_label}."
        )
        raise ValueError(say(text, task.problem.pos_label, pos_label=task.problem.pos_label))
    return task


def read_in_order(
    predictions: Predictions,
    name: Hashable,
    demands: Demands,
    options: Options,
    classes: list[Label] | None = None,
) -> Task:
    """Read a model with its columns in the order of `classes`, or else as a bare matrix has them.

    A fit returns bare matrices, which the verbs must be able to read.
    """
    called = predictions.argument if name == ALONE else str(predictions.label(name))
    model = predictions.models[name]
    if model.run and model.run.method == DECISIONS and np.isneginf(model.values).any():
        raise ValueError(
            f"Some fold of {called} never trained on one of the classes, and so has no margin for "
            "it; drop or merge classes that have fewer rows than there are folds."
        )
    task = predictions.read(name, demands, options, ("y_true", called))
    if not isinstance(task, OneLabel) or (own := task.problem.scores.columns) is None:
        return task
    if classes is None and not task.observations.one_hot_classes:
        has_labels = model.run is not None and set(options.labels or ()) == set(own)
        classes = options.labels if has_labels else task.expected_columns()
    if classes is None or own == classes or len(own) != len(classes):
        return task
    if set(own) != set(classes):
        raise ValueError(
            f"{called} scores the classes {listing(own)}, but the first model "
            f"{listing(classes)}; give every model the same columns."
        )
    order = positions(classes, own)
    if names := column_names(model.values):
        values = in_order_of([names[at] for at in order], model.values)
    else:
        values = as_numbers(model.values, called)[:, order]
    options = replace(options, source=options.source._replace(classes=classes))
    ordered = predictions._replace(models={name: model._replace(values=values)})
    return ordered.read(name, demands, options, ("y_true", called))


def scored_classes(problem: Problem) -> list[Label]:
    """The classes, in the order in which a matrix of scores has them, or would."""
    return problem.scores.columns or problem.options.listed_classes or problem.classes or []


def columns_of(task: Classification) -> tuple[Columns, Array]:
    """The columns, and each row's true one; for two classes, 1 if it is positive and else 0."""
    problem, true = task.problem, task.observations.true
    classes = scored_classes(problem)
    if problem.task == "binary" and (len(classes) < 2 or problem.pos_label not in classes):
        raise ValueError(
            f"y_true holds only {true.coded.classes[0]!r}, so nothing names the other class; list "
            "both in labels=."
        )
    positive = 0 if problem.pos_label is None else classes.index(problem.pos_label)
    is_lead = problem.width == 2 and task.scores().row_sums == "free"
    columns = columns_as_named(task, classes, positive)
    title = columns.names[positive] if columns.names else title_of(task.observations.given[1][1])
    columns = columns._replace(is_lead=is_lead, title=title)
    order = columns.negative_first() if columns.is_binary else columns.classes
    with task.observations.numbering_rows():
        return columns, codes_among(true.coded, order, true.name)


def columns_as_named(task: Task, classes: list[Label], positive: int = 0) -> Columns:
    """Columns of these classes, with the names that the table and `labels` gave them."""
    shown = names_to_show(classes, task.problem.options.class_names)
    return Columns(classes, positive, names_of_scores(task), class_names=shown)


def names_of_scores(task: Task) -> list[str] | None:
    """The names of the columns of scores, or else of the truth's, if there are several."""
    if not task.problem.width:
        return None
    (_, y_true), (_, scores), _ = task.observations.given
    of_truth, classes = chosen_names(y_true) or [], task.problem.scores.columns or []
    # A run's scores may have another order than `labels`.
    if classes and len(of_truth) == len(classes):
        of_truth = names_in_order(of_truth, classes, task.problem.options.class_names)
    return chosen_names(scores) or (of_truth if len(of_truth) == task.problem.width else None)


def read_columns(stored: Reader) -> Columns:
    columns = stored.nested("columns")
    names = columns.texts("names") if columns.has("names") else None
    is_lead, has_first_rules = columns.flag("is_lead"), columns.flag("has_first_rules")
    positive = columns.count("positive", 2)
    title = columns.text("title") if columns.holds("title") else None
    classes = columns.labels("classes")
    if len({isinstance(label, str) for label in classes}) > 1:
        columns.refuse("classes", "all text or all numbers")
    later = read_scale(columns), columns.holds("needs_names") and columns.flag("needs_names")
    shown = read_class_names(columns, len(classes))
    return Columns(classes, positive, names, is_lead, has_first_rules, title, *later, shown)


def read_kind(stored: Reader) -> ScoreKind | None:
    kinds: tuple[ScoreKind | None, ...] = (*get_args(ScoreKind), None)
    return stored.choice("input", kinds)
