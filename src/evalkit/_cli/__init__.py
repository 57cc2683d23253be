"""The `evalkit` command."""

import argparse
from collections.abc import Sequence

from .. import __version__
from .demo import run_demo


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command named in `arguments`, or on the command line."""
    parser = argparse.ArgumentParser(prog="evalkit", description="Tell how good a model is.")
    parser.add_argument("--version", action="version", version=f"evalkit {__version__}")
    parser.set_defaults(run=parser.print_help)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    demo = commands.add_parser("demo", help="evaluate two models on real breast-cancer predictions")
    demo.set_defaults(run=run_demo)
    parser.parse_args(arguments).run()
