"""The built-in metric that a name or a function stands for."""

import functools

from .._base.messages import Advice, say
from .._base.typing import MetricOptions
from .._inputs.errors import listing
from .aliases import ALIASES, parse_name
from .records import (
    AT_K,
    AT_SHARE,
    NEGATED,
    Choice,
    MetricFunction,
    Record,
    every_record,
    record_of,
)


def find_name(text: str) -> Choice:
    """The metric of this name, with any cut-off and options in it, or an error with hints."""
    stem, written = parse_name(text)
    is_negated, stem = stem.startswith(NEGATED), stem.removeprefix(NEGATED)
    stem, implied = ALIASES.get(stem, (stem, {}))
    by_name = _by_function_name() | {record.name.lower(): record for record in every_record()}
    if stem in by_name:
        return Choice(by_name[stem], implied | written, is_negated)
    import difflib

    nearest = difflib.get_close_matches(stem, [*by_name, *ALIASES], cutoff=0.5)
    shown = [name.replace("@k", AT_K).replace("@p%", AT_SHARE) for name in nearest]
    hint = f" The nearest names are {listing(shown)}." if nearest else ""
    if stem.startswith(("map", "mar")) and "@" not in stem:
        hint += " For detection, mAP is 'box_ap'."
    lister = Advice("list_metrics()", "`evalkit metrics`")
    raise ValueError(say("There is no metric named {!r}.{} {} gives them all.", text, hint, lister))


def find_function(given: MetricFunction) -> Choice | None:
    """The metric of one of the package's functions, or of a partial of one."""
    function, options = _without_partial(given)
    record = record_of(function)
    return record and Choice(record, options)


def find_scikit_learns(given: MetricFunction) -> Choice | None:
    """The metric here of the same name as a function of sklearn.metrics."""
    function, options = _without_partial(given)
    if not str(getattr(function, "__module__", "")).startswith("sklearn.metrics"):
        return None
    record = _by_function_name().get(getattr(function, "__name__", ""))
    return record and Choice(record, options)


def _by_function_name() -> dict[str, Record]:
    return {record.function.__name__: record for record in every_record() if record.listed}


def _without_partial(function: MetricFunction) -> tuple[MetricFunction, MetricOptions]:
    if isinstance(function, functools.partial) and not function.args:
        return function.func, function.keywords
    return function, {}
