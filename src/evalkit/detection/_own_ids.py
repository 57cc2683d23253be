"""Results that list their own images or categories, which are matched to the truth's by name."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Label
from .._inputs.errors import listing

Names = Mapping[Label, str]  # by id

_BY_ID = Advice("pass only results['annotations']", "keep only the list of their annotations")


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _stem(path: str) -> str:
    return _file_name(path).rsplit(".", 1)[0]


def _plain(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def _matched(own: Names, true: Names, *spellings: Callable[[str], str]) -> dict[Label, Label]:
    """The truth's id for each name that tells one, in the first spelling in which it has any."""
    matched: dict[Label, Label] = {}
    for spell in (str, *spellings):
        if len(matched) == len(own):
            break
        ids, taken = defaultdict[str, list[Label]](list), set(matched.values())
        for true_id, name in true.items():
            if true_id not in taken:
                ids[spell(name)].append(true_id)
        n_rivals = Counter(map(spell, {name for at, name in own.items() if at not in matched}))
        for own_id, name in own.items():
            alike = [] if own_id in matched else ids.get(spell(name), [])
            if own_id in alike:
                matched[own_id] = own_id
            elif len(alike) == n_rivals[spell(name)] == 1:
                matched[own_id] = alike[0]
    return matched


def true_image_ids(used: list[Label], own: Names, true: Names) -> list[Label]:
    """The truth's id of each image that the results use."""
    matched = _matched(own, true, _file_name, _stem)
    _keep_unlisted(used, own, matched)
    if lacking := [own.get(at, at) for at in used if at not in matched]:
        raise _unmatched("images", "file_name", lacking, true)
    return [matched[at] for at in used]


def true_category_ids(
    used: list[Label], own: Names, true: Names, listed: set[Label]
) -> list[Label]:
    """The truth's id of each category that the results use, or for a further one, none `listed`."""
    matched = _matched(own, true, _plain)
    _keep_unlisted(used, own, matched)
    met = set(matched.values())
    unmet = {at: name for at, name in true.items() if at not in met}
    for at in (at for at in used if at in own and at not in matched):
        if at not in listed:  # a further class, by its name and by its id
            matched[at] = at
        elif not unmet:  # or else its name may be another word for one of those
            matched[at] = _spare(own[at], {*listed, *used, *matched.values()})
    if lacking := [own.get(at, at) for at in used if at not in matched]:
        raise _unmatched("categories", "name", lacking, unmet or true)
    return [matched[at] for at in used]


def _keep_unlisted(used: list[Label], own: Names, matched: dict[Label, Label]) -> None:
    """An id without a name is the truth's, if all those with one are."""
    if all(at == true_id for at, true_id in matched.items()):
        matched.update((at, at) for at in used if at not in own)


def _spare(name: str, taken: set[Label]) -> Label:
    last: Any = max(taken)
    return f"{last} ({name})" if isinstance(last, str) else last + 1


def _unmatched(what: str, key: str, lacking: list[Label], true: Names) -> AmbiguousInputError:
    return AmbiguousInputError(
        say(
            "The results list their own {}, which are matched by {!r}, but the truth has no one "
            "match for {}, among {}; list them in both under one name, or if the ids agree, {}.",
            what,
            key,
            listing(lacking, 3),
            listing([*true.values()], 3),
            _BY_ID,
        )
    )
