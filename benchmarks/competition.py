"""The jobs of a competition: correlations, scaled errors, a loss of one's own, and a blend."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, special, stats
from sklearn import metrics as sk

import evalkit as ek

import samples

HORIZON, HISTORY, SEASON = 28, 365, 7


def correlation(name, n):
    data, theirs = samples.amounts(n), getattr(stats, f"{name}r")
    return partial(getattr(ek, f"{name}_correlation"), *data), {"scipy": lambda: theirs(*data)[0]}


def mase(n):
    """Both sides start from a dict of histories, and from a table of the forecast."""
    rng, n_series = np.random.default_rng(0), n // HORIZON
    history = {f"item {at}": rng.poisson(3, HISTORY) for at in range(n_series)}
    table = pd.DataFrame({"id": np.repeat(list(history), HORIZON)})
    table["y"], table["forecast"] = rng.poisson(3, n), rng.gamma(9, 1 / 3, n)

    def of_series(rows):
        past = history[rows.name]
        naive = np.abs(past[SEASON:] - past[:-SEASON]).mean()
        return np.abs(rows["y"].to_numpy() - rows["forecast"].to_numpy()).mean() / naive

    options = {"y_train": history, "season": SEASON, "series": table["id"]}
    return partial(ek.mean_absolute_scaled_error, table["y"], table["forecast"], **options), {
        "pandas' `groupby.apply`": lambda: table.groupby("id").apply(of_series).mean()
    }


def row_metric(n, ci=None):
    data, by = samples.amounts(n), np.random.default_rng(0).integers(10_000, size=n)
    own = ek.row_metric(
        lambda y, p: (y - p) ** 2, needs="value", greater_is_better=False, then=np.sqrt
    )

    def mean_of(metric):
        return float(ek.evaluate(*data, {"m": metric}, by=by, ci=ci).mean["m"])

    return partial(mean_of, own), {"the built-in RMSE": partial(mean_of, "rmse")}


def models_to_blend(n, n_models=10):
    rng = np.random.default_rng(0)
    signal, shared = rng.normal(0, 1.5, n), rng.normal(0, 0.4, n)
    true = (rng.random(n) < special.expit(signal)).astype(np.int64)
    return true, {
        f"model {at}": special.expit(rng.normal(signal * rng.uniform(0.6, 1.3) + shared, spread))
        for at, spread in enumerate(np.linspace(0.4, 1.5, n_models))
    }


def blend(n, folds, n_models=10):
    """The peer makes one fit on all the rows, whatever the folds."""
    true, models = models_to_blend(n, n_models)
    matrix = np.column_stack(list(models.values()))

    def with_scipy():
        return optimize.minimize(
            lambda weights: sk.log_loss(true, np.clip(matrix @ weights, 0, 1)),
            np.full(n_models, 1 / n_models),
            method="SLSQP",
            bounds=[(0, 1)] * n_models,
            constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        ).fun

    peers = {"one SLSQP over scikit-learn": with_scipy}
    return lambda: ek.blend(true, models, "log_loss", folds=folds).score, peers


def check_no_higher(name, ours, theirs):
    assert theirs * (1 - 1e-4) <= ours <= theirs + 1e-9, name
