"""From loaded columns to the arguments of `evaluate` or `compare`."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias, TypedDict

import numpy as np

from .._base.typing import Array, InputKind, Label, TaskName, Ties
from .._base.warnings import held_back
from .._engine.computing import read
from .._engine.tasks import Task
from .._inputs.categories import Categorical
from .._inputs.tables import take_rows
from .._reading.demands import demands_of
from .._reading.options import as_options
from .._registry import Metric, metric, resolve
from .cells import Values, read_cells
from .columns import Column
from .inputs import Inputs
from .key_cells import read_keys, read_times
from .number_cells import read_numbers
from .options import TableOptions

# The columns, by name, that say which group or query each row belongs to.
Keys: TypeAlias = dict[str, Categorical]


class _NamedColumn(np.ndarray):
    """The library reads in a column's name which class it may score."""

    name: str | None = None


class Keywords(TypedDict):
    """The keyword arguments that `evaluate` and `compare` share."""

    task: TaskName | None
    input: InputKind | None
    labels: list[Label] | None
    pos_label: Label | None
    ignore_label: Label | None
    query: Keys | None
    ties: Ties
    sample_weight: Array | None
    by: Keys | None
    clusters: Keys | None
    time: Array | None
    seed: int


class Call(NamedTuple):
    """The arguments. `predicted` and `thresholds` have one entry for each model."""

    true: Values
    predicted: list[Values]
    thresholds: list[float | None]
    keywords: Keywords

    def thresholds_by_name(self, models: Iterable[str]) -> dict[str, float]:
        """The thresholds that were given, under the names of their models."""
        return {name: own for name, own in zip(models, self.thresholds) if own is not None}

    def task(self, metrics: dict[str, Metric] | None = None) -> Task:
        """The first model as `evaluate` reads it for these metrics, or for its default ones."""
        options = as_options(
            task=self.keywords["task"],
            input=self.keywords["input"],
            threshold=self.thresholds[0],
            labels=self.keywords["labels"],
            pos_label=self.keywords["pos_label"],
            ignore_label=self.keywords["ignore_label"],
            ties=self.keywords["ties"],
        )
        demands = demands_of(metrics or {})
        with held_back():  # the evaluation itself gives the warnings
            weights, query = self.keywords["sample_weight"], self.keywords["query"]
            return read(self.true, self.predicted[0], weights, options, demands, query=query)


def parse_metrics(
    given: Sequence[str] | None, *, takes_composite: bool = False
) -> dict[str, Metric] | None:
    """Names, separated by spaces or commas, each perhaps with options: fbeta(beta=2)."""
    if given is None:
        return None
    found = []
    for text in re.findall(r"[^\s,(]+(?:\((?:[^()]|\([^()]*\))*\)|\(.*)?|\(", " ".join(given)):
        name, bracket, rest = text.partition("(")
        found.append(metric(text, name=name.lower() + bracket + rest))
    return resolve(found, takes_composite=takes_composite)


def read_call(
    inputs: Inputs, options: TableOptions, metrics: dict[str, Metric] | None, *, are_models: bool
) -> Call:
    """Read the cells. With `are_models` each --pred column is a model; otherwise all are one's."""
    true, predicted, classes = read_cells(inputs, options, metrics, are_models=are_models)
    if inputs.order is not None:
        predicted = [take_rows(values, inputs.order) for values in predicted]
    if len(predicted) == len(inputs.predicted):
        predicted = list(map(_named, predicted, inputs.predicted))
    keywords = Keywords(
        task=options.task,
        input=options.input,
        labels=classes.labels,
        pos_label=classes.pos_label,
        ignore_label=classes.ignore_label,
        query=_keys(inputs.query),
        ties=options.ties,
        sample_weight=None if inputs.weight is None else read_numbers(inputs.weight),
        by=_keys(inputs.by, are_shown=True),
        clusters=_keys(inputs.clusters),
        time=None if inputs.time is None else read_times(inputs.time),
        seed=options.seed,
    )
    return Call(true, predicted, _thresholds(inputs, options.threshold, len(predicted)), keywords)


def _named(values: Values, column: Column) -> Values:
    if not (isinstance(values, np.ndarray) and values.ndim == 1):
        return values
    named = values.view(_NamedColumn)
    named.name = column.name
    return named


def _thresholds(
    inputs: Inputs, given: float | dict[str, float] | None, n_models: int
) -> list[float | None]:
    if not isinstance(given, dict):
        return [given] * n_models
    numbers = [column.number for column in inputs.predicted]
    named = inputs.predicted[0].sheet.find(list(given), "--threshold")
    if strays := [name for name, number in zip(given, named) if number not in numbers]:
        raise ValueError(f"--threshold has {strays[0]!r}, which is not among the --pred columns.")
    return list(map(dict(zip(named, given.values())).get, numbers))


def _keys(columns: list[Column], *, are_shown: bool = False) -> Keys | None:
    return {column.name: read_keys(column, are_shown=are_shown) for column in columns} or None
