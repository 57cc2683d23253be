"""Whether new scores are of the kind that a fit was made on."""

from typing import Literal, get_args

import numpy as np

from ..._base.messages import AmbiguousInputError, say
from ..._base.plain import Reader
from ..._base.typing import Array
from ..._core.scores import Scores
from ..._reading.doubts import ROWS_TO_TELL

# What a fit's scores looked like: probabilities, or margins, which lie mostly beyond [0, 1].
Scale = Literal["proba", "margin"]

# A regressor, or a scaler fitted on other rows, passes 0 and 1 by a little, and margins by far.
_OVERSHOOT = 0.05


def scale_of(given: Scores, searched: Array) -> Scale | None:
    """What scores of no declared kind look like. `searched` has one for each row or label."""
    if given.low >= 0:
        return "proba" if given.high <= 1 and given.has_fractions() else None
    n_inside = np.count_nonzero((searched >= 0) & (searched <= 1))
    return "margin" if 2 * n_inside < searched.size else None


def read_scale(stored: Reader) -> Scale | None:
    scales: tuple[Scale, ...] = get_args(Scale)
    return stored.choice("scale", scales) if stored.holds("scale") else None


def are_like_probabilities(scores: Scores, *, has_one_label: bool) -> bool:
    """Whether they lie in [0, 1], on more rows or with neater sums than logits would by chance."""
    values = scores.values
    if scores.low < 0 or scores.high > 1 or not scores.has_fractions():
        return False
    has_one_sum = has_one_label and values.ndim == 2 and scores.row_sums == "one"
    return has_one_sum or len(values) >= ROWS_TO_TELL


def contradicts(scale: Scale | None, scores: Scores, *, has_one_label: bool) -> bool:
    """Whether new scores look like the other kind."""
    if scale == "proba":
        return scores.low < -_OVERSHOOT or scores.high > 1 + _OVERSHOOT
    return scale == "margin" and are_like_probabilities(scores, has_one_label=has_one_label)


def other_kind_error(scale: Scale | None, scores: Scores) -> AmbiguousInputError:
    """The refusal of scores that contradict a fit's scale."""
    if scale == "proba":
        finding = say(
            "{} runs from {:.4g} to {:.4g}, but the fit was made on probabilities. For logits or a "
            "booster's margins, pass {input:logit}",
            *(scores.name, scores.low, scores.high),
        )
    else:
        finding = say(
            "{} lies within [0, 1], but the fit was made on margins. For the probabilities of "
            "those, pass {input:proba}",
            scores.name,
        )
    return AmbiguousInputError(finding + say("; to use them as they are, {input:score}."))
