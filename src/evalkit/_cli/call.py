"""From the files that the options name to the `Predictions` on which a command works."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from .._base.typing import Array, Data, MetricOptions
from .._inference.design import Design, as_design, check_sampling
from .._inputs.categories import Categorical
from .._inputs.errors import listing
from .._inputs.grouped import Grouped
from .._inputs.tables import take_rows
from .._reading.demands import Demands, demands_of
from .._reading.options import DECLARED, DeclaredByModel
from .._registry import Metric, metric, resolve
from .._registry.direction import has_best
from .._registry.resolving import refuse_grades
from .._verbs.predictions import ALONE, Predicted, Predictions, as_predictions
from .._verbs.slices.slices_result import Slices
from .cells import Values, read_cells
from .columns import Column
from .database import open_database
from .graded import open_graded
from .inputs import Inputs, open_inputs
from .key_cells import read_feature, read_keys, read_times
from .number_cells import read_numbers
from .options import TableOptions
from .rankings import by_query, reordered
from .tag_cells import Sentences, has_sequences, read_tags
from .targets import check_outputs
from .wording import OF_GRADES, Wording

# The columns, by name, that say which group or query each row belongs to.
Keys: TypeAlias = dict[str, Categorical]

DEFAULT_LEVEL = 0.95  # without --ci, of the slices, the report and the plots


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
    demands: Demands
    n_ignored: int  # the rows that the solution itself marks as not scored
    features: dict[str, Array] | None = None

    def design(self) -> Design:
        """The options of the intervals, checked."""
        from ..plot._report.write_report import N_RESAMPLES

        design = as_design(self.level, "auto", N_RESAMPLES, self.seed)
        check_sampling(design, self.predictions.weights, self.clusters, self.time)
        return design

    def unread(self) -> "Call":
        """The same for other metrics, which may take the data for another task."""
        models = {name: own._replace(tasks=[]) for name, own in self.predictions.models.items()}
        return self._replace(predictions=self.predictions._replace(models=models))

    def slices(self, model: Hashable) -> Slices | None:
        """Its weak slices, by the first metric that has a best, or else by each row's loss."""
        if self.features is None:
            return None
        from .._verbs.slices.find_slices import slices_of

        metrics = self.demands.metrics
        first = next((demands_of({k: m}) for k, m in metrics.items() if has_best(m)), None)
        return slices_of(
            self.predictions, model, self.features, first, self.design(), self.clusters, self.time
        )


@contextmanager
def open_call(options: TableOptions, *, are_models: bool) -> Iterator[tuple[Call, Wording]]:
    """Read the files, and reword the messages of what runs inside.

    With `are_models` each --pred column is a model; otherwise all are one's.
    """
    with Wording(options).applied():
        metrics = parse_metrics(options.metrics or (options.grade and ["mean"]))
        for key, own in () if options.grade else (metrics or {}).items():
            refuse_grades(key, own)
    check_outputs(options)
    with open_database() as database:
        demands = demands_of(metrics or {})
        if options.grade:
            with Wording(options, metrics).applied():
                inputs, grades = open_graded(database, options, are_models=are_models)
            wording = Wording(options, metrics, inputs, OF_GRADES)
            read = partial(_of_grades, grades, inputs, options)
        else:
            inputs = open_inputs(database, options)
            if len(inputs.models) == 1:
                raise ValueError(
                    f"{options.file} is taken for the solution, which leaves one model; add the "
                    "others, or if it holds a model too, name its columns with --truth and --pred."
                )
            is_wide = len(inputs.truth) > 1 and not inputs.models
            if are_models and (len(inputs.predicted) < 2 or is_wide):
                raise ValueError(
                    "Name one column with --truth, and two or more with --pred, any baseline "
                    "first; or name a file for each model."
                )
            wording = Wording(options, metrics, inputs)
            read = partial(_of_columns, demands, inputs, options)
        with wording.applied():
            call = _with_side_columns(read(are_models), inputs, options, demands)
        call = call._replace(features=_read_features(inputs.features))
        if inputs.query and _are_tags(call):
            with wording.applied():
                sentences = Sentences(call.predictions.query, inputs.query)
                call = _by_sentence(call, sentences)
            wording = replace(wording, first_rows=sentences.firsts)
        with wording.applied():
            yield call, wording


def metric_names(given: Sequence[str]) -> list[str]:
    """The names in --metrics, however the shell has split them into words."""
    return re.findall(r"[^\s,(]+(?:\((?:[^()]|\([^()]*\))*\)|\(.*)?|\(", " ".join(given))


def parse_metrics(
    given: Sequence[str] | None, *, takes_composite: bool = False
) -> dict[str, Metric] | None:
    """Names, separated by spaces or commas, each perhaps with options: fbeta(beta=2)."""
    if given is None:
        return None
    found = []
    for text in metric_names(given):
        name, bracket, rest = text.partition("(")
        found.append(metric(text, name=name.lower() + bracket + rest))
    composite = {own._record.reads for own in found if own._record.is_composite}
    takes_composite |= composite == {"entities"} or any(own.needs == "grade" for own in found)
    return resolve(found, takes_composite=takes_composite)


def _declared(options: TableOptions) -> MetricOptions:
    """Each flag is named after its option."""
    return {name: own for name, own in vars(options).items() if name in DECLARED}


def _of_grades(
    grades: dict[Hashable, Data], inputs: Inputs, options: TableOptions, are_models: bool
) -> Predictions:
    declared = _declared(options) | {"task": options.task or "graded"}
    return _as_predictions(None, grades, declared, inputs, are_models)


