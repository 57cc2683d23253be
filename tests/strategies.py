"""Hypothesis strategies for labels, scores and weights."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

SIZES = st.one_of(st.integers(2, 8), st.integers(45, 70))

ALPHABETS = [
    np.array([0, 1, 2, 3, 4]),
    np.array([1, 2, 3, 4, 5], np.uint8),
    np.array([-128, -3, 0, 7, 127], np.int8),
    np.array([-5, 3, 10**6, 10**12, 10**15]),
    np.array([0.0, 1.0, 2.0, 4.0, 9.0]),
    np.array(["ant", "bee", "cat", "dog", "eel"]),
    np.array(["ant", "bee", "cat", "dog", "eel"], object),
]
STANDARD_PAIRS = [np.array(pair) for pair in ([0, 1], [-1, 1], [False, True], [0.0, 1.0])]
PAIRS = STANDARD_PAIRS + [alphabet[1:3] for alphabet in ALPHABETS]


def vectors(shape, elements, dtype=np.float64):
    return arrays(dtype, shape, elements=elements, fill=st.nothing())


def codes(shape, n_classes):
    return vectors(shape, st.integers(0, n_classes - 1), np.int64)


@st.composite
def covering_codes(draw, n, n_classes):
    """Codes in which every class occurs."""
    drawn = np.append(np.arange(n_classes), draw(codes(max(0, n - n_classes), n_classes)))
    return np.random.default_rng(draw(st.integers(0, 9))).permutation(drawn)


@st.composite
def weights(draw, n, zeros=True):
    """None, or weights whose sums are exact, so that no tie depends on the order of addition."""
    kind = draw(st.sampled_from(["none", "whole", "fractional"]))
    if kind == "none":
        return None
    drawn = draw(vectors(n, st.integers(0 if zeros else 1, 5), np.int64))
    drawn[draw(st.integers(0, n - 1))] += 1
    return drawn if kind == "whole" else drawn / 8


def scores(shape):
    return st.one_of(
        vectors(shape, st.sampled_from([-1.5, -0.0, 0.0, 0.25, 0.5, 3.0])),
        vectors(shape, st.floats(-1e6, 1e6)),
        vectors(shape, st.floats(0, 1)),
        vectors(shape, st.integers(-3, 3), np.int64),
    )


def probabilities(shape):
    return st.one_of(
        vectors(shape, st.sampled_from([0.0, 0.25, 0.5, 1.0])), vectors(shape, st.floats(0, 1))
    )


def probability_rows(n, n_classes):
    odds = vectors((n, n_classes), st.integers(1, 6))
    return odds.map(lambda values: values / values.sum(axis=1, keepdims=True))


@st.composite
def binary_labels(draw):
    n, pair = draw(SIZES), draw(st.sampled_from(PAIRS))
    return pair[draw(codes(n, 2))], pair[draw(codes(n, 2))], pair


@st.composite
def multiclass_labels(draw):
    n, alphabet = draw(SIZES), draw(st.sampled_from(ALPHABETS))
    n_classes = draw(st.integers(2, 5))
    return alphabet[draw(codes(n, n_classes))], alphabet[draw(codes(n, n_classes))], alphabet


@st.composite
def indicator_pairs(draw):
    shape = draw(st.integers(2, 20)), draw(st.integers(2, 4))
    return draw(codes(shape, 2)), draw(codes(shape, 2)), np.arange(shape[1])


def label_subsets(alphabet):
    chosen = st.lists(st.sampled_from(alphabet.tolist()), min_size=1, unique=True)
    return st.none() | chosen
