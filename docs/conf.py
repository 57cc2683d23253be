"""Sphinx builds the manual from these pages and the docstrings, with no network."""

import inspect
from pathlib import Path

import evalkit

HERE = Path(__file__).parent
FAMILIES = {
    "confusion": "Predicted labels",
    "multiclass": "Many classes and labels",
    "probabilistic": "Scores and probabilities",
    "regression": "Regression and forecasts",
    "ranking": "Ranking",
}
MODULES = {
    "Boxes": ["detection"],
    "Plots": ["plot"],
    "Training libraries": [
        *(f"integrations.{name}" for name in evalkit.integrations.__all__),
        "objectives",
    ],
}

project, release = "evalkit", evalkit.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
default_role = "py:obj"
myst_heading_anchors = 3
autodoc_typehints = "none"
autosummary_generate = False
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False
html_theme, html_title = "furo", "evalkit"
html_show_copyright = html_copy_source = False


def public_names(path):
    """Each of a module's, by its full name."""
    module = evalkit
    for part in filter(None, path.split(".")):
        module = getattr(module, part)
    found = {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    return {name: public for name, public in found.items() if not inspect.ismodule(public)}


def reference_sections():
    """Every public name once, under the title of its kind."""
    rest, metrics = public_names(""), {}
    for family, title in FAMILIES.items():
        names = (f"evalkit.{name}" for name in getattr(evalkit, family).__all__)
        metrics[title] = {name: rest.pop(name) for name in names}
    metrics["Masks"] = {
        name: rest.pop(name) for name in ("evalkit.dice_score", "evalkit.iou_score")
    }
    metrics["Entities"] = {name: rest.pop(name) for name in [*rest] if ".entity_" in name}
    results = {name: own for name, own in rest.items() if not is_called(name, own)}
    others = {
        title: {name: own for path in paths for name, own in public_names(path).items()}
        for title, paths in MODULES.items()
    }
    verbs = {name: own for name, own in rest.items() if name not in results}
    return {"Verbs": verbs, **metrics, **others, "Results, errors and warnings": results}


def is_called(name, public):
    """Only the verbs make results, so their constructors are not shown."""
    return not inspect.isclass(public) or name == "evalkit.Accumulator" or ".objectives." in name


def reference_page(name, public):
    """In reStructuredText."""
    module, _, own = name.rpartition(".")
    title = name.removeprefix("evalkit.")
    text = f"{title}\n{'=' * len(title)}\n\n.. currentmodule:: {module}\n\n"
    if not inspect.isclass(public):
        return f"{text}.. autofunction:: {own}\n"
    methods = [
        key
        for key, member in inspect.getmembers(public, inspect.isfunction)
        if not key.startswith("_") and member.__module__.startswith("evalkit")
    ]
    text += f".. autoclass:: {own}{'' if is_called(name, public) else '()'}\n\n"
    return text + "".join(f"   .. automethod:: {key}\n" for key in methods)


def write_reference():
    """A page for each public name, and the page that lists them."""
    folder, pages = HERE / "reference", {}
    index = "Reference\n=========\n\n.. currentmodule:: evalkit\n"
    for title, names in reference_sections().items():
        pages |= {f"{name}.rst": reference_page(name, own) for name, own in names.items()}
        listed = "".join(f"   {name.removeprefix('evalkit.')}\n" for name in names)
        index += f"\n{title}\n{'-' * len(title)}\n\n"
        index += f".. autosummary::\n   :toctree:\n   :nosignatures:\n\n{listed}"
    pages["index.rst"] = index
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if path.name not in pages:
            path.unlink()
    for name, text in pages.items():
        (folder / name).write_text(text, "utf-8")


def setup(app):
    """Sphinx calls this."""
    app.connect("config-inited", lambda *_: write_reference())
