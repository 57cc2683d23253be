"""The table of precision, recall and F1 by class."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._base.messages import printable
from .._base.typing import Data, LabelList
from .._core.finish import ZeroDivision
from .._core.label_arguments import label_rows
from .._core.label_rows import LabelRows
from .._inputs.class_names import as_class_names
from .._inputs.options import as_count, check_flag
from ..confusion._f_scores import F1, RateName, precision_recall_f
from ..confusion._per_class import Average, Averaging, weighted_support

_COLUMNS = ("precision", "recall", "f1-score", "support")
_ALL_RATES: tuple[RateName, ...] = ("precision", "recall", "f-score")

# A name and the four cells. The line for accuracy leaves precision and recall empty.
_ReportLine = tuple[str, tuple[float | None, ...]]


def classification_report(
    y_true: Data,
    y_pred: Data,
    *,
    labels: LabelList | None = None,
    target_names: Data = None,
    sample_weight: Data = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> str | Any:
    """Precision, recall, F1 and support for each class, followed by their averages.

    Parameters
    ----------
    y_true, y_pred : array-like or sparse matrix
        The true and the predicted labels, both in the same form: one label per row (integers,
        booleans or strings), or 0/1 indicator matrices with one column per label.
    labels : array-like or dict, optional
        The classes to score, in order; for indicator matrices, column numbers. By default, all that
        occur in `y_true` or `y_pred`, sorted. Rows of other classes still count as negatives. A
        dict from code to name gives `target_names` too.
    target_names : array-like of str, optional
        The name to show for each class, one each, in the order of `labels` or else of the sorted
        classes. By default, the labels themselves.
    sample_weight : array-like of shape (n_rows,), optional
        A finite, non-negative weight for each row, not all of them 0. By default, each row counts
        once.
    digits : int, default 2
        The number of decimals of the rates in the text: 0 or more.
    output_dict : bool, default False
        If True, return the unrounded numbers in a dict instead of the text.
    zero_division : {"auto", "warn", 0, 1, nan}, default "warn"
        The value in place of 0 / 0, which arises for precision where nothing is predicted positive,
        for recall where nothing is truly positive, and for the F-score where both hold. "auto"
        gives NaN with an `UndefinedMetricWarning`. A mean leaves that out silently, or counts it as
        0 where the truth has what was never predicted. "warn" gives 0 with the warning. The others
        are silent, and NaN is left out of a mean.

    Returns
    -------
    str or dict
        A line for each class, then "micro avg", "macro avg", "weighted avg" and, for indicator
        matrices, "samples avg". With one label per row and every class shown, "accuracy" takes the
        place of "micro avg". Support is a class's rows in `y_true`, or their weight.

        The dict maps the name of each line to a dict of "precision", "recall", "f1-score" and
        "support", and "accuracy" to one number. Both forms are laid out as scikit-learn's, so that
        code which reads one reads the other.

    See Also
    --------
    precision_recall_fscore_support : Gives the same numbers as arrays.
    evaluate : Reports any metrics, with intervals and by group.

    Examples
    --------
    >>> import evalkit as ek
    >>> print(ek.classification_report(["cat", "cat", "dog"], ["cat", "dog", "dog"]))
                  precision    recall  f1-score   support
    <BLANKLINE>
             cat       1.00      0.50      0.67         2
             dog       0.50      1.00      0.67         1
    <BLANKLINE>
        accuracy                           0.67         3
       macro avg       0.75      0.75      0.67         3
    weighted avg       0.83      0.67      0.67         3
    <BLANKLINE>
    """
    digits = as_count("digits", digits, 0)
    check_flag("output_dict", output_dict)
    per_class = Averaging(labels, None, None, zero_division)
    rows = label_rows(y_true, y_pred, sample_weight)
    counts = rows.class_counts().select(per_class.labels)
    if target_names is None and isinstance(labels, Mapping):
        target_names = as_class_names(labels).values()
    names = [str(name) for name in (counts.classes if target_names is None else target_names)]
    if len(names) != len(counts.classes):
        mismatch = f"target_names has {len(names)} names for {len(counts.classes)} classes"
        raise ValueError(f"{mismatch}; give one each, or list the named classes in labels=.")

    support = np.asarray(weighted_support(counts))
    columns = (*precision_recall_f(rows, per_class, F1, _ALL_RATES), support)
    class_lines: list[_ReportLine] = list(
        zip(names, zip(*(np.asarray(column).tolist() for column in columns)))
    )

    is_single = isinstance(rows, LabelRows)
    total_support = support.sum().item()
    average_lines: list[_ReportLine] = []
    averages: list[Average] = ["micro", "macro", "weighted"]
    if not is_single:
        averages.append("samples")
    for average in averages:
        averaging = Averaging(labels, None, average, zero_division)
        # The classes' own lines have warned already, but not of undefined records.
        warn_for = _ALL_RATES if average == "samples" else ()
        precision, recall, f1 = precision_recall_f(rows, averaging, F1, warn_for)
        if average == "micro" and is_single and set(rows.classes) <= set(counts.classes):
            average_lines.append(("accuracy", (None, None, f1, total_support)))
        else:
            average_lines.append((f"{average} avg", (precision, recall, f1, total_support)))

    if output_dict:
        return {name: _as_entry(cells) for name, cells in class_lines + average_lines}
    return _as_text(class_lines, average_lines, digits)


def _as_entry(cells: tuple[float | None, ...]) -> float | dict[str, float]:
    """A line as a dict, or the accuracy as one number."""
    filled = {name: float(cell) for name, cell in zip(_COLUMNS, cells) if cell is not None}
    return filled if "precision" in filled else filled["f1-score"]


def _as_text(class_lines: list[_ReportLine], average_lines: list[_ReportLine], digits: int) -> str:
    width = max(digits, *(len(printable(name)) for name, _ in class_lines + average_lines))

    def layout(name: str, cells: Iterable[str]) -> str:
        return f"{printable(name).rjust(width)}  {' '.join(cell.rjust(9) for cell in cells)}\n"

    def section(lines: list[_ReportLine]) -> str:
        return "".join(
            layout(name, [*("" if r is None else f"{r:.{digits}f}" for r in rates), str(support)])
            for name, (*rates, support) in lines
        )

    return "\n".join([layout("", _COLUMNS), section(class_lines), section(average_lines)])
