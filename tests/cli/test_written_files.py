"""Outputs are whole, replace no input, and a stopped command leaves nothing behind."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from evalkit._base import writing
from evalkit._base.writing import check_writable, write_whole
from evalkit._cli import sources, written

TABLE = pd.DataFrame({"y": [1.5, 2.5, 4.0], "p": [1.0, 3.0, 4.0]})
COLUMNS = "--truth y --pred p --metrics mae"
pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="links, pipes and signals"),
    pytest.mark.usefixtures("cli"),
]


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(
    ("inputs", "victim"),
    [("a", "a"), ("b a --same-order", "a"), ("-", "a"), ("parts", "parts/k=1/0")],
)
def test_no_output_replaces_an_input(cli, monkeypatch, inputs, victim, link):
    Path("parts/k=1").mkdir(parents=True)
    TABLE.to_parquet("parts/k=1/0")
    for name in "ab":
        TABLE.to_csv(name)
    before = Path(victim).read_bytes()
    link(victim, "out.svg")
    with open("a") as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        for output in (f"--html parts/../{victim}", "--plot out.svg"):
            assert "would replace" in cli.error(f"score {inputs} {COLUMNS} {output}")
    assert Path(victim).read_bytes() == before


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_fails_leaves_all_as_it_was(monkeypatch, failure):
    def fail(_):
        raise failure

    Path("old").write_text("kept")
    monkeypatch.setattr(writing.os, "fsync", fail)
    for name in ("old", "new"):
        with pytest.raises(type(failure)) as caught:
            write_whole(Path(name), b"lost")
        assert getattr(caught.value, "filename", name) == name
    assert (os.listdir(), Path("old").read_text()) == (["old"], "kept")


def test_links_and_permissions_stay():
    Path("usual").touch()
    os.symlink("real", "link")
    write_whole(Path("link"), b"first")
    assert os.stat("real").st_mode == os.stat("usual").st_mode
    os.chmod("real", 0o662)
    write_whole(Path("link"), b"second")
    assert (Path("link").is_symlink(), Path("real").read_text()) == (True, "second")
    assert stat.S_IMODE(os.stat("real").st_mode) == 0o662


def test_a_protected_file_is_not_replaced(monkeypatch):
    Path("old").touch()
    monkeypatch.setattr(os, "access", lambda path, _: path.name != "old")  # root may write any
    with pytest.raises(PermissionError):
        check_writable(Path("old"))


def test_a_pipe_and_an_open_log_are_written_into():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(Path("pipe"), b"through")
        assert reader.read() == b"through"
    with open("log", "ab", buffering=0) as log:
        log.write(b"a")
        os.symlink(f"/dev/fd/{log.fileno()}", "stdout")
        write_whole(Path("stdout"), b"b")
        log.write(b"c")
    assert Path("log").read_text() == "abc"


def test_a_refused_report_keeps_the_old_plot(cli, monkeypatch):
    def refuse(*_):
        raise ValueError("Refused.")

    TABLE.to_csv("a.csv")
    Path("a.png").write_text("old")
    monkeypatch.setattr(written, "drawn", lambda *_: b"new")
    monkeypatch.setattr(written, "write_page", refuse)
    assert "Refused" in cli.error(f"score a.csv {COLUMNS} --plot a.png --html a.html")
    assert Path("a.png").read_text() == "old"


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("line", [f"score - {COLUMNS}", "libsvm - b", "coco - b"])
def test_a_signal_leaves_no_copy(cli, monkeypatch, tmp_path, line, name):
    number, folders = getattr(signal, name), []

    def interrupted(stream, out):
        folders.append(Path(out.name).parent)
        try:
            signal.raise_signal(number)
        except KeyboardInterrupt:
            signal.raise_signal(number)  # a second one, during the cleaning
            raise RuntimeError("Query interrupted") from None  # as DuckDB does

    TABLE.to_csv("a.csv")
    monkeypatch.setattr(sources.shutil, "copyfileobj", interrupted)
    before = signal.signal(number, signal.SIG_DFL)
    try:
        with open("a.csv") as piped, monkeypatch.context() as patch:
            patch.setattr(sys, "stdin", piped)
            with pytest.raises(SystemExit) as caught:
                cli(line)
    finally:
        assert signal.signal(number, before) == signal.SIG_DFL
    assert (caught.value.code, folders[0].exists()) == (128 + number, False)


def test_the_gate_keeps_its_status_with_no_reader_of_anything():
    TABLE.assign(bad=TABLE.p * 3).to_csv("a.csv")
    reader, writer = os.pipe()
    os.close(reader)
    line = "-m evalkit compare a.csv --truth y --pred p bad --fail-if-worse --html /dev/stdout"
    with open(writer, "wb") as closed:
        done = subprocess.run([sys.executable, *line.split()], stdout=closed, stderr=closed)
    assert done.returncode == 1
