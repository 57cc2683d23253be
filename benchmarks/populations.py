"""Populations whose true values are known. Each gives the truth and some models' predictions.

Where there are three models, the first two are equally good and the third is better.
"""

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, ndtri, softmax

CLUSTER_SIZE = 5
MEMORY = 0.9  # the correlation of one time's error with the next
BETTER = 0.8  # the size of the better model's errors


def noise(rng, n, setting):
    """Standard normal values; in a cluster, half of their variance is shared."""
    own = rng.standard_normal(n)
    if setting == "time":
        own[0] /= (1 - MEMORY**2) ** 0.5  # as if the series had always run
        return lfilter([(1 - MEMORY**2) ** 0.5], [1, -MEMORY], own)
    if setting != "clusters":
        return own
    return (own + rng.standard_normal(n // CLUSTER_SIZE).repeat(CLUSTER_SIZE)) / 2**0.5


def errors(rng, n, setting):
    """The errors of two equal models and of a better one, with a correlation of one half."""
    shared = noise(rng, n, setting)
    return [size * (shared + noise(rng, n, setting)) / 2**0.5 for size in (1, 1, BETTER)]


def binary(rng, n, setting):
    is_rare = setting == "5% positives"
    true = noise(rng, n, setting) > (1.645 if is_rare else 0)
    margins = [1.5 * (1.5 * (true - 0.5) + error) for error in errors(rng, n, setting)]
    # At 0.5 a calibrated model finds few rare positives, so theirs is shifted only part of the way.
    return true, [expit(margin - 1.5 * is_rare) for margin in margins]


def regression(rng, n, setting):
    """In place of rare positives, 5% of the errors are four times as large."""
    true, spread = noise(rng, n, setting), 1 + 3 * (rng.random(n) < 0.05) * ("5%" in setting)
    return true, [true + spread * error for error in errors(rng, n, setting)]


def ratings(rng, n, setting):
    """Five equally common ratings, or 95% of the rows at the lowest."""
    cuts = [1.645, 1.9, 2.2, 2.6] if "5%" in setting else [-0.84, -0.25, 0.25, 0.84]
    quality = noise(rng, n, setting)
    guesses = [0.8 * quality + 0.6 * error for error in errors(rng, n, setting)]
    return np.digitize(quality, cuts), [np.digitize(guess, cuts) for guess in guesses]


def recommendations(rng, n, setting):
    """Five relevant items and lists of five, in which half or 5% of the places are hits."""
    cut, places = 1.645 if "5%" in setting else 0, np.arange(10, 15)
    lists = []
    for error, edge in zip(errors(rng, n, setting), (0, 0, 0.15)):
        is_hit = 0.6 * error[:, None] + 0.8 * rng.standard_normal((n, 5)) > cut - edge
        lists.append(np.where(is_hit, places, places + 5))
    return np.tile(places, (n, 1)), lists


def with_auc(rng, n, auc, share=0.05):
    true = rng.random(n) < share
    return true, [2**0.5 * ndtri(auc) * true + rng.standard_normal(n)]


def with_rates(rng, n, share, recall, specificity):
    true = rng.random(n) < share
    return true, [rng.random(n) < np.where(true, recall, 1 - specificity)]


def forecasts(rng, n, sharpness=1):
    """Probabilities that are right, or with more sharpness too sure of themselves."""
    margin = 1.5 * rng.standard_normal(n)
    return rng.random(n) < expit(margin), [expit(sharpness * margin)]


def explained(rng, n):
    true = rng.standard_normal(n)
    return true, [true + 0.6 * error for error in errors(rng, n, "balanced")]


def skewed(rng, n):
    """A lognormal target, whose errors grow with it."""
    logs = rng.standard_normal(n)
    return np.exp(logs), [np.exp(0.7 * logs + 0.6 * rng.standard_normal(n))]


def multiplied(rng, n):
    """A lognormal target, predicted to within about 30%."""
    true = rng.lognormal(size=n)
    return true, [true * np.exp(0.3 * error) for error in errors(rng, n, "balanced")]


def long_tail(rng, n, right=(0.7, 0.7)):
    """100 classes whose shares fall as 1 / rank. The rows that are not predicted right are guessed.

    `right` has the share of such rows in the commonest class and in the rarest.
    """
    shares = 1 / np.arange(1, 101)
    true, other = rng.choice(100, (2, n), p=shares / shares.sum())
    return true, [np.where(rng.random(n) < np.linspace(*right, 100)[true], true, other)]


def long_tail_scores(rng, n):
    """The probabilities of 10 classes whose shares fall as 1 / rank."""
    shares = 1 / np.arange(1, 11)
    true = rng.choice(10, n, p=shares / shares.sum())
    evidence = rng.standard_normal((n, 10)) + 2 * (true[:, None] == np.arange(10))
    return true, [softmax(2 * evidence + np.log(shares), 1)]


def nearly_perfect_group(rng, n):
    """Of three groups, a small one is so often right that it mostly scores 100%."""
    chance = np.array([0.93, 0.9, 0.9])[small_group(n)]
    true = np.arange(n) % 2 == 0
    return true, [true == (rng.random(n) < chance)]


def small_group(n):
    """The first fiftieth of the rows, and two halves of the rest."""
    return np.digitize(np.arange(n), [n // 50, n // 2])


def learners(rng, n):
    """Three sets of five features. The first two tell equally much, and the third more."""
    true = rng.random(n) < 0.5
    return true, [rng.standard_normal((n, 5)) + shift * true[:, None] for shift in (0.3, 0.3, 0.5)]


def nearest_neighbours(X_train, y_train, X_test):
    """A learner whose fit varies much with its training rows."""
    distances = ((X_test[:, None] - X_train) ** 2).sum(-1)
    return y_train[distances.argsort(1)[:, :7]].mean(1)
