"""The test file and the predictions of LIBSVM and SVMlight."""

import math
from typing import NamedTuple

import numpy as np

from .._base.typing import Array
from .._inputs.errors import listing
from .._inputs.labels import distinct
from .files import open_lines
from .sources import fetch
from .stopping import scratch_folder


class Examples(NamedTuple):
    """A row of numbers for each example, led by its label."""

    rows: Array
    order: list[float] | None  # of the labels, if a line gives it
    has_exponents: bool  # whether some label is written like 1.23457e+06

    @property
    def labels(self) -> Array:
        """The first column."""
        return self.rows[:, 0]


def read_examples(name: str, *, is_test: bool) -> Examples:
    """Read a file of predictions, or the labels of a test file."""
    order, rows, has_exponents = None, list[list[float]](), False
    with scratch_folder() as folder:
        file = fetch(name, folder / "examples")
        with open_lines(file) as lines:
            for number, line in enumerate(lines, 1):
                text = line.partition("#")[0]
                cells = text.split(maxsplit=1)[:1] if is_test else text.split()
                is_header = not (is_test or rows or order) and cells[:1] == ["labels"]
                values = _finite_numbers(cells[1:] if is_header else cells)
                width = 1 + len(order or ())
                if is_header and len(values) > 1:
                    order = values
                elif cells and (is_header or len(values) != width):
                    wanted = (
                        "one number" if width == 1 else f"a label and {width - 1} probabilities"
                    )
                    what = "start with one numeric label" if is_test else f"hold {wanted}"
                    raise ValueError(
                        f"Line {number} of {file} should {what}, but is {line.strip()!r:.60}; pass "
                        "the test file and then the predictions, as LIBSVM or SVMlight has them."
                    )
                elif cells:
                    rows.append(values)
                    has_exponents = has_exponents or "e+" in cells[0]
    if not rows:
        raise ValueError(f"{file} has no examples.")
    return Examples(np.array(rows), order, has_exponents)


def _finite_numbers(cells: list[str]) -> list[float]:
    """Empty unless every cell is one."""
    try:
        values = [float(cell) for cell in cells]
    except ValueError:
        return []
    return values if all(map(math.isfinite, values)) else []


def as_printed(labels: Array, output: Examples) -> Array:
    """Labels as the predictions would show them: svm-predict may print just six digits."""
    if not output.has_exponents or (_to_six_digits(output.labels) != output.labels).any():
        return labels
    return _to_six_digits(labels)


def _to_six_digits(values: Array) -> Array:
    seen, codes = np.unique(values, return_inverse=True)
    return np.array([float(f"{value:g}") for value in seen.tolist()]).take(codes)


def with_whole_labels(output: Examples, true: Array) -> Examples:
    """Predicted classes with any digits that printing cut off, as far as the classes tell them."""
    classes = distinct(true) if output.order is None else np.array(output.order)
    printed = as_printed(classes, output)
    if (printed == classes).all():
        return output
    rows = output.rows.copy()
    for shown in distinct(output.labels).tolist():
        at, alike = np.flatnonzero(output.labels == shown), np.flatnonzero(printed == shown)
        if len(alike) > 1 and output.order is None:
            raise ValueError(
                f"The predictions are printed to six digits, so {shown:g} could be any of "
                f"{listing(classes[alike].astype(int).tolist())}; number the classes below a "
                "million, or run svm-predict with -b 1."
            )
        if len(alike):  # with probabilities, svm-predict names the likeliest class
            best = 0 if output.order is None else rows[np.ix_(at, alike + 1)].argmax(axis=1)
            rows[at, 0] = classes[alike[best]]
    return output._replace(rows=rows)
