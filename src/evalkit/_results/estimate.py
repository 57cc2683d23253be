"""A metric's value together with its interval, and its line in a report."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._base.pickling import Pickled, keep_former_names
from .._base.typing import Array
from .._core.finish import Bounds
from .._registry.direction import better_side
from .display import Prose, to_html
from .formatting import Grid, format_interval, format_level, format_number

IntervalMethod: TypeAlias = Literal[
    "wilson",
    "delong",
    "score",
    "dirichlet",
    "gamma",
    "beta",
    "order",
    "influence",
    "bootstrap",
    "normal",
    "largest",
    "refused",
]


class Estimate(float, Pickled):
    """A metric's value. It is a float; the attributes of an interval are None without one.

    Attributes
    ----------
    low, high : float or None
        The limits of the interval. They are never NaN: where the data cannot tell, they are the
        metric's bounds.
    stderr : float or None
        The standard error, or NaN where the data cannot tell.
    method : str or None
        How the interval was found: "wilson" for a share of rows, "delong" or "score" for binary
        AUC, "dirichlet" from drawn confusion matrices, "gamma" for a mean loss, "beta" for a mean
        grade, "order" for a median, "influence" from each row's effect on the value, "bootstrap"
        from resamples, "largest" for a greatest error, or "normal" for a mean over groups. It is
        "refused" where classes are too rare for any method, and the limits are then its bounds.
    n_undefined : int or None
        The number of resamples in which the metric was undefined. For a mean over groups it is the
        number of such groups, even without an interval.
    bracket : tuple of float or None
        For an AUC from bins, the range in which the exact value is certain to lie.

    Examples
    --------
    >>> import evalkit as ek
    >>> value: ek.Estimate = ek.evaluate([0, 1] * 50, [1] * 100, "accuracy", ci=0.95)["accuracy"]
    >>> value, value.method
    (0.5, 'wilson')
    """

    _kind = "estimate"
    __slots__ = ("bracket", "high", "low", "method", "n_undefined", "stderr")
    low: float | None
    high: float | None
    stderr: float | None
    n_undefined: int | None
    method: IntervalMethod | None
    bracket: tuple[float, float] | None

    def __new__(
        cls,
        value: float,
        low: float | None = None,
        high: float | None = None,
        stderr: float | None = None,
        n_undefined: int | None = None,
        method: IntervalMethod | None = None,
        bracket: tuple[float, float] | None = None,
    ) -> "Estimate":
        self = super().__new__(cls, value)
        self.low, self.high, self.stderr = low, high, stderr
        self.n_undefined, self.method, self.bracket = n_undefined, method, bracket
        return self

    def _repr_html_(self) -> str:
        text = repr(self)
        if self.low is not None:
            text += f" ({format_limits(self)}, {self.method})"
        return to_html([Prose(text)])

    def _to_stored(self) -> dict[str, Any]:
        interval = {"low": self.low, "high": self.high, "stderr": self.stderr}
        how = {"n_undefined": self.n_undefined, "method": self.method, "bracket": self.bracket}
        return {"value": float(self), **interval, **how}

    @classmethod
    def _from_stored(cls, state: dict[str, Any]) -> "Estimate":
        return cls(**state)


class Estimates(NamedTuple):
    """One metric's estimates in many groups, column by column. They may share one method."""

    value: Array
    low: Array | None = None
    high: Array | None = None
    stderr: Array | None = None
    n_undefined: Array | None = None
    method: IntervalMethod | list[IntervalMethod] | None = None
    bracket: Array | None = None

    def to_plain(self) -> dict[str, Any]:
        """The columns as lists."""
        columns = self._asdict().items()
        return {name: c.tolist() if isinstance(c, np.ndarray) else c for name, c in columns}

    @classmethod
    def from_plain(cls, state: dict[str, Any]) -> "Estimates":
        listed = [name for name, column in state.items() if name != "method" and column is not None]
        columns: dict[str, Any] = {name: np.array(state[name]) for name in listed}
        return cls(**state | columns)

    def at(self, group: int) -> Estimate:
        """One group's estimate."""
        low, high, stderr, n_undefined = (
            None if column is None else column.item(group)
            for column in (self.low, self.high, self.stderr, self.n_undefined)
        )
        bracket = None if self.bracket is None else tuple(self.bracket[group].tolist())
        value = self.value.item(group)
        method = self.method[group] if isinstance(self.method, list) else self.method
        return Estimate(value, low, high, stderr, n_undefined, method, bracket)

    def replaced(self, group: int, estimate: Estimate) -> "Estimates":
        """A copy in which one group has this estimate."""
        assert estimate.method is not None
        is_replaced = np.arange(len(self.value)) == group
        value = np.where(is_replaced, estimate, self.value)
        low, high, stderr, n_undefined = (
            np.where(is_replaced, getattr(estimate, name), getattr(self, name))
            for name in ("low", "high", "stderr", "n_undefined")
        )
        methods = [self.at(at).method or estimate.method for at in range(len(self.value))]
        methods[group] = estimate.method
        return Estimates(value, low, high, stderr, n_undefined, methods, self.bracket)

    def uses(self, method: IntervalMethod) -> bool:
        """Whether some group has this method."""
        return method in self.method if isinstance(self.method, list) else method == self.method


