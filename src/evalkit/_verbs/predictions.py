"""What a verb is given, in the one form on which every verb works."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, Option, say
from .._base.typing import Array, Data
from .._engine.computing import compute, for_metrics, read, read_as, task_of
from .._engine.jobs import Job
from .._engine.row_options import on_rows
from .._engine.tasks import Task
from .._inference.design import Design, check_sampling, with_dependence
from .._inputs.column_names import in_one_order, title_of
from .._inputs.containers import as_array
from .._inputs.errors import ArgumentError, listing, prefixed
from .._inputs.groups import as_groups
from .._inputs.labels import Coded, distinct, in_sorted_order
from .._inputs.lazy import computed
from .._inputs.masks import Masks
from .._inputs.options import for_each
from .._inputs.own_arrays import origin_of
from .._inputs.pairing import NAMES, check_in_step, check_models_in_step
from .._inputs.queries import is_keyed
from .._inputs.questions import on_same_questions
from .._inputs.scored_items import has_scored_items
from .._inputs.tables import check_distinct_columns, length_of, named_columns, take_rows
from .._inputs.weights import as_weights, check_length
from .._reading.arguments import Argument
from .._reading.composite import settle_composite
from .._reading.demands import Demands
from .._reading.observations import Picked
from .._reading.options import Declared, DeclaredByModel, Options, as_options
from .._registry import SERIES, Metric, require_options
from .cross_validation.handed_back import check_other_codes, has_classes_of
from .cross_validation.run import Run, fingerprint
from .cross_validation.validation_result import CrossValidation

# The name of a model that was given none.
ALONE = ""
_UNNAMED = nullcontext()


class Predicted(NamedTuple):
    """One model's predictions. Those of a run are its `oof`.

    `run` made them, and tells how to read them; `result` is there if the caller passed it whole.
    `tasks` gathers their readings, of which the first has checked and coded the rows for the rest.
    """

    values: Data
    options: Options
    tasks: list[Task]
    run: Run | None = None
    result: CrossValidation | None = None


class Predictions(NamedTuple):
    """The truth, the models by name, and the side columns that say what a row is and weighs.

    All have only the rows that were `picked`, as a run's tested ones are. The caller's other side
    columns stay whole, since each task's observations know where their rows stand.

    `run` has the folds, if all the models' predictions were made out of fold.
    """

    truth: Data
    models: dict[Hashable, Predicted]
    weights: Data
    query: Data
    argument: str
    takes_composite: bool
    run: Run | None = None
    picked: Picked | None = None

    @property
    def are_runs(self) -> bool:
        """Whether the caller passed results of `cross_validate`, which bring all that they know."""
        return next(iter(self.models.values())).result is not None

    def options(self, name: Hashable, demands: Demands) -> Options:
        """What is declared of a model's `values`, by the caller or by the run that made them."""
        _, declared, _, run, result = self.models[name]
        if run is None or not _bears_on(run, declared, self.query):
            return declared
        if result is None and declared.input is not None:  # an array is what its owner says
            options = run.under(replace(declared, input=None)).options_of_oof(demands)
            return replace(options, input=declared.input, threshold=declared.threshold)
        return run.under(declared).options_of_oof(demands)

    def task(self, name: Hashable, demands: Demands) -> Task:
        """A model's `values` as some metrics read them. The rows are checked and coded once."""
        tasks = self.models[name].tasks
        for task in tasks:
            if _serves(task, demands):
                return task
        with self.naming(name):
            if tasks and not tasks[0].problem.options.is_composite:
                tasks.append(for_metrics(tasks[0], self.demands(name, demands)))
            else:
                options = self.options(name, demands)
                tasks.append(self.read(name, demands, options, self._names(name)))
        return tasks[-1]

    def read(
        self, name: Hashable, demands: Demands, options: Options, names: tuple[str, str]
    ) -> Task:
        """A reading that is not kept, for a verb that adds what it knows to a model's `options`."""
        demands = self.demands(name, demands)
        if self.takes_composite:
            options, demands = settle_composite(options, demands, self.truth)
        given = self.truth, self.models[name].values, self.weights
        task = read(*given, options, demands, names, query=self.query)
        task.observations.picked = self.picked
        return task

    def demands(self, name: Hashable, demands: Demands) -> Demands:
        """The demands on these rows. A run cuts a metric's options, and supplies its history."""
        _, _, _, run, result = self.models[name]
        if run is not None and result is not None:
            run.refuse_overlaps("one prediction for each row")
            run.require_weights()
            first = slice(None, None, run.n_repeats)
            return demands._replace(metrics=run.metrics_on(demands.metrics, first))
        for metric in demands.metrics.values():
            if metric._record.is_scaled_by_history:
                require_options(metric._record, metric._options)
        return demands if self.picked is None else _on_rows(demands, self.picked)

    def _names(self, name: Hashable) -> tuple[str, str]:
        return "y_true", self.argument if name == ALONE else "y_pred"

    def jobs(self, name: Hashable, demands: Demands) -> list[Job]:
        """A model's metrics. Of a run each reads the output that it needs, as in `pooled`."""
        if (run := self.scored_run(name)) is None:
            task = self.task(name, demands)
            with self.naming(name):
                return compute(task, demands.metrics or None)
        with self.naming(name):
            run.refuse_overlaps("pooled value")
            if run.target.is_long and not all(
                m._record.is_ranking for m in demands.metrics.values()
            ):
                raise ValueError(
                    "The run is scored by query, and so only by metrics of rankings; for one of "
                    "rows pass its .oof, which has no queries."
                )
            metrics = demands.metrics or run.metrics or run.on_tests().default_metrics()
            return run.pooled_jobs(metrics)

    def job_of_rows(self, name: Hashable, demands: Demands) -> Job:
        """One metric with a prediction for each row, which a mean of repeats' values lacks."""
        if (run := self.scored_run(name)) is None or run.n_repeats == 1:
            return self.jobs(name, demands)[0]
        if not run.outputs:  # release 0.2 stored only their mean
            return compute(self.task(name, demands), demands.metrics)[0]
        with self.naming(name):
            return run.averaged().pooled_jobs(demands.metrics)[0]

    def scored_run(self, name: Hashable) -> Run | None:
        """A model's run under the caller's options, if its metrics read that and not `values`."""
        _, declared, _, run, result = self.models[name]
        if run is None or result is None or not _bears_on(run, declared, self.query):
            return None
        return run.under(declared)

    def design(self, design: Design, task: Task, clusters: Data, time: Data) -> Design:
        """How the rows were sampled. By default, a run's depend on each other as its folds say."""
        if self.run is not None and self.are_runs and clusters is None and time is None:
            run = self.run
            if run.times is not None and (run.times[run.rows] != run.times[run.rows[0]]).any():
                time = run.times
            elif run.groups is not None and len(distinct(run.groups[run.rows])) > 1:
                clusters = run.groups
            check_sampling(design, self.weights, clusters, time)
        return with_dependence(design, task, clusters, time)

    def take(self, rows: Array) -> "Predictions":
        """The rows at some positions, in whole queries. What has been read keeps its reading."""
        some = self._with_rows(rows)
        n_rows = length_of(self.truth, "y_true")
        for name, model in self.models.items():
            if model.tasks:
                problem, own = model.tasks[0].problem, some.models[name]
                demands = _on_rows(problem.demands, Picked(rows, n_rows, ("y_true", self.truth)))
                given = some.truth, own.values, some.weights
                task = read_as(
                    replace(problem, demands=demands), given, self._names(name), some.query
                )
                task.observations.picked = some.picked
                own.tasks.append(task)
        return some

    def _with_rows(self, rows: Array, *, of_models: bool = True) -> "Predictions":
        if (picked := self.picked) is None:
            picked = Picked(rows, length_of(self.truth, "y_true"), ("y_true", self.truth))
        else:
            picked = picked._replace(rows=picked.rows[rows])
        truth, weights, query = (
            None if column is None else take_rows(column, rows)
            for column in (self.truth, self.weights, self.query)
        )
        some = self._replace(truth=truth, weights=weights, query=query, picked=picked)
        if not of_models:
            return some
        models = {
            n: Predicted(take_rows(m.values, rows), m.options, []) for n, m in self.models.items()
        }
        return some._replace(models=models, run=None)

    def with_models(self, models: Mapping[Hashable, Data], like: Task) -> "Predictions":
        """Other predictions for these rows, of the kind that a task has read: a blend, a guess."""
        options = like.problem.options
        others = {
            n: Predicted(own, options, [self.read_like(own, like)]) for n, own in models.items()
        }
        return self._replace(models=others)

    def read_like(self, values: Data, like: Task) -> Task:
        """One of those. The truth stays coded where it can, as a search asks thousands of times."""
        problem, seen = like.problem, like.observations
        if isinstance(old := seen.contents, Masks):
            axis, shift = problem.options.class_axis, problem.options.shift
            masks = Masks(old.unshifted_true, values, axis, old.noun, shift=shift)
            return task_of(problem, replace(seen, contents=masks))
        if seen.contents is None and seen.kept is None:
            return task_of(problem, replace(seen, predicted=Argument(values, "y_pred")))
        task = read_as(problem, (self.truth, values, self.weights), NAMES, self.query)
        task.observations.picked = self.picked
        return task

    def label(self, name: Hashable) -> Advice:
        """How a message names a model."""
        return Advice(f"{self.argument}[{name!r}]", repr(name))

    def naming(self, name: Hashable) -> AbstractContextManager[None]:
        """Within, an error says which model it is about."""
        return _UNNAMED if name == ALONE else _naming(name, self.label(name))


