"""The annotations say enough for a type checker to catch mistakes."""

import ast
import inspect
import re
import typing
from pathlib import Path

import pytest

import evalkit as ek
from evalkit._inputs.errors import ArgumentError

PACKAGE = Path(ek.__file__).parent
FAMILIES = ["confusion", "multiclass", "probabilistic", "ranking", "regression"]
FUNCTIONS = [getattr(ek, name) for family in FAMILIES for name in getattr(ek, family).__all__]

# Options whose text is the caller's own: the names of columns and of a metric, and a separator.
FREE_TEXT = {"query", "item", "score", "grade", "metric_func", "item_sep"}


def parsed(folder):
    return [ast.parse(path.read_text(encoding="utf-8")) for path in folder.rglob("*.py")]


def unquoted(annotation):
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        return ast.parse(annotation.value, mode="eval").body
    return annotation


def annotations(trees):
    """Those of arguments, of results and of variables."""
    for tree in trees:
        for node in ast.walk(tree):
            if found := getattr(node, "annotation", None) or getattr(node, "returns", None):
                yield unquoted(found)


def is_one_of(node, names):
    """Whether a type is one of `names`, or a union with one."""
    if isinstance(node, ast.BinOp):
        return is_one_of(node.left, names) or is_one_of(node.right, names)
    return isinstance(node, ast.Name) and node.id in names


def names_for_any(trees):
    """`Any`, its aliases, and the aliases of unions with those."""
    definitions = []
    for statement in (statement for tree in trees for statement in tree.body):
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                definitions.append((name, statement.value))
    names = {"Any"}
    while added := {name for name, value in definitions if is_one_of(value, names)} - names:
        names |= added
    return names


def share_that_mentions_any(trees):
    names = names_for_any(trees)
    mentions = [
        any(is_one_of(node, names) for node in ast.walk(annotation))
        for annotation in annotations(trees)
    ]
    return sum(mentions) / len(mentions)


def test_the_count_sees_aliases_unions_and_nested_types():
    source = "A = Any\nB = float | A\ndef f(a: A, b: 'list[B]', c: int) -> Any | None: ..."
    assert share_that_mentions_any([ast.parse(source)]) == 3 / 4


def test_at_most_a_fifth_of_the_annotations_mention_any():
    assert share_that_mentions_any(parsed(PACKAGE)) <= 0.2


@pytest.mark.parametrize("family", FAMILIES)
def test_a_metrics_plan_names_its_rows_and_its_summary(family):
    """mypy checks nothing in a `Plan` or a bare `InBatches`, so a metric uses `TypedPlan`."""
    trees = parsed(PACKAGE / family)
    assert not any(is_one_of(node, {"Plan"}) for tree in trees for node in ast.walk(tree))
    assert not any(is_one_of(node, {"InBatches"}) for node in annotations(trees))


def members(hint):
    """The types in a union, or else the type itself."""
    is_union = typing.get_origin(hint) in (typing.Union, type(int | None))
    return typing.get_args(hint) if is_union else (hint,)


def literal_words(hint):
    literals = [member for member in members(hint) if typing.get_origin(member) is typing.Literal]
    return {word for found in literals for word in typing.get_args(found) if word is not None}


def words_accepted(function, name):
    """The words that the function offers when it refuses a misspelt option, if it offers any."""
    required = {
        ek.fbeta_score: {"beta": 1},
        ek.from_table: {"query": "q", "item": "i", "score": "s"},
    }.get(function, {})
    try:
        function([0, 1], [0, 1], **{**required, name: "misspelt"})
    except ArgumentError as error:
        if offer := re.match(rf"{name} must be (.*), not 'misspelt'", str(error)):
            return set(re.findall(r"'(\w+)'", offer[1]))
    except (ValueError, TypeError):
        pass  # refused for something other than its spelling
    return set()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_an_option_of_fixed_words_is_a_literal_of_those_words(function):
    hints = typing.get_type_hints(function)
    for name, parameter in list(inspect.signature(function).parameters.items())[2:]:
        if name in FREE_TEXT or parameter.default == "deprecated":
            continue
        words = literal_words(hints[name])
        assert words == words_accepted(function, name), name
        assert str not in members(hints[name]), name
        if words:
            assert typing.Any not in members(hints[name]), name
        if isinstance(parameter.default, str):
            assert parameter.default in words, name
