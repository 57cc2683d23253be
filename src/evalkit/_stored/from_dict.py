"""Open a stored result."""

from collections.abc import Mapping
from typing import Any

from .._base.plain import Reader
from .._inputs.errors import ArgumentError
from . import DICTS, restore, too_new


# The class depends on the dict's contents, so a union would make every caller narrow the result.
def from_dict(stored: Mapping[str, Any]) -> Any:
    """Rebuild a result from its ``to_dict()``.

    Only numbers, strings and labels are read, so no code in the dict can run.

    Parameters
    ----------
    stored : dict
        The ``to_dict()`` of an `Accumulator`, or of a result of `tune_threshold`, `tune_cuts`,
        `calibrate`, `stack`, `blend` or `risk_table`, made by this release or an earlier one. Read
        JSON text with ``json.loads`` first. The dict of a report or a cross-validation is only a
        table, and is refused.

    Returns
    -------
    Accumulator, TunedThreshold, TunedCuts, Calibrator, Stack, Blend or RiskTable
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
            "to_dict() of an Accumulator, or of what tune_threshold, tune_cuts, calibrate, stack, "
            "blend or risk_table returned."
        )
    reader = Reader(stored)
    number, newest = reader.count("format"), max(own.number for own in DICTS.values())
    if number > newest:  # whose kind may be new too
        raise too_new("result", number)
    if number < 1:
        reader.refuse("format", f"from 1 to {newest}")
    return restore(reader.text("kind", tuple(DICTS)), number, stored)
