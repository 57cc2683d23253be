"""The `evalkit` command."""

import atexit
import gc
import importlib
import warnings
from collections.abc import Sequence

from .arguments import make_parser, parse
from .options import options_of
from .stopping import unwinding_on_signals
from .streams import outliving_readers, tell

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command named in `arguments`, or on the command line. A mistake exits with 2."""
    if arguments is None:
        # The process is ours. Imports and rows make many objects and next to no cycles, so looking
        # for those as often as usual, and again at the exit, would take a tenth of the time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    parser = make_parser()
    parsed = parse(parser, arguments)
    if parsed.command is None:
        parser.print_help()
        return
    with outliving_readers():
        try:
            with unwinding_on_signals(), warnings.catch_warnings():
                warnings.simplefilter("default", UserWarning)
                warnings.showwarning = lambda text, *_: tell("warning", text)
                importlib.import_module(f".{parsed.command}", __name__).run(options_of(parsed))
        except OSError as error:
            tell("error", f"{error.filename}: {error.strerror}" if error.filename else error)
            parser.exit(2)
        except MemoryError:
            tell("error", "There is too little memory for this input; score a part of it.")
            parser.exit(2)
        except (ValueError, ImportError) as error:
            tell("error", error)
            parser.exit(2)
