"""The reading of all the batches together."""

from ..._inputs.classes import mark_class
from ..._inputs.column_names import refuse_other_class
from ..._reading.facts import Facts
from ..._reading.gathering import facts_of
from ..._reading.interpret import interpret
from ..._reading.observations import Observations
from ..._reading.problem import Problem
from .copies import batch_of
from .kept_rows import Table
from .state import State


def final_reading(state: State, table: Table | None) -> Problem:
    """What one call on all the rows would take them to mean. The default set needs their table."""
    settings, facts = state.settings, state.facts
    assert facts is not None
    rows = None
    if table is not None:
        rows = batch_of(table).observations
        facts = _facts_of_rows(rows, facts, state)
    if state.n_ignored and settings.options.ignore_label is None:  # perhaps a whole batch
        facts = facts._replace(truth=facts.truth._replace(has_ignored=True))
    problem = interpret(settings.options, facts._replace(is_complete=True), settings.demands)
    if rows is not None and facts.prediction and facts.prediction.columns:
        _check_title(facts.prediction.columns[0], rows, problem)
    return problem


def _check_title(title: str, rows: Observations, problem: Problem) -> None:
    """The default set tells which class is positive only now, when the rows have no name."""
    positive, truth = problem.pos_label, rows.true
    if positive is not None and problem.prediction != "label" and not problem.width:
        marks = mark_class(truth.coded, positive)
        refuse_other_class(title, rows.predicted.numbers, marks, truth.coded.classes, positive)


def _facts_of_rows(observations: Observations, kept: Facts, state: State) -> Facts:
    """What the rows show, with the names that their copies have lost."""
    observations.one_hot_classes = kept.one_hot_classes
    facts = facts_of(observations, state.settings.options, state.settings.demands)
    assert facts.prediction is not None
    assert kept.prediction is not None
    truth, prediction = (
        own._replace(
            columns=named.columns,
            are_columns_reordered=named.are_columns_reordered,
            levels=named.levels or own.levels,
        )
        for own, named in ((facts.truth, kept.truth), (facts.prediction, kept.prediction))
    )
    truth = kept.truth if kept.truth.container == "keyed" else truth
    return facts._replace(truth=truth, prediction=prediction)
