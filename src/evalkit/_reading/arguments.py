"""The truth or the prediction, converted, checked and coded at most once."""

import math
from collections.abc import Mapping, Set, Sized

import numpy as np

from .._base.caching import cached_property
from .._base.typing import Array, Data
from .._core.label_arguments import as_targets
from .._core.scores import Scores
from .._inputs.categories import Categorical, as_categorical
from .._inputs.containers import (
    as_array,
    flatten_column,
    is_plain_vector,
    is_sparse,
    refuse_nested_arrays,
)
from .._inputs.indicators import DenseIndicators, Indicators, dense_indicators, holds_collections
from .._inputs.labels import Coded, as_labels
from .._inputs.numbers import checked_range, is_real_type, to_numeric
from .._inputs.queries import is_keyed
from .._inputs.ragged import as_rows
from .facts import Container


class Argument:
    """One argument, in whichever forms the task and the metrics turn out to need."""

    def __init__(self, given: Data, name: str) -> None:
        self.given, self.name = given, name
        self.container: Container
        self.categorical: Categorical | None = None
        if is_plain_vector(given):  # small calls would spend a fifth of their time finding these
            self.container, self.array, self.numbers = "array", given, given
            self.n_rows, self.width, self.is_numeric = len(given), 0, True
            if given.dtype.kind != "f":
                self.has_fractions = False
        elif (column := as_categorical(given)) is not None:
            self.container, self.categorical = "array", column
            self.n_rows, self.width = len(column), 0
            self.is_numeric = _holds_numbers(column.levels[column.codes[:1]])
        else:
            self.container = _container_of(given, name)

    def take(self, rows: Array) -> "Argument":
        """Some rows of a vector or matrix."""
        has_codes = self.categorical is not None and len(rows)
        return Argument((self.column if has_codes else self.array)[rows], self.name)

    @property
    def column(self) -> Array | Categorical:
        """The values, in the form that is quickest to code."""
        return self.categorical or self.array

    @cached_property
    def array(self) -> Array:
        """A dense vector or matrix."""
        return flatten_column(as_array(self.categorical or self.given, self.name))

    @cached_property
    def n_rows(self) -> int:
        """The number of rows, whatever they hold."""
        if self.container == "sparse":
            return int(self.given.shape[0])
        return len(self.array if self.container == "array" else self.given)

    @cached_property
    def width(self) -> int:
        """The number of columns, or 0 for a vector."""
        shape = self.given.shape if self.container == "sparse" else self.array.shape
        return int(shape[1]) if len(shape) == 2 else 0

    @cached_property
    def targets(self) -> Coded | Indicators:
        """Coded labels, or indicators."""
        if self.container == "array" and self.width and self.is_numeric and self.indicators:
            return self.indicators
        return as_targets(self.given if self.container == "sparse" else self.column, self.name)

    @cached_property
    def indicators(self) -> DenseIndicators | None:
        """A dense matrix of numbers as indicators, if that is what it holds."""
        return dense_indicators(self.numbers)

    @cached_property
    def coded(self) -> Coded:
        """The labels of a single column."""
        assert isinstance(self.targets, Coded)
        return self.targets

    @cached_property
    def numbers(self) -> Array:
        """Numbers, not yet checked for NaN."""
        return to_numeric(self.array, self.name)

    @cached_property
    def span(self) -> tuple[float, float]:
        """The least and the greatest number. NaN is refused."""
        return checked_range(self.numbers, self.name, infinite=True)

    @cached_property
    def scores(self) -> Scores:
        """The numbers as scores of no declared kind."""
        return Scores(self.numbers, self.name, None, self.span)

    @cached_property
    def is_one_hot(self) -> bool:
        """Whether every row of a matrix of 0 and 1 has exactly one label."""
        assert isinstance(self.targets, Indicators)
        return self.targets.is_one_hot()

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it holds numbers or booleans, as opposed to text."""
        return _holds_numbers(self.array)

    @cached_property
    def has_fractions(self) -> bool:
        """Whether it holds a number that cannot be a label: a fraction or an infinity."""
        if not self.is_numeric or self.numbers.dtype.kind != "f":
            return False
        low, high = self.span
        if not (math.isfinite(low) and math.isfinite(high)) or low % 1 or high % 1:
            return True
        # The first rows usually settle it, which spares a pass over them all.
        first = self.numbers[: 1 + 1024 // (self.width or 1)]
        if (first != np.floor(first)).any():
            return True
        is_marked = self.width and -1 <= low <= high <= 1 and self.indicators
        return not is_marked and bool((self.numbers != np.floor(self.numbers)).any())


class CodedArgument(Argument):
    """Labels that are already coded, over the sorted classes that occur among them."""

    def __init__(self, coded: Coded, name: str) -> None:
        self.given, self.name, self.container, self.targets = None, name, "array", coded
        self.n_rows, self.width, self.categorical = len(coded.codes), 0, None

    @cached_property
    def array(self) -> Array:
        """The labels themselves."""
        return as_labels(self.coded.classes, self.coded.codes)

    @cached_property
    def is_numeric(self) -> bool:
        """One row tells, and spares text from being spelled out."""
        return _holds_numbers(as_labels(self.coded.classes, self.coded.codes[:1]))


def _holds_numbers(values: Array) -> bool:
    if values.dtype.kind == "O":
        return is_real_type(type(values.item(0)))
    return values.dtype.kind in "biuf"


def _container_of(given: Data, name: str) -> Container:
    if type(given) is np.ndarray and given.dtype.kind != "O":
        return "array"
    if is_sparse(given):
        return "sparse"
    if is_keyed(given):
        return "keyed"
    refuse_nested_arrays(given, name)
    if not holds_collections(given):
        return "array"
    rows = as_rows(given, name)
    if isinstance(rows[0], Mapping):
        return "dicts"
    if isinstance(rows[0], Set):
        return "sets"
    kinds = set(map(type, rows))
    if any(issubclass(kind, (Set, Mapping, str)) or not issubclass(kind, Sized) for kind in kinds):
        return "ragged"
    lengths = set(map(len, rows))
    return "nested" if len(lengths) == 1 and 0 not in lengths else "ragged"
