"""What Trainer hands over: which array has the predictions, and what their shapes mean."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._base import blocks
from .._base.messages import AmbiguousInputError, say
from .._base.optional import require
from .._base.typing import Array, Data, Label, MetricOptions, TaskName
from .._base.warnings import warn_ambiguous
from .._core.scores import Scores
from .._inputs.classes import PADDING
from .._inputs.containers import is_from, to_numpy
from .._inputs.tags import are_tags
from .._inputs.weights import check_length
from .._reading.composite import settle_composite
from .._reading.demands import Demands
from .._reading.options import COMPOSITE_ROWS, Options
from .._reading.shifting import shift_is_open
from .._reading.tasks import implies_classes, task_without_data

# So many classes in each place are likelier a vocabulary, if only of bytes, than a set of tags.
_SMALLEST_VOCABULARY = 256
# Images are resized together up to this many blocks of logits.
_BLOCKS_TO_RESIZE = 64
_ROWS_TO_TELL = 16
# Any metric takes it as a logit or an amount, and none as a label or a probability.
_ANY_OUTPUT = 1.25


def batches_of(eval_pred: Data) -> Iterator[tuple[Data, Data]]:
    """The labels with their predictions, which stay on their device."""
    is_named = hasattr(eval_pred, "label_ids")
    if not (is_named or (isinstance(eval_pred, (tuple, list)) and len(eval_pred) > 1)):
        raise not_one_pair()
    outputs, labels = (eval_pred.predictions, eval_pred.label_ids) if is_named else eval_pred[:2]
    # eval_do_concat_batches=False leaves a list of the batches on each side.
    are_batches = isinstance(labels, list) and bool(labels) and _is_batch(labels[0])
    for own, theirs in zip(labels, outputs, strict=True) if are_batches else [(labels, outputs)]:
        if _is_ragged(own):
            yield own, theirs
            continue
        true = _labels_of(own)
        predicted = _predictions_of(theirs, true)
        if true.shape[:-1] == predicted.shape and _n_axes(true) > _n_axes(predicted):
            _refuse_scores(true)
        yield true, predicted


def not_one_pair() -> TypeError:
    """The error for a call by hand with anything else."""
    return TypeError(
        "Pass one EvalPrediction or one pair, as in compute((predictions, labels)), and "
        "compute_result only as True or False."
    )


def _refuse_scores(true: Array) -> None:
    if _is_float(true) and not _holds_only(true, 0, 1, PADDING):
        raise ValueError(
            f"The labels of shape {true.shape} look like scores, with an axis that the predictions "
            "lack. The pair is (predictions, labels), in that order."
        )


def _is_ragged(labels: Data) -> bool:
    """Whether they are lists of tags without their padding, as seqeval takes them."""
    are_lists = isinstance(labels, list) and all(isinstance(own, list) for own in labels)
    return are_lists and len({*map(len, labels)}) > 1


def _is_batch(labels: Data) -> bool:
    return isinstance(labels, tuple) or getattr(labels, "ndim", 0) > 0


def _labels_of(labels: Data) -> Array:
    has_dicts = isinstance(labels, list) and any(isinstance(own, Mapping) for own in labels[:1])
    if has_dicts or isinstance(labels, (tuple, Mapping)):
        raise ValueError(
            "The labels are in several parts, as those of answers, boxes or several tasks are, and "
            "a metric needs one array. Write a compute_metrics that picks or decodes them, and "
            "calls this one with (predictions, labels), or calls evaluate."
        )
    true = to_numpy(labels, "label_ids")
    if not true.size:
        raise ValueError("label_ids is empty; evaluate on at least one row.")
    return true


def _predictions_of(outputs: Data, true: Array) -> Data:
    """Of several outputs the first that can be, since a router's loss may precede the logits."""
    if isinstance(outputs, Mapping):
        outputs = (outputs["logits"],) if "logits" in outputs else tuple(outputs.values())
    if not isinstance(outputs, tuple):
        if getattr(outputs, "ndim", 1) == 0:  # the squeezed output of one row
            return outputs.reshape(1)
        return outputs if is_from(outputs, "torch", "Tensor") else _as_numpy(outputs)
    for output in outputs:
        shape = getattr(output, "shape", ())
        if shape[:1] == true.shape[:1] and len(shape) >= _n_axes(true):
            return output
    raise ValueError(
        f"None of the model's {len(outputs):,} outputs fits labels of shape {true.shape}; return "
        "the logits from preprocess_logits_for_metrics."
    )


