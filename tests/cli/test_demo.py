import subprocess
import sys
from importlib.resources import files

import pandas as pd
from scipy import stats
from sklearn import metrics as sk
from sklearn.datasets import load_breast_cancer

import evalkit as ek
from evalkit._cli import main


def test_demo_prints_the_real_figures(capsys):
    main(["demo"])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    table = pd.read_csv(files("evalkit._cli") / "data" / "breast_cancer.csv")
    source = load_breast_cancer()
    assert table.diagnosis.tolist() == source.target_names[source.target].tolist()
    is_malignant = table.pop("diagnosis") == "malignant"
    for _, risk in table.items():
        auc = sk.roc_auc_score(is_malignant, risk)
        found = ek.evaluate(is_malignant, risk, "auc", ci=0.95)["auc"]
        assert f"auc {auc:.4f} {found.low:.4f} to {found.high:.4f} score higher" in lines
        missed, found = sk.confusion_matrix(is_malignant, risk >= 0.5)[1]
        assert f"true malignant {missed} {found}" in lines
    first, second = ((table >= 0.5).eq(is_malignant, axis=0)).values.T
    p_value = stats.binomtest(sum(first & ~second), sum(first != second)).pvalue
    assert any(f"is better (p = {p_value:.4f}). About " in line for line in lines)


def test_module_entry_point_offers_help():
    done = subprocess.run(
        [sys.executable, "-m", "evalkit"], capture_output=True, text=True, check=True
    )
    assert "demo" in done.stdout
