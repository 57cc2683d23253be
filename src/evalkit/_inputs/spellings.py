"""Labels and items that differ only in case, spacing or zeros, and so may be one or several."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from decimal import Decimal
from typing import NoReturn

from .._base.messages import Advice, AmbiguousInputError, say
from .containers import EXACT_INTEGERS
from .errors import listing

PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_PADDED_NUMBER = re.compile(r"(-?)0*([0-9]+(?:\.[0-9]*[1-9])?)\.?0*")
# An exponent has its sign, as in R's 1e+05, which a code such as 12E3 has not.
_NUMERAL = re.compile(r"([-+]?)([0-9]+)([.,][0-9]*)?([eE][-+][0-9]{1,3})?")
_RANDOM_CASE = re.compile(r"\S*([a-z]\S*[A-Z]|\S[A-Z]\S*[a-z])\S*")
_MANY_IDS = 100
_LONGEST_CODE = 2  # in which case tells classes apart, as it does letters, genotypes and elements


def fold(name: str) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def loosely(text: str) -> str:
    """A label without its case, width, stray spaces, full stop, or the zeros that pad a number."""
    number = _PADDED_NUMBER.fullmatch(text := _as_word(text))
    return text if number is None else number[1] + number[2]


def _as_word(text: str) -> str:
    text = fold(unicodedata.normalize("NFKC", text))
    return text.removesuffix(".") or text


def by_value(texts: Iterable[str], mark: str, *, loose: bool = False) -> dict[str, str]:
    """One spelling of its value for each text that is a number, with `mark` for decimals.

    Only with `loose` do those count that may be codes, as 007 may, or floats that lost digits.
    """
    values = {}
    for found in filter(None, map(_NUMERAL.fullmatch, texts)):
        sign, digits, fraction, exponent = found.groups("")
        if fraction and fraction[0] != mark and (mark == "." or len(fraction) == 4):
            continue  # the other mark may set off thousands
        is_padded, is_float = len(digits) > 1 and digits[0] == "0", fraction or exponent
        rest = fraction[1:]
        if exponent:
            digits, _, rest = f"{Decimal(f'{digits}.{rest}{exponent}'):f}".partition(".")
        if loose or not (is_padded or (is_float and float(digits) >= EXACT_INTEGERS)):
            size = f"{digits.lstrip('0') or 0}.{rest.rstrip('0')}".rstrip(".")
            values[found[0]] = f"-{size}" if sign == "-" and size != "0" else size
    return values


def whole_numbers(texts: Iterable[str], mark: str) -> dict[str, str]:
    """1 for 1.0, and so on. A fraction is left out, since 1.10 may be another version than 1.1."""
    return {text: own for text, own in by_value(texts, mark).items() if "." not in own}


def alike_numbers(texts: Sequence[str], mark: str) -> list[set[str]]:
    """The groups of spellings that have one value."""
    values = by_value(texts, mark, loose=True)
    return _alike(values, values.__getitem__) if len(set(values.values())) < len(values) else []


def alike_words(texts: Sequence[str]) -> list[set[str]]:
    """The groups that are one word as labels would be, unless case tells such keys apart."""
    # Nearly always there is none, which one pass over all the text can show.
    joined = unicodedata.normalize("NFKC", "\0".join([*texts, ""])).casefold()
    bare = "".join(joined.split()).replace(".\0", "\0").split("\0")
    if len(set(bare)) == len(bare):
        return []
    n_mixed = sum(map(bool, map(_RANDOM_CASE.fullmatch, texts)))
    if _MANY_IDS < len(texts) < 4 * n_mixed:
        return []
    groups = _alike(texts, _as_word)
    return [g for g in groups if len(min(g)) > _LONGEST_CODE or not min(g).isalpha()]


def respelling(true: Set[str], others: Set[str]) -> dict[str, str]:
    """For each of several alike spellings, the one that stands for all: the truth's first."""
    return {text: min(true & group or group) for group in _alike(true | others) for text in group}


def _alike(spellings: Iterable[str], key: Callable[[str], str] = loosely) -> list[set[str]]:
    groups = defaultdict[str, set[str]](set)
    for text in spellings:
        groups[key(text)].add(text)
    return sorted((group for group in groups.values() if len(group) > 1), key=min)


def _are_numbers(group: Set[str]) -> bool:
    return bool(_NUMERAL.fullmatch(min(group)))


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
    lacking, extra = true - predicted, predicted - true
    # Some rows of a submission may have lost their zeros, while others have kept them.
    padded = {text.lstrip("0"): text for text in true if text[:1] == "0" and text.isdecimal()}
    if true.isdisjoint(padded):
        yield from ({padded[text], text} for text in sorted(extra & padded.keys()) if text)
    unmet = {loosely(text): text for text in sorted(lacking if extra else ())}
    pairs = [
        {own, text}
        for text in (extra if unmet else ())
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
        "zeros, which some may have lost" if _are_numbers(group) else "case, spacing or a full stop"
    )
    remedy = Advice(
        "spell them alike if they are the same, or split the texts yourself if they are not",
        "pass --match loose if they are the same, or --match exact if they are not",
    )
    text = "The {} {} differ only in {}; {}."
    raise AmbiguousInputError(say(text, noun, listing(sorted(group)), how, remedy))