@contextmanager
def _naming(name: Hashable, label: Advice) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if type(error) not in (ValueError, ArgumentError, AmbiguousInputError):
            raise
        raise prefixed(say("With {} as y_pred: ", label), error, name) from error


def as_predictions(
    y_true: Data,
    given: Data,
    options: Declared | DeclaredByModel,
    *,
    argument: str = "y_pred",
    n_models: Literal["one", "several", "any"] = "one",
    sample_weight: Data = None,
    query: Data = None,
    takes_composite: bool = False,
) -> Predictions:
    """Tell the models apart, check their options, and take from runs what they bring.

    `given` is the verb's `argument`. No row is read yet.
    """
    y_true, given, sample_weight, query = computed(y_true, given, sample_weight, query)
    named = by_name(y_true, given, argument, n_models, has_query=query is not None)
    threshold, models, has_runs = options.get("threshold"), {}, False
    thresholds: Mapping[Hashable, object] = {ALONE: threshold}
    if n_models != "one":
        thresholds = for_each(threshold, "threshold", "model", list(named))
    for name, own in thresholds.items():
        declared = cast(Declared, options if own is threshold else {**options, "threshold": own})
        checked = as_options(**declared, takes_composite=takes_composite)
        checked = checked if takes_composite else checked.in_terms_of(y_true)
        models[name] = _with_origin(y_true, named[name], checked)
        has_runs |= models[name].run is not None
    predictions = Predictions(y_true, models, sample_weight, query, argument, takes_composite)
    return _of_runs(predictions) if has_runs else predictions


