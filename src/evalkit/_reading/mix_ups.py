"""Notes on labels that are valid, and yet look like a mix-up. No program can know."""

from .._inputs.errors import listing
from .._inputs.numbers import as_number
from .facts import Facts
from .options import Options


def notes_on_labels(options: Options, facts: Facts) -> tuple[str, ...]:
    """A line for a report, where some predicted labels are no true class."""
    true, prediction = facts.truth.classes, facts.prediction
    if true is None or prediction is None or prediction.classes is None or not facts.is_complete:
        return ()
    predicted = prediction.classes
    if options.known_classes is not None or facts.truth.n_axes or predicted == true:
        return ()
    if len(true) == 1 or not (invented := sorted(true.lacking(predicted))):
        return ()
    names = facts.truth.name, prediction.name
    if len(invented) == len(predicted):
        sides = (
            f"{len(own):,} in {name} ({listing(own.sorted(), 4)})"
            for name, own in zip(names, (true, predicted))
        )
        return (f"No label is shared: {', '.join(sides)}",)
    if facts.truth.is_numeric and len(true) == len(predicted):
        shift = as_number(predicted.lowest) - as_number(true.lowest)
        if abs(shift) == 1 and as_number(predicted.highest) - as_number(true.highest) == shift:
            ends = [f"{own.lowest} to {own.highest}" for own in (true, predicted)]
            return (
                f"The {len(true):,} labels may be numbered one apart: {ends[0]} in {names[0]}, "
                f"{ends[1]} in {names[1]}",
            )
    count = f"{len(invented):,} labels are" if len(invented) > 1 else "1 label is"
    return (f"{count} only in {names[1]}: {listing(invented, 4)}",)
