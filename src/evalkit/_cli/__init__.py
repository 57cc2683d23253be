"""The `evalkit` command."""

import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence

from .arguments import make_parser
from .options import options_of


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command named in `arguments`, or on the command line. A mistake exits with 2."""
    parser = make_parser()
    parsed = parser.parse_args(arguments)
    if parsed.command is None:
        parser.print_help()
        return
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the letters of some label
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda text, *_: print(
                f"evalkit: warning: {text}", file=sys.stderr
            )
            importlib.import_module(f".{parsed.command}", __name__).run(options_of(parsed))
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        parser.exit(2, f"evalkit: error: {cause}\n")
    except (ValueError, ImportError) as error:
        parser.exit(2, f"evalkit: error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130)
