"""Labels and items that differ only in case, spacing or zeros, and so may be one or several."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Set
from typing import NoReturn

from .._base.messages import AmbiguousInputError
from .._inputs.errors import listing
from .files import fold

_PADDED_NUMBER = re.compile(r"0*([0-9]+)(\.0*)?")
_LONGEST_CODE = 2  # in which case tells classes apart, as it does letters, genotypes and elements


def loosely(text: str) -> str:
    """A label without its case, width, stray spaces, full stop, or the zeros that pad a number."""
    text = fold(unicodedata.normalize("NFKC", text))
    number = _PADDED_NUMBER.fullmatch(text)
    return (text.removesuffix(".") or text) if number is None else number[1]


def respelling(true: Set[str], others: Set[str]) -> dict[str, str]:
    """For each of several alike spellings, the one that stands for all: the truth's first."""
    return {text: min(true & group or group) for group in _alike(true | others) for text in group}


def _alike(spellings: Set[str]) -> list[set[str]]:
    groups = defaultdict[str, set[str]](set)
    for text in spellings:
        groups[loosely(text)].add(text)
    return sorted((group for group in groups.values() if len(group) > 1), key=min)


def _are_numbers(group: Set[str]) -> bool:
    return bool(_PADDED_NUMBER.fullmatch(min(group)))


def doubtful_classes(true: Set[str], predicted: Set[str], listed: Set[str]) -> Iterator[set[str]]:
    """The groups of alike labels that neither --labels nor the data shows to be several."""
    groups = _alike(true | predicted)
    codes = [g for g in groups if len(min(g)) <= _LONGEST_CODE and not _are_numbers(g)]
    have_codes_case = any(group <= true and group <= (predicted or true) for group in codes)
    for group in groups:
        is_told_apart = group <= true if _are_numbers(group) else have_codes_case and group in codes
        if not (is_told_apart or group <= listed):
            yield group


def doubtful_items(true: Set[str], predicted: Set[str]) -> Iterator[set[str]]:
    """Those that each side spells its own way. Among many ids a few are alike by chance."""
    unmet = {loosely(text): text for text in sorted(true - predicted)}
    pairs = [
        {own, text}
        for text in (predicted - true if unmet else ())
        if (own := unmet.get(loosely(text))) is not None
    ]
    if pairs:
        # The kinds of difference by which one side tells its own items apart.
        telling = {_are_numbers(group) for side in (true, predicted) for group in _alike(side)}
        is_rare = len(pairs) < len(true & predicted)
        for pair in sorted(pairs, key=min):
            if not (is_rare and _are_numbers(pair) in telling):
                yield pair


def refuse_alike(group: Set[str], noun: str) -> NoReturn:
    """Raise for one group of spellings."""
    how = (
        "zeros, which one side may have lost"
        if _are_numbers(group)
        else "case, spacing or a full stop"
    )
    raise AmbiguousInputError(
        f"The {noun} {listing(sorted(group))} differ only in {how}; pass --match loose if they are "
        "the same, or --match exact if they are not."
    )
