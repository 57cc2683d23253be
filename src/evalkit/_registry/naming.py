"""The name that a metric has in a report unless it is given one, such as "fbeta(beta=2)"."""

import numpy as np

from .._base.typing import Data, MetricOptions
from .records import AT_K, AT_SHARE, Record, options_of, without_data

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
