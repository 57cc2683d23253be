"""What the names of columns say: the class that each scores, or the output that each predicts."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from itertools import product, takewhile
from typing import TypeVar

import numpy as np

from .._base.messages import Advice, AmbiguousInputError, say
from .._base.typing import Array, Data, Label
from .class_names import ClassNames, named
from .containers import column_names, is_from
from .errors import listing
from .own_arrays import own_names
from .spellings import fold

Name = TypeVar("Name")

_OWN_TITLE = "evalkit's scores of "  # which is no guess from a name
# In standard errors. A useless model named "seed_0" seldom favours class 0 by as much.
_CLEARLY_HIGHER = 2.0
# Beside these words alone, a number or a letter is a class, and not a model's or a fold's.
_WORDS_OF_SCORES = re.compile(
    r"p|pr|prob(a|s|as|ability|abilities)?|pred(ict|icted|iction)?|scores?|logits?|margin|oof|"
    r"class|label|target|y|of|is"
)


def spelling(label: Hashable) -> str:
    """A class as the name of a column, in which 1, 1.0, "1" and "1.0" are alike."""
    return str(label).removesuffix(".0")


def are_positions(names: Sequence[Hashable]) -> bool:
    """Whether columns have only the names that pandas or polars gives them by default."""
    if names and names[0] == "column_0":
        return list(names) == [f"column_{at}" for at in range(len(names))]
    return list(names) == list(range(len(names)))


def chosen_names(table: Data) -> list[str] | None:
    """The names of a table's columns as text, if it has any that somebody chose."""
    if (names := column_names(table)) is None:
        return own_names(table, 2)
    return None if are_positions(names) else list(map(str, names))


def classes_of_columns(
    names: Sequence[str], seen: Sequence[Label], class_names: ClassNames | None = None
) -> list[Label] | None:
    """The class that each column is named after, as "owl" or "p_owl" is, if all `seen` have one."""
    if len(names) < len(seen):
        return None
    if class_names and len(names) == len(seen):
        codes = dict(zip(named(seen, class_names), seen))
        if by_name := classes_of_columns(names, list(codes)):
            return [codes[name] for name in by_name]
    exact = {spelling(label): label for label in seen}
    folded = {fold(text): label for text, label in exact.items()}
    if len(folded) < len(exact):  # case tells some classes apart
        folded = {}
    prefix, suffix = _shared_ends(names)
    for start, cut in sorted(np.ndindex(prefix + 1, suffix + 1), key=sum):
        stems = (name[start : len(name) - cut].strip() for name in names)
        found = [exact.get(s, folded.get(fold(s), _unseen_class(s, seen[0]))) for s in stems]
        classes = [label for label in found if label is not None]
        if len(set(classes)) == len(names) and set(seen) <= set(classes):
            return classes
    return None


def _unseen_class(text: str, example: Label) -> Label | None:
    """Text as a class of the example's type, if it can be one."""
    if isinstance(example, str):
        return text
    if isinstance(example, bool) and fold(text) in ("true", "false"):
        return fold(text) == "true"
    if not re.fullmatch(r"[-+]?\d+(\.\d+)?", text) or not isinstance(example, (int, float)):
        return None
    number = float(text) if "." in text else int(text)
    return type(example)(number) if number in (0, 1) or not isinstance(example, int) else number


def named_classes(
    names: Sequence[str], seen: Sequence[Label], name: str, *, are_distributions: bool = True
) -> list[Label] | None:
    """As `classes_of_columns`, where no other reading is as likely.

    A column that names no true class could be an id or a fold, unless the rows sum to 1 with it.
    """
    classes = classes_of_columns(names, seen)
    if len(names) != len(seen):
        if isinstance(seen[0], str):
            return classes if are_distributions else None
        return classes if seen[0] == 0 or not _count_places(names) else None
    if classes is not None and classes != list(seen) and _count_places(names):
        raise AmbiguousInputError(
            say(
                "The columns of {} are numbered in order, but the classes sort as {}; list the "
                "class of each column, in their order, in {labels}, and pass them without names.",
                name,
                listing(seen),
            )
        )
    if classes is not None:
        return classes
    if fit_in_part(names, [label for label in seen if isinstance(label, str)]):
        raise AmbiguousInputError(
            say(
                "The columns of {} are named {}, which fits the classes {} only in part; list "
                "the class of each column, in their order, in {labels}.",
                name,
                listing(names),
                listing(seen),
            )
        )
    return None


