"""From a name or a function to the built-in metric that it stands for, and back to a name."""

import functools

import numpy as np

from .._base.messages import Advice, say
from .._base.typing import Data, MetricOptions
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
    options_of,
    record_of,
    without_data,
)

_MOST_ENTRIES_IN_A_NAME = 20


def default_name(record: Record, options: MetricOptions) -> str:
    """The record's name with its cut-off, and the options that are not at their defaults."""
    name, defaults = record.name, options_of(record) if record.plan else {}
    options = without_data(record, options)
    shown = {key: options[key] for key in [*defaults, *options] if key in options}
    if record.plan and name.endswith(AT_K):
        name = f"{name.removesuffix('K')}{shown.pop('k', defaults['k'])}"
    elif record.plan and name.endswith(AT_SHARE):
        percent = round(100 * shown.pop("share", defaults["share"]), 12)
        name = f"{name.removesuffix('P%')}{np.format_float_positional(float(percent), trim='-')}%"
    changed = [
        f"{key}={_shown(value, is_own=record.plan is None)}"
        for key, value in shown.items()
        if key not in defaults or not is_same_option(value, defaults[key])
    ]
    return f"{name}({', '.join(changed)})" if changed else name


def _shown(value: Data, *, is_own: bool) -> str:
    """An option within a name. A built-in metric's is spelled so that the name makes it again."""
    shape = getattr(value, "shape", None)
    if is_own and (shape or isinstance(value, (list, tuple, range, dict))):
        size = shape[0] if shape else len(value)
        is_frame = shape and not isinstance(value, np.ndarray)  # it prints over several lines
        if size > _MOST_ENTRIES_IN_A_NAME or is_frame:
            return f"<{size:,} entries>"
    if isinstance(value, list) and not is_own:
        return repr([item.item() if isinstance(item, np.generic) else item for item in value])
    return repr(value.tolist() if hasattr(value, "tolist") else value)


def is_same_option(value: Data, other: Data) -> bool:
    """Whether a single value equals another, where NaN equals NaN. A list equals nothing."""
    return np.ndim(value) == 0 and bool(value == other or (value != value and other != other))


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
