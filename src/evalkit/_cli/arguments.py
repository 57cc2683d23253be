"""The commands and their options."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NoReturn, get_args

from .. import __version__
from .._base.messages import printable
from .._base.typing import InputKind, PlainTask, Ties
from .._inputs.tags import Scheme
from .options import DateOrder, Match, Quotes

# For a flag that takes several values, and may be repeated.
_LIST: dict[str, Any] = {"nargs": "+", "action": "extend"}
_FILES = "CSV, TSV, Parquet, JSON or .xlsx, also compressed; a folder of parts; or - for stdin"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if re.match(r"the following arguments are required: [A-Z]", message):
            # As in trec_eval's order, -m map QRELS RUN, where the files are taken for metrics.
            message += "; name the files before any option that takes several values"
        self.exit(2, f"evalkit: error: {printable(message)}; see {self.prog} --help.\n")


def parse(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> argparse.Namespace:
    """The parsed arguments. A command that has no gate says why it refuses one."""
    parsed, strays = parser.parse_known_args(arguments)
    if parsed.command and any(stray.partition("=")[0] == "--require" for stray in strays):
        parser.error(
            f"{parsed.command} takes no --require, which bounds the scores of one model; run "
            "evalkit score --require on each model that must pass"
        )
    if strays:
        parser.error(f"unrecognized arguments: {' '.join(strays)}")
    return parsed


def make_parser() -> argparse.ArgumentParser:
    """The parser. Each command is run by the module of its name."""
    parser = _Parser(prog="evalkit", description="Tell how good a model is.")
    parser.add_argument("--version", action="version", version=f"evalkit {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        found = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            allow_abbrev=False,
        )
        if name != "demo":
            found.add_argument("--json", action="store_true", help="print JSON")
        return found

    score = command("score", "score a file of predictions, or a submission against its solution")
    score.add_argument("file", metavar="FILE", help=_FILES)
    score.add_argument("submission", metavar="SUBMISSION", nargs="?", help="predictions, if apart")
    score.add_argument("--id", metavar="COL", help="the columns that join the two files", **_LIST)
    score.add_argument("--pred-id", metavar="COL", help="their names in SUBMISSION", **_LIST)
    score.add_argument("--pred-sheet", metavar="NAME", help="the sheet of SUBMISSION, if another")
    score.add_argument("--same-order", action="store_true", help="pair the files' rows by position")
    score.add_argument(
        "--ignore-ids", action="store_true", help="with --same-order, even where their ids differ"
    )
    _add_options(score, "labels, scores or numbers; several columns are class probabilities", None)
    score.add_argument(
        "--threshold", metavar="SCORE", type=float, help="positive from here up; by default 0.5"
    )
    score.add_argument("--per-class", action="store_true", help="also score each class by itself")
    score.add_argument(
        "--risk-table",
        metavar="BANDS",
        type=float,
        nargs="*",
        help="also count the events in 10 bands of risk, in so many, or cut as in 0.05 0.2",
    )
    score.set_defaults(margin=None, fail_if_worse=False, others=[])

    compare = command("compare", "test whether models differ on the same rows")
    _add_models(compare, "a column for each model, the baseline first")
    compare.add_argument(
        "--fail-if-worse",
        action="store_true",
        help="exit with 1 if a model is worse or untestable; with --margin, unless shown no worse",
    )

    leaderboard = command("leaderboard", "rank many models, and tell which may be the best")
    _add_models(leaderboard, "a column for each model")
    leaderboard.set_defaults(fail_if_worse=False)

    _add_shift_options(command("shift", "test whether the rows of two tables differ, and how"))

    libsvm = command("libsvm", "score the output of svm-predict or svm_classify")
    libsvm.add_argument(
        "test", metavar="TEST", help="the test file, with a label leading each line"
    )
    libsvm.add_argument("predictions", metavar="PREDICTIONS", help="the output file")
    libsvm.add_argument(
        "--task",
        choices=("binary", "multiclass", "regression"),
        help="binary for decision values, which look like a regression",
    )
    libsvm.add_argument("--pos-label", metavar="LABEL", type=float, help="by default the greater")
    coco = command("coco", "score detected boxes in COCO's format")
    coco.add_argument("truth", metavar="TRUTH.json", help="the annotations, also gzipped or zipped")
    coco.add_argument("results", metavar="RESULTS.json", help="the detections, or - for stdin")
    add = coco.add_argument
    add("--metrics", "--metric", metavar="NAME", help='such as box_ap50 "box_ap(iou=0.3)"', **_LIST)
    add(
        "--ci",
        metavar="LEVEL",
        type=float,
        nargs="?",
        const=0.95,
        help="add intervals; by default 0.95",
    )
    add("--seed", type=int, default=0, help="for the bootstrap")
    add("--per-class", action="store_true", help="also score each class by itself")
    trec = command("trec", "score a retriever's runs against judgements, as trec_eval does")
    _add_trec_options(trec)
    for gated in (score, libsvm, coco, trec):
        gated.add_argument(
            "--require",
            metavar="RULE",
            help='exit with 1 unless each holds, such as "auc>=0.7" "log_loss<=0.4", in quotes',
            **_LIST,
        )
    command("metrics", "list the metrics")
    command("demo", "evaluate two models on real breast-cancer predictions")
    return parser


def _add_trec_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("qrels", metavar="QRELS", help="TREC's judgements, BEIR's table or JSON, also compressed")
    add("runs", metavar="RUN", nargs="+", help="a run, or - for stdin; several make a leaderboard")
    add("-m", "--metrics", "--metric", metavar="NAME", help="such as map P.5,10 mrr@10", **_LIST)
    add(
        "-l",
        "--min-grade",
        metavar="GRADE",
        type=float,
        default=1,
        help="the lowest relevant grade, by default 1; NDCG reads every grade",
    )
    add("-c", "--complete", action="store_true", help="score 0 the judged queries that a run lacks")
    add("-q", "--per-query", action="store_true", help="also print each query's values")
    add(
        "--ci",
        metavar="LEVEL",
        type=float,
        nargs="?",
        const=0.95,
        help="add intervals; by default 0.95",
    )
    add("--seed", type=int, default=0, help="for the bootstrap")
    add("--plot", metavar="OUT.png", help="also draw the result, as PNG, SVG or PDF")
    add("--html", metavar="OUT.html", help="also write a report to send, with intervals and plots")
    add("--encoding", default="utf-8", help="such as cp1252; by default utf-8 or as marked")


def _number_or_named(text: str) -> float | dict[str, float]:
    """0.5, or a=0.3,b=0.6. A name may hold such marks within brackets, as fbeta(beta=2) does."""
    pairs = re.findall(r"((?:[^,=(]|\([^)]*\))+)=([^,=]+)", text)
    try:
        if pairs and ",".join(map("=".join, pairs)) == text:
            return {name.strip(): float(number) for name, number in pairs}
        return float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor like a=1,b=2") from None


def _mark(text: str) -> str:
    mark = " " if text == "space" else text
    if len(mark) != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is neither one character nor the word space")
    return mark


def _add_models(parser: argparse.ArgumentParser, of_predictions: str) -> None:
    """The files and flags of a command that takes several models."""
    parser.add_argument("file", metavar="FILE", help=_FILES)
    parser.add_argument(
        "others",
        metavar="OTHER",
        nargs="*",
        default=[],
        help="a file for each model, after FILE if that holds only the truth",
    )
    parser.add_argument("--id", metavar="COL", help="the columns that join the files", **_LIST)
    parser.add_argument("--pred-id", metavar="COL", help="their names in each OTHER", **_LIST)
    _add_options(parser, of_predictions, 0.95)
    parser.add_argument(
        "--threshold",
        metavar="SCORE",
        type=_number_or_named,
        help="positive from here up, by default 0.5; or for each model, as in old=0.3,new=0.6",
    )
    parser.add_argument(
        "--margin",
        metavar="LOSS",
        type=_number_or_named,
        help="the loss that still counts as no worse; or for each metric, as in auc=0.01,f1=0.02",
    )
    parser.set_defaults(submission=None, pred_sheet=None, per_class=False)
    parser.set_defaults(require=None, risk_table=None)
    parser.set_defaults(same_order=False, ignore_ids=False)


def _add_options(parser: argparse.ArgumentParser, of_predictions: str, ci: float | None) -> None:
    add = parser.add_argument
    add("--truth", metavar="COL", help="the true labels or numbers", **_LIST)
    add("--pred", metavar="COL", help=of_predictions, **_LIST)
    add(
        "--grade",
        metavar="COL",
        help="each answer's grade, in place of --truth and --pred",
        **_LIST,
    )
    add("--filter", metavar="NAME", help="of a log of lm-evaluation-harness, the one to score")
    add("--weight", metavar="COL", help="each row's weight")
    add(
        "--query",
        metavar="COL",
        help="rank each query's rows by --pred; of tags, the sentence; of --grade, the question",
        **_LIST,
    )
    add(
        "--ties",
        choices=get_args(Ties),
        default="average",
        help="with --query, tied scores share their places, or the first row goes first",
    )
    add("--metrics", "--metric", metavar="NAME", help='such as auc "fbeta(beta=2)" map@12', **_LIST)
    add("--task", choices=(*get_args(PlainTask), "tokens"), help="where the data leaves it open")
    add("--input", choices=get_args(InputKind), help="what --pred holds; logits are never guessed")
    add("--scheme", choices=get_args(Scheme), help="count only the well-formed entities")
    add("--pos-label", metavar="LABEL", help="the positive class")
    add("--ignore-label", metavar="LABEL", help="leave out the rows with this truth, such as -100")
    add(
        "--labels",
        metavar="LABEL",
        help="every class, in the order of the --pred columns; codes may have names: 0=cat,1=dog",
        **_LIST,
    )
    add("--by", metavar="COL", help="also within each group of rows", **_LIST)
    add(
        "--clusters",
        metavar="COL",
        help="the user or site of rows that are not independent; of nested columns, the coarsest",
        **_LIST,
    )
    add("--time", metavar="COL", help="the date or step of rows that depend on their neighbours")
    add(
        "--ci", metavar="LEVEL", type=float, default=ci, help="the level of intervals, such as 0.95"
    )
    add("--seed", type=int, default=0, help="for the bootstrap")
    add("--plot", metavar="OUT.png", help="also draw the result, as PNG, SVG or PDF")
    add("--html", metavar="OUT.html", help="also write a report to send, with intervals and plots")
    add(
        "--slices",
        metavar="COL",
        nargs="*",
        action="extend",
        help="look for weak slices in these columns; by default in all the others",
    )
    _add_file_options(parser, has_items=True)


def _add_shift_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="TRAIN", help=_FILES)
    add("submission", metavar="TEST", help="the rows that the model will meet")
    add("--target", metavar="COL", help="the column to predict, which is left out")
    add("--group", metavar="COL", help="the customer or site of rows that are not independent")
    add("--time", metavar="COL", help="a column of time to set apart")
    add("--columns", metavar="COL", help="compare just these, even ids or time", **_LIST)
    add("--ci", metavar="LEVEL", type=float, default=0.95, help="of the verdict; by default 0.95")
    add("--seed", type=int, default=0, help="for the rows that the model is fitted to")
    add("--plot", metavar="OUT.png", help="also draw the result, as PNG, SVG or PDF")
    add("--html", metavar="OUT.html", help="also write the result and its plot as a page")
    add("--fail-if-shifted", action="store_true", help="exit with 1 if a shift is found")
    add("--test-sheet", dest="pred_sheet", metavar="NAME", help="the sheet of TEST, if another")
    parser.set_defaults(others=[])
    _add_file_options(parser, has_items=False)


def _add_file_options(parser: argparse.ArgumentParser, *, has_items: bool) -> None:
    add = parser.add_argument_group("where a file can be read in two ways").add_argument
    add("--match", choices=get_args(Match), help="loose: Cat is cat, and 007 is 7; exact: not so")
    add("--date-order", choices=get_args(DateOrder), help="of day, month and year in 01/02/24")
    if has_items:
        add(
            "--item-sep",
            metavar="CHAR",
            type=_mark,
            help="what separates a cell's items, or: space",
        )
    add("--sheet", metavar="NAME", help="of a workbook; by default the one with the columns")
    add("--only-parquet", action="store_true", help="skip the other tables in a folder")
    add = parser.add_argument_group("reading text files").add_argument
    add("--sep", metavar="CHAR", help="the separator; by default the one that shows the columns")
    add("--decimal", choices=(".", ","), metavar="MARK", help="by default , if the separator is ;")
    add("--quotes", choices=get_args(Quotes), help='on: "a""b"; backslash: "a\\"b"; off: text')
    add("--encoding", default="utf-8", help="such as cp1252; by default utf-8 or as marked")
