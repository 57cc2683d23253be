"""Each declared option reaches every verb, plot, scorer and command, or is refused there by name.

The cases come from `DECLARED` and from the public names. A new option needs a line in `VALUES`, and
a new verb, plot or command one in `CALLS` or `COMMANDS`.
"""

import argparse
import importlib
import inspect
import io
import json
import pkgutil
import sys
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression, Ridge

import evalkit as ek
from evalkit._cli import main
from evalkit._cli.arguments import make_parser
from evalkit._reading.interpret import interpret
from evalkit._reading.options import DECLARED

# For each kind of data on which an option means something, a value that is not its default.
VALUES = {
    "task": {"binary": "binary", "amounts": "regression"},
    "input": {"binary": "proba"},
    "threshold": {"binary": 0.3, "masks": 0.3},
    "pos_label": {"binary": 1, "masks": 1},
    "labels": {"binary": [0, 1], "ratings": [0, 1, 2], "masks": [0, 1], "boxes": [1]},
    "ignore_label": dict.fromkeys(["binary", "ratings", "amounts", "masks"], -7),
    "ties": {"queries": "first"},
    "item_sep": {"texts": ","},
    "class_axis": {"masks": 3},
    "shift": {"sequences": True},
    "scheme": {"tags in cells": "IOB2", "tags": "IOB2"},
    "box_format": {"boxes": "xywh"},
}


class Reading(NamedTuple):
    """The arguments of one call of `interpret`."""

    options: Any
    facts: Any
    demands: Any

    def has(self, option, value):
        """A direct call may give it to its metric."""
        of_metrics = [metric._options.get(option) for metric in self.demands.metrics.values()]
        return value in [getattr(self.options, option), *of_metrics]

    def has_use_for(self, option):
        demands, prediction = self.demands, self.facts.prediction
        if option in ("task", "input", "threshold", "pos_label", "labels") and demands.values:
            return False
        if option in ("input", "threshold") and not (prediction and prediction.has_fractions):
            return False
        return option != "threshold" or not demands.metrics or demands.labels


class Sample(NamedTuple):
    """The truth, two models' predictions, and what else a call on them needs."""

    y: Any
    first: Any
    second: Any
    metric: str
    model: Any = None
    beside: dict = {}  # noqa: RUF012

    @property
    def both(self):
        return {"a": self.first, "b": self.second}


def probabilities(X_train, y_train, X_test):
    return LogisticRegression().fit(X_train, y_train).predict_proba(X_test)[:, 1]


def amounts(X_train, y_train, X_test):
    return Ridge().fit(X_train, y_train).predict(X_test)


N = 120
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 2))
AMOUNT = X.sum(1) + RNG.normal(size=N)
GRADE, QUERY = np.digitize(AMOUNT, [-0.8, 0.8]), np.arange(N) // 2
FEATURES = {"shop": QUERY % 3}
PIXELS = RNG.dirichlet([1, 1], size=(2, N, 4, 5))
BOX = {"boxes": np.array([[9.0, 9, side, side] for side in (5, 50, 150)]), "labels": [1] * 3}
FOUND = [[BOX | {"boxes": BOX["boxes"] + abs(x), "scores": [x] * 3} for x in own] for own in X.T]
TEXTS = [[",".join(RNG.permutation([*"abcde"])[:3]) for _ in X] for _ in range(3)]
TAGS = ["B-X", "O"]
CELLS = [
    [" ".join(row) for row in own] for own in np.take(TAGS, PIXELS.argmax(-1)[[0, 0, 1], :, 0])
]
SAMPLES = {
    "binary": Sample((AMOUNT > 0) * 1, *1 / (1 + np.exp(-X.T)), "brier", probabilities),
    "ratings": Sample(GRADE, *1 + X.T / 2, "qwk", amounts),
    "amounts": Sample(AMOUNT, *X.T, "rmse", amounts),
    "queries": Sample(GRADE, *X.T, "ndcg@2", amounts, {"query": QUERY}),
    "texts": Sample(*TEXTS, "map@2", None, {"task": "ranking"}),
    "masks": Sample(PIXELS.sum(0).argmax(-1), *PIXELS, "dice"),
    "sequences": Sample(PIXELS.sum(0)[:, 0].argmax(-1), *PIXELS[:, :, 0], "perplexity"),
    "tags in cells": Sample(*CELLS, "entity_f1"),
    "tags": Sample(
        np.take(TAGS, PIXELS.sum(0)[:, 0].argmax(-1)),
        *PIXELS[:, :, 0],
        "entity_f1",
        None,
        {"labels": TAGS},
    ),
    "boxes": Sample([BOX] * N, *FOUND, "box_ap", None, {"box_format": "xywh"}),
}
USUAL = ("binary", "queries", "texts", "masks", "sequences", "tags", "boxes")


