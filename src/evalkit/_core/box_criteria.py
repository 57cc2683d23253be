"""What the metrics of boxes count. A condition is an IoU threshold with a range of areas."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from .._typing import Array, Label

MOST_CONDITIONS = 64

AreaRange: TypeAlias = tuple[float, float]
Condition: TypeAlias = tuple[float, AreaRange]


class Criterion(NamedTuple):
    """What a metric of boxes counts. `cap` is the most detections of one class in an image.

    With `is_cap_meant`, falling short of the true boxes is the very thing that it measures.
    """

    thresholds: tuple[float, ...]
    area: AreaRange
    cap: int
    labels: tuple[Label, ...] | None = None
    is_cap_meant: bool = False

    def conditions(self) -> list[Condition]:
        """One for each threshold."""
        return [(threshold, self.area) for threshold in self.thresholds]


def sharing_a_pass(criteria: Iterable[Criterion]) -> list[list[Criterion]]:
    """In as few sets as their conditions allow."""
    sets: list[list[Criterion]] = [[]]
    for criterion in criteria:
        if len(conditions_of([*sets[-1], criterion])) > MOST_CONDITIONS:
            sets.append([])
        sets[-1].append(criterion)
    return sets


def conditions_of(criteria: Sequence[Criterion]) -> list[Condition]:
    """The distinct ones."""
    return list(dict.fromkeys(own for criterion in criteria for own in criterion.conditions()))


def is_within(areas: Array, limits: AreaRange) -> Array:
    """Both ends belong to a range."""
    is_inside: Array = (areas >= limits[0]) & (areas <= limits[1])
    return is_inside