def fit_in_part(names: Sequence[str], expected: Sequence[Label]) -> bool:
    """Whether some column has a name, as "owl" or "p_owl", that is expected in another place."""
    words = [fold(str(label)) for label in expected]
    spellings = [list(map(fold, names))]
    if all(isinstance(label, str) for label in expected):  # p1, p2 and p3 may only count places
        spellings.append(_stems(names))
    known = set(words)
    return any(text != at and text in known for own in spellings for text, at in zip(own, words))


def in_column_order(
    listed: list[Label], names: Sequence[str] | None, class_names: ClassNames | None = None
) -> list[Label]:
    """The listed classes, in the order of any columns that are named after them.

    `labels` also orders ratings and reports, so beside such names it says nothing of the columns.
    """
    if names is None or len(names) != len(listed):
        return listed
    return classes_of_columns(names, listed, class_names) or listed


def order_by_name(names: Sequence[str], others: Sequence[str]) -> list[int] | None:
    """Where each of `names` stands among the others, as y_cat does at p_cat, if not in place."""
    if len(names) != len(others) or names == others:
        return None
    for own, theirs in product((names, _stems(names)), (others, _stems(others))):
        if len(set(own)) == len(own) and set(own) == set(theirs):
            place = {name: at for at, name in enumerate(theirs)}
            return None if own == theirs else [place[name] for name in own]
    return None


def in_order_of(names: Sequence[Hashable] | None, table: Data) -> Data:
    """A table with its columns in the order of `names`, if it has those. Anything else as it is."""
    if names is None or (own := column_names(table)) is None:
        return table
    wanted, texts = list(map(str, names)), list(map(str, own))
    if (order := order_by_name(wanted, texts)) is None:
        return table
    are_same = set(wanted) == set(texts)
    if not are_same and (are_positions(names) or are_positions(own)):
        return table
    if are_positions(own) or (not are_same and _count_places(texts)):
        raise AmbiguousInputError(
            say(
                "The columns {} could pair with {} by their numbers or by position; give both the "
                "same names{}.",
                listing(texts),
                listing(wanted),
                Advice(", or for positions, use .to_numpy()"),
            )
        )
    if is_from(table, "pyarrow", "Table", "RecordBatch"):
        return table.select(order)
    return table.iloc[:, order] if is_from(table, "pandas", "DataFrame") else table[:, order]


def names_in_order(
    names: list[str], listed: list[Label], class_names: ClassNames | None
) -> list[str]:
    """The name of each listed class's column."""
    name_of = dict(zip(in_column_order(listed, names, class_names), names))
    return [name_of[label] for label in listed]


def in_order_of_labels(table: Data, listed: list[Label], class_names: ClassNames | None) -> Data:
    """A table whose columns name the classes, in the order that a bare matrix has them."""
    if column_names(table) is None or len(names := chosen_names(table) or []) != len(listed):
        return table
    return in_order_of(names_in_order(names, listed, class_names), table)


def refuse_moved_labels(
    listed: list[Label], names: list[str] | None, class_names: ClassNames | None, name: str
) -> None:
    """Refuse multilabel columns that `labels` names in another order than they do themselves."""
    shown = named(listed, class_names)
    if names and isinstance(shown[0], str) and in_column_order(shown, names) != shown:
        text = (
            "The columns of {} are {}, but {labels!s} has them as {}; give both one order, or "
            "leave it out."
        )
        raise AmbiguousInputError(say(text, name, listing(names), listing(shown)))


def in_one_order(models: Mapping[Name, Data], names: list[str] | None = None) -> dict[Name, Data]:
    """With named columns in the order of `names`, or else of the first table that has any."""
    names = names or next(filter(None, map(chosen_names, models.values())), None)
    return {name: in_order_of(names, given) for name, given in models.items()}


def _count_places(names: Sequence[str]) -> bool:
    """Whether they are p0, p1 and so on, as a prefix on the default names makes them."""
    return _stems(names) == [str(at) for at in range(len(names))]


def _stems(names: Sequence[str]) -> list[str]:
    prefix, suffix = _shared_ends(names)
    return [fold(name[prefix : len(name) - suffix]) for name in names]


