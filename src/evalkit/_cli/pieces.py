"""Split many cells and code the pieces, with a Python object only for each distinct one."""

import functools

import numpy as np

from .._base import blocks
from .._base.typing import Array

_WORD = 8  # bytes
_MASKS = np.array([256**size - 1 for size in range(_WORD + 1)], np.uint64)
_CELLS_AT_ONCE = 4096
_MIXER = 0x9E3779B97F4A7C15


def split_all(cells: list[str], mark: str) -> tuple[Array, Array, list[str]] | None:
    """The number of pieces in each cell, their codes end to end, and the piece for each code.

    None if the mark is not ASCII, a cell has a zero byte, or to pad all the pieces to the longest
    would take over a word for each character.
    """
    if not mark.isascii():
        return None
    runs, n_bytes = blocks.slices(len(cells), _CELLS_AT_ONCE), sum(map(len, cells))
    found = blocks.map_items(lambda run: _as_words(cells[run], mark), runs, n_bytes)
    if len(parts := list(filter(None, found))) < len(runs):
        return None
    lengths, width = np.concatenate([own for own, _ in parts]), max(len(own) for _, own in parts)
    if not 0 < width * lengths.sum() <= n_bytes:
        return None
    words, start = np.zeros((width, lengths.sum()), "<u8"), 0
    for _, own in parts:
        words[: len(own), start : start + own.shape[1]] = own
        start += own.shape[1]
    codes, chosen = _coded(words, 1)
    texts = np.ascontiguousarray(words[:, chosen].T).view(f"S{_WORD * width}").ravel()
    return lengths, codes, list(map(bytes.decode, texts.tolist()))


def _as_words(cells: list[str], mark: str) -> tuple[Array, Array] | None:
    """The number of pieces in each cell, and each one's bytes as a column. None is empty."""
    text = "\0".join([*cells, ""]).encode()
    own = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero((own == 0) | (own == ord(mark)))
    sizes, cell_ends = np.diff(ends, prepend=-1) - 1, ends[own.take(ends) == 0]
    starts, sizes = (ends - sizes)[sizes > 0], sizes[sizes > 0]
    offsets = np.arange(0, sizes.max(initial=0), _WORD)[:, None]
    if len(cell_ends) != len(cells) or len(offsets) * len(sizes) > len(text):
        return None
    text += bytes(_WORD * (len(offsets) + 1))
    windows = np.ndarray(len(text) - _WORD, "<u8", text, strides=(1,))
    words = windows[starts + offsets] & _MASKS.take(sizes - offsets, mode="clip")
    return np.diff(starts.searchsorted(cell_ends), prepend=0), words


def _coded(words: Array, attempt: int) -> tuple[Array, Array]:
    """A code for each column, and for each code a column that has it.

    One column of each hash stands for it. Those that differ from theirs go again, by another hash.
    """
    n_columns = words.shape[1]
    n_bits = max(n_columns.bit_length() - 2 * (attempt == 1), 1)  # at first, most are repeats
    slots = np.empty(n_columns, np.intp)

    def find_slots(block: slice) -> None:
        mixed = np.zeros(len(slots[block]), np.uint64)
        for word in words[:, block]:
            mixed = ((mixed ^ (mixed >> 32)) + word) * np.uint64(_MIXER * attempt % 2**64)
        slots[block] = mixed >> (64 - n_bits)

    blocks.map_blocks(find_slots, n_columns, 4)
    table = np.full(1 << n_bits, -1)
    table[slots] = np.arange(n_columns)
    chosen = table[table >= 0]
    codes = blocks.transform(((table >= 0).cumsum() - 1).take, slots, np.intp)
    known = words[:, chosen].T.copy()

    def differ(block: slice) -> Array:
        theirs = known.take(codes[block], 0).T
        return functools.reduce(np.logical_or, map(np.not_equal, words[:, block], theirs))

    if len(others := np.flatnonzero(np.concatenate(blocks.map_blocks(differ, n_columns, 4)))):
        later_codes, later = _coded(words[:, others], attempt + 2)
        codes[others], chosen = len(chosen) + later_codes, np.append(chosen, others[later])
    return codes, chosen
