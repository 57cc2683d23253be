"""A metric's value together with its interval."""

from typing import Any, NamedTuple

from .._storage.addresses import check_format
from .._typing import Array
from .display import Prose, to_html
from .formatting import format_interval

_PICKLE_FORMAT = 1


class Estimate(float):
    """A metric's value. It is a float; the attributes of an interval are None without one.

    Attributes
    ----------
    low, high : float or None
        The limits of the interval. They are never NaN: where the data cannot tell, they are the
        metric's bounds.
    stderr : float or None
        The standard error, or NaN where the data cannot tell.
    method : str or None
        "wilson", "delong" or "bootstrap", and "normal" for a mean over groups.
    n_undefined : int or None
        The resamples in which the metric was undefined; for a mean over groups, the groups.
    bracket : tuple of float or None
        For an AUC from bins, the range in which the exact value is certain to lie.

    Examples
    --------
    >>> import evalkit as ek
    >>> value: ek.Estimate = ek.evaluate([0, 1] * 50, [1] * 100, "accuracy", ci=0.95)["accuracy"]
    >>> value, value.method
    (0.5, 'wilson')
    """

    __slots__ = ("bracket", "high", "low", "method", "n_undefined", "stderr")
    low: float | None
    high: float | None
    stderr: float | None
    n_undefined: int | None
    method: str | None
    bracket: tuple[float, float] | None

    def __new__(
        cls,
        value: float,
        low: float | None = None,
        high: float | None = None,
        stderr: float | None = None,
        n_undefined: int | None = None,
        method: str | None = None,
        bracket: tuple[float, float] | None = None,
    ) -> "Estimate":
        self = super().__new__(cls, value)
        self.low, self.high, self.stderr = low, high, stderr
        self.n_undefined, self.method, self.bracket = n_undefined, method, bracket
        return self

    def _repr_html_(self) -> str:
        text = repr(self)
        if self.low is not None:
            text += f" ({format_interval(self.low, self.high)}, {self.method})"
        return to_html([Prose(text)])

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_estimate, (_PICKLE_FORMAT, fields_of(self))


class Estimates(NamedTuple):
    """One metric's estimates in many groups, column by column."""

    value: Array
    low: Array = None
    high: Array = None
    stderr: Array = None
    n_undefined: Array = None
    method: str | None = None
    bracket: Array = None

    def at(self, group: int) -> Estimate:
        """One group's estimate."""
        numbers: Any = (None if column is None else column.item(group) for column in self[:-2])
        bracket = None if self.bracket is None else tuple(self.bracket[group].tolist())
        return Estimate(**dict(zip(self._fields, numbers)), method=self.method, bracket=bracket)


def fields_of(estimate: Estimate) -> dict[str, Any]:
    """The estimate as plain data."""
    interval = {name: getattr(estimate, name) for name in Estimates._fields[1:]}
    return {"value": float(estimate), **interval}


def _restore_estimate(version: int, state: dict[str, Any]) -> Estimate:
    check_format(version, _PICKLE_FORMAT, "estimate")
    return Estimate(**state)