def _of_columns(
    demands: Demands, inputs: Inputs, options: TableOptions, are_models: bool
) -> Predictions:
    if len(inputs.predicted) > len(inputs.models) > 0:
        return _of_tables(demands, inputs, options)
    if has_sequences(inputs, options, demands):
        options = replace(options, task=options.task or "tokens")
        true, predicted, classes = read_tags(inputs, options, are_models=are_models)
    else:
        true, predicted, classes = read_cells(inputs, options, demands, are_models=are_models)
    predicted = list(map(_in_order, predicted, inputs.predicted))
    if len(predicted) == len(inputs.predicted):
        predicted = list(map(_named, predicted, inputs.predicted))
    declared = _declared(options)
    declared.pop("item_sep", None)  # the cells are split already
    declared |= classes.declared()
    if isinstance(options.threshold, dict):
        declared["threshold"] = _by_model(inputs, options.threshold)
    true, *predicted = by_query([true, *predicted])
    titles = [*inputs.models] or [column.name for column in inputs.predicted]
    return _as_predictions(true, dict(zip(titles, predicted)), declared, inputs, are_models)


def _in_order(values: Values, column: Column) -> Values:
    """In the order of the solution's rows."""
    if (order := column.sheet.order) is None:
        return values
    return reordered(values, order) if isinstance(values, Grouped) else take_rows(values, order)


def _of_tables(demands: Demands, inputs: Inputs, options: TableOptions) -> Predictions:
    """A model's file has several columns, as of classes, so each file is read by itself."""
    given, each = options.threshold, {}
    thresholds = _by_model(inputs, given) if isinstance(given, dict) else None
    for name, columns in inputs.models.items():
        own = options if thresholds is None else replace(options, threshold=thresholds.get(name))
        each[name] = _of_columns(demands, replace(inputs, predicted=columns, models={}), own, False)
    (first_name, first), *others = each.items()
    for name, other in others:
        if not np.array_equal(np.asarray(first.truth, object), np.asarray(other.truth, object)):
            raise ValueError(
                f"The truth reads in one way beside {first_name!r} and in another beside {name!r}; "
                "give the files the same columns."
            )
    models: dict[Hashable, Predicted] = {name: own.models[ALONE] for name, own in each.items()}
    return first._replace(models=models, argument="predictions")


def _as_predictions(
    true: Data,
    models: dict[Hashable, Data],
    declared: MetricOptions,
    inputs: Inputs,
    are_models: bool,
) -> Predictions:
    return as_predictions(
        true,
        models if are_models else next(iter(models.values())),
        cast(DeclaredByModel, declared),
        argument="predictions" if are_models else "y_pred",
        n_models="several" if are_models else "one",
        sample_weight=None if inputs.weight is None else read_numbers(inputs.weight),
        query=_keys(inputs.query),
        takes_composite=declared["task"] in ("tokens", "graded"),
    )


def _with_side_columns(
    predictions: Predictions, inputs: Inputs, options: TableOptions, demands: Demands
) -> Call:
    by, clusters = _keys(inputs.by, are_shown=True), _keys(inputs.clusters)
    time = None if inputs.time is None else read_times(inputs.time)
    level = DEFAULT_LEVEL if options.ci is None else options.ci
    return Call(predictions, by, clusters, time, level, options.seed, demands, inputs.n_ignored)


def _are_tags(call: Call) -> bool:
    return next(iter(call.predictions.models.values())).options.task == "tokens"


def _by_sentence(call: Call, sentences: Sentences) -> Call:
    """From a token in each row to a sequence in each."""
    given = call.predictions
    predictions = given._replace(
        truth=sentences.joined(given.truth),
        models={n: m._replace(values=sentences.joined(m.values)) for n, m in given.models.items()},
        weights=None if given.weights is None else sentences.one_each(given.weights, "weight"),
        query=None,
    )
    by, clusters = (
        keys and {name: sentences.one_each(own, option) for name, own in keys.items()}
        for keys, option in ((call.by, "by"), (call.clusters, "clusters"))
    )
    return call._replace(
        predictions=predictions,
        by=by,
        clusters=clusters,
        time=None if call.time is None else sentences.one_each(call.time, "time"),
        features=call.features and sentences.constant(call.features),
    )


def _named(values: Values, column: Column) -> Values:
    if not (isinstance(values, np.ndarray) and values.ndim == 1):
        return values
    named = values.view(_NamedColumn)
    named.name = column.name
    return named


def _by_model(inputs: Inputs, given: dict[str, float]) -> dict[Hashable, float]:
    if inputs.models:
        if strays := [name for name in given if name not in inputs.models]:
            known = listing([*inputs.models], 20)
            raise ValueError(f"--threshold has {strays[0]!r}, but the models are {known}.")
        return dict(given.items())
    models = {column.number: column.name for column in inputs.predicted}
    named = inputs.predicted[0].sheet.find(list(given), "--threshold")
    if strays := [name for name, number in zip(given, named) if number not in models]:
        raise ValueError(f"--threshold has {strays[0]!r}, which is not among the --pred columns.")
    return {models[number]: own for number, own in zip(named, given.values())}


def _keys(columns: list[Column], *, are_shown: bool = False) -> Keys | None:
    return {column.name: read_keys(column, are_shown=are_shown) for column in columns} or None


def _read_features(columns: list[Column]) -> dict[str, Array] | None:
    """The columns of --slices by name, of which a repeated one gets its place in the file."""
    names, features = [column.name for column in columns], {}
    for name, column in zip(names, columns):
        key = name if names.count(name) == 1 else f"{name} (column {column.number + 1})"
        features[key] = read_feature(column)
    return features or None
