"""What the data shows, without its rows. The facts of two batches merge into those of both."""

import math
from typing import Literal, NamedTuple

from .._base.messages import AmbiguousInputError, say
from .._base.typing import Label
from .._core.scores import RowSums
from .._inputs.errors import listing
from .._inputs.indicators import Likeness
from .._inputs.pairing import NAMES, is_reordering
from .class_set import ClassSet

# "nested" is lists of one length, which may be a matrix's rows or each row's labels. "dicts" has a
# dict in each row, and "keyed" is one dict with an entry for each query. "long" is a column of a
# table that has a row for each query and item. "empty" is composite rows that hold no case.
Container = Literal[
    "array", "sparse", "nested", "ragged", "sets", "dicts", "keyed", "long", "empty"
]

_COLLECTIONS = ("nested", "ragged", "sets")
_ROW_SUMS: tuple[RowSums, ...] = ("one", "fixed", "free")  # a later one outweighs
_LIKENESSES: tuple[Likeness, ...] = ("either", "indicators", "lists")  # a later one outweighs


class ArgumentFacts(NamedTuple):
    """What one argument shows. What no rule will ask is not looked at, and keeps its default."""

    name: str
    container: Container = "array"
    width: int = 0  # the number of columns: 0 for one value a row, and for rows of unlike lengths
    columns: list[str] | None = None  # their names
    are_columns_reordered: bool = False  # from one batch to another
    is_numeric: bool = True
    is_float: bool = False
    has_fractions: bool = False  # or infinities, which are no labels either
    is_on_half_steps: bool = True
    low: float = math.inf
    high: float = -math.inf
    classes: ClassSet | None = None  # where the values may be labels
    is_indicator: bool = False
    is_one_hot: bool = False  # of scores: once each is cut at its default threshold
    longest_list: int = 0
    n_axes: int = 0  # of a mask or a sequence
    n_channels: int = 0  # of masks, if each is scored by itself
    has_ignored: bool = False  # elements that were left out, or rows left out as padding
    may_be_one_image: bool = False  # and not many rows of one axis
    has_colours: bool = False  # as pictures do, in place of labels
    are_like_tags: bool = False  # lists that repeat labels, and are as long as the predicted ones
    are_like_batches: bool = False  # a list of long arrays, alike in every place
    is_black_and_white: bool = False  # in most of its elements, as a picture of a binary mask is
    row_sums: RowSums = "one"
    levels: list[Label] | None = None  # in order: of an ordered categorical, or of one-hot columns
    is_soft: bool = False  # a truth whose rows have a share of each class

    @property
    def holds_collections(self) -> bool:
        """Whether each row is a list or a set."""
        return self.container in _COLLECTIONS

    @property
    def is_table(self) -> bool:
        """Whether it can be read as a vector or a matrix."""
        return self.container in ("array", "sparse", "nested")

    @property
    def is_within_unit(self) -> bool:
        """Whether it holds numbers that could be probabilities."""
        return self.is_numeric and self.low >= 0 and self.high <= 1

    def merge(self, other: "ArgumentFacts") -> "ArgumentFacts":
        """What both show. `other` is the later batch."""
        if self == other:
            return self
        has_ignored = self.has_ignored or other.has_ignored
        if self.n_axes and other.n_axes and self.n_axes != other.n_axes:
            raise ValueError(
                f"Each row of {self.name} has {other.n_axes} axes, but in the batches before it "
                f"had {self.n_axes}; keep the axis of the rows in a batch of one."
            )
        if "empty" in (self.container, other.container):
            return (other if self.container == "empty" else self)._replace(has_ignored=has_ignored)
        container, width = self.container, self.width
        if (container, width) != (other.container, other.width):
            container, width = self._common_shape(other)
        if self.is_numeric != other.is_numeric and container in ("array", "nested"):
            raise ValueError(
                f"{self.name} holds numbers in some batches and text in others, and these can "
                "never be equal; convert all to the same type."
            )
        classes = None
        if self.classes is not None and other.classes is not None:
            classes = self.classes.union(other.classes, self.name)
        is_reordered = self.are_columns_reordered or other.are_columns_reordered
        if self.columns and other.columns:
            is_reordered |= is_reordering(self.columns, other.columns)
        return ArgumentFacts(
            self.name,
            container,
            width,
            columns=self.columns or other.columns,
            are_columns_reordered=is_reordered,
            is_numeric=self.is_numeric,
            is_float=self.is_float or other.is_float,
            has_fractions=self.has_fractions or other.has_fractions,
            is_on_half_steps=self.is_on_half_steps and other.is_on_half_steps,
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            classes=classes,
            is_indicator=self.is_indicator and other.is_indicator,
            is_one_hot=self.is_one_hot and other.is_one_hot,
            longest_list=max(self.longest_list, other.longest_list),
            n_axes=self.n_axes,
            n_channels=self.n_channels,
            has_ignored=has_ignored,
            may_be_one_image=self.may_be_one_image or other.may_be_one_image,
            has_colours=self.has_colours or other.has_colours,
            are_like_tags=self.are_like_tags or other.are_like_tags,
            are_like_batches=self.are_like_batches and other.are_like_batches,
            is_black_and_white=self.is_black_and_white or other.is_black_and_white,
            row_sums=max(self.row_sums, other.row_sums, key=_ROW_SUMS.index),
            levels=self.levels or other.levels,
            is_soft=self.is_soft or other.is_soft,
        )

    def _other_channels(self, other: "ArgumentFacts") -> ValueError:
        if self.n_channels and other.n_channels:
            return ValueError(
                f"{self.name} has {other.n_channels:,} channels, but in the batches before it had "
                f"{self.n_channels:,}; give all as many."
            )
        text = (
            "Some batches have one class for each element, and others channels that overlap or "
            "lack a background. To score each channel by itself throughout, pass {threshold}, or "
            "with two channels begin with a batch that is not one-hot."
        )
        return AmbiguousInputError(say(text, threshold=0.5))

    def _common_shape(self, other: "ArgumentFacts") -> tuple[Container, int]:
        if "long" in (self.container, other.container):
            raise ValueError(
                "Some batches have query and some have none; pass it with every batch."
            )
        if "dicts" in (self.container, other.container) and self.name == NAMES[1]:
            raise ValueError(
                f"{self.name} holds dicts of item to score in some batches and not in others; give "
                "all batches one form."
            )
        if "keyed" in (self.container, other.container):  # one such batch shows a ranking
            return "keyed", 0
        if self.holds_collections and other.holds_collections:
            return "ragged", 0
        if not (self.is_table and other.is_table):
            raise ValueError(
                f"{self.name} holds lists in some batches and not in others; give all batches one "
                "form."
            )
        if self.width != other.width:
            raise ValueError(
                f"{self.name} has {max(other.width, 1):,} columns, but in the batches before it "
                f"had {max(self.width, 1):,}; give all as many."
            )
        return "array", self.width