def accumulate(sample, query=None, **options):
    accumulator = ek.Accumulator(sample.metric, **options)
    accumulator.update(sample.y, sample.first, query=query)
    return ek.from_dict(accumulator.to_dict()).result()


def draw(plot, sample, **options):
    return plot(sample.y, sample.first, ax=Figure().subplots(), **options)


def score(sample, **options):
    scorer = ek.integrations.sklearn.scorer(sample.metric, **options)
    return scorer(LogisticRegression().fit(X, sample.y), X, sample.y)


def score_round(make, sample, **options):
    return make(sample.metric, api="sklearn", **options)(sample.y, sample.first)


def in_trainer(sample, **options):
    options = {"input": "proba"} | options
    return COMPUTE_METRICS(sample.metric, **options)((sample.first, sample.y))


def score_catboost(sample, **options):
    metric = ek.integrations.catboost.metric(sample.metric, **options)
    return metric.evaluate([np.log(sample.first / (1 - sample.first))], sample.y, None)


def report(sample, **options):
    ek.write_report("one.html", sample.y, sample.first, sample.metric, features=FEATURES, **options)
    ek.write_report("two.html", sample.y, sample.both, by=FEATURES, **options)


VERBS = {
    ek.evaluate: lambda s, **o: ek.evaluate(s.y, s.first, s.metric, by=FEATURES, **o),
    ek.compare: lambda s, **o: ek.compare(s.y, s.both, s.metric, n_resamples=20, **o),
    ek.leaderboard: lambda s, **o: ek.leaderboard(s.y, s.both, s.metric, n_resamples=20, **o),
    ek.find_slices: lambda s, **o: ek.find_slices(s.y, s.first, FEATURES, **o),
    ek.tune_threshold: lambda s, **o: ek.tune_threshold(s.y, s.first, "f1", **o),
    ek.tune_cuts: lambda s, **o: ek.tune_cuts(s.y, s.first, **o),
    ek.calibrate: lambda s, **o: ek.calibrate(s.y, s.first, **o),
    ek.blend: lambda s, **o: ek.blend(s.y, s.both, s.metric, folds=2, **o),
    ek.stack: lambda s, **o: ek.stack(s.y, s.both, **o),
    ek.risk_table: lambda s, **o: ek.risk_table(s.y, s.first, **o),
    ek.write_report: report,
}
COMPUTE_METRICS = ek.integrations.transformers.compute_metrics
NO_PREDICTIONS = {
    ek.integrations.torch.gather,
    ek.check_leakage,
    ek.check_shift,
    ek.plot.shift,
    ek.plot.intervals,
    ek.plot.leaderboard,
    ek.plot.slices,
}
PLOTS = [own for name in ek.plot.__all__ if (own := getattr(ek.plot, name)) not in NO_PREDICTIONS]
VERBS |= {plot: partial(draw, plot) for plot in PLOTS}
WITHOUT_RUNS = {
    ek.Accumulator: accumulate,
    COMPUTE_METRICS: in_trainer,
    ek.cross_validate: lambda s, **o: ek.cross_validate(s.model, X, s.y, s.metric, folds=2, **o),
}
# These list the few options that they take, so Python itself refuses any other by name.
WITH_FIXED_OPTIONS = {
    ek.integrations.sklearn.scorer: score,
    ek.integrations.lightgbm.metric: partial(score_round, ek.integrations.lightgbm.metric),
    ek.integrations.xgboost.metric: partial(score_round, ek.integrations.xgboost.metric),
    ek.integrations.catboost.metric: score_catboost,
    ek.dice_score: lambda s, **o: ek.dice_score(s.y, s.first, **o),
    ek.detection.box_average_recall: lambda s, **o: ek.detection.box_average_recall(*s[:2], **o),
}
CALLS = VERBS | WITHOUT_RUNS | WITH_FIXED_OPTIONS
KINDS = {
    ek.tune_cuts: ("ratings", "binary"),
    ek.plot.residuals: ("amounts", "binary"),
    ek.dice_score: ("masks",),
    ek.detection.box_average_recall: ("boxes",),
}
# What follows each command. None reads no predictions of the user's.
COMMANDS = {
    "score": "t.csv --truth y --pred a --slices shop --plot t.svg --html t.html",
    "compare": "t.csv --truth y --pred a b --slices shop --plot t.svg --html t.html",
    "leaderboard": "t.csv --truth y --pred a b --slices shop --plot t.svg --html t.html",
    "shift": "train.csv test.csv",
    "libsvm": "y.txt a.txt",
    "coco": "y.json a.json",
    "trec": "qrels.txt run.txt",
    "metrics": None,
    "demo": None,
}


