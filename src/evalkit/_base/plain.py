"""Results that users keep: plain JSON out, and checked values back in."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, Self, TypeAlias, TypeVar

import numpy as np

from .pickling import Pickled, format_of
from .typing import Array, Label

_Text = TypeVar("_Text", bound=str | None)

# What JSON can hold. For a pickle, a label of another type, such as a date, may stay as it is.
Plain: TypeAlias = "Label | list[Plain] | dict[str, Plain] | None"

_NOT_FINITE = ("inf", "-inf", "nan")  # strict JSON has no such numbers, so they are spelled out


class Reader:
    """The entries of a stored dict, each checked as it is read."""

    def __init__(self, entries: object, where: str = "stored") -> None:
        self._where = where
        if not isinstance(entries, Mapping):
            self.refuse(None, "a dict")
        self._entries = entries

    def refuse(self, key: str | None, wanted: str) -> NoReturn:
        """Raise for an entry that is not what `to_dict` writes."""
        place = self._where if key is None else f"{self._where}[{key!r}]"
        raise ValueError(
            f"The stored result is damaged: {place} must be {wanted}. Pass what to_dict() "
            "returned, unchanged."
        )

    def get(self, key: str) -> Any:
        """An entry of any type, which the caller has to check."""
        if key not in self._entries:
            self.refuse(key, "present")
        return self._entries[key]

    def has(self, key: str) -> bool:
        """Whether an entry that may be None holds something."""
        return self.get(key) is not None

    def holds(self, key: str) -> bool:
        """As `has`, for an entry that earlier releases did not write."""
        return self._entries.get(key) is not None

    def nested(self, key: str) -> "Reader":
        return Reader(self.get(key), f"{self._where}[{key!r}]")

    def nested_list(self, key: str, length: int) -> list["Reader"]:
        if not (isinstance(items := self.get(key), list) and len(items) == length):
            self.refuse(key, f"a list of {length} dicts")
        return [Reader(item, f"{self._where}[{key!r}][{at}]") for at, item in enumerate(items)]

    def text(self, key: str, choices: tuple[str, ...] | None = None) -> str:
        value = self.get(key)
        if not isinstance(value, str) or (choices is not None and value not in choices):
            self.refuse(key, f"one of {choices}" if choices else "a string")
        return value

    def choice(self, key: str, choices: tuple[_Text, ...]) -> _Text:
        """One of a few strings, or None if that is among them."""
        value = self.get(key)
        if not ((value is None or isinstance(value, str)) and value in choices):
            self.refuse(key, f"one of {choices}")
        return next(choice for choice in choices if choice == value)

    def texts(self, key: str) -> list[str]:
        value = self.get(key)
        if not (isinstance(value, list) and all(isinstance(item, str) for item in value)):
            self.refuse(key, "a list of strings")
        return list(value)

    def flag(self, key: str) -> bool:
        if not isinstance(value := self.get(key), bool):
            self.refuse(key, "True or False")
        return value

    def count(self, key: str, below: float = math.inf) -> int:
        """A whole number of 0 or more."""
        if type(value := self.get(key)) is not int or not 0 <= value < below:
            self.refuse(key, f"a whole number in [0, {below})")
        return value

    def labels(self, key: str, least: int = 2) -> list[Label]:
        """Distinct labels."""
        value = self.get(key)
        is_flat = isinstance(value, list) and all(v is not None and v.__hash__ for v in value)
        if not (is_flat and len(set(value)) == len(value) >= least):
            self.refuse(key, f"a list of {least} or more distinct labels")
        return list(value)

    def scores(self, key: str, names: list[str] | None = None) -> dict[str, float]:
        """A dict of numbers, which may be NaN; with `names`, exactly those."""
        scores = self.nested(key)
        return {name: float(scores.array(name, (), None)) for name in names or scores._entries}

    def array(
        self,
        key: str,
        shape: tuple[int | None, ...],
        span: tuple[float, float] | None = (-math.inf, math.inf),
    ) -> Array:
        """Numbers within `span`, if there is one; None in `shape` stands for any length.

        They are floats, unless that would round an integer.
        """
        try:
            given = np.array(self.get(key), object)
            types = set(map(type, given.flat))
            words = [v for v in given.flat if type(v) is str] if str in types else []
            is_numeric = types <= {int, float, str} and set(words) <= set(_NOT_FINITE)
            values = given.astype(np.float64) if is_numeric else None
        except (OverflowError, TypeError):
            values = None
        if values is None or values.ndim != len(shape) or not values.size:
            self.refuse(key, f"numbers in {len(shape)} dimensions" if shape else "a number")
        if any(wanted not in (None, found) for wanted, found in zip(shape, values.shape)):
            self.refuse(key, f"of shape {shape}")
        if span and not ((span[0] <= values) & (values <= span[1])).all():
            self.refuse(key, f"within [{span[0]:.3g}, {span[1]:.3g}]")
        if int in types and abs(values).max() >= 2**53:
            items = [float(v) if type(v) is str else v for v in given.flat]
            return exact_array(items).reshape(values.shape)
        return values


def exact_array(numbers: Sequence[float]) -> Array:
    """Floats, or Python numbers if some integer among them is too large to be a float."""
    is_exact = all(float(number) == number or number != number for number in numbers)
    return np.array(numbers, np.float64 if is_exact else object)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Stored(Pickled):
    """A result whose fields, without their leading underscores, are the entries of its dict."""

    @classmethod
    def _read(cls, stored: Reader) -> Self:
        raise NotImplementedError

    def _plain(self, *, strict: bool, **replaced: object) -> dict[str, Plain]:
        """The stored dict. An entry in `replaced` is written in place of the field of its name."""
        header = {"format": format_of(self._kind), "kind": self._kind}
        entries = header | super()._to_stored() | replaced
        return {key: to_plain(value, strict=strict) for key, value in entries.items()}

    def _to_stored(self) -> dict[str, Plain]:
        return self._plain(strict=False)

    @classmethod
    def _from_stored(cls, state: object) -> Self:
        return cls._read(Reader(state))


def to_plain(value: Any, *, strict: bool = True) -> Plain:
    """Dicts, lists, strings and finite numbers. Other labels are refused, or else kept as such."""
    if isinstance(value, (np.ndarray, np.generic)):
        if value.dtype.kind in "biuf" and np.isfinite(value).all():
            numbers: Plain = value.tolist()
            return numbers
        value = value.tolist()
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {key: to_plain(item, strict=strict) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_plain(item, strict=strict) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if strict and not (value is None or isinstance(value, (str, int))):
        raise ValueError(
            f"JSON cannot hold the label {value!r:.60}; use strings or numbers as labels, or "
            "pickle the result."
        )
    label: Label | None = value
    return label
