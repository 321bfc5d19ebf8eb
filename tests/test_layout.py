import ast
import subprocess
import sys
from pathlib import Path

import pytest

import noisebounds as nb

PACKAGE = Path(nb.__file__).parent
BASE = {"records", "blocks", "checks", "folders", "marking", "markup"}
LIBRARY = BASE | {
    "theory",
    "inputs",
    "networks",
    "norms",
    "posteriors",
    "certify",
    "verified",
    "votes",
}
MAY_IMPORT = {
    "records": BASE,
    "theory": BASE,
    "inputs": BASE,
    "networks": BASE | {"inputs"},
    "norms": BASE | {"inputs", "networks", "theory"},
    "posteriors": BASE | {"inputs", "networks", "theory"},
    "verified": LIBRARY - {"certify", "votes"},
    "votes": BASE | {"inputs", "theory"},
    "certify": LIBRARY,
    "data": BASE | {"inputs"},
    "proofs": BASE,
    "plots": BASE,
    "caching": BASE,
    "sweeps": LIBRARY | {"data", "caching"},
    "experiments": LIBRARY | {"data", "caching", "sweeps", "parameters"},
    "scorecard": BASE | {"experiments", "parameters"},
    "lesson": BASE | {"data", "parameters", "experiments", "scorecard", "plots"},
}


def parts_imported(source):
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports must be absolute"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("noisebounds.")}


def test_both_forms_of_import_are_seen():
    source = "import noisebounds.plots.style\nfrom noisebounds import data\nimport numpy.linalg"
    assert parts_imported(source) == {"plots", "data"}


def test_every_folder_has_a_rule():
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert folders == {*MAY_IMPORT, "publish"}


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_imports_are_absolute_and_point_one_way(part):
    for path in (PACKAGE / part).rglob("*.py"):
        assert parts_imported(path.read_text(encoding="utf-8")) <= MAY_IMPORT[part] | {part}, path


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import noisebounds as nb; nb.kl_inverse(0.1, 0.1)", {"torch", "pandas", "scipy"}),
        ("import noisebounds.commands", {"torch", "sklearn", "matplotlib"}),
        (
            "import noisebounds as nb, numpy as np; from sklearn.svm import SVC;"
            "x = np.random.default_rng(0).normal(size=(99, 2)); y = x[:, 0] > 0;"
            "model = SVC().fit(x[:50], y[:50]);"
            "nb.certify_holdout(model, x_test=x[50:], y_test=y[50:], model_saw=x[:50])",
            {"torch"},
        ),
        ("import noisebounds.browser", {"torch", "pandas", "scipy", "matplotlib", "sympy"}),
        ("from noisebounds.cli import _parser; _parser().format_help()", {"numpy", "torch"}),
        ("import noisebounds.experiments.sweep_file", {"IPython", "nbformat", "papermill"}),
    ],
)
def test_light_jobs_load_nothing_heavy(program, unwanted):
    command = [sys.executable, "-c", f"{program}; import sys; print(*sys.modules)"]
    assert not unwanted & set(subprocess.check_output(command, text=True).split())


def test_every_public_name_exists():
    assert all(getattr(nb, name).__name__ == name for name in nb.__all__)


@pytest.mark.slow
def test_mypy_sees_every_public_name_with_its_type_and_no_misspelt_one():
    names = [*nb.__all__, "certify_holdot"]
    program = "import noisebounds as nb\n" + "".join(f"reveal_type(nb.{n})\n" for n in names)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "--config-file=", "-c"]
    report = subprocess.run(
        [*command, program], cwd=PACKAGE.parents[1], capture_output=True, text=True
    ).stdout
    assert report.count('Revealed type is "') == len(names)
    assert report.count('Revealed type is "Any"') == report.count(": error:") == 1
    assert 'no attribute "certify_holdot"' in report


def test_all_that_released_notebooks_and_manuals_import_is_where_it_was():
    """Handouts made from them are in students' hands. Never take a line out of that file."""
    names = Path(__file__).with_name("released_names.txt").read_text(encoding="utf-8").split()
    for module, _, name in (line.partition(":") for line in names):
        exec(f"from {module} import {name}", {})
    assert len(names) > 200
