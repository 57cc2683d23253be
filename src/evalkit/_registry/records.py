"""What is known of each metric: its record, its options, and the plan that they make."""

import functools
import inspect
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias, TypeVar, get_args

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import MetricOptions, Needs, Score
from .._core.finish import Plan
from .._inputs.errors import ArgumentError, listing
from .._inputs.options import check_choice
from .aliases import ALIASES

MetricFunction: TypeAlias = Callable[..., Score]
Function = TypeVar("Function", bound=MetricFunction)

# How a registered name ends if it takes a cut-off, and how any name starts if it is negated.
AT_K, AT_SHARE, NEGATED = "@K", "@P%", "neg_"
# A metric of composite rows has these for direct calls. A verb takes them beside its metrics.
OF_COMPOSITE_DATA = frozenset({"ignore_label", "threshold", "class_axis", "box_format"})
# The options of a metric that `is_scaled_by_history`. They hold data, so no name shows them.
HISTORY, SERIES = "y_train", "series"
# The options of a metric of grades, whose scale only the caller knows.
OF_THE_SCALE = frozenset({"bounds", "greater_is_better"})
# The plan of a metric of class scores may omit these, which only say how to read the input.
_READING_OPTIONS = frozenset({"pos_label", "labels"})
# The values of these options with which a function returns an array.
_SEVERAL_NUMBERS = {"average": (None, False), "multioutput": ("raw_values",)}
# The defaults of a metric that has these options. A function under scikit-learn's name has
# scikit-learn's instead, which put a stand-in for an undefined value and break ties by position.
_DEFAULTS = {"zero_division": "auto", "force_finite": "auto", "ties": "average"}
# Arguments of a function that a verb takes itself, and so are no options of a metric.
_OF_THE_DATA = ("sample_weight", "y_pred", "item_sep")
_REQUIRED = inspect.Parameter.empty


# What a metric reads, where `needs` does not say it all.
Reads: TypeAlias = Literal[
    "grades",  # scores against a matrix of relevance grades, not classes
    "margins",  # decision values by their size, and so no probabilities
    "row order",  # it compares the scores of one row, and never two rows
    "amounts",  # scores against classes or against amounts, as the truth decides
    "soft labels",  # each probability by itself, against a label or a true probability
    "soft truth",  # probabilities of classes, against a label or a share of each class
    "any rows",  # probabilities whose rows need not sum to 1
    "tokens",  # a language model's predictions, which in sequences may be of the next place
    "quantiles",  # several predicted columns for each true number
    "masks",  # whole masks, and so it can tell one from another
    "entities",  # the spans that a sequence's tags spell
]
_READS_OF_NEEDS = {
    "score": ("grades", "margins", "row order", "amounts"),
    "proba": ("soft labels", "soft truth", "any rows", "tokens"),
    "value": ("quantiles",),
    "label": ("masks", "entities"),
}


class Record(NamedTuple):
    """What is known of a metric. A user's own has no `plan` and is simply called.

    Rules ask for a trait, never for a name. Traits that depend on the options are on the `Plan`.
    """

    name: str
    function: MetricFunction
    plan: Callable[..., Plan] | None
    needs: Needs
    greater_is_better: bool | None  # None for one that has a target, or no best value at all
    reads: Reads | None = None
    of_one_class: str | None = None  # the metric of which it is a fixed average over the classes
    listed: bool = True  # `list_metrics` names it

    @property
    def takes_amounts(self) -> bool:
        """Whether its truth may be numbers as well as classes."""
        return self.reads in ("amounts", "soft labels")

    @property
    def takes_soft_truth(self) -> bool:
        """Whether a row of its truth may have a share of each class."""
        return self.reads == "soft truth"

    @property
    def takes_threshold(self) -> bool:
        """Whether it cuts probabilities itself, at its own threshold or else the data's."""
        return self.needs == "proba" and self.plan is not None and "threshold" in options_of(self)

    @property
    def is_scaled_by_history(self) -> bool:
        """Whether it has the options y_train, season and series."""
        return self.needs == "value" and self.plan is not None and HISTORY in options_of(self)

    @property
    def is_composite(self) -> bool:
        """Whether it is only for rows that each hold many cases."""
        return self.reads in ("masks", "entities") or self.needs == "boxes"

    @property
    def options_of_data(self) -> frozenset[str]:
        """Those that only a direct call takes, since a verb has them for all its metrics."""
        if self.reads == "entities":
            return OF_COMPOSITE_DATA | {"labels"}
        return OF_COMPOSITE_DATA if self.is_composite else frozenset()

    @property
    def compares_rows(self) -> bool:
        """Whether it would rank the rows by a column of scores, and not read each row by itself."""
        return self.reads not in ("margins", "row order")

    @property
    def is_ranking(self) -> bool:
        """Whether it scores ranked lists or graded relevance."""
        return self.needs == "ranking" or self.reads == "grades"

    @property
    def reads_class_scores(self) -> bool:
        """Whether it reads a classifier's scores or probabilities."""
        return self.needs in ("score", "proba") and self.reads != "grades"

    @property
    def ranks_classes(self) -> bool:
        """Whether it can read each row's class scores as a ranked list."""
        return self.needs == "ranking" and self.plan is not None

    @property
    def reads_columns(self) -> bool:
        """Whether, on data with classes, it must know which class the scores speak of."""
        return self.reads_class_scores or self.ranks_classes


RECORDS: dict[str, Record] = {}


