"""Which class each column of scores speaks of, when fitting and again when predicting."""

import dataclasses
from typing import Literal, NamedTuple, get_args

from .._core.scores import LinkedScores, Scores
from .._engine.classification import Classification
from .._engine.run import read
from .._inputs.classes import chosen_names, codes_among, misnamed_columns
from .._inputs.numbers import as_numbers
from .._inputs.pairing import warn_if_names_differ
from .._problem.demands import demands_of_verb
from .._problem.options import Options, Source
from .._storage.plain import Reader
from .._typing import Array, Data, InputKind, Label
from .._warnings import warn_ambiguous

ScoreKind = Literal["proba", "score", "logit"]


class Columns(NamedTuple):
    """The classes in the order of a matrix's columns; of two, the position of the positive one.

    `names` are those of the table that the fit was made on, if it had any.
    """

    classes: list[Label]
    positive: int
    names: list[str] | None = None

    @property
    def is_binary(self) -> bool:
        """Whether there are two classes."""
        return len(self.classes) == 2

    def negative_first(self) -> list[Label]:
        """Two classes, with the positive one second."""
        return self.classes if self.positive else self.classes[::-1]

    def check(
        self, data: Data, name: str, kind: ScoreKind | None, *, are_labels: bool = False
    ) -> Scores:
        """New scores, checked against the columns of the fit.

        Two classes may share one column. With `are_labels` the data is multilabel, and even two
        labels need a column each.
        """
        values, width = as_numbers(data, name), len(self.classes)
        takes_vector = self.is_binary and not are_labels
        if values.shape[1:] != (width,) and not (takes_vector and values.ndim == 1):
            one, many = ("label", "labels") if are_labels else ("class", "classes")
            either = "one score per row, or " if takes_vector else ""
            raise ValueError(
                f"{name} has shape {values.shape}, but the fit is for {width} {many}; pass "
                f"{either}one column per {one}."
            )
        if (names := chosen_names(data)) is not None:
            if message := misnamed_columns(names, self.classes, name):
                warn_ambiguous(message)
            else:
                warn_if_names_differ("the fit", self.names, name, names)
        return as_scores(values, name, kind, is_softmax=values.ndim == 2 and not are_labels)

    def select(self, values: Array) -> Array:
        """The positive class's scores, or every column where there are more than two classes."""
        return values[:, self.positive] if self.is_binary and values.ndim == 2 else values


def as_scores(values: Array, name: str, kind: ScoreKind | None, *, is_softmax: bool) -> Scores:
    """Scores of the kind that a fit was told of, with logits as probabilities."""
    if kind == "logit":
        Scores(values, name)  # refuses NaN
        return LinkedScores(values, name, is_softmax=is_softmax)
    scores = Scores(values, name, kind)
    if kind == "proba" and not scores.are_probabilities():
        scores.require_probabilities()
    return scores


def as_score_kind(kind: InputKind | None, verb: str) -> ScoreKind | None:
    """Refuse labels for a verb that needs scores."""
    if kind == "label":
        raise ValueError(
            f"{verb} needs scores, and input='label' says that there are none; pass the output of "
            "predict_proba or decision_function."
        )
    return kind


def read_scores(
    verb: str,
    y_true: Data,
    scores: tuple[str, Data],
    sample_weight: Data,
    options: Options,
    *,
    has_one_label: bool = True,
) -> Classification:
    """Interpret the truth and one model's scores, which come with their argument's name."""
    as_score_kind(options.input, verb)
    source = Source(has_one_label=has_one_label, has_scores=True)
    options, names = dataclasses.replace(options, source=source), ("y_true", scores[0])
    task = read(y_true, scores[1], sample_weight, options, demands_of_verb(verb), names)
    assert isinstance(task, Classification)
    return task


def columns_of(task: Classification) -> tuple[Columns, Array]:
    """The columns, and each row's true one; for two classes, 1 if it is positive and else 0."""
    problem, true = task.problem, task.observations.true
    classes = problem.scores.columns or problem.options.listed_classes or problem.classes or []
    if problem.task == "binary" and (len(classes) < 2 or problem.pos_label not in classes):
        raise ValueError(
            f"y_true holds only {true.coded.classes[0]!r}, so nothing names the other class; list "
            "both in labels=."
        )
    positive = 0 if problem.pos_label is None else classes.index(problem.pos_label)
    columns = Columns(classes, positive, names_of_scores(task))
    order = columns.negative_first() if columns.is_binary else columns.classes
    with task.observations.numbering_rows():
        return columns, codes_among(true.coded, order, true.name)


def names_of_scores(task: Classification) -> list[str] | None:
    """The names of the columns of scores, if they came as a table of several."""
    return chosen_names(task.observations.given[1][1]) if task.problem.width else None


def read_columns(stored: Reader) -> Columns:
    """Stored columns."""
    columns = stored.nested("columns")
    names = columns.texts("names") if columns.has("names") else None
    return Columns(columns.labels("classes"), columns.count("positive", 2), names)


def read_kind(stored: Reader) -> ScoreKind | None:
    """The stored `input`."""
    kinds: tuple[ScoreKind | None, ...] = (*get_args(ScoreKind), None)
    return stored.choice("input", kinds)
