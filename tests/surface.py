"""All that is public, as lines of text. `python tests/surface.py` stores them."""

import argparse
import dis
import inspect
from pathlib import Path

import evalkit as ek
from evalkit._cli.arguments import make_parser

STORED = Path(__file__).parent / "stored" / "surface.txt"
FAMILIES = ["confusion", "multiclass", "probabilistic", "ranking", "regression"]


def public_modules(module=ek):
    yield module
    for name in module.__all__:
        if inspect.ismodule(found := getattr(module, name)):
            yield from public_modules(found)


PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in public_modules()
    if module.__name__.rpartition(".")[2] not in FAMILIES
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}


def spelled(function):
    """Its parameters with their kinds and defaults. Annotations are free to get more exact."""
    signature = inspect.signature(function)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    parameters.sort(key=lambda p: (p.kind, p.name if p.kind is p.KEYWORD_ONLY else ""))
    return str(inspect.Signature(parameters))


def lines_of_class(name, kind):
    is_constructed = name == "evalkit.Accumulator" or ".objectives." in name
    yield f"{name}{spelled(kind)}" if is_constructed else name
    own = [base for base in kind.__mro__ if base.__module__.startswith("evalkit")]
    members = {key for base in own for key in [*vars(base), *inspect.get_annotations(base)]}
    for base in (base for base in own if inspect.isfunction(base.__init__)):
        steps = dis.get_instructions(base.__init__)
        members |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
    for key in (key for key in members if not key.startswith("_")):
        member = inspect.getattr_static(kind, key, None)
        yield f"{name}.{key}{spelled(member) if inspect.isfunction(member) else ''}"


def lines_of_command(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from lines_of_command(command)
        elif not isinstance(action, argparse._HelpAction):
            traits = {"nargs": action.nargs, "choices": action.choices, "default": action.default}
            shown = (f"{key}={value}" for key, value in traits.items() if value is not None)
            yield " ".join([parser.prog, *(action.option_strings or [action.metavar]), *shown])


def lines():
    found = [*lines_of_command(make_parser()), *(f"metric {name}" for name in ek.list_metrics())]
    found += (f"alias {name}" for name in ek._registry.aliases.ALIASES)
    for module in public_modules():
        if module.__name__.rpartition(".")[2] in FAMILIES:
            found += (f"{module.__name__}.{name}" for name in module.__all__)
    for name, public in PUBLIC.items():
        found += (
            lines_of_class(name, public) if inspect.isclass(public) else [name + spelled(public)]
        )
    return sorted(found)


if __name__ == "__main__":
    STORED.write_text("\n".join(lines()) + "\n", "utf-8")