class OutputLayout(NamedTuple):
    """What the first batch settles for all: the options that the caller left open."""

    declared: Options
    found: MetricOptions
    # What was taken for logits has so far lain within [0, 1], as a sigmoid's values do.
    may_be_sigmoid: bool = False

    def after(self, predicted: Data) -> "OutputLayout":
        """With what one more batch shows. A few logits may well lie within [0, 1]."""
        if not self.may_be_sigmoid:
            return self
        rows = predicted if isinstance(predicted, list) else [predicted]
        are_within = (((own >= 0) & (own <= 1)) | (own == PADDING) for own in map(_as_numpy, rows))
        return self._replace(may_be_sigmoid=all(own.all() for own in are_within))

    def check_settled(self) -> None:
        """Refuse what all the batches have left open."""
        if self.may_be_sigmoid:
            template = (
                "Every prediction lies within [0, 1], so they could be logits or probabilities, as "
                "from a sigmoid; pass {input:logit} or {input:proba}."
            )
            raise AmbiguousInputError(say(template))

    def has_overflowed(self, predicted: Data) -> bool:
        """Whether an amount or a row's highest logit is infinite. A lower one may be masked so."""
        task = self.found["task"]
        if task in COMPOSITE_ROWS or not has_non_finite(predicted):
            return False
        values = _as_numpy(predicted)
        if task == "regression":
            return self.declared.ignore_label is None
        return _n_axes(values) == 2 and bool(np.isinf(values.max(axis=1)).any())

    def stand_in_for(self, predicted: Data) -> Array:
        """Valid predictions of the same shape."""
        shape, kind = tuple(predicted.shape), self.found.get("input", self.declared.input)
        even_share = 1 / max(2, shape[self.found["class_axis"] or -1])
        return np.broadcast_to(np.float32(even_share if kind == "proba" else _ANY_OUTPUT), shape)

    def parts(self, true: Data, predicted: Data) -> Iterable[tuple[Data, Data]]:
        """A batch in the form that an accumulator takes."""
        if isinstance(true, list):
            return [(true, predicted)]
        task, class_axis = self.found["task"], self.found["class_axis"]
        if task == "segmentation" and true.shape[-2:] != predicted.shape[-2:]:
            if class_axis in (1, -3) and predicted.ndim == 4:
                return _resized(true, predicted)
            if true.ndim == predicted.ndim == 3:
                if self.found.get("input", self.declared.input) == "logit":
                    return _resized(true, predicted[:, None])
                raise ValueError(
                    f"The masks are {true.shape[1:]}, but the predicted ones are "
                    f"{tuple(predicted.shape[1:])}. Logits are resized before their argmax, so "
                    "leave that out of preprocess_logits_for_metrics, or resize them there."
                )
        if task == "regression" and _n_axes(true) > 1:
            if self.declared.ignore_label is not None and true.shape == _shape_of(predicted):
                return [(true.reshape(-1), predicted.reshape(-1))]
            if true.ndim > 2 or (self.declared.task is None and (true == PADDING).any()):
                raise AmbiguousInputError(
                    say(
                        "The labels of shape {} seem to be a number for each token or pixel. To "
                        "pool all but the padding, pass {ignore_label}; for a matrix with a column "
                        "for each output, {task:regression}.",
                        true.shape,
                        ignore_label=PADDING,
                    )
                )
        return [(true, predicted)]


def has_non_finite(predicted: Data) -> bool:
    """Whether an array holds NaN or an infinity."""
    is_of_floats = not isinstance(predicted, list) and _is_float(predicted)
    return is_of_floats and not np.isfinite(_as_numpy(predicted)).all()


