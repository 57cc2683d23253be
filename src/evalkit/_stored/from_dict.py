"""Open a stored result."""

from collections.abc import Mapping
from typing import Any

from .._base.addresses import check_format
from .._base.plain import FORMAT, Reader
from .._inputs.errors import ArgumentError
from .._verbs.streaming.accumulator import Accumulator
from .._verbs.tuning.blend_result import Blend
from .._verbs.tuning.calibrator import Calibrator
from .._verbs.tuning.cuts_result import TunedCuts
from .._verbs.tuning.fitted import Fitted, from_format_1
from .._verbs.tuning.stack_result import Stack
from .._verbs.tuning.thresholds.threshold_result import TunedThreshold

_CLASSES: list[type[Fitted] | type[Accumulator]] = [
    TunedThreshold,
    TunedCuts,
    Calibrator,
    Stack,
    Blend,
    Accumulator,
]
_KINDS = {kind._kind: kind for kind in _CLASSES}


# The class depends on the dict's contents, so a union would make every caller narrow the result.
def from_dict(stored: Mapping[str, Any]) -> Any:
    """Rebuild a result from its ``to_dict()``.

    Only numbers, strings and labels are read, so no code in the dict can run.

    Parameters
    ----------
    stored : dict
        The ``to_dict()`` of an `Accumulator`, or of a result of `tune_threshold`, `tune_cuts`,
        `calibrate`, `stack` or `blend`, made by this release or an earlier one. Read JSON text with
        ``json.loads`` first. The dict of a report or a cross-validation is only a table, and is
        refused.

    Returns
    -------
    Accumulator, TunedThreshold, TunedCuts, Calibrator, Stack or Blend
        An object of the original's class, which works and prints as that did.

    See Also
    --------
    Accumulator.to_dict : Stores a checkpoint between batches.
    TunedThreshold.to_dict : Stores a fitted result, with or without its out-of-fold predictions.

    Examples
    --------
    >>> import json
    >>> import evalkit as ek
    >>> text = json.dumps(ek.tune_threshold([0, 0, 1], [0.1, 0.2, 0.4]).to_dict())
    >>> ek.from_dict(json.loads(text)).predict([0.25, 0.35])
    array([0, 1])
    """
    if not isinstance(stored, Mapping):
        raise ArgumentError(
            f"stored is of type {type(stored).__name__}; pass the dict from to_dict(), and read "
            "JSON text with json.loads first."
        )
    if "format" not in stored:
        raise ValueError(
            "stored has no 'format', so it is damaged or is not a fitted result; pass the "
            "to_dict() of an Accumulator, or of what tune_threshold, tune_cuts, calibrate, stack "
            "or blend returned."
        )
    reader = Reader(stored)
    check_format(reader.count("format"), FORMAT, "result")
    if stored["format"] < 1:
        reader.refuse("format", f"from 1 to {FORMAT}")
    kind = _KINDS[reader.text("kind", tuple(_KINDS))]
    if stored["format"] == 1 and issubclass(kind, Fitted):
        reader = Reader(from_format_1(stored))
    return kind._read(reader)
