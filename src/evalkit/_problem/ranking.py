"""Ranking data: each query's lists, matrices of queries by items, or a long table."""

from .demands import Demands
from .facts import Facts
from .options import Options
from .problem import Problem

_TIE_NOTES = {
    "average": "Tied scores share their places",
    "first": "Tied scores keep the order of their rows",
}


def read_ranking(options: Options, facts: Facts, demands: Demands) -> Problem:
    """Refuse the options that this form of the data would ignore."""
    if facts.is_long:
        return Problem(options, demands, "ranking", "ranking", notes=(_TIE_NOTES[options.ties],))
    if options.ignore_label is not None:
        raise ValueError("ignore_label has no meaning for ranking without query=; leave it out.")
    are_graded = all(metric.needs != "ranking" for metric in demands.metrics.values())
    if options.input is not None and not (demands.metrics and are_graded):
        raise ValueError(
            f"input={options.input!r} has no meaning for ranking without query=; leave it out."
        )
    return Problem(options, demands, "ranking", "ranking")


def query_for_other_task(options: Options) -> ValueError:
    """The error for `query` beside a task that is not ranking."""
    return ValueError(f"query is for ranking, but task is {options.task!r}; leave out one.")


def refuse_ties(options: Options) -> None:
    """Refuse a rule for ties, where the data is no long table."""
    if options.ties == "first":
        raise ValueError("ties has no meaning without query=; leave it out.")


def check_long_table(options: Options, demands: Demands) -> None:
    """Refuse what cannot be meant for a row per query and item."""
    if options.task not in (None, "ranking"):
        raise query_for_other_task(options)
    for key, metric in demands.metrics.items():
        if metric._record.is_ranking:
            continue
        if metric._plan is None and metric.needs == "score":
            remedy = "make it with needs='ranking' to get each query's grades and ranked rows"
        elif metric._record.ranks_within_rows:
            remedy = "it reads a matrix with a column for each label, so pivot the table"
        else:
            remedy = "for its value in each query and their mean, pass the queries as by="
        raise ValueError(
            f"query has no meaning for {key}, which is no metric of queries; {remedy}."
        )
