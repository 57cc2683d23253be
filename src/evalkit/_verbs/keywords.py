"""Give a verb the options that say what the data means, from their one owner."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

from .._base.messages import Option, say
from .._inputs.errors import ArgumentError
from .._reading.options import DECLARED, Declared
from .._registry import RECORDS, options_of

Verb = TypeVar("Verb", bound=Callable[..., object])


def taking_options(*refusals: Mapping[str, str], **refused: str) -> Callable[[Verb], Verb]:
    """Have `**options` of a function, or of a class's constructor, stand for every declared option.

    The arguments name those that mean nothing to it, each with the reason. The rest go into its
    signature and, where the entry `**options` stands, into its docstring. One that the verb
    explains itself keeps that entry.
    """
    reasons = {name: why for own in (*refusals, refused) for name, why in own.items()}

    def decorate(verb: Any) -> Any:
        function = verb.__init__ if inspect.isclass(verb) else verb
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        taken = [n for n in DECLARED if n not in reasons and n not in signature.parameters]
        kind, types = inspect.Parameter.KEYWORD_ONLY, Declared.__annotations__
        own += (inspect.Parameter(n, kind, default=DECLARED[n], annotation=types[n]) for n in taken)
        known = {parameter.name for parameter in own}

        @functools.wraps(function)
        def checked(*arguments: object, **keywords: object) -> object:
            if keywords and not known.issuperset(keywords):
                _refuse(verb.__name__, next(k for k in keywords if k not in known), known, reasons)
            return function(*arguments, **keywords)

        cast(Any, checked).__signature__ = signature.replace(parameters=own)
        if inspect.isclass(verb):
            verb.__init__ = checked  # type: ignore[method-assign,assignment]
        decorated = verb if inspect.isclass(verb) else checked
        if verb.__doc__:  # python -OO drops them
            decorated.__doc__ = _explaining(inspect.cleandoc(verb.__doc__), taken)
        return decorated

    return decorate


def _refuse(verb: str, keyword: str, known: set[str], reasons: Mapping[str, str]) -> None:
    if keyword in reasons:
        option = Option(keyword, is_bare=True)
        raise ArgumentError(
            say("{} takes no {}: {}. Leave it out.", verb, option, reasons[keyword])
        )
    from difflib import get_close_matches

    hint = "".join(f" Did you mean {n!r}?" for n in get_close_matches(keyword, known, 1))
    if not hint and any(own.plan and keyword in options_of(own) for own in RECORDS.values()):
        hint = f" It is an option of a metric: pass evalkit.metric(name, {keyword}=...) as one."
    raise TypeError(f"{verb}() got an unexpected keyword argument {keyword!r}.{hint}")


def _explaining(docstring: str, names: list[str]) -> str:
    before, _, after = re.split(r"(?m)^(\*\*options\n(?: .*\n)+)", docstring)
    added = (name for name in names if not re.search(rf"(?m)^{name} :", before))
    return before + "".join(map(_entries().__getitem__, added)) + after


@functools.cache
def _entries() -> dict[str, str]:
    text = inspect.cleandoc(Declared.__doc__ or "") + "\n"
    return {entry[1]: entry[0] for entry in re.finditer(r"(?m)^(\w+) :.*\n(?: .*\n)+", text)}
