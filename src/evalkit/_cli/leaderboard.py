"""`evalkit leaderboard`."""

from dataclasses import asdict

from .._inputs.options import as_real
from .._reading.demands import demands_of
from .._results.leaderboard import Leaderboard
from .._verbs.leaderboard import leaderboard_of
from .call import Call, open_call
from .compare import first_default, margins_of, slices_of_models
from .options import TableOptions
from .output import Document, describe_slices, print_json
from .written import panels_of_leaderboard, write_outputs


def run(options: TableOptions) -> None:
    """Print the models from the best to the worst."""
    with open_call(options, are_models=True) as (call, wording):
        metrics = call.demands.metrics or first_default(call.unread())
        margin = as_real("margin", next(iter(margins_of(options.margin, [*metrics]).values())), 0)
        board = leaderboard_of_call(call._replace(demands=demands_of(metrics)), margin)
        slices = slices_of_models(call)
        write_outputs(options, call.unread(), lambda: panels_of_leaderboard(board))
    if options.json:
        described = describe_leaderboard(board)
        if slices:
            described["slices"] = {name: describe_slices(own) for name, own in slices.items()}
        print_json(described)
    else:
        of_slices = (f"{name}: {wording.text_of(own)}" for name, own in slices.items())
        print(wording.text_of(board), *of_slices, sep="\n\n")


def leaderboard_of_call(call: Call, margin: float = 0.0) -> Leaderboard:
    """The call's models, by its first metric."""
    predictions, by, clusters, time, *_ = call
    return leaderboard_of(predictions, call.demands, call.design(), by, clusters, time, margin)


def describe_leaderboard(board: Leaderboard) -> dict[str, Document]:
    """As --json prints it. The models come in their order."""
    described: dict[str, Document] = {
        "metric": board.metric,
        "models": {str(name): asdict(own) for name, own in board.items()},
        "contenders": [*map(str, board.contenders)],
        "expected": board.expected,
        "scores": {key: dict(own) for key, own in board.scores.items()},
        "margin": board.margin,
        "ci": board.ci,
    }
    if board.groups is not None:
        described["groups"] = [
            {"group": key, **describe_leaderboard(own)} for key, own in board.groups.items()
        ]
    return described
