"""An interrupt ends threaded work without waiting for the rest of it."""

import threading
import time

import pytest

from evalkit._base import blocks


def test_the_other_threads_stop_after_the_item_in_hand(monkeypatch):
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "2")
    done, has_begun = [], threading.Event()

    def work(item):
        if item == 0:
            has_begun.wait(10)
            raise KeyboardInterrupt
        has_begun.set()
        time.sleep(0.01)
        done.append(item)

    with pytest.raises(KeyboardInterrupt):
        blocks.map_items(work, range(2000), 10**9)
    assert 0 < len(done) < 500  # of the other thread's 1,000