def by_name(
    y_true: Data, given: Data, argument: str, n_models: str, *, has_query: bool = False
) -> dict[Hashable, Data]:
    """A table is one model's columns, unless several models are needed.

    Beside a truth that is keyed by query, a dict with the same keys is one model's too. So is a
    dict of single grades, which has no truth, and one of each query's scored items.
    """
    is_scored = type(given) is not np.ndarray and is_keyed(y_true) and has_scored_items(given)
    if n_models == "several":
        check_distinct_columns(given, argument)
        named = named_columns(given)
        if named is None or len(named) < 2 or is_scored:
            raise ArgumentError(
                f"{argument} must name two or more models; pass a dict, as in "
                '{"old": old_scores, "new": new_scores}, or a table with a column for each.'
            )
        _refuse_truth_among(named, y_true, argument)
    elif (
        type(given) is np.ndarray
        or not is_keyed(given)
        or (y_true is None and (n_models == "one" or np.isscalar(next(iter(given.values()), 0))))
        or is_scored
        or (is_keyed(y_true) and y_true.keys() == given.keys())
        or (is_keyed(y_true) and n_models == "one" and not _are_scored_models(given))
    ):
        return {ALONE: given}
    elif n_models == "one":
        if not is_keyed(y_true) and (not given or len(given) == length_of(y_true, "y_true")):
            return {ALONE: given}
        raise ArgumentError(
            f"{argument} is a dict of {listing(list(given))}, but this takes one model's "
            "predictions; pass one of them, or to set models against each other use compare."
        )
    elif not (named := dict(given)):
        raise ValueError(f"{argument} is an empty dict; map each model's name to its predictions.")
    named = in_one_order(named)
    if y_true is None:
        labelled = [(f"{argument}[{name!r}]", own) for name, own in named.items()]
        named = dict(zip(named, on_same_questions(labelled, has_query=has_query)))
    check_models_in_step([(f"{argument}[{name!r}]", own) for name, own in named.items()])
    return named