class Facts(NamedTuple):
    """What the truth and the prediction show, each by itself and together.

    `prediction` is None before a model is fitted. Unless `is_complete`, more rows may come.
    """

    truth: ArgumentFacts
    prediction: ArgumentFacts | None
    likeness: Likeness | None = None  # where both hold collections of whole numbers or text
    scale: list[Label] | None = None  # the levels of ordered categorical ratings
    one_hot_classes: list[Label] | None = None  # where the truth came as one column for each
    n_rows: int = 0
    n_unjudged: int = 0  # the queries that only the prediction has
    is_complete: bool = True

    @property
    def is_long(self) -> bool:
        """Whether the rows came with their queries."""
        return self.truth.container == "long"

    @property
    def has_scored_items(self) -> bool:
        """Whether each query's prediction is a dict of item to score."""
        return self.prediction is not None and self.prediction.container == "dicts"

    def merge(self, other: "Facts") -> "Facts":
        """The facts of both batches, or an error if they cannot be parts of one data set."""
        assert self.prediction is not None
        assert other.prediction is not None
        if self.truth.is_soft != other.truth.is_soft:
            return self._as_soft().merge(other._as_soft())
        if self.truth.n_channels != other.truth.n_channels:
            raise self.truth._other_channels(other.truth)
        if self.scale != other.scale:
            raise ValueError(
                f"The ratings are ordered as {other.scale}, but in the batches before as "
                f"{self.scale}; use one order."
            )
        ours, theirs = self.one_hot_classes, other.one_hot_classes
        if ours != theirs:
            shown = [listing(classes) if classes else "none" for classes in (theirs, ours)]
            raise ValueError(
                f"The one-hot columns of {self.truth.name} are {shown[0]}, but in the batches "
                f"before {shown[1]}; give all batches the same columns."
            )
        likeness = None
        if self.likeness is not None and other.likeness is not None:
            likeness = max(self.likeness, other.likeness, key=_LIKENESSES.index)
        prediction = self.prediction.merge(other.prediction)
        truth, n_rows = self.truth.merge(other.truth), self.n_rows + other.n_rows
        counts = n_rows, self.n_unjudged + other.n_unjudged
        return Facts(truth, prediction, likeness, self.scale, ours, *counts, self.is_complete)

    def _as_soft(self) -> "Facts":
        """One-hot rows are soft truth too, as in a batch that mixup has skipped."""
        truth = self.truth
        if truth.is_soft:
            return self
        if self.one_hot_classes is None:
            raise ValueError(
                f"{truth.name} holds shares of the classes in some batches and labels in others; "
                "give all a column for each class, with labels as one-hot rows."
            )
        width = len(self.one_hot_classes)
        soft = ArgumentFacts(truth.name, width=width, columns=truth.columns, is_soft=True)
        return self._replace(truth=soft, one_hot_classes=None)

    def shows_the_same(self, other: "Facts") -> bool:
        """Whether they differ at most in the last three fields: the counts, and `is_complete`."""
        return self[:-3] == other[:-3]
