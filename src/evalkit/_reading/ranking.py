"""Ranking data: each query's lists, matrices of queries by items, or a long table."""

from .._base.messages import Advice, say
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
    are_graded = [metric.needs != "ranking" for metric in demands.metrics.values()]
    notes: tuple[str, ...] = ()
    if options.ignore_label is not None:
        if any(are_graded):
            template = (
                "{ignore_label!s} has no meaning for matrices of grades; leave it out, or pass a "
                "row per query and item with {query}."
            )
            raise ValueError(say(template))
        notes = (f"Ignored in the lists: {options.ignore_label!r}",)
    if options.input is not None and not (are_graded and all(are_graded)):
        template = "{input} has no meaning for ranking without {query}; leave it out."
        raise ValueError(say(template, input=options.input))
    return Problem(options, demands, "ranking", "ranking", notes=notes)


def query_for_other_task(options: Options) -> ValueError:
    """The error for `query` beside a task that is not ranking."""
    template = "{query!s} is for ranking, but {task!s} is {!r}; leave out one."
    return ValueError(say(template, options.task))


def refuse_ties(options: Options) -> None:
    """Refuse a rule for ties, where the data is no long table."""
    if options.ties == "first":
        template = "{ties!s} has no meaning without {query}; leave it out{}."
        raise ValueError(say(template, Advice(", or give it to from_table")))


def check_long_table(options: Options, demands: Demands) -> None:
    """Refuse what cannot be meant for a row per query and item."""
    if options.task not in (None, "ranking"):
        raise query_for_other_task(options)
    for key, metric in demands.metrics.items():
        if metric._record.is_ranking:
            continue
        if metric._plan is None and metric.needs == "score":
            remedy = "make it with needs='ranking' to get each query's grades and ranked rows"
        elif metric._record.reads == "row order":
            remedy = "it reads a matrix with a column for each label, so pivot the table"
        else:
            naming = Advice("pass the queries as ", "name the column of queries with ")
            remedy = say("for its value in each query and their mean, {}{by}", naming)
        template = "{query!s} has no meaning for {}, which is no metric of queries; {}."
        raise ValueError(say(template, key, remedy))
