"""What `blend` returns."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from ..._base.plain import Reader
from ..._base.typing import Array, Data
from ..._core.arithmetic import ignoring_underflow
from ..._inputs.column_names import in_one_order
from ..._inputs.masks import MaskRows, _as_rows
from ..._inputs.numbers import as_numbers, to_numeric
from ..._results.display import Section
from ..._results.formatting import Grid, format_number
from .class_columns import Columns, ScoreKind, as_scores, conversion_of, read_columns, read_kind
from .fitted import Fitted, HeldOut, read_fitted
from .mixture import Stacked, stack_masks, stack_rows, weighted_mean
from .named_models import same_models

_LEAST_SHOWN = 5e-5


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
    oof : ndarray, list of ndarray, or None
        Each tested row's blend under weights that did not see it. None without folds. Masks or
        sequences lie along the first axis, or are a list if their shapes differ.
    input : {"proba", "score", "logit"} or None
        What the predictions were declared to be, by the caller or their run, and so what `predict`
        takes and gives. None if nothing was declared.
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
    _noun: str | None  # for a row that is a whole image or sequence

    @property
    def oof(self) -> Data:
        """Each tested row's blend under weights that did not see it; None without folds."""
        found = self._out_of_fold()
        return None if found is None else self._as_given(found)

    @ignoring_underflow
    def predict(self, predictions: Data) -> Data:
        """Apply the weights to the same models' predictions for new rows.

        Parameters
        ----------
        predictions : dict or data frame
            Each model's predictions under the name that it had in the fit, in any order. All have
            one shape, and are of the kind that the fit was made on.

        Returns
        -------
        ndarray or list of ndarray
            Their weighted mean, in that shape, which is a list for masks or sequences that differ
            in theirs. No threshold is applied, and logits stay logits.
        """
        models = in_one_order(same_models(predictions, list(self.weights)), self._names)
        stacked: Stacked
        if self._noun is None:
            stacked = stack_rows({name: self._checked(own, name) for name, own in models.items()})
        else:
            masks = {name: self._masks(own, name, self._noun) for name, own in models.items()}
            stacked = stack_masks(masks, self._noun)
        weights = np.array(list(self.weights.values()))
        mixed = weighted_mean(stacked, weights, are_probabilities=self._are_probabilities)
        return self._as_given(mixed)

    def _as_given(self, mixed: Array) -> Data:
        if mixed.dtype == object:
            are_alike = len({row.shape for row in mixed}) == 1
            return np.stack(list(mixed)) if are_alike else [row.copy() for row in mixed]
        return mixed if self._columns is None else self._columns.handed_out(mixed)

    def _masks(self, given: Data, name: str, noun: str) -> MaskRows:
        def checked(values: Array, where: str) -> Array:
            values = to_numeric(values, where)
            if values.size:
                as_scores(values.reshape(len(values), -1), where, self._read_as, is_softmax=False)
            return values

        rows = _as_rows(given, name, noun)
        if isinstance(rows, np.ndarray):
            return checked(rows, name)
        return [checked(row, f"{noun} {at} of {name}") for at, row in enumerate(rows)]

    @property
    def _read_as(self) -> ScoreKind:
        return "proba" if self._are_probabilities else "score"

    def _checked(self, given: Data, name: str) -> Array:
        kind = self._read_as
        if own := conversion_of(given, name, kind if kind == "proba" else self.input, None, None):
            raise ValueError(
                f"{name} is of a run with input={own!r}, unlike what the weights were found for; "
                "pass the test_pred of the run that was blended."
            )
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
            # The scale of a ranker's scores can make a weight that counts look like none.
            shown = f"{weight:.1e}" if 0 < weight < _LEAST_SHOWN else f"{weight:.4f}"
            lines.append([name, shown, format_number(self.model_scores[name])])
        lines.append(["plain average", "", format_number(self.average_score)])
        lines.append(["blend, in sample", "", format_number(self.score)])
        if self.oof_score is not None:
            lines.append(["blend, out of fold", "", format_number(self.oof_score)])
        title = self._title(f"Blend of {len(self.weights)} models", self._noun or "row")
        return [[title, f"Metric: {self.metric}, {self._better} is better"], Grid(lines, "<>>")]

    def _to_stored(self) -> dict[str, Any]:
        if self._noun is None or not isinstance(self._held_out, HeldOut):
            return super()._to_stored()
        # As lists of Python's floats, masks would take eight times the room.
        return self._plain(strict=False, held_out=None) | {"held_out": self._held_out._asdict()}

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        weights, width = stored.scores("weights"), stored.count("width")
        shares = list(weights.values())
        if len(shares) < 2 or min(shares) < 0 or not math.isclose(sum(shares), 1):
            stored.refuse("weights", "two or more shares that sum to 1")
        noun = stored.text("noun") if stored.holds("noun") else None
        row_shape = None if noun else (width,) if width else ()
        return cls(
            *read_fitted(stored, row_shape, span=(-math.inf, math.inf)),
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
            stored.texts("names") if stored.holds("names") else None,  # release 0.1 wrote none
            noun,
        )
