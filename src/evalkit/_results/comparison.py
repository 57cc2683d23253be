"""The result of `compare`: a mapping from model to its difference from the baseline."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias, TypedDict

from .._inputs.errors import listing
from .._storage.addresses import Pickled, check_format
from .display import Printed, Section, to_html
from .export import TableColumns, Tabular
from .formatting import Grid, format_interval, format_level, format_number

PairedMethod: TypeAlias = Literal["delong", "mcnemar", "bootstrap"]

_PICKLE_FORMAT = 1
_TESTS: dict[PairedMethod, str] = {
    "delong": "DeLong's paired test",
    "mcnemar": "McNemar's exact test",
    "bootstrap": "paired bootstrap",
}


class _DifferenceState(TypedDict):
    difference: float
    low: float
    high: float
    stderr: float
    p_value: float
    p_adjusted: float
    method: PairedMethod
    n_undefined: int


class _ComparisonState(TypedDict):
    differences: dict[Hashable, _DifferenceState]
    scores: dict[Hashable, float]
    metric: str
    greater_is_better: bool
    ci: float
    notes: list[str]


@dataclass(frozen=True)
class Difference:
    """A model's value minus the baseline's, on the same rows.

    Attributes
    ----------
    difference, low, high, stderr : float
        The difference, its interval and its standard error.
    p_value : float
        Two-sided, against the two being equally good.
    p_adjusted : float
        With Holm's adjustment for all the models in the comparison.
    method : str
        "delong", "mcnemar" or "bootstrap".
    n_undefined : int
        The resamples in which the metric was undefined for either model.

    Examples
    --------
    >>> import evalkit as ek
    >>> models = {"old": [0] * 40, "new": [0, 1] * 20}
    >>> found: ek.Difference = ek.compare([0, 1] * 20, models, "accuracy")["new"]
    >>> found.difference, found.method
    (0.5, 'mcnemar')
    """

    difference: float
    low: float
    high: float
    stderr: float
    p_value: float
    p_adjusted: float
    method: PairedMethod
    n_undefined: int

    def _repr_html_(self) -> str:
        cells = [
            format_number(self.difference, "+"),
            format_interval(self.low, self.high, "+"),
            _format_p(self.p_value),
            _format_p(self.p_adjusted),
            self.method,
        ]
        header = ["difference", "interval", "p", "adjusted p", "method"]
        return to_html([Grid([header, cells], ">>>><")])

    def _state(self) -> _DifferenceState:
        return {
            "difference": self.difference,
            "low": self.low,
            "high": self.high,
            "stderr": self.stderr,
            "p_value": self.p_value,
            "p_adjusted": self.p_adjusted,
            "method": self.method,
            "n_undefined": self.n_undefined,
        }

    def __reduce__(self) -> Pickled[_DifferenceState, "Difference"]:
        return _restore_difference, (_PICKLE_FORMAT, self._state())


class Comparison(Printed, Tabular, Mapping[Any, Difference]):
    """Each model but the baseline, with its difference from the baseline.

    Attributes
    ----------
    metric : str
        The metric's key.
    baseline : str
        The name of the first model.
    scores : dict
        Every model's own value, the baseline's first.
    ci : float
        The level of the intervals.

    Examples
    --------
    >>> import evalkit as ek
    >>> models = {"old": [0] * 40, "new": [0, 1] * 20}
    >>> comparison: ek.Comparison = ek.compare([0, 1] * 20, models, "accuracy")
    >>> comparison.scores
    {'old': 0.5, 'new': 1.0}
    """

    def __init__(
        self,
        differences: dict[Hashable, Difference],
        scores: dict[Hashable, float],
        metric: str,
        greater_is_better: bool,
        ci: float,
        notes: list[str],
    ) -> None:
        self._differences, self._greater_is_better = differences, greater_is_better
        self.metric, self.ci, self._notes = metric, ci, notes
        # The names come back as the caller gave them, so Any spares the caller a cast.
        self.scores: dict[Any, float] = scores
        self.baseline = next(iter(self.scores))

    def __getitem__(self, model: Hashable) -> Difference:
        if model not in self._differences:
            why = "is the baseline" if model in self.scores else "is not in this comparison"
            raise KeyError(f"{model!r} {why}; the differences are of {listing(list(self), 20)}")
        return self._differences[model]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._differences)

    def __len__(self) -> int:
        return len(self._differences)

    def _sections(self) -> list[Section]:
        interval = f"{format_level(self.ci)} interval"
        lines = [
            ["model", self.metric, "difference", interval, "p", "adjusted p"],
            [str(self.baseline), format_number(self.scores[self.baseline]), "baseline", "", "", ""],
        ]
        for model, found in self.items():
            numbers = format_number(self.scores[model]), format_number(found.difference, sign="+")
            p_values = map(_format_p, (found.p_value, found.p_adjusted))
            limits = format_interval(found.low, found.high, sign="+")
            lines.append([str(model), *numbers, limits, *p_values])
        is_adjusted = len(self) > 1
        table = Grid([line if is_adjusted else line[:-1] for line in lines], "<>>>>>")
        test = _TESTS[next(iter(self.values())).method]
        if is_adjusted:
            test += ", with Holm's adjustment"
        direction = "higher" if self._greater_is_better else "lower"
        heading = [*self._notes, f"Metric: {self.metric}, {direction} is better; {test}"]
        return [heading, table, list(map(self._verdict, self))]

    def _verdict(self, model: Hashable) -> str:
        found, metric = self[model], self.metric
        if math.isnan(found.difference):
            return f"The data cannot tell {model} from {self.baseline}: {metric} is undefined."
        text = _format_p(found.p_adjusted)
        p = f"p {text}" if "<" in text else f"p = {text}"
        if len(self) > 1:
            p = f"adjusted {p}"
        if found.p_adjusted >= 1 - self.ci:
            return f"The data cannot tell whether {model} or {self.baseline} is better ({p})."
        wins = (found.difference > 0) == self._greater_is_better
        winner, loser = (model, self.baseline) if wins else (self.baseline, model)
        gap = format_number(abs(found.difference))
        side = "higher" if self._greater_is_better else "lower"
        return f"{winner} is better than {loser}: its {metric} is {gap} {side} ({p})."

    def _columns(self) -> TableColumns:
        return {
            "metric": [self.metric] * len(self),
            "model": list(self),
            "baseline": [self.baseline] * len(self),
            "value": [self.scores[model] for model in self],
            **{f.name: [getattr(d, f.name) for d in self.values()] for f in fields(Difference)},
        }

    def __reduce__(self) -> Pickled[_ComparisonState, "Comparison"]:
        state: _ComparisonState = {
            "differences": {model: found._state() for model, found in self.items()},
            "scores": self.scores,
            "metric": self.metric,
            "greater_is_better": self._greater_is_better,
            "ci": self.ci,
            "notes": self._notes,
        }
        return _restore_comparison, (_PICKLE_FORMAT, state)


def _format_p(p_value: float) -> str:
    return "< 0.0001" if p_value < 1e-4 else f"{p_value:.4f}"


def _restore_difference(version: int, state: _DifferenceState) -> Difference:
    check_format(version, _PICKLE_FORMAT, "difference")
    return Difference(**state)


def _restore_comparison(version: int, state: _ComparisonState) -> Comparison:
    check_format(version, _PICKLE_FORMAT, "comparison")
    differences = {model: Difference(**found) for model, found in state["differences"].items()}
    return Comparison(
        differences,
        state["scores"],
        state["metric"],
        state["greater_is_better"],
        state["ci"],
        state["notes"],
    )
