"""What the batches so far have shown, and the contradictions that no later batch could mend."""

from typing import Any, NamedTuple

from .._engine.classification import Multiclass
from .._inputs.classes import check_pos_label, positive_class, standard_pair
from .._inputs.errors import listing
from .._inputs.labels import check_comparable
from .._inputs.numbers import is_real_type
from .._typing import Label
from .settings import Form, Settings

_DIFFERENCES = {
    "truth": "y_true holds {}, but in the batches before it held {}; give all batches one form.",
    "width": "y_pred has {} columns, but in the batches before it had {}; give all as many.",
    "by": "by has the columns {}, but in the batches before it had {}; pass the same with each.",
    "has_clusters": "Some batches have clusters and some have none; pass them with every batch.",
    "has_weighted_intervals": "With ci, pass sample_weight with every batch or with none.",
    "scale": "The ratings are ordered as {}, but in the batches before as {}; use one order.",
}


class Seen(NamedTuple):
    """The true and the predicted labels, one key of the groups and one of the clusters.

    `is_scored` tells that some batch had one column of scores, as opposed to labels.
    """

    form: Form
    true: list[Label]
    predicted: list[Label]
    keys: list[Label]
    is_scored: bool

    def merge(self, other: "Seen", settings: Settings) -> "Seen":
        """What both have shown, or an error if they cannot be parts of one data set."""
        forms: list[Any] = [other.form, self.form]
        for field, theirs, own in zip(Form._fields, *forms):
            is_renamed = field == "by" and len(theirs or "") == len(own or "")
            if theirs != own and not is_renamed:
                shown = (max(side, 1) if field == "width" else side for side in (theirs, own))
                raise ValueError(_DIFFERENCES[field].format(*shown))
        for name, theirs, own in zip(("by", "clusters"), other.keys, self.keys):
            for pair in zip(theirs, own) if isinstance(own, tuple) else [(theirs, own)]:
                if pair[0] is not None:
                    check_comparable(pair[:1], pair[1:], (name, "an earlier batch"))
        merged = self._replace(
            true=_united(self.true, other.true, "y_true"),
            predicted=_united(self.predicted, other.predicted, "y_pred"),
            is_scored=self.is_scored or other.is_scored,
        )
        if merged != self:
            merged.check(settings)
        return merged

    def check(self, settings: Settings) -> None:
        """Refuse labels that the options or the predictions rule out."""
        if self.form.truth != "labels":
            return
        classes, width = sorted(settings.labels or self.true), self.form.width
        is_text = bool(self.predicted) and not is_real_type(type(self.predicted[0]))
        if is_text:
            check_comparable(self.true, self.predicted, ("y_true", "y_pred"))
            classes = _united(classes, self.predicted, "y_pred")
        if by_highest(self.form, settings):
            Multiclass.check_options(settings.request(None, None, None))
        has_positive = self.is_scored or (width and not by_highest(self.form, settings))
        is_binary = has_positive or settings.task == "binary" or settings.pos_label is not None
        if (width or is_binary) and len(classes) > (2 if is_binary else width):
            what = "y_pred has one column of scores" if self.is_scored else "the data is binary"
            what = f"y_pred has {width} columns" if width else what
            raise ValueError(
                f"The labels seen are now {listing(classes)}, but {what}; correct the labels, or "
                "give y_pred one column for each class."
            )
        if settings.pos_label is not None:
            check_comparable(classes, [settings.pos_label], ("y_true", "pos_label"))
            check_pos_label(settings.pos_label, classes)
        elif has_positive and _needs_positive(settings):
            positive_class(classes, None, "never")
        if (
            self.is_scored
            and self.predicted
            and (is_text or self.predicted[0] < 0 or self.predicted[-1] > 1)
        ):
            raise ValueError(
                f"y_pred holds probabilities in some batches and {listing(self.predicted)} in "
                "others; pass scores in all of them, with threshold= if they leave [0, 1]."
            )

    def columns(self, settings: Settings) -> list[Label] | None:
        """The class of each column of scores, once no later batch could change that."""
        if settings.labels is not None or len(self.true) == self.form.width:
            return settings.labels or self.true
        if by_highest(self.form, settings):
            return None
        if settings.pos_label is not None:
            both = _united(self.true, [settings.pos_label], "pos_label")
            return both if len(both) == 2 else None
        # Any other pair would be refused for want of pos_label.
        return standard_pair(self.true) if _needs_positive(settings) else None


def by_highest(form: Form, settings: Settings) -> bool:
    """Whether the predicted class is the one with the highest score."""
    return form.width > 2 or (form.width == 2 and settings.task == "multiclass")


def _needs_positive(settings: Settings) -> bool:
    return any(
        metric.needs == "label" or (metric.needs != "value" and "pos_label" not in metric._options)
        for metric in settings.metrics.values()
    )


def _united(own: list[Label], theirs: list[Label], name: str) -> list[Label]:
    if own == theirs:
        return own
    check_comparable(theirs, own, (name, "an earlier batch"))
    return sorted(dict.fromkeys(own + theirs))