def _shared_ends(names: Sequence[str]) -> tuple[int, int]:
    """The lengths of the prefix and of the suffix that all the names have."""
    return _n_shared(names), _n_shared([name[::-1] for name in names])


def _n_shared(names: Sequence[str]) -> int:
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names))))


def title_of(column: Data) -> str | None:
    """The name of a single column, if it has one."""
    if type(column) is np.ndarray:
        return _OWN_TITLE + own[0] if (own := own_names(column, 1)) else None
    is_vector = len(getattr(column, "shape", ())) == 1
    names = [getattr(column, "name", None)] if is_vector else column_names(column) or ()
    return str(names[0]) if len(names) == 1 and names[0] is not None else None


def refuse_other_class(
    title: str | None,
    scores: Array,
    is_positive: Array,
    classes: Sequence[Label],
    positive: Label,
    class_names: ClassNames | None = None,
) -> None:
    """Refuse scores that are named after the negative class, and are higher on its rows."""
    if title is None or len(classes) != 2 or positive not in classes:
        return
    other = classes[classes[0] == positive]
    if title == _OWN_TITLE + str(other):
        if not is_clearly_higher(scores, is_positive != 0):  # as beside a recoded truth
            text = (
                "These scores were made for the class {!r}, but are read as those of {!r}; pass "
                "{pos_label}, or if the truth was recoded, np.array() of them."
            )
            raise AmbiguousInputError(say(text, other, positive, pos_label=other))
        return
    if class_names and not _is_named_after(title, other):
        other, positive = named([other, positive], class_names)
    if _is_named_after(title, other) and is_clearly_higher(scores, is_positive == 0):
        raise AmbiguousInputError(
            say(
                "The column {!r} is read as the score of {!r}, but is named after {!r} and is "
                "higher on its rows; {}, or pass {pos_label}.",
                title,
                positive,
                other,
                Advice(
                    f"pass the column of {positive!r} (or this one without its name, by "
                    ".to_numpy(), if it is that)",
                    f"name the column of {positive!r} in --pred",
                ),
                pos_label=other,
            )
        )


def refuse_renamed_class(
    title: str, fitted: str | None, negative: Label, positive: Label, name: str
) -> None:
    """Refuse new scores that are named after the negative class, unless the `fitted` ones were.

    They have no truth to show whose they are, so the name has to be plain.
    """
    if title == fitted or not _is_named_after(title, negative):
        return
    own, other = fold(spelling(negative)), fold(spelling(positive))
    rest = re.sub(_pattern_of(negative), " ", fold(title))
    if (own in other and _is_named_after(title, positive)) or _is_named_after(rest, positive):
        return
    words = re.findall(r"[^\W_]+", rest)
    is_word = len(own) > 1 and not re.fullmatch(r"[-+.\d]+", own)
    is_of_scores = bool(words) and all(map(_WORDS_OF_SCORES.fullmatch, words))
    is_twin = fitted is not None and rest == re.sub(_pattern_of(positive), " ", fold(fitted))
    if is_word or is_of_scores or is_twin:
        raise AmbiguousInputError(
            f"{name} is named {title!r}, after the class {negative!r}, but the fit reads the score "
            f"of {positive!r}; pass the column of {positive!r} (or this one without its name, by "
            ".to_numpy(), if it is that)."
        )


def _is_named_after(title: str, label: Label) -> bool:
    """Whether the class stands in the name as a word or number of its own: p_no, P(no) or p0."""
    if fold(spelling(label)) not in fold(title):
        return False
    return bool(re.search(_pattern_of(label), fold(title)))


def _pattern_of(label: Label) -> str:
    text = fold(spelling(label))
    edge = r"\d" if text[-1:].isdecimal() else r"[^\W_]"
    return rf"(?<!{edge}){re.escape(text)}(?!{edge})"


def is_clearly_higher(scores: Array, is_marked: Array) -> bool:
    """Whether the marked rows' mean is higher than chance allows."""
    marked, others = (scores[rows].astype(np.float64) for rows in (is_marked, ~is_marked))
    if min(len(marked), len(others)) < 2:
        return False
    with np.errstate(all="ignore"):
        error = math.sqrt(sum(side.var(ddof=1) / len(side) for side in (marked, others)))
        return bool(marked.mean() - others.mean() > _CLEARLY_HIGHER * error)
