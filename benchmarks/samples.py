"""Seeded data for the benchmarks."""

import numpy as np
import pandas as pd
from scipy import sparse


def binary(n):
    """int64 labels with 30% positives, scores of both signs, their probabilities, and weights."""
    rng = np.random.default_rng(0)
    y = (rng.random(n) < 0.3).astype(np.int64)
    margin = rng.standard_normal(n) + 1.5 * y - 1
    return y, margin, 1 / (1 + np.exp(-margin)), rng.random(n) + 0.5


def classes(n, n_classes=10):
    rng = np.random.default_rng(1)
    y = rng.integers(n_classes, size=n)
    return y, np.where(rng.random(n) < 0.7, y, rng.integers(n_classes, size=n))


def class_probabilities(n, n_classes=10):
    y, likely = classes(n, n_classes)
    odds = np.random.default_rng(2).exponential(size=(n, n_classes))
    odds[np.arange(n), likely] += 2
    return y, odds / odds.sum(axis=1, keepdims=True)


def indicators(n, n_labels=10):
    rng = np.random.default_rng(3)
    y = (rng.random((n, n_labels)) < 0.3).astype(np.int64)
    return y, rng.standard_normal(y.shape) + y


def amounts(n):
    rng = np.random.default_rng(4)
    y = rng.lognormal(size=n)
    return y, y * rng.lognormal(sigma=0.3, size=n)


def ratings(n):
    """Ratings from 0 to 4, and a regressor's output, which shrinks towards their mean."""
    rng = np.random.default_rng(7)
    y = rng.choice(5, size=n, p=[0.05, 0.2, 0.3, 0.25, 0.2])
    return y, 1.4 + 0.4 * y + 0.55 * rng.standard_normal(n)


def recommendations(n, n_items=100_000):
    """One to nine relevant items per query, and 12 predictions of which about one is a hit."""
    rng = np.random.default_rng(5)
    predicted = rng.integers(n_items, size=(n, 12))
    query = np.repeat(np.arange(n), rng.integers(1, 10, size=n))
    offered = predicted[query, rng.integers(12, size=len(query))]
    item = np.where(rng.random(len(query)) < 0.2, offered, rng.integers(n_items, size=len(query)))
    actual = sparse.csr_array((np.ones(len(query), bool), (query, item)), shape=(n, n_items))
    return actual, predicted


def long_table(n):
    """A shuffled row for each query and item: about 100 a query, a fifth of them with a grade."""
    rng = np.random.default_rng(8)
    grade = rng.choice(4, size=n, p=[0.8, 0.1, 0.06, 0.04])
    return rng.integers(n // 100, size=n), grade, rng.standard_normal(n) + 0.5 * grade


def table(n):
    """20 columns: floats, integers and text of few to many values, and a binary target."""
    rng = np.random.default_rng(5)
    floats = {f"float {at}": rng.standard_normal(n) for at in range(10)}
    integers = {f"integer {at}": rng.integers(10**at, size=n) for at in range(1, 7)}
    words = np.array([f"word {number}" for number in range(1000)], object)
    text = {f"text {at}": words[rng.integers(10**at, size=n)] for at in range(1, 4)}
    return pd.DataFrame({**floats, **integers, **text, "y": rng.integers(2, size=n)})
