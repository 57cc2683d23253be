"""What `stack` returns."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..._base.plain import Reader
from ..._base.typing import Array, Data
from ..._core.arithmetic import ignoring_underflow
from ..._core.scores import Scores
from ..._inputs.weights import check_length
from ..._results.display import Section
from ..._results.formatting import Grid, format_number
from . import stack_model
from .class_columns import Columns, ScoreKind, read_columns, read_kind
from .fitted import Fitted, read_fitted
from .named_models import same_models
from .probabilities import as_given

REPORTED = ["log_loss", "brier", "auc"]
_LARGEST_COEFFICIENT = 1e100


def as_probabilities(checked: list[Scores], columns: Columns) -> list[Array]:
    """Each model's probabilities of the positive class, or of every class."""
    first = checked[0]
    for scores in checked:
        scores.require_probabilities()
        check_length(first.name, len(first.values), scores.name, len(scores.values))
    return [columns.select(scores).astype(np.float64) for scores in checked]


@dataclass(frozen=True, eq=False, repr=False)
class Stack(Fitted):
    """A model of several models' probabilities and what it gains, as `stack` returns it.

    Attributes
    ----------
    models : list of str
        The models' names, in the order given.
    penalty : float
        How hard the fit on all the rows is pulled towards the plain average: 1, 10, 100 or 1000.
    oof_score : float
        The log loss of the out-of-fold probabilities.
    oof_scores : dict of str to float
        Their "log_loss", "brier" and "auc".
    average_scores : dict of str to float
        Those three metrics of the models' plain average, on the tested rows.
    model_scores : dict of str to dict
        Those three metrics of each model by itself, on the tested rows.
    oof_proba : ndarray
        Each tested row's probabilities from a fit that did not see it, with the columns of the
        first model's. For these, the penalty is chosen anew on each fold's training rows.
    input : {"proba", "logit"} or None
        What the predictions were declared to be, by the caller or their run, and so what `predict`
        takes. None means probabilities.
    tested : ndarray of bool
        For each row that was passed, whether some fold tested it. An ignored row is never tested.
    n_rows : int
        The number of rows that the fit was made on.
    n_ignored : int
        The number of further rows that `ignore_label` left out.

    See Also
    --------
    stack : Makes one.
    from_dict : Opens what `to_dict` stored.

    Notes
    -----
    Reading `oof_proba` raises a ValueError if the folds test some row twice. Both it and `tested`
    raise one if the result was stored with ``out_of_fold=False``.

    Examples
    --------
    >>> import evalkit as ek
    >>> stacked: ek.Stack = ek.stack([0, 1] * 9, {"a": [0.3, 0.7] * 9, "b": [0.4, 0.6] * 9})
    >>> stacked.models
    ['a', 'b']
    """

    _kind: ClassVar[str] = "stack"

    models: list[str]
    penalty: float
    oof_scores: dict[str, float]
    average_scores: dict[str, float]
    model_scores: dict[str, dict[str, float]]
    input: ScoreKind | None
    _coefficients: Array
    _columns: Columns
    _has_columns: bool

    @property
    def oof_score(self) -> float:
        """The log loss of the out-of-fold probabilities."""
        return self.oof_scores["log_loss"]

    @property
    def oof_proba(self) -> Array:
        """Each tested row's probabilities from a fit that did not see it."""
        found = self._out_of_fold()
        assert found is not None  # a stack always has folds
        return as_given(found, self._columns, self._has_columns)

    @ignoring_underflow
    def predict(self, predictions: Data, *, input: ScoreKind | None = None) -> Array:
        """Combine the same models' predictions for new rows.

        Parameters
        ----------
        predictions : dict or data frame
            Each model's predictions under the name that it had in the fit, in any order. They are
            probabilities, or logits if the fit's `input` says so.
        input : {"proba", "score", "logit"}, optional
            What they hold, if not what the fit was made on. Logits become probabilities, or
            probabilities logits, as the fit needs; "score" takes the numbers as they are.

        Returns
        -------
        ndarray
            Probabilities in the shape of the first model's, at least 1e-12 away from 0 and 1.
        """
        checked = [
            self._columns.check(given, name, self.input, input)
            for name, given in same_models(predictions, self.models).items()
        ]
        values = as_probabilities(checked, self._columns)
        combined = stack_model.predict(self._coefficients, stack_model.as_features(values))
        return as_given(combined, self._columns, checked[0].values.ndim == 2)

    def _sections(self) -> list[Section]:
        combined = [("plain average", self.average_scores), ("stack", self.oof_scores)]
        rows = [
            [name, *(format_number(scores[key]) for key in REPORTED)]
            for name, scores in [*self.model_scores.items(), *combined]
        ]
        table = Grid([["out of fold", *REPORTED], *rows], "<>>>")
        return [[self._title(f"Stack of {len(self.models)} models")], table]

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        columns = read_columns(stored)
        stored.labels("models")  # refuses fewer than two, or a repeat
        models = stored.texts("models")
        width, span = len(columns.classes), (-_LARGEST_COEFFICIENT, _LARGEST_COEFFICIENT)
        if not stored.has("held_out"):
            stored.refuse("held_out", "a dict")
        return cls(
            *read_fitted(stored, () if columns.is_binary else (width,)),
            models,
            float(stored.array("penalty", ())),
            stored.scores("oof_scores", REPORTED),
            stored.scores("average_scores", REPORTED),
            {name: stored.nested("model_scores").scores(name, REPORTED) for name in models},
            read_kind(stored),
            stored.array("coefficients", (width, len(models) + 2), span).astype(np.float64),
            columns,
            stored.flag("has_columns"),
        )
