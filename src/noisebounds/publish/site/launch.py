"""The buttons that open a chapter on Colab or Binder, and the branch that they open."""

import os
import re
from importlib.metadata import requires
from pathlib import Path
from typing import Any

import nbformat

from noisebounds.publish.cells import read_notebook
from noisebounds.publish.course.copies import standalone
from noisebounds.publish.sources import chapters

BRANCH = "notebooks"
# Without this, the first cell would fetch gigabytes of CUDA libraries at every launch.
_BINDER_ENVIRONMENT = "channels: [conda-forge]\ndependencies: [python=3.12, pytorch-cpu, pip]\n"
_ONLY_FOR_BUILDING = {
    "beautifulsoup4", "ipykernel", "jupyter-book", "pagefind", "papermill", "psutil",
    "pylatexenc", "sphinx-book-theme", "sphinx-mathjax-offline", "vl-convert-python",
}  # fmt: skip


def repository() -> str | None:
    """The repository's address, from ``GITHUB_REPOSITORY`` as GitHub Actions sets it."""
    if not (name := os.environ.get("GITHUB_REPOSITORY")):
        return None
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", name, re.ASCII):
        raise ValueError(f"GITHUB_REPOSITORY must look like owner/name; got {name!r}")
    return f"https://github.com/{name}"


def button_options() -> dict[str, Any]:
    """The theme's options for the source, Colab and Binder buttons; none without a repository."""
    if not (address := repository()):
        return {}
    return {
        "repository_url": address,
        "repository_branch": BRANCH,
        "use_repository_button": True,
        "launch_buttons": {
            "notebook_interface": "jupyterlab",
            "binderhub_url": "https://mybinder.org",
            "colab_url": "https://colab.research.google.com",
        },
    }


def write_launch_branch(book: Path, folder: Path) -> None:
    """The chapters, each with a first cell that installs the library at the commit being built."""
    commit = re.fullmatch("[0-9a-f]+", os.environ.get("GITHUB_SHA", ""))
    requirement = f"git+{repository()}" + (f"@{commit[0]}" if commit else "")
    install = (
        f'%pip install --quiet --no-deps "{requirement}"\n%pip install --quiet {" ".join(_needs())}'
    )
    for path in chapters(book):
        notebook = standalone(read_notebook(path))
        notebook.cells[:0] = [
            nbformat.v4.new_markdown_cell(_welcome(path.relative_to(book)), id="welcome"),
            nbformat.v4.new_code_cell(install, id="install"),
        ]
        copy = folder / path.relative_to(book)
        copy.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, copy)
    (folder / "environment.yml").write_text(_BINDER_ENVIRONMENT, encoding="utf-8")


def _needs() -> list[str]:
    """What a chapter imports, by name alone, so that pip leaves each one that is there already."""
    always = [line for line in requires("noisebounds") or [] if "extra ==" not in line]
    names = [re.split(r"[^\w.-]", line)[0] for line in always]
    return [name for name in names if name not in _ONLY_FOR_BUILDING]


def _welcome(page: Path) -> str:
    owner, name = os.environ["GITHUB_REPOSITORY"].split("/")
    site = f"https://{owner}.github.io/{name}/{page.with_suffix('.html').as_posix()}"
    return (
        "Run the next cell first. It adds the book's library, and changes nothing that is already "
        "installed. Where a figure has a slider, Colab shows a still picture; the slider moves on "
        f"[this chapter's page]({site}), and in JupyterLab."
    )
