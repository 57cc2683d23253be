"""Read the data of one evaluation, and compute each metric on it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache

from .._base.typing import Data, TaskName
from .._base.warnings import warn_ambiguous
from .._core.arithmetic import ignoring_underflow
from .._inputs.lazy import computed
from .._inputs.pairing import NAMES
from .._reading.composite import refuse_query
from .._reading.conventions import observe_by_convention
from .._reading.demands import Demands, demands_of
from .._reading.facts import Facts
from .._reading.gathering import facts_of
from .._reading.interpret import interpret
from .._reading.observations import Observations, observe
from .._reading.observing_composite import observe_composite
from .._reading.options import Options
from .._reading.problem import Problem
from .._registry import Metrics, resolve
from .channels import elements_of
from .classification import Multilabel, OneLabel
from .composite import CompositeTask
from .detection import Detection
from .graded import Graded, GradedJob
from .jobs import Job
from .own_metrics import job_on_rows
from .ranking import LongRanking, Ranking
from .soft_truth import SoftTruth
from .tagging import Tagging
from .tasks import Regression, Task

_TASKS: dict[TaskName, Callable[[Problem, Observations], Task]] = {
    "binary": OneLabel,
    "multiclass": OneLabel,
    "multilabel": Multilabel,
    "regression": Regression,
    "ranking": Ranking,
    "segmentation": elements_of,
    "tokens": elements_of,
    "detection": Detection,
    "graded": Graded,
}


def demands_for(
    metrics: Metrics | None, *, has_history: bool = False, takes_composite: bool = False
) -> Demands:
    """What the metrics ask of the data, as a caller names them. None is the default set."""
    if metrics is None or type(metrics) is str:
        return _of_one_name(metrics, has_history, takes_composite)
    return _demands_for(metrics, has_history, takes_composite)


def _demands_for(metrics: Metrics | None, has_history: bool, takes_composite: bool) -> Demands:
    if metrics is None:
        return demands_of({})
    return demands_of(resolve(metrics, has_history=has_history, takes_composite=takes_composite))


_of_one_name = lru_cache(maxsize=256)(_demands_for)  # a loop asks for the same one again and again


def task_of(problem: Problem, observations: Observations) -> Task:
    """What builds the rows of some observations under a reading."""
    if observations.queries is not None and problem.task != "graded":
        return LongRanking(problem, observations)
    if problem.demands.entities:
        return Tagging(problem, observations)
    if problem.has_soft_truth:
        return SoftTruth(problem, observations)
    return _TASKS[problem.task](problem, observations)


def warn_of_doubts(problem: Problem) -> None:
    for doubt in problem.doubts:
        warn_ambiguous(doubt)


def read(
    y_true: Data,
    y_pred: Data,
    sample_weight: Data,
    options: Options,
    demands: Demands,
    names: tuple[str, str] = NAMES,
    *,
    query: Data = None,
) -> Task:
    """Check and interpret data that is all at hand."""
    y_true, y_pred, sample_weight, query = computed(y_true, y_pred, sample_weight, query)
    given = y_true, y_pred, sample_weight
    observations, facts = _observe(given, options, demands, names, query)
    if facts is None:
        with observations.numbering_rows():
            facts = facts_of(observations, options, demands)
    problem = interpret(options, facts, demands)
    observations.check_pairing(are_queries=problem.task == "ranking")
    warn_of_doubts(problem)
    return task_of(problem, observations)


def _observe(
    given: tuple[Data, Data, Data],
    options: Options,
    demands: Demands,
    names: tuple[str, str],
    query: Data,
) -> tuple[Observations, Facts | None]:
    """Composite rows are read block by block, and so show their facts on the way."""
    if options.is_composite:
        refuse_query(options, query)
        return observe_composite(*given, options, demands)
    if query is None:
        return observe_by_convention(given, options, demands, names), None
    observations = observe(*given, options, names)
    return observations.by_query(observations.read_queries(query).keys), None


def read_as(
    problem: Problem, given: tuple[Data, Data, Data], names: tuple[str, str], query: Data
) -> Task:
    """Other rows under a reading that is settled."""
    return task_of(problem, _observe(given, problem.options, problem.demands, names, query)[0])


def for_metrics(task: Task, demands: Demands) -> Task:
    """The same rows for other metrics. They are not checked or coded again, and keep their task."""
    seen, options = task.observations, replace(task.problem.options, task=task.problem.task)
    if demands.values and not demands.classes and seen.queries is None:
        options = options.of_values()
    with seen.numbering_rows():
        return task_of(interpret(options, facts_of(seen, options, demands), demands), seen)


@ignoring_underflow
def compute(task: Task, keys: Iterable[str] | None = None) -> list[Job]:
    """The metrics with these keys, or all, computed on the data."""
    keys = task.problem.metrics if keys is None else keys
    if isinstance(task, CompositeTask):
        return task.jobs(list(keys))
    make = GradedJob if isinstance(task, Graded) else job_on_rows
    with task.observations.numbering_rows():
        return [make(key, task) for key in keys]