def _refuse_truth_among(models: dict[Hashable, Data], y_true: Data, argument: str) -> None:
    """A table of predictions often has the truth too, which would beat every model."""
    if (name := title_of(y_true)) in models and name is not None:
        own = models[name]
        if title_of(own) == name and np.array_equal(as_array(own, name), as_array(y_true, name)):
            raise ValueError(
                f"{argument}[{name!r}] is y_true itself, and no model; leave that column out."
            )


def _are_scored_models(given: Data) -> bool:
    """Whether a dict maps names to dicts of each query's scored items."""
    if type(given) is not dict:  # reading what `from_table` returns would make all its lists
        return False
    return is_keyed(first := next(iter(given.values()), None)) and has_scored_items(first)


def _with_origin(y_true: Data, given: Data, options: Options) -> Predicted:
    if isinstance(given, CrossValidation):
        return Predicted(given._run.oof, options, [], given._run, given)
    if (origin := origin_of(given)) is not None:
        check_other_codes(origin, y_true, options)
    if origin is None or origin.run is None:  # a fit's names only its classes
        return Predicted(given, options, [])
    run = cast(Run, origin.run)
    holds = has_classes_of(run, origin, y_true, options)
    return Predicted(origin.values, options, [], run if holds else None)


def _of_runs(predictions: Predictions) -> Predictions:
    """Check the runs against the truth and each other, and keep the rows that they tested."""
    models = predictions.models
    if len({model.result is None for model in models.values()}) > 1:
        raise ArgumentError(
            f"{predictions.argument} mixes results of cross_validate with plain predictions; "
            "cross-validate every model on the same folds, or pass each result's oof."
        )
    _check_one_positive(predictions)
    runs = {
        name: m.run for name, m in models.items() if m.run is not None and m.values is m.run.oof
    }
    if len(runs) < len(models):
        return predictions
    first, y_true = next(iter(runs.values())), predictions.truth
    n_rows = length_of(y_true, "y_true")
    if not predictions.are_runs and n_rows == first.oof.shape[0]:
        return predictions._replace(run=first)
    _check_runs(predictions, runs, n_rows)
    beside = [("y_true", y_true)]
    weights, query = predictions.weights, predictions.query
    if weights is not None:
        check_length("y_true", n_rows, "sample_weight", length_of(weights, "sample_weight"))
        check_in_step(beside, ("sample_weight", weights))
    if query is not None:  # as one column, whose rows can be taken
        query = in_sorted_order(as_groups(query, "query", beside, n_rows).keys).codes
    if predictions.are_runs:
        changed: dict[str, Any] = {"beside": beside}
        if weights is not None:
            changed["weights"] = as_weights(weights).as_given()
        if query is not None and first.queries is not None:
            changed["queries"] = query
        models = {n: m._replace(run=replace(runs[n], **changed)) for n, m in models.items()}
        weights, query = (
            changed.get("weights", first.weights),
            first.queries if query is None else query,
        )
    predictions = predictions._replace(models=models, weights=weights, query=query, run=first)
    if first.tested.all():
        return predictions
    return predictions._with_rows(np.flatnonzero(first.tested), of_models=False)


