import multiprocessing
import os
import threading

import numpy as np
import pytest

import evalkit as ek
from evalkit._base import blocks


@pytest.mark.parametrize(
    ("ours", "openmp", "expected"), [("3", "7", 3), ("", "7", 7), ("", "4,2", 4), (" 1 ", "", 1)]
)
def test_thread_limit(monkeypatch, ours, openmp, expected):
    monkeypatch.setenv("EVALKIT_NUM_THREADS", ours)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    assert blocks.thread_limit() == expected


@pytest.mark.parametrize("setting", ["0", "-2", "many"])
def test_bad_thread_limit(monkeypatch, setting):
    monkeypatch.setenv("EVALKIT_NUM_THREADS", setting)
    with pytest.raises(ValueError, match="EVALKIT_NUM_THREADS"):
        blocks.thread_limit()


def test_threads_serve_large_input_only_and_do_not_outlive_the_call(monkeypatch):
    def threads_used(n_rows):
        return len(set(blocks.map_blocks(lambda _: threading.get_ident(), n_rows)))

    before = threading.active_count()
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "2")
    assert (threads_used(200_000), threads_used(10**7)) == (1, 2)
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "1")
    assert threads_used(10**7) == 1
    assert threading.active_count() == before


@pytest.mark.parametrize(("limit", "each"), [(2, 1), (3, 1), (4, 2)])
def test_work_within_work_shares_the_limit(monkeypatch, limit, each):
    def threads_used(_):
        return len(set(blocks.map_blocks(lambda _: threading.get_ident(), 10**7)))

    monkeypatch.setenv("EVALKIT_NUM_THREADS", str(limit))
    assert blocks.map_items(threads_used, [0, 1], 10**9) == [each, each]
    assert threads_used(None) > 1


def test_an_error_on_a_helper_thread_reaches_the_caller(monkeypatch):
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "2")
    with pytest.raises(ZeroDivisionError):
        blocks.map_items(lambda item: 1 / item, [1, 0], 10**9)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_forked_child_can_use_threads(monkeypatch):
    monkeypatch.setenv("EVALKIT_NUM_THREADS", "2")
    data = np.random.default_rng(0).random((2, 10**6))
    expected = ek.mean_squared_error(*data)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(ek.mean_squared_error, data).get(timeout=60) == expected
