"""Long work shows on a terminal, and nothing else does."""

import io
import sys
import threading
import time

import numpy as np
import pytest

import evalkit as ek
from evalkit._base import progress

RANDOM = np.random.default_rng(0)
PROBA = RANDOM.random(60)
Y = RANDOM.random(60) < PROBA
MODELS = {"a": PROBA, "b": PROBA**2}


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def watch(monkeypatch):
    """Replace stderr, and have all work count as long."""

    def replace(stream):
        monkeypatch.setattr(sys, "stderr", stream)
        return stream

    monkeypatch.delitem(sys.modules, "ipykernel.zmqshell", raising=False)
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_PROGRESS", 0)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_DRAWINGS", 0.005)
    return replace


@pytest.fixture
def begun(monkeypatch):
    """Each piece of work that is begun on a terminal."""
    works, make = [], progress._Work
    monkeypatch.setattr(progress, "_Work", lambda *own: works.append(make(*own)) or works[-1])
    return works


def wait_for(text, screen):
    deadline = time.monotonic() + 20
    while text not in screen.getvalue():
        assert time.monotonic() < deadline, screen.getvalue()
        time.sleep(0.005)


def test_a_clock_runs_until_a_part_has_a_known_end(watch):
    screen = watch(Terminal())
    with progress.progress_bar("All\x1b[2J"):
        wait_for("All\\x1b[2J: 00:0", screen)
        with progress.progress_bar("some", 4):
            progress.advance()
            with progress.progress_bar("less", 2):
                progress.advance(2)
                wait_for("some:  25%", screen)
    assert "less" not in screen.getvalue()
    assert not screen.getvalue().split("\r")[-2].strip()  # the line is wiped


@pytest.mark.parametrize("reason", ["quick", "no terminal", "no tqdm"])
def test_otherwise_nothing_shows(reason, watch, monkeypatch):
    screen = watch(io.StringIO() if reason == "no terminal" else Terminal())
    if reason == "quick":
        monkeypatch.setattr(progress, "_SECONDS_BEFORE_PROGRESS", 60)
    if reason == "no tqdm":
        monkeypatch.setitem(sys.modules, "tqdm", None)
    with progress.progress_bar("Work", 1):
        time.sleep(0.05)
    assert not screen.getvalue()


def test_an_interrupt_leaves_nothing_drawing(watch, monkeypatch):
    watch(Terminal())
    monkeypatch.setattr(progress, "_SECONDS_BEFORE_PROGRESS", 60)
    before = threading.enumerate()
    with pytest.raises(KeyboardInterrupt), progress.progress_bar("Work"):
        raise KeyboardInterrupt
    assert threading.enumerate() == before


@pytest.mark.parametrize(
    "call",
    [
        lambda: ek.evaluate(Y, PROBA, "average_precision", by=np.arange(60) < 30, ci=0.9),
        lambda: ek.blend(Y, MODELS, "log_loss"),
        lambda: ek.calibrate(Y, PROBA, "temperature"),
        lambda: ek.stack(Y, MODELS, folds=2),
        lambda: ek.cross_validate(lambda X, y, new: new[:, 0], PROBA[:, None], Y, "auc"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_verbs_bar_ends_full(call, begun, watch):
    watch(Terminal())
    call()
    shares = [work.done / work.total for work in begun if work.total]
    assert shares == [pytest.approx(1)]