def _check_one_positive(predictions: Predictions) -> None:
    """Refuse single columns that score different classes, or that may, beside a plain array."""
    runs = {name: model.run for name, model in predictions.models.items() if model.run}
    scored = {name: run.scored_class for name, run in runs.items() if run.scored_class is not None}
    if not scored:
        return
    first, positive = next(iter(scored.items()))
    is_usual = positive == max(runs[first].target.classes or [positive])
    for name, model in predictions.models.items():
        labels = predictions.label(first), predictions.label(name)
        if scored.get(name, positive) != positive:
            text = "{} and {} have different positive classes, {!r} and {!r}; give both runs one."
            raise ValueError(say(text, *labels, positive, scored[name]))
        if model.run is None and model.options.pos_label is None and not is_usual:
            text = (
                "{} scores the class {!r}, and nothing says that {} does; if so, pass {pos_label}."
            )
            raise AmbiguousInputError(say(text, labels[0], positive, labels[1], pos_label=positive))


def _check_runs(predictions: Predictions, runs: dict[Hashable, Run], n_rows: int) -> None:
    truth, (first_name, first) = fingerprint(predictions.truth), next(iter(runs.items()))
    for name, run in runs.items():
        label = predictions.argument if name == ALONE else f"{predictions.argument}[{name!r}]"
        if n_rows != run.folds.n_rows:
            raise ValueError(
                f"y_true has {n_rows:,} rows, but {label} was cross-validated on "
                f"{run.folds.n_rows:,}; pass the whole y, from which it picks its tested rows."
            )
        if None not in (truth, run.truth) and truth != run.truth:
            raise ValueError(
                f"{label} was cross-validated on another y than y_true, or on its rows in another "
                "order; use one y for all. To transform a target, wrap the model."
            )
        pair = f"{predictions.argument}[{first_name!r}] and {label}"
        if not np.array_equal(first.tested, run.tested):
            raise ValueError(
                f"{pair} are of different folds, which test other rows; cross-validate both with "
                "the same folds."
            )
        brought: dict[str, tuple[Data, Data, Data]] = {
            "sample_weight": (predictions.weights, first.weights, run.weights),
            "query": (predictions.query, first.queries, run.queries),
        }
        for option, (given, *own) in brought.items() if predictions.are_runs else ():
            if given is None and not np.array_equal(*own):
                text = "{} were cross-validated with another {}; pass the one to score both by."
                raise AmbiguousInputError(say(text, pair, Option(option)))


def _bears_on(run: Run, declared: Options, query: Data) -> bool:
    """Whether the run's reading holds, which it does not where the caller declares another task."""
    target = run.target
    if target.task == "regression":
        of_classes = (declared.input, declared.threshold, declared.pos_label, declared.labels)
        if any(option is not None for option in of_classes):
            return False
    return declared.task in (None, target.task) and target.is_long == (query is not None)


def _serves(task: Task, demands: Demands) -> bool:
    """Whether a task has been read for these metrics."""
    if not demands.metrics:
        return not task.problem.demands.metrics
    known = task.problem.metrics
    return all(key in known and _is_same(known[key], own) for key, own in demands.metrics.items())


def _is_same(first: Metric, other: Metric) -> bool:
    is_plain = not (first._options or other._options)
    return first is other or (is_plain and first._choice == other._choice)


def _on_rows(demands: Demands, picked: Picked) -> Demands:
    def cut(metric: Metric) -> Metric:
        if not isinstance(series := metric._options.get(SERIES), Coded):
            return on_rows(metric, picked.n_rows, picked.rows, [picked.truth])
        # A run has supplied the history, and each row keeps that of its own series and fold.
        options = metric._options | {SERIES: Coded(series.classes, series.codes[picked.rows])}
        return Metric(metric._choice._replace(options=options), metric.name)

    return demands._replace(metrics={key: cut(own) for key, own in demands.metrics.items()})
