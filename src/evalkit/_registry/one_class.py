"""The metric of one class, of which another is an average over the classes."""

from .metrics import Metric, metric
from .records import options_of

# `scheme` and `types` say which entities there are, and the task has found those already.
_OF_SEVERAL_CLASSES = ("average", "labels", "pos_label", "multi_class", "scheme", "types")


def of_one_class(found: Metric) -> Metric | None:
    """The metric that is averaged over the classes, if it is such an average."""
    record, options = found._record, found._options
    is_per_row = options.get("average") == "samples"
    if record.plan is None or record.is_ranking or (is_per_row and record.reads != "masks"):
        return None
    if record.of_one_class is None and "average" not in options_of(record):
        return None
    kept = {key: value for key, value in options.items() if key not in _OF_SEVERAL_CLASSES}
    kept |= {"average": "samples"} if is_per_row else {}
    return metric(found._choice.prefix + (record.of_one_class or record.name), **kept)
