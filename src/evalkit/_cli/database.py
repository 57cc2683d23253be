"""The DuckDB connection that holds the columns in use."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .._base.blocks import thread_limit
from .._base.messages import printable
from .._base.optional import require
from .._base.progress import is_watched
from .._base.typing import Array
from .stopping import scratch_folder

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

BIG_FILE = 30_000_000

Value = str | int | Sequence[str | None] | None


class Database(NamedTuple):
    """A connection, DuckDB's base exception, and a folder for files of our own."""

    connection: "DuckDBPyConnection"
    error: type[Exception]
    folder: Path

    def run(self, query: str, *values: Value) -> "DuckDBPyConnection":
        """Run a query. Whatever comes from the user goes in `values`, never in its text."""
        return self.connection.execute(query, values or None)

    def first(self, query: str, *values: Value) -> Any:
        """A query's first value, of whichever type the SQL gives, or None."""
        row = self.run(query, *values).fetchone()
        return None if row is None else row[0]

    def column(self, query: str) -> Array:
        """The one column of a query."""
        values: Array
        (values,) = self.run(query).fetchnumpy().values()
        return values

    @contextmanager
    def progress(self, name: str, size: int) -> Iterator[None]:
        """Tell stderr that a big file is being read, and on a terminal how far that is."""
        if size < BIG_FILE:
            yield
            return
        title, done = f"Reading {printable(name)} ({size / 1e6:,.0f} MB)", threading.Event()
        print(title, end="", file=sys.stderr, flush=True)

        def show() -> None:
            while is_watched() and not done.wait(0.2):
                share = max(self.connection.query_progress(), 0)
                print(f"\r{title} {share:3.0f}%", end="", file=sys.stderr, flush=True)

        (watcher := threading.Thread(target=show)).start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
            print(f"\r{title}     " if is_watched() else "", file=sys.stderr)


@contextmanager
def open_database() -> Iterator[Database]:
    """In memory, with no extensions to download and nothing written to the working folder."""
    duckdb = require("duckdb", "cli", "Reading a table")
    with scratch_folder() as folder:
        settings = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(folder),
            "threads": thread_limit(),
        }
        with duckdb.connect(config=settings) as connection:
            connection.execute(
                "SET enable_progress_bar = true; SET enable_progress_bar_print = false"
            )
            connection.execute("SET TimeZone = 'UTC'")  # or a zoned time's text would follow TZ
            try:
                yield Database(connection, duckdb.Error, folder)
            except duckdb.Error as error:  # such as a full disk, or too little memory
                raise ValueError(f"DuckDB failed: {str(error).splitlines()[0]}") from error
