"""Masks whose channels overlap or lack a background, so that each is a binary mask."""

from collections.abc import Callable
from dataclasses import replace

from .._base.messages import AmbiguousInputError, say
from .._inputs.classes import check_one_per_column
from .._inputs.errors import listing
from .._inputs.mask_signs import has_overlapping_marks, has_shares
from .._inputs.masks import Masks
from .._registry.one_class import of_one_class
from .demands import Demands, demands_of
from .elements import positive_of
from .facts import Facts
from .options import Options
from .problem import Problem


def are_separate(masks: Masks, options: Options, before: Facts | None) -> bool:
    """Whether the channels are scored each by itself, as they were in any batches `before`."""
    if options.task != "segmentation" or not masks.has_true_channels:
        return False
    # Among more than two classes that exclude each other, a threshold would have no meaning.
    if (before and before.truth.n_channels) or (options.threshold is not None and masks.width > 2):
        return True
    if not masks.is_one_hot:
        if options.threshold is None and has_shares(masks):
            template = (
                "The channels of y_pred sum to 1, so one of them is the background, but y_true is "
                "not one-hot. Pass a label for each element, with {ignore_label} for any that has "
                "none; or to score each channel by itself, {threshold}."
            )
            raise AmbiguousInputError(say(template, threshold=0.5))
        return True
    return not (options.has_scores or options.has_first_rules) and has_overlapping_marks(masks)


def of_one_channel(options: Options, demands: Demands) -> tuple[Options, Demands]:
    """The options and the demands on one channel. `labels` and the averages are of them all."""
    metrics = {key: of_one_class(own) or own for key, own in demands.metrics.items()}
    return replace(options, labels=None, class_names=None, class_axis=None), demands_of(metrics)


def read_channels(
    options: Options,
    facts: Facts,
    demands: Demands,
    read_masks: Callable[[Options, Facts, Demands], Problem],
) -> Problem:
    """The reading. `read_masks` gives that of any one channel, from the facts of them all."""
    n_channels, marks = facts.truth.n_channels, facts.truth.classes
    if options.labels is not None:
        check_one_per_column(options.labels, "y_true", n_channels, "channels")
    if options.pos_label is not None:
        template = (
            "The channels are scored each by itself, so {pos_label!s} has no meaning; to score one "
            "alone, ask for metric(name, labels=[{!r}]), or pass {per_class}."
        )
        raise ValueError(say(template, options.pos_label, per_class=True))
    if marks is not None and positive_of(marks.sorted()) is None:
        template = (
            "The channels of y_true hold {}, and each must be a mask of 0 and 1. If a value marks "
            "what is not to be scored, pass {ignore_label}; if the axis has no classes, leave out "
            "{class_axis!s}."
        )
        raise ValueError(say(template, listing(marks.sorted())))
    own_options, own_demands = of_one_channel(options, demands)
    own_facts = facts._replace(truth=facts.truth._replace(n_channels=0))
    own = read_masks(own_options, own_facts, own_demands)
    if own.of_elements is not None and own.of_elements.task != "binary":
        template = (
            "The channels of y_true hold {}, but those of y_pred have other whole numbers; pass "
            "masks with the same two values, or for scores {threshold}."
        )
        raise ValueError(say(template, listing(marks.sorted() if marks else [])))
    return replace(
        own,
        options=replace(options, ignore_label=own.options.ignore_label),
        demands=demands,
        notes=(f"Channels: {n_channels:,}, each scored by itself", *own.notes),
        channels=options.labels or list(range(n_channels)),
        of_channel=own,
    )
