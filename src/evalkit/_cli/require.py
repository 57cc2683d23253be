"""--require: bounds that the value on all the rows must keep. An undefined value keeps none."""

import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from .._core.intervals import ROUNDING
from .._inputs.errors import listing
from .._registry import Metric
from .._results.display import to_text
from .._results.formatting import Grid, format_number
from .._results.report import Report
from .call import parse_metrics
from .gate import fail_for
from .output import Document
from .wording import Wording

_SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
# A name with any options, a sign, and a number. Spaces or commas lie between two rules.
_RULE = re.compile(
    r"[\s,]*(?P<name>[\w@%.]+(?:\((?:[^()]|\([^()]*\))*\))?)\s*(?P<sign>[<>]=?)\s*"
    r"(?P<number>[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)(?P<percent>%?)"
    r"(?!,\d)(?:[\s,]+|$)"
)
_TYPESET = str.maketrans({"≥": ">=", "≤": "<=", "−": "-"})
_EXAMPLE = '--require "auc>=0.7" "log_loss<=0.4"'

# From names as --metrics takes them to the metrics.
_ParseMetrics: TypeAlias = Callable[[Sequence[str]], Mapping[str, Metric] | None]


class Requirement(NamedTuple):
    """One rule. `key` is the metric's, as --metrics would give it."""

    key: str
    metric: Metric
    sign: str
    bound: float

    def __str__(self) -> str:
        return f"{self.key} {self.sign} {self.bound:.15g}"

    def key_among(self, metrics: Mapping[str, Metric]) -> str | None:
        """Its metric's key there, under whichever of its names."""
        return next((k for k, m in metrics.items() if m._choice == self.metric._choice), None)

    def holds(self, value: float) -> bool:
        """A value that differs from the bound by rounding alone is the bound, as 1 - 0.7 is 0.3."""
        is_bound = math.isclose(value, self.bound, rel_tol=ROUNDING)
        return bool(_SIGNS[self.sign](self.bound if is_bound else value, self.bound))

    def shown(self, value: float) -> str:
        """The value with as many digits as show on which side of the bound it lies."""
        if math.isnan(value):
            return "undefined"
        texts = [format_number(value), *(f"{value:.{digits}g}" for digits in range(5, 18))]
        return next(t for t in texts if self.holds(float(t.replace(",", ""))) == self.holds(value))


def parse_requirements(
    given: Sequence[str] | None, wording: Wording, parse: _ParseMetrics = parse_metrics
) -> list[Requirement]:
    """The rules, however the shell has split them into words. Any other text is refused."""
    if given is None:
        return []
    if not all(map(str.strip, given)):  # perhaps a variable that is not set
        raise ValueError(f"--require has an empty rule; write each as in {_EXAMPLE}.")
    text, rules = " ".join(given).translate(_TYPESET), []
    while text:
        if (found := _RULE.match(text)) is None:
            raise ValueError(_unreadable(text))
        with wording.applied():
            metrics = parse([found["name"]]) or {}
        ((key, metric),) = metrics.items()
        bound = float(found["number"]) / (100 if found["percent"] else 1)
        rules.append(rule := Requirement(key, metric, found["sign"], bound))
        low, high = metric.bounds
        if not (low <= bound <= high or (metric._plan and metric._plan.may_exceed)):
            raise ValueError(
                f"--require has {rule}, but {key} lies from {low:g} to {high:g}; give a bound in "
                "that range, or end it with % if it is a percentage."
            )
        text = text[found.end() :]
    return rules


def _unreadable(text: str) -> str:
    start = f"--require cannot read {text!r:.60}"
    if re.match(r"[^\s<>=\d][^\s<>=]*(?:$|\s+[^<>=\s])", text):
        return (
            f"{start}, which starts with no bound. Without quotes, a shell takes > and < for "
            f"redirections, and may have made a file such as '=0.7'; write {_EXAMPLE}."
        )
    return (
        f"{start}; a rule is a metric, one of >=, <=, > and <, and a number without commas, as in "
        f"{_EXAMPLE}. Two rules make a range."
    )


def with_required(metrics: Mapping[str, Metric], rules: Sequence[Requirement]) -> dict[str, Metric]:
    """The metrics, and after them those that only the rules name."""
    every = dict(metrics)
    for rule in rules:
        if rule.key_among(every) is None:
            every[rule.key] = rule.metric
    return every


class Gate:
    """The rules, each with its value in a report of these metrics."""

    def __init__(
        self, rules: Sequence[Requirement], report: Report, metrics: Mapping[str, Metric]
    ) -> None:
        self._values: list[tuple[Requirement, float]] = []
        self._heading = "required" if report.groups is None else "required of all the rows together"
        for rule in rules:
            if (key := rule.key_among(metrics)) is None:
                text = f"--require has {rule.key}, but the metrics are {listing([*metrics], 20)}."
                raise ValueError(text)
            self._values.append((rule, float(report[key])))

    def texts(self) -> list[str]:
        """What is printed, if there are rules."""
        lines = [
            [str(rule), rule.shown(value), "holds" if rule.holds(value) else "fails"]
            for rule, value in self._values
        ]
        return [to_text(Grid([[self._heading, "value", ""], *lines], "<><"))] if lines else []

    def described(self) -> dict[str, Document]:
        """What --json gains, if there are rules."""
        listed: list[Document] = [
            {
                "metric": rule.key,
                "sign": rule.sign,
                "bound": rule.bound,
                "value": value,
                "holds": rule.holds(value),
            }
            for rule, value in self._values
        ]
        passed = all(rule.holds(value) for rule, value in self._values)
        return {"required": listed, "passed": passed} if listed else {}

    def enforce(self) -> None:
        """Exit with 1 unless every rule holds."""
        fail_for(
            f"{rule} does not hold, as it is {rule.shown(value)}"
            for rule, value in self._values
            if not rule.holds(value)
        )
