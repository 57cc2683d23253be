"""`labels` as a dict from each class's code to its name, as a model's `config.id2label` is."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from .._base.messages import say
from .._base.typing import Label
from .errors import ArgumentError
from .spellings import PLAIN_INTEGER

ClassNames: TypeAlias = dict[Label, str]


def as_class_names(given: Mapping[Any, Any]) -> ClassNames:
    """Whole codes are sorted, since code k is column k whichever way the dict was written.

    JSON turns such keys into text, and `label2id` has the two sides swapped. Both mean the same.
    """
    pairs = [(_plain(code), _plain(name)) for code, name in given.items()]
    if all(isinstance(name, str) and type(code) is int for name, code in pairs):
        pairs = [(code, name) for name, code in pairs]
    if all(PLAIN_INTEGER.fullmatch(str(code)) for code, _ in pairs):
        pairs = sorted(((int(code), name) for code, name in pairs), key=lambda pair: pair[0])
    for code, name in pairs:
        if not isinstance(name, str):
            template = (
                "{labels!s} maps {!r} to {!r:.40}; map each class's code to its name, as text."
            )
            raise ArgumentError(say(template, code, name))
    if len(dict(pairs)) < len(pairs):
        repeated = Counter(code for code, _ in pairs).most_common(1)[0][0]
        raise ValueError(say("{labels!s} names the code {!r} twice; keep one name.", repeated))
    # ImageNet has two classes called "crane", which one key of a report could not tell apart.
    uses = Counter(name for _, name in pairs)
    return {code: name if uses[name] == 1 else f"{name} ({code})" for code, name in pairs}


def class_names_of(labels: object) -> ClassNames | None:
    """The names that `labels` gives, if it is a dict."""
    return as_class_names(labels) if isinstance(labels, Mapping) else None


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def named(classes: Iterable[Any], names: ClassNames | None) -> list[Any]:
    """The classes as they are shown: by name where they have one."""
    return [names.get(label, label) for label in classes] if names else list(classes)


def code_of(label: Any, names: ClassNames | None) -> Any:
    """The code of a class that was given by its name. Anything else stays as it is."""
    if not names or not isinstance(label, str) or label in names:
        return label
    return next((code for code, name in names.items() if name == label), label)