def _resized(true: Array, logits: Data) -> Iterator[tuple[Array, Data]]:
    """As the models' own losses resize them, and a few at a time, since they grow manyfold."""
    torch = require("torch", "transformers", "Resizing logits to their masks")
    check_length("label_ids", len(true), "predictions", len(logits))
    size = true.shape[-2:]
    step = max(1, _BLOCKS_TO_RESIZE * blocks.SIZE // (logits.shape[1] * math.prod(size)))
    for rows in blocks.slices(len(true), step):
        some = logits[rows]
        some = some.float() if torch.is_tensor(some) else torch.tensor(some, dtype=torch.float32)
        yield true[rows], torch.nn.functional.interpolate(some, size, mode="bilinear")


def layout_of(
    true: Data, predicted: Data, declared: Options, demands: Demands, model: Data, *, is_raw: bool
) -> OutputLayout:
    """Read it from the shapes, and from the model if that is known.

    `is_raw` says that nothing has changed the model's outputs on their way here.
    """
    if isinstance(true, list):  # of several lengths, so the longest stands for all
        true, predicted = (_as_numpy(max(side, key=len))[None] for side in (true, predicted))
        declared = replace(declared, task=declared.task or "tokens")
    config = getattr(model, "config", None)
    trained_for = getattr(config, "problem_type", None)
    task = declared.task or _task_of(true, predicted, declared, demands, trained_for)
    found: MetricOptions = {"task": task, "class_axis": declared.class_axis}
    if task in ("tokens", "segmentation") and declared.class_axis is None:
        found["class_axis"] = _class_axis(true, predicted, task)
    if task == "tokens":
        found["shift"] = _shift_of(true, predicted, declared, model)
    has_codes = true.dtype.kind in "iuf" and task not in ("regression", "graded")
    if has_codes and (names := _names_of_codes(predicted, found, declared, demands, config)):
        found["labels"] = names
    if task == "segmentation" and declared.ignore_label is None:
        found["ignore_label"] = getattr(config, "semantic_loss_ignore_index", None)
    # The models of transformers end without an activation.
    is_open = not (is_raw and hasattr(config, "id2label"))
    if declared.input == "logit" and not is_open:
        found["input"] = "logit"
    if declared.input is not None or task in ("regression", "graded"):
        return OutputLayout(declared, found)
    has_one_channel = predicted.ndim == 4 and predicted.shape[found["class_axis"] or -1] == 1
    has_classes = _n_axes(predicted) > _n_axes(true) and not has_one_channel
    if not (has_classes or _are_logits(predicted, declared, demands, trained_for)):
        return OutputLayout(declared, found)
    is_softmax = is_open and _is_softmax(predicted, found["class_axis"])
    found["input"] = "proba" if is_softmax else "logit"
    sigmoid_matters = demands.labels or demands.probabilities or demands.threshold
    may_be_sigmoid = is_open and not (has_classes or is_softmax)
    return OutputLayout(
        declared, found, may_be_sigmoid and (sigmoid_matters or not demands.metrics)
    )


def _names_of_codes(
    predicted: Data, found: MetricOptions, options: Options, demands: Demands, config: Data
) -> dict[int, Label] | None:
    """Those that `labels` lists, or else the model's own where they are tags or fit its columns."""
    if options.labels is not None:
        are_names = not options.class_names and all(
            isinstance(label, str) for label in options.labels
        )
        return dict(enumerate(options.labels)) if are_names else None
    names = getattr(config, "id2label", None) or {}
    may_be_entities = demands.entities or not demands.metrics
    if found["task"] == "tokens" and may_be_entities and are_tags([*names.values()]):
        return names
    axis = 1 if predicted.ndim == 2 and found["task"] != "tokens" else found["class_axis"]
    has_columns = axis and axis < predicted.ndim and predicted.shape[axis] == len(names) > 1
    return names if has_columns and names.get(0, "LABEL_0") != "LABEL_0" else None


def _task_of(
    true: Array, predicted: Data, options: Options, demands: Demands, trained_for: str | None
) -> TaskName | None:
    """None leaves it to the values, which tell the kinds of classification apart."""
    implied = settle_composite(options, demands)[0].task
    if implied is not None and (implied != "segmentation" or demands.masks):
        return implied
    if task_without_data(options, demands) == "regression":
        return "regression"
    if _n_axes(true) > 2:
        return "segmentation"
    if _n_axes(predicted) > _n_axes(true):
        return "tokens" if true.ndim == 2 < predicted.ndim else None
    is_binary, is_float = _holds_only(true, 0, 1, PADDING), _is_float(predicted)
    may_be_amounts = not (implies_classes(options, demands) or demands.amounts or demands.rankings)
    if is_float and may_be_amounts and (trained_for == "regression" or not is_binary):
        if (
            trained_for != "regression"
            and _n_axes(true) == 2
            and 0 <= true.min() <= true.max() <= 1
        ):
            template = (
                "The labels lie within [0, 1], and could be soft classes or amounts; name the "
                "metrics, or pass {task:regression}."
            )
            raise AmbiguousInputError(say(template))
        return "regression"
    if _n_axes(true) == 1:
        return None
    if is_binary and trained_for == "multi_label_classification":
        return "multilabel"
    if (true == PADDING).any() or not (is_float or is_binary):
        return "tokens"
    if is_float or demands.records:
        return None
    raise AmbiguousInputError(
        say(
            "Both sides are matrices of 0 and 1, so the task is ambiguous; pass {task:tokens} or "
            "{task:multilabel}."
        )
    )


def _class_axis(true: Array, predicted: Data, task: TaskName) -> int | None:
    """Last for tokens and first for images, where that fits. A square cannot tell by itself."""
    is_last = predicted.shape[:-1] == true.shape
    if task == "tokens":
        return -1 if is_last else None
    if predicted.ndim < 4:
        return None
    if predicted.ndim == true.ndim:  # a truth with channels of its own, or else volumes
        return 1 if true.shape[1] == 1 or true.shape[2:] != predicted.shape[2:] else None
    return -1 if is_last and predicted.shape[2:] != true.shape[1:] else 1


def _shift_of(true: Array, predicted: Data, options: Options, model: Data) -> bool | None:
    """Every metric of a causal model is wrong without `shift`, and not perplexity alone."""
    config = getattr(model, "config", None)
    if getattr(config, "is_encoder_decoder", False) or "MaskedLM" in type(model).__name__:
        if options.shift:
            template = "{} predicts the label in each place itself, and not the next; pass {shift}."
            warn_ambiguous(say(template, type(model).__name__, shift=False))
        return bool(options.shift)
    if options.shift is None and true.dtype.kind in "iuf":
        n_classes = predicted.shape[-1] if predicted.ndim > true.ndim else true.max() + 1
        n_tags = len(options.labels or ()) or getattr(config, "num_labels", 0)
        is_vocabulary = n_classes == getattr(config, "vocab_size", None)
        is_vocabulary |= n_classes >= _SMALLEST_VOCABULARY
        is_causal = hasattr(model, "can_generate") and model.can_generate()
        if is_causal or (is_vocabulary and n_classes > n_tags):
            raise shift_is_open()
    return options.shift


def _is_softmax(predicted: Data, class_axis: int | None) -> bool:
    """Whether the first place of the first rows sums to 1, apart from rounding."""
    index: list[int | slice] = [slice(_ROWS_TO_TELL), *[0] * (predicted.ndim - 1)]
    axis = 1 if predicted.ndim == 2 else class_axis
    if not axis or not -predicted.ndim < axis < predicted.ndim:
        return False
    index[axis] = slice(None)
    first = _as_numpy(predicted[tuple(index)])
    may_be = first.shape[1] > 1 and 0 <= first.min() <= first.max() <= 1
    return bool(may_be and Scores(first, "predictions").row_sums == "one")


def _are_logits(
    predicted: Data, options: Options, demands: Demands, trained_for: str | None
) -> bool:
    """Whether values in the shape of the labels are logits, and no ratings, amounts or labels."""
    if not _is_float(predicted):
        if demands.scores:
            raise ValueError(
                "A metric needs logits, but the predictions are integers. Leave the argmax out of "
                "preprocess_logits_for_metrics, and save the memory with batch_eval_metrics=True."
            )
        return False
    if demands.ratings and not demands.probabilities:
        return False
    if not demands.scores and _holds_only(_as_numpy(predicted), 0, 1, PADDING):
        return False
    if trained_for != "regression":
        return True
    if options.threshold is None and (demands.labels or demands.probabilities):
        raise AmbiguousInputError(
            say(
                "The model's problem_type is 'regression', so its output is no logit. Pass the "
                "{threshold} from which it predicts a positive, or if you train it with a loss of "
                "logits, {input:logit}."
            )
        )
    return False


def _as_numpy(predicted: Data) -> Array:
    return to_numpy(predicted, "predictions")


def _n_axes(side: Data) -> int:
    return len(_shape_of(side))


def _shape_of(side: Data) -> tuple[int, ...]:
    """Without a last axis of one, as of a head with a single output."""
    shape = tuple(side.shape)
    return shape[:-1] if len(shape) > 1 and shape[-1] == 1 else shape


def _is_float(side: Data) -> bool:
    return "float" in str(side.dtype)


def _holds_only(values: Array, *allowed: int) -> bool:
    return bool(np.isin(values, allowed).all())
