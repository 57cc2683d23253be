"""What `blend` returns."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..._base.plain import Reader
from ..._base.typing import Array, Data
from ..._core.arithmetic import ignoring_underflow
from ..._inputs.column_names import in_one_order
from ..._inputs.lazy import computed
from ..._inputs.numbers import as_numbers, checked_range
from ..._inputs.weights import check_length
from ..._results.display import Section
from ..._results.formatting import Grid, format_number
from .class_columns import Columns, ScoreKind, as_scores, read_columns, read_kind
from .fitted import Fitted, read_fitted
from .mixture import weighted_mean
from .named_models import argument, same_models


def stack_predictions(named: dict[str, Array]) -> Array:
    """Finite numbers of one shape, with the models on the first axis."""
    first_name, first = next(iter(named.items()))
    for name, values in named.items():
        check_length(first_name, len(first), name, len(values))
        if values.shape != first.shape:
            raise ValueError(
                f"{first_name} has shape {first.shape} but {name} has shape {values.shape}; give "
                "every model the same columns."
            )
        checked_range(values, name)
    return np.array(list(named.values()), np.float64)


@dataclass(frozen=True, eq=False, repr=False)
class Blend(Fitted):
    """Weights for several models' predictions and what they gain, as `blend` returns them.

    Attributes
    ----------
    metric : str
        The key of the metric that was optimised.
    weights : dict of str to float
        Each model's weight, as fitted on all the rows. They are not negative, and sum to 1.
    score : float
        The metric of the blend on those rows, which is optimistic.
    oof_score : float or None
        The metric of the out-of-fold blend. None without folds.
    average_score : float
        The metric of the models' plain average, on all the rows.
    model_scores : dict of str to float
        The metric of each model by itself, on all the rows.
    oof : ndarray or None
        Each tested row's blend under weights that did not see it. None without folds.
    input : {"proba", "score", "logit"} or None
        What the predictions were declared to be, and so what `predict` takes and gives. None if
        nothing was declared.
    tested : ndarray of bool or None
        For each row that was passed, whether some fold tested it. An ignored row is never tested.
        None without folds.
    n_rows : int
        The number of rows that the fit was made on.
    n_ignored : int
        The number of further rows that `ignore_label` left out.

    See Also
    --------
    blend : Makes one.
    from_dict : Opens what `to_dict` stored.

    Notes
    -----
    Reading `oof` raises a ValueError if the folds test some row twice. Both it and `tested` raise
    one if the result was stored with ``out_of_fold=False``.

    Examples
    --------
    >>> import evalkit as ek
    >>> blended: ek.Blend = ek.blend([1, 2, 3], {"a": [1, 2, 3], "b": [0, 0, 0]}, "mae", folds=3)
    >>> blended.weights
    {'a': 1.0, 'b': 0.0}
    """

    _kind: ClassVar[str] = "blend"

    metric: str
    weights: dict[str, float]
    score: float
    oof_score: float | None
    average_score: float
    model_scores: dict[str, float]
    input: ScoreKind | None
    _better: str
    _width: int  # the number of columns that a model predicts, or 0 for a vector
    _columns: Columns | None  # None unless the predictions score classes, one to a row
    _are_probabilities: bool
    _names: list[str] | None  # of the columns, if they had any

    @property
    def oof(self) -> Array | None:
        """Each tested row's blend under weights that did not see it; None without folds."""
        return self._out_of_fold()

    @ignoring_underflow
    def predict(self, predictions: Data) -> Array:
        """Apply the weights to the same models' predictions for new rows.

        Parameters
        ----------
        predictions : dict or data frame
            Each model's predictions under the name that it had in the fit, in any order. All have
            one shape, and are of the kind that the fit was made on.

        Returns
        -------
        ndarray
            Their weighted mean, in that shape. No threshold is applied, and logits stay logits.
        """
        (predictions,) = computed(predictions)
        models = in_one_order(same_models(predictions, list(self.weights)), self._names)
        named = [(argument(name), given) for name, given in models.items()]
        stacked = stack_predictions({name: self._checked(given, name) for name, given in named})
        weights = np.array(list(self.weights.values()))
        return weighted_mean(stacked, weights, are_probabilities=self._are_probabilities)

    def _checked(self, given: Data, name: str) -> Array:
        kind: ScoreKind = "proba" if self._are_probabilities else "score"
        if self._columns is not None:
            return self._columns.check(given, name, kind).values
        values = as_numbers(given, name)
        if values.shape[1:] != ((self._width,) if self._width else ()):
            raise ValueError(
                f"{name} has shape {values.shape}, but the fit is for {max(self._width, 1)} "
                "columns; pass as many."
            )
        return as_scores(values, name, kind, is_softmax=False).values

    def _sections(self) -> list[Section]:
        lines = [["model", "weight", self.metric]]
        for name, weight in self.weights.items():
            lines.append([name, f"{weight:.4f}", format_number(self.model_scores[name])])
        lines.append(["plain average", "", format_number(self.average_score)])
        lines.append(["blend, in sample", "", format_number(self.score)])
        if self.oof_score is not None:
            lines.append(["blend, out of fold", "", format_number(self.oof_score)])
        title = self._title(f"Blend of {len(self.weights)} models")
        return [[title, f"Metric: {self.metric}, {self._better} is better"], Grid(lines, "<>>")]

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        weights, width = stored.scores("weights"), stored.count("width")
        shares = list(weights.values())
        if len(shares) < 2 or min(shares) < 0 or not math.isclose(sum(shares), 1):
            stored.refuse("weights", "two or more shares that sum to 1")
        return cls(
            *read_fitted(stored, (width,) if width else (), span=(-math.inf, math.inf)),
            stored.text("metric"),
            weights,
            float(stored.array("score", (), None)),
            float(stored.array("oof_score", (), None)) if stored.has("oof_score") else None,
            float(stored.array("average_score", (), None)),
            stored.scores("model_scores", list(weights)),
            read_kind(stored),
            stored.text("better"),
            width,
            read_columns(stored) if stored.has("columns") else None,
            stored.flag("are_probabilities"),
            _read_names(stored),
        )


def _read_names(stored: Reader) -> list[str] | None:
    try:
        has_names = stored.has("names")
    except ValueError:  # release 0.1 did not write them
        return None
    return stored.texts("names") if has_names else None
