"""What pickles name: new ones a single private address, and old ones what they always did."""

import importlib
import io
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from storables import MODELS, PROBA, TRUE, of_evalkit_alone, printed

import evalkit as ek
from evalkit._stored import FORMATS, restore
from evalkit._stored.addresses import GONE, IN_PLACE

HERE = Path(__file__).parent
PUBLIC = [
    "evalkit",
    *(f"evalkit.{name}" for name in ("confusion", "multiclass", "probabilistic", "regression")),
    *(f"evalkit.{name}" for name in ("ranking", "detection", "objectives", "plot")),
    *(
        f"evalkit.integrations.{name}"
        for name in ("sklearn", "lightgbm", "xgboost", "catboost", "torch")
    ),
]


class Recorder(pickle.Unpickler):
    """Notes evalkit's names in a pickle, and the kinds that it restores."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.names, self.kinds = set(), set()

    def find_class(self, module, name):
        found = super().find_class(module, name)
        if module.startswith("evalkit"):
            self.names.add((module, name))
        return self.restore if found is restore else found

    def restore(self, kind, number, state):
        self.kinds.add(kind)
        return restore(kind, number, state)


def kept_xgboost_model():
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=2, n_jobs=1)
    words = np.array(["no", "yes"])[TRUE]
    run = ek.cross_validate(model, PROBA[:, None], words, "accuracy", folds=2, keep_models=True)
    return run.models[0]


@pytest.fixture(scope="module")
def everything():
    modules = map(importlib.import_module, PUBLIC)
    public = [getattr(module, name) for module in modules for name in module.__all__]
    scorer = ek.integrations.sklearn.scorer("auc")
    return [of_evalkit_alone(), scorer, kept_xgboost_model(), *filter(callable, public)]


@pytest.mark.parametrize("protocol", [2, 5])
def test_new_pickles_name_one_private_address(everything, protocol):
    recorder = Recorder(pickle.dumps(everything, protocol))
    assert printed(recorder.load()[0]) == printed(everything[0])
    private = {(module, name) for module, name in recorder.names if module not in PUBLIC}
    assert private == {("evalkit._stored", "restore")}
    assert recorder.kinds == FORMATS.keys()  # so a new kind has to join the storables


@pytest.mark.parametrize("is_stored_again", [False, True])
@pytest.mark.parametrize("release", ["release-0.2", "release-0.3"])
def test_all_that_a_release_pickled_opens_whole(release, is_stored_again):
    stored = pickle.loads((HERE / release / "everything.pickle").read_bytes())
    stored = pickle.loads(pickle.dumps(stored)) if is_stored_again else stored
    assert printed(stored) == (HERE / release / "everything.txt").read_text("utf-8")
    assert str(stored["report"].gaps()) == str(stored["gaps"])  # from how its groups vary together
    assert stored["slices"].slices[0].mask({"shop": ["b", "a"]}).tolist() == [False, True]
    assert ek.precision_at_k(*stored["table"], k=1) == 0.5  # the tie shares the first place
    assert stored["blend"].predict(MODELS).shape == PROBA.shape
    stored["accumulator"].update(TRUE[8:], PROBA[8:])
    assert stored["accumulator"].result()["auc"] == pytest.approx(ek.roc_auc_score(TRUE, PROBA))
    with pytest.warns(ek.UndefinedMetricWarning):
        assert np.isnan(stored["metric"]([0, 1], [0, 0]))  # and not release 0.1's 0
    assert not any(stored[name].rules.has_first_rules for name in ("lightgbm", "xgboost"))
    assert isinstance(stored["argument error"], TypeError)


def test_a_leaderboard_and_pilots_of_release_0_3_open_whole():
    stored = pickle.loads((HERE / "release-0.3" / "plans.pickle").read_bytes())
    assert printed(stored) == (HERE / "release-0.3" / "plans.txt").read_text("utf-8")
    assert stored["leaderboard"].groups[1]["b"].behind.method == "delong"
    assert stored["report"].rows_needed(width=0.1) == 260  # in clusters of four


@pytest.mark.parametrize("kind", ["lesser positive", "ratings", "weights", "repeats", "series"])
def test_a_run_of_format_6_still_brings_all_that_it_knew(kind):
    y, run = pickle.loads((HERE / "release-0.3" / "runs.pickle").read_bytes())[kind]
    again = ek.evaluate(y, run, by=np.zeros(len(y)))
    assert dict(again) == pytest.approx(dict(run.pooled))
    assert dict(again.groups[0]) == pytest.approx(dict(run.pooled))


def named(module, name):
    """What a pickle gets for a name."""
    return pickle.loads(f"cevalkit.{module}\n{name}\n.".encode())


@pytest.mark.parametrize(("module", "names"), (IN_PLACE | GONE).items())
def test_a_former_address_resolves(module, names):
    assert all(callable(named(module, name)) for name in names)
    assert not hasattr(sys.modules[f"evalkit.{module}"], "anything_else")


def test_a_former_address_has_a_file_only_if_it_is_listed_so():
    def has_file(address):
        path = Path(ek.__file__).parent.joinpath(*address.split("."))
        return path.is_dir() or path.with_suffix(".py").exists()

    assert all(map(has_file, IN_PLACE))
    assert not any(has_file(address.partition(".")[0]) for address in GONE)


def test_a_kept_model_of_release_0_2_gets_its_labels():
    model = pytest.importorskip("xgboost").XGBClassifier(n_estimators=2, n_jobs=1)
    positions = model.fit(PROBA[:, None], TRUE).predict(PROBA[:, None])
    model = named("_cross_validation.relabelled", "relabel")(model, ["no", "yes"])
    assert model.predict(PROBA[:, None]).tolist() == [["no", "yes"][at] for at in positions]


@pytest.mark.parametrize(("kind", "number"), [("metric", 99), ("kind of a later release", 1)])
def test_what_a_later_release_pickled_is_refused(kind, number):
    with pytest.raises(ValueError, match="upgrade evalkit"):
        restore(kind, number, {})


def test_a_pickle_imports_only_what_it_holds():
    code = """
import pickle, sys
def verbs():
    return {name.split(".")[2] for name in sys.modules if name.startswith("evalkit._verbs.")}
pickle.load(sys.stdin.buffer)
assert not verbs(), verbs()
pickle.load(sys.stdin.buffer)
assert not verbs() & {"streaming", "slices", "leakage"}, verbs()
"""
    small = [ek.metric("f1"), ek.evaluate(TRUE, PROBA)], ek.calibrate(TRUE, PROBA, folds=2)
    data = b"".join(map(pickle.dumps, small))
    subprocess.run([sys.executable, "-c", code], input=data, check=True)
