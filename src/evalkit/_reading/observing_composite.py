"""Pair composite rows, and look at their cases for the facts."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import reduce
from typing import TypeVar

import numpy as np

from .._base import blocks
from .._base.typing import Array, Data, Label
from .._base.warnings import warn_ambiguous
from .._core.digests import Digest, count_equal, join_digests, narrowed
from .._core.scores import MANY_CLASSES
from .._inputs.box_rows import as_scenes
from .._inputs.boxes import Boxes, ImageBoxes
from .._inputs.classes import PADDING, as_codes, check_covered, is_named
from .._inputs.errors import numbering_rows_as
from .._inputs.labels import encode, from_choices
from .._inputs.mask_signs import WHITE, has_colours, is_black_and_white, may_be_one_image
from .._inputs.masks import Block, Cases, Masks, Span
from .._inputs.pairing import NAMES
from .._inputs.ragged import owners
from .._inputs.sequences import coded_lists
from .._inputs.weights import UNWEIGHTED, Weights, as_weights, check_length
from .arguments import Argument, CodedArgument
from .box_doubts import check_batch_of_boxes
from .channels import are_separate, of_one_channel
from .class_set import ClassSet
from .demands import Demands
from .elements import label_to_leave_out, options_for_facts
from .facts import ArgumentFacts, Facts
from .gathering import facts_of
from .mask_doubts import doubts_about_channels
from .observations import Contents, Observations, kept_rows
from .options import COMPOSITE_ROWS, Options

Result = TypeVar("Result")

# The size of a span, in blocks. A few scores an element take several float64 temporaries.
_SPAN, _SPAN_OF_FEW_SCORES = 8, 4
_TO_PICK_CLASSES = "pick the classes of a mean within the metric, as in metric(name, labels=...)"


def observe_composite(
    y_true: Data,
    y_pred: Data,
    sample_weight: Data,
    options: Options,
    demands: Demands,
    *,
    is_batch: bool = False,
    before: Facts | None = None,
) -> tuple[Observations, Facts]:
    """The rows and what they show. Predictions that may be labels are counted on the way.

    `before` is of the earlier batches.
    """
    contents: Contents
    if options.task == "detection":
        contents = as_scenes(y_true, y_pred, options.box_format)
        facts = _facts_of_boxes(contents, options)
        if is_batch:
            check_batch_of_boxes(contents, options)
    elif found := _look_at_lists(y_true, y_pred, options, demands):
        contents, facts = found
    else:
        masks = Masks(
            y_true, y_pred, options.class_axis, COMPOSITE_ROWS[options.task], shift=options.shift
        )
        look_at = _look_at_channels if are_separate(masks, options, before) else _look_at
        contents, facts = look_at(masks, options, demands)
        facts = _with_signs(facts, masks, options, is_weighted=sample_weight is not None)
        for doubt in options.refuse(doubts_about_channels(masks, facts, options, demands)):
            warn_ambiguous(doubt)
    weights = UNWEIGHTED
    if sample_weight is not None:
        if np.ndim(sample_weight) > 2:
            raise ValueError(
                f"sample_weight has shape {np.shape(sample_weight)}; pass one weight for each "
                f"{COMPOSITE_ROWS[options.task]}."
            )
        weights = as_weights(sample_weight, may_be_zero=is_batch)
        check_length("y_true", facts.n_rows, "sample_weight", len(weights.of_rows(0)))
    given = (NAMES[0], y_true), (NAMES[1], y_pred), ("sample_weight", sample_weight)
    true, predicted = (Argument(np.zeros(facts.n_rows, bool), name) for name in NAMES)
    seen = Observations(true, predicted, weights, facts.n_rows, given, contents=contents)
    return seen, facts._replace(is_complete=not is_batch)


def _facts_of_boxes(images: ImageBoxes, options: Options) -> Facts:
    def of_side(boxes: Boxes, name: str) -> ArgumentFacts:
        if not len(boxes.labels):
            return ArgumentFacts(name, "empty")
        coded = encode(boxes.labels, name)
        if boxes is images.true and options.labels is not None:
            with numbering_rows_as(owners(boxes.lengths), "image"):
                check_covered(coded, options.labels, name, _TO_PICK_CLASSES)
        return ArgumentFacts(name, "dicts", classes=ClassSet(coded.classes))

    return Facts(
        of_side(images.true, NAMES[0]), of_side(images.found, NAMES[1]), n_rows=images.n_rows
    )


def _with_signs(facts: Facts, masks: Masks, options: Options, *, is_weighted: bool) -> Facts:
    """With what the masks show as a whole. A weight for each row settles what the rows are."""
    classes = facts.truth.classes
    has_greys = classes is not None and classes.highest == WHITE and len(classes) > 2
    truth = facts.truth._replace(
        may_be_one_image=not is_weighted and may_be_one_image(masks),
        has_colours=has_colours(masks, options.ignore_label, has_scores=options.has_scores),
        is_black_and_white=has_greys and is_black_and_white(masks),
    )
    return facts._replace(truth=truth)


def _look_at(masks: Masks, options: Options, demands: Demands) -> tuple[Contents, Facts]:
    """The masks themselves if they hold scores, or else their digest, and the facts."""
    ignored = label_to_leave_out(options, demands)

    def look(block: Block, n_ignored: Array | int) -> Facts:
        seen = as_observations(block.cases) if len(block.cases.true) else None
        return _facts_of_cases(seen, masks.n_axes, n_ignored, options, demands)

    if masks.width or masks.predicts_floats:
        facts = reduce(Facts.merge, map_elements(look, masks, options, ignored))
        assert facts.prediction is not None
        if facts.prediction.width or facts.prediction.has_fractions:
            return masks, facts._replace(n_rows=masks.n_rows)
    digest = _count_values(masks, options, demands, ignored)
    assert digest.values is not None
    with naming_rows(whole := Block(0, digest.values), masks.noun):
        return [digest], look(whole, digest.n_ignored)._replace(n_rows=masks.n_rows)


def _facts_of_cases(
    seen: Observations | None,
    n_axes: int,
    n_ignored: Array | int,
    options: Options,
    demands: Demands,
) -> Facts:
    facts = Facts(ArgumentFacts(NAMES[0], "empty"), ArgumentFacts(NAMES[1], "empty"))
    if seen is not None:
        known = options.known_classes
        if options.labels and known and known.lacking(ClassSet(seen.true.coded.classes)):
            check_covered(seen.true.coded, options.labels, NAMES[0], _TO_PICK_CLASSES)
        facts = facts_of(seen, options_for_facts(options), demands, is_complete=False)
    truth = facts.truth._replace(n_axes=n_axes, has_ignored=bool(np.any(n_ignored)))
    return facts._replace(truth=truth)


def _look_at_lists(
    y_true: Data, y_pred: Data, options: Options, demands: Demands
) -> tuple[Contents, Facts] | None:
    """The same as `_look_at`, for plain lists of labels whose order is kept. Otherwise None."""
    if options.shift or options.class_axis is not None:
        return None
    if not (demands.entities or demands.may_be_entities) or options.has_scores:
        return None
    if (found := coded_lists(y_true, y_pred)) is None:
        return None
    (cases, texts), ignored, noun = found, label_to_leave_out(options, demands), "sequence"
    if texts is None and not demands.entities:
        return None
    if texts is not None:
        if options.class_names or not isinstance(options.ignore_label, str | None):
            return None
        ignored = texts.index(ignored) if isinstance(ignored, str) and ignored in texts else None
    block, n_ignored = _without_ignored(Block(0, cases), options, ignored, noun)
    with naming_rows(block, noun):
        seen = as_observations(block.cases, texts=texts) if len(block.cases.true) else None
        facts = _facts_of_cases(seen, 1, n_ignored, options, demands)
    digest = Digest(len(cases.lengths), n_ignored, narrowed(block.cases), texts=texts)
    return [digest], facts._replace(n_rows=digest.n_rows)


def _look_at_channels(masks: Masks, options: Options, demands: Demands) -> tuple[Contents, Facts]:
    """The same for channels that are binary masks, whose facts are pooled."""
    own = of_one_channel(options, demands)
    contents, shown = zip(*(_look_at(channel, *own) for channel in masks.channels()))
    facts = reduce(Facts.merge, shown)
    facts = facts._replace(truth=facts.truth._replace(n_channels=masks.width), n_rows=masks.n_rows)
    if any(isinstance(part, Masks) for part in contents):
        return masks, facts
    return [Digest.of_channels([digest for (digest,) in contents])], facts


def _count_values(
    masks: Masks, options: Options, demands: Demands, ignored: Label | None
) -> Digest:
    # Entities, and a function of the user's own, need the elements in their order.
    in_order = demands.entities or (demands.may_be_entities and masks.has_text)
    may_merge = demands.are_built_in and not in_order
    # What is predicted for an ignored element need not be a label, unless it is an integer.
    merges_first = may_merge and masks.has_integers

    def count(span: Span) -> tuple[int, Digest]:
        first, cases = _coded_block(masks, span, options)
        cases = count_equal(cases) if merges_first else cases
        block, n_ignored = _without_ignored(Block(first, cases), options, ignored, masks.noun)
        cases = block.cases
        if may_merge and not merges_first:
            with naming_rows(block, masks.noun):
                cases = count_equal(cases)
        return first, Digest(len(cases.lengths), n_ignored, narrowed(cases) if in_order else cases)

    spans = list(masks.spans(_SPAN * blocks.SIZE))
    return join_digests(blocks.map_items(count, spans, masks.size))


def map_elements(
    work: Callable[[Block, Array], Result], masks: Masks, options: Options, ignored: Label | None
) -> list[Result]:
    """Apply `work` to each block less its ignored elements, and to each row's number of those."""

    def of_span(span: Span) -> Result:
        block, n_ignored = _without_ignored(
            _coded_block(masks, span, options), options, ignored, masks.noun
        )
        if masks.width:
            scores = masks.scores_at(span, block.cases.predicted)
            block = Block(block.first, block.cases._replace(predicted=scores))
        with naming_rows(block, masks.noun):
            return work(block, n_ignored)

    n_blocks = _SPAN_OF_FEW_SCORES if masks.width < MANY_CLASSES else _SPAN
    return blocks.map_items(of_span, list(masks.spans(n_blocks * blocks.SIZE)), masks.size)