def format_limits(estimate: Estimate) -> str:
    """The interval of an estimate that has one."""
    assert estimate.low is not None
    assert estimate.high is not None
    return format_interval(estimate.low, estimate.high)


class Entry(NamedTuple):
    """One line of a report."""

    estimate: Estimate
    greater_is_better: bool | None
    note: str
    target: float | None = None
    bounds: Bounds | None = None  # unknown in a report that was stored without them

    @property
    def better(self) -> str:
        """Which values are better, in a word or two."""
        return better_side(self.greater_is_better, self.target)

    @property
    def is_never_negative(self) -> bool:
        """Whether the bounds rule out a value below 0, so that a ratio of two means something."""
        return self.bounds is not None and self.bounds[0] >= 0

    def to_plain(self) -> dict[str, Any]:
        """The fields of the estimate and the others, in one dict."""
        state = self.estimate._to_stored()
        state["greater_is_better"], state["note"], state["target"], state["bounds"] = self[1:]
        return state

    @classmethod
    def from_plain(cls, state: dict[str, Any]) -> "Entry":
        interval = state["low"], state["high"], state["stderr"], state["n_undefined"]
        estimate = Estimate(state["value"], *interval, state["method"], state.get("bracket"))
        direction, note = state["greater_is_better"], state["note"]
        return cls(estimate, direction, note, state.get("target"), state.get("bounds"))


def table_of_entries(entries: Mapping[str, Entry], level: float | None, *, is_mean: bool) -> Grid:
    """The printed table. With `is_mean`, the values are means over groups."""
    interval = [] if level is None else [f"{format_level(level)} interval", "method"]
    lines = [["metric", "value", *interval, "better", ""]]
    for key, entry in entries.items():
        estimate = entry.estimate
        if level is not None:
            interval = [format_limits(estimate), str(estimate.method)]
        remarks = [entry.note] if entry.note else []
        if estimate.n_undefined:
            what = "groups" if is_mean else "resamples"
            remarks.append(f"undefined in {estimate.n_undefined:,} of the {what}")
        if estimate.bracket is not None:
            # Rounded outward, so that the printed range still holds the exact value.
            low, high = np.floor(estimate.bracket[0] * 1e6), np.ceil(estimate.bracket[1] * 1e6)
            remarks.append(f"from bins: the exact value is {low / 1e6:.6f} to {high / 1e6:.6f}")
        lines.append([key, format_number(estimate), *interval, entry.better, ", ".join(remarks)])
    return Grid(lines, "<><<" if level is None else "<>><<<")


keep_former_names(globals())
