"""Whether a sequence's predictions are of their own places or of the next. No data can tell."""

from .._base.messages import Advice, AmbiguousInputError, Option, say
from .._base.typing import Data, TaskName
from .demands import Demands
from .options import Options

SHIFTED = "Shifted: place t predicts label t + 1"


def implies_sequences(options: Options, demands: Demands) -> bool:
    """Whether the options make sense only for a language model's sequences."""
    return options.shift is not None or (demands.shift and options.class_axis is not None)


def check_shift_option(task: TaskName | None, options: Options, demands: Demands) -> None:
    """Refuse `shift` for what is no sequence, and its absence where a metric needs it."""
    if task != "tokens" and options.shift is not None:
        raise ValueError(say("{shift!s} has no meaning with {task}; leave it out.", task=task))
    if task == "tokens" and demands.shift and options.shift is None:
        raise shift_is_open()


def refuse_sequences(y_pred: Data) -> None:
    """Ask for `shift` if the rows, which nothing declared to be sequences, hold matrices."""
    if _n_axes(y_pred) > 2:
        raise shift_is_open()


def shift_is_open() -> AmbiguousInputError:
    """The error for a language model's sequences without `shift`."""
    in_python = say(
        "A language model's prediction may be of the next label or of the one in its own place. "
        "For a causal model such as GPT, pass {}. For a masked or an encoder-decoder model, or "
        "labels that are shifted already, pass {}.",
        Option("shift", True),
        Option("shift", False),
    )
    in_shell = (
        "The perplexity of sequences needs every class's score in each place, which only Python "
        "takes; here, give each token a row and each class a column."
    )
    return AmbiguousInputError(say("{}", Advice(in_python, in_shell)))


def metrics_of_language(options: Options) -> list[str]:
    """The default metrics of a language model. Means over a vocabulary's classes say little."""
    has_probabilities = options.input in ("logit", "proba")
    return ["perplexity", "log_loss", "accuracy"] if has_probabilities else ["accuracy"]


def _n_axes(data: Data) -> int:
    """Of a container and its first row, which may be a container of its own."""
    if (n_axes := len(getattr(data, "shape", ()))) > 1:
        return n_axes
    if hasattr(data, "as_py"):  # a row of Arrow's
        data = data.as_py()
    if isinstance(data, (str, bytes)) or not hasattr(data, "__len__"):
        return 0
    return 0 if getattr(data, "ndim", 1) == 0 else 1 + _n_axes(next(iter(data), None))