def _coded_block(masks: Masks, span: Span, options: Options) -> Block:
    """A span's elements, with any that are the names of classes as their codes."""
    block, names = masks.block(span), options.class_names
    if not names or not len(block.cases.true):
        return block
    with naming_rows(block, masks.noun):
        true, predicted = (
            as_codes(side, name, names) if is_named(side, names) else side
            for side, name in zip(block.cases[1:3], NAMES)
        )
    return Block(block.first, block.cases._replace(true=true, predicted=predicted))


def _without_ignored(
    block: Block, options: Options, ignored: Label | None, noun: str
) -> tuple[Block, Array]:
    true, none = block.cases.true, np.zeros_like(block.cases.lengths)
    if ignored is None or not len(true):
        return block, none
    if options.ignore_label is None and not _may_hold_padding(true):
        return block, none
    with naming_rows(block, noun):
        kept = kept_rows(Argument(true, NAMES[0]), ignored)
    if kept is None:
        return block, none
    cases = block.cases.take(kept)
    return Block(block.first, cases), block.cases.sizes - cases.sizes


def _may_hold_padding(true: Array) -> bool:
    if true.dtype == object:
        return isinstance(true[0], (int, float)) or int in map(type, true)
    return true.dtype.kind in "if" and bool(true.min() <= PADDING)


def naming_rows(block: Block, noun: str) -> AbstractContextManager[None]:
    """Within, a message about one of a block's cases names its row."""
    return numbering_rows_as(block.row_numbers(), noun)


def as_observations(
    cases: Cases, of_rows: Weights = UNWEIGHTED, texts: list[str] | None = None
) -> Observations:
    """The cases as rows of their own, each with the weight of its row for every element."""
    weights = UNWEIGHTED
    if of_rows.values is not None:
        values = of_rows.values.repeat(cases.lengths)
        weights = of_rows._replace(values=values if cases.counts is None else values * cases.counts)
    elif cases.counts is not None:
        weights = Weights(cases.counts.astype(np.float64), are_counts=True)
    true, predicted = (
        Argument(side, name) if texts is None else CodedArgument(from_choices(side, texts), name)
        for side, name in zip(cases[1:3], NAMES)
    )
    return Observations(true, predicted, weights, len(cases.true), counts=cases.counts)
