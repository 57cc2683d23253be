"""When sequences are tags, and so are scored by their entities."""

from .._base.messages import Advice, say
from .._base.typing import Data
from .._inputs.class_names import named
from .._inputs.errors import listing
from .._inputs.tags import are_tags, holds_tags
from .._registry import resolve
from .demands import Demands, demands_of
from .facts import Facts
from .options import Options

_DEFAULT_METRICS = ["entity_f1", "entity_precision", "entity_recall", "accuracy"]


def check_entity_options(options: Options, demands: Demands) -> None:
    """Refuse another task beside entities, and a scheme that no metric would read."""
    if (demands.entities or options.scheme) and options.task not in (None, "tokens"):
        template = "Entities lie in sequences, but {task!s} is {!r}; leave it out."
        raise ValueError(say(template, options.task))
    if options.scheme and not demands.entities and (demands.metrics or options.shift):
        raise ValueError(say("{scheme!s} is for a metric of entities; add entity_f1, or drop it."))


def implies_tags(options: Options, demands: Demands, y_true: Data) -> bool:
    """Whether a metric or `scheme` says so, or else none is named and the rows are of tags."""
    if demands.metrics or options.scheme or y_true is None:
        return demands.entities or options.scheme is not None
    are_codes_of_tags = options.class_names is not None and _lists_tags(options)
    return holds_tags(y_true, are_codes_of_tags=are_codes_of_tags)


def _lists_tags(options: Options) -> bool:
    return are_tags(named(options.listed_classes or (), options.class_names))


def default_of_tokens(options: Options, of_single_tokens: Demands) -> Demands:
    """The default set. Without `labels`, only the rows can tell whether they hold tags."""
    if options.scheme:
        return _default_of_tags()
    if options.labels is None:
        return of_single_tokens._replace(may_be_entities=True)
    return _default_of_tags() if _lists_tags(options) else of_single_tokens


def with_tags_seen(demands: Demands, facts: Facts) -> Demands:
    """The demands, once the true labels are known."""
    classes = facts.truth.classes
    is_open = demands.may_be_entities and not facts.truth.is_numeric
    return _default_of_tags() if is_open and classes and are_tags(classes.sorted()) else demands


def _default_of_tags() -> Demands:
    return demands_of(resolve(_DEFAULT_METRICS, takes_composite=True))


def check_tags(options: Options, facts: Facts, demands: Demands) -> None:
    """Refuse what spells no entities."""
    truth = facts.truth
    if not demands.entities or truth.classes is None:
        return
    if truth.n_axes > 1:
        raise ValueError(
            f"Each row of y_true has {truth.n_axes} axes, but entities lie along one; pass a "
            "sequence of tags in each row, and concatenate any batches."
        )
    if truth.is_numeric and options.class_names is None:
        remedy = Advice(
            "give each code's tag in labels=, as a dict such as config.id2label or "
            "dict(enumerate(tags))",
            "give each code's tag, as in --labels 0=O,1=B-PER,2=I-PER",
        )
        template = "{} holds the codes {}, which do not say where an entity begins; {}."
        raise ValueError(say(template, truth.name, listing(truth.classes.sorted(), 4), remedy))
