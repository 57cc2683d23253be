"""From loaded columns to the `Predictions` on which a command works."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from .._base.typing import Array
from .._inference.design import Design, as_design, check_sampling
from .._inputs.categories import Categorical
from .._inputs.tables import take_rows
from .._reading.options import DECLARED, DeclaredByModel
from .._registry import Metric, metric, resolve
from .._verbs.predictions import Predictions, as_predictions
from ..plot._report.write_report import N_RESAMPLES
from .cells import Values, read_cells
from .columns import Column
from .inputs import Inputs
from .key_cells import read_keys, read_times
from .number_cells import read_numbers
from .options import TableOptions

# The columns, by name, that say which group or query each row belongs to.
Keys: TypeAlias = dict[str, Categorical]

_LEVEL = 0.95  # without --ci, of the slices, the report and the plots


class _NamedColumn(np.ndarray):
    """The library reads in a column's name which class it may score."""

    name: str | None = None


class Call(NamedTuple):
    """The predictions, and the side columns that say how their rows go together."""

    predictions: Predictions
    by: Keys | None
    clusters: Keys | None
    time: Array | None
    level: float
    seed: int

    def design(self) -> Design:
        """The options of the intervals, checked."""
        design = as_design(self.level, "auto", N_RESAMPLES, self.seed)
        check_sampling(design, self.predictions.weights, self.clusters, self.time)
        return design

    def unread(self) -> "Call":
        """The same for other metrics, which may take the data for another task."""
        models = {name: own._replace(tasks=[]) for name, own in self.predictions.models.items()}
        return self._replace(predictions=self.predictions._replace(models=models))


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
    # Each flag is named after its option. Labels were typed as text, and now have the truth's type.
    declared = {name: own for name, own in vars(options).items() if name in DECLARED}
    declared |= classes._asdict()
    if isinstance(options.threshold, dict):
        declared["threshold"] = _by_model(inputs, options.threshold)
    predictions = as_predictions(
        true,
        {c.name: own for c, own in zip(inputs.predicted, predicted)}
        if are_models
        else predicted[0],
        cast(DeclaredByModel, declared),
        argument="predictions" if are_models else "y_pred",
        n_models="several" if are_models else "one",
        sample_weight=None if inputs.weight is None else read_numbers(inputs.weight),
        query=_keys(inputs.query),
    )
    by, clusters = _keys(inputs.by, are_shown=True), _keys(inputs.clusters)
    time = None if inputs.time is None else read_times(inputs.time)
    level = _LEVEL if options.ci is None else options.ci
    return Call(predictions, by, clusters, time, level, options.seed)


def _named(values: Values, column: Column) -> Values:
    if not (isinstance(values, np.ndarray) and values.ndim == 1):
        return values
    named = values.view(_NamedColumn)
    named.name = column.name
    return named


def _by_model(inputs: Inputs, given: dict[str, float]) -> dict[Hashable, float]:
    models = {column.number: column.name for column in inputs.predicted}
    named = inputs.predicted[0].sheet.find(list(given), "--threshold")
    if strays := [name for name, number in zip(given, named) if number not in models]:
        raise ValueError(f"--threshold has {strays[0]!r}, which is not among the --pred columns.")
    return {models[number]: own for number, own in zip(named, given.values())}


def _keys(columns: list[Column], *, are_shown: bool = False) -> Keys | None:
    return {column.name: read_keys(column, are_shown=are_shown) for column in columns} or None
