"""Entity F1: the jobs that run.py times, and a simulation of how often its interval covers.

python benchmarks/entities.py [--trials N]
"""

import argparse
import warnings

import numpy as np
from seqeval import metrics as seqeval
from seqeval import scheme as schemes

import evalkit as ek

import harness

TYPES, SHARES = ["LOC", "PER", "ORG", "MISC"], [0.3, 0.3, 0.27, 0.13]


def sentences(n_rows, skill=0.9):
    """About 13 tokens and 1.7 entities each. Some sentences are hard, so errors come together."""
    rng, true, predicted = np.random.default_rng(0), [], []
    for length in 1 + rng.poisson(rng.gamma(2, 6, n_rows)):
        own, theirs, chance = [], [], rng.beta(2 * skill, 2 * (1 - skill))
        while len(own) < length:
            tags = ["O"]
            if rng.random() < 0.135:
                kind = TYPES[rng.choice(4, p=SHARES)]
                tags = [f"B-{kind}", *(f"I-{kind}" for _ in range(rng.geometric(0.7) - 1))]
            own += tags
            theirs += tags
            if rng.random() > (chance if tags != ["O"] else 0.9 + chance / 10):
                wrong = rng.choice(["O", "B-LOC", "I-PER", "B-ORG", "I-MISC"])
                theirs[-1 - rng.integers(len(tags))] = str(wrong)
        true.append(own)
        predicted.append(theirs)
    return true, predicted


def entity_f1(n_rows, scheme=None):
    true, predicted = sentences(n_rows)
    strict = {} if scheme is None else {"mode": "strict", "scheme": getattr(schemes, scheme)}
    peers = {"seqeval": lambda: seqeval.f1_score(true, predicted, **strict)}
    return lambda: ek.entity_f1_score(true, predicted, scheme=scheme), peers


def simulate(n_trials):
    """The percentage of 95% intervals that hold the value of 50,000 sentences."""
    metrics = {"micro": "entity_f1", "macro": "entity_f1(average=macro)"}
    population = sentences(50_000)
    truth = ek.evaluate(*population, metrics)
    harness.print_header("Sentences", *metrics)
    for n_rows in (30, 100, 1000):
        covers = []
        for trial in range(n_trials):
            rows = np.random.default_rng(trial).choice(50_000, n_rows)
            sample = ([side[at] for at in rows] for side in population)
            with warnings.catch_warnings(action="ignore"):
                found = ek.evaluate(*sample, metrics, ci=0.95, seed=trial)
            covers.append([found[key].low <= truth[key] <= found[key].high for key in metrics])
        harness.print_row(f"{n_rows:,}", *(f"{100 * own:.1f}" for own in np.mean(covers, 0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--trials", type=int, default=600)
    simulate(parser.parse_args().trials)
