"""What the metrics of boxes count. A condition is an IoU threshold with a range of areas."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from .._base.typing import Array, Label

MOST_CONDITIONS = 64

AreaRange: TypeAlias = tuple[float, float]
MatchCondition: TypeAlias = tuple[float, AreaRange]

AREAS: dict[str, AreaRange] = {
    "all": (0, 1e10),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, 1e10),
}


class Criterion(NamedTuple):
    """What a metric of boxes counts. `cap` is the most detections of one class in an image.

    With `is_cap_meant`, falling short of the true boxes is the very thing that it measures.
    """

    thresholds: tuple[float, ...]
    area: AreaRange
    cap: int
    labels: tuple[Label, ...] | None = None
    is_cap_meant: bool = False

    def conditions(self) -> list[MatchCondition]:
        """A condition for each threshold."""
        return [(threshold, self.area) for threshold in self.thresholds]


def sharing_a_pass(criteria: Iterable[Criterion]) -> list[list[Criterion]]:
    """The criteria in consecutive sets, each with no more conditions than one matching serves."""
    sets: list[list[Criterion]] = [[]]
    for criterion in criteria:
        if len(conditions_of([*sets[-1], criterion])) > MOST_CONDITIONS:
            sets.append([])
        sets[-1].append(criterion)
    return sets


def conditions_of(criteria: Sequence[Criterion]) -> list[MatchCondition]:
    return list(dict.fromkeys(own for criterion in criteria for own in criterion.conditions()))


def is_within(areas: Array, limits: AreaRange) -> Array:
    """Mark the areas within a range, which includes both its ends."""
    is_inside: Array = (areas >= limits[0]) & (areas <= limits[1])
    return is_inside
