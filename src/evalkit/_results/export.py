"""A result for other tools: one long table as plain JSON, pandas or polars, or flat floats."""

import datetime
import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from .._base.optional import require
from .estimate import Estimate

if TYPE_CHECKING:
    import polars

# MLflow refuses these marks, whose meaning a key should keep.
_WORDS = {"@": "_at_", "%": "pct", "<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus"}
_LONGEST_NAME = 100  # MLflow takes keys of up to 250 characters
# A table by columns. A cell is a number, a text, None, or the key of a group or a model.
TableColumns: TypeAlias = Mapping[str, Sequence[Hashable]]
JsonCell: TypeAlias = "str | float | list[JsonCell] | None"
_PolarsKey: TypeAlias = "Hashable | dict[str, _PolarsKey]"

_NUMBERS = {"value", "difference", "low", "high", "stderr", "p_value", "p_adjusted"}
_NUMBERS |= {"bracket_low", "bracket_high", "margin", "ratio", "ratio_low", "ratio_high", "rest"}
_NUMBERS |= {"psi", "predicted", "observed", "expected"}
_NUMBERS |= {"lowest_risk", "highest_risk", "weight", "rate", "lift", "capture"}
_COUNTS = {"n_undefined", "n_rows", "fold", "rank", "best_rank", "worst_rank", "band"}
_KEYS = {"group", "class", "label", "model", "baseline", "reference"}
_TIMES = (datetime.date, datetime.time)


def as_floats(
    prefix: str, lines: Iterable[tuple[str, list[Hashable], Estimate]], separator: str
) -> dict[str, float]:
    """Name each number. A line has a metric's key, any class or group, and the estimate."""
    floats: dict[str, float] = {}
    n_alike = Counter[str]()
    for key, parts, estimate in lines:
        numbers = {"": float(estimate), "_low": estimate.low, "_high": estimate.high}
        known = {suffix: number for suffix, number in numbers.items() if number is not None}
        name = stem = prefix + separator.join(map(_plain, [key, *parts]))
        while any(name + suffix in floats for suffix in known):
            n_alike[stem] += 1
            name = f"{stem}_{n_alike[stem] + 1}"
        floats |= {name + suffix: number for suffix, number in known.items()}
    return floats


def _plain(name: Hashable) -> str:
    """Letters, digits, spaces and _-. only, and not dots alone, which would name a folder."""
    text = "_".join(map(str, name)) if isinstance(name, tuple) else str(name)
    text = re.sub("[<>]=?|[@%+]", lambda mark: _WORDS[mark[0]], text)
    text = "_".join(filter(None, (part.strip() for part in re.split(r"[^\w\-. ]+", text))))
    return text[:_LONGEST_NAME] if text.strip(".") else "_"


class Tabular:
    """Exports the columns that a result lists."""

    def _columns(self) -> TableColumns:
        raise NotImplementedError

    def _key_names(self) -> list[str]:
        """If the groups' keys are tuples, a name for each of their items."""
        return []

    def to_dict(self) -> dict[str, list[Any]]:
        """Export the result as one long table that strict JSON can hold.

        Returns
        -------
        dict of str to list
            Each column by its name. NaN becomes None, an infinity "inf" or "-inf", a date its ISO
            text and a tuple a list. It is only a table, so `from_dict` does not open it.
        """
        return {name: list(map(to_json, column)) for name, column in self._columns().items()}

    def to_pandas(self) -> Any:
        """Export the result as one long table for pandas. Needs the extra `pandas`.

        Returns
        -------
        pandas.DataFrame
            The columns of `to_dict`, with NaN, infinities and dates as they are. The key of a group
            by several columns is a tuple.
        """
        pandas = require("pandas", "pandas", "to_pandas()")
        dtypes = dict.fromkeys(_NUMBERS, "float64") | dict.fromkeys(_COUNTS, "Int64")
        # Or whole numbers would turn into floats beside None.
        dtypes |= dict.fromkeys(("group", "class", "label"), "object")
        columns = self._columns().items()
        return pandas.DataFrame({n: pandas.Series(c, dtype=dtypes.get(n)) for n, c in columns})

    def to_polars(self) -> "polars.DataFrame":
        """Export the result as one long table for polars. Needs the extra `polars`.

        Returns
        -------
        polars.DataFrame
            The columns of `to_dict`, with NaN, infinities and dates as they are. The key of a group
            by several columns is a struct.
        """
        require("polars", "polars", "to_polars()")
        import polars

        names = self._key_names()
        dtypes: dict[str, type[polars.DataType]] = dict.fromkeys(_NUMBERS, polars.Float64)
        dtypes |= dict.fromkeys(_COUNTS, polars.Int64)
        dtypes["no_worse"] = polars.Boolean
        return polars.DataFrame(
            [
                polars.Series(name, [_to_polars(key, names) for key in column], strict=False)
                if name in _KEYS
                else polars.Series(name, column, dtypes.get(name, polars.String))
                for name, column in self._columns().items()
            ]
        )


def key_names(names: list[str]) -> list[str]:
    """The names of a key's columns, or their positions unless each has its own."""
    is_usable = all(names) and len(set(names)) == len(names)
    return names if is_usable else [f"by_{position}" for position in range(len(names))]


def to_json(value: Hashable) -> JsonCell:
    """One value as strict JSON can hold it."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, tuple):
        return list(map(to_json, value))
    return value.isoformat() if isinstance(value, _TIMES) else str(value)


def _to_polars(key: Hashable, names: list[str]) -> _PolarsKey:
    if isinstance(key, tuple) and names:
        return {name: _to_polars(item, []) for name, item in zip(names, key)}
    is_native = key is None or isinstance(key, (str, int, float, datetime.timedelta, *_TIMES))
    return key if is_native else str(key)