def name_of(function):
    return f"{function.__module__}.{function.__name__}".removeprefix("evalkit.")


@cache
def holders_of_interpret():
    for found in pkgutil.walk_packages(ek.__path__, "evalkit."):
        if not found.name.endswith("__main__"):
            importlib.import_module(found.name)
    modules = (module for name, module in sys.modules.items() if name.startswith("evalkit."))
    return [module for module in modules if vars(module).get("interpret") is interpret]


def write_empty_picture(file):
    file.write("<svg/>" if isinstance(file, io.StringIO) else b"<svg/>")


@pytest.fixture
def readings(monkeypatch, tmp_path):
    """Each call of `interpret` from now on."""
    seen = []

    def spy(options, facts, demands):
        seen.append(Reading(options, facts, demands))
        return interpret(options, facts, demands)

    for module in holders_of_interpret():
        if module.__name__ != interpret.__module__:  # there it reads the elements of masks
            monkeypatch.setattr(module, "interpret", spy)
    # Rendering and resampling take most of the time, and come after every reading.
    monkeypatch.setattr(Figure, "savefig", lambda _, file, **__: write_empty_picture(file))
    monkeypatch.setattr(Figure, "draw_without_rendering", lambda _: None)
    monkeypatch.setattr("evalkit.plot._report.write_report.N_RESAMPLES", 20)
    monkeypatch.chdir(tmp_path)
    return seen


def sample_for(kind, option):
    is_of_labels = (kind, option) == ("binary", "threshold")
    return SAMPLES[kind]._replace(metric="f1") if is_of_labels else SAMPLES[kind]


def case_for(option, kinds):
    """The first of some kinds of data that suits an option, with its value."""
    return next(((kind, VALUES[option][kind]) for kind in kinds if kind in VALUES[option]), None)


def assert_arrived(option, value, readings):
    assert any(own.has(option, value) for own in readings)
    lost = (own for own in readings if own.has_use_for(option) and not own.has(option, value))
    assert not [list(own.demands.metrics) for own in lost]


def test_every_option_verb_and_command_has_its_cases():
    assert VALUES.keys() == DECLARED.keys()
    assert all(value != DECLARED[name] for name, own in VALUES.items() for value in own.values())
    edges = [ek, ek.plot, *(getattr(ek.integrations, name) for name in ek.integrations.__all__)]
    public = [getattr(module, name) for module in edges for name in module.__all__]
    homes = ("evalkit._verbs", "evalkit.plot", "evalkit.integrations")
    verbs = {
        own
        for own in filter(inspect.isfunction, public)
        if inspect.unwrap(own).__globals__["__name__"].startswith(homes)
    }
    verbs |= {own for own in filter(inspect.isclass, public) if "update" in vars(own)}
    assert verbs - CALLS.keys() == NO_PREDICTIONS
    assert parsers().keys() == COMMANDS.keys()


