"""The copy of a book that Jupyter Book reads, beside what its last build of that book made."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode
from sphinx_external_toc.parsing import parse_toc_yaml

from noisebounds.caching.entries import entry_lock, read_entry, write_entry
from noisebounds.caching.keys import settings_key
from noisebounds.folders import cache_folder
from noisebounds.publish.products import digests
from noisebounds.publish.running.outputs_cache import LIBRARY, installation
from noisebounds.publish.site.launch import repository

_NOT_SOURCES = shutil.ignore_patterns(".*", "_build", "_runs", "__pycache__")
_READ_FOR_OTHER_PAGES = {"book/glossary", "book/intro", "book/teaching"}
_LONG_AGO = 10**9  # so that Sphinx takes no page for new by its time; `outdated.py` decides


@contextmanager
def staged_book(
    book: Path, executed: Mapping[Path, NotebookNode], out: Path
) -> Iterator[tuple[Path, Path]]:
    """A copy of the sources in which nothing is executed, and the folder for Sphinx's work.

    That work is kept from the last build, if that one succeeded and only pages have changed since.
    """
    home = cache_folder() / "sites" / settings_key(str(book))
    staged, work, stamp = home / "book", home / "work", home / "stamp"
    with entry_lock(stamp):
        last = read_entry(stamp)
        stamp.unlink(missing_ok=True)
        _remove(staged)
        _copy(book, staged, out)
        shared = _shared_key(staged)
        if last != _with_work(shared, work):
            _remove(work)
        for path, notebook in executed.items():
            nbformat.write(notebook, staged / path)
        _configure(staged / "_config.yml")
        for path in staged.rglob("*"):
            os.utime(path, (_LONG_AGO, _LONG_AGO))
        try:
            yield staged, work
        finally:
            _remove(staged)
        write_entry(stamp, _with_work(shared, work))


def _copy(book: Path, staged: Path, out: Path) -> None:
    def ignored(folder: str, names: list[str]) -> set[str]:
        paths = {name: Path(folder, name) for name in names}
        bulk = {n for n, p in paths.items() if p in own or (p / "pyvenv.cfg").exists()}
        return _NOT_SOURCES(folder, names) | bulk

    own = out, cache_folder()
    shutil.copytree(book, staged, ignore=ignored, copy_function=shutil.copyfile)


def _configure(path: Path) -> None:
    config = yaml.safe_load(path.read_text(encoding="utf-8")) or {}
    config["execute"] = (config.get("execute") or {}) | {"execute_notebooks": "off"}
    config.setdefault("sphinx", {}).setdefault("config", {})["noisebounds_reuse"] = True
    path.write_text(yaml.safe_dump(config), encoding="utf-8")


def _shared_key(staged: Path) -> str:
    """A digest of all that any page may depend on, but for the text of other pages."""
    listed = {os.path.splitext(name)[0] for name in parse_toc_yaml(staged / "_toc.yml")}  # noqa: PTH122
    pages = {name + end for name in listed - _READ_FOR_OTHER_PAGES for end in (".md", ".ipynb")}
    sources = {name: name in pages or digest for name, digest in digests(staged).items()}
    library = {name: d for name, d in digests(LIBRARY).items() if "__pycache__" not in name}
    return settings_key([sources, library, installation(), repository()])


def _with_work(shared: str, work: Path) -> bytes:
    """A file that has been lost from the cache, or damaged, must not be missed in the site."""
    return settings_key([shared, digests(work)]).encode()


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
