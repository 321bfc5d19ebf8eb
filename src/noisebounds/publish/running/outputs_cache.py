"""A chapter's outputs, kept until its code, its parameters or a file that it read has changed."""

import hashlib
import json
import os
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

import noisebounds
from noisebounds.caching.entries import read_entry, write_entry
from noisebounds.caching.keys import code_key, settings_key
from noisebounds.folders import cache_folder, folder_variables
from noisebounds.publish.cells import tags

LIBRARY = Path(noisebounds.__file__).parent
_STEERING_TAGS = ("parameters", "raises-exception", "skip-execution")


class OutputsCache:
    """For one build: it reads each file once, unless the file changes."""

    def __init__(self) -> None:
        self._state_at = cache(lambda path, _: _state(path))
        self._setting = installation()

    def recall(self, path: Path, parameters: dict[str, Any], notebook: NotebookNode) -> bool:
        """Give the notebook, as it is now, the outputs of its last run if those still hold."""
        kept = json.loads(read_entry(_entry(path, parameters)) or "{}")
        if kept.get("key") != self._key(notebook) or any(
            self._state(Path(name)) != state for name, state in kept["files"].items()
        ):
            return False
        give_outputs(notebook, map(nbformat.from_dict, kept["cells"]), kept["language"])
        return True

    def keep(
        self,
        path: Path,
        parameters: dict[str, Any],
        executed: NotebookNode,
        opened: Iterable[Path],
        started: float,
    ) -> None:
        """Store a run that began at the time ``started``, unless a file has changed since."""
        files = set(map(_source, _not_installed(opened)))
        if any(_modified(file) >= started for file in files):
            return
        kept = {
            "key": self._key(executed),
            "files": {str(file): self._state(file) for file in files},
            "language": executed.metadata.language_info,
            "cells": [cell for cell in executed.cells if cell.cell_type == "code"],
        }
        write_entry(_entry(path, parameters), json.dumps(kept).encode())

    def _state(self, path: Path) -> Any:
        return self._state_at(path, _modified(path))

    def _key(self, notebook: NotebookNode) -> str:
        code = [
            [cell.source, [tag for tag in tags(cell) if tag in _STEERING_TAGS]]
            for cell in notebook.cells
            if cell.cell_type == "code" and "injected-parameters" not in tags(cell)
        ]
        return settings_key([self._setting, code])


def give_outputs(notebook: NotebookNode, executed: Iterable[NotebookNode], language: Any) -> None:
    """Copy the outputs of the executed cells, and the cell of parameters that papermill added."""
    ran, cells = [cell for cell in executed if cell.cell_type == "code"], []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "code":
            earlier = ran.pop(0)
            cell.outputs, cell.execution_count = earlier.outputs, earlier.execution_count
        if ran and cell.cell_type == "code" and "injected-parameters" in tags(ran[0]):
            cells.append(ran.pop(0))
    notebook.cells, notebook.metadata.language_info = cells, language


def installation() -> list[Any]:
    """This Python, its packages with their versions, and the folders in use."""
    packages = [p.name for place in sys.path for p in Path(place).glob("*.dist-info")]
    return [sys.version, str(LIBRARY), folder_variables(), sorted(packages)]


def _entry(path: Path, parameters: dict[str, Any]) -> Path:
    return cache_folder() / "chapters" / settings_key([str(path), parameters])


def _not_installed(paths: Iterable[Path]) -> list[Path]:
    """Installed packages are known by their versions, and the result cache has keys of its own."""
    installed = [sysconfig.get_path(part) for part in ("stdlib", "platstdlib", "platlib")]
    results = {cache_folder() / part for part in ("tables", "networks", "jobs", "searches")}
    others = map(Path, [*installed, "/proc", "/sys", "/dev"])
    skipped = tuple(f"{folder}{os.sep}" for folder in [*results, *others])
    named = ((path, f"{path}{os.sep}") for path in paths)
    ours = f"{LIBRARY}{os.sep}"
    return [path for path, name in named if name.startswith(ours) or not name.startswith(skipped)]


def _source(path: Path) -> Path:
    """Python opens a module's compiled copy in its place, and writes that under a further name."""
    if path.parent.name != "__pycache__":
        return path
    return Path(source_from_cache(f"{str(path).rpartition('.pyc')[0]}.pyc"))


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0


def _state(path: Path) -> Any:
    if path.is_dir():
        return sorted(child.name for child in path.iterdir() if child.name != "__pycache__")
    try:
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None
    if path.suffix != ".py" or not path.is_relative_to(LIBRARY) or path.stem == "__init__":
        return digest
    # A worker process may import more of the library than the kernel did.
    return [digest, code_key(".".join(path.relative_to(LIBRARY.parent).with_suffix("").parts))]