def cases(functions, *, are_taken):
    return pytest.mark.parametrize(
        ("function", "option"),
        [
            pytest.param(function, option, id=f"{name_of(function)}-{option}")
            for function in functions
            for option in DECLARED
            if (option in inspect.signature(function).parameters) == are_taken
        ],
    )


@cases(CALLS, are_taken=True)
def test_an_option_reaches_every_reading(function, option, readings):
    kind, value = case_for(option, KINDS.get(function, USUAL))
    sample = sample_for(kind, option)
    CALLS[function](sample, **sample.beside | {option: value})
    assert_arrived(option, value, readings)


@cases(CALLS, are_taken=False)
def test_any_other_is_refused_by_name(function, option, readings):
    kind, value = case_for(option, SAMPLES)
    reason = "unexpected keyword argument '" if function in WITH_FIXED_OPTIONS else "takes no "
    with pytest.raises(TypeError, match=reason + option):
        CALLS[function](SAMPLES[kind], **{option: value})


@cache
def with_runs(kind, option, *, are_told):
    """A sample whose models are runs."""
    sample = sample_for(kind, option)
    options = sample.beside | ({option: VALUES[option][kind]} if are_told else {})
    first, second = (
        ek.cross_validate(sample.model, own, sample.y, sample.metric, folds=3, **options)
        for own in np.hsplit(X, 2)
    )
    return sample._replace(first=first, second=second)


@cases(VERBS, are_taken=True)
def test_an_option_beside_a_run_or_within_it_reaches_every_reading(function, option, readings):
    kind, value = case_for(option, KINDS.get(function, USUAL))
    if SAMPLES[kind].model is None:  # no run is of texts, masks or boxes
        assert option not in inspect.signature(ek.cross_validate).parameters
        return
    calls = [(with_runs(kind, option, are_told=False), {option: value})]
    if option in inspect.signature(ek.cross_validate).parameters:
        calls.append((with_runs(kind, option, are_told=True), {}))
    for sample, options in calls:
        readings.clear()
        VERBS[function](sample, **options)
        if options or readings:  # compare needs no more than the values that the runs keep
            assert_arrived(option, value, readings)


@cache
def parsers():
    actions = make_parser()._actions
    return next(own for own in actions if isinstance(own, argparse._SubParsersAction)).choices


def write_files(sample, folder):
    table = pd.DataFrame({"y": sample.y, **sample.both, **FEATURES, **sample.beside})
    table.to_csv(folder / "t.csv", index=False)
    if isinstance(sample.y[0], str):
        return
    np.savetxt(folder / "y.txt", sample.y)
    np.savetxt(folder / "a.txt", np.sign(sample.first - 0.5).clip(0))
    box = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9]}
    truth = {"images": [{"id": 1}], "categories": [{"id": 1}], "annotations": [box]}
    (folder / "y.json").write_text(json.dumps(truth))
    (folder / "a.json").write_text(json.dumps([box | {"score": 0.5}]))


@pytest.mark.parametrize("option", DECLARED)
@pytest.mark.parametrize("command", [name for name, line in COMMANDS.items() if line])
def test_a_flag_reaches_every_reading_or_is_refused(command, option, readings, tmp_path, capsys):
    flag, of_tables = (
        f"--{option.replace('_', '-')}",
        case_for(option, ("binary", "queries", "texts")),
    )
    kind, value = of_tables or case_for(option, SAMPLES)
    line = [command, *COMMANDS[command].split(), flag, *map(str, np.ravel(value))]
    if flag not in parsers()[command]._option_string_actions:
        assert not (of_tables and "t.csv" in line), "An option of tables needs a flag."
        with pytest.raises(SystemExit):
            main(line)
        assert flag in capsys.readouterr().err
        return
    write_files(SAMPLES[kind], tmp_path)
    for name, own in SAMPLES[kind].beside.items():
        line += [f"--{name}", own if isinstance(own, str) else name]
    status = main(line)
    if option == "item_sep":  # the shell splits its cells itself, and nothing may split them again
        assert not status
        assert {own.options.item_sep for own in readings} == {None}
    else:
        assert_arrived(option, value, readings)
