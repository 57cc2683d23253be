"""Which axis of a prediction holds the classes, from the shapes of the rows.

Axes are numbered as in one array of all the rows, so a row's own first axis is 1.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from .._base.messages import AmbiguousInputError, joined, say

Shape: TypeAlias = tuple[int, ...]


class ExtraAxes(NamedTuple):
    """The axis that each side has beyond those of the elements: of classes, or a single channel."""

    true_axis: int | None = None
    predicted_axis: int | None = None


def find_layout(
    shapes: Mapping[tuple[Shape, Shape], int], declared: int | None, noun: str
) -> ExtraAxes:
    """The one layout that fits every pair of shapes, each of which maps to its first row."""
    fitting: list[ExtraAxes] | None = None
    first = next(iter(shapes))
    for (true, predicted), row in shapes.items():
        own = _layouts(true, predicted, declared)
        fitting = [
            layout
            for layout in (own if fitting is None else fitting)
            if layout in own and width_of(predicted, layout) == width_of(first[1], layout)
        ]
        if not fitting:
            found = f"{noun} {row} has shape {true} in y_true but {predicted} in y_pred"
            if own:
                raise ValueError(
                    f"The {found}, unlike the {first[0]} and {first[1]} of {noun} {shapes[first]}; "
                    f"give every {noun} the same classes on the same axis."
                )
            where = (
                ""
                if declared is None
                else f" at class_axis={declared}, where 0 is that of the {noun}s"
            )
            raise ValueError(
                f"The {found}; give both one shape, apart from any axis of classes{where}."
            )
    assert fitting is not None
    if len(fitting) > 1 and width_of(first[1], fitting[0]) > 1:
        options = (say("{class_axis}", class_axis=own.predicted_axis) for own in fitting)
        raise AmbiguousInputError(
            f"The {noun} {shapes[first]} has shape {first[0]} in y_true and {first[1]} in y_pred, "
            "so the classes could lie on more than one axis; pass " + joined(options, " or ") + "."
        )
    return fitting[0]


def width_of(predicted: Shape, layout: ExtraAxes) -> int:
    """The number of values that are predicted for each element."""
    return 1 if layout.predicted_axis is None else predicted[layout.predicted_axis - 1]


def _layouts(true: Shape, predicted: Shape, declared: int | None) -> list[ExtraAxes]:
    axes = range(1, len(predicted) + 1)
    if declared is not None:
        axes = axes[declared - 1 :][:1] if declared > 0 else axes[::-1][-declared - 1 :][:1]
    elif true == predicted:
        return [ExtraAxes()]
    channels = [axis for axis, size in enumerate(true, 1) if size == 1]
    found = [ExtraAxes(None, axis) for axis in axes if _without(predicted, axis) == true]
    if declared is None:
        found += [ExtraAxes(axis, None) for axis in channels if _without(true, axis) == predicted]
    for axis in axes:
        # Beside a declared axis, the truth may be one-hot along it.
        own = [axis] if true == predicted or axis in channels else channels
        found += [
            ExtraAxes(channel, axis)
            for channel in own
            if _without(true, channel) == _without(predicted, axis)
        ][:1]
    return found


def _without(shape: Shape, axis: int) -> Shape:
    return shape[: axis - 1] + shape[axis:]
