"""Reword the library's messages for someone who typed a command."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from .._results.display import Printed
from .._warnings import held_back, warn
from .inputs import Inputs

# Each pattern and its replacement, applied in this order.
_PHRASES = {
    r"(task|input|ties)='(\w+)'": r"--\1 \2",
    r"ignore_label=([-\w.]*\w)": r"--ignore-label \1",
    r"\bignore_label\b": "--ignore-label",
    r"pass each row's query to evaluate as query=": "name the column of queries with --query",
    r"pass the queries as by=": "name the column of queries with --by",
    r"\bto query as another": "to --query as another",
    r"\bevaluate with (?=--)": "pass ",
    r"; evaluate and the other verbs take ": "; or pass ",
    r"; to keep positions, use \.to_numpy\(\)": "",
    r"pos_label=(?:'([^']*)'|([-\w]+(?:\.\d+)?))": r"--pos-label \1\2",
    r"\b(task|input|threshold|labels|query)=(?![\w'\[])": r"--\1",
    r"\bpos_label\b=?": "--pos-label",
    r"(?:\b(?<=outside )|^|(?<=; )|(?<=\. ))labels(?= (?:holds|lists|has|at)\b)": "--labels",
    r"^(threshold|input|ci|seed|query|ties|by|time|clusters|margin)\b": r"--\1",
    r"\bper_class\b(=True)?": "--per-class",
    r"list_metrics\(\)": "`evalkit metrics`",
    r"use metric\('(\w+)', (\w+)=\.\.\.\)": r'write "\1(\2=...)"',
    r"pass the output of predict_proba, with": "give --pred",
    r", or use evaluate\(\), which does": "",
    r",? or (?:pass )?an ordered categorical": "",
    r"add ci=0\.95": "add --ci 0.95",
    r"^--clusters and time": "--clusters and --time",
    r"; pandas\.to_datetime reads others": "",
    r"drop that row from every argument": "remove that row",
    r" Choose another value, or silence this, with zero_division=\.": "",
    r"With predictions\[(.*?)\] as y_pred": r"With \1 as --pred",
}
_NOTES = {
    ".groups or .to_pandas()": "--json",
    ".classes or .to_pandas()": "--json",
    "Weighted by sample_weight": "Weighted by --weight",
    "pass threshold=": "pass --threshold",
}


def reworded(message: str, inputs: Inputs | None = None) -> str:
    """With flags for keyword arguments, columns for arrays and lines for positions."""
    for pattern, replacement in _PHRASES.items():
        message = re.sub(pattern, replacement, message)
    if inputs is None:
        return message

    def place(match: re.Match[str]) -> str:
        row, is_predicted = int(match[1]), re.search(r"\b(y_pred|predicted) has", message)
        if not is_predicted:
            return f"on {inputs.truth[0].sheet.place(row)}"
        row = row if inputs.order is None else int(inputs.order[row])
        name = f" in {inputs.predicted[int(match[2])].name!r}" if match[2] else ""
        return f"on {inputs.predicted[0].sheet.place(row)}{name}"

    names = {"y_true": "--truth", "y_pred": "--pred", "sample_weight": "--weight"}
    message = re.sub(r"at row (\d+)(?:, column (\d+))?", place, message, count=1)
    return re.sub(
        r"(?<![\w'/])(y_true|y_pred|sample_weight)(?![\w'./]\w)", lambda m: names[m[1]], message
    )


def print_result(*results: Printed | str) -> None:
    """Print results, with flags where their notes name Python's options."""
    text = "\n\n".join(map(str, results))
    for python, command in _NOTES.items():
        text = text.replace(python, command)
    print(text)


@contextmanager
def in_command_terms(inputs: Inputs | None = None) -> Iterator[None]:
    """Reword the errors and warnings of what runs inside."""
    try:
        with held_back() as held:
            yield
    except ValueError as error:
        raise ValueError(reworded(str(error), inputs)) from error
    for message, category in held.items():
        warn(reworded(message, inputs), category)