def register(
    name: str,
    plan: Callable[..., Plan],
    *,
    needs: Needs,
    greater_is_better: bool | None,
    reads: Reads | None = None,
    of_one_class: str | None = None,
    listed: bool = True,
) -> Callable[[Function], Function]:
    """Record a metric function, and return it unchanged.

    `plan` takes the function's options by name, apart from any that only say how to read input.
    """
    check_choice("needs", needs, get_args(Needs))
    stem = name.removesuffix(AT_K).removesuffix(AT_SHARE)
    if name in RECORDS or name in ALIASES or stem != stem.lower() or name.startswith(NEGATED):
        raise TypeError(f"{name!r} cannot name a new metric; choose a free name in lower case.")
    if reads is not None and reads not in _READS_OF_NEEDS.get(needs, ()):
        raise TypeError(f"A metric that needs {needs!r} cannot read {reads!r}.")

    def add(function: Function) -> Function:
        traits = needs, greater_is_better, reads, of_one_class, listed
        RECORDS[name] = Record(name, function, plan, *traits)
        return function

    return add


@functools.cache
def options_of(record: Record) -> MetricOptions:
    """A built-in metric's options and their defaults."""
    return options_of_function(record) | unlike_function(record)


@functools.cache
def unlike_function(record: Record) -> MetricOptions:
    """Those of a built-in metric's defaults that its function does not share."""
    own = options_of_function(record)
    return {key: value for key, value in _DEFAULTS.items() if own.get(key, value) != value}


def options_of_function(record: Record) -> MetricOptions:
    """A built-in metric's options, with the defaults of a direct call."""
    _truth, _prediction, *parameters = inspect.signature(record.function).parameters.values()
    of_the_data = (*_OF_THE_DATA, "ties") if record.needs == "ranking" else _OF_THE_DATA
    return {p.name: p.default for p in parameters if p.name not in of_the_data}


@functools.cache
def _plan_options_of(record: Record) -> frozenset[str]:
    """Those of a built-in metric's options that its plan takes."""
    assert record.plan is not None
    taken = frozenset(inspect.signature(record.plan).parameters) & frozenset(options_of(record))
    may_omit = _READING_OPTIONS if record.reads_class_scores else frozenset()
    may_omit |= record.options_of_data
    if omitted := options_of(record).keys() - taken - may_omit:
        raise TypeError(
            f"The plan of {record.name} does not take {listing(sorted(omitted))}, so the verbs "
            "would ignore what the function honours; add it to the plan's parameters."
        )
    if not accepts(record.function, "sample_weight"):
        raise TypeError(f"The function of {record.name} must take sample_weight=.")
    return taken


class Choice(NamedTuple):
    """A record with the options, and the sign, that a name or a Metric carries."""

    record: Record
    options: MetricOptions
    is_negated: bool = False

    @property
    def prefix(self) -> str:
        """What stands before the record's name."""
        return NEGATED if self.is_negated else ""

    @property
    def greater_is_better(self) -> bool | None:
        """The direction, after any negation."""
        direction = self.options.get("greater_is_better", self.record.greater_is_better)
        return None if direction is None else direction != self.is_negated

    def plan(self, supplied: MetricOptions | None = None) -> Plan:
        """A built-in metric's plan. The `supplied` options fill in where its own leave a gap."""
        assert self.record.plan is not None
        chosen = {**options_of(self.record), **(supplied or {}), **self.options}
        taken = _plan_options_of(self.record)
        plan = self.record.plan(**{k: chosen[k] for k in taken if chosen[k] is not _REQUIRED})
        return plan.negated() if self.is_negated else plan


def require_options(record: Record, options: MetricOptions) -> None:
    """Refuse to compute without an option that has no default."""
    if record.plan is None:
        return
    for key, default in options_of(record).items():
        if default is _REQUIRED and key not in options:
            name = record.name
            in_shell = "only Python can give it" if key == HISTORY else f'write "{name}({key}=...)"'
            way = Advice(f"use metric({name!r}, {key}=...)", in_shell)
            raise ValueError(say("{} needs {}; {}.", name, key, way))


def check_options(record: Record, options: MetricOptions) -> None:
    """Refuse an option that a built-in metric does not have."""
    known = options_of(record)
    for key in options:
        if key not in known:
            offer = f"its options are {listing(list(known))}" if known else "it has no options"
            text = "{} has no option {!r}; {}. What describes the data, as {threshold} does, goes "
            raise ArgumentError(say(text + "beside the metrics.", record.name, key, offer))


def require_one_number(record: Record, options: MetricOptions) -> None:
    """Refuse options under which a built-in metric returns an array."""
    for key, value in options.items():
        if key in _SEVERAL_NUMBERS and np.ndim(value) == 0 and value in _SEVERAL_NUMBERS[key]:
            cause = f"With {key}={value!r}, {record.name} gives several numbers"
            way = Advice(f"call {record.function.__name__} itself", "leave that option out")
            raise ValueError(say("{}, and a metric gives one; {}.", cause, way))


def without_data(record: Record, options: MetricOptions) -> MetricOptions:
    """The options that say which metric it is, as opposed to which data it is for."""
    if not record.is_scaled_by_history:
        return options
    return {key: value for key, value in options.items() if key not in (HISTORY, SERIES)}


def accepts(function: Callable[..., object], keyword: str) -> bool:
    """Whether a function takes a keyword argument."""
    parameters = inspect.signature(function).parameters.values()
    return any(p.name == keyword or p.kind is p.VAR_KEYWORD for p in parameters)
