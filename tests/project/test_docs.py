"""The manual's examples run, and its tables agree with the package."""

import doctest
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
import warnings
from pathlib import Path
from unittest import mock

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from sklearn import metrics as sk

import evalkit as ek
from evalkit._cli import main
from evalkit._registry import records

import surface

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def table_rows(page, heading=""):
    text = (
        read(page).partition(f"## {heading}\n")[2].partition("\n## ")[0] if heading else read(page)
    )
    rows = re.findall(r"^\|(.*)\|\n(?!\|---)", text, re.MULTILINE)
    return [[cell.strip(" `") for cell in row.split("|")] for row in rows if row[:3] != "---"]


@pytest.fixture
def beside_the_demo_file(tmp_path, monkeypatch):
    shutil.copy(ROOT / "src/evalkit/_cli/data/breast_cancer.csv", tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("beside_the_demo_file")
def test_commands_print_what_the_page_shows(capsys):
    text = "".join(re.findall(r"```console\n(.*?)```", read("docs/command-line.md"), re.DOTALL))
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
    assert len(steps) == text.count("$ ") > 0
    for line, shown in steps:
        program, *arguments = shlex.split(line)
        if program == "cat":
            Path(arguments[0]).write_text(shown)
        else:
            main(arguments)
            assert capsys.readouterr().out == shown


def test_the_notebook_runs_and_shows_tables_and_plots(monkeypatch):
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(ROOT / "docs/example.ipynb", as_version=4)
    NotebookClient(notebook, timeout=120).execute()
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        assert {"text/html", "image/png"} & cell.outputs[-1].data.keys()


def with_examples(page):
    """Two guides print the last digits of fitted models, which differ between their releases."""
    shows_fits = page.name in ("competition.md", "cross-validation.md")
    return pytest.param(page, id=page.name, marks=[pytest.mark.newest_oracle] if shows_fits else [])


@pytest.mark.parametrize("page", [with_examples(p) for p in PAGES if "```pycon" in read(p)])
@pytest.mark.usefixtures("beside_the_demo_file")
@mock.patch.dict(records.RECORDS)  # one page adds a metric
def test_examples_print_what_the_page_shows(page, monkeypatch):
    blocks = re.findall(r"```pycon\n(.*?)```", read(page), re.DOTALL)
    text = "\n".join(block.replace("\n\n", "\n<BLANKLINE>\n") for block in blocks)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = lambda message, kind, *_: print(f"{kind.__name__}: {message}")
        assert not runner.run(examples).failed


def test_the_first_example_needs_no_extra():
    example = re.search(r"```pycon\n(.*?)```", read("README.md"), re.DOTALL)[1]
    extras = ["dask", "duckdb", "joblib", "matplotlib", "pandas", "polars", "sklearn", "tqdm"]
    hidden = f"import sys; sys.modules.update(dict.fromkeys({extras}))\n"
    subprocess.run(
        [sys.executable, "-c", hidden + doctest.script_from_examples(example)], check=True
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    assert page.name in ("README.md", "index.md") or f"({page.name})" in read("docs/index.md")
    assert page.name in ("README.md", "index.md") or f"(docs/{page.name})" in read("README.md")
    for target in re.findall(r"\]\(([^)#:]+)[)#]", read(page)):
        assert (page.parent / target).exists()


def test_the_extras_are_those_declared():
    declared = tomllib.loads(read("pyproject.toml"))["project"]["optional-dependencies"]
    for_users = declared.keys() - {"test", "docs", "bench"}
    lowest = {name: re.sub(r"(\[.*\])?>=", " ", ", ".join(declared[name])) for name in for_users}
    assert {row[0]: row[1] for row in table_rows("docs/index.md", "Installing")} == lowest


def test_the_catalogue_is_the_registry():
    rows = [row for row in table_rows("docs/metrics.md") if len(row) == 6]
    assert sorted(row[0] for row in rows) == ek.list_metrics()
    for name, function, _, bounds, better, _ in rows:
        metric = ek.metric(name)
        assert not function or ek.metric(getattr(ek, function)).name == metric.name
        assert tuple(map(float, bounds.split(" to "))) == metric.bounds
        assert better == ek._registry.direction.better_side(metric.greater_is_better, metric.target)


def test_the_catalogue_has_every_function():
    families = ek.confusion, ek.multiclass, ek.probabilistic, ek.regression, ek.ranking
    names = {name for family in families for name in family.__all__} - {"from_table"}
    assert [name for name in names if f"`{name}`" not in read("docs/metrics.md")] == []


def test_the_reference_has_every_public_name():
    sections = runpy.run_path(str(ROOT / "docs/conf.py"))["reference_sections"]()
    assert sorted(name for names in sections.values() for name in names) == sorted(surface.PUBLIC)


def run(example, library):
    return eval(example, {"np": np, "pd": pd, **vars(library)})


@pytest.mark.parametrize("row", table_rows("docs/scikit-learn.md", "Refused here"), ids=str)
def test_what_is_said_to_be_refused(row):
    with pytest.raises(ValueError, match=r"pos_label|sample_weight|y_true|y_proba|y_score|labels"):
        run(row[1], ek)


@pytest.mark.parametrize("row", table_rows("docs/scikit-learn.md", "Accepted here"), ids=str)
def test_what_is_said_to_be_accepted_here_alone(row):
    assert run(row[1], ek) == pytest.approx(float(row[2]))
    with pytest.raises((ValueError, TypeError)):
        run(row[1], sk)
